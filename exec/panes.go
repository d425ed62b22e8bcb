package exec

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// emitFirings makes rows of the panes that have fired, and frees the groups that have expired, unless all the state is about to go.
func (g *groupByKey) emitFirings(s *step, isLast bool) error {
	firings := g.panes.TakeFirings()
	for i := 0; i < len(firings) && g.changed != nil; i++ {
		g.changed.mark(firings[i].Group)
	}
	var run []window.Firing
	var expired []uint32
	for len(firings) > 0 {
		// A run has no group twice, so that each pane sees what the one before it left.
		for run = run[:0]; len(firings) > 0 && len(run) < s.batchSize && !g.isDue[firings[0].Group]; firings = firings[1:] {
			firing := firings[0]
			if firing.Emit {
				run, g.isDue[firing.Group] = append(run, firing), true
			}
			if firing.Expired {
				expired = append(expired, firing.Group)
			}
		}
		for _, firing := range run {
			g.isDue[firing.Group] = false
		}
		if g.isTraced {
			g.noteFirings(run)
		}
		if g.op.Holds {
			g.release(s, run)
		} else if err := g.emitPanes(s, run); err != nil {
			return err
		}
	}
	if !isLast {
		g.free(expired)
	}
	return nil
}

// release gives the net changes of a buffer's rows.
func (g *groupByKey) release(s *step, run []window.Firing) {
	var ids []uint32
	var weights []int8
	for _, firing := range run {
		id, weight := firing.Group, int8(1)
		if g.rows[id] < 0 {
			weight = -1
		}
		for ; g.rows[id] != 0; g.rows[id] -= int64(weight) {
			ids, weights = append(ids, id), append(weights, weight)
		}
		g.emptied = append(g.emptied, id)
	}
	rows := g.keysAt(ids)
	if slices.Contains(weights, -1) {
		rows.Weights = weights
	}
	s.emit(rows)
}

func (g *groupByKey) emitPanes(s *step, run []window.Firing) error {
	// A group whose rows have all been withdrawn has no pane, unless only a pane can say so.
	var present []window.Firing
	for _, firing := range run {
		if g.isDistinct && firing.Index > 0 {
			continue
		}
		if g.rows == nil || g.rows[firing.Group] > 0 || g.op.IsScalar() || g.shown == nil && g.isShown[firing.Group] {
			present = append(present, firing)
		}
	}
	ids := make([]uint32, len(present))
	for i, firing := range present {
		ids[i] = firing.Group
	}
	values, err := g.paneValues(present, ids)
	if err != nil {
		return err
	}
	if g.shown != nil {
		g.emitRevisions(s, run, ids, values)
		return nil
	}
	s.emit(beside(g.keysAt(ids), values...))
	if g.op.Strategy.Mode == window.Discarding {
		g.reset(ids)
	}
	for i := 0; i < len(ids) && g.rows != nil; i++ {
		g.isShown[ids[i]], g.emptied = g.rows[ids[i]] > 0, append(g.emptied, ids[i])
	}
	return nil
}

// paneValues returns the columns that follow the keys.
func (g *groupByKey) paneValues(firings []window.Firing, ids []uint32) ([]*vector.Vector, error) {
	values, err := g.results(ids)
	if g.sessions != nil {
		starts, ends := make([]int64, len(ids)), make([]int64, len(ids))
		for i, firing := range firings {
			starts[i], ends[i] = firing.Window.Start, firing.Window.End
		}
		values = append(windowColumns(g.op.Session, starts, ends), values...)
	}
	if g.op.PaneTiming.ID != 0 {
		timings := vector.NewBuilder(g.op.PaneTiming.Type)
		for _, firing := range firings {
			timings.AppendString(firing.Timing.String())
		}
		values = append(values, timings.Vector())
	}
	if g.op.PaneIndex.ID != 0 {
		column, indexes := vector.Make[int64](g.op.PaneIndex.Type, len(ids))
		for i, firing := range firings {
			indexes[i] = firing.Index
		}
		values = append(values, column)
	}
	return values, err
}

func (g *groupByKey) keysAt(ids []uint32) *vector.Batch {
	if g.sessions != nil {
		ids = slices.Clone(ids)
		for i, id := range ids {
			ids[i] = g.sessions.Key(id)
		}
	}
	return g.table.Keys().Take(ids)
}

// emitRevisions withdraws the earlier panes of a run's groups, and adds those of the groups in ids, which have the given values.
func (g *groupByKey) emitRevisions(s *step, run []window.Firing, ids []uint32, values []*vector.Vector) {
	isSame := g.unchanged(ids, values)
	var withdrawn, added []uint32 // Groups, and rows of values.
	var isAddition []bool         // For each of those in the order of the panes.
	next := 0
	for _, firing := range run {
		id, before := firing.Group, len(withdrawn)
		isPresent := next < len(ids) && ids[next] == id
		if isPresent {
			next++
		} else {
			g.emptied = append(g.emptied, id)
		}
		isKept := isPresent && isSame[next-1]
		if g.isShown[id] && !isKept {
			withdrawn = append(withdrawn, id)
		}
		withdrawn = g.sessions.takeAbsorbed(withdrawn, id)
		for _, old := range withdrawn[before:] {
			g.isShown[old], isAddition = false, append(isAddition, false)
		}
		if g.isShown[id] = isPresent; isPresent && !isKept {
			added, isAddition = append(added, uint32(next-1)), append(isAddition, true)
		}
	}
	g.changed.mark(withdrawn...)
	revised := vector.Gather(ids, added)
	old := beside(g.keysAt(withdrawn), g.shown.Borrow().Take(withdrawn).Columns...).WithWeight(-1)
	fresh := beside(g.keysAt(revised), (&vector.Batch{Columns: values, Rows: len(ids)}).Filter(added).Columns...)
	g.shown.Put(revised, values, added)
	if !g.op.Serial || old.Rows == 0 {
		s.emit(old)
		s.emit(fresh)
		return
	}
	order, nextOld, nextFresh := make([]uint32, len(isAddition)), uint32(0), uint32(old.Rows)
	for i, isFresh := range isAddition {
		if isFresh {
			order[i], nextFresh = nextFresh, nextFresh+1
		} else {
			order[i], nextOld = nextOld, nextOld+1
		}
	}
	s.emit(vector.Concat([]*vector.Batch{old, fresh}).Take(order))
}

// unchanged finds the groups whose values are as last shown. Only the trigger CHANGES passes over those.
func (g *groupByKey) unchanged(ids []uint32, values []*vector.Vector) []bool {
	isSame := make([]bool, len(ids))
	if g.op.Strategy.Trigger.Kind != window.Changes {
		return isSame
	}
	var rows []uint32
	for row, id := range ids {
		if isSame[row] = g.isShown[id]; isSame[row] {
			rows = append(rows, uint32(row))
		}
	}
	now := (&vector.Batch{Columns: values, Rows: len(ids)}).Filter(rows)
	for _, i := range vector.Differences(g.shown.Borrow().Take(vector.Gather(ids, rows)).Columns, now.Columns, len(rows)) {
		isSame[rows[i]] = false
	}
	return isSame
}
