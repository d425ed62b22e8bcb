package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// A reference, such as a regclass, is an OID whose text is its object's name. Only the catalog knows that,
// so wherever one is read from text or may be printed, the binder calls the catalog's function.

// convertReference is convert between references and text. It returns nil for other types.
func (b *binder) convertReference(e *expr.Expr, to vector.Type, at ast.Node) *expr.Expr {
	from := e.Type
	switch {
	case holdsReference(to) && holdsText(from):
		reference, text := referenceIn(to, at)
		found := b.scalar(reference.InternalName()+"in", []*expr.Expr{b.convert(e, text, false, at)}, at)
		if found.Args[0].Op != expr.OpConstant {
			return found
		}
		return expr.Constant(b.evaluate(found, at))
	case holdsReference(from) && holdsText(to):
		reference, _ := referenceIn(from, at)
		return b.convert(b.scalar(reference.InternalName()+"out", []*expr.Expr{e}, at), to, true, at)
	}
	return nil
}

func holdsText(t vector.Type) bool {
	element, _ := elementOf(t)
	return element.Kind.IsString() || element.Kind == vector.Unknown
}

func holdsReference(t vector.Type) bool {
	return t.Alias.IsReference() || slices.ContainsFunc(t.Fields, func(f vector.Field) bool { return holdsReference(f.Type) })
}

// referenceIn returns the reference that a type is or is an array of, and the type with text in its place.
func referenceIn(t vector.Type, at ast.Node) (reference, text vector.Type) {
	reference, dimensions := elementOf(t)
	if dimensions > 1 || !reference.Alias.IsReference() {
		refuse(at, sqlerr.Unsupported("the text of a nested array or a record that holds a regclass or the like").WithHint("Cast each to text or oid."))
	}
	return reference, withDimensions(textType, dimensions)
}

// named returns the values with their references as text.
func (b *binder) named(values []*expr.Expr, at ast.Node) []*expr.Expr {
	values = slices.Clone(values)
	for i, value := range values {
		if holdsReference(value.Type) {
			_, text := referenceIn(value.Type, at)
			values[i] = b.convert(value, text, true, at)
		}
	}
	return values
}

// mayPrint reports whether a call takes a reference as a value of any type, which it might turn into text.
// One that gives references back only passes them on.
func mayPrint(call *function.Call) bool {
	switch name := call.Function.Name; {
	case name == "pg_typeof", holdsReference(call.Result), function.IsOperator(name) && name != "||":
		return false
	}
	return slices.ContainsFunc(call.Args, holdsReference)
}

// fromZero adapts a call on an int2vector or an oidvector, whose subscripts start at 0. It returns nil for other calls.
func (b *binder) fromZero(e *ast.Call, args []*expr.Expr) *expr.Expr {
	if len(args) == 0 || !args[0].Type.Alias.CountsFromZero() {
		return nil
	}
	switch e.Name {
	case "array_lower", "array_upper", "array_position":
		return b.plus(b.scalar(e.Name, args, e), -1, e)
	case "array_dims", "array_positions":
		refuse(e, sqlerr.Unsupported("%s of an %s", e.Name, args[0].Type))
	}
	return nil
}

func (b *binder) plus(e *expr.Expr, n int32, at ast.Node) *expr.Expr {
	return b.scalar("+", []*expr.Expr{e, expr.Scalar(vector.Int4, n)}, at)
}
