package pgtext

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// ParseFloat reads a real or a double precision: bitSize is 32 or 64.
func ParseFloat(text []byte, bitSize int) (float64, error) {
	if bitSize == 64 {
		if x, ok := parseShortDecimal(text); ok {
			return x, nil
		}
	}
	kind := vector.Float8
	if bitSize == 32 {
		kind = vector.Float4
	}
	number := trimSpace(text)
	unsigned, _ := cutSign(number)
	if spells(unsigned, "nan") {
		return math.NaN(), nil
	}
	exponentMarks := "eE"
	if len(unsigned) > 1 && unsigned[1]|0x20 == 'x' {
		exponentMarks = "pP"
		if !bytes.ContainsAny(number, exponentMarks) { // Go wants the exponent that C leaves optional.
			number = append(bytes.Clone(number), "p0"...)
		}
	}
	x, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(number), len(number)), bitSize)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange), bytes.IndexByte(number, '_') >= 0:
		return 0, invalidSyntax(kind, text)
	case err != nil, x == 0 && !isZero(unsigned, exponentMarks):
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, excerpt(text), kind)
	}
	return x, nil
}

// isZero tells a number that is zero from one that is too small to hold.
func isZero(unsigned []byte, exponentMarks string) bool {
	rest := bytes.TrimLeft(unsigned, "0.xX")
	return len(rest) == 0 || bytes.ContainsAny(rest[:1], exponentMarks)
}

// parseShortDecimal reads up to 15 digits with perhaps a point. They and the power of ten
// are both exact as floats, so one division rounds correctly.
func parseShortDecimal(text []byte) (x float64, ok bool) {
	unsigned, negative := cutSign(text)
	if len(unsigned) > 15 {
		return 0, false
	}
	var digits int64
	point := -1
	for i, c := range unsigned {
		switch {
		case c-'0' <= 9:
			digits = digits*10 + int64(c-'0')
		case c == '.' && point < 0 && len(unsigned) > 1:
			point = i
		default:
			return 0, false
		}
	}
	if x = float64(digits); point >= 0 {
		x /= math.Pow10(len(unsigned) - point - 1)
	}
	if negative {
		x = -x
	}
	return x, len(unsigned) > 0
}

// AppendFloat appends the fewest digits that read back as x, a float of 32 or 64 bits.
func AppendFloat(dst []byte, x float64, bitSize int) []byte {
	plainFrom, plainBelow, significandBits := 1e-4, 1e15, 53
	if bitSize == 32 {
		plainFrom, plainBelow, significandBits = float64(float32(1e-4)), 1e6, 24
	}
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, "NaN"...)
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...)
	case size == 0, size >= plainFrom && size < plainBelow:
		return strconv.AppendFloat(dst, x, 'f', -1, bitSize)
	}
	// Go may choose digits that lie exactly between two floats. PostgreSQL then gives more.
	start := len(dst)
	for precision := -1; ; {
		dst = strconv.AppendFloat(dst[:start], x, 'e', precision, bitSize)
		digits, count, exponent := splitScientific(dst[start:])
		if !isHalfway(digits, exponent-count+1, significandBits) {
			return dst
		}
		precision = count
	}
}

// splitScientific takes apart a number such as -1.25e+07.
func splitScientific(text []byte) (digits uint64, count, exponent int) {
	mark := bytes.IndexByte(text, 'e')
	for _, c := range text[:mark] {
		if c-'0' <= 9 {
			digits, count = digits*10+uint64(c-'0'), count+1
		}
	}
	power, _ := ParseInt(text[mark+1:], 16) // What strconv wrote is well formed.
	return digits, count, int(power)
}

// isHalfway reports whether digits × 10^exponent is an integer with one more significant bit than a float has.
func isHalfway(digits uint64, exponent, significandBits int) bool {
	odd := digits >> bits.TrailingZeros64(digits)
	for ; exponent > 0 && bits.Len64(odd) <= significandBits; exponent-- {
		odd *= 5
	}
	return exponent == 0 && bits.Len64(odd) == significandBits+1
}
