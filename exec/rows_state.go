package exec

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
	"github.com/flowsql/flowsql/window"
)

// arrivals numbers the rows of a rowStore as they come, since ties and lists keep that order. A nil one does nothing.
type arrivals struct {
	changedIDs
	numbers []int64 // By slot; zero once it is released.
	last    int64
}

func (a *arrivals) add(slots []uint32, limit int) {
	if a == nil {
		return
	}
	a.numbers = vector.Grow(a.numbers, limit)
	for _, slot := range slots {
		a.last++
		a.numbers[slot] = a.last
	}
	a.mark(slots...)
}

func (a *arrivals) release(slots []uint32) {
	if a == nil {
		return
	}
	for _, slot := range slots {
		a.numbers[slot] = 0
	}
	a.mark(slots...)
}

// revise is for rows of which their owner now knows something else.
func (a *arrivals) revise(slots []uint32) {
	if a != nil {
		a.mark(slots...)
	}
}

func (a *arrivals) size() int {
	if a == nil {
		return 0
	}
	return 8 * cap(a.numbers)
}

// restoringStep stands for a step while rows are stored again. Its time touches no key.
var restoringStep = &step{now: window.MinTime}

// slotTable returns a table of the stored rows, each followed by what its owner knows of it, unless more is nil.
func (r *rowStore) slotTable(keys []int, more func(slots []uint32) []*vector.Vector, restore func(rows *vector.Batch, more []*vector.Vector)) *stateTable {
	a, width := &arrivals{}, len(r.columns().Columns)
	r.arrivals = a
	return &stateTable{
		changed: &a.changedIDs, keys: keys, limit: func() int { return r.limit },
		isLive:  func(slot uint32) bool { return a.numbers[slot] != 0 },
		arrival: func(slot uint32) int64 { return a.numbers[slot] },
		rowsAt: func(slots []uint32) *vector.Batch {
			if more == nil {
				return r.take(slots)
			}
			return beside(r.take(slots), more(slots)...)
		},
		restore: func(rows *vector.Batch) error {
			restore(cutColumns(rows, width))
			return nil
		},
	}
}

// orderedTables returns a table of the rows, isShown and the extras, given how the owner stores a batch; and the ttl's.
func (o *orderedRows) orderedTables(store func(rows *vector.Batch) []uint32) []*stateTable {
	rows := o.slotTable(o.partitionColumns, func(slots []uint32) []*vector.Vector {
		return append([]*vector.Vector{booleans(vector.Gather(o.isShown, slots))}, shownAt(o.extras, o.isShown, slots)...)
	}, func(rows *vector.Batch, more []*vector.Vector) {
		slots := store(rows)
		scatter(o.isShown, slots, vector.Values[bool](more[0]))
		o.extras.Put(slots, more[1:], vector.Sequence(0, len(slots)))
	})
	return append([]*stateTable{rows}, o.ttl.stateTables(o.partitions)...)
}

func (o *orderedRows) stateTables() []*stateTable {
	return o.orderedTables(func(rows *vector.Batch) []uint32 { return o.insert(rows, restoringStep.now) })
}

func (t *topN) finishRestore(*step) {
	t.shownRows, t.isTouched = make([]int32, len(t.roots)), make([]bool, len(t.roots))
	for slot, partition := range t.partitionOf {
		if t.isShown[slot] {
			t.shownRows[partition]++
		}
		if !t.revises {
			t.touch(partition)
		}
	}
}

// finishRestore leaves the sessions for the next step to find again. It emits nothing for those that are as shown.
func (z *sessionize) finishRestore(*step) { z.loose = vector.Sequence(0, z.limit) }

func (c *clockFilter) stateTables() []*stateTable {
	return []*stateTable{c.slotTable(nil, nil, func(rows *vector.Batch, _ []*vector.Vector) { c.keep(rows) })}
}

func (c *clockFilter) saveHead(w *packed.Writer)    { w.Int(c.threshold) }
func (c *clockFilter) restoreHead(r *packed.Reader) { c.threshold = r.Int() }
func (c *clockFilter) finishRestore(last *step)     { c.findWake(last.now) }

// appendedTable returns a table of rows that are only added to until their operator ends. An id is a row's place.
func appendedTable(rows *vector.BatchBuilder, keys []int) *stateTable {
	changed, known := &changedIDs{}, 0
	return &stateTable{
		changed: changed, keys: keys, limit: func() int { return known },
		isLive: func(uint32) bool { return true },
		rowsAt: func(ids []uint32) *vector.Batch { return rows.Borrow().Take(ids) },
		findChanges: func() {
			changed.markRange(known, rows.Len())
			known = rows.Len()
		},
		restore: func(batch *vector.Batch) error {
			rows.Append(batch)
			return nil
		},
	}
}

func (a *analyticAtEnd) stateTables() []*stateTable {
	return []*stateTable{appendedTable(a.rows, a.partition)}
}

func (*writer) stateTables() []*stateTable  { return nil }
func (*limiter) stateTables() []*stateTable { return nil }

func (l *limiter) saveHead(w *packed.Writer) {
	w.Int(l.skip)
	w.Int(l.left)
}

func (l *limiter) restoreHead(r *packed.Reader) { l.skip, l.left = r.Int(), r.Int() }
