package gofunction

import (
	"cmp"
	"unsafe"

	"github.com/flowsql/flowsql/internal/govalue"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/aggregate"
	"github.com/flowsql/flowsql/vector/function"
)

// fold is the definition of an aggregate.
type fold[A, S, R any] struct {
	*signature[A, R]
	state  *govalue.Layout[S]
	add    func(S, A) S
	merge  func(S, S) S
	finish func(S) R
}

// Aggregate returns a function that folds the rows of a group.
func Aggregate[A, S, R any](name string, add func(S, A) S, merge func(S, S) S, finish func(S) R) (function.Function, error) {
	s, err := signatureOf[A, R](name, false)
	state, stateErr := govalue.LayoutOf[S]()
	if err = cmp.Or(err, stateErr); err != nil {
		return function.Function{}, err
	}
	f := &fold[A, S, R]{s, state, add, merge, finish}
	return s.define(function.Aggregate, func(call *function.Call) {
		call.NewAccumulator = func(options function.AccumulatorOptions) function.Accumulator {
			if options.Retracts {
				return aggregate.Recomputing(call, options)
			}
			return &accumulator[A, S, R]{fold: f}
		}
	}), nil
}

// accumulator has a state for each group. As columns, that is whether the group has rows, and then the state's fields.
type accumulator[A, S, R any] struct {
	*fold[A, S, R]
	states  []S
	hasRows []bool
}

func (a *accumulator[A, S, R]) Grow(n int) {
	a.states, a.hasRows = vector.Grow(a.states, n), vector.Grow(a.hasRows, n)
}

func (a *accumulator[A, S, R]) Add(groups []uint32, columns []*vector.Vector, _ []int8) error {
	args := new(A)
	for row, group := range groups {
		if a.args.Load(args, columns, row) {
			a.states[group], a.hasRows[group] = a.add(a.states[group], *args), true
		}
	}
	return nil
}

func (a *accumulator[A, S, R]) State(groups []uint32) []*vector.Vector {
	builders := vector.NewBatchBuilder(vector.TypesOf(a.state.Fields)).Columns
	for _, group := range groups {
		if err := a.state.Store(builders, &a.states[group]); err != nil {
			panic(err)
		}
	}
	columns := []*vector.Vector{vector.Of(vector.Bool.Type(), vector.Gather(a.hasRows, groups), nil)}
	for _, builder := range builders {
		columns = append(columns, builder.Vector())
	}
	return columns
}

func (a *accumulator[A, S, R]) Merge(groups []uint32, columns []*vector.Vector) error {
	other := new(S)
	for row, group := range groups {
		if !vector.At[bool](columns[0], row) {
			continue
		}
		if a.state.Load(other, columns[1:], row); a.hasRows[group] {
			*other = a.merge(a.states[group], *other)
		}
		a.states[group], a.hasRows[group] = *other, true
	}
	return nil
}

func (a *accumulator[A, S, R]) Result(groups []uint32) (*vector.Vector, error) {
	out, result := []*vector.Builder{vector.NewBuilder(a.resultType())}, new(R)
	for _, group := range groups {
		if !a.hasRows[group] {
			out[0].AppendNull()
			continue
		}
		*result = a.finish(a.states[group])
		if err := a.result.Store(out, result); err != nil {
			return nil, err
		}
	}
	return out[0].Vector(), nil
}

func (a *accumulator[A, S, R]) Reset(groups []uint32) {
	var empty S
	for _, group := range groups {
		a.states[group], a.hasRows[group] = empty, false
	}
}

func (a *accumulator[A, S, R]) Size() int {
	var one S
	return cap(a.states) * (1 + int(unsafe.Sizeof(one)))
}
