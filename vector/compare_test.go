package vector_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/internal/vectortest"
)

func compareModels(a, b vectortest.Value, order vector.Order) int {
	reversed := order.Descending
	if a == vectortest.Null || b == vectortest.Null {
		reversed = order.NullsFirst
	}
	if reversed {
		a, b = b, a
	}
	return cmp.Compare(a.Rank, b.Rank)
}

func randomOrder(r *rand.Rand) vector.Order {
	return vector.Order{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}
}

func TestCompareHashAndDifferencesAgree(t *testing.T) {
	eachDomain(t, func(t *testing.T, r *rand.Rand, d vectortest.Domain) {
		for range 30 {
			n, order := r.IntN(100), randomOrder(r)
			a, x := d.Column(r, n)
			b, y := d.Column(r, n)
			left, right := []*vector.Vector{a}, []*vector.Vector{b}
			compare, differences := vector.Compare(a, b, order), vector.Differences(left, right, n)
			aHashes, bHashes := vector.Hash(left, n), vector.Hash(right, n)
			for i := range n {
				want := compareModels(x[i], y[i], order)
				if got := cmp.Compare(compare(i, i), 0); got != want {
					t.Fatalf("%v against %v in order %+v: got %d", x[i], y[i], order, got)
				}
				if same := aHashes[i] == bHashes[i]; same != (want == 0) {
					t.Fatalf("%v and %v: same hash is %t", x[i], y[i], same)
				}
				if differs := slices.Contains(differences, uint32(i)); differs != (x[i] != y[i]) {
					t.Fatalf("%v and %v: listed as different is %t", x[i], y[i], differs)
				}
			}
		}
	})
}

func TestRecordsWithoutFieldsAreAlike(t *testing.T) {
	empty := []*vector.Vector{vector.OfRecords(vector.RecordOf(nil), 2, nil, nil)}
	if rows := vector.Differences(empty, empty, 2); len(rows) > 0 {
		t.Errorf("rows %v differ", rows)
	}
}

func TestSortIsAStableSort(t *testing.T) {
	domains := vectortest.Domains()
	for seed := range 300 {
		r := vectortest.Seeded(seed)
		n, width := r.IntN(400), r.IntN(4)
		columns, models, orders := make([]*vector.Vector, width), make([][]vectortest.Value, width), make([]vector.Order, width)
		for c := range width {
			columns[c], models[c] = domains[r.IntN(len(domains))].Column(r, n)
			orders[c] = randomOrder(r)
		}
		want := vector.Sequence(0, n)
		slices.SortStableFunc(want, func(i, j uint32) (sign int) {
			for c, model := range models {
				sign = cmp.Or(sign, compareModels(model[i], model[j], orders[c]))
			}
			return sign
		})
		if got := vector.Sort(columns, orders, n); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}
