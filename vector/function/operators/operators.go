// Package operators has arithmetic on numbers, the comparisons of every type, and the few
// functions that belong to no one type: greatest, least, and those that read settings.
//
// A kernel chooses its loop once per batch. The loop runs over all rows, those under a NULL too,
// and only if it fails is it run again over the rest. Results are new memory that the caller owns;
// a kernel keeps scratch space, so it belongs to one goroutine.
package operators

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// Functions returns the package's operators and functions.
func Functions() []function.Function {
	return slices.Concat(arithmetic(), bitwise(), comparisons(), choices(), settings(), sequences())
}

// loop computes each out[i] from a[i] and b[i]. The loop of a unary operator ignores b.
type loop[A, B, R vector.Value] func(out []R, a []A, b []B) error

// loopOf spares its caller the type arguments.
func loopOf[A, B, R vector.Value](compute loop[A, B, R]) loop[A, B, R] { return compute }

// kernels returns a maker of kernels that run the loop.
func (compute loop[A, B, R]) kernels(result vector.Type) func() function.Kernel {
	return func() function.Kernel {
		var (
			left  repeater[A]
			right repeater[B]
		)
		return func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
			a, b := left.values(args[0], n), right.values(args[len(args)-1], n)
			out, valid := make([]R, n), vector.ValidInAll(n, args...)
			err := compute(out, a, b)
			if err != nil && valid != nil {
				err = compute.skippingNulls(out, a, b, valid)
			}
			if err != nil {
				return nil, err
			}
			return vector.Of(result, out, valid), nil
		}
	}
}

// skippingNulls runs the loop over each stretch of valid rows.
func (compute loop[A, B, R]) skippingNulls(out []R, a []A, b []B, valid vector.Bitmap) error {
	for from := 0; from < len(out); from++ {
		to := from
		for to < len(out) && valid.IsValid(to) {
			to++
		}
		if err := compute(out[from:to], a[from:to], b[from:to]); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// repeater turns a constant into a slice that it keeps from batch to batch. Reading that
// costs next to nothing, and lets one loop serve flat and constant operands on either side.
type repeater[T vector.Value] struct {
	constant *vector.Vector
	repeated []T
}

func (r *repeater[T]) values(v *vector.Vector, n int) []T {
	if !v.IsConstant() {
		return vector.Values[T](v)[:n]
	}
	if v != r.constant || len(r.repeated) < n {
		r.constant, r.repeated = v, slices.Grow(r.repeated[:0], n)[:n]
		value := vector.At[T](v, 0)
		for i := range r.repeated {
			r.repeated[i] = value
		}
	}
	return r.repeated[:n]
}

// infix returns the overload of an operator whose operands and result are of one kind.
func infix[T vector.Value](kind vector.Kind, compute loop[T, T, T]) function.Overload {
	return function.Stateful(compute.kernels(kind.Type()), kind, kind, kind)
}

// prefix returns the overload of an operator whose operand and result are of one kind.
func prefix[T vector.Value](kind vector.Kind, compute loop[T, T, T]) function.Overload {
	return function.Stateful(compute.kernels(kind.Type()), kind, kind)
}

// bound returns an overload over plain kinds whose types and kernel are settled call by call.
func bound(bind func(*function.Call) error, result vector.Kind, args ...vector.Kind) function.Overload {
	overload := function.Signature(nil, result, args...)
	overload.Bind = bind
	return overload
}

// withMixedFloats adds to an overload for two doubles those for a real and a double.
// They are why an integer or a numeric meets a real in double precision.
func withMixedFloats(doubles function.Overload) []function.Overload {
	widen := func(call *function.Call) error {
		call.Args[0], call.Args[1] = vector.Float8.Type(), vector.Float8.Type()
		return doubles.Bind(call)
	}
	result := doubles.Result.Kind()
	return []function.Overload{
		doubles, bound(widen, result, vector.Float4, vector.Float8), bound(widen, result, vector.Float8, vector.Float4),
	}
}

// stateless makes every worker share one kernel.
func stateless(kernel function.Kernel) func() function.Kernel {
	return func() function.Kernel { return kernel }
}
