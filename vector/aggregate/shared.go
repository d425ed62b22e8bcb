package aggregate

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// MaxSharers is the most calls that one SharedValues serves.
const MaxSharers = 8

// SharedValues is one set of each group's values, for several DISTINCT calls on the same argument, which
// differ in their functions or filters. Rows are never withdrawn. The owner must give all the
// calls the same rows to add and groups to reset, one call after another.
type SharedValues struct {
	*bag
	seenBy  []uint8 // By entry: a bit for each call that has had the value.
	sharers int

	// What the first call found out about the rows in hand, for the calls still to come.
	toCome  int
	entries []uint32
}

// NewSharedValues returns the values of no groups.
func NewSharedValues(types []vector.Type) *SharedValues {
	return &SharedValues{bag: newBag(valueSet, types)}
}

// NewAccumulator returns the accumulator of one more call, to which order does not matter.
func (s *SharedValues) NewAccumulator(call *function.Call, ctx *function.Context, hasFilter bool) function.Accumulator {
	s.sharers++
	return &sharer{values: s, bit: 1 << (s.sharers - 1), hasFilter: hasFilter, Accumulator: call.NewAccumulator(function.AccumulatorOptions{Context: ctx})}
}

func (s *SharedValues) insert(groups []uint32, columns []*vector.Vector) []uint32 {
	entries, _, fresh := s.enter(groups, columns)
	s.seenBy = vector.Grow(s.seenBy, s.table.Limit())
	for _, entry := range fresh {
		s.seenBy[entry] = 0
	}
	return entries
}

// sharer shows its accumulator each value the first time that it passes the call's filter.
type sharer struct {
	function.Accumulator
	values    *SharedValues
	bit       uint8
	hasFilter bool
}

func (s *sharer) isFirst() bool { return s.bit == 1 }

func (s *sharer) Grow(n int) {
	s.values.Grow(n)
	s.Accumulator.Grow(n)
}

func (s *sharer) Add(groups []uint32, args []*vector.Vector, _ []int8) error {
	var rows []uint32
	if last := len(args) - 1; s.hasFilter {
		rows, args = vector.TrueRows(args[last], len(groups)), args[:last]
	} else {
		rows = vector.Sequence(0, len(groups))
	}
	v := s.values
	if v.toCome == 0 {
		v.entries, v.toCome = v.insert(groups, args), v.sharers
	}
	v.toCome--
	return s.show(rows, groups, args, v.entries)
}

func (s *sharer) show(rows, groups []uint32, args []*vector.Vector, entries []uint32) error {
	seenBy, valid, fresh := s.values.seenBy, args[0].Validity(), 0
	for _, row := range rows {
		seen := &seenBy[entries[row]]
		if rows[fresh] = row; *seen&s.bit == 0 && valid.IsValid(int(row)) {
			fresh++
		}
		*seen |= s.bit
	}
	if fresh == 0 {
		return nil
	}
	return s.Accumulator.Add(keepRows(rows[:fresh], groups, args, nil))
}

// State returns arrays of the values that the call has had.
func (s *sharer) State(groups []uint32) []*vector.Vector {
	entries, spans := s.values.bag.entries(groups, func(entry uint32) int64 { return int64(min(s.values.seenBy[entry]&s.bit, 1)) })
	return arraysOf(spans, s.values.rows().Take(entries).Columns)
}

func (s *sharer) Merge(groups []uint32, state []*vector.Vector) error {
	owners, columns := elementsOf(groups, state)
	return s.show(vector.Sequence(0, len(owners)), owners, columns, s.values.insert(owners, columns))
}

// Reset leaves the values to the last call.
func (s *sharer) Reset(groups []uint32) {
	if s.Accumulator.Reset(groups); s.bit == 1<<(s.values.sharers-1) {
		s.values.Reset(groups)
	}
}

func (s *sharer) Size() int {
	if s.isFirst() {
		return s.Accumulator.Size() + s.values.Size() + cap(s.values.seenBy)
	}
	return s.Accumulator.Size()
}
