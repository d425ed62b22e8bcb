// Package aggregate holds the aggregate functions, each as a function.Accumulator.
//
// Every aggregate can have rows withdrawn, and picks the cheapest state that allows it:
//
//	                     over appends        over retractions
//	count, integer sums  a cell of words     the same cell, subtracted from
//	other sums, moments  a cell of words     exact terms, which leave no trace when withdrawn
//	min, max             the best row        a heap of the distinct rows
//	DISTINCT             a set of values     a count for each value
//	ordered, holistic    a log of the rows   a count for each row
//
// State holds no pointers, and copies what it keeps. An accumulator belongs to one goroutine
// at a time. After an error its state is unspecified.
//
// Checkpoints keep the columns that State returns, so their layout is part of the data directory's format.
package aggregate

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// Functions returns the aggregates.
func Functions() []function.Function {
	return slices.Concat(
		countFunctions(), sumFunctions(), extremeFunctions(), bitFunctions(),
		statisticFunctions(), listFunctions(), jsonFunctions(), orderedSetFunctions(), approximateFunctions(),
	)
}

// New returns the accumulator of a call, with its FILTER, DISTINCT and ORDER BY.
func New(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
	plain := function.AccumulatorOptions{Context: options.Context, Retracts: options.Retracts}
	var accumulator function.Accumulator
	switch {
	case call.Function.Class == function.OrderedSet:
		plain.Orders = options.Orders
		accumulator = call.NewAccumulator(plain)
	case call.OrderMatters && (options.Distinct || len(options.OrderBy) > 0):
		accumulator = newOrdered(call, options)
	case options.Distinct:
		accumulator = newDistinct(call.NewAccumulator(plain), call.Args, options.Retracts)
	default:
		accumulator = call.NewAccumulator(plain)
	}
	if len(options.OrderBy) > 0 && !call.OrderMatters {
		accumulator = unordered{accumulator, len(call.Args)}
	}
	if !options.Filter {
		return accumulator
	}
	if count, ok := accumulator.(*counter); ok {
		return filteredCounter{count}
	}
	return filtered{accumulator}
}

// Combiner is an accumulator whose groups have a small state, and can be merged with each other.
// Without options, New returns one for every aggregate that is neither holistic nor approximate.
type Combiner interface {
	function.Accumulator
	// Combine merges group from[i] into another group into[i], for each i in turn,
	// so that a later step sees what the earlier ones did.
	Combine(into, from []uint32) error
}

// filtered passes on the rows for which the last argument is true.
type filtered struct{ function.Accumulator }

func (f filtered) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	last := len(args) - 1
	return f.Accumulator.Add(keepRows(vector.TrueRows(args[last], len(groups)), groups, args[:last], weights))
}

// unordered drops the sort keys of an aggregate to which order does not matter.
type unordered struct {
	function.Accumulator
	args int
}

func (u unordered) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	return u.Accumulator.Add(groups, args[:u.args], weights)
}

// dropNulls removes the rows in which one of the first n arguments is NULL.
func dropNulls(n int, groups []uint32, args []*vector.Vector, weights []int8) ([]uint32, []*vector.Vector, []int8) {
	valid := vector.ValidInAll(len(groups), args[:n]...)
	if valid == nil {
		return groups, args, weights
	}
	rows, count := make([]uint32, len(groups)+1), 0
	for i := range groups {
		rows[count] = uint32(i)
		count += int(valid[i>>6] >> (i & 63) & 1)
	}
	return keepRows(rows[:count], groups, args, weights)
}

func keepRows(rows, groups []uint32, args []*vector.Vector, weights []int8) ([]uint32, []*vector.Vector, []int8) {
	if len(rows) == len(groups) {
		return groups, args, weights
	}
	kept := (&vector.Batch{Columns: args, Weights: weights}).Take(rows)
	return vector.Gather(groups, rows), kept.Columns, kept.Weights
}

// weightOf returns the weight of row i.
func weightOf(weights []int8, i int) int64 {
	if weights == nil {
		return 1
	}
	return int64(weights[i])
}

// growLinks extends a column of ids to n elements, with vector.NoRow.
func growLinks(links []uint32, n int) []uint32 {
	from := len(links)
	links = vector.Grow(links, n)
	for i := from; i < n; i++ {
		links[i] = vector.NoRow
	}
	return links
}
