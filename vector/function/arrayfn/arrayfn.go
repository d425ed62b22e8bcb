// Package arrayfn has PostgreSQL's functions and operators on arrays.
//
// An array of several dimensions is an array of arrays that all have one shape, and none of
// which is NULL or empty. Its leaves are the elements of the innermost ones. Every lower bound is 1.
// Results may share the memory of their arguments.
package arrayfn

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// Short names keep a signature on one line.
const (
	anyArray   = function.AnyArray
	anyElement = function.AnyElement
	someArray  = function.Pattern(vector.Array) // Not tied to the type of any other argument.
	int4       = function.Pattern(vector.Int4)
	text       = function.Pattern(vector.Text)
	boolean    = function.Pattern(vector.Bool)
)

// Functions returns the family.
func Functions() []function.Function {
	functions := slices.Concat(measuring(), building(), slicing(), searching(), expanding())
	for i := range functions {
		functions[i].Category = "Arrays"
	}
	return functions
}

func define(name, summary string, overloads ...function.Overload) function.Function {
	return function.Function{Name: name, Summary: summary, Overloads: overloads}
}

// binder completes a call.
type binder = func(call *function.Call) error

func overload(bind binder, result function.Pattern, args ...function.Pattern) function.Overload {
	return function.Overload{Args: args, Result: result, Bind: bind}
}

func seeingNulls(o function.Overload) function.Overload {
	o.SeesNulls = true
	return o
}

func variadic(o function.Overload) function.Overload {
	o.Variadic = true
	return o
}

// using returns the binder of a kernel that keeps no state.
func using(kernel function.Kernel) binder {
	return func(call *function.Call) error {
		call.NewKernel = func() function.Kernel { return kernel }
		return nil
	}
}

// dimensions returns how deeply a type is nested in arrays, and the type of its leaves.
func dimensions(t vector.Type) (count int, leaf vector.Type) {
	for ; t.Kind == vector.Array; t = t.Element() {
		count++
	}
	return count, t
}

func depthOf(t vector.Type) int {
	count, _ := dimensions(t)
	return count
}

// unifyLeaves has the first count arguments cast to one type of leaf, whatever their dimensions.
func unifyLeaves(call *function.Call, count int) error {
	leaves := make([]vector.Type, count)
	for i := range leaves {
		_, leaves[i] = dimensions(call.Given[i])
	}
	leaf, found := function.CommonType(leaves)
	if !found {
		return function.Undefined(call.Function.Name, call.Given)
	}
	for i := range count {
		depth := depthOf(call.Args[i])
		for call.Args[i] = leaf; depth > 0; depth-- {
			call.Args[i] = vector.ArrayOf(call.Args[i])
		}
	}
	return nil
}

func spanAt(v *vector.Vector, row int) vector.Span { return vector.At[vector.Span](v, row) }

// appendRange appends the rows of a span.
func appendRange(rows []uint32, span vector.Span) []uint32 {
	for i := range span.Len {
		rows = append(rows, span.Start+i)
	}
	return rows
}

// leavesOf returns the vector that holds the leaves of v.
func leavesOf(v *vector.Vector) *vector.Vector {
	for v.Type().Kind == vector.Array {
		v = v.Child(0)
	}
	return v
}

// appendLeaves appends the rows of leavesOf(v) that belong to an array, in order.
func appendLeaves(rows []uint32, v *vector.Vector, row int) []uint32 {
	span, child := spanAt(v, row), v.Child(0)
	if child.Type().Kind != vector.Array {
		return appendRange(rows, span)
	}
	for i := range span.Len {
		rows = appendLeaves(rows, child, int(span.Start+i))
	}
	return rows
}

// shape is the length of each dimension, followed by zeros. An empty array has no dimensions.
type shape [maxDimensions]int32

func shapeOf(v *vector.Vector, row int) (s shape) {
	for d := 0; d < len(s) && v.Type().Kind == vector.Array && !v.IsNull(row); d++ {
		span := spanAt(v, row)
		if s[d] = int32(span.Len); span.Len == 0 {
			break
		}
		v, row = v.Child(0), int(span.Start)
	}
	return s
}

func (s *shape) lengths() []int32 {
	if end := slices.Index(s[:], 0); end >= 0 {
		return s[:end]
	}
	return s[:]
}

// length returns the length of a dimension counted from 1, or 0 if there is no such dimension.
func (s shape) length(dimension int32) int32 {
	if dimension < 1 || int(dimension) > len(s) {
		return 0
	}
	return s[dimension-1]
}
