package arrowio

import (
	"cmp"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
)

// unconstrainedScale is the scale at which Arrow holds a numeric that has none declared.
const unconstrainedScale = 18

// maxScale is the most digits of any Arrow decimal. A power of ten far beyond it would take hours to compute.
const maxScale = 76

// kinds has the Arrow types whose parameters make no difference to their SQL type.
var kinds = map[arrow.Type]vector.Kind{
	arrow.NULL: vector.Text, arrow.BOOL: vector.Bool,
	arrow.INT8: vector.Int2, arrow.INT16: vector.Int2, arrow.INT32: vector.Int4, arrow.INT64: vector.Int8,
	arrow.UINT8: vector.Int2, arrow.UINT16: vector.Int4, arrow.UINT32: vector.Int8,
	arrow.FLOAT16: vector.Float4, arrow.FLOAT32: vector.Float4, arrow.FLOAT64: vector.Float8,
	arrow.STRING: vector.Text, arrow.LARGE_STRING: vector.Text, arrow.STRING_VIEW: vector.Text,
	arrow.BINARY: vector.Bytea, arrow.LARGE_BINARY: vector.Bytea, arrow.BINARY_VIEW: vector.Bytea, arrow.FIXED_SIZE_BINARY: vector.Bytea,
	arrow.DATE32: vector.Date, arrow.DATE64: vector.Date, arrow.TIME32: vector.Time, arrow.TIME64: vector.Time,
	arrow.DURATION: vector.Interval, arrow.INTERVAL_MONTHS: vector.Interval,
	arrow.INTERVAL_DAY_TIME: vector.Interval, arrow.INTERVAL_MONTH_DAY_NANO: vector.Interval,
}

var extensionKinds = map[string]vector.Kind{"arrow.uuid": vector.UUID, "arrow.json": vector.JSON, "arrow.bool8": vector.Bool}

// TypeOf returns the SQL type that holds an Arrow type's values. A map is an array of records of a key and a value.
func TypeOf(from arrow.DataType) (vector.Type, error) {
	if kind, found := kinds[from.ID()]; found {
		return kind.Type(), nil
	}
	switch t := from.(type) {
	case arrow.ExtensionType:
		if kind, found := extensionKinds[t.ExtensionName()]; found {
			return kind.Type(), nil
		}
		return TypeOf(t.StorageType())
	case *arrow.Uint64Type:
		return vector.NumericOf(len("18446744073709551615"), 0), nil
	case arrow.DecimalType:
		precision, scale := int(t.GetPrecision()), int(t.GetScale())
		if max(scale, -scale) > maxScale {
			return vector.Type{}, sqlerr.Unsupported("a decimal with the scale %d", scale)
		}
		if precision > decimal.MaxDigits || scale < 0 || scale > precision || precision == 0 {
			return vector.Numeric.Type(), nil
		}
		return vector.NumericOf(precision, scale), nil
	case *arrow.TimestampType:
		if t.TimeZone != "" {
			return vector.TimestampTZ.Type(), nil
		}
		return vector.Timestamp.Type(), nil
	case *arrow.DictionaryType:
		return TypeOf(t.ValueType)
	case *arrow.RunEndEncodedType:
		return TypeOf(t.Encoded())
	case *arrow.StructType:
		fields, err := fieldsOf(t.Fields())
		return vector.RecordOf(fields), err
	case arrow.ListLikeType:
		element, err := TypeOf(t.Elem())
		return vector.ArrayOf(element), err
	}
	return vector.Type{}, sqlerr.Unsupported("the Arrow type %s", from.Name())
}

func fieldsOf(from []arrow.Field) ([]vector.Field, error) {
	fields := make([]vector.Field, len(from))
	for i, field := range from {
		t, err := TypeOf(field.Type)
		if err != nil {
			return nil, sqlerr.From(err).In("column %s", field.Name)
		}
		fields[i] = vector.Field{Name: field.Name, Type: t}
	}
	return fields, nil
}

var arrowTypes = map[vector.Kind]arrow.DataType{
	vector.Bool: arrow.FixedWidthTypes.Boolean,
	vector.Int2: arrow.PrimitiveTypes.Int16, vector.Int4: arrow.PrimitiveTypes.Int32, vector.Int8: arrow.PrimitiveTypes.Int64,
	vector.Float4: arrow.PrimitiveTypes.Float32, vector.Float8: arrow.PrimitiveTypes.Float64,
	vector.Date: arrow.FixedWidthTypes.Date32, vector.Time: arrow.FixedWidthTypes.Time64us,
	vector.Timestamp:   &arrow.TimestampType{Unit: arrow.Microsecond},
	vector.TimestampTZ: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	vector.Interval:    arrow.FixedWidthTypes.MonthDayNanoInterval, vector.UUID: extensions.NewUUIDType(),
}

func arrowType(t vector.Type, style Style) arrow.DataType {
	if found := arrowTypes[t.Kind]; found != nil {
		return found
	}
	text, binary := arrow.BinaryTypes.String, arrow.BinaryTypes.Binary
	if style == Shared {
		text, binary = arrow.BinaryTypes.StringView, arrow.BinaryTypes.BinaryView
	}
	switch {
	case t.IsNarrow() && style == Shared:
		return &arrow.Decimal64Type{Precision: t.Size, Scale: t.Scale}
	case t.Kind == vector.Numeric && t.Size == 0:
		return &arrow.Decimal128Type{Precision: decimal.MaxDigits, Scale: unconstrainedScale}
	case t.Kind == vector.Numeric:
		return &arrow.Decimal128Type{Precision: max(t.Size, t.Scale), Scale: t.Scale}
	case t.Kind == vector.Array:
		return arrow.ListOf(arrowType(t.Element(), style))
	case t.Kind == vector.Record:
		return arrow.StructOf(arrowFields(t.Fields, style)...)
	case t.Kind == vector.JSON || t.Kind == vector.JSONB:
		return &extensions.JSONType{ExtensionBase: arrow.ExtensionBase{Storage: text}}
	case t.Kind == vector.Bytea || t.Kind == vector.Geometry:
		return binary
	}
	return text
}

func arrowFields(from []vector.Field, style Style) []arrow.Field {
	fields := make([]arrow.Field, len(from))
	for i, field := range from {
		fields[i] = arrow.Field{Name: cmp.Or(field.Name, "f"+strconv.Itoa(i+1)), Type: arrowType(field.Type, style), Nullable: true}
	}
	return fields
}
