package decimal

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Parse reads a number with an optional sign, point and exponent, and space around it.
func Parse(text []byte) (Decimal, error) {
	if unscaled, scale, ok := parsePlain(text); ok {
		return FromInt64(unscaled, scale), nil
	}
	number, negative := cutSign(bytes.Trim(text, " \t\n\r\v\f"))
	m, rest, ok := scanMantissa(number)
	if ok && len(rest) > 0 {
		var exponent int
		exponent, ok = parseExponent(rest)
		m.scale -= exponent
	}
	if ok {
		return m.decimal(negative)
	}
	if slices.Contains([]string{"nan", "inf", "infinity"}, strings.ToLower(string(number))) {
		return Decimal{}, errNotFinite
	}
	return Decimal{}, sqlerr.New(sqlerr.InvalidTextRepresentation,
		`invalid input syntax for type numeric: "%s"`, string(text))
}

// ParseNarrow reads a numeric(precision, scale) of up to 18 digits, in units of 10^-scale.
func ParseNarrow(text []byte, precision, scale int) (int64, error) {
	if unscaled, given, ok := parsePlain(text); ok && given <= scale && scale-given <= precision {
		if max(unscaled, -unscaled) < int64(powersOfTen[precision-(scale-given)].lo) {
			return unscaled * int64(powersOfTen[scale-given].lo), nil
		}
	}
	d, err := Parse(text)
	if err == nil {
		d, err = d.Fit(precision, scale)
	}
	return int64(d.lo), err
}

// parsePlain reads the usual kind of number: up to 18 digits, a point and a minus sign.
func parsePlain(text []byte) (unscaled int64, scale int, ok bool) {
	text, negative := cutSign(text)
	digits, point := len(text), -1
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			unscaled = unscaled*10 + int64(c-'0')
		case c == '.' && point < 0:
			point, scale, digits = i, len(text)-i-1, digits-1
		default:
			return 0, 0, false
		}
	}
	if negative {
		unscaled = -unscaled
	}
	return unscaled, scale, digits > 0 && digits < maxDigits64
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// mantissa is the first MaxDigits significant digits of a number being read.
type mantissa struct {
	magnitude uint128
	scale     int
	roundsUp  bool // Whether the digits that did not fit are half a unit or more.
}

func scanMantissa(text []byte) (m mantissa, rest []byte, ok bool) {
	var afterPoint, full bool
	for i, c := range text {
		if c == '.' && !afterPoint {
			afterPoint = true
			continue
		}
		if c-'0' > 9 {
			return m, text[i:], ok
		}
		ok = true
		if afterPoint {
			m.scale++
		}
		if m.magnitude.less(powersOfTen[MaxDigits-1]) {
			m.magnitude, _ = m.magnitude.mul64(10)
			m.magnitude = m.magnitude.add64(uint64(c - '0'))
			continue
		}
		m.scale--
		if !full {
			full, m.roundsUp = true, c >= '5'
		}
	}
	return m, nil, ok
}

func parseExponent(text []byte) (exponent int, ok bool) {
	const beyondAnyScale = 1 << 26
	digits, negative := cutSign(text[1:])
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		exponent = min(exponent*10+int(c-'0'), beyondAnyScale)
	}
	if negative {
		exponent = -exponent
	}
	return exponent, len(digits) > 0 && text[0]|0x20 == 'e'
}

func (m mantissa) decimal(negative bool) (Decimal, error) {
	if m.roundsUp {
		if m.magnitude = m.magnitude.add64(1); m.magnitude == powersOfTen[MaxDigits] {
			m.magnitude, m.scale = powersOfTen[MaxDigits-1], m.scale-1
		}
	}
	magnitude, ok := m.magnitude.shiftLeft(max(-m.scale, 0))
	if !ok || !magnitude.less(powersOfTen[MaxDigits]) || m.scale > MaxScale {
		return Decimal{}, ErrOverflow
	}
	return signed(magnitude, negative, max(m.scale, 0)), nil
}

// Append appends d with all the digits of its scale, and no exponent.
func (d Decimal) Append(dst []byte) []byte {
	var buffer [MaxDigits + 2]byte
	at, m := len(buffer), d.magnitude()
	for m.hi != 0 {
		var digit uint64
		m, digit = m.divMod64(10)
		at--
		buffer[at] = '0' + byte(digit)
	}
	for rest := m.lo; rest != 0; rest /= 10 {
		at--
		buffer[at] = '0' + byte(rest%10)
	}
	if d.isNegative() {
		dst = append(dst, '-')
	}
	digits := buffer[at:]
	whole := len(digits) - int(d.scale)
	if whole > 0 {
		dst, digits = append(dst, digits[:whole]...), digits[whole:]
	} else {
		dst = append(dst, '0')
	}
	if d.scale > 0 {
		dst = append(dst, '.')
	}
	for range -whole {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// String returns what Append appends.
func (d Decimal) String() string { return string(d.Append(nil)) }

// AppendNarrow appends unscaled × 10^-scale. The scale must not be negative.
func AppendNarrow(dst []byte, unscaled int64, scale int) []byte {
	return FromInt64(unscaled, scale).Append(dst)
}

// Float64 returns the float that is nearest to d.
func (d Decimal) Float64() float64 {
	// When both are exact as floats, one division rounds correctly.
	if m := d.magnitude(); m.hi == 0 && m.lo <= 1<<53 && d.scale <= 22 {
		return float64(int64(d.lo)) / math.Pow10(int(d.scale))
	}
	var buffer [2 * MaxDigits]byte
	x, _ := strconv.ParseFloat(string(d.Append(buffer[:0])), 64) // No Decimal is too large.
	return x
}

// FromFloat returns x to the digits that a float of its size is sure of: 6 of 32 bits, or 15 of 64.
func FromFloat(x float64, bitSize int) (Decimal, error) {
	digits := 15
	if bitSize == 32 {
		digits = 6
	}
	var buffer [32]byte
	d, err := Parse(strconv.AppendFloat(buffer[:0], x, 'e', digits-1, 64))
	return d.TrimScale(), err
}
