package cell

import (
	"bytes"
	"strconv"
)

const (
	// exactDigits is the length up to which any number is exact as a float.
	exactDigits = 15
	// printedDigits is the most that a program needs to print a float.
	printedDigits = 17
	// amountDigits is the length of a whole part from which cents are at the edge of a float's precision.
	amountDigits = 14
	// numericDigits is the most that a numeric holds.
	numericDigits = 38
)

// floatKeeps reports whether a float keeps the digits of a number without a sign, given those on each side of its point.
func floatKeeps(number, whole, fraction []byte) bool {
	// Programs disagree on the last of a float's digits, so that one is checked only where it could be money.
	if size := len(whole) + len(fraction); size <= exactDigits || size <= printedDigits && len(whole) < amountDigits {
		return true
	}
	var given, printed [64]byte
	digits := bytes.Trim(append(append(given[:0], whole...), fraction...), "0")
	if len(digits) <= exactDigits || len(digits) <= printedDigits && len(whole) < amountDigits {
		return true
	}
	value, err := strconv.ParseFloat(string(number), 64)
	for _, precision := range [...]int{-1, len(digits) - 1} {
		mantissa, _, _ := bytes.Cut(strconv.AppendFloat(printed[:0], value, 'e', precision, 64), []byte("e"))
		if err == nil && mantissa[0] == digits[0] && len(mantissa) > 2 && bytes.Equal(mantissa[2:], digits[1:]) {
			return true
		}
	}
	return false
}
