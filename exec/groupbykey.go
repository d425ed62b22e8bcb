package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// groupByKey aggregates the rows of each key and window, and emits panes as window.Panes fires them.
// A group is an id in the table of keys, or with sessions a session's id.
type groupByKey struct {
	*groups
	panes     *window.Panes
	sessions  *sessionGroups // Nil for other windows.
	ttl       *untouched     // Nil unless keys are forgotten.
	endKey    int            // Which key holds the end of the window, or -1.
	mark      int
	eventTime int
	// isDistinct says that a group's first pane is its only change.
	isDistinct bool
	// startsEmpty gives a scalar aggregation its row though no input has come, once the watermark is at emptyAt.
	startsEmpty bool
	emptyAt     int64

	// rows, by group, is the rows added less those withdrawn. It is nil if none can be withdrawn.
	// For a buffer it counts since the last pane.
	rows []int64
	// emptied is groups that may have no rows left.
	emptied []uint32
	// shown has, by group, the columns after the keys in the last pane. It is nil unless panes are withdrawn.
	shown   *vector.BatchBuilder
	isShown []bool
	isDue   []bool // By group: it has a pane among the firings being emitted.

	isTraced bool
	fired    []Pane // In this step, if it is traced.

	// The parcel in hand, whose rows from added on have yet to reach the accumulators.
	parcel parcel
	ids    []uint32
	added  int
}

func (f *Flow) newGroupByKey(op *plan.GroupByKey, node *plan.Node) *groupByKey {
	input := node.Input()
	g := &groupByKey{
		groups: newGroups(f.Context, op, input), panes: window.NewPanes(op.Strategy),
		endKey: expr.Position(expr.Assigned(op.Keys), op.WindowEnd.ID), mark: position(input, op.Mark), eventTime: position(input, op.EventTime),
	}
	trigger := op.Strategy.Trigger
	g.isDistinct = op.IsDistinct() && trigger.Kind == window.Changes && !input.Retracts && !node.Retracts
	g.startsEmpty = op.IsScalar() && (trigger.Kind == window.Changes || !trigger.Has(window.Count) && trigger.Has(window.Period, window.Delay))
	if g.emptyAt = window.MinTime; input.Streams && trigger.Kind != window.Changes {
		g.emptyAt = window.MaxTime // A pace emits nothing without rows, until it is known that none will come.
	}
	if op.Gap != 0 {
		g.sessions = &sessionGroups{Sessions: window.NewSessions(op.Gap)}
	}
	if input.Retracts || op.Holds {
		g.rows = []int64{}
	}
	if node.Retracts && !op.Holds {
		g.shown = vector.NewBatchBuilder(typesOf(node)[len(op.Keys):])
	}
	if op.IsScalar() {
		g.makeRoom(1)
		g.panes.Open(0, window.Global)
	} else if g.rows == nil && !op.Watermarked && op.Gap == 0 {
		g.ttl = f.newUntouched(node)
	}
	return g
}

func (g *groupByKey) step(s *step) error {
	g.panes.SetClock(s.now)
	if err := g.addMail(s); err != nil {
		return err
	}
	// SQL gives an aggregation without keys its row even when there is no input.
	if g.op.IsScalar() && !g.panes.HasEmitted(0) && (s.ended || s.isSettled && g.startsEmpty && s.watermark >= g.emptyAt) {
		g.panes.Add(0, 1)
		g.changed.mark(0)
		g.startsEmpty = false
	}
	if g.op.Watermarked {
		g.panes.AdvanceWatermark(s.watermark)
	}
	if s.ended || g.op.Watermarked && s.watermark == window.MaxTime {
		g.panes.Finish()
	} else if g.panes.AdvanceClock(s.now); s.isSettled {
		g.panes.EndStep()
	}
	if err := g.emitFirings(s, s.ended); err != nil {
		return err
	}
	g.freeEmptied()
	g.sessions.freeKeys(g.table)
	g.forget(s, g.ttl.expired(s.now))
	return nil
}

func (g *groupByKey) addMail(s *step) error {
	var marks []int64
	if g.mark >= 0 && g.op.Watermarked {
		marks = safeMarks(s.mail, g.mark, s.watermark)
	}
	for _, p := range s.mail {
		var created []uint32
		g.parcel, g.added = p, 0
		if g.ids, created = g.identify(p); g.sessions == nil {
			g.makeRoom(g.table.Limit())
		}
		if g.sessions == nil && !g.op.Strategy.OrderMatters() {
			for _, row := range created {
				g.open(int(row))
			}
			g.panes.AddEach(g.ids)
		} else if err := g.addInOrder(s, marks); err != nil {
			return err
		}
		if err := g.catchUp(p.Rows); err != nil {
			return err
		}
		g.ttl.touch(g.ids, s.now)
		g.parcel, g.ids, g.added, marks = parcel{}, nil, 0, marks[min(p.Rows, len(marks)):]
	}
	return nil
}

// safeMarks returns, for each row of the mail, a watermark that neither it nor any later row is behind.
func safeMarks(mail []parcel, column int, final int64) []int64 {
	var marks []int64
	for _, p := range mail {
		marks = append(marks, vector.Values[int64](p.Columns[column])...)
	}
	for i := range slices.Backward(marks) {
		final = min(final, marks[i])
		marks[i] = final
	}
	return marks
}

// open starts the group that a row of the parcel in hand has brought.
func (g *groupByKey) open(row int) {
	w, column := window.Global, g.endKey
	if column >= 0 && g.parcel.port != partialsPort {
		column = g.keyColumns[column]
	}
	if column >= 0 && !g.parcel.Columns[column].IsNull(row) {
		w.End = vector.At[int64](g.parcel.Columns[column], row)
	}
	g.panes.Open(g.ids[row], w)
}

func (g *groupByKey) makeRoom(n int) {
	g.grow(n)
	g.isShown, g.isDue = grown(g.isShown, n, false), grown(g.isDue, n, false)
	if g.rows != nil {
		g.rows = grown(g.rows, n, 0)
	}
}

// addInOrder tells the panes of one row at a time. The accumulators take whole runs of
// rows, which end only where a row meets a group whose pane has yet to be emitted.
func (g *groupByKey) addInOrder(s *step, marks []int64) error {
	var times []int64
	if g.eventTime >= 0 {
		times = vector.Values[int64](g.parcel.Columns[g.eventTime])
	}
	speculates := g.op.Strategy.Trigger.Has(window.MostlyInTime)
	for row, id := range g.ids {
		if marks != nil && marks[row] > g.panes.Watermark() {
			g.panes.AdvanceWatermark(marks[row])
		}
		absorbed := window.None
		if g.sessions != nil {
			id, absorbed = g.sessions.Add(id, times[row])
			g.ids[row] = id
		}
		if g.panes.IsQueued(id) || absorbed != window.None && g.panes.IsQueued(absorbed) {
			if err := g.catchUp(row); err != nil {
				return err
			}
			if err := g.emitFirings(s, false); err != nil {
				return err
			}
		}
		if g.sessions != nil {
			g.sessions.place(g.panes, id, absorbed)
		} else if !g.panes.IsOpen(id) {
			g.open(row)
		}
		if g.panes.Add(id, 1); speculates {
			g.panes.ObserveEventTime(times[row])
		}
	}
	return nil
}

// catchUp gives the accumulators the rows of the parcel in hand that come before a row.
func (g *groupByKey) catchUp(row int) error {
	if g.sessions != nil {
		g.makeRoom(g.sessions.Limit())
	}
	ids, batch := g.ids[g.added:row], g.parcel.Slice(g.added, row)
	if g.added = row; g.rows != nil {
		for i, id := range ids {
			if g.rows[id] += int64(batch.Weight(i)); g.rows[id] == 0 {
				g.emptied = append(g.emptied, id)
			}
		}
	}
	if len(ids) > 0 {
		if err := g.accumulate(ids, batch, g.parcel.port); err != nil {
			return err
		}
	}
	return g.mergeSessions()
}

// freeEmptied forgets the groups that have neither rows nor a pane to withdraw.
func (g *groupByKey) freeEmptied() {
	var free []uint32
	for _, id := range g.emptied {
		if g.rows[id] == 0 && !g.isShown[id] && g.panes.IsOpen(id) && !g.op.IsScalar() {
			g.panes.Close(id)
			free = append(free, id)
		}
	}
	g.emptied = g.emptied[:0]
	g.free(free)
}

// forget ends groups before their time, and withdraws their panes, so that a key that comes back has only one.
func (g *groupByKey) forget(s *step, ids []uint32) {
	ids = slices.DeleteFunc(ids, func(id uint32) bool { return !g.panes.IsOpen(id) })
	for _, id := range ids {
		g.panes.Close(id)
	}
	if shown := slices.DeleteFunc(slices.Clone(ids), func(id uint32) bool { return !g.isShown[id] }); g.shown != nil && len(shown) > 0 {
		s.emit(beside(g.keysAt(shown), g.shown.Borrow().Take(shown).Columns...).WithWeight(-1))
	}
	g.free(ids)
}

// free drops the state of groups that the panes have closed.
func (g *groupByKey) free(ids []uint32) {
	if len(ids) == 0 {
		return
	}
	g.reset(ids)
	for _, id := range ids {
		if g.isShown[id] = false; g.rows != nil {
			g.rows[id] = 0
		}
	}
	if g.sessions != nil {
		g.sessions.free(ids)
	} else {
		g.table.Delete(ids)
	}
}

func (g *groupByKey) waitsFor() (clock, watermark int64) {
	if watermark = window.MaxTime; g.op.Watermarked {
		watermark = g.panes.NextWatermark()
	}
	return min(g.panes.NextTimer(), g.ttl.next()), watermark
}

func (g *groupByKey) size() int {
	bytes := g.groups.size() + g.panes.Size() + 8*cap(g.rows) + 2*cap(g.isShown) + g.ttl.size()
	if g.shown != nil {
		bytes += g.shown.Size()
	}
	if g.sessions != nil {
		bytes += g.sessions.Size()
	}
	return bytes
}
