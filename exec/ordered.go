package exec

import (
	"github.com/flowsql/flowsql/internal/treap"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// orderedRows keeps rows by partition, each partition in order of some keys and then of arrival.
// It also remembers what the result shows of each row, so that its owner only has to say what that should be.
type orderedRows struct {
	*rowStore
	forest           treap.Forest
	partitions       *vector.KeyTable
	partitionColumns []int
	keyColumns       []int
	orders           []vector.Order

	roots       []uint32 // By partition.
	partitionOf []uint32 // By slot; NoRow once the row is removed.
	spent       []uint32 // Slots to release at the end of the step.
	vacated     []uint32 // Partitions that were left without rows.

	// By slot: whether the result has the row, and the columns that it has besides the row's own.
	isShown []bool
	extras  *vector.BatchBuilder

	// windowEnd, unless it is -1, is the column by which a partition expires.
	windowEnd int
	lateness  int64
	expiry    window.Timers
	deadline  []int64    // By partition.
	ttl       *untouched // By partition.
}

func newOrderedRows(input *plan.Node, partition []*expr.Expr, keys []plan.SortKey, extras []vector.Type) *orderedRows {
	o := &orderedRows{
		rowStore: newRowStore(typesOf(input), input.Retracts), extras: vector.NewBatchBuilder(extras), windowEnd: -1,
		partitions: vector.NewKeyTable(expr.TypesOf(partition)), partitionColumns: positions(input, partition),
	}
	o.keyColumns, o.orders = sortColumns(input, keys)
	return o
}

// identify returns the partition of each row of a batch.
func (o *orderedRows) identify(batch *vector.Batch, now int64) []uint32 {
	keys := vector.Gather(batch.Columns, o.partitionColumns)
	ids, created := o.partitions.Insert(keys, vector.Hash(keys, batch.Rows))
	o.roots = grown(o.roots, o.partitions.Limit(), treap.None)
	if o.windowEnd >= 0 {
		ends := batch.Columns[o.windowEnd]
		o.deadline = grown(o.deadline, o.partitions.Limit(), 0)
		for _, row := range created {
			if o.deadline[ids[row]] = window.MaxTime; !ends.IsNull(int(row)) {
				o.deadline[ids[row]] = window.Shift(vector.At[int64](ends, int(row)), o.lateness)
				o.expiry.Set(o.deadline[ids[row]], ids[row])
			}
		}
	}
	o.ttl.touch(ids, now)
	return ids
}

// insert stores a batch's rows in their partitions, and returns their slots.
func (o *orderedRows) insert(batch *vector.Batch, now int64) []uint32 {
	return o.insertRows(batch, vector.Sequence(0, batch.Rows), o.identify(batch, now), nil)
}

// insertRows is insert for some rows whose partitions are known. After each it calls inserted, unless that is nil.
func (o *orderedRows) insertRows(batch *vector.Batch, rows, partitions []uint32, inserted func(slot uint32, compare slotComparer)) []uint32 {
	slots := o.addRows(batch, rows)
	o.partitionOf, o.isShown = grown(o.partitionOf, o.limit, 0), grown(o.isShown, o.limit, false)
	compare := o.comparer()
	var slot uint32
	precedes := func(member uint32) bool { return compare(member, slot) <= 0 }
	for i := range slots {
		slot = slots[i]
		o.partitionOf[slot], o.isShown[slot] = partitions[i], false
		if o.forest.Insert(&o.roots[partitions[i]], slot, precedes); inserted != nil {
			inserted(slot, compare)
		}
	}
	return slots
}

type slotComparer func(a, b uint32) int

// comparer returns the order of stored rows. It holds until more are stored.
func (o *orderedRows) comparer() slotComparer {
	keys := vector.Gather(o.columns().Columns, o.keyColumns)
	compare := vector.CompareRows(keys, keys, o.orders)
	return func(a, b uint32) int { return compare(o.placeOf(a), o.placeOf(b)) }
}

// remove takes a row out of its partition. It can be read until the end of the step.
func (o *orderedRows) remove(slot uint32) {
	partition := o.partitionOf[slot]
	if o.forest.Remove(&o.roots[partition], slot); o.roots[partition] == treap.None {
		o.vacated = append(o.vacated, partition)
	}
	o.partitionOf[slot], o.spent = vector.NoRow, append(o.spent, slot)
}

func (o *orderedRows) isRemoved(slot uint32) bool    { return o.partitionOf[slot] == vector.NoRow }
func (o *orderedRows) first(partition uint32) uint32 { return o.forest.At(o.roots[partition], 0) }

func (o *orderedRows) last(partition uint32) uint32 {
	return o.forest.At(o.roots[partition], o.forest.Len(o.roots[partition])-1)
}

// hide returns the withdrawal of those of the rows that the result has.
func (o *orderedRows) hide(slots []uint32) *vector.Batch {
	var shown []uint32
	for _, slot := range slots {
		if o.isShown[slot] {
			shown, o.isShown[slot] = append(shown, slot), false
		}
	}
	if len(shown) == 0 {
		return nil
	}
	o.arrivals.revise(shown)
	return beside(o.take(shown), o.extras.Borrow().Take(shown).Columns...).WithWeight(-1)
}

// show returns the changes after which the result has the rows with the given extras.
func (o *orderedRows) show(slots []uint32, extras []*vector.Vector) (withdrawn, added *vector.Batch) {
	all, isSame := &vector.Batch{Columns: extras, Rows: len(slots)}, make([]bool, len(slots))
	var known, fresh []uint32
	for i, slot := range slots {
		if isSame[i] = o.isShown[slot]; isSame[i] {
			known = append(known, uint32(i))
		}
	}
	for _, i := range vector.Differences(o.extras.Borrow().Take(vector.Gather(slots, known)).Columns, all.Filter(known).Columns, len(known)) {
		isSame[known[i]] = false
	}
	for i := range slots {
		if !isSame[i] {
			fresh = append(fresh, uint32(i))
		}
	}
	slots = vector.Gather(slots, fresh)
	withdrawn = o.hide(slots)
	o.extras.Put(slots, extras, fresh)
	o.arrivals.revise(slots)
	for _, slot := range slots {
		o.isShown[slot] = true
	}
	return withdrawn, beside(o.take(slots), all.Filter(fresh).Columns...)
}

// emitShown is show for an operator whose result is just those rows.
func (o *orderedRows) emitShown(s *step, slots []uint32, extras []*vector.Vector) {
	withdrawn, added := o.show(slots, extras)
	s.emit(withdrawn)
	s.emit(added)
}

// endStep frees the partitions that have expired or are forgotten, and all that was removed.
// It returns the withdrawal of the forgotten rows, and the partitions that are gone.
func (o *orderedRows) endStep(s *step) (withdrawn *vector.Batch, gone []uint32) {
	empty := func(partition uint32) {
		for o.roots[partition] != treap.None {
			o.remove(o.roots[partition])
		}
	}
	for _, partition := range o.expiry.AppendDue(nil, s.watermark) {
		if o.deadline[partition] <= s.watermark && !s.ended {
			empty(partition)
		}
	}
	expired := len(o.spent)
	for _, partition := range o.ttl.expired(s.now) {
		empty(partition)
	}
	withdrawn = o.hide(o.spent[expired:])
	o.release(o.spent)
	for _, partition := range distinctIDs(o.vacated) {
		if o.roots[partition] == treap.None {
			gone = append(gone, partition)
		}
	}
	o.partitions.Delete(gone)
	o.spent, o.vacated = o.spent[:0], o.vacated[:0]
	return withdrawn, gone
}

func (o *orderedRows) waitsFor() (clock, watermark int64) { return o.ttl.next(), window.MaxTime }

func (o *orderedRows) size() int {
	return o.rowStore.size() + o.forest.Size() + o.partitions.Size() + o.extras.Size() + o.expiry.Size() + o.ttl.size() +
		4*cap(o.roots) + 5*cap(o.partitionOf) + 8*cap(o.deadline)
}
