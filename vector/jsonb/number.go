package jsonb

import (
	"bytes"
	"cmp"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// The digits that PostgreSQL's numeric, and so a jsonb number, can have on each side of the point.
const (
	maxWholeDigits    = 131072
	maxFractionDigits = 16383
)

// number is a JSON number taken apart.
type number struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

// splitNumber reports whether all of text is a number by JSON's grammar.
func splitNumber(text []byte) (n number, ok bool) {
	text, n.negative = bytes.CutPrefix(text, []byte("-"))
	if n.whole, text = cutDigits(text); len(n.whole) == 0 || len(n.whole) > 1 && n.whole[0] == '0' {
		return n, false
	}
	if len(text) > 0 && text[0] == '.' {
		if n.fraction, text = cutDigits(text[1:]); len(n.fraction) == 0 {
			return n, false
		}
	}
	if len(text) < 2 || text[0]|0x20 != 'e' {
		return n, len(text) == 0
	}
	sign := text[1]
	if sign == '+' || sign == '-' {
		text = text[1:]
	}
	digits, rest := cutDigits(text[1:])
	for _, digit := range digits {
		n.exponent = min(10*n.exponent+int(digit-'0'), MaxSize/2)
	}
	if sign == '-' {
		n.exponent = -n.exponent
	}
	return n, len(digits) > 0 && len(rest) == 0
}

// digit returns the i-th digit as written, with zeros on either side without end.
func (n *number) digit(i int) byte {
	switch {
	case i < 0 || i >= len(n.whole)+len(n.fraction):
		return '0'
	case i < len(n.whole):
		return n.whole[i]
	}
	return n.fraction[i-len(n.whole)]
}

// appendAsNumeric prints the number without an exponent, keeping its digits after the point.
func (n *number) appendAsNumeric(dst []byte) ([]byte, error) {
	point, scale := len(n.whole)+n.exponent, max(len(n.fraction)-n.exponent, 0)
	first, written := 0, len(n.whole)+len(n.fraction)
	for first < written && n.digit(first) == '0' {
		first++
	}
	if first == written {
		first = point
	} else if n.negative {
		dst = append(dst, '-')
	}
	if point-first > maxWholeDigits || scale > maxFractionDigits {
		return dst, sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	}
	for i := min(first, point-1); i < point+scale; i++ {
		if i == point {
			dst = append(dst, '.')
		}
		dst = append(dst, n.digit(i))
	}
	return dst, nil
}

// withoutTrailingZeros returns the one spelling that all equal jsonb numbers share.
func withoutTrailingZeros(text []byte) []byte {
	if bytes.IndexByte(text, '.') < 0 {
		return text
	}
	return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
}

// compareNumbers compares two jsonb numbers, which have no exponent and no leading zeros.
func compareNumbers(a, b []byte) int {
	a, aNegative := bytes.CutPrefix(a, []byte("-"))
	b, bNegative := bytes.CutPrefix(b, []byte("-"))
	switch {
	case aNegative && bNegative:
		a, b = b, a
	case aNegative:
		return -1
	case bNegative:
		return 1
	}
	aWhole, _ := cutDigits(a)
	bWhole, _ := cutDigits(b)
	return cmp.Or(cmp.Compare(len(aWhole), len(bWhole)), bytes.Compare(withoutTrailingZeros(a), withoutTrailingZeros(b)))
}
