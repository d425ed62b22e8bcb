package packed

import (
	"math"
	"slices"
	"unsafe"
)

// bytesOf returns the memory of values that hold no pointers. Every platform that FlowSQL is built for is little-endian.
func bytesOf[T any](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

func appendRaw[T any](w *Writer, values []T) { *w = append(*w, bytesOf(values)...) }

func readRaw[T any](r *Reader, n int) []T {
	var zero T
	raw := r.take(n * int(unsafe.Sizeof(zero)))
	values := make([]T, n)
	copy(bytesOf(values), raw)
	return values
}

// Integers adds a list of numbers, with its length.
func (w *Writer) Integers(values []int64) {
	w.Count(len(values))
	appendIntegers(w, values)
}

// Integers reads a list of numbers.
func (r *Reader) Integers() []int64 { return readIntegers[int64](r, r.Len()) }

// appendIntegers adds the least value, and each one's distance from it in as few bytes as the greatest needs.
// Ids and times lie close together within a batch, so this does most of what compression would, far faster.
func appendIntegers[T int32 | int64](w *Writer, values []T) {
	if len(values) == 0 {
		return
	}
	least, most := values[0], values[0]
	for _, value := range values {
		least, most = min(least, value), max(most, value)
	}
	w.Int(int64(least))
	switch span := uint64(int64(most) - int64(least)); {
	case span <= math.MaxUint8:
		appendDistances[uint8](w, values, least)
	case span <= math.MaxUint16:
		appendDistances[uint16](w, values, least)
	case span <= math.MaxUint32:
		appendDistances[uint32](w, values, least)
	default:
		appendDistances[uint64](w, values, least)
	}
}

type distance interface {
	uint8 | uint16 | uint32 | uint64
}

// distancesIn gives bytes the type of distances. They need not be aligned on amd64 or arm64.
func distancesIn[D distance](raw []byte, n int) []D {
	return unsafe.Slice((*D)(unsafe.Pointer(unsafe.SliceData(raw))), n)
}

func appendDistances[D distance, T int32 | int64](w *Writer, values []T, least T) {
	width := int(unsafe.Sizeof(D(0)))
	start := len(*w) + 1
	*w = slices.Grow(append(*w, byte(width)), width*len(values))[:start+width*len(values)]
	out := distancesIn[D]((*w)[start:], len(values))
	for i, value := range values {
		out[i] = D(value - least)
	}
}

func readIntegers[T int32 | int64](r *Reader, n int) []T {
	if n == 0 {
		return nil
	}
	switch least, width := T(r.Int()), r.take(1)[0]; width {
	case 1:
		return readDistances[uint8](r, n, least)
	case 2:
		return readDistances[uint16](r, n, least)
	case 4:
		return readDistances[uint32](r, n, least)
	case 8:
		return readDistances[uint64](r, n, least)
	}
	panic(ErrDamaged)
}

func readDistances[D distance, T int32 | int64](r *Reader, n int, least T) []T {
	distances := distancesIn[D](r.take(n*int(unsafe.Sizeof(D(0)))), n)
	values := make([]T, n)
	for i, d := range distances {
		values[i] = least + T(d)
	}
	return values
}
