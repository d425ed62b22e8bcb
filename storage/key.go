package storage

import (
	"bytes"
	"math"
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
)

// key says which columns an index covers and when two rows agree in them.
type key struct {
	columns []int
	types   []vector.Type
	equal   []equality
	// byValue makes NULL a value, and keeps apart equal values that print differently, such as 1.0 and 1.00.
	byValue bool
	empty   *index // Has no room, so it is shared and never written to.
}

// equality compares row i of a with row j of b. Unlike vector.Compare it is not tied to
// two vectors, so a search can hop between segments without allocating.
type equality func(a *vector.Vector, i int, b *vector.Vector, j int) bool

func newKey(types []vector.Type, columns []int, byValue bool) *key {
	k := &key{columns: slices.Clone(columns), types: vector.Gather(types, columns), byValue: byValue}
	k.empty = &index{key: k}
	for _, t := range k.types {
		if byValue {
			k.equal = append(k.equal, identical(t))
		} else {
			k.equal = append(k.equal, equivalent(t))
		}
	}
	return k
}

// of returns the key's columns among all those of a table.
func (k *key) of(batch *vector.Batch) []*vector.Vector {
	if k.byValue {
		return batch.Columns
	}
	return vector.Gather(batch.Columns, k.columns)
}

// at returns the key of one row.
func (k *key) at(batch *vector.Batch, i int) *vector.Batch {
	return batch.Select(k.columns).Slice(i, i+1)
}

// complete returns the rows that can collide with another, which a unique key with a NULL cannot.
func (k *key) complete(keys []*vector.Vector, n int) vector.Bitmap {
	if k.byValue {
		return nil
	}
	return vector.ValidInAll(n, keys...)
}

func (k *key) hash(keys []*vector.Vector, n int) []uint64 {
	hashes := vector.Hash(keys, n)
	for _, column := range keys {
		// Otherwise withdrawing each 0 would mean passing every 0.00.
		if k.byValue && column.Type().Layout() == vector.Decimals {
			for i, value := range vector.Values[decimal.Decimal](column)[:n] {
				if !column.IsNull(i) {
					hashes[i] += uint64(value.Scale()) << 32
				}
			}
		}
	}
	return hashes
}

// equivalent returns SQL's equality. The hashes are equal when it is asked, so the quick test nearly always settles it.
func equivalent(t vector.Type) equality {
	same := identical(t)
	return func(a *vector.Vector, i int, b *vector.Vector, j int) bool {
		return same(a, i, b, j) || vector.Compare(a, b, vector.Order{})(i, j) == 0
	}
}

// identical returns the test for values that nothing can tell apart.
func identical(t vector.Type) equality {
	same := identicalValues(t)
	return func(a *vector.Vector, i int, b *vector.Vector, j int) bool {
		if a.IsNull(i) || b.IsNull(j) {
			return a.IsNull(i) == b.IsNull(j)
		}
		return same(a, i, b, j)
	}
}

func identicalValues(t vector.Type) equality {
	switch t.Layout() {
	case vector.Bools:
		return sameValue[bool]
	case vector.Int16s:
		return sameValue[int16]
	case vector.Int32s:
		return sameValue[int32]
	case vector.Int64s:
		return sameValue[int64]
	case vector.Float32s:
		return sameFloat[float32]
	case vector.Float64s:
		return sameFloat[float64]
	case vector.Decimals:
		return sameValue[decimal.Decimal]
	case vector.Intervals:
		return sameValue[datetime.Interval]
	case vector.UUIDs:
		return sameValue[[16]byte]
	case vector.Spans:
		return sameArray(identical(t.Element()))
	case vector.Records:
		return sameRecord(t.Fields)
	default:
		return sameBytes
	}
}

func sameValue[T vector.Value](a *vector.Vector, i int, b *vector.Vector, j int) bool {
	return vector.At[T](a, i) == vector.At[T](b, j)
}

func sameFloat[T float32 | float64](a *vector.Vector, i int, b *vector.Vector, j int) bool {
	x, y := float64(vector.At[T](a, i)), float64(vector.At[T](b, j))
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

func sameBytes(a *vector.Vector, i int, b *vector.Vector, j int) bool {
	return bytes.Equal(a.Bytes(i), b.Bytes(j))
}

func sameArray(sameElement equality) equality {
	return func(a *vector.Vector, i int, b *vector.Vector, j int) bool {
		x, y := vector.At[vector.Span](a, i), vector.At[vector.Span](b, j)
		same := x.Len == y.Len
		for e := uint32(0); same && e < x.Len; e++ {
			same = sameElement(a.Child(0), int(x.Start+e), b.Child(0), int(y.Start+e))
		}
		return same
	}
}

func sameRecord(fields []vector.Field) equality {
	sameField := make([]equality, len(fields))
	for f, field := range fields {
		sameField[f] = identical(field.Type)
	}
	return func(a *vector.Vector, i int, b *vector.Vector, j int) bool {
		for f, same := range sameField {
			if !same(a.Child(f), i, b.Child(f), j) {
				return false
			}
		}
		return true
	}
}
