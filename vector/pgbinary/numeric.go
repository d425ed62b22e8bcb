package pgbinary

import (
	"bytes"
	"encoding/binary"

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

// newNumericParser goes by way of the text, whose parser knows the type's limits.
func newNumericParser(t vector.Type) Parser {
	parseText := pgtext.NewParser(t, nil)
	var text []byte
	return func(data []byte, out *vector.Builder) error {
		var ok bool
		if text, ok = appendNumericText(text[:0], data); !ok {
			return malformed(t)
		}
		return parseText(text, out)
	}
}

func appendNumericText(text, data []byte) (_ []byte, ok bool) {
	if len(data) < numericHeader {
		return text, false
	}
	count, weight := int(binary.BigEndian.Uint16(data)), int(int16At(data[2:]))
	sign, scale := binary.BigEndian.Uint16(data[4:]), int(binary.BigEndian.Uint16(data[6:]))
	switch {
	case sign == signNaN || sign == signInfinity || sign == signMinusInfinity:
		return append(text, "NaN"...), true
	case len(data) != numericHeader+2*count, sign != signPositive && sign != signNegative, scale > decimal.MaxScale:
		return text, false
	case sign == signNegative:
		text = append(text, '-')
	}
	groups := data[numericHeader:]
	for i := range count {
		if binary.BigEndian.Uint16(groups[2*i:]) >= groupBase {
			return text, false
		}
	}
	appendGroup := func(i int) {
		var group uint16
		if i >= 0 && i < count {
			group = binary.BigEndian.Uint16(groups[2*i:])
		}
		text = append(text, '0'+byte(group/1000), '0'+byte(group/100%10), '0'+byte(group/10%10), '0'+byte(group%10))
	}
	text = append(text, '0')
	for i := range weight + 1 {
		appendGroup(i)
	}
	text = append(text, '.')
	end := len(text) + scale // Digits beyond the scale are cut off.
	for i := weight + 1; len(text) < end; i++ {
		appendGroup(i)
	}
	return text[:end], true
}
