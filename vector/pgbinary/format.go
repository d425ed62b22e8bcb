package pgbinary

import (
	"encoding/binary"
	"math"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Encoder makes formatters, and notes if one meets a value that has no binary form. The zero value is ready for use.
type Encoder struct{ err error }

// Err returns an error if anything formatted so far must not be sent.
func (e *Encoder) Err() error { return e.err }

// Formatter returns the formatter of a flat vector.
func (e *Encoder) Formatter(v *vector.Vector) pgtext.Formatter {
	if v.Type().Alias.IsOID() {
		return formatWith(v, func(dst []byte, oid int64) []byte { return appendInt32(dst, int32(oid)) })
	}
	if v.Type().Alias == vector.OneChar {
		return func(dst []byte, row int) []byte { return append(append(dst, v.Bytes(row)...), 0)[:len(dst)+1] }
	}
	switch v.Type().Kind {
	case vector.Bool:
		return formatWith(v, appendBool)
	case vector.Int2:
		return formatWith(v, appendInt16)
	case vector.Int4:
		return formatWith(v, appendInt32)
	case vector.Int8, vector.Time:
		return formatWith(v, appendInt64)
	case vector.Float4:
		return formatWith(v, func(dst []byte, x float32) []byte { return binary.BigEndian.AppendUint32(dst, math.Float32bits(x)) })
	case vector.Float8:
		return formatWith(v, func(dst []byte, x float64) []byte { return binary.BigEndian.AppendUint64(dst, math.Float64bits(x)) })
	case vector.Numeric:
		return formatNumerics(v)
	case vector.Date:
		return formatWith(v, appendDate)
	case vector.Timestamp, vector.TimestampTZ:
		return formatWith(v, appendTimestamp)
	case vector.Interval:
		return formatWith(v, appendInterval)
	case vector.UUID:
		return formatWith(v, func(dst []byte, id [16]byte) []byte { return append(dst, id[:]...) })
	case vector.JSONB:
		return func(dst []byte, row int) []byte { return append(append(dst, jsonbVersion), v.Bytes(row)...) }
	case vector.Array:
		return e.formatArrays(v)
	case vector.Record:
		return e.formatRecords(v)
	}
	return func(dst []byte, row int) []byte { return append(dst, v.Bytes(row)...) }
}

// AppendField appends a value after its length, or a NULL, as rows, records and arrays hold them.
func AppendField(dst []byte, valid vector.Bitmap, format pgtext.Formatter, row int) []byte {
	if dst = appendInt32(dst, NullLength); valid.IsValid(row) {
		start := len(dst)
		dst = format(dst, row)
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	}
	return dst
}

func formatWith[T vector.Value](v *vector.Vector, appendValue func([]byte, T) []byte) pgtext.Formatter {
	values := vector.Values[T](v)
	return func(dst []byte, row int) []byte { return appendValue(dst, values[row]) }
}

func (e *Encoder) formatRecords(v *vector.Vector) pgtext.Formatter {
	fields := v.Type().Fields
	oids, formats := make([]uint32, len(fields)), make([]pgtext.Formatter, len(fields))
	for i, field := range fields {
		oids[i], formats[i] = OID(field.Type), e.Formatter(v.Child(i))
	}
	return func(dst []byte, row int) []byte {
		dst = appendInt32(dst, int32(len(fields)))
		for i, format := range formats {
			dst = AppendField(binary.BigEndian.AppendUint32(dst, oids[i]), v.Child(i).Validity(), format, row)
		}
		return dst
	}
}

func appendBool(dst []byte, truth bool) []byte {
	if truth {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func appendInt16(dst []byte, x int16) []byte { return binary.BigEndian.AppendUint16(dst, uint16(x)) }
func appendInt32(dst []byte, x int32) []byte { return binary.BigEndian.AppendUint32(dst, uint32(x)) }
func appendInt64(dst []byte, x int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(x)) }

func appendDate(dst []byte, date int32) []byte {
	if datetime.IsFiniteDate(date) {
		date -= epochDays
	}
	return appendInt32(dst, date)
}

func appendTimestamp(dst []byte, ts int64) []byte {
	if datetime.IsFinite(ts) {
		ts -= epochMicros
	}
	return appendInt64(dst, ts)
}

func appendInterval(dst []byte, v datetime.Interval) []byte {
	return appendInt32(appendInt32(appendInt64(dst, v.Micros), v.Days), v.Months)
}
