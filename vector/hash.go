package vector

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// The hash decides a key's key group, so it is pinned: no seed varies between runs or machines.
const (
	hashMultiplier = 0x9e3779b97f4a7c15
	hashSalt       = 0xd6e8feb86659fd93
	hashOfNull     = 0x8ebc6af09c88c6e3
)

// Hash returns a hash of each of the n rows of the flat columns. Rows that compare as
// equal have the same hash.
func Hash(columns []*Vector, n int) []uint64 {
	hashes := make([]uint64, n)
	for _, column := range columns {
		if column.valid == nil {
			hashValues(column, hashes)
			continue
		}
		before := append([]uint64(nil), hashes...)
		hashValues(column, hashes)
		for i := range hashes {
			if !column.valid.IsValid(i) {
				hashes[i] = mix(before[i], hashOfNull)
			}
		}
	}
	return hashes
}

// mix folds a value into a hash. Two rounds spread regular keys over both the low bits,
// which choose a slot, and the high ones, which choose a key group.
func mix(hash, value uint64) uint64 {
	hi, lo := bits.Mul64((hash+hashSalt)^value, hashMultiplier)
	hi, lo = bits.Mul64(hi^lo, hashSalt)
	return hi ^ lo
}

func hashValues(v *Vector, hashes []uint64) {
	switch v.typ.Layout() {
	case Bools:
		hashIntegers(v.data, hashes)
	case Int16s:
		hashIntegers(Values[int16](v), hashes)
	case Int32s:
		hashIntegers(Values[int32](v), hashes)
	case Int64s:
		hashIntegers(Values[int64](v), hashes)
	case Float32s:
		hashWith(Values[float32](v), hashes, func(x float32) uint64 { return orderedBits(float64(x)) })
	case Float64s:
		hashWith(Values[float64](v), hashes, orderedBits)
	case Decimals:
		hashWith(Values[decimal.Decimal](v), hashes, decimal.Decimal.Hash)
	case Intervals:
		hashWith(Values[datetime.Interval](v), hashes, datetime.Interval.Hash)
	case UUIDs:
		hashWith(reinterpret[[2]uint64](v.data), hashes, func(x [2]uint64) uint64 { return mix(x[0], x[1]) })
	case Views:
		hashStrings(v, hashes)
	case Spans:
		for i, span := range Values[Span](v)[:len(hashes)] {
			elements := v.children[0].Slice(int(span.Start), int(span.Start+span.Len))
			for _, hash := range Hash([]*Vector{elements}, elements.rows) {
				hashes[i] = mix(hashes[i], hash)
			}
		}
	case Records:
		hashIntegers(Hash(v.children, len(hashes)), hashes)
	}
}

func hashIntegers[T uint8 | int16 | int32 | int64 | uint64](values []T, hashes []uint64) {
	for i, value := range values[:len(hashes)] {
		hashes[i] = mix(hashes[i], uint64(value))
	}
}

func hashWith[T any](values []T, hashes []uint64, hash func(T) uint64) {
	for i, value := range values[:len(hashes)] {
		hashes[i] = mix(hashes[i], hash(value))
	}
}

func hashStrings(v *Vector, hashes []uint64) {
	views, words := Values[View](v), reinterpret[[2]uint64](v.data)
	for i := range hashes {
		switch view := &views[i]; {
		case v.typ.Kind == Char:
			hashes[i] = mix(hashes[i], xxh3.Hash(bytes.TrimRight(view.Bytes(v.buffers), " ")))
		case v.typ.Kind == JSONB && v.valid.IsValid(i):
			hashes[i] = mix(hashes[i], jsonb.Hash(view.Bytes(v.buffers)))
		case view.size <= MaxInline:
			hashes[i] = mix(mix(hashes[i], words[i][0]), words[i][1])
		default:
			hashes[i] = mix(hashes[i], xxh3.Hash(view.Bytes(v.buffers)))
		}
	}
}

// orderedBits maps a float to an integer in PostgreSQL's order, where the two zeros are
// equal and NaN is above everything.
func orderedBits(x float64) uint64 {
	switch {
	case math.IsNaN(x):
		return math.MaxUint64
	case x >= 0:
		return math.Float64bits(x) | 1<<63
	}
	return ^math.Float64bits(x)
}
