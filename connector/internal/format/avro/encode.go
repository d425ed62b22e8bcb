package avro

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Encoder writes rows as records in which every field may be null. A type that Avro lacks is written as its text.
type Encoder struct {
	// Schema is the records' schema.
	Schema string
	zone   *time.Location
}

// NewEncoder returns the encoder of records of the given name.
func NewEncoder(name string, columns []vector.Field, zone *time.Location) (*Encoder, error) {
	if err := codec.RequireDistinctNames(columns); err != nil {
		return nil, err
	}
	fields := make([]object, len(columns))
	for i, column := range columns {
		if !validName.MatchString(column.Name) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%q cannot be the name of an Avro field", column.Name).
				WithHint("With AS, give the column a name of letters, digits and underscores.")
		}
		fields[i] = object{"name": column.Name, "type": schemaOf(column.Type), "default": nil}
	}
	text, err := json.Marshal(object{"type": "record", "name": name, "namespace": "flowsql", "fields": fields})
	return &Encoder{string(text), zone}, err
}

type object = map[string]any

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func logical(physical, name string) object { return object{"type": physical, "logicalType": name} }

var schemas = map[vector.Kind]any{
	vector.Bool: "boolean", vector.Int2: "int", vector.Int4: "int", vector.Int8: "long",
	vector.Float4: "float", vector.Float8: "double", vector.Bytea: "bytes", vector.UUID: logical("string", "uuid"),
	vector.Date: logical("int", "date"), vector.Time: logical("long", "time-micros"),
	vector.Timestamp: logical("long", "local-timestamp-micros"), vector.TimestampTZ: logical("long", "timestamp-micros"),
}

// isDecimal reports whether a type is a numeric whose precision and scale Avro can state.
func isDecimal(t vector.Type) bool {
	return t.Kind == vector.Numeric && t.Size > 0 && t.Scale >= 0 && t.Scale <= t.Size
}

func schemaOf(t vector.Type) []any {
	value, found := schemas[t.Kind]
	switch {
	case t.Kind == vector.Array:
		value = object{"type": "array", "items": schemaOf(t.Element())}
	case isDecimal(t):
		value = object{"type": "bytes", "logicalType": "decimal", "precision": t.Size, "scale": t.Scale}
	case !found:
		value = "string"
	}
	return []any{"null", value}
}

// Encode returns a record for each row, each after a copy of the prefix. The caller may keep them.
func (e *Encoder) Encode(prefix []byte, batch *vector.Batch) [][]byte {
	fields := make([]appender, len(batch.Columns))
	for i, column := range batch.Columns {
		fields[i] = e.bindNullable(column)
	}
	records, data := make([][]byte, batch.Rows), make([]byte, 0, batch.Rows*(len(prefix)+8*len(fields)))
	for row := range records {
		start := len(data)
		data = append(data, prefix...)
		for _, field := range fields {
			data = field(data, row)
		}
		records[row] = slices.Clip(data[start:])
	}
	return records
}

type appender func(dst []byte, row int) []byte

func (e *Encoder) bindNullable(v *vector.Vector) appender {
	value := e.bind(v)
	return func(dst []byte, row int) []byte {
		if v.IsNull(row) {
			return binary.AppendVarint(dst, 0)
		}
		return value(binary.AppendVarint(dst, 1), row)
	}
}

func bindEach[T vector.Value](v *vector.Vector, add func(dst []byte, value T) []byte) appender {
	values := vector.Values[T](v)
	return func(dst []byte, row int) []byte { return add(dst, values[row]) }
}

func appendInteger[T int16 | int32 | int64](dst []byte, n T) []byte {
	return binary.AppendVarint(dst, int64(n))
}

func appendCounted(dst, value []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

func appendUnscaled(dst []byte, hi int64, lo uint64) []byte {
	var whole [16]byte
	binary.BigEndian.PutUint64(whole[:], uint64(hi))
	binary.BigEndian.PutUint64(whole[8:], lo)
	short := whole[:]
	for len(short) > 1 && int8(short[0]) == int8(short[1])>>7 { // The first byte only repeats the sign.
		short = short[1:]
	}
	return appendCounted(dst, short)
}

func (e *Encoder) bind(v *vector.Vector) appender {
	t := v.Type()
	if isDecimal(t) && t.IsNarrow() {
		return bindEach(v, func(dst []byte, n int64) []byte { return appendUnscaled(dst, n>>63, uint64(n)) })
	} else if isDecimal(t) {
		return bindEach(v, func(dst []byte, d decimal.Decimal) []byte {
			d, _ = d.Fit(int(t.Size), int(t.Scale)) // It has that type, so it fits.
			hi, lo := d.Coefficient()
			return appendUnscaled(dst, hi, lo)
		})
	}
	switch t.Kind {
	case vector.Bool:
		return bindEach(v, func(dst []byte, b bool) []byte {
			if b {
				return append(dst, 1)
			}
			return append(dst, 0)
		})
	case vector.Int2:
		return bindEach(v, appendInteger[int16])
	case vector.Int4, vector.Date:
		return bindEach(v, appendInteger[int32])
	case vector.Int8, vector.Time, vector.Timestamp, vector.TimestampTZ:
		return bindEach(v, appendInteger[int64])
	case vector.Float4:
		return bindEach(v, func(dst []byte, x float32) []byte { return binary.LittleEndian.AppendUint32(dst, math.Float32bits(x)) })
	case vector.Float8:
		return bindEach(v, func(dst []byte, x float64) []byte { return binary.LittleEndian.AppendUint64(dst, math.Float64bits(x)) })
	case vector.Bytea, vector.Text, vector.Varchar:
		return func(dst []byte, row int) []byte { return appendCounted(dst, v.Bytes(row)) }
	case vector.Array:
		element := e.bindNullable(v.Child(0))
		return bindEach(v, func(dst []byte, span vector.Span) []byte {
			if span.Len > 0 {
				dst = binary.AppendVarint(dst, int64(span.Len))
			}
			for i := range span.Len {
				dst = element(dst, int(span.Start+i))
			}
			return binary.AppendVarint(dst, 0)
		})
	}
	var text []byte
	format := pgtext.NewFormatter(v, e.zone)
	return func(dst []byte, row int) []byte {
		text = format(text[:0], row)
		return appendCounted(dst, text)
	}
}
