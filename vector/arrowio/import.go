package arrowio

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// ImportArray returns an array's values. The type is the one that TypeOf gives, except that any
// strings or bytes may be taken as text, json or bytea, 16 bytes as uuid, 12 bytes as the interval
// of Parquet, and Arrow's null type as anything. Every value is checked against the type.
func ImportArray(from arrow.Array, t vector.Type) (*vector.Vector, error) {
	return importUnder(nil, from, t)
}

// importUnder also makes NULL the rows that outer does, since Arrow allows anything in those.
func importUnder(outer vector.Bitmap, from arrow.Array, t vector.Type) (*vector.Vector, error) {
	if from.Len() == 0 || from.DataType().ID() == arrow.NULL {
		return vector.Nulls(t, from.Len()), nil
	}
	c := column{from.Data(), t, validityOf(from, outer)}
	switch a := from.(type) {
	case array.ExtensionArray:
		return importUnder(outer, a.Storage(), t)
	case *array.Dictionary:
		return c.gather(a.Dictionary(), a.GetValueIndex)
	case *array.RunEndEncoded:
		return c.gather(a.Values(), a.GetPhysicalIndex)
	case *array.Struct:
		return c.records(a)
	case array.ListLike:
		return c.arrays(a)
	case *array.Boolean:
		values := make([]bool, a.Len())
		for i := range values {
			values[i] = a.Value(i)
		}
		return vector.Of(t, values, c.valid), nil
	}
	switch t.Kind {
	case vector.Text, vector.Bytea, vector.JSON:
		return c.strings()
	case vector.Numeric:
		return c.decimals()
	case vector.Date, vector.Time, vector.Timestamp, vector.TimestampTZ:
		return c.times()
	case vector.Interval:
		return c.intervals()
	case vector.UUID:
		return share[[16]byte](c), nil
	case vector.Bool:
		return convert(c, func(x int8) (bool, error) { return x != 0, nil })
	}
	return c.numbers()
}

// column is an array on its way to being a vector.
type column struct {
	data  arrow.ArrayData
	typ   vector.Type
	valid vector.Bitmap
}

func validityOf(from arrow.Array, outer vector.Bitmap) vector.Bitmap {
	bits := from.NullBitmapBytes()
	if len(bits) == 0 || from.NullN() == 0 {
		return outer
	}
	// Arrow does not promise whole words, so the bits are copied.
	valid := vector.NoneValid(from.Len())
	bitutil.CopyBitmap(bits, from.Data().Offset(), from.Len(), reinterpret[byte](valid), 0)
	for i, word := range outer {
		valid[i] &= word
	}
	return valid
}

func valuesOf[T any](c column) []T {
	end := c.data.Offset() + c.data.Len()
	return reinterpret[T](c.data.Buffers()[1].Bytes())[c.data.Offset():end:end]
}

func share[T vector.Value](c column) *vector.Vector { return vector.Of(c.typ, valuesOf[T](c), c.valid) }

func convert[From any, To vector.Value](c column, each func(From) (To, error)) (*vector.Vector, error) {
	values, err := convertEach(valuesOf[From](c), c.valid, each)
	if err != nil {
		return nil, err
	}
	return vector.Of(c.typ, values, c.valid), nil
}

func widen[From int8 | uint8 | uint16 | int32 | uint32, To int16 | int32 | int64](c column) *vector.Vector {
	values := make([]To, c.data.Len())
	for i, value := range valuesOf[From](c) {
		values[i] = To(value)
	}
	return vector.Of(c.typ, values, c.valid)
}

// within reports whether all values lie in [low, high].
func within[T int32 | int64](values []T, low, high int64) bool {
	for _, value := range values {
		if uint64(int64(value)-low) > uint64(high-low) {
			return false
		}
	}
	return true
}

func (c column) numbers() (*vector.Vector, error) {
	switch c.data.DataType().ID() {
	case arrow.INT8:
		return widen[int8, int16](c), nil
	case arrow.UINT8:
		return widen[uint8, int16](c), nil
	case arrow.UINT16:
		return widen[uint16, int32](c), nil
	case arrow.UINT32:
		return widen[uint32, int64](c), nil
	case arrow.INT16:
		return share[int16](c), nil
	case arrow.INT32:
		return share[int32](c), nil
	case arrow.INT64:
		return share[int64](c), nil
	case arrow.FLOAT16:
		return convert(c, widenFloat)
	case arrow.FLOAT32:
		return share[float32](c), nil
	case arrow.FLOAT64:
		return share[float64](c), nil
	}
	return nil, c.mismatch()
}

// widenFloat reads subnormal numbers itself, since arrow-go gets them wrong.
func widenFloat(x float16.Num) (float32, error) {
	const exponent, fraction = 0x7c00, 0x03ff
	if x.Uint16()&exponent != 0 {
		return x.Float32(), nil
	}
	return float32(math.Copysign(math.Ldexp(float64(x.Uint16()&fraction), -24), float64(int16(x.Uint16())))), nil
}

func (c column) mismatch() error {
	return sqlerr.Bug("Arrow's %s was to be read as %s", c.data.DataType(), c.typ)
}

// gather reads an array each of whose rows stands for one of some values.
func (c column) gather(values arrow.Array, indexOf func(row int) int) (*vector.Vector, error) {
	rows := make([]uint32, c.data.Len())
	used := vector.NoneValid(values.Len()) // A bad value counts only if a row uses it.
	for i := range rows {
		if rows[i] = vector.NoRow; c.valid.IsValid(i) {
			index := indexOf(i)
			if index < 0 || index >= values.Len() {
				return nil, sqlerr.New(sqlerr.DataCorrupted, "index %d is outside a dictionary of %d values", index, values.Len())
			}
			rows[i] = uint32(index)
			used.SetValid(index)
		}
	}
	some, err := importUnder(used, values, c.typ)
	if err != nil {
		return nil, err
	}
	return some.TakeOrNull(rows), nil
}

func (c column) records(from *array.Struct) (_ *vector.Vector, err error) {
	fields := make([]*vector.Vector, len(c.typ.Fields))
	for i, field := range c.typ.Fields {
		if fields[i], err = importUnder(c.valid, from.Field(i), field.Type); err != nil {
			return nil, err
		}
	}
	return vector.OfRecords(c.typ, from.Len(), fields, c.valid), nil
}

func (c column) arrays(from array.ListLike) (*vector.Vector, error) {
	spans, elements := make([]vector.Span, from.Len()), from.ListValues()
	first, last := int64(min(elements.Len(), math.MaxInt32)), int64(0)
	for i := range spans {
		start, end := from.ValueOffsets(i)
		if !c.valid.IsValid(i) || start == end {
			continue
		}
		if start < 0 || start > end || end > int64(min(elements.Len(), math.MaxInt32)) {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "a list lies outside its %d elements", elements.Len())
		}
		spans[i], first, last = vector.Span{Start: uint32(start), Len: uint32(end - start)}, min(first, start), max(last, end)
	}
	first = min(first, last)
	used := vector.NoneValid(int(last - first))
	for i := range spans {
		if spans[i].Len > 0 {
			spans[i].Start -= uint32(first)
			bitutil.SetBitsTo(reinterpret[byte](used), int64(spans[i].Start), int64(spans[i].Len), true)
		}
	}
	if bitutil.CountSetBits(reinterpret[byte](used), 0, int(last-first)) == int(last-first) {
		used = nil
	}
	child, err := importUnder(used, array.NewSlice(elements, first, last), c.typ.Element())
	if err != nil {
		return nil, err
	}
	return vector.OfArrays(spans, child, c.valid), nil
}
