// Package decimal is SQL's numeric, to 38 significant digits.
//
// Each value has a scale of its own, and results have the scales that PostgreSQL gives them.
// A result with more than 38 digits loses fractional digits, rounding half away from zero;
// one whose integer part is longer is an error. There is no NaN and no infinity.
//
// A Decimal is a plain value without pointers, so it is safe to copy and to share.
package decimal

import (
	"cmp"
	"math/bits"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	// MaxDigits is the greatest number of significant digits.
	MaxDigits = 38
	// MaxScale is the greatest number of digits after the point, leading zeros included.
	MaxScale = 16383
)

var (
	// ErrOverflow reports an integer part of more than MaxDigits digits.
	ErrOverflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format").
			WithHint("A numeric holds up to %d digits. Use double precision for larger values.", MaxDigits)
	// ErrDivisionByZero reports a divisor of zero.
	ErrDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")

	errNotFinite = sqlerr.Unsupported("NaN or infinity as a numeric").WithHint("Use double precision.")
)

// Decimal is coefficient × 10^-scale. The zero value is 0.
// Equal numbers may differ in scale, so compare them with Compare.
type Decimal struct {
	lo, hi uint64 // The coefficient, in two's complement.
	scale  int64
}

// FromInt64 returns unscaled × 10^-scale. The scale must not be negative.
func FromInt64(unscaled int64, scale int) Decimal {
	return Decimal{uint64(unscaled), uint64(unscaled >> 63), int64(scale)}
}

// MulInt64 returns a × b × 10^-scale, which always fits. The scale must not be negative.
func MulInt64(a, b int64, scale int) Decimal {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return Decimal{lo, hi - uint64(a>>63&b) - uint64(b>>63&a), int64(scale)}
}

// FromInt128 returns a two's complement coefficient times 10^-scale, for any scale.
func FromInt128(hi int64, lo uint64, scale int) (Decimal, error) {
	d := Decimal{lo, uint64(hi), int64(scale)}
	if uint(scale) <= MaxScale && d.fits() {
		return d, nil
	}
	return FromBig(d.Big(), scale)
}

// Coefficient returns d × 10^Scale in two's complement.
func (d Decimal) Coefficient() (hi int64, lo uint64) { return int64(d.hi), d.lo }

// Unscaled64 returns d × 10^Scale, and whether that fits in an int64.
func (d Decimal) Unscaled64() (int64, bool) { return int64(d.lo), d.isSmall() }

// Scale returns the number of digits after the point.
func (d Decimal) Scale() int { return int(d.scale) }

// IntegerDigits returns the number of digits before the point. Below 0.1 it is minus the
// number of zeros after the point. It means nothing for zero.
func (d Decimal) IntegerDigits() int { return d.magnitude().digits() - int(d.scale) }

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int {
	if d.lo|d.hi == 0 {
		return 0
	}
	return int(int64(d.hi)>>63) | 1
}

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	lo, borrow := bits.Sub64(0, d.lo, 0)
	return Decimal{lo, -d.hi - borrow, d.scale}
}

// Abs returns d without its sign.
func (d Decimal) Abs() Decimal {
	if d.isNegative() {
		return d.Neg()
	}
	return d
}

// Compare returns -1, 0 or 1 as a is below, equal to or above b.
func Compare(a, b Decimal) int {
	if a.scale != b.scale {
		return compareScaled(a, b)
	}
	if a.hi != b.hi {
		return cmp.Compare(int64(a.hi), int64(b.hi))
	}
	return cmp.Compare(a.lo, b.lo)
}

func compareScaled(a, b Decimal) int {
	x, y, ok := align(a, b)
	switch {
	case ok:
		return Compare(x, y)
	case a.scale < b.scale: // The one that could not be scaled up is the further from zero.
		return a.Sign()
	}
	return -b.Sign()
}

// Hash returns the same for equal numbers, whatever their scales. The caller mixes its bits.
func (d Decimal) Hash() uint64 {
	d = d.TrimScale()
	return d.lo ^ d.hi*0x9e3779b97f4a7c15 ^ uint64(d.scale)*0xd6e8feb86659fd93
}

func (d Decimal) isNegative() bool { return int64(d.hi) < 0 }

func (d Decimal) isSmall() bool { return d.hi == uint64(int64(d.lo)>>63) }

func (d Decimal) magnitude() uint128 {
	d = d.Abs()
	return uint128{d.hi, d.lo}
}

func (d Decimal) fits() bool { return d.magnitude().less(powersOfTen[MaxDigits]) }

func signed(magnitude uint128, negative bool, scale int) Decimal {
	d := Decimal{magnitude.lo, magnitude.hi, int64(scale)}
	if negative {
		return d.Neg()
	}
	return d
}

// widen returns d at a scale no lower than its own, if the digits fit.
func (d Decimal) widen(scale int) (Decimal, bool) {
	shift := scale - int(d.scale)
	if d.isSmall() && shift < maxDigits64 {
		return MulInt64(int64(d.lo), int64(powersOfTen[shift].lo), scale), true
	}
	m, ok := d.magnitude().shiftLeft(shift)
	return signed(m, d.isNegative(), scale), ok && m.less(powersOfTen[MaxDigits])
}

// align gives both the greater of their scales, if the digits fit.
func align(a, b Decimal) (x, y Decimal, ok bool) {
	if a.scale < b.scale {
		a, ok = a.widen(int(b.scale))
	} else {
		b, ok = b.widen(int(a.scale))
	}
	return a, b, ok
}
