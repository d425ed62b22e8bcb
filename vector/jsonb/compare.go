package jsonb

import (
	"bytes"
	"cmp"

	"github.com/zeebo/xxh3"
)

// Compare orders two jsonb values as PostgreSQL does: first by kind, then arrays and objects by
// their number of items, then item by item. Numbers compare by value, so 1.0 equals 1.00.
func Compare(a, b []byte) int {
	// At the top level only, PostgreSQL puts the empty array below every scalar.
	switch aEmpty, bEmpty := string(a) == "[]", string(b) == "[]"; {
	case bytes.Equal(a, b):
		return 0
	case aEmpty:
		return -1
	case bEmpty:
		return 1
	}
	return compareValues(a, b)
}

func compareValues(a, b []byte) int {
	switch kind, other := KindOf(a), KindOf(b); {
	case kind != other:
		return cmp.Compare(kind, other)
	case kind == Number:
		return compareNumbers(a, b)
	case kind == String:
		return compareStrings(a, b)
	case kind.IsScalar():
		return bytes.Compare(a, b)
	}
	order := cmp.Compare(Len(a), Len(b))
	x, y := Open(a), Open(b)
	for order == 0 && x.Next() && y.Next() {
		if order = compareStrings(x.Key, y.Key); order == 0 {
			order = compareValues(x.Value, y.Value)
		}
	}
	return order
}

func compareStrings(a, b []byte) int {
	var aScratch, bScratch [64]byte
	return bytes.Compare(unquote(aScratch[:0], a), unquote(bScratch[:0], b))
}

// Hash returns a hash of a jsonb value. Values that Compare finds equal have the same hash.
func Hash(value []byte) uint64 {
	// Equal values differ only in zeros that end a number, so the hash leaves those out.
	var hash uint64
	start := 0
	for i := 0; i < len(value); {
		switch {
		case value[i] == '"':
			i = stringEnd(value, i)
		case isDigit(value[i]):
			end := valueEnd(value, i)
			hash = xxh3.HashSeed(value[start:i+len(withoutTrailingZeros(value[i:end]))], hash)
			start, i = end, end
		default:
			i++
		}
	}
	return xxh3.HashSeed(value[start:], hash)
}
