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

type arrayReader struct {
	element vector.Type
	oid     uint32
	depth   int
	parse   Parser
}

func newArrayParser(t vector.Type) Parser {
	r := &arrayReader{element: t}
	for ; r.element.Kind == vector.Array; r.element = r.element.Element() {
		r.depth++
	}
	r.oid, r.parse = OID(r.element), NewParser(r.element)
	return r.read
}

func (r *arrayReader) read(data []byte, out *vector.Builder) error {
	if len(data) < arrayHeader {
		return malformed(out.Type())
	}
	dimensions, oid := int(int32At(data)), binary.BigEndian.Uint32(data[8:])
	switch data = data[arrayHeader:]; {
	case dimensions < 0 || dimensions > pgtext.MaxDimensions || len(data) < dimensions*dimensionSize:
		return malformed(out.Type())
	case oid != r.oid:
		return sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)", oid, r.oid, r.element)
	}
	var lengths [pgtext.MaxDimensions]int
	empty := dimensions == 0
	for i := range dimensions {
		if lengths[i] = int(int32At(data)); lengths[i] < 0 {
			return malformed(out.Type())
		}
		if lengths[i] > 0 && int32At(data[4:]) != 1 {
			return sqlerr.Unsupported("an array with a lower bound other than 1")
		}
		data, empty = data[dimensionSize:], empty || lengths[i] == 0
	}
	if empty {
		lengths[0], dimensions = 0, 1
	} else if dimensions != r.depth {
		return sqlerr.Unsupported("a %d-dimensional array as a value of a %d-dimensional type", dimensions, r.depth).
			WithHint("Declare the type with a pair of brackets for each dimension.")
	}
	rest, err := r.readElements(data, lengths[:dimensions], out)
	if err == nil && len(rest) > 0 {
		return malformed(out.Type())
	}
	return err
}

// readElements appends an array of the given lengths. Each element takes some data, so no length can make it run long.
func (r *arrayReader) readElements(data []byte, lengths []int, out *vector.Builder) (rest []byte, err error) {
	for i := 0; i < lengths[0] && err == nil; i++ {
		if len(lengths) > 1 {
			data, err = r.readElements(data, lengths[1:], out.Child(0))
		} else {
			data, err = parseField(data, r.parse, out.Child(0))
		}
	}
	out.EndNested() // Even after an error, or the next array would get these elements.
	return data, err
}
