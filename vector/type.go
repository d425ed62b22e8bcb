package vector

import (
	"fmt"
	"slices"
)

// Kind is a SQL type without its modifiers.
type Kind uint8

// The kinds, each with the Go type of its values.
const (
	Unknown     Kind = iota // View: a quoted literal or a NULL that has not been given a type yet
	Bool                    // bool
	Int2                    // int16
	Int4                    // int32
	Int8                    // int64
	Float4                  // float32
	Float8                  // float64
	Numeric                 // int64 in units of 10^-Scale if Type.IsNarrow, else decimal.Decimal
	Text                    // View of valid UTF-8
	Varchar                 // View of valid UTF-8
	Char                    // View, padded with spaces, which comparisons ignore
	Bytea                   // View
	Date                    // int32: days since 1970-01-01; the extremes are the infinities
	Time                    // int64: microseconds since midnight
	Timestamp               // int64: microseconds since 1970-01-01; the extremes are the infinities
	TimestampTZ             // int64: the same, in UTC
	Interval                // datetime.Interval
	UUID                    // [16]byte
	JSON                    // View of the text as it was given
	JSONB                   // View of the text that PostgreSQL would print
	Array                   // Span of rows in the one child
	Record                  // no values of its own; a child for each field
	Geometry                // View of a geometry.Value
	// KindLimit is above every kind.
	KindLimit
)

// MaxNarrowDigits is the greatest precision of a numeric that is held in an int64.
const MaxNarrowDigits = 18

// Type is a SQL type. It is immutable; compare two with Equal.
type Type struct {
	Kind  Kind
	Alias Alias
	// Size is the n of varchar(n) and char(n), or the p of numeric(p,s). For the time
	// kinds it is 1 when a precision was declared. Zero means unconstrained.
	Size int32
	// Scale is the s of numeric(p,s), or the declared digits of a time kind's fraction.
	Scale int32
	// Fields are a record's fields, or an array's one unnamed element.
	Fields []Field
}

// Field is a name with a type: a column of a relation, or a field of a record.
type Field struct {
	Name   string
	Type   Type
	Origin Origin // Zero but in a query's result.
}

// Origin is the column of a relation that a result's column shows unchanged, or else zero.
type Origin struct {
	Relation uint32 // Its OID.
	Column   uint16 // Its number, from 1.
}

// Type returns the unconstrained type of a kind that is not nested.
func (k Kind) Type() Type { return Type{Kind: k} }

// NumericOf returns numeric(precision, scale).
func NumericOf(precision, scale int) Type {
	return Type{Kind: Numeric, Size: int32(precision), Scale: int32(scale)}
}

// ArrayOf returns the type of arrays of element. An array of arrays stands for two dimensions.
func ArrayOf(element Type) Type { return Type{Kind: Array, Fields: []Field{{Type: element}}} }

// RecordOf returns the type of records with these fields.
func RecordOf(fields []Field) Type { return Type{Kind: Record, Fields: fields} }

// Element returns the type of an array's elements.
func (t Type) Element() Type { return t.Fields[0].Type }

// Equal reports whether the types are the same, modifiers included and field names left aside.
func (t Type) Equal(other Type) bool {
	return t.Kind == other.Kind && t.Alias == other.Alias && t.Size == other.Size && t.Scale == other.Scale &&
		slices.EqualFunc(t.Fields, other.Fields, func(a, b Field) bool { return a.Type.Equal(b.Type) })
}

// Unconstrained returns the type without its modifiers, at any depth.
func (t Type) Unconstrained() Type {
	plain := Type{Kind: t.Kind, Alias: t.Alias, Fields: slices.Clone(t.Fields)}
	for i := range plain.Fields {
		plain.Fields[i].Type = plain.Fields[i].Type.Unconstrained()
	}
	return plain
}

// IsNarrow reports whether t is a numeric that is held in an int64.
func (t Type) IsNarrow() bool { return t.Kind == Numeric && t.Size > 0 && t.Size <= MaxNarrowDigits }

// IsNested reports whether k is that of arrays or records.
func (k Kind) IsNested() bool { return k == Array || k == Record }

// PlainKinds yields the kinds that are not nested.
func PlainKinds(yield func(Kind) bool) {
	for k := range KindLimit {
		if !k.IsNested() && !yield(k) {
			return
		}
	}
}

// IsInteger reports whether k is smallint, integer or bigint.
func (k Kind) IsInteger() bool { return k == Int2 || k == Int4 || k == Int8 }

// IsNumber reports whether k is an integer, a float or numeric.
func (k Kind) IsNumber() bool { return k >= Int2 && k <= Numeric }

// IsString reports whether k is text, varchar or char.
func (k Kind) IsString() bool { return k == Text || k == Varchar || k == Char }

// IsTimestamp reports whether k is timestamp, with or without time zone.
func (k Kind) IsTimestamp() bool { return k == Timestamp || k == TimestampTZ }

// IsOrdered reports whether values of t can be compared, sorted and grouped.
func (t Type) IsOrdered() bool {
	return t.Kind != JSON && !slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Type.IsOrdered() })
}

// Name returns the type's name without modifiers, as error messages and pg_typeof give it.
func (t Type) Name() string { return t.Unconstrained().String() }

// String returns the type as it would be declared.
func (t Type) String() string {
	switch {
	case t.Alias != NoAlias:
		return aliasFacts[t.Alias].name
	case t.Kind == Array && t.Element().Kind == Array:
		return t.Element().String()
	case t.Kind == Array:
		return t.Element().String() + "[]"
	case t.Size == 0:
		return t.Kind.String()
	case t.Kind == Numeric:
		return fmt.Sprintf("numeric(%d,%d)", t.Size, t.Scale)
	case t.Kind.IsString():
		return fmt.Sprintf("%s(%d)", t.Kind, t.Size)
	case t.Kind == Time:
		return fmt.Sprintf("time(%d) without time zone", t.Scale)
	case t.Kind == Timestamp:
		return fmt.Sprintf("timestamp(%d) without time zone", t.Scale)
	case t.Kind == TimestampTZ:
		return fmt.Sprintf("timestamp(%d) with time zone", t.Scale)
	}
	return fmt.Sprintf("%s(%d)", t.Kind, t.Scale)
}
