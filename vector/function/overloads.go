package function

import "github.com/flowsql/flowsql/vector"

// Signature returns an overload over plain kinds, whose kernel keeps no state.
func Signature(kernel Kernel, result vector.Kind, args ...vector.Kind) Overload {
	return Stateful(func() Kernel { return kernel }, result, args...)
}

// Stateful returns an overload over plain kinds, with a kernel of its own for each worker.
func Stateful(newKernel func() Kernel, result vector.Kind, args ...vector.Kind) Overload {
	overload := Overload{Result: Is(result), Bind: func(call *Call) error {
		call.NewKernel = newKernel
		return nil
	}}
	for _, arg := range args {
		overload.Args = append(overload.Args, Is(arg))
	}
	return overload
}

// Row is the place in a batch at which a PerRow function reads its arguments.
type Row struct {
	*Context
	Args  []*vector.Vector
	Index int
}

// Arg returns argument i of the row.
func Arg[T vector.Value](row *Row, i int) T { return vector.At[T](row.Args[i], row.Index) }

// Bytes returns argument i of the row, a string.
func (r *Row) Bytes(i int) []byte { return r.Args[i].Bytes(r.Index) }

// IsNull reports whether argument i of the row is NULL.
func (r *Row) IsNull(i int) bool { return r.Args[i].IsNull(r.Index) }

// PerRow makes a kernel of a function that appends one value or NULL to out, and is called for
// each row without a NULL argument. It suits functions whose own work outweighs a call.
func PerRow(result vector.Type, compute func(row *Row, out *vector.Builder) error) Kernel {
	return perRow(result, false, compute)
}

// PerRowWithNulls is PerRow for a function that is also called with NULL arguments.
func PerRowWithNulls(result vector.Type, compute func(row *Row, out *vector.Builder) error) Kernel {
	return perRow(result, true, compute)
}

func perRow(result vector.Type, seesNulls bool, compute func(*Row, *vector.Builder) error) Kernel {
	return func(ctx *Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		var valid vector.Bitmap
		if !seesNulls {
			valid = vector.ValidInAll(n, args...)
		}
		out, row := vector.NewBuilder(result), &Row{Context: ctx, Args: args}
		for row.Index = 0; row.Index < n; row.Index++ {
			if !valid.IsValid(row.Index) {
				out.AppendNull()
			} else if err := compute(row, out); err != nil {
				return nil, err
			}
		}
		return out.Vector(), nil
	}
}

// Unary returns the overload of a function of one fixed-width value.
func Unary[A, R vector.Value](a, result vector.Kind, compute func(A) (R, error)) Overload {
	return Signature(func(_ *Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		x, xMask := vector.Values[A](args[0]), args[0].Mask()
		out, valid := make([]R, n), vector.ValidInAll(n, args...)
		var err error
		for i := 0; i < n && err == nil; i++ {
			if valid.IsValid(i) {
				out[i], err = compute(x[i&xMask])
			}
		}
		return vector.Of(result.Type(), out, valid), err
	}, result, a)
}

// Binary returns the overload of a function of two fixed-width values.
func Binary[A, B, R vector.Value](a, b, result vector.Kind, compute func(A, B) (R, error)) Overload {
	return Signature(func(_ *Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		x, xMask := vector.Values[A](args[0]), args[0].Mask()
		y, yMask := vector.Values[B](args[1]), args[1].Mask()
		out, valid := make([]R, n), vector.ValidInAll(n, args...)
		var err error
		for i := 0; i < n && err == nil; i++ {
			if valid.IsValid(i) {
				out[i], err = compute(x[i&xMask], y[i&yMask])
			}
		}
		return vector.Of(result.Type(), out, valid), err
	}, result, a, b)
}
