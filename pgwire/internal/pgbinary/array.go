package pgbinary

import (
	"encoding/binary"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// An array is three 32-bit words (the number of dimensions, whether any element is NULL, and
// the elements' type), a length and a lower bound for each dimension, and then the elements.
const (
	arrayHeader   = 12
	dimensionSize = 8
)

// Files can hold lists of lists that PostgreSQL's arrays cannot.
var errRagged = sqlerr.Unsupported("the binary format for an array whose sub-arrays are NULL or differ in length").
	WithHint("Cast the array to text, or use to_jsonb.")

type arrayWriter struct {
	levels   []*vector.Vector // The arrays of each dimension.
	elements *vector.Vector
	oid      uint32
	format   pgtext.Formatter
	encoder  *Encoder

	lengths  []uint32
	hasNulls bool
}

func (e *Encoder) formatArrays(v *vector.Vector) pgtext.Formatter {
	w := &arrayWriter{encoder: e}
	for ; v.Type().Kind == vector.Array; v = v.Child(0) {
		w.levels = append(w.levels, v)
	}
	w.elements, w.oid, w.format = v, OID(v.Type()), e.Formatter(v)
	return w.append
}

func (w *arrayWriter) append(dst []byte, row int) []byte {
	// The first sub-array at each depth sets the length of the others.
	w.lengths, w.hasNulls = w.lengths[:0], false
	first, dimensions := row, len(w.levels)
	for _, level := range w.levels {
		span := vector.At[vector.Span](level, first)
		if level.IsNull(first) {
			span.Len = 0
		}
		if w.lengths, first = append(w.lengths, span.Len), int(span.Start); span.Len == 0 {
			dimensions = 0
			break
		}
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(appendInt32(appendInt32(dst, int32(dimensions)), 0), w.oid)
	for _, length := range w.lengths[:dimensions] {
		dst = appendInt32(binary.BigEndian.AppendUint32(dst, length), 1)
	}
	if dst = w.appendElements(dst, 0, row); w.hasNulls {
		binary.BigEndian.PutUint32(dst[start+4:], 1)
	}
	return dst
}

func (w *arrayWriter) appendElements(dst []byte, depth, row int) []byte {
	span := vector.At[vector.Span](w.levels[depth], row)
	if w.levels[depth].IsNull(row) || span.Len != w.lengths[depth] {
		w.encoder.err = errRagged
		return dst
	}
	for i := int(span.Start); i < int(span.Start+span.Len); i++ {
		if depth+1 < len(w.levels) {
			dst = w.appendElements(dst, depth+1, i)
		} else {
			w.hasNulls = w.hasNulls || w.elements.IsNull(i)
			dst = AppendField(dst, w.elements.Validity(), w.format, i)
		}
	}
	return dst
}

func parseArray(data []byte, out *vector.Builder) error {
	t := out.Type()
	element, depth := t, 0
	for ; element.Kind == vector.Array; element = element.Element() {
		depth++
	}
	if len(data) < arrayHeader {
		return malformed(t)
	}
	dimensions, oid := int(int32At(data)), binary.BigEndian.Uint32(data[8:])
	switch data = data[arrayHeader:]; {
	case dimensions < 0 || dimensions > pgtext.MaxDimensions || len(data) < dimensions*dimensionSize:
		return malformed(t)
	case oid != OID(element):
		return sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)", oid, OID(element), element)
	}
	lengths, empty := make([]int, dimensions), dimensions == 0
	for i := range lengths {
		if lengths[i] = int(int32At(data)); lengths[i] < 0 {
			return malformed(t)
		}
		if lengths[i] > 0 && int32At(data[4:]) != 1 {
			return sqlerr.Unsupported("an array with a lower bound other than 1")
		}
		data, empty = data[dimensionSize:], empty || lengths[i] == 0
	}
	if empty {
		lengths = []int{0}
	} else if dimensions != depth {
		return sqlerr.Unsupported("a %d-dimensional array as a value of a %d-dimensional type", dimensions, depth).
			WithHint("Declare the type with a pair of brackets for each dimension.")
	}
	rest, err := parseElements(data, lengths, out)
	if err == nil && len(rest) > 0 {
		return malformed(t)
	}
	return err
}

// parseElements appends an array of the given lengths. Each element takes some data, so no length can make it run long.
func parseElements(data []byte, lengths []int, out *vector.Builder) (rest []byte, err error) {
	for range lengths[0] {
		if len(lengths) > 1 {
			data, err = parseElements(data, lengths[1:], out.Child(0))
		} else {
			data, err = parseField(data, out.Child(0))
		}
		if err != nil {
			return nil, err
		}
	}
	out.EndNested()
	return data, nil
}

// parseField is the inverse of AppendField.
func parseField(data []byte, out *vector.Builder) (rest []byte, err error) {
	if len(data) < 4 {
		return nil, malformed(out.Type())
	}
	length, data := int(int32At(data)), data[4:]
	switch {
	case length == nullLength:
		out.AppendNull()
		return data, nil
	case length < 0 || length > len(data):
		return nil, malformed(out.Type())
	}
	return data[length:], Parse(data[:length], out)
}
