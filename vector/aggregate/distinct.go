package aggregate

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// distinct shows another accumulator each value when it first comes and when it last goes.
// Its State is only the values, from which Merge rebuilds the other's.
type distinct struct {
	*bag
	inner function.Accumulator
}

func newDistinct(inner function.Accumulator, types []vector.Type, retracts bool) *distinct {
	d := &distinct{bagOfValues(types, retracts), inner}
	d.watch = func(groups, entries []uint32, changes []int8) error {
		return inner.Add(groups, d.rows().Take(entries).Columns, changes)
	}
	return d
}

func (d *distinct) Grow(n int) {
	d.bag.Grow(n)
	d.inner.Grow(n)
}

func (d *distinct) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	groups, args, weights = dropNulls(1, groups, args, weights)
	return put(d.bag, groups, args, weights)
}

func (d *distinct) Result(groups []uint32) (*vector.Vector, error) { return d.inner.Result(groups) }

func (d *distinct) Reset(groups []uint32) {
	d.bag.Reset(groups)
	d.inner.Reset(groups)
}

func (d *distinct) Size() int { return d.bag.Size() + d.inner.Size() }
