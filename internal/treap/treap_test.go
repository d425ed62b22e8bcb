package treap

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSetsFollowSortedSlices(t *testing.T) {
	const ids = 120
	r := rand.New(rand.NewPCG(1, 0))
	var (
		forest Forest
		keys   [ids]int
		models [2][]uint32
	)
	roots := [2]uint32{None, None}
	for range 2000 {
		id, key := uint32(r.IntN(ids)), r.IntN(40)
		root, model := &roots[id%2], models[id%2]
		precedes := func(member uint32) bool { return keys[member] <= key }
		split := slices.IndexFunc(model, func(member uint32) bool { return !precedes(member) })
		if split < 0 {
			split = len(model)
		}
		if got, want := forest.Last(*root, precedes), append([]uint32{None}, model...)[split]; got != want {
			t.Fatalf("Last = %d, want %d", got, want)
		}
		if at := slices.Index(model, id); at >= 0 {
			forest.Remove(root, id)
			model = slices.Delete(model, at, at+1)
		} else {
			keys[id] = key
			forest.Insert(root, id, precedes)
			model = slices.Insert(model, split, id)
		}
		models[id%2] = model

		if forest.Len(*root) != len(model) || forest.At(*root, len(model)) != None {
			t.Fatalf("Len = %d, want %d", forest.Len(*root), len(model))
		}
		padded := slices.Concat([]uint32{None}, model, []uint32{None})
		for rank, member := range model {
			got := []uint32{forest.Previous(member), forest.At(*root, rank), forest.Next(member)}
			if !slices.Equal(got, padded[rank:rank+3]) || forest.Rank(member) != rank {
				t.Fatalf("around rank %d of %v: got %v, and Rank = %d", rank, model, got, forest.Rank(member))
			}
		}
	}
}

func TestInsertingInOrderStaysShallow(t *testing.T) {
	const n = 1 << 14
	var forest Forest
	root, steps := None, 0
	for id := range uint32(n) {
		forest.Insert(&root, id, func(uint32) bool {
			steps++
			return true
		})
	}
	if steps > 30*n {
		t.Errorf("an insertion took %d steps on average", steps/n)
	}
}
