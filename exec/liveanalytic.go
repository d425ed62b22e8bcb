package exec

import (
	"slices"

	"github.com/flowsql/flowsql/internal/treap"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// liveAnalytic keeps the results of window functions current. A change marks the rows whose
// frames can see it. Each run of those is computed again, with just the rows that it can see.
type liveAnalytic struct {
	*orderedRows
	calls *windowCalls
	// rowReach and ranged together bound the frames: so many rows, or so far in the key.
	rowReach plan.Reach
	ranged   []windowCall
	hasPeers bool
	// running has the calls whose frames start with the partition, if each can go on from the row before.
	running *runningCalls

	marks  []mark // By slot.
	marked []uint32
}

type mark uint8

const (
	unmarked mark = iota
	affected
	changed
)

func (f *Flow) newLiveAnalytic(calls *windowCalls, node *plan.Node) *liveAnalytic {
	op, input := calls.op, node.Input()
	a := &liveAnalytic{calls: calls, orderedRows: newOrderedRows(input, op.Partition, op.Keys, typesOf(node)[len(input.Output()):])}
	a.windowEnd, a.lateness, a.ttl = position(input, op.WindowEnd), op.Lateness, f.newUntouched(node)
	a.running, a.rowReach = newRunningCalls(f.Context, op), op.RowReach()
	for i, call := range op.Calls {
		if call.IsRanged() {
			a.ranged = append(a.ranged, calls.calls[i])
		}
		a.hasPeers = a.hasPeers || call.SeesPeers()
	}
	return a
}

func (a *liveAnalytic) step(s *step) error {
	withdrawn, added := NetChanges(s.batchesOn(0))
	var gone, all []uint32
	for _, batch := range withdrawn {
		gone = append(gone, a.withdraw(batch)...)
	}
	for _, batch := range added {
		all = append(all, a.insert(batch, s.now)...)
	}
	a.marks = grown(a.marks, a.limit, unmarked)
	view := a.newView()
	if a.calls.op.InTimeOrder {
		a.markReady(all, s.watermark == window.MaxTime)
	} else {
		a.markAffected(view, append(all, gone...))
	}
	s.emit(a.hide(gone))
	for _, slot := range gone {
		a.remove(slot)
	}
	if err := a.recompute(s, view); err != nil {
		return err
	}
	forgotten, _ := a.endStep(s)
	if !a.calls.op.InTimeOrder {
		s.emit(forgotten)
	}
	return nil
}

func (a *liveAnalytic) mark(slot uint32, as mark) {
	if a.marks[slot] == unmarked {
		a.marked = append(a.marked, slot)
	}
	a.marks[slot] = max(a.marks[slot], as)
}

// markAffected marks the rows that can see a changed one, while those that are withdrawn are still in place.
func (a *liveAnalytic) markAffected(view *frameView, slots []uint32) {
	for _, slot := range slots {
		a.mark(slot, changed)
	}
	seenBy := plan.Reach{Before: a.rowReach.After, After: a.rowReach.Before}
	if a.running != nil {
		seenBy.After = plan.NoLimit
	}
	// Beyond another changed row, that one's own walk goes at least as far.
	visit := func(slot uint32) bool {
		a.mark(slot, affected)
		return a.marks[slot] != changed
	}
	for _, slot := range slots {
		view.walk(slot, a.forest.Previous, seenBy.Before, func(other uint32) bool { return view.seesAhead(other, slot) }, visit)
		view.walk(slot, a.forest.Next, seenBy.After, func(other uint32) bool { return view.seesBack(other, slot) }, visit)
	}
}

// markReady marks the rows that have not been shown, and whose following rows are there.
func (a *liveAnalytic) markReady(added []uint32, isEnded bool) {
	partitions := distinctIDs(vector.Gather(a.partitionOf, added))
	if isEnded {
		partitions = a.partitions.IDs()
	}
	for _, partition := range partitions {
		slot := a.last(partition)
		for ahead := a.rowReach.After; ahead > 0 && slot != treap.None && !isEnded; ahead-- {
			slot = a.forest.Previous(slot)
		}
		for ; slot != treap.None && !a.isShown[slot]; slot = a.forest.Previous(slot) {
			a.mark(slot, affected)
		}
	}
}

func (a *liveAnalytic) recompute(s *step, view *frameView) error {
	var context, starts, wanted []uint32 // Slots; and places among them.
	var before, lasts []uint32           // For each run: the row before its context, and its own last.
	collect := func(slot uint32) bool { context = append(context, slot); return true }
	for _, first := range a.marked {
		if a.isRemoved(first) {
			continue
		}
		if previous := a.forest.Previous(first); previous != treap.None && a.marks[previous] != unmarked {
			continue
		}
		start, last := len(context), first
		view.walk(first, a.forest.Previous, a.rowReach.Before, func(other uint32) bool { return view.seesBack(first, other) }, collect)
		slices.Reverse(context[start:])
		for slot := first; slot != treap.None && a.marks[slot] != unmarked; last, slot = slot, a.forest.Next(slot) {
			wanted, context = append(wanted, uint32(len(context))), append(context, slot)
		}
		view.walk(last, a.forest.Next, a.rowReach.After, func(other uint32) bool { return view.seesAhead(last, other) }, collect)
		starts, before, lasts = append(starts, uint32(start)), append(before, a.forest.Previous(context[start])), append(lasts, last)
	}
	for _, slot := range a.marked {
		a.marks[slot] = unmarked
	}
	if a.marked = a.marked[:0]; len(context) == 0 {
		return nil
	}
	results, err := a.calls.evaluate(a.take(context), starts)
	if err == nil {
		err = a.running.continueFrom(a.orderedRows, results, starts, before)
	}
	if err != nil {
		return err
	}
	a.emitShown(s, vector.Gather(context, wanted), (&vector.Batch{Columns: results, Rows: len(context)}).Filter(wanted).Columns)
	for i := 0; i < len(lasts) && a.calls.op.InTimeOrder && a.rowReach.Before != plan.NoLimit; i++ {
		a.trimBefore(view, lasts[i])
	}
	return nil
}

// trimBefore removes the rows that none after a shown one can see, but for one from which running calls go on.
func (a *liveAnalytic) trimBefore(view *frameView, last uint32) {
	oldest := last
	view.walk(last, a.forest.Previous, a.rowReach.Before, func(other uint32) bool { return view.seesBack(last, other) },
		func(slot uint32) bool { oldest = slot; return true })
	if oldest = a.forest.Previous(oldest); oldest == treap.None {
		return
	}
	for a.forest.Previous(oldest) != treap.None {
		a.remove(a.forest.Previous(oldest))
	}
}

// frameView compares stored rows. It holds until more are stored.
type frameView struct {
	*liveAnalytic
	compare slotComparer
	// For each RANGE frame with that offset: whether a row's bound takes in another row.
	back, ahead []func(row, other int) bool
}

func (a *liveAnalytic) newView() *frameView {
	view, columns := &frameView{liveAnalytic: a, compare: a.comparer()}, a.columns().Columns
	within := func(bound, key, sign int) func(row, other int) bool {
		compare := vector.Compare(columns[bound], columns[key], a.orders[0])
		return func(row, other int) bool {
			return !columns[key].IsNull(row) && (columns[bound].IsNull(row) || sign*compare(row, other) <= 0)
		}
	}
	for _, call := range a.ranged {
		if call.rangeStart >= 0 {
			view.back = append(view.back, within(call.rangeStart, call.rangeKey, 1))
		}
		if call.rangeEnd >= 0 {
			view.ahead = append(view.ahead, within(call.rangeEnd, call.rangeKey, -1))
		}
	}
	return view
}

func (v *frameView) seesBack(slot, other uint32) bool  { return v.sees(v.back, slot, other) }
func (v *frameView) seesAhead(slot, other uint32) bool { return v.sees(v.ahead, slot, other) }

func (v *frameView) sees(bounds []func(row, other int) bool, slot, other uint32) bool {
	return slices.ContainsFunc(bounds, func(within func(row, other int) bool) bool { return within(v.placeOf(slot), v.placeOf(other)) })
}

// walk visits the rows next to one in a direction: so many, then those in range, then their peers. It stops if visit returns false.
func (v *frameView) walk(from uint32, next func(uint32) uint32, rows int64, inRange, visit func(uint32) bool) {
	for slot := next(from); slot != treap.None; from, slot, rows = slot, next(slot), rows-1 {
		if rows <= 0 && !inRange(slot) && (!v.hasPeers || v.compare(from, slot) != 0) || !visit(slot) {
			return
		}
	}
}
