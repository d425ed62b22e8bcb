package pgbinary

import (
	"encoding/binary"
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/geometry"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Parser appends the value in data to out. On an error it appends nothing, or one value that means nothing.
type Parser func(data []byte, out *vector.Builder) error

// NewParser returns the parser of a type, which applies its modifiers as an assignment does.
func NewParser(t vector.Type) Parser {
	if t.Alias.IsOID() {
		return plain(t, func(data []byte) int64 { return int64(binary.BigEndian.Uint32(data)) })
	}
	switch t.Kind {
	case vector.Bool:
		return plain(t, func(data []byte) bool { return data[0] != 0 })
	case vector.Int2:
		return plain(t, int16At)
	case vector.Int4:
		return plain(t, int32At)
	case vector.Int8:
		return plain(t, int64At)
	case vector.Float4:
		return plain(t, func(data []byte) float32 { return math.Float32frombits(binary.BigEndian.Uint32(data)) })
	case vector.Float8:
		return plain(t, func(data []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(data)) })
	case vector.UUID:
		return plain(t, func(data []byte) [16]byte { return [16]byte(data) })
	case vector.Date, vector.Time, vector.Timestamp, vector.TimestampTZ, vector.Interval:
		return newTimeParser(t)
	case vector.Numeric:
		return newNumericParser(t)
	case vector.Array:
		return newArrayParser(t)
	case vector.Record:
		return newRecordParser(t)
	}
	return newStringParser(t)
}

func malformed(t vector.Type) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", t)
}

// plain serves a type of a fixed width, in which all bits make a value.
func plain[T vector.Value](t vector.Type, read func([]byte) T) Parser {
	width := int(t.Length())
	return func(data []byte, out *vector.Builder) error {
		if len(data) != width {
			return malformed(t)
		}
		vector.Append(out, read(data))
		return nil
	}
}

// checked is plain for a type that has a range.
func checked[T vector.Value](t vector.Type, read func([]byte) (T, error)) Parser {
	width := int(t.Length())
	return func(data []byte, out *vector.Builder) error {
		if len(data) != width {
			return malformed(t)
		}
		value, err := read(data)
		vector.Append(out, value)
		return err
	}
}

func newTimeParser(t vector.Type) Parser {
	read, round := timestampAt, datetime.RoundTimestamp
	rounds, digits := t.Size != 0, int(t.Scale)
	switch t.Kind {
	case vector.Date:
		return checked(t, dateAt)
	case vector.Interval:
		return checked(t, func(data []byte) (datetime.Interval, error) {
			v := datetime.Interval{Micros: int64At(data), Days: int32At(data[8:]), Months: int32At(data[12:])}
			if rounds {
				return datetime.RoundInterval(v, digits)
			}
			return v, nil
		})
	case vector.Time:
		read, round = timeAt, datetime.RoundTime
	}
	if !rounds {
		return checked(t, read)
	}
	return checked(t, func(data []byte) (int64, error) {
		micros, err := read(data)
		return round(micros, digits), err
	})
}

func newStringParser(t vector.Type) Parser {
	parseText := pgtext.NewParser(t, nil)
	switch {
	case t.Kind == vector.Bytea:
		return func(data []byte, out *vector.Builder) error {
			out.AppendBytes(data)
			return nil
		}
	case t.Kind == vector.Geometry:
		var scratch []byte
		return func(data []byte, out *vector.Builder) (err error) {
			if scratch, err = geometry.FromWKB(scratch[:0], data); err == nil {
				out.AppendBytes(scratch)
			}
			return err
		}
	case t.Kind == vector.JSONB:
		return func(data []byte, out *vector.Builder) error {
			if len(data) == 0 || data[0] != jsonbVersion {
				return malformed(t)
			}
			return parseText(data[1:], out)
		}
	case t.Alias == vector.OneChar:
		return func(data []byte, out *vector.Builder) error {
			if len(data) != 1 {
				return malformed(t)
			}
			if data[0] == 0 {
				data = nil
			}
			return parseText(data, out)
		}
	}
	return Parser(parseText)
}

// newRecordParser reads the number of fields, and then each one's type and value.
func newRecordParser(t vector.Type) Parser {
	parsers := make([]Parser, len(t.Fields))
	for i, field := range t.Fields {
		parsers[i] = NewParser(field.Type)
	}
	return func(data []byte, out *vector.Builder) (err error) {
		switch {
		case len(parsers) == 0:
			return sqlerr.Unsupported("input of anonymous composite types")
		case len(data) < 4 || int(int32At(data)) != len(parsers):
			return malformed(t)
		}
		data = data[4:]
		for i, parse := range parsers {
			switch {
			case err != nil:
			case len(data) < 4 || binary.BigEndian.Uint32(data) != OID(t.Fields[i].Type):
				err = malformed(t)
			default:
				data, err = parseField(data[4:], parse, out.Child(i))
			}
			out.Child(i).Grow(out.Len() + 1)
		}
		if out.EndNested(); err == nil && len(data) > 0 {
			return malformed(t)
		}
		return err
	}
}

// parseField is the inverse of AppendField.
func parseField(data []byte, parse Parser, out *vector.Builder) (rest []byte, err error) {
	if len(data) < 4 {
		return nil, malformed(out.Type())
	}
	length, data := int(int32At(data)), data[4:]
	switch {
	case length == NullLength:
		out.AppendNull()
		return data, nil
	case length < 0 || length > len(data):
		return nil, malformed(out.Type())
	}
	return data[length:], parse(data[:length], out)
}

func dateAt(data []byte) (int32, error) {
	date := int32At(data)
	if !datetime.IsFiniteDate(date) {
		return date, nil
	}
	return datetime.CheckDate(int64(date) + epochDays)
}

func timeAt(data []byte) (int64, error) {
	clock := int64At(data)
	if clock < 0 || clock > datetime.MicrosPerDay {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
	}
	return clock, nil
}

func timestampAt(data []byte) (int64, error) {
	switch ts := int64At(data); {
	case !datetime.IsFinite(ts):
		return ts, nil
	case ts < datetime.MinTimestamp-epochMicros || ts > datetime.MaxTimestamp-epochMicros:
		return 0, datetime.ErrTimestampRange
	default:
		return ts + epochMicros, nil
	}
}

func int16At(data []byte) int16 { return int16(binary.BigEndian.Uint16(data)) }
func int32At(data []byte) int32 { return int32(binary.BigEndian.Uint32(data)) }
func int64At(data []byte) int64 { return int64(binary.BigEndian.Uint64(data)) }
