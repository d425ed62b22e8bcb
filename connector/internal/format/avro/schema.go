// Package avro reads and writes single records in Avro's binary encoding.
//
// A record is read by turning it into a JSON object, in which each value is spelled as SQL reads it. So fields meet
// columns by name, and convert to their types, by the one set of rules that JSON has, whichever schema wrote them.
//
// A Schema is immutable and safe for concurrent use. An Encoder belongs to one goroutine.
package avro

import (
	"github.com/hamba/avro/v2"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
)

// Schema is the schema of a record.
type Schema struct {
	record *avro.RecordSchema
	read   step
}

// Parse reads a schema, after the ones that define the names it refers to.
func Parse(text string, referenced ...string) (*Schema, error) {
	var (
		names  avro.SchemaCache
		parsed avro.Schema
		err    error
	)
	for _, text := range append(referenced[:len(referenced):len(referenced)], text) {
		if parsed, err = avro.ParseWithCache(text, "", &names); err != nil {
			return nil, sqlerr.New(sqlerr.DataException, "invalid Avro schema: %v", err)
		}
	}
	record, isRecord := resolve(parsed).(*avro.RecordSchema)
	if !isRecord {
		return nil, sqlerr.Unsupported("an Avro schema that is a %s, and not a record,", parsed.Type())
	}
	return &Schema{record, compiler{}.compile(record)}, nil
}

func resolve(s avro.Schema) avro.Schema {
	if ref, isRef := s.(*avro.RefSchema); isRef {
		return ref.Schema()
	}
	return s
}

// Columns returns a column for each field. What SQL has no closer type for is jsonb.
func (s *Schema) Columns() (columns []vector.Field) {
	for _, f := range s.record.Fields() {
		columns = append(columns, vector.Field{Name: f.Name(), Type: typeOf(f.Type())})
	}
	return columns
}

var kinds = map[avro.Type]vector.Kind{
	avro.Boolean: vector.Bool, avro.Int: vector.Int4, avro.Long: vector.Int8, avro.Float: vector.Float4, avro.Double: vector.Float8,
	avro.String: vector.Text, avro.Enum: vector.Text, avro.Null: vector.Text, avro.Bytes: vector.Bytea, avro.Fixed: vector.Bytea,
}

func typeOf(s avro.Schema) vector.Type {
	s = resolve(s)
	if clock, isClock := clockOf(s); isClock {
		return clock.Kind.Type()
	}
	if d := decimalOf(s); d != nil && d.Precision() <= decimal.MaxDigits {
		return vector.NumericOf(d.Precision(), d.Scale())
	} else if d != nil || isVariableDecimal(s) {
		return vector.Numeric.Type()
	}
	if isUUID(s) {
		return vector.UUID.Type()
	}
	switch s := s.(type) {
	case *avro.UnionSchema:
		if _, value := s.Indices(); s.Nullable() || len(s.Types()) == 1 {
			return typeOf(s.Types()[value])
		}
	case *avro.ArraySchema:
		if element := typeOf(s.Items()); element.Kind != vector.JSONB && element.Kind != vector.Array {
			return vector.ArrayOf(element)
		}
	}
	if kind, found := kinds[s.Type()]; found {
		return kind.Type()
	}
	return vector.JSONB.Type()
}

// property returns an attribute that the library leaves uninterpreted, or "".
func property(s avro.Schema, name string) string {
	if s, has := s.(avro.PropertySchema); has {
		value, _ := s.Prop(name).(string)
		return value
	}
	return ""
}

func logicalOf(s avro.Schema) avro.LogicalSchema {
	if s, has := s.(avro.LogicalTypeSchema); has {
		return s.Logical()
	}
	return nil
}

func logicalName(s avro.Schema) string {
	if logical := logicalOf(s); logical != nil {
		return string(logical.Type())
	}
	return property(s, "logicalType")
}

func clockOf(s avro.Schema) (Clock, bool) {
	if s.Type() != avro.Int && s.Type() != avro.Long {
		return Clock{}, false
	}
	if clock, found := clocks[logicalName(s)]; found {
		return clock, true
	}
	return ClockNamed(property(s, "connect.name"))
}

func decimalOf(s avro.Schema) *avro.DecimalLogicalSchema {
	d, _ := logicalOf(s).(*avro.DecimalLogicalSchema)
	return d
}

func isUUID(s avro.Schema) bool {
	fixed, isFixed := s.(*avro.FixedSchema)
	return logicalName(s) == "uuid" && (s.Type() == avro.String || isFixed && fixed.Size() == 16)
}

// isVariableDecimal recognises the record in which Debezium puts a numeric that has no declared scale.
func isVariableDecimal(s avro.Schema) bool {
	r, isRecord := s.(*avro.RecordSchema)
	return isRecord && r.FullName() == "io.debezium.data.VariableScaleDecimal" &&
		len(r.Fields()) == 2 && r.Fields()[0].Type().Type() == avro.Int && r.Fields()[1].Type().Type() == avro.Bytes
}
