package decimal

import (
	"math/big"
	"math/bits"
)

// Add returns a + b, at the greater of their scales.
func Add(a, b Decimal) (Decimal, error) {
	x, y, ok := a, b, true
	if a.scale != b.scale {
		x, y, ok = align(a, b)
	}
	lo, carry := bits.Add64(x.lo, y.lo, 0)
	sum := Decimal{lo, x.hi + y.hi + carry, x.scale}
	// A sum that wraps around lands further from zero than 10^38, so one test serves for both.
	if ok && (sum.isSmall() || sum.fits()) {
		return sum, nil
	}
	p, q, scale := alignBig(a, b)
	return FromBig(p.Add(p, q), scale)
}

// TryAdd is the usual case of Add, small enough to be inlined in a loop: it adds x to d if their
// scales are equal and the sum is far from overflowing. Otherwise it leaves d as it is.
func (d *Decimal) TryAdd(x Decimal) bool {
	lo, carry := bits.Add64(d.lo, x.lo, 0)
	hi := d.hi + x.hi + carry
	if d.scale != x.scale || (hi+1<<62)>>63 != 0 {
		return false
	}
	d.lo, d.hi = lo, hi
	return true
}

// Sub returns a - b, at the greater of their scales.
func Sub(a, b Decimal) (Decimal, error) { return Add(a, b.Neg()) }

// Mul returns a × b, at the sum of their scales.
func Mul(a, b Decimal) (Decimal, error) {
	if scale := int(a.scale + b.scale); scale <= MaxScale {
		if a.isSmall() && b.isSmall() {
			return MulInt64(int64(a.lo), int64(b.lo), scale), nil
		}
		if m, ok := a.magnitude().mul(b.magnitude()); ok && m.less(powersOfTen[MaxDigits]) {
			return signed(m, a.isNegative() != b.isNegative(), scale), nil
		}
	}
	return FromBig(new(big.Int).Mul(a.Big(), b.Big()), int(a.scale+b.scale))
}

// Div returns a / b, to at least 16 significant digits and at no lower a scale than either.
func Div(a, b Decimal) (Decimal, error) {
	x, y := a.magnitude(), b.magnitude()
	if y.isZero() {
		return Decimal{}, ErrDivisionByZero
	}
	scale := quotientScale(leadOf(x, int(a.scale)), leadOf(y, int(b.scale)), int(max(a.scale, b.scale)))
	if shift := scale - int(a.scale-b.scale); y.hi == 0 && shift >= 0 {
		if x, ok := x.shiftLeft(shift); ok {
			q, remainder := x.divMod64(y.lo)
			if remainder >= y.lo-remainder {
				q = q.add64(1)
			}
			if q.less(powersOfTen[MaxDigits]) {
				return signed(q, a.isNegative() != b.isNegative(), scale), nil
			}
		}
	}
	return FromRatio(a.Big(), b.Big(), int(a.scale-b.scale), scale)
}

// Mod returns the remainder of a / b truncated, with the sign of a and the greater of their scales.
func Mod(a, b Decimal) (Decimal, error) {
	if b.Sign() == 0 {
		return Decimal{}, ErrDivisionByZero
	}
	if x, y, ok := align(a, b); ok && y.magnitude().hi == 0 {
		_, remainder := x.magnitude().divMod64(y.magnitude().lo)
		return signed(uint128{lo: remainder}, a.isNegative(), int(x.scale)), nil
	}
	p, q, scale := alignBig(a, b)
	return FromBig(p.Rem(p, q), scale)
}

// lead is a number's first digit in base 10,000, and that digit's exponent.
// PostgreSQL holds numerics in that base, which shows in the scales of its quotients.
type lead struct {
	digit  uint64
	weight int
}

func leadOf(m uint128, scale int) lead {
	if m.isZero() {
		return lead{}
	}
	weight := (m.digits() - scale - 1) >> 2
	if below := 4*weight + scale; below > 0 {
		m, _, _ = m.shiftRight(below)
	} else {
		m.lo *= powersOfTen[-below].lo
	}
	return lead{m.lo, weight}
}

func quotientScale(dividend, divisor lead, least int) int {
	const significantDigits, greatestScale = 16, 1000
	weight := dividend.weight - divisor.weight
	if dividend.digit <= divisor.digit {
		weight--
	}
	return min(max(significantDigits-4*weight, least), greatestScale)
}
