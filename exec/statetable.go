package exec

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
)

// savable is an operator that a checkpoint can hold. What it derives from its rows, such as timers and indexes, is not saved.
type savable interface {
	// stateTables starts to track changes. It is called once, before the first step. The tables are restored in order.
	stateTables() []*stateTable
}

// headed is a savable with a little state that belongs to no key, and is the same in all its shards. It is restored first.
type headed interface {
	saveHead(w *packed.Writer)
	restoreHead(r *packed.Reader)
}

// finishing is a savable with work to do once it has all its rows. It is given its last step, without the rows.
type finishing interface {
	finishRestore(last *step)
}

// stateTable shows some of a shard's state as rows, by the operator's own small ids. No row refers to another's id.
type stateTable struct {
	changed *changedIDs
	keys    []int      // The columns whose hash gives a row's key group.
	limit   func() int // Above every id in use.
	isLive  func(id uint32) bool
	rowsAt  func(ids []uint32) *vector.Batch
	// arrival, unless it is nil, gives the order in which rows are restored. Otherwise that is the order of their ids.
	arrival func(id uint32) int64
	// findChanges, unless it is nil, marks what the operator does not mark as it runs.
	findChanges func()
	// restore adds rows that rowsAt gave, in any shard.
	restore func(rows *vector.Batch) error

	isSaved   []bool // By id: the pieces have a row for it.
	savedRows int
	groupOf   []int16 // By id: the key group whose pieces have that row, if they are by key group.
}

// sectionRows bounds a section of a piece. Its numbers are then close together, and pack well.
const sectionRows = 4096

// startOver is for a checkpoint that stands on no earlier piece.
func (t *stateTable) startOver() {
	clear(t.isSaved)
	t.savedRows, t.groupOf = 0, nil
	t.changed.markRange(0, t.limit())
}

// takeChanges unmarks up to n ids, and returns those that have a row, and those whose saved row is gone.
func (t *stateTable) takeChanges(n int) (live, gone []uint32) {
	ids := t.changed.take(n)
	t.isSaved, live = vector.Grow(t.isSaved, int(ids[len(ids)-1])+1), ids[:0]
	for _, id := range ids {
		isLive := t.isLive(id)
		switch {
		case isLive && !t.isSaved[id]:
			t.savedRows++
		case !isLive && t.isSaved[id]:
			t.savedRows, gone = t.savedRows-1, append(gone, id)
		}
		if t.isSaved[id] = isLive; isLive {
			live = append(live, id)
		}
	}
	return live, gone
}

func (t *stateTable) section(live, gone []uint32) section {
	s := section{gone: gone, live: live}
	if len(live) == 0 {
		return s
	}
	s.rows, s.groups = t.rowsAt(live), make([]byte, len(live))
	for i, hash := range vector.Hash(vector.Gather(s.rows.Columns, t.keys), len(live)) {
		s.groups[i] = keyGroupOf(hash)
	}
	if t.arrival != nil {
		s.arrivals = make([]int64, len(live))
		for i, id := range live {
			s.arrivals[i] = t.arrival(id)
		}
	}
	return s
}

// savedTable is the last version of each row that the pieces have for one table of one former shard.
type savedTable struct {
	types     []vector.Type
	isOrdered bool
	ids       map[uint32]uint32 // Unless it is nil, it stands between the former ids and what follows.
	// By former id.
	rows     *vector.BatchBuilder
	isLive   []bool
	groups   []byte
	arrivals []int64
}

func newSavedTable(like *stateTable) *savedTable {
	types := like.rowsAt(nil).Types()
	return &savedTable{types: types, isOrdered: like.arrival != nil, rows: vector.NewBatchBuilder(types)}
}

// section is a part of a piece.
type section struct {
	gone, live []uint32
	groups     []byte
	arrivals   []int64
	rows       *vector.Batch
}

func (s section) save(w *packed.Writer) {
	w.Integers(converted[int64](s.gone))
	if w.Integers(converted[int64](s.live)); len(s.live) > 0 {
		w.Bytes(s.groups)
		w.Integers(s.arrivals)
		w.Batch(s.rows)
	}
}

func readSection(r *packed.Reader) (s section) {
	if s.gone, s.live = converted[uint32](r.Integers()), converted[uint32](r.Integers()); len(s.live) > 0 {
		s.groups, s.arrivals, s.rows = r.Bytes(), r.Integers(), r.Batch()
	}
	return s
}

func (t *savedTable) apply(s section) {
	for _, id := range s.gone {
		t.isLive[id] = false
	}
	if len(s.live) == 0 {
		return
	}
	mustFit(slices.EqualFunc(s.rows.Types(), t.types, vector.Type.Equal) && t.isOrdered == (s.arrivals != nil))
	t.rows.Put(s.live, s.rows.Columns, vector.Sequence(0, len(s.live)))
	t.isLive, t.groups = vector.Grow(t.isLive, t.rows.Len()), vector.Grow(t.groups, t.rows.Len())
	for i, id := range s.live {
		t.isLive[id], t.groups[id] = true, s.groups[i]
	}
	if t.isOrdered {
		t.arrivals = vector.Grow(t.arrivals, t.rows.Len())
		for i, id := range s.live {
			t.arrivals[id] = s.arrivals[i]
		}
	}
}

// restoreInto gives a table the rows of the key groups [first, next).
func (t *savedTable) restoreInto(table *stateTable, first, next int) error {
	var ids []uint32
	for id, group := range t.groups {
		if t.isLive[id] && first <= int(group) && int(group) < next {
			ids = append(ids, uint32(id))
		}
	}
	if t.isOrdered {
		if arrivals := vector.Gather(t.arrivals, ids); !slices.IsSorted(arrivals) {
			ids = vector.Gather(ids, vector.Sort([]*vector.Vector{bigints(arrivals)}, []vector.Order{{}}, len(ids)))
		}
	}
	for some := range slices.Chunk(ids, vector.DefaultBatchSize) {
		if err := table.restore(t.rows.Borrow().Take(some)); err != nil {
			return err
		}
	}
	return nil
}

func converted[To, From ~uint8 | ~int32 | ~uint32 | ~int64](values []From) []To {
	out := make([]To, len(values))
	for i, value := range values {
		out[i] = To(value)
	}
	return out
}

func bigints(values []int64) *vector.Vector { return vector.Of(vector.Int8.Type(), values, nil) }
func booleans(values []bool) *vector.Vector { return vector.Of(vector.Bool.Type(), values, nil) }

// cutColumns returns a batch of the first n columns, and the others.
func cutColumns(batch *vector.Batch, n int) (*vector.Batch, []*vector.Vector) {
	return &vector.Batch{Columns: batch.Columns[:n:n], Rows: batch.Rows}, batch.Columns[n:]
}

// shownAt returns what the result shows for some ids, with NULLs for those that it lacks.
func shownAt(shown *vector.BatchBuilder, isShown []bool, ids []uint32) []*vector.Vector {
	rows := slices.Clone(ids)
	for i, id := range ids {
		if !isShown[id] {
			rows[i] = vector.NoRow
		}
	}
	columns := shown.Borrow().Columns
	for i, column := range columns {
		columns[i] = column.TakeOrNull(rows)
	}
	return columns
}
