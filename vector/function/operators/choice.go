package operators

import (
	"strings"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

func choices() []function.Function {
	variadic := func(name, summary string, result function.Pattern, bind func(*function.Call) error) function.Function {
		return function.Function{Name: name, Category: comparisonCategory, Summary: summary, Overloads: []function.Overload{
			{Args: []function.Pattern{function.Any}, Variadic: true, Result: result, SeesNulls: true, Bind: bind},
		}}
	}
	return []function.Function{
		variadic("greatest", "Returns the greatest argument that is not NULL.", function.Any, bindFirstIn(vector.Order{Descending: true})),
		variadic("least", "Returns the least argument that is not NULL.", function.Any, bindFirstIn(vector.Order{})),
		variadic("num_nulls", "Counts the arguments that are NULL.", function.Is(vector.Int4), bindCount(true)),
		variadic("num_nonnulls", "Counts the arguments that are not NULL.", function.Is(vector.Int4), bindCount(false)),
	}
}

// bindFirstIn picks the argument that sorts first. It finds the common type itself,
// since PostgreSQL's error for want of one is not that of a missing function.
func bindFirstIn(order vector.Order) func(*function.Call) error {
	return func(call *function.Call) error {
		common, found := function.CommonType(call.Given)
		if !found {
			return function.Unmatched(strings.ToUpper(call.Function.Name), call.Given)
		}
		for i := range call.Args {
			call.Args[i] = common
		}
		call.Result = common
		call.NewKernel = stateless(func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
			first := args[0].Flatten(n)
			for _, arg := range args[1:] {
				first = firstOf(first, arg.Flatten(n), order)
			}
			return first, nil
		})
		return requireOrder(common)
	}
}

func firstOf(a, b *vector.Vector, order vector.Order) *vector.Vector {
	if a.Validity() == nil && b.Validity() == nil {
		switch a.Type().Layout() {
		case vector.Int32s:
			return firstOfIntegers[int32](a, b, order)
		case vector.Int64s:
			return firstOfIntegers[int64](a, b, order)
		}
	}
	compare, rows := vector.Compare(a, b, order), vector.Sequence(0, a.Len())
	for i := range rows {
		if compare(i, i) > 0 {
			rows[i] += uint32(len(rows))
		}
	}
	both := vector.NewBuilder(a.Type())
	both.AppendVector(a)
	both.AppendVector(b)
	return both.Take(rows)
}

func firstOfIntegers[T integer](a, b *vector.Vector, order vector.Order) *vector.Vector {
	first, out := vector.Make[T](a.Type(), a.Len())
	x, y := vector.Values[T](a)[:len(out)], vector.Values[T](b)[:len(out)]
	var flip T // Inverting the bits reverses the order.
	if order.Descending {
		flip = -1
	}
	for i := range out {
		out[i] = min(x[i]^flip, y[i]^flip) ^ flip
	}
	return first
}

func bindCount(nulls bool) func(*function.Call) error {
	return func(call *function.Call) error {
		call.NewKernel = stateless(func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
			out, counts := vector.Make[int32](vector.Int4.Type(), n)
			for _, arg := range args {
				for i := range counts {
					if arg.IsNull(i) == nulls {
						counts[i]++
					}
				}
			}
			return out, nil
		})
		return nil
	}
}
