package operators

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

// unscaled describes an operand that can be held as an int64 in units of 10^-scale.
type unscaled struct {
	typ           vector.Type // What to ask the caller for: a narrow numeric or a bigint.
	digits, scale int
}

// asUnscaled reports whether t is an integer or a narrow numeric, and describes it.
func asUnscaled(t vector.Type) (unscaled, bool) {
	switch t.Kind {
	case vector.Int2:
		t = vector.NumericOf(5, 0)
	case vector.Int4:
		t = vector.NumericOf(10, 0)
	case vector.Int8:
		return unscaled{typ: t, digits: 19}, true
	}
	return unscaled{t, int(t.Size), int(t.Scale)}, t.IsNarrow() && t.Scale >= 0 && t.Scale <= vector.MaxNarrowDigits
}

// digitsAt returns the digits that the operand has at a scale no lower than its own.
func (u unscaled) digitsAt(scale int) int { return u.digits + scale - u.scale }

func numericInfix(bind func(*function.Call) error) []function.Overload {
	return []function.Overload{bound(bind, vector.Numeric, vector.Numeric, vector.Numeric)}
}

// numericPrefix returns the overload of an operator that keeps its operand's digits and scale.
func numericPrefix(narrow loop[int64, int64, int64], wide func(decimal.Decimal) decimal.Decimal) []function.Overload {
	bindOnWide := bindWide(func(d, _ decimal.Decimal) (decimal.Decimal, error) { return wide(d), nil })
	return []function.Overload{bound(func(call *function.Call) error {
		if !call.Given[0].IsNarrow() {
			return bindOnWide(call)
		}
		call.Args[0], call.Result = call.Given[0], call.Given[0]
		call.NewKernel = narrow.kernels(call.Result)
		return nil
	}, vector.Numeric, vector.Numeric)}
}

// bindWide computes on decimals, where the work outweighs a call for each row.
func bindWide(compute func(a, b decimal.Decimal) (decimal.Decimal, error)) func(*function.Call) error {
	each := loopOf(func(out, a, b []decimal.Decimal) (err error) {
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = compute(a[i], b[i])
		}
		return err
	})
	return func(call *function.Call) error {
		call.NewKernel = each.kernels(call.Result)
		return nil
	}
}

// sign turns addition into subtraction: it is the 1 or -1 by which the right operand is multiplied.
type sign int64

// bindSum keeps the result narrow if no values of the operands' types can overflow that.
func (s sign) bindSum(call *function.Call) error {
	a, aFits := asUnscaled(call.Given[0])
	b, bFits := asUnscaled(call.Given[1])
	scale := max(a.scale, b.scale)
	digits := max(a.digitsAt(scale), b.digitsAt(scale)) + 1
	if !aFits || !bFits || digits > vector.MaxNarrowDigits {
		call.NewKernel = loopOf(s.wideSums).kernels(call.Result)
		return nil
	}
	call.Args[0], call.Args[1], call.Result = a.typ, b.typ, vector.NumericOf(digits, scale)
	sum := weightedSum(function.PowerOfTen(scale-a.scale), int64(s)*function.PowerOfTen(scale-b.scale))
	call.NewKernel = sum.kernels(call.Result)
	return nil
}

func (s sign) wideSums(out, a, b []decimal.Decimal) (err error) {
	const safe = 1 << 62 // Two magnitudes below this add up within an int64.
	a, b = a[:len(out)], b[:len(out)]
	for i := 0; i < len(out) && err == nil; i++ {
		x, xFits := a[i].Unscaled64()
		y, yFits := b[i].Unscaled64()
		switch {
		case xFits && yFits && a[i].Scale() == b[i].Scale() && max(x, y) < safe && min(x, y) > -safe:
			out[i] = decimal.FromInt64(x+int64(s)*y, a[i].Scale())
		case s < 0:
			out[i], err = decimal.Sub(a[i], b[i])
		default:
			out[i], err = decimal.Add(a[i], b[i])
		}
	}
	return err
}

func weightedSum(aWeight, bWeight int64) loop[int64, int64, int64] {
	return func(out, a, b []int64) error {
		a, b = a[:len(out)], b[:len(out)]
		for i := range out {
			out[i] = a[i]*aWeight + b[i]*bWeight
		}
		return nil
	}
}

// bindProduct leaves each operand that is an int64 as it is, even if the product is wide.
func bindProduct(call *function.Call) error {
	a, aFits := asUnscaled(call.Given[0])
	b, bFits := asUnscaled(call.Given[1])
	if aFits {
		call.Args[0] = a.typ
	}
	if bFits {
		call.Args[1] = b.typ
	}
	switch digits, scale := a.digits+b.digits, a.scale+b.scale; {
	case aFits && bFits && max(digits, scale) <= vector.MaxNarrowDigits:
		call.Result = vector.NumericOf(digits, scale)
		call.NewKernel = loopOf(narrowProducts).kernels(call.Result)
	case aFits && bFits:
		call.NewKernel = loopOf(addedScale(scale).wideningProducts).kernels(call.Result)
	case bFits:
		call.NewKernel = loopOf(addedScale(b.scale).mixedProducts).kernels(call.Result)
	case aFits:
		call.NewKernel = loopOf(addedScale(a.scale).mixedProducts).swapped().kernels(call.Result)
	default:
		return bindWide(decimal.Mul)(call)
	}
	return nil
}

// swapped returns the loop with its operands the other way round.
func (compute loop[A, B, R]) swapped() loop[B, A, R] {
	return func(out []R, b []B, a []A) error { return compute(out, a, b) }
}

func narrowProducts(out, a, b []int64) error {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] * b[i]
	}
	return nil
}

// addedScale is the scale that the int64 operands of a product give it. Its loops are methods
// because Go does not inline the calls within a closure once it has inlined the closure's maker.
type addedScale int

func (scale addedScale) wideningProducts(out []decimal.Decimal, a, b []int64) error {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = decimal.MulInt64(a[i], b[i], int(scale))
	}
	return nil
}

func (scale addedScale) mixedProducts(out, a []decimal.Decimal, b []int64) (err error) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		total := a[i].Scale() + int(scale)
		if small, fits := a[i].Unscaled64(); fits && total <= decimal.MaxScale {
			out[i] = decimal.MulInt64(small, b[i], total)
		} else if out[i], err = decimal.Mul(a[i], decimal.FromInt64(b[i], int(scale))); err != nil {
			return err
		}
	}
	return nil
}
