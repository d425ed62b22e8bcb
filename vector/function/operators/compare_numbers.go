package operators

import (
	"math"
	"math/bits"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

type number interface{ integer | float }

// isNaN compiles to nothing for integers.
func isNaN[T number](x T) bool { return x != x }

// compareNumbers puts each relation as one of three tests, or its negation. The loops have no
// branch that depends on the order, and the tests are written so that NaN is above every number.
func compareNumbers[T number](out []bool, a, b *vector.Vector, r relation) {
	x, y := vector.Values[T](a), vector.Values[T](b)
	if b.IsConstant() && !isNaN(y[0]) {
		compareWithConstant(out, x, y[0], r)
		return
	}
	switch y = vector.Values[T](b.Flatten(len(out))); {
	case r.ignoresOrder():
		areEqual(out, x, y, !r.equal)
	case r.equal == r.above:
		areBelow(out, x, y, r.equal)
	default:
		areBelow(out, y, x, r.equal)
	}
}

func compareWithConstant[T number](out []bool, a []T, constant T, r relation) {
	a = a[:len(out)]
	switch {
	case r.ignoresOrder():
		for i, x := range a {
			out[i] = (x == constant) != r.above
		}
	case r.equal == r.above:
		for i, x := range a {
			out[i] = (x < constant) != r.above
		}
	default:
		for i, x := range a {
			out[i] = (x <= constant) != r.above
		}
	}
}

func areEqual[T number](out []bool, a, b []T, negate bool) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if isNaN(a[i]) {
			out[i] = isNaN(b[i]) != negate
		} else {
			out[i] = (a[i] == b[i]) != negate
		}
	}
}

func areBelow[T number](out []bool, a, b []T, negate bool) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = (isNaN(a[i]) || a[i] >= b[i]) == negate
	}
}

// bindNumerics keeps integers and narrow numerics in int64s. The operands of = always get
// one layout and one scale, so that a join or an IN list can hash them.
func (r relation) bindNumerics(call *function.Call) error {
	a, aFits := asUnscaled(call.Given[0])
	b, bFits := asUnscaled(call.Given[1])
	scale := max(a.scale, b.scale)
	aAligned, aAligns := a.at(scale)
	bAligned, bAligns := b.at(scale)
	compare := compareDecimals
	switch {
	case !aFits || !bFits:
	case aAligns && bAligns:
		call.Args[0], call.Args[1], compare = aAligned, bAligned, compareNumbers[int64]
	case r != relation{equal: true}:
		call.Args[0], call.Args[1], compare = a.typ, b.typ, compareRescaled
	}
	call.NewKernel = stateless(r.kernel(compare))
	return nil
}

// at returns a type that holds the operand in an int64 at a scale no lower than its own, if there is one.
func (u unscaled) at(scale int) (vector.Type, bool) {
	if scale == u.scale {
		return u.typ, true
	}
	t := vector.NumericOf(u.digitsAt(scale), scale)
	return t, t.IsNarrow()
}

func compareRescaled(out []bool, a, b *vector.Vector, r relation) {
	scale := max(a.Type().Scale, b.Type().Scale)
	compareNumbers[int64](out, saturatedAt(a, scale), saturatedAt(b, scale), r)
}

// saturatedAt scales values up. Those that would overflow stop beyond any narrow numeric,
// which is what they are compared with.
func saturatedAt(v *vector.Vector, scale int32) *vector.Vector {
	if scale == v.Type().Scale {
		return v
	}
	factor := function.PowerOfTen(int(scale - v.Type().Scale))
	most := math.MaxInt64 / factor
	scaled, out := vector.Make[int64](vector.Int8.Type(), v.Len())
	for i, x := range vector.Values[int64](v) {
		out[i] = min(max(x, -most), most) * factor
	}
	if v.IsConstant() {
		return scaled.AsConstant()
	}
	return scaled
}

func compareDecimals(out []bool, a, b *vector.Vector, r relation) {
	x, y, mask := vector.Values[decimal.Decimal](a)[:len(out)], vector.Values[decimal.Decimal](b), b.Mask()
	if b.IsConstant() {
		// A column's values mostly share one scale, and equal scales compare fastest.
		if aligned, err := y[0].Round(x[0].Scale()); err == nil && decimal.Compare(aligned, y[0]) == 0 {
			y = []decimal.Decimal{aligned}
		}
	}
	outcomes := [4]bool{r.equal, r.above, r.below}
	for i, p := range x {
		q := y[i&mask]
		if p.Scale() != q.Scale() {
			out[i] = r.holds(decimal.Compare(p, q))
			continue
		}
		out[i] = outcomes[isLess(p, q)<<1&2|isLess(q, p)&1]
	}
}

// isLess returns 1 if a's coefficient is below b's, and otherwise 0, without a branch.
func isLess(a, b decimal.Decimal) uint64 {
	aHigh, aLow := a.Coefficient()
	bHigh, bLow := b.Coefficient()
	_, borrow := bits.Sub64(aLow, bLow, 0)
	_, borrow = bits.Sub64(uint64(aHigh)^1<<63, uint64(bHigh)^1<<63, borrow)
	return borrow
}
