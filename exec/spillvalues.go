package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// spilledValues is the accumulator of a DISTINCT call whose values are on disk, as rows of a group's id and the arguments.
// Its results are there after finish, which shows each different row once to the accumulator of the plain call.
type spilledValues struct {
	function.Accumulator
	disk      *spillSpace
	hasFilter bool
	rows      split
}

func newSpilledValues(disk *spillSpace, call plan.Aggregate) *spilledValues {
	plain := call
	plain.Distinct, plain.Filter = false, nil
	return &spilledValues{Accumulator: plain.NewAccumulator(disk.flow.Context, false), disk: disk, hasFilter: call.Filter != nil}
}

func (v *spilledValues) Add(groups []uint32, args []*vector.Vector, _ []int8) error {
	rows := vector.Sequence(0, len(groups))
	if last := len(args) - 1; v.hasFilter {
		rows, args = vector.TrueRows(args[last], len(groups)), args[:last]
	}
	rows = slices.DeleteFunc(rows, func(row uint32) bool { return args[0].IsNull(int(row)) })
	return v.put(vector.Gather(groups, rows), args, rows)
}

// Merge takes the state of a DISTINCT call in memory, which is an array of each argument's values.
func (v *spilledValues) Merge(groups []uint32, state []*vector.Vector) error {
	args := make([]*vector.Vector, len(state))
	for i, arrays := range state {
		args[i] = arrays.Child(0)
	}
	var owners, rows []uint32
	for i, span := range vector.Values[vector.Span](state[0]) {
		for row := span.Start; row < span.Start+span.Len; row++ {
			if owners, rows = append(owners, groups[i]), append(rows, row); len(rows) == splitWays*v.disk.flow.BatchSize {
				if err := v.put(owners, args, rows); err != nil {
					return err
				}
				owners, rows = owners[:0], rows[:0]
			}
		}
	}
	return v.put(owners, args, rows)
}

// put writes some rows of the arguments, given the group of each.
func (v *spilledValues) put(groups []uint32, args []*vector.Vector, rows []uint32) error {
	column, ids := vector.Make[int32](vector.Int4.Type(), len(groups))
	for i, group := range groups {
		ids[i] = int32(group)
	}
	batch := beside(&vector.Batch{Columns: []*vector.Vector{column}, Rows: len(rows)}, (&vector.Batch{Columns: args}).Take(rows).Columns...)
	return v.disk.scatter(&v.rows, batch, 0, firstColumns(len(batch.Columns)))
}

func (v *spilledValues) finish() error { return v.showEach(&v.rows) }

func (v *spilledValues) showEach(rows *split) error {
	for _, part := range rows.parts {
		overflow, err := v.showDistinct(part, rows.level+1)
		if err == nil && overflow != nil {
			err = v.showEach(overflow)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// showDistinct shows a part's different rows until their set is too large, and returns those that are not in it.
func (v *spilledValues) showDistinct(part run, level int) (overflow *split, err error) {
	var seen *vector.KeyTable
	for len(part) > 0 {
		parcels, err := v.disk.readSome(&part, v.disk.allowance())
		if err != nil {
			return nil, err
		}
		batch := joinedByPort(parcels)[0].Batch
		if seen == nil {
			seen = vector.NewKeyTable(batch.Types())
		}
		if overflow == nil && level < splitLevels && seen.Size() > v.disk.share(4) {
			overflow = &split{level: level}
		}
		if hashes := vector.Hash(batch.Columns, batch.Rows); overflow == nil {
			_, created := seen.Insert(batch.Columns, hashes)
			err = v.show(batch.Take(created))
		} else {
			ids := seen.Find(batch.Columns, hashes)
			unseen := slices.DeleteFunc(vector.Sequence(0, batch.Rows), func(row uint32) bool { return ids[row] != vector.NoRow })
			err = v.disk.scatter(overflow, batch.Filter(unseen), 0, firstColumns(len(batch.Columns)))
		}
		if err != nil {
			return nil, err
		}
	}
	return overflow, nil
}

func (v *spilledValues) show(rows *vector.Batch) error {
	groups := make([]uint32, rows.Rows)
	for i, id := range vector.Values[int32](rows.Columns[0]) {
		groups[i] = uint32(id)
	}
	return v.Accumulator.Add(groups, rows.Columns[1:], nil)
}
