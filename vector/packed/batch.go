package packed

import (
	"math"
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
)

// maxDepth bounds the nesting of a type that is read. No statement can nest more deeply.
const maxDepth = 10_000

// Type adds a type, with the names of its fields.
func (w *Writer) Type(t vector.Type) {
	*w = append(*w, byte(t.Kind), byte(t.Alias))
	w.Int(int64(t.Size))
	w.Int(int64(t.Scale))
	w.Count(len(t.Fields))
	for _, field := range t.Fields {
		w.Text(field.Name)
		w.Type(field.Type)
	}
}

// Type reads a type.
func (r *Reader) Type() vector.Type { return r.nestedType(0) }

func (r *Reader) nestedType(depth int) vector.Type {
	head := r.take(2)
	t := vector.Type{Kind: vector.Kind(head[0]), Alias: vector.Alias(head[1]), Size: int32(r.Int()), Scale: int32(r.Int())}
	require(t.Kind < vector.KindLimit && depth < maxDepth)
	for range r.Len() {
		t.Fields = append(t.Fields, vector.Field{Name: r.Text(), Type: r.nestedType(depth + 1)})
	}
	require(t.Kind == vector.Record || t.Kind == vector.Array && len(t.Fields) == 1 || t.Kind != vector.Array && t.Fields == nil)
	return t
}

// Batch adds a batch, with its types and weights.
func (w *Writer) Batch(batch *vector.Batch) {
	w.Count(batch.Rows)
	if w.Bool(batch.Weights != nil) {
		appendRaw(w, batch.Weights)
	}
	w.Count(len(batch.Columns))
	for _, column := range batch.Columns {
		w.Type(column.Type())
		w.column(column.Flatten(batch.Rows), batch.Rows)
	}
}

// Batch reads a batch.
func (r *Reader) Batch() *vector.Batch {
	batch := &vector.Batch{Rows: r.Count()}
	if r.Bool() {
		batch.Weights = readRaw[int8](r, batch.Rows)
	}
	batch.Columns = make([]*vector.Vector, r.Len())
	for i := range batch.Columns {
		batch.Columns[i] = r.column(r.Type(), batch.Rows)
	}
	return batch
}

func (w *Writer) column(v *vector.Vector, n int) {
	if w.Bool(v.Validity() != nil) {
		appendRaw(w, v.Validity()[:(n+63)/64])
	}
	switch v.Type().Layout() {
	case vector.Bools:
		appendRaw(w, vector.Values[bool](v)[:n])
	case vector.Int16s:
		appendRaw(w, vector.Values[int16](v)[:n])
	case vector.Int32s:
		appendIntegers(w, vector.Values[int32](v)[:n])
	case vector.Int64s:
		appendIntegers(w, vector.Values[int64](v)[:n])
	case vector.Float32s:
		appendRaw(w, vector.Values[float32](v)[:n])
	case vector.Float64s:
		appendRaw(w, vector.Values[float64](v)[:n])
	case vector.Decimals:
		appendRaw(w, vector.Values[decimal.Decimal](v)[:n])
	case vector.Intervals:
		appendRaw(w, vector.Values[datetime.Interval](v)[:n])
	case vector.UUIDs:
		appendRaw(w, vector.Values[[16]byte](v)[:n])
	case vector.Views:
		w.strings(v, n)
	case vector.Spans:
		w.arrays(v, n)
	case vector.Records:
		for f := range v.Type().Fields {
			w.column(v.Child(f), n)
		}
	}
}

func (r *Reader) column(t vector.Type, n int) *vector.Vector {
	var valid vector.Bitmap
	if r.Bool() {
		valid = readRaw[uint64](r, (n+63)/64)
	}
	switch t.Layout() {
	case vector.Bools:
		return vector.Of(t, readRaw[bool](r, n), valid)
	case vector.Int16s:
		return vector.Of(t, readRaw[int16](r, n), valid)
	case vector.Int32s:
		return vector.Of(t, readIntegers[int32](r, n), valid)
	case vector.Int64s:
		return vector.Of(t, readIntegers[int64](r, n), valid)
	case vector.Float32s:
		return vector.Of(t, readRaw[float32](r, n), valid)
	case vector.Float64s:
		return vector.Of(t, readRaw[float64](r, n), valid)
	case vector.Decimals:
		return vector.Of(t, readRaw[decimal.Decimal](r, n), valid)
	case vector.Intervals:
		return vector.Of(t, readRaw[datetime.Interval](r, n), valid)
	case vector.UUIDs:
		return vector.Of(t, readRaw[[16]byte](r, n), valid)
	case vector.Views:
		return r.strings(t, n, valid)
	case vector.Spans:
		return r.arrays(t, n, valid)
	}
	fields := make([]*vector.Vector, len(t.Fields))
	for f, field := range t.Fields {
		fields[f] = r.column(field.Type, n)
	}
	return vector.OfRecords(t, n, fields, valid)
}

func (w *Writer) strings(v *vector.Vector, n int) {
	views, lengths, total := vector.Values[vector.View](v)[:n], make([]int64, n), 0
	for i := range views {
		if !v.IsNull(i) {
			lengths[i] = int64(views[i].Len())
			total += views[i].Len()
		}
	}
	appendIntegers(w, lengths)
	out, buffers := slices.Grow(*w, total), v.Buffers()
	for i := range views {
		if lengths[i] > 0 {
			out = append(out, views[i].Bytes(buffers)...)
		}
	}
	*w = out
}

func (r *Reader) strings(t vector.Type, n int, valid vector.Bitmap) *vector.Vector {
	lengths, views := readIntegers[int64](r, n), make([]vector.View, n)
	long := 0
	for _, length := range lengths {
		if require(length >= 0 && length <= int64(len(*r))); length > vector.MaxInline {
			long += int(length)
		}
	}
	require(long <= len(*r))
	var arena vector.Arena
	arena.Reserve(min(long, math.MaxInt32))
	for i, length := range lengths {
		views[i] = arena.Add(r.take(int(length)))
	}
	return vector.OfViews(t, views, arena.Buffers(), valid)
}

func (w *Writer) arrays(v *vector.Vector, n int) {
	lengths := make([]int64, n)
	var elements []uint32
	for i, span := range vector.Values[vector.Span](v)[:n] {
		for e := uint32(0); e < span.Len && !v.IsNull(i); e++ {
			lengths[i], elements = lengths[i]+1, append(elements, span.Start+e)
		}
	}
	appendIntegers(w, lengths)
	w.column(v.Child(0).Take(elements), len(elements))
}

func (r *Reader) arrays(t vector.Type, n int, valid vector.Bitmap) *vector.Vector {
	lengths := readIntegers[int64](r, n)
	spans, total := make([]vector.Span, n), int64(0)
	for i, length := range lengths {
		require(length >= 0 && length <= math.MaxUint32-total)
		spans[i], total = vector.Span{Start: uint32(total), Len: uint32(length)}, total+length
	}
	return vector.OfArrays(spans, r.column(t.Element(), int(total)), valid).WithType(t)
}
