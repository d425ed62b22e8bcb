package exec

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// rowStore keeps rows in columns. Each has a slot, a small integer by which its owner indexes
// what else it knows of the row. Slots are used again once they are released.
type rowStore struct {
	limit int // Above every slot in use.
	free  []uint32
	// rows is by slot. It is nil if rows can be withdrawn.
	rows *vector.BatchBuilder

	// distinct has each different row once, so that a withdrawal can find it.
	distinct *vector.KeyTable
	place    []uint32 // By slot: its row in distinct.
	earlier  []uint32 // By slot: the copy that was added before it.
	newest   []uint32 // By distinct row: the last copy that is not withdrawn.
	copies   []uint32 // By distinct row: the slots that are not released.

	arrivals *arrivals // Nil without checkpoints.
}

func newRowStore(types []vector.Type, retracts bool) *rowStore {
	if retracts {
		return &rowStore{distinct: vector.NewRowTable(types)}
	}
	return &rowStore{rows: vector.NewBatchBuilder(types)}
}

// add stores a batch's rows, and returns their slots.
func (r *rowStore) add(batch *vector.Batch) []uint32 {
	return r.addRows(batch, vector.Sequence(0, batch.Rows))
}

// addRows is add for some of the rows, which are in ascending order.
func (r *rowStore) addRows(batch *vector.Batch, rows []uint32) []uint32 {
	reused := min(len(r.free), len(rows))
	slots := slices.Concat(r.free[len(r.free)-reused:], vector.Sequence(r.limit, r.limit+len(rows)-reused))
	r.free, r.limit = r.free[:len(r.free)-reused], r.limit+len(rows)-reused
	r.arrivals.add(slots, r.limit)
	if r.rows != nil {
		r.rows.Put(slots, batch.Columns, rows)
		return slots
	}
	batch = batch.Filter(rows)
	places, _ := r.distinct.Insert(batch.Columns, vector.Hash(batch.Columns, batch.Rows))
	r.place, r.earlier = grown(r.place, r.limit, 0), grown(r.earlier, r.limit, 0)
	r.newest, r.copies = grown(r.newest, r.distinct.Limit(), vector.NoRow), grown(r.copies, r.distinct.Limit(), 0)
	for i, slot := range slots {
		place := places[i]
		r.place[slot], r.earlier[slot], r.newest[place] = place, r.newest[place], slot
		r.copies[place]++
	}
	return slots
}

// withdraw returns the slot of a copy of each row that is there. They can be read until they are released.
// A row is missing only if its owner has let it expire.
func (r *rowStore) withdraw(batch *vector.Batch) []uint32 {
	if batch.Rows == 0 {
		return nil
	}
	var slots []uint32
	for _, place := range r.distinct.Find(batch.Columns, vector.Hash(batch.Columns, batch.Rows)) {
		if place != vector.NoRow && r.newest[place] != vector.NoRow {
			slot := r.newest[place]
			slots, r.newest[place] = append(slots, slot), r.earlier[slot]
		}
	}
	return slots
}

// release frees slots that were withdrawn, or else all the copies of their rows.
func (r *rowStore) release(slots []uint32) {
	r.free = append(r.free, slots...)
	r.arrivals.release(slots)
	if r.rows != nil {
		return
	}
	var gone []uint32
	for _, slot := range slots {
		place := r.place[slot]
		if r.copies[place]--; r.copies[place] == 0 {
			gone, r.newest[place] = append(gone, place), vector.NoRow
		}
	}
	r.distinct.Delete(gone)
}

// columns returns the rows by their places, as they are until the store next changes.
func (r *rowStore) columns() *vector.Batch {
	if r.rows != nil {
		return r.rows.Borrow()
	}
	return r.distinct.Keys()
}

func (r *rowStore) placeOf(slot uint32) int {
	if r.rows != nil {
		return int(slot)
	}
	return int(r.place[slot])
}

func (r *rowStore) places(slots []uint32) []uint32 {
	if r.rows != nil {
		return slots
	}
	return vector.Gather(r.place, slots)
}

func (r *rowStore) take(slots []uint32) *vector.Batch { return r.columns().Take(r.places(slots)) }

func (r *rowStore) size() int {
	if r.rows != nil {
		return r.rows.Size() + 4*cap(r.free) + r.arrivals.size()
	}
	return r.distinct.Size() + 4*cap(r.free) + 8*cap(r.place) + 8*cap(r.newest) + r.arrivals.size()
}

// NetChanges cancels a step's rows against each other. What is then withdrawn was added in an
// earlier step, so an operator that takes withdrawals first never sees rows that were not there together.
func NetChanges(batches []*vector.Batch) (withdrawn, added []*vector.Batch) {
	if !slices.ContainsFunc(batches, func(b *vector.Batch) bool { return slices.Contains(b.Weights, -1) }) {
		for _, batch := range batches {
			added = append(added, batch.WithWeight(1))
		}
		return nil, added
	}
	table := vector.NewRowTable(batches[0].Types())
	ids := make([][]uint32, len(batches))
	var net []int32
	for i, batch := range batches {
		ids[i], _ = table.Insert(batch.Columns, vector.Hash(batch.Columns, batch.Rows))
		net = grown(net, table.Limit(), 0)
		for row, id := range ids[i] {
			net[id] += int32(batch.Weight(row))
		}
	}
	for i, batch := range batches {
		var minus, plus []uint32
		for row, id := range ids[i] {
			if weight := batch.Weight(row); net[id] < 0 && weight < 0 {
				net[id], minus = net[id]+1, append(minus, uint32(row))
			} else if net[id] > 0 && weight > 0 {
				net[id], plus = net[id]-1, append(plus, uint32(row))
			}
		}
		if batch = batch.WithWeight(1); len(minus) > 0 {
			withdrawn = append(withdrawn, batch.Filter(minus))
		}
		if len(plus) > 0 {
			added = append(added, batch.Filter(plus))
		}
	}
	return withdrawn, added
}
