package decimal

import (
	"strconv"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Round returns d at the given scale, rounded half away from zero.
// A negative scale rounds to tens, hundreds and so on.
func (d Decimal) Round(scale int) (Decimal, error) {
	rounded, ok := d.rescale(scale, true)
	if !ok {
		return Decimal{}, ErrOverflow
	}
	return rounded, nil
}

// Trunc is Round towards zero.
func (d Decimal) Trunc(scale int) Decimal {
	truncated, _ := d.rescale(scale, false)
	return truncated
}

// Floor returns the greatest integer that is not above d.
func (d Decimal) Floor() Decimal {
	if d.scale == 0 {
		return d
	}
	m, inexact, _ := d.magnitude().shiftRight(int(d.scale))
	if inexact && d.isNegative() {
		m = m.add64(1)
	}
	return signed(m, d.isNegative(), 0)
}

// Ceil returns the least integer that is not below d.
func (d Decimal) Ceil() Decimal { return d.Neg().Floor().Neg() }

// TrimScale returns d without the zeros that end its fraction.
func (d Decimal) TrimScale() Decimal {
	for d.scale > 0 && !d.isSmall() {
		m, digit := d.magnitude().divMod64(10)
		if digit != 0 {
			return d
		}
		d = signed(m, d.isNegative(), int(d.scale)-1)
	}
	if d.scale == 0 {
		return d
	}
	unscaled, scale := int64(d.lo), int(d.scale)
	if unscaled == 0 {
		return Decimal{}
	}
	for scale > 0 && unscaled%10 == 0 {
		unscaled, scale = unscaled/10, scale-1
	}
	return FromInt64(unscaled, scale)
}

// Fit returns d as a numeric(precision, scale).
func (d Decimal) Fit(precision, scale int) (Decimal, error) {
	rounded, ok := d.rescale(scale, true)
	if !ok || rounded.Sign() != 0 && rounded.IntegerDigits() > precision-scale {
		return Decimal{}, FieldOverflow(precision, scale)
	}
	return rounded, nil
}

// FieldOverflow returns the error for a value that is too large for a numeric(precision, scale).
func FieldOverflow(precision, scale int) error {
	bound := "1"
	if precision != scale {
		bound = "10^" + strconv.Itoa(precision-scale)
	}
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").WithDetail(
		"A field with precision %d, scale %d must round to an absolute value less than %s.", precision, scale, bound)
}

// ToInt64 returns d rounded to an integer, and whether that fits.
func (d Decimal) ToInt64() (int64, bool) {
	rounded, _ := d.rescale(0, true)
	return rounded.Unscaled64()
}

func (d Decimal) rescale(scale int, round bool) (result Decimal, ok bool) {
	scale = min(max(scale, -MaxDigits-1), MaxScale)
	if scale >= int(d.scale) {
		if result, ok = d.widen(scale); !ok {
			result, _ = d.widen(MaxDigits - d.IntegerDigits())
		}
		return result, true
	}
	m, _, halfOrMore := d.magnitude().shiftRight(int(d.scale) - scale)
	if round && halfOrMore {
		m = m.add64(1)
	}
	if scale < 0 {
		m, _ = m.shiftLeft(-scale)
	}
	return signed(m, d.isNegative(), max(scale, 0)), m.less(powersOfTen[MaxDigits])
}
