package arrayfn

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

func slicing() []function.Function {
	return []function.Function{
		define("array_element", "a[i]: the element at a subscript, or NULL if there is none.", overload(using(element), anyElement, anyArray, int4)),
		define("array_slice", "a[i:j]: the elements between two subscripts, with a pair for each dimension that is cut.",
			variadic(overload(bindSlice, anyArray, anyArray, int4, int4))),
		define("trim_array", "Removes the last n elements.", overload(using(trim), anyArray, anyArray, int4)),
	}
}

func element(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	spans, spanMask := vector.Values[vector.Span](args[0]), args[0].Mask()
	subscripts, subscriptMask := vector.Values[int32](args[1]), args[1].Mask()
	rows, valid := make([]uint32, n), vector.ValidInAll(n, args...)
	for i := range rows {
		rows[i] = vector.NoRow
		if span, offset := spans[i&spanMask], uint32(subscripts[i&subscriptMask])-1; offset < span.Len && valid.IsValid(i) {
			rows[i] = span.Start + offset
		}
	}
	return args[0].Child(0).TakeOrNull(rows), nil
}

func bindSlice(call *function.Call) error {
	if len(call.Args)%2 == 0 {
		return function.Undefined(call.Function.Name, call.Given)
	}
	if len(call.Args) == 3 {
		return using(slice)(call)
	}
	return using(function.PerRow(call.Result, func(row *function.Row, out *vector.Builder) error {
		if s := firstShape(row); leavesSomething(row, s) {
			appendSlice(out, row.Args[0], row.Index, row, 1)
		} else {
			out.EndNested()
		}
		return nil
	}))(call)
}

// cut narrows a span to the subscripts in a row's arguments arg and arg+1, if it has those.
func cut(span vector.Span, row *function.Row, arg int) vector.Span {
	if arg >= len(row.Args) {
		return span
	}
	first, last := max(int(function.Arg[int32](row, arg)), 1), min(int(function.Arg[int32](row, arg+1)), int(span.Len))
	if first > last {
		return vector.Span{}
	}
	return vector.Span{Start: span.Start + uint32(first-1), Len: uint32(last - first + 1)}
}

// slice cuts only the first dimension, so it can share the elements.
func slice(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	spans, row := make([]vector.Span, n), function.Row{Args: args}
	for row.Index = range spans {
		spans[row.Index] = cut(spanAt(args[0], row.Index), &row, 1)
	}
	return vector.OfArrays(spans, args[0].Child(0), vector.ValidInAll(n, args...)), nil
}

func leavesSomething(row *function.Row, s shape) bool {
	for arg := 1; arg < len(row.Args); arg += 2 {
		if cut(vector.Span{Len: uint32(s.length(int32(arg+1) / 2))}, row, arg).Len == 0 {
			return false
		}
	}
	return true
}

// appendSlice appends row i of v, cut by the pairs of subscripts from argument arg on.
func appendSlice(out *vector.Builder, v *vector.Vector, i int, row *function.Row, arg int) {
	if v.Type().Kind != vector.Array {
		out.AppendRow(v, i)
		return
	}
	span := cut(spanAt(v, i), row, arg)
	for k := range span.Len {
		appendSlice(out.Child(0), v.Child(0), int(span.Start+k), row, arg+2)
	}
	out.EndNested()
}

func trim(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	spans, valid := make([]vector.Span, n), vector.ValidInAll(n, args...)
	for i := range spans {
		if !valid.IsValid(i) {
			continue
		}
		span, count := spanAt(args[0], i), uint32(vector.At[int32](args[1], i))
		if count > span.Len {
			return nil, sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", span.Len)
		}
		spans[i] = vector.Span{Start: span.Start, Len: span.Len - count}
	}
	return vector.OfArrays(spans, args[0].Child(0), valid), nil
}
