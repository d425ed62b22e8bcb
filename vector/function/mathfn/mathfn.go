// Package mathfn holds PostgreSQL's mathematical functions, its templates for numbers,
// and generate_series over numbers.
//
// Numeric results have PostgreSQL's scales. Powers, logarithms and angles of floats are worked
// out in twice the precision and then rounded, because Go's own differ from a C library's in
// the last digit often enough to show. Kernels keep no state that goroutines share.
package mathfn

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

// Functions returns the functions and operators.
func Functions() []function.Function {
	return slices.Concat(
		roundingFunctions(), integerFunctions(), powerFunctions(), angleFunctions(), hyperbolicFunctions(),
		bucketFunctions(), templateFunctions(), seriesFunctions(),
	)
}

func define(name, summary string, overloads ...function.Overload) function.Function {
	return function.Function{Name: name, Category: "Mathematics", Summary: summary, Overloads: overloads}
}

func alias(f function.Function, names ...string) function.Function {
	f.Aliases = names
	return f
}

// mapped returns the overload of a cheap function that cannot fail, so that NULLs need no test.
func mapped[A, R vector.Value](arg, result vector.Kind, compute func(A) R) function.Overload {
	return function.Signature(func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		values, mask, out := vector.Values[A](args[0]), args[0].Mask(), make([]R, n)
		for i := range out {
			out[i] = compute(values[i&mask])
		}
		return vector.Of(result.Type(), out, vector.ValidInAll(n, args...)), nil
	}, result, arg)
}

func ofFloat(compute func(float64) (float64, error)) function.Overload {
	return function.Unary(vector.Float8, vector.Float8, compute)
}

func ofFloats(compute func(x, y float64) (float64, error)) function.Overload {
	return function.Binary(vector.Float8, vector.Float8, vector.Float8, compute)
}

func ofNumeric(compute func(decimal.Decimal) (decimal.Decimal, error)) function.Overload {
	return function.Unary(vector.Numeric, vector.Numeric, compute)
}

func ofNumerics(compute func(x, y decimal.Decimal) (decimal.Decimal, error)) function.Overload {
	return function.Binary(vector.Numeric, vector.Numeric, vector.Numeric, compute)
}

// perRow returns the overload of a function that appends each row's result to a column.
func perRow(compute func(*function.Row, *vector.Builder) error, result vector.Kind, args ...vector.Kind) function.Overload {
	return function.Signature(function.PerRow(result.Type(), compute), result, args...)
}

func whole(n int64) decimal.Decimal { return decimal.FromInt64(n, 0) }
