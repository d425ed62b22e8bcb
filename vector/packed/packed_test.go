package packed_test

import (
	"math"
	"slices"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/internal/vectortest"
	"github.com/flowsql/flowsql/vector/packed"
)

func readBatch(data []byte) (batch *vector.Batch, left int, err error) {
	defer sqlerr.Recover(&err)
	r := packed.Reader(data)
	batch = r.Batch()
	return batch, len(r), nil
}

func TestBatchesComeBack(t *testing.T) {
	for seed, d := range vectortest.Domains() {
		r := vectortest.Seeded(seed)
		column, values := d.Column(r, 150)
		whole := &vector.Batch{Columns: []*vector.Vector{column}, Rows: len(values)}
		for _, span := range [][2]int{{0, 150}, {0, 0}, {3, 4}, {61, 140}} {
			batch := whole.Slice(span[0], span[1]).WithWeight(int8(1 - span[0]%2*2))
			var w packed.Writer
			w.Batch(batch)
			got, left, err := readBatch(w)
			if err != nil || left > 0 {
				t.Fatalf("%s %v: %v, with %d bytes left", d.Type, span, err, left)
			}
			texts, want := vectortest.Print(got.Columns[0]), vectortest.Texts(values[span[0]:span[1]])
			if !slices.Equal(texts, want) || !got.Columns[0].Type().Equal(d.Type) || got.Rows != batch.Rows || !slices.Equal(got.Weights, batch.Weights) {
				t.Errorf("%s %v:\n got %q\nwant %q", d.Type, span, texts, want)
			}
			for size := range len(w) {
				if _, _, err := readBatch(w[:size]); !sqlerr.Is(err, sqlerr.DataCorrupted) {
					t.Fatalf("%s %v: %d of %d bytes give %v", d.Type, span, size, len(w), err)
				}
			}
		}
	}
}

func TestIntegersOfEachWidthAtEachAlignment(t *testing.T) {
	for _, most := range []int64{0, 255, 256, 65_535, 65_536, math.MaxUint32, math.MaxUint32 + 1, math.MaxInt64} {
		for _, least := range []int64{0, -1, math.MinInt64} {
			for padding := range 8 {
				w, want := make(packed.Writer, padding), []int64{most, least, most / 2}
				w.Integers(want)
				r := packed.Reader(w[padding:])
				if got := r.Integers(); !slices.Equal(got, want) || len(r) > 0 {
					t.Errorf("got %v, want %v", got, want)
				}
			}
		}
	}
}
