package bind

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/pgtext"
)

const maxStringLength = 10485760

// unsupportedTypes exist in PostgreSQL, so naming one is not a misspelling.
var unsupportedTypes = map[string]bool{
	"timetz": true, "money": true, "bit": true, "varbit": true, "xml": true, "inet": true, "cidr": true,
	"macaddr": true, "point": true, "line": true, "box": true, "polygon": true, "circle": true, "path": true,
	"tsvector": true, "tsquery": true, "int4range": true, "int8range": true, "numrange": true, "tsrange": true,
	"tstzrange": true, "daterange": true, "jsonpath": true, "regprocedure": true, "regoper": true, "regoperator": true,
	"regconfig": true, "aclitem": true, "xid": true,
}

// Type returns the type that a name stands for.
func Type(name *ast.TypeName) (t vector.Type, err error) {
	defer catch(&err)
	return typeNamed(name), nil
}

func typeNamed(name *ast.TypeName) vector.Type {
	t, found := vector.TypeNamed(name.Name)
	switch {
	case unsupportedTypes[name.Name]:
		refuse(name, sqlerr.Unsupported("the type %s", name.Name))
	case !found || name.Schema != "" && name.Schema != "pg_catalog":
		refuse(name, undefinedType(name.Name))
	}
	if len(name.Modifiers) > 0 {
		t = constrain(t, name)
	}
	for range min(name.ArrayDims, pgtext.MaxDimensions) {
		t = vector.ArrayOf(t)
	}
	return t
}

func constrain(t vector.Type, name *ast.TypeName) vector.Type {
	first := name.Modifiers[0]
	switch {
	case t.Kind == vector.Numeric && len(name.Modifiers) <= 2:
		return numericType(name)
	case len(name.Modifiers) > 1:
		refusef(name, sqlerr.InvalidParameterValue, "invalid type modifier")
	case t.Kind == vector.Varchar || t.Kind == vector.Char:
		if first < 1 || first > maxStringLength {
			refusef(name, sqlerr.InvalidParameterValue, "length for type %s must be between 1 and %d", t.Name(), maxStringLength)
		}
		t.Size = int32(first)
	case t.Kind.IsTimestamp() || t.Kind == vector.Time || t.Kind == vector.Interval:
		if first < 0 {
			refusef(name, sqlerr.InvalidParameterValue, "precision of %s must not be negative", t.Name())
		}
		t.Size, t.Scale = 1, int32(min(first, datetime.MaxPrecision))
	default:
		refusef(name, sqlerr.SyntaxError, "type modifier is not allowed for type %q", name.Name)
	}
	return t
}

func numericType(name *ast.TypeName) vector.Type {
	precision, scale := name.Modifiers[0], 0
	if len(name.Modifiers) > 1 {
		scale = name.Modifiers[1]
	}
	switch {
	case precision < 1 || precision > 1000:
		refusef(name, sqlerr.InvalidParameterValue, "NUMERIC precision %d must be between 1 and %d", precision, decimal.MaxDigits)
	case precision > decimal.MaxDigits:
		refuse(name, sqlerr.Unsupported("a numeric of more than %d digits", decimal.MaxDigits))
	case scale < 0:
		refuse(name, pgtext.ErrNegativeScale)
	case scale > precision:
		refuse(name, sqlerr.Unsupported("a numeric whose scale exceeds its precision"))
	}
	return vector.NumericOf(precision, scale)
}

// elementOf returns the innermost element type of an array, and its number of dimensions.
func elementOf(t vector.Type) (element vector.Type, dimensions int) {
	for ; t.Kind == vector.Array; t = t.Element() {
		dimensions++
	}
	return t, dimensions
}

// withDimensions nests an array type as deeply as a value needs: int[] names arrays of any depth.
func withDimensions(t vector.Type, dimensions int) vector.Type {
	t, _ = elementOf(t)
	for range dimensions {
		t = vector.ArrayOf(t)
	}
	return t
}
