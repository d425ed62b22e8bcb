package pgbinary

import (
	"bytes"
	"encoding/binary"
	"math/big"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// A numeric is four 16-bit words (the number of groups, the power of 10,000 of the first,
// the sign and the scale) and then its groups of four digits, without zero groups at either end.
const (
	numericHeader = 8
	groupDigits   = 4
	groupBase     = 10_000

	signPositive      = 0x0000
	signNegative      = 0x4000
	signNaN           = 0xc000
	signInfinity      = 0xd000
	signMinusInfinity = 0xf000
)

func formatNumerics(v *vector.Vector) pgtext.Formatter {
	format := pgtext.NewFormatter(v, nil)
	var text []byte
	return func(dst []byte, row int) []byte {
		text = format(text[:0], row)
		return appendNumeric(dst, text)
	}
}

// appendNumeric regroups the digits of a numeric's text, and overwrites that.
func appendNumeric(dst, text []byte) []byte {
	sign := int16(signPositive)
	if text[0] == '-' {
		sign, text = signNegative, text[1:]
	}
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	digits := bytes.TrimLeft(append(whole, fraction...), "0")
	power := len(digits) - len(fraction) - 1 // Of ten, at the first digit.
	if len(digits) == 0 {
		power = 0
	}
	digits = bytes.TrimRight(digits, "0")

	// The shift and the mask round down, as a negative power needs.
	weight, missing := power>>2, groupDigits-1-(power&3)
	groups := 0
	if len(digits) > 0 {
		groups = (missing + len(digits) + groupDigits - 1) / groupDigits
	}
	dst = appendInt16(appendInt16(dst, int16(groups)), int16(weight))
	dst = appendInt16(appendInt16(dst, sign), int16(len(fraction)))
	for start := -missing; groups > 0; groups, start = groups-1, start+groupDigits {
		group := int16(0)
		for i := start; i < start+groupDigits; i++ {
			if group *= 10; i >= 0 && i < len(digits) {
				group += int16(digits[i] - '0')
			}
		}
		dst = appendInt16(dst, group)
	}
	return dst
}

func parseNumeric(data []byte, out *vector.Builder) error {
	if len(data) < numericHeader {
		return malformed(out.Type())
	}
	count, weight := int(binary.BigEndian.Uint16(data)), int(int16At(data[2:]))
	sign, scale := binary.BigEndian.Uint16(data[4:]), int(binary.BigEndian.Uint16(data[6:]))
	switch {
	case sign == signNaN || sign == signInfinity || sign == signMinusInfinity:
		_, err := decimal.Parse([]byte("NaN")) // Refused in the same words as in text.
		return err
	case len(data) != numericHeader+2*count, sign != signPositive && sign != signNegative, scale > decimal.MaxScale:
		return malformed(out.Type())
	}
	coefficient, base := new(big.Int), big.NewInt(groupBase)
	for groups := data[numericHeader:]; len(groups) > 0; groups = groups[2:] {
		group := int16At(groups)
		if group < 0 || group >= groupBase {
			return malformed(out.Type())
		}
		coefficient.Mul(coefficient, base).Add(coefficient, big.NewInt(int64(group)))
	}
	if sign == signNegative {
		coefficient.Neg(coefficient)
	}
	d, err := decimal.FromBig(decimal.Shift(coefficient, (weight+1-count)*groupDigits+scale), scale)
	vector.Append(out, d)
	return err
}
