package exec

import (
	"cmp"
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
	"github.com/flowsql/flowsql/window"
)

// stateAt returns each accumulator's columns of state.
func (g *groups) stateAt(ids []uint32) (columns []*vector.Vector) {
	for _, a := range g.accumulators {
		columns = append(columns, a.State(ids)...)
	}
	return columns
}

// restoreState gives empty groups what stateAt returned, and returns the columns that follow that.
func (g *groups) restoreState(ids []uint32, columns []*vector.Vector) ([]*vector.Vector, error) {
	for _, a := range g.accumulators {
		width := len(a.State(nil))
		if err := a.Merge(ids, columns[:width]); err != nil {
			return nil, err
		}
		columns = columns[width:]
	}
	return columns, nil
}

// restoreKeys returns the ids of the keys with which saved rows start, and the other columns.
func (g *groups) restoreKeys(rows *vector.Batch) ([]uint32, []*vector.Vector) {
	ids, _ := g.identify(parcel{Batch: rows, port: partialsPort})
	return slices.Clone(ids), rows.Columns[len(g.keyColumns):]
}

// A row is the keys and the accumulators' state.
func (g *groupAtEnd) stateTables() []*stateTable {
	g.changed = &changedIDs{}
	return []*stateTable{{
		changed: g.changed, keys: firstColumns(len(g.keyColumns)), limit: g.table.Limit,
		isLive: func(uint32) bool { return true },
		rowsAt: func(ids []uint32) *vector.Batch { return beside(g.table.Keys().Take(ids), g.stateAt(ids)...) },
		restore: func(rows *vector.Batch) error {
			ids, state := g.restoreKeys(rows)
			g.grow(g.table.Limit())
			_, err := g.restoreState(ids, state)
			return err
		},
	}}
}

func (g *groupByKey) stateTables() []*stateTable {
	g.changed = &changedIDs{}
	g.panes.OnDue(g.changed.mark)
	return append([]*stateTable{{
		changed: g.changed, keys: firstColumns(len(g.keyColumns)), limit: func() int { return len(g.isShown) },
		// A session that is shown but closed was absorbed, and its pane has yet to be withdrawn.
		isLive: func(id uint32) bool { return g.panes.IsOpen(id) || g.isShown[id] || g.op.IsScalar() },
		rowsAt: g.savedGroups, restore: g.restoreGroups,
	}}, g.ttl.stateTables(g.table)...)
}

// savedGroups returns the keys, the panes' state, the accumulators', isShown, and then rows and shown if there are those.
func (g *groupByKey) savedGroups(ids []uint32) *vector.Batch {
	var columns []*vector.Vector
	for _, values := range g.panes.SaveGroups(ids) {
		columns = append(columns, bigints(values))
	}
	columns = append(append(columns, g.stateAt(ids)...), booleans(vector.Gather(g.isShown, ids)))
	if g.rows != nil {
		columns = append(columns, bigints(vector.Gather(g.rows, ids)))
	}
	if g.shown != nil {
		columns = append(columns, shownAt(g.shown, g.isShown, ids)...)
	}
	return beside(g.keysAt(ids), columns...)
}

func (g *groupByKey) restoreGroups(rows *vector.Batch) error {
	ids, columns := g.restoreKeys(rows)
	panes := g.panes.SaveGroups(nil)
	for i := range panes {
		panes[i] = vector.Values[int64](columns[i])
	}
	if s := g.sessions; s != nil {
		for i, key := range ids {
			ids[i] = s.Restore(key, panes.Window(i), panes.IsOpen(i))
		}
		s.later = grown(s.later, s.Limit(), window.None)
	}
	g.makeRoom(int(slices.Max(ids)) + 1)
	g.panes.RestoreGroups(ids, panes)
	columns, err := g.restoreState(ids, columns[len(panes):])
	if err != nil {
		return err
	}
	scatter(g.isShown, ids, vector.Values[bool](columns[0]))
	if columns = columns[1:]; g.rows != nil {
		scatter(g.rows, ids, vector.Values[int64](columns[0]))
		columns = columns[1:]
	}
	if g.shown != nil {
		g.shown.Put(ids, columns, vector.Sequence(0, len(ids)))
	}
	return nil
}

// finishRestore links each absorbed session to the one that must withdraw its pane.
func (g *groupByKey) finishRestore(*step) {
	s := g.sessions
	if s == nil {
		return
	}
	absorbed := slices.DeleteFunc(vector.Sequence(0, s.Limit()), g.panes.IsOpen)
	slices.SortFunc(absorbed, func(a, b uint32) int { return cmp.Compare(s.Window(b).Start, s.Window(a).Start) })
	for _, id := range absorbed {
		holder := s.Holder(id)
		s.later[id], s.later[holder] = s.later[holder], id
	}
}

func (g *groupByKey) saveHead(w *packed.Writer) {
	w.Bool(g.startsEmpty)
	g.panes.Save(w)
}

func (g *groupByKey) restoreHead(r *packed.Reader) {
	g.startsEmpty = r.Bool()
	g.panes.Restore(r)
}

// stateTables returns a table of keys and when each was last touched, or none if u is nil. It comes after its owner's.
// It may have a key that the owner has freed, even besides a later row for the same key.
func (u *untouched) stateTables(keys *vector.KeyTable) []*stateTable {
	if u == nil {
		return nil
	}
	u.changed = &changedIDs{}
	width := len(keys.Keys().Columns)
	return []*stateTable{{
		changed: u.changed, keys: firstColumns(width), limit: func() int { return len(u.touchedAt) },
		isLive: func(id uint32) bool { return u.touchedAt[id] != window.MinTime },
		rowsAt: func(ids []uint32) *vector.Batch {
			return beside(keys.Keys().Take(ids), bigints(vector.Gather(u.touchedAt, ids)))
		},
		restore: func(rows *vector.Batch) error {
			own, times := rows.Columns[:width], vector.Values[int64](rows.Columns[width])
			u.touchedAt = grown(u.touchedAt, keys.Limit(), window.MinTime)
			ids := keys.Find(own, vector.Hash(own, rows.Rows))
			for i, id := range ids {
				if id != vector.NoRow && times[i] > u.touchedAt[id] {
					u.touch(ids[i:i+1], times[i])
				}
			}
			return nil
		},
	}}
}

// scatter is the inverse of vector.Gather.
func scatter[T any](into []T, ids []uint32, values []T) {
	for i, id := range ids {
		into[id] = values[i]
	}
}
