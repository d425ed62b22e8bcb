package exec

import (
	"github.com/flowsql/flowsql/internal/treap"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// topN keeps the first rows of each partition. Where rows are only added it forgets the
// others; where they can be withdrawn it keeps all, since any may move up.
type topN struct {
	*orderedRows
	op       *plan.TopN
	keep     int64 // Offset + Count.
	keepsAll bool
	revises  bool // Otherwise it emits only at the end.

	preselection preselection // In use if it has a keep.

	// By partition.
	shownRows []int32 // How many of its stored rows the result has.
	isTouched []bool
	touched   []uint32
	dropped   []uint32 // Slots that were removed, and may have to be withdrawn.
}

func (f *Flow) newTopN(op *plan.TopN, node *plan.Node) *topN {
	input := node.Input()
	t := &topN{op: op, keep: window.Shift(op.Count, op.Offset), keepsAll: input.Retracts, revises: node.Retracts || op.InTimeOrder}
	t.orderedRows = newOrderedRows(input, op.Partition, op.Keys, typesOf(node)[len(input.Output()):])
	if !t.keepsAll && !op.Ties && t.keep <= mostToPreselect {
		t.preselection.keep = int(t.keep)
	}
	if t.revises {
		t.windowEnd, t.lateness, t.ttl = position(input, op.WindowEnd), op.Lateness, f.newUntouched(node)
	}
	return t
}

func (t *topN) step(s *step) error {
	if t.op.Count == 0 {
		s.isDone = len(t.op.Partition) == 0 // Only a LIMIT ends its stream, which makes the watermark infinite.
		return nil
	}
	withdrawn, added := NetChanges(s.batchesOn(0))
	for _, batch := range withdrawn {
		for _, slot := range t.withdraw(batch) {
			t.drop(slot)
		}
	}
	all := make([]candidates, len(added))
	for i, batch := range added {
		all[i] = t.contenders(batch, t.identify(batch, s.now))
	}
	if t.preselection.keep > 0 && len(all) > 0 {
		t.preselection.narrow(all, t.orderedRows)
	}
	t.shownRows, t.isTouched = grown(t.shownRows, len(t.roots), 0), grown(t.isTouched, len(t.roots), false)
	for _, c := range all {
		if !t.keepsAll && t.preselection.keep == 0 {
			c = t.contenders(c.batch.Filter(c.rows), c.partitions) // The batches before it have raised the bar.
		}
		if t.insertRows(c.batch, c.rows, c.partitions, t.trim); !t.revises {
			t.release(t.spent)
			t.spent = t.spent[:0]
		}
	}
	if t.revises && s.isSettled || s.ended {
		t.revise(s)
	}
	forgotten, gone := t.endStep(s)
	if !t.op.InTimeOrder {
		s.emit(forgotten)
	}
	for _, partition := range gone {
		t.shownRows[partition] = 0
	}
	return nil
}

// trim drops the rows that a new one has pushed out for good.
func (t *topN) trim(slot uint32, compare slotComparer) {
	partition := t.partitionOf[slot]
	t.touch(partition)
	for !t.keepsAll && int64(t.forest.Len(t.roots[partition])) > t.keep {
		last := t.last(partition)
		if t.op.Ties && compare(last, t.forest.At(t.roots[partition], int(t.keep-1))) == 0 {
			return
		}
		t.drop(last)
	}
}

func (t *topN) drop(slot uint32) {
	partition := t.partitionOf[slot]
	if t.touch(partition); t.isShown[slot] {
		t.shownRows[partition]--
		t.dropped = append(t.dropped, slot)
	}
	t.remove(slot)
}

func (t *topN) touch(partition uint32) {
	if !t.isTouched[partition] {
		t.isTouched[partition], t.touched = true, append(t.touched, partition)
	}
}

// revise brings the result of each touched partition up to date.
func (t *topN) revise(s *step) {
	var slots []uint32
	var ranks []int64
	flush := func() {
		var extras []*vector.Vector
		if t.op.Rank.ID != 0 {
			extras = append(extras, vector.Of(t.op.Rank.Type, ranks, nil))
		}
		s.emit(t.hide(t.dropped))
		t.emitShown(s, slots, extras)
		slots, ranks, t.dropped = slots[:0], nil, t.dropped[:0]
	}
	compare := t.comparer()
	for _, partition := range t.touched {
		unseen, rank, before := t.shownRows[partition], int64(0), treap.None
		t.isTouched[partition], t.shownRows[partition] = false, 0
		for slot, place := t.first(partition), int64(1); slot != treap.None; before, slot, place = slot, t.forest.Next(slot), place+1 {
			if !t.op.Ties || before == treap.None || compare(before, slot) != 0 {
				rank = place
			}
			if rank > t.keep && unseen == 0 {
				break
			}
			if t.isShown[slot] {
				unseen--
			}
			if place > t.op.Offset && rank <= t.keep {
				slots, ranks = append(slots, slot), append(ranks, rank)
				t.shownRows[partition]++
			} else if t.isShown[slot] {
				t.dropped = append(t.dropped, slot)
			}
		}
		if len(slots) >= s.batchSize {
			flush()
		}
	}
	flush()
	t.touched = t.touched[:0]
}
