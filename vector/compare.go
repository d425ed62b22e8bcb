package vector

import (
	"bytes"
	"cmp"

	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// Order is a direction of sorting. The zero value is ascending, with NULLs last.
type Order struct {
	Descending bool
	NullsFirst bool
}

// Comparer compares row i of one thing with row j of another, and returns a number
// below, at or above zero.
type Comparer func(i, j int) int

// Compare returns the comparer of two vectors of one type, in which two NULLs are equal.
// Pass row 0 for a constant.
func Compare(a, b *Vector, order Order) Comparer {
	values := compareValues(a, b)
	if order.Descending {
		ascending := values
		values = func(i, j int) int { return -ascending(i, j) }
	}
	if a.valid == nil && b.valid == nil {
		return values
	}
	nullSide := 1
	if order.NullsFirst {
		nullSide = -1
	}
	return func(i, j int) int {
		switch aValid, bValid := a.valid.IsValid(i), b.valid.IsValid(j); {
		case aValid && bValid:
			return values(i, j)
		case aValid:
			return -nullSide
		case bValid:
			return nullSide
		}
		return 0
	}
}

// CompareRows returns the comparer of two lists of columns. Nil orders are all ascending.
func CompareRows(a, b []*Vector, orders []Order) Comparer {
	if orders == nil {
		orders = make([]Order, len(a))
	}
	columns := make([]Comparer, len(a))
	for c := range columns {
		columns[c] = Compare(a[c], b[c], orders[c])
	}
	return func(i, j int) int {
		for _, compare := range columns {
			if c := compare(i, j); c != 0 {
				return c
			}
		}
		return 0
	}
}

func compareValues(a, b *Vector) Comparer {
	switch a.typ.Layout() {
	case Bools:
		return compareIntegers(a.data, b.data)
	case Int16s:
		return compareIntegers(Values[int16](a), Values[int16](b))
	case Int32s:
		return compareIntegers(Values[int32](a), Values[int32](b))
	case Int64s:
		return compareIntegers(Values[int64](a), Values[int64](b))
	case Float32s:
		return compareWith(a, b, func(x, y float32) int { return CompareFloats(float64(x), float64(y)) })
	case Float64s:
		return compareWith(a, b, CompareFloats)
	case Decimals:
		return compareWith(a, b, decimal.Compare)
	case Intervals:
		return compareWith(a, b, datetime.CompareIntervals)
	case UUIDs:
		return compareWith(a, b, func(x, y [16]byte) int { return bytes.Compare(x[:], y[:]) })
	case Spans:
		return compareArrays(a, b)
	case Records:
		return CompareRows(a.children, b.children, nil)
	}
	return compareStrings(a, b)
}

// CompareFloats compares as PostgreSQL does: NaN equals itself and is above every number.
func CompareFloats(x, y float64) int { return cmp.Compare(orderedBits(x), orderedBits(y)) }

func compareIntegers[T cmp.Ordered](a, b []T) Comparer {
	return func(i, j int) int { return cmp.Compare(a[i], b[j]) }
}

func compareWith[T Value](a, b *Vector, compare func(x, y T) int) Comparer {
	x, y := Values[T](a), Values[T](b)
	return func(i, j int) int { return compare(x[i], y[j]) }
}

func compareStrings(a, b *Vector) Comparer {
	compare := bytes.Compare
	switch a.typ.Kind {
	case Char:
		compare = func(x, y []byte) int { return bytes.Compare(bytes.TrimRight(x, " "), bytes.TrimRight(y, " ")) }
	case JSONB:
		compare = jsonb.Compare
	}
	x, y := Values[View](a), Values[View](b)
	return func(i, j int) int { return compare(x[i].Bytes(a.buffers), y[j].Bytes(b.buffers)) }
}

func compareArrays(a, b *Vector) Comparer {
	x, y := Values[Span](a), Values[Span](b)
	elements := Compare(a.children[0], b.children[0], Order{})
	return func(i, j int) int {
		for k := range min(x[i].Len, y[j].Len) {
			if c := elements(int(x[i].Start+k), int(y[j].Start+k)); c != 0 {
				return c
			}
		}
		return cmp.Compare(x[i].Len, y[j].Len)
	}
}
