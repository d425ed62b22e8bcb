package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// deltaJoin is the join of two sides that both change. By the delta rule,
//
//	Δ(A ⋈ B) = ΔA ⋈ B + (A + ΔA) ⋈ ΔB
//
// so each side's changes meet the other side as it then is, and join their own. Rows that
// the result has by themselves, such as padded ones, are revised once, at the end of a step.
type deltaJoin struct {
	*joinShape
	flow                    *Flow
	condition, besidesFence *expr.Program
	live                    liveFence
	keys                    *vector.KeyTable
	sides                   [2]joinSide
	ttl                     *untouched // By key.
	vacated                 []uint32   // Keys that may have no rows left.
	finds                   finds
	waiting                 []parcel // Left rows that came before the side input was loaded.
}

// joinSide is one input's rows, in a list for each key.
type joinSide struct {
	*rowStore
	retracts bool
	time     int // The column by which rows expire, or -1.
	expiry   window.Timers
	before   progress // The input's, as of the last step.

	first, last []uint32 // By key.
	// By slot.
	key, next, previous []uint32 // The key of a row that is in no list is NoRow.
	deadline            []int64
	matches             []int32 // Kept only if the join watches the side, and has a condition.
	shown               []presence

	touched []uint32 // Slots whose presence may have changed.
	spent   []uint32 // Slots to release at the end of the step.
}

// presence says how a row by itself is in the result.
type presence uint8

const (
	absent presence = iota
	asUnmatched
	asMatched
)

func (f *Flow) newDeltaJoin(shape *joinShape, condition, besidesFence *expr.Program, node *plan.Node) *deltaJoin {
	j := &deltaJoin{joinShape: shape, condition: condition, besidesFence: besidesFence, flow: f, keys: vector.NewKeyTable(shape.keyTypes), ttl: f.newUntouched(node)}
	for side, input := range node.Inputs {
		j.sides[side] = joinSide{rowStore: newRowStore(shape.types[side], input.Retracts), retracts: input.Retracts, time: position(input, shape.Expiry[side].Time), before: atStart}
	}
	return j
}

func (j *deltaJoin) step(s *step) error {
	if j.SideInput {
		if s.mail, j.waiting = append(j.waiting, s.mail...), nil; !s.isSettled {
			j.waiting, s.isBusy = s.mail, s.ended
			return nil
		}
	}
	var withdrawn, added [2][]*vector.Batch
	for side := range 2 {
		withdrawn[side], added[side] = NetChanges(s.batchesOn(side))
	}
	for _, change := range []struct {
		batches []*vector.Batch
		side    int
		weight  int8
	}{{withdrawn[0], 0, -1}, {withdrawn[1], 1, -1}, {added[1], 1, 1}, {added[0], 0, 1}} {
		for _, batch := range change.batches {
			if err := j.change(s, change.side, batch, change.weight); err != nil {
				return err
			}
		}
	}
	for side := range 2 {
		j.reviseAlone(s, side)
	}
	j.expire(s)
	j.sides[0].before, j.sides[1].before = s.inputs[0].progress, s.inputs[1].progress
	return nil
}

func (j *deltaJoin) change(s *step, side int, batch *vector.Batch, weight int8) error {
	own := &j.sides[side]
	rows, hopeless := j.matchable(side, batch)
	if len(hopeless) > 0 && j.keepsAlone(side, false) {
		s.emit(j.alone(side, batch.Columns, hopeless, make([]bool, len(hopeless))).WithWeight(weight))
	}
	if batch = batch.Filter(rows); j.awaitsNothing(side, batch) {
		return j.passBy(s, side, batch)
	}
	var slots []uint32
	if weight > 0 {
		slots = j.link(s, side, batch)
	} else {
		slots = own.withdraw(batch)
	}
	if j.watches(side) {
		own.touched = append(own.touched, slots...)
	}
	if err := j.pairUp(s, side, slots, weight); err != nil {
		return err
	}
	if weight < 0 {
		j.unlink(side, slots)
	} else if side == 0 && (j.SideInput || s.inputs[1].ended && !own.retracts) {
		// No right row is left to come, so once these are shown they are of no more use.
		j.reviseAlone(s, side)
		j.unlink(side, slots)
	}
	return nil
}

// awaitsNothing reports whether all that a batch's rows can match has come, so that they need not be stored.
func (j *deltaJoin) awaitsNothing(side int, batch *vector.Batch) bool {
	own, other := &j.sides[side], j.sides[1-side].before
	switch {
	case own.retracts || j.watches(side) || !j.Kind.GivesPairs():
		return false
	case batch.Rows == 0 || other.ended || j.SideInput && side == 0:
		return true
	case own.time < 0 || batch.Columns[own.time].Validity() != nil:
		return false
	}
	return window.Shift(slices.Max(vector.Values[int64](batch.Columns[own.time])), j.Expiry[side].After) <= other.watermark
}

// passBy joins rows to the other side's without storing them.
func (j *deltaJoin) passBy(s *step, side int, batch *vector.Batch) error {
	columns, other := vector.Gather(batch.Columns, j.joinShape.keys[side]), &j.sides[1-side]
	keys := j.keys.Find(columns, vector.Hash(columns, batch.Rows))
	found := j.newFinds(s, side, 1)
	found.passing = batch
	isPaired := j.isFenced(side, batch.Rows) && found.pairUpPoints(batch.Columns, vector.Sequence(0, batch.Rows), vector.Sequence(0, batch.Rows), keys)
	for row, key := range keys {
		if isPaired || key == vector.NoRow {
			continue
		}
		for partner := other.first[key]; partner != vector.NoRow; partner = other.next[partner] {
			if found.add(uint32(row), partner) && found.flush() != nil {
				return found.err
			}
		}
	}
	if j.ttl != nil {
		j.ttl.touch(slices.DeleteFunc(keys, func(key uint32) bool { return key == vector.NoRow }), s.now)
	}
	return found.flush()
}

// link stores rows, each at the end of its key's list.
func (j *deltaJoin) link(s *step, side int, batch *vector.Batch) []uint32 {
	own, columns := &j.sides[side], vector.Gather(batch.Columns, j.joinShape.keys[side])
	keys, _ := j.keys.Insert(columns, vector.Hash(columns, batch.Rows))
	slots := own.add(batch)
	j.noteChange(side, slots)
	for i := range j.sides {
		both := &j.sides[i]
		both.first, both.last = grown(both.first, j.keys.Limit(), vector.NoRow), grown(both.last, j.keys.Limit(), vector.NoRow)
	}
	own.key, own.next, own.previous = grown(own.key, own.limit, 0), grown(own.next, own.limit, 0), grown(own.previous, own.limit, 0)
	for i, slot := range slots {
		key := keys[i]
		own.key[slot], own.previous[slot], own.next[slot] = key, own.last[key], vector.NoRow
		if own.last[key] == vector.NoRow {
			own.first[key] = slot
		} else {
			own.next[own.last[key]] = slot
		}
		own.last[key] = slot
	}
	if j.watches(side) {
		own.matches, own.shown = grown(own.matches, own.limit, 0), grown(own.shown, own.limit, absent)
		for _, slot := range slots {
			own.matches[slot], own.shown[slot] = 0, absent
		}
	}
	if own.time >= 0 {
		own.deadline = grown(own.deadline, own.limit, 0)
		for i, t := range vector.Values[int64](batch.Columns[own.time]) {
			if own.deadline[slots[i]] = window.MaxTime; !batch.Columns[own.time].IsNull(i) {
				own.deadline[slots[i]] = coarsely(window.Shift(t, j.Expiry[side].After))
				own.expiry.Set(own.deadline[slots[i]], slots[i])
			}
		}
	}
	j.ttl.touch(keys, s.now)
	return slots
}

// coarsely rounds a deadline for freeing state up to a tenth of a second, so that many rows share a timer.
func coarsely(deadline int64) int64 {
	const grain = 100_000
	if late := (deadline%grain + grain) % grain; late > 0 {
		return window.Shift(deadline, grain-late)
	}
	return deadline
}

// unlink takes rows out of their lists. They can be read until the end of the step.
func (j *deltaJoin) unlink(side int, slots []uint32) {
	own, other := &j.sides[side], &j.sides[1-side]
	for _, slot := range slots {
		key, before, after := own.key[slot], own.previous[slot], own.next[slot]
		if own.key[slot] = vector.NoRow; before == vector.NoRow {
			own.first[key] = after
		} else {
			own.next[before] = after
		}
		if after == vector.NoRow {
			own.last[key] = before
		} else {
			own.previous[after] = before
		}
		if own.first[key] == vector.NoRow && other.first[key] == vector.NoRow {
			j.vacated = append(j.vacated, key)
		}
	}
	own.spent = append(own.spent, slots...)
	j.noteChange(side, slots)
}

// pairUp joins rows that are in their lists to the other side's.
func (j *deltaJoin) pairUp(s *step, side int, slots []uint32, weight int8) error {
	own, other := &j.sides[side], &j.sides[1-side]
	found := j.newFinds(s, side, weight)
	if j.isFenced(side, len(slots)) && found.pairUpPoints(own.columns().Columns, slots, own.places(slots), vector.Gather(own.key, slots)) {
		return found.flush()
	}
	// Without pairs or a condition, all that matters is whether the right has a row with the key.
	onlyExistence := j.condition == nil && !j.Kind.GivesPairs()
	for _, slot := range slots {
		key := own.key[slot]
		if onlyExistence && (side == 0 || own.first[key] != slot && weight > 0) {
			continue
		}
		for partner := other.first[key]; partner != vector.NoRow; partner = other.next[partner] {
			if found.add(slot, partner) && found.flush() != nil {
				return found.err
			}
		}
	}
	return found.flush()
}

// reviseAlone brings up to date the rows of a side that the result has by themselves.
func (j *deltaJoin) reviseAlone(s *step, side int) {
	own := &j.sides[side]
	var slots [2][]uint32 // To withdraw, and to add.
	var matched [2][]bool
	onlyExistence := j.condition == nil && !j.Kind.GivesPairs()
	for _, slot := range own.touched {
		now := absent
		if key := own.key[slot]; key != vector.NoRow {
			isMatched := own.matches[slot] > 0
			if onlyExistence {
				isMatched = j.sides[1].first[key] != vector.NoRow
			}
			if now = asUnmatched; isMatched {
				now = asMatched
			}
			if !j.keepsAlone(side, isMatched) {
				now = absent
			}
		}
		for i, p := range [2]presence{own.shown[slot], now} {
			if p != absent && now != own.shown[slot] {
				slots[i], matched[i] = append(slots[i], slot), append(matched[i], p == asMatched)
			}
		}
		own.shown[slot] = now
	}
	own.arrivals.revise(own.touched)
	own.touched = own.touched[:0]
	for i, weight := range [2]int8{-1, 1} {
		if len(slots[i]) > 0 {
			s.emit(j.alone(side, own.columns().Columns, own.places(slots[i]), matched[i]).WithWeight(weight))
		}
	}
}

// expire frees the rows that can match no more, and those that are forgotten. The result keeps what they gave.
func (j *deltaJoin) expire(s *step) {
	forgotten := j.ttl.expired(s.now)
	for side := range j.sides {
		own := &j.sides[side]
		watermark := s.watermark
		if !own.retracts {
			watermark = s.inputs[1-side].watermark // Only a match could still need the row.
		}
		for _, slot := range own.expiry.AppendDue(nil, watermark) {
			if own.key[slot] != vector.NoRow && own.deadline[slot] <= watermark {
				j.unlink(side, []uint32{slot})
			}
		}
		for i := 0; i < len(forgotten) && !own.retracts && s.inputs[side].node.Streams; i++ {
			for own.first[forgotten[i]] != vector.NoRow {
				j.unlink(side, []uint32{own.first[forgotten[i]]})
			}
		}
		own.release(own.spent)
		own.spent = own.spent[:0]
	}
	j.keys.Delete(slices.DeleteFunc(distinctIDs(j.vacated), func(key uint32) bool {
		return j.sides[0].first[key] != vector.NoRow || j.sides[1].first[key] != vector.NoRow
	}))
	j.vacated = j.vacated[:0]
}

func (j *deltaJoin) waitsFor() (clock, watermark int64) { return j.ttl.next(), window.MaxTime }

func (j *deltaJoin) size() int {
	bytes := j.keys.Size() + j.ttl.size() + j.live.index.Size() + 4*cap(j.live.slots)
	for i := range j.sides {
		side := &j.sides[i]
		bytes += side.size() + side.expiry.Size() + 8*cap(side.first) + 12*cap(side.key) + 8*cap(side.deadline) + 5*cap(side.matches)
	}
	return bytes
}
