package exec

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// finds collects the pairs that one side's changes make in a deltaJoin, and turns them into rows a batch at a time.
type finds struct {
	join      *deltaJoin
	step      *step
	side      int
	weight    int8
	condition *expr.Program // What the pairs have yet to meet.
	// passing, unless it is nil, has the side's rows, which are not stored. They then go by their places in it.
	passing     *vector.Batch
	own, others []uint32 // Slots.
	err         error
}

func (j *deltaJoin) newFinds(s *step, side int, weight int8) *finds {
	j.finds = finds{join: j, step: s, side: side, weight: weight, condition: j.condition, own: j.finds.own[:0], others: j.finds.others[:0]}
	return &j.finds
}

// add reports whether it is time to flush.
func (f *finds) add(own, other uint32) bool {
	f.own, f.others = append(f.own, own), append(f.others, other)
	return len(f.own) >= 2*f.step.batchSize
}

func (f *finds) flush() error {
	if len(f.own) > 0 {
		var slots [2][]uint32
		slots[f.side], slots[1-f.side], f.own, f.others = f.own, f.others, f.own[:0], f.others[:0]
		f.err = f.emit(slots)
	}
	return f.err
}

func (f *finds) emit(slots [2][]uint32) error {
	j, found := f.join, &pairs{}
	for side := range j.sides {
		if side == f.side && f.passing != nil {
			found.columns[side], found.rows[side], found.isWhole[side] = f.passing.Columns, slots[side], true
		} else {
			found.columns[side], found.rows[side] = j.sides[side].columns().Columns, j.sides[side].places(slots[side])
		}
	}
	if f.condition != nil {
		kept, err := j.passing(j.flow, f.condition, found)
		if err != nil {
			return err
		}
		for side := 0; side < 2 && len(kept) < len(slots[side]); side++ {
			slots[side], found.rows[side] = vector.Gather(slots[side], kept), vector.Gather(found.rows[side], kept)
		}
	}
	for side := range j.sides {
		if own := &j.sides[side]; j.watches(side) {
			for _, slot := range slots[side] {
				own.matches[slot] += int32(f.weight)
			}
			own.touched = append(own.touched, slots[side]...)
		}
	}
	if j.Kind.GivesPairs() {
		f.step.emit(j.gather(j.outputs, found, nil).WithWeight(f.weight))
	}
	return j.flow.checkCancelled()
}
