package exec

import (
	"maps"
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
)

// Each side has a table of its rows. Those of a side that is watched are followed by their matches and presence.
func (j *deltaJoin) stateTables() (tables []*stateTable) {
	for side := range j.sides {
		own := &j.sides[side]
		tables = append(tables, own.slotTable(j.joinShape.keys[side], func(slots []uint32) []*vector.Vector {
			if !j.watches(side) {
				return nil
			}
			return []*vector.Vector{bigints(converted[int64](vector.Gather(own.matches, slots))), bigints(converted[int64](vector.Gather(own.shown, slots)))}
		}, func(rows *vector.Batch, more []*vector.Vector) {
			if slots := j.link(restoringStep, side, rows); j.watches(side) {
				scatter(own.matches, slots, converted[int32](vector.Values[int64](more[0])))
				scatter(own.shown, slots, converted[presence](vector.Values[int64](more[1])))
			}
		}))
	}
	return append(tables, j.ttl.stateTables(j.keys)...)
}

func (j *deltaJoin) saveHead(w *packed.Writer) {
	j.sides[0].before.save(w)
	j.sides[1].before.save(w)
}

func (j *deltaJoin) restoreHead(r *packed.Reader) {
	j.sides[0].before, j.sides[1].before = readProgress(r), readProgress(r)
}

func (j *asOfJoin) stateTables() (tables []*stateTable) {
	for side, own := range j.sides {
		tables = append(tables, own.orderedTables(func(rows *vector.Batch) []uint32 { return j.store(restoringStep, side, rows) })...)
	}
	return tables
}

// finishRestore drops the timers that had already come due.
func (j *asOfJoin) finishRestore(last *step) {
	for side := range j.expiry {
		j.expiry[side].AppendDue(nil, last.watermark)
	}
}

// isMatched is not saved. Only a join of two static sides has it, and that ends before any checkpoint.
func (j *lookupJoin) stateTables() []*stateTable { return []*stateTable{appendedTable(j.rows, nil)} }
func (j *lookupJoin) finishRestore(*step)        { j.build() }

// windowSlots gives ids to one side's rows in a windowJoin. It does so only when a checkpoint
// asks, so the rows of a window that comes and goes between two cost nothing.
type windowSlots struct {
	join    *windowJoin
	side    int
	changed changedIDs
	windows map[int64]*slottedWindow
	free    []uint32
	// By id.
	ends   []int64
	places []uint32 // In its window; NoRow if the id is free.
}

type slottedWindow struct {
	rows   *windowRows
	ids    []uint32 // By place.
	starts []uint32 // The first place of each batch, and then that of the open rows.
}

func (j *windowJoin) stateTables() (tables []*stateTable) {
	for side := range 2 {
		s := &windowSlots{join: j, side: side, windows: map[int64]*slottedWindow{}}
		tables = append(tables, &stateTable{
			changed: &s.changed, keys: j.keys[side], limit: func() int { return len(s.places) },
			isLive:  func(id uint32) bool { return s.places[id] != vector.NoRow },
			arrival: func(id uint32) int64 { return int64(s.places[id]) },
			rowsAt:  s.rowsAt, findChanges: s.findChanges,
			restore: func(rows *vector.Batch) error {
				j.collect(side, rows)
				return nil
			},
		})
	}
	return tables
}

func (s *windowSlots) findChanges() {
	for _, end := range slices.Sorted(maps.Keys(s.windows)) {
		if w := s.windows[end]; s.join.windows[end] != w.rows {
			for _, id := range w.ids {
				s.places[id] = vector.NoRow
			}
			s.changed.mark(w.ids...)
			s.free = append(s.free, w.ids...)
			delete(s.windows, end)
		}
	}
	for _, end := range slices.Sorted(maps.Keys(s.join.windows)) {
		if s.windows[end] == nil {
			s.windows[end] = &slottedWindow{rows: s.join.windows[end], starts: []uint32{0}}
		}
		s.giveIDs(end, s.windows[end])
	}
}

func (s *windowSlots) giveIDs(end int64, w *slottedWindow) {
	own := &w.rows[s.side]
	for _, batch := range own.batches[len(w.starts)-1:] {
		w.starts = append(w.starts, w.starts[len(w.starts)-1]+uint32(batch.Rows))
	}
	needed := own.rows - len(w.ids)
	kept := max(len(s.free)-needed, 0)
	limit := len(s.places) + needed - len(s.free[kept:])
	ids := slices.Concat(s.free[kept:], vector.Sequence(len(s.places), limit))
	s.free, s.ends, s.places = s.free[:kept], vector.Grow(s.ends, limit), vector.Grow(s.places, limit)
	for i, id := range ids {
		s.ends[id], s.places[id] = end, uint32(len(w.ids)+i)
	}
	w.ids = append(w.ids, ids...)
	s.changed.mark(ids...)
}

// rowsAt copies a run at a time, of rows that are neighbours in one batch.
func (s *windowSlots) rowsAt(ids []uint32) *vector.Batch {
	out := vector.NewBatchBuilder(s.join.types[s.side])
	for len(ids) > 0 {
		end, place := s.ends[ids[0]], s.places[ids[0]]
		w := s.windows[end]
		own := &w.rows[s.side]
		at, _ := slices.BinarySearch(w.starts, place+1)
		var batch *vector.Batch
		if at--; at < len(own.batches) {
			batch = own.batches[at]
		} else {
			batch = own.open.Borrow()
		}
		from, n := int(place-w.starts[at]), 1
		for n < len(ids) && from+n < batch.Rows && s.ends[ids[n]] == end && s.places[ids[n]] == place+uint32(n) {
			n++
		}
		out.Append(batch.Slice(from, from+n))
		ids = ids[n:]
	}
	return out.Batch()
}
