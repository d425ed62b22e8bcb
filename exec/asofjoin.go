package exec

import (
	"slices"

	"github.com/flowsql/flowsql/internal/treap"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// asOfJoin joins each left row to the nearest right row with its key. Both sides are kept in the
// order in which that is the last right row before it, so a change on the right revises only
// the left rows up to the next right one.
type asOfJoin struct {
	*joinShape
	sides [2]*orderedRows // The left's extras are its partner's columns.
	// before is the greatest comparison of a right row with a left one at which they can match.
	before  int
	waits   bool     // For all of a static right side, after which no left row is revised.
	waiting []parcel // Left rows that came before that.
	expiry  [2]window.Timers
}

func newAsOfJoin(shape *joinShape, node *plan.Node) *asOfJoin {
	j := &asOfJoin{joinShape: shape, waits: node.Inputs[1].IsStatic()}
	if len(shape.AsOf.Operator) == 1 {
		j.before = -1
	}
	for side, input := range node.Inputs {
		var partition []*expr.Expr
		for _, key := range shape.Keys {
			partition = append(partition, key.Sides[side])
		}
		order := plan.SortKey{Expr: shape.AsOf.Sides[side], Order: vector.Order{Descending: shape.AsOf.Operator[0] == '<'}}
		j.sides[side] = newOrderedRows(input, partition, []plan.SortKey{order}, [2][]vector.Type{shape.types[1], nil}[side])
	}
	return j
}

func (j *asOfJoin) step(s *step) error {
	if s.mail, j.waiting = append(j.waiting, s.mail...), nil; j.waits && !s.inputs[1].ended {
		j.waiting = s.mail
		return nil
	}
	left := j.sides[0]
	stale := j.changeRight(s)
	withdrawn, added := NetChanges(s.batchesOn(0))
	for _, batch := range withdrawn {
		slots := left.withdraw(j.timed(s, 0, batch, -1))
		j.emit(s, left.hide(slots))
		for _, slot := range slots {
			left.remove(slot)
		}
	}
	for _, batch := range added {
		if batch = j.timed(s, 0, batch, 1); j.waits && !s.inputs[0].node.Retracts {
			rows, partners := j.partners(batch)
			j.emit(s, beside(batch.Filter(rows), partners...))
		} else {
			stale = append(stale, j.store(s, 0, batch)...)
		}
	}
	for slots := range slices.Chunk(slices.DeleteFunc(distinctIDs(stale), left.isRemoved), s.batchSize) {
		j.revise(s, slots)
	}
	j.expire(s)
	return nil
}

// timed returns the rows that can have a partner. The others go to the result at once, if it keeps them.
func (j *asOfJoin) timed(s *step, side int, batch *vector.Batch, weight int8) *vector.Batch {
	rows, others := j.matchable(side, batch)
	times := batch.Columns[j.sides[side].keyColumns[0]]
	rows = slices.DeleteFunc(rows, func(row uint32) bool {
		if times.IsNull(int(row)) {
			others = append(others, row)
		}
		return times.IsNull(int(row))
	})
	if len(others) > 0 && j.keepsAlone(side, false) {
		s.emit(j.alone(side, batch.Columns, others, nil).WithWeight(weight))
	}
	return batch.Filter(rows)
}

func (j *asOfJoin) store(s *step, side int, batch *vector.Batch) []uint32 {
	own := j.sides[side]
	slots := own.insert(batch, s.now)
	if j.Expiry[side].Time != nil {
		for i, t := range vector.Values[int64](batch.Columns[own.keyColumns[0]]) {
			j.expiry[side].Set(coarsely(window.Shift(t, j.Expiry[side].After)), own.partitionOf[slots[i]])
		}
	}
	return slots
}

// changeRight applies the right side's changes, and returns the left rows whose partner may differ.
func (j *asOfJoin) changeRight(s *step) (stale []uint32) {
	left, right := j.sides[0], j.sides[1]
	withdrawn, added := NetChanges(s.batchesOn(1))
	var gone, all []uint32
	for _, batch := range withdrawn {
		gone = append(gone, right.withdraw(j.timed(s, 1, batch, -1))...)
	}
	for _, batch := range added {
		all = append(all, j.store(s, 1, j.timed(s, 1, batch, 1))...)
	}
	all = append(all, gone...)
	keys := right.columns().Select(right.partitionColumns).Take(right.places(all))
	compare := j.comparer(left.columns())
	for i, partition := range left.partitions.Find(keys.Columns, vector.Hash(keys.Columns, keys.Rows)) {
		if partition == vector.NoRow {
			continue
		}
		canMatch := func(partner, slot uint32) bool {
			return compare(right.placeOf(partner), left.placeOf(slot)) <= j.before
		}
		slot, next := left.forest.Last(left.roots[partition], func(member uint32) bool { return !canMatch(all[i], member) }), right.forest.Next(all[i])
		if slot == treap.None {
			slot = left.first(partition)
		} else {
			slot = left.forest.Next(slot)
		}
		for ; slot != treap.None && (next == treap.None || !canMatch(next, slot)); slot = left.forest.Next(slot) {
			stale = append(stale, slot)
		}
	}
	for _, slot := range gone {
		right.remove(slot)
	}
	return stale
}

// comparer compares a stored right row with one of some left rows.
func (j *asOfJoin) comparer(left *vector.Batch) vector.Comparer {
	right := j.sides[1]
	return vector.Compare(right.columns().Columns[right.keyColumns[0]], left.Columns[j.sides[0].keyColumns[0]], right.orders[0])
}

// partners returns those of some left rows that the result has, and the right's columns for them.
func (j *asOfJoin) partners(batch *vector.Batch) (rows []uint32, columns []*vector.Vector) {
	right, compare := j.sides[1], j.comparer(batch)
	keys := vector.Gather(batch.Columns, j.keys[0])
	var places []uint32
	var row int
	canMatch := func(member uint32) bool { return compare(right.placeOf(member), row) <= j.before }
	for i, partition := range right.partitions.Find(keys, vector.Hash(keys, batch.Rows)) {
		partner := treap.None
		if row = i; partition != vector.NoRow {
			partner = right.forest.Last(right.roots[partition], canMatch)
		}
		if partner != treap.None {
			rows, places = append(rows, uint32(row)), append(places, uint32(right.placeOf(partner)))
		} else if j.Kind == plan.LeftJoin {
			rows, places = append(rows, uint32(row)), append(places, vector.NoRow)
		}
	}
	for _, column := range right.columns().Columns {
		columns = append(columns, column.TakeOrNull(places))
	}
	return rows, columns
}

func (j *asOfJoin) revise(s *step, slots []uint32) {
	left := j.sides[0]
	rows, partners := j.partners(left.take(slots))
	var lonely []uint32
	for row, next := 0, 0; row < len(slots); row++ {
		if next < len(rows) && rows[next] == uint32(row) {
			next++
		} else {
			lonely = append(lonely, slots[row])
		}
	}
	j.emit(s, left.hide(lonely))
	withdrawn, added := left.show(vector.Gather(slots, rows), partners)
	j.emit(s, withdrawn)
	j.emit(s, added)
}

// emit takes rows with the columns of both sides.
func (j *asOfJoin) emit(s *step, both *vector.Batch) {
	if both == nil {
		return
	}
	columns := make([]int, len(j.outputs))
	for i, at := range j.outputs {
		columns[i] = at.index + at.side*len(j.types[0])
	}
	s.emit(both.Select(columns))
}

// expire frees the left rows that can no longer be revised, and the right rows that such a time has a later one before.
func (j *asOfJoin) expire(s *step) {
	for side, own := range j.sides {
		for _, partition := range j.expiry[side].AppendDue(nil, s.watermark) {
			times := vector.Values[int64](own.columns().Columns[own.keyColumns[0]])
			for slot := own.first(partition); slot != treap.None; slot = own.first(partition) {
				decisive := slot
				if side == 1 {
					decisive = own.forest.Next(slot)
				}
				if decisive == treap.None || window.Shift(times[own.placeOf(decisive)], j.Expiry[side].After) > s.watermark {
					break
				}
				own.remove(slot)
			}
		}
		own.endStep(s)
	}
}

func (j *asOfJoin) size() int {
	return j.sides[0].size() + j.sides[1].size() + j.expiry[0].Size() + j.expiry[1].Size()
}
