package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"testing"
)

// deltasOf encodes up to 33 values with one width, computing in 64 bits whatever the column's type.
func deltasOf(width int, values ...int64) []byte {
	var deltas []int64
	for i := 1; i < len(values); i++ {
		deltas = append(deltas, values[i]-values[i-1])
	}
	least, bits := slices.Min(deltas), new(big.Int)
	for i, delta := range deltas {
		bits.Or(bits, new(big.Int).Lsh(new(big.Int).SetUint64(uint64(delta-least)), uint(i*width)))
	}
	packed := bits.FillBytes(make([]byte, (len(deltas)*width+7)/8))
	slices.Reverse(packed)
	header := binary.AppendVarint([]byte{0x80, 1, 4, byte(len(values))}, values[0])
	return slices.Concat(binary.AppendVarint(header, least), []byte{byte(width), 0, 0, 0}, packed)
}

func checkDeltas[T int32 | int64](t *testing.T, page []byte, want ...T) {
	t.Helper()
	got := make([]T, len(want))
	if err := decodeDeltas(got, page); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d and %v, want %d", got, err, want)
	}
	for length := range page {
		if decodeDeltas(got, page[:length]) == nil {
			t.Errorf("the first %d bytes of the page for %d were accepted", length, want)
		}
	}
}

func TestWideDeltas(t *testing.T) {
	checkDeltas[int32](t, deltasOf(33, math.MinInt32, math.MaxInt32, math.MinInt32, 7), math.MinInt32, math.MaxInt32, math.MinInt32, 7)
	checkDeltas[int32](t, deltasOf(0, math.MaxUint32, math.MaxUint32-1), -1, -2)
	checkDeltas[int64](t, deltasOf(63, 0, 1<<61, -1<<61, 1<<60, 5), 0, 1<<61, -1<<61, 1<<60, 5)
	checkDeltas[int64](t, deltasOf(64, 0, math.MaxInt64, 0, math.MinInt64), 0, math.MaxInt64, 0, math.MinInt64)
}
