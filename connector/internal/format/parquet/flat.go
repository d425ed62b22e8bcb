package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/flowsql/flowsql/connector/internal/columnar"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

// errUnusual sends a column the way of Arrow arrays, which takes about three times as long.
var errUnusual = errors.New("not a flat column in a usual encoding")

// readFlat reads a column that is not nested, or returns errUnusual.
func (f *footer) readFlat(group rowGroup, column columnar.Column) (values columnar.Values, err error) {
	leaf := f.flatLeaf(column.Index)
	if leaf == nil {
		return values, errUnusual
	}
	source := chunk{f, group, f.fields[column.Index].ColIndex}
	stored := f.stored[column.Index].Arrow
	switch fixed := fixedType(leaf, stored); {
	case stored.ID() == arrow.NULL:
		return columnar.Values{Array: array.NewNull(group.rows)}, nil
	case leaf.PhysicalType() == parquet.Types.Int96:
		return readFixed(source, &arrow.TimestampType{Unit: arrow.Microsecond}, plainInt96)
	case fixed != nil && leaf.PhysicalType().ByteSize() == 4:
		return readFixed(source, fixed, plainFixed[int32])
	case fixed != nil:
		return readFixed(source, fixed, plainFixed[int64])
	case leaf.PhysicalType() != parquet.Types.ByteArray || column.Read.Kind != vector.Text && column.Read.Kind != vector.Bytea:
		return values, errUnusual
	}
	strings := plainStrings{isText: column.Read.Kind == vector.Text}
	views, valid, err := decodePages(source, strings.decode, nil)
	if err != nil {
		return values, err
	}
	return columnar.Values{Vector: vector.OfViews(column.Read, views, strings.buffers, valid)}, nil
}

// fixedType returns the Arrow type whose layout is that of a leaf's plain values, if there is one.
func fixedType(leaf *schema.Column, stored arrow.DataType) arrow.DataType {
	switch leaf.PhysicalType() {
	case parquet.Types.Int32, parquet.Types.Int64, parquet.Types.Float, parquet.Types.Double:
	default:
		return nil
	}
	width := leaf.PhysicalType().ByteSize()
	switch t := stored.(type) {
	case arrow.ExtensionType, *arrow.DictionaryType:
	case arrow.DecimalType:
		if width == 4 {
			return &arrow.Decimal32Type{Precision: t.GetPrecision(), Scale: t.GetScale()}
		}
		return &arrow.Decimal64Type{Precision: t.GetPrecision(), Scale: t.GetScale()}
	case arrow.FixedWidthDataType:
		if t.Bytes() == width {
			return t
		}
	}
	return nil
}

func readFixed[T int32 | int64](source chunk, t arrow.DataType, plain plainDecoder[T]) (columnar.Values, error) {
	var delta plainDecoder[T]
	if physical := source.footer.meta.Schema.Column(source.leaf).PhysicalType(); physical == parquet.Types.Int32 || physical == parquet.Types.Int64 {
		delta = decodeDeltas[T]
	}
	values, valid, err := decodePages(source, plain, delta)
	if err != nil {
		return columnar.Values{}, err
	}
	return columnar.Values{Array: arrayOf(t, len(values), bytesOf(valid), bytesOf(values))}, nil
}

func arrayOf(t arrow.DataType, rows int, valid, values []byte) arrow.Array {
	buffers, nulls := []*memory.Buffer{nil, memory.NewBufferBytes(values)}, 0
	if valid != nil {
		buffers[0], nulls = memory.NewBufferBytes(valid), array.UnknownNullCount
	}
	return array.MakeFromData(array.NewData(t, rows, buffers, nil, nulls, 0))
}

func bytesOf[T int32 | int64 | uint64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// plainDecoder fills out with values in the plain encoding. It must not keep data.
type plainDecoder[T any] func(out []T, data []byte) error

func plainFixed[T int32 | int64](out []T, data []byte) error {
	if to := bytesOf(out); copy(to, data) < len(to) {
		return errShortPage
	}
	return nil
}

// plainInt96 reads nanoseconds and a Julian day. arrow-go's way overflows for the years beyond 1677 to 2262.
func plainInt96(out []int64, data []byte) error {
	const size, maxDays = 12, math.MaxInt64/datetime.MicrosPerDay - 1
	if len(data) < size*len(out) {
		return errShortPage
	}
	for i := range out {
		nanos := int64(binary.LittleEndian.Uint64(data[size*i:]))
		days := int64(int32(binary.LittleEndian.Uint32(data[size*i+8:]))) + datetime.MinDate
		// A day that is clamped is still out of range, and is refused later.
		out[i] = min(max(days, -maxDays), maxDays)*datetime.MicrosPerDay + datetime.FloorDiv(nanos+500, 1000)
	}
	return nil
}

// plainStrings keeps a copy of each page that has long strings, for their views to point into.
type plainStrings struct {
	isText  bool
	buffers [][]byte
}

func (s *plainStrings) decode(out []vector.View, data []byte) error {
	const blanks = 0x20202020
	page, position, longest := bytes.Clone(data), 0, 0
	for i := range out {
		if len(page)-position < 4 {
			return errShortPage
		}
		size := int(binary.LittleEndian.Uint32(page[position:]))
		binary.LittleEndian.PutUint32(page[position:], blanks) // Now the page is valid text if each string is.
		if position += 4; size > len(page)-position {
			return errShortPage
		}
		out[i] = vector.ViewOf(page[position:position+size], len(s.buffers), position)
		position, longest = position+size, max(longest, size)
	}
	if s.isText && (!utf8.Valid(page[:position]) || bytes.IndexByte(page[:position], 0) >= 0) {
		return errUnusual // The other way finds the row.
	}
	if longest > vector.MaxInline {
		s.buffers = append(s.buffers, page)
	}
	return nil
}
