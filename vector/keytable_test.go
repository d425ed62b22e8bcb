package vector_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/internal/vectortest"
)

func TestKeyTableFollowsAMap(t *testing.T) {
	hashings := []func(uint64) uint64{
		func(hash uint64) uint64 { return hash },
		func(hash uint64) uint64 { return -(hash % 5) }, // Collides, and wraps around the table's end.
	}
	eachDomain(t, func(t *testing.T, r *rand.Rand, d vectortest.Domain) {
		for _, hashing := range hashings {
			checkKeyTable(t, r, d, hashing, false)
			checkKeyTable(t, r, d, hashing, true)
		}
	})
}

func checkKeyTable(t *testing.T, r *rand.Rand, d vectortest.Domain, hashing func(uint64) uint64, byText bool) {
	second := vectortest.NewDomain(vector.Int4.Type(), "1", "2", "3", "4", "5")
	types := []vector.Type{d.Type, second.Type}
	table, model := vector.NewKeyTable(types), map[[2]vectortest.Value]uint32{}
	if byText {
		table = vector.NewRowTable(types)
	}
	for range 40 {
		n := r.IntN(25)
		a, x := d.Column(r, n)
		b, y := second.Column(r, n)
		keys := []*vector.Vector{a, b}
		hashes, models := vector.Hash(keys, n), make([][2]vectortest.Value, n)
		for row := range n {
			if hashes[row], models[row] = hashing(hashes[row]), [2]vectortest.Value{x[row], y[row]}; !byText {
				models[row][0].Text = ""
			}
		}
		for row, got := range table.Find(keys, hashes) {
			if want, found := model[models[row]]; found && got != want || !found && got != vector.NoRow {
				t.Fatalf("Find(%v) = %d; the model has %d, %t", models[row], got, want, found)
			}
		}

		ids, created := table.Insert(keys, hashes)
		for row, id := range ids {
			want, found := model[models[row]]
			if found && id != want || found == slices.Contains(created, uint32(row)) {
				t.Fatalf("Insert(%v) = %d, with new rows %v; the model has %d, %t", models[row], id, created, want, found)
			}
			model[models[row]] = id
		}
		expectRows(t, "new keys", table.Keys().Columns[0].Take(vector.Gather(ids, created)), vector.Gather(x, created))
		live := slices.Sorted(maps.Values(model))
		if !slices.Equal(table.IDs(), live) || table.Len() != len(live) {
			t.Fatalf("got ids %v, want %v", table.IDs(), live)
		}

		r.Shuffle(len(live), func(i, j int) { live[i], live[j] = live[j], live[i] })
		gone := live[:r.IntN(len(live)+1)]
		table.Delete(gone)
		maps.DeleteFunc(model, func(_ [2]vectortest.Value, id uint32) bool { return slices.Contains(gone, id) })
	}
}
