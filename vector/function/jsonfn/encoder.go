package jsonfn

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/geometry"
	"github.com/flowsql/flowsql/vector/jsonb"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// encoder appends a row as JSON.
type encoder = func(dst []byte, row int) []byte

// NewEncoder returns a function that appends any row of a flat or constant vector as to_json
// gives it, and NULL as null. It belongs to one goroutine.
func NewEncoder(v *vector.Vector, zone *time.Location) func(dst []byte, row int) []byte {
	encode := newValueEncoder(v, zone, ",")
	if v.Validity() == nil {
		return encode
	}
	return func(dst []byte, row int) []byte {
		if v.IsNull(row) {
			return append(dst, "null"...)
		}
		return encode(dst, row)
	}
}

// newValueEncoder is for rows that are not NULL. The separator parts the outermost items.
func newValueEncoder(v *vector.Vector, zone *time.Location, separator string) encoder {
	switch kind := v.Type().Kind; {
	case kind == vector.Array:
		return newArrayEncoder(v, zone, separator)
	case kind == vector.Record:
		return newRecordEncoder(v, zone, separator)
	case kind == vector.Bool:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, vector.At[bool](v, row)) }
	case kind == vector.JSON || kind == vector.JSONB:
		return func(dst []byte, row int) []byte { return append(dst, v.Bytes(row)...) }
	case kind == vector.Geometry:
		return func(dst []byte, row int) []byte { return geometry.AppendGeoJSON(dst, v.Bytes(row)) }
	case kind.IsString():
		return func(dst []byte, row int) []byte { return jsonb.AppendString(dst, v.Bytes(row)) }
	case kind.IsNumber():
		return newNumberEncoder(pgtext.NewFormatter(v, zone))
	case kind.IsTimestamp():
		return newTimestampEncoder(pgtext.NewFormatter(v, zone))
	}
	format := pgtext.NewFormatter(v, zone)
	var scratch []byte
	return func(dst []byte, row int) []byte {
		scratch = format(scratch[:0], row)
		return jsonb.AppendString(dst, scratch)
	}
}

// newNumberEncoder quotes NaN and the infinities, for which JSON has no numbers.
func newNumberEncoder(format pgtext.Formatter) encoder {
	return func(dst []byte, row int) []byte {
		start := len(dst)
		if dst = format(dst, row); dst[len(dst)-1] > '9' {
			return append(slices.Insert(dst, start, '"'), '"')
		}
		return dst
	}
}

// newTimestampEncoder turns 2024-01-02 03:04:05+01 into "2024-01-02T03:04:05+01:00".
func newTimestampEncoder(format pgtext.Formatter) encoder {
	return func(dst []byte, row int) []byte {
		start := len(dst)
		dst = format(append(dst, '"'), row)
		if space := bytes.IndexByte(dst[start:], ' '); space >= 0 {
			dst[start+space] = 'T'
			end := len(bytes.TrimSuffix(dst, []byte(" BC")))
			if sign := dst[end-len("+01")]; sign == '+' || sign == '-' {
				dst = slices.Insert(dst, end, ':', '0', '0')
			}
		}
		return append(dst, '"')
	}
}

func newArrayEncoder(v *vector.Vector, zone *time.Location, separator string) encoder {
	encode := NewEncoder(v.Child(0), zone)
	return func(dst []byte, row int) []byte {
		span := vector.At[vector.Span](v, row)
		dst = append(dst, '[')
		for i := range span.Len {
			dst = encode(appendSeparator(dst, separator), int(span.Start+i))
		}
		return append(dst, ']')
	}
}

func newRecordEncoder(v *vector.Vector, zone *time.Location, separator string) encoder {
	fields := v.Type().Fields
	prefixes, encoders := make([][]byte, len(fields)), make([]encoder, len(fields))
	for i, field := range fields {
		if field.Name == "" {
			field.Name = "f" + strconv.Itoa(i+1)
		}
		if i > 0 {
			prefixes[i] = []byte(separator)
		}
		prefixes[i], encoders[i] = append(jsonb.AppendString(prefixes[i], field.Name), ':'), NewEncoder(v.Child(i), zone)
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, encode := range encoders {
			dst = encode(append(dst, prefixes[i]...), row&v.Mask())
		}
		return append(dst, '}')
	}
}
