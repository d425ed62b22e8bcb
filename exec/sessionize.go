package exec

import (
	"github.com/flowsql/flowsql/internal/treap"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// sessionize gives each row its session's window. It keeps the rows, so unlike a groupByKey it
// can split a session when one is withdrawn. A change costs as much as the sessions that it touches.
type sessionize struct {
	*orderedRows
	op      *plan.Sessionize
	revises bool // Otherwise it emits only at the end.
	// loose is rows whose sessions may have changed.
	loose []uint32
	ends  []int64 // By slot: the end of its session, or MinTime if that is being found.
	// closing has a partition for each session's expiry.
	closing window.Timers
}

func newSessionize(op *plan.Sessionize, node *plan.Node) *sessionize {
	rows := newOrderedRows(node.Input(), op.Partition, []plan.SortKey{{Expr: op.EventTime}}, expr.ColumnTypes(op.Columns.List()))
	return &sessionize{orderedRows: rows, op: op, revises: node.Retracts}
}

func (z *sessionize) step(s *step) error {
	withdrawn, added := NetChanges(s.batchesOn(0))
	for _, batch := range withdrawn {
		slots := z.withdraw(batch)
		s.emit(z.hide(slots))
		for _, slot := range slots {
			z.loose = append(z.loose, z.forest.Previous(slot), z.forest.Next(slot))
			z.remove(slot)
		}
	}
	for _, batch := range added {
		z.loose = append(z.loose, z.insert(batch, s.now)...)
	}
	if z.revises || s.ended {
		z.revise(s)
	}
	for _, partition := range z.closing.AppendDue(nil, s.watermark) {
		for slot := z.first(partition); slot != treap.None && window.Expired(z.ends[slot], s.watermark, z.op.Lateness); slot = z.first(partition) {
			z.remove(slot)
		}
	}
	z.endStep(s)
	return nil
}

// revise finds the whole session of each loose row.
func (z *sessionize) revise(s *step) {
	times := vector.Values[int64](z.columns().Columns[z.keyColumns[0]])
	timeOf := func(slot uint32) int64 { return times[z.placeOf(slot)] }
	z.ends = grown(z.ends, z.limit, 0)
	loose := z.loose[:0]
	for _, slot := range z.loose {
		if slot != treap.None && !z.isRemoved(slot) {
			loose, z.ends[slot] = append(loose, slot), window.MinTime
		}
	}
	var slots []uint32
	var starts, ends []int64
	for _, slot := range loose {
		if z.ends[slot] != window.MinTime {
			continue
		}
		for before := z.forest.Previous(slot); before != treap.None && timeOf(slot)-timeOf(before) < z.op.Gap; before = z.forest.Previous(slot) {
			slot = before
		}
		from, partition, w := len(slots), z.partitionOf[slot], window.Window{Start: timeOf(slot), End: timeOf(slot) + 1}
		for ; slot != treap.None && timeOf(slot) < w.End; slot = z.forest.Next(slot) {
			slots, w.End = append(slots, slot), timeOf(slot)+z.op.Gap
		}
		for _, member := range slots[from:] {
			starts, ends, z.ends[member] = append(starts, w.Start), append(ends, w.End), w.End
		}
		if z.op.Watermarked && z.revises {
			z.closing.Set(coarsely(window.Shift(w.End, z.op.Lateness)), partition)
		}
	}
	z.loose = z.loose[:0]
	z.emitShown(s, slots, windowColumns(z.op.Columns, starts, ends))
}
