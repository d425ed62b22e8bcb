package mathfn

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/vector/decimal"
)

func appendInteger[T int32 | int64](t *template, dst []byte, x T) ([]byte, error) {
	return t.appendNumeric(dst, whole(int64(x)))
}

func (t *template) appendNumeric(dst []byte, x decimal.Decimal) (_ []byte, err error) {
	if t.seen["EEEE"] {
		return t.appendScientific(dst, x)
	}
	if t.shift > 0 {
		if x, err = decimal.FromBig(x.Big(), x.Scale()-t.shift); err != nil {
			return dst, err
		}
	}
	if x, err = x.Round(min(t.fraction, x.Scale())); err != nil {
		return dst, err
	}
	t.digits = padFraction(x.Abs().Append(t.digits[:0]), x.Scale(), t.fraction)
	return t.appendDigits(dst, t.digits, x.Sign() < 0), nil
}

// padFraction adds zeros to a number with the given digits after its point.
func padFraction(number []byte, given, wanted int) []byte {
	if given == 0 && wanted > 0 {
		number = append(number, '.')
	}
	for range wanted - given {
		number = append(number, '0')
	}
	return number
}

func (t *template) appendScientific(dst []byte, x decimal.Decimal) ([]byte, error) {
	exponent := 0
	if x.Sign() != 0 {
		exponent = x.IntegerDigits() - 1
	}
	mantissa, err := decimal.FromRatio(x.Big(), big.NewInt(1), x.Scale()+exponent, t.fraction)
	if x.Sign() >= 0 {
		dst = append(dst, ' ')
	}
	return fmt.Appendf(padFraction(mantissa.Append(dst), mantissa.Scale(), t.fraction), "e%+03d", exponent), err
}

// appendFloat writes no more of a fraction than the digits that a float is sure of.
func appendFloat[T float32 | float64](sureDigits int) func(*template, []byte, T) ([]byte, error) {
	return func(t *template, dst []byte, value T) ([]byte, error) {
		x := float64(value * T(math.Pow10(t.shift)))
		switch {
		case t.seen["EEEE"] && isFinite(x):
			return fmt.Appendf(dst, "% .*e", t.fraction, x), nil
		case t.seen["EEEE"]:
			return fmt.Appendf(dst, " %s.%s", strings.Repeat("#", t.whole), strings.Repeat("#", t.fraction+4)), nil
		case math.IsNaN(x):
			return t.appendDigits(dst, []byte("NaN"), false), nil
		case math.IsInf(x, 0):
			return t.appendDigits(dst, []byte("Infinity"), x < 0), nil
		}
		t.digits = strconv.AppendFloat(t.digits[:0], math.Abs(x), 'f', 0, 64)
		fraction := min(t.fraction, max(sureDigits-len(t.digits), 0))
		t.digits = strconv.AppendFloat(t.digits[:0], math.Abs(x), 'f', fraction, 64)
		return t.appendDigits(dst, t.digits, math.Signbit(x)), nil
	}
}

// writer lays one number's digits into a template.
type writer struct {
	*template
	out             []byte
	number          []byte // The digits before the point.
	decimals        []byte // Those after it that are to be written.
	negative        bool
	position, final int  // The next digit position, and the last that writes. The point is one.
	owesSign        bool // Whether a sign is still to go before the first digit.
	afterDigit      bool
}

// appendDigits writes a number that is already rounded, and has no sign.
func (t *template) appendDigits(dst, digits []byte, negative bool) []byte {
	w := writer{template: t, out: dst, negative: negative}
	w.number, w.decimals, _ = bytes.Cut(digits, []byte("."))
	if t.seen["RN"] {
		return w.roman()
	}
	overflows := len(w.number) > t.whole
	if overflows {
		w.number, w.decimals = bytes.Repeat([]byte("#"), t.whole), bytes.Repeat([]byte("#"), t.fraction)
	}
	w.final = t.whole - 1
	if len(w.decimals) > 0 || overflows && t.point {
		if t.compact {
			kept := max(len(bytes.TrimRight(w.decimals, "0")), min(t.lastZero, len(w.decimals)))
			w.decimals = w.decimals[:kept]
		}
		w.final = t.whole + len(w.decimals)
	}
	w.owesSign = !t.hasAny("MI", "SG")
	for _, token := range t.tokens {
		w.write(token)
	}
	return w.out
}

func (w *writer) write(token token) {
	switch token.keyword {
	case "":
		w.out = append(w.out, token.text...)
	case "9", "0", ".":
		w.writePosition()
	case ",":
		w.writeIf(w.afterDigit, ',')
	case "L":
		w.out = append(w.out, ' ')
	case "MI":
		w.writeIf(w.negative, '-')
	case "PL":
		w.writeIf(!w.negative, '+')
	case "SG":
		w.out = append(w.out, w.sign())
	case "TH":
		w.writeOrdinal(token.text == "TH")
	}
}

// writeIf writes a character, or else padding.
func (w *writer) writeIf(shown bool, c byte) {
	if shown {
		w.out = append(w.out, c)
	} else if !w.compact {
		w.out = append(w.out, ' ')
	}
}

func (w *writer) sign() byte {
	if w.negative {
		return '-'
	}
	return '+'
}

func (w *writer) writePosition() {
	if w.position > w.final {
		return
	}
	c, shown := w.character()
	if shown && w.owesSign {
		w.owesSign = false
		w.writeLeadingSign()
	}
	w.writeIf(shown, c)
	w.afterDigit = shown && c != '.'
	if w.position == w.final && w.seen["PR"] {
		w.writeIf(w.negative, '>')
	} else if w.position == w.final && w.seen["S"] && w.signTrails() {
		w.out = append(w.out, w.sign())
	}
	w.position++
}

// character returns what stands at the present position, and false if that is only padding.
func (w *writer) character() (c byte, shown bool) {
	switch padding := w.whole - len(w.number); {
	case w.position > w.whole:
		return w.decimals[w.position-w.whole-1], true
	case w.position == w.whole:
		return '.', true
	case w.position < padding:
		return '0', w.firstZero >= 0 && w.position >= w.firstZero
	default:
		loneZero := w.number[0] == '0' && w.firstZero < 0 && len(w.decimals) > 0
		return w.number[w.position-padding], !loneZero
	}
}

func (w *writer) signTrails() bool { return !w.signLeads || w.beforeSign == w.whole }

func (w *writer) writeLeadingSign() {
	switch {
	case w.seen["PR"]:
		w.writeIf(w.negative, '<')
	case !w.seen["S"]:
		w.writeIf(w.negative, '-')
	case !w.signTrails():
		w.out = append(w.out, w.sign())
	}
}

func (w *writer) writeOrdinal(upper bool) {
	n := len(w.number)
	if w.negative || w.point || n == 0 || w.number[n-1]-'0' > 9 {
		return
	}
	suffix := "th"
	if last := w.number[n-1] - '0'; last <= 3 && (n == 1 || w.number[n-2] != '1') {
		suffix = [...]string{"th", "st", "nd", "rd"}[last]
	}
	if upper {
		suffix = strings.ToUpper(suffix)
	}
	w.out = append(w.out, suffix...)
}

// roman writes the template's literals, and the number in Roman numerals in place of RN.
func (w *writer) roman() []byte {
	const width = 15
	numeral := strings.Repeat("#", width)
	if n, err := strconv.Atoi(string(w.number)); err == nil && !w.negative && n >= 1 && n <= 3999 {
		numeral = romanNumeral(n)
	}
	if !w.compact {
		numeral = fmt.Sprintf("%*s", width, numeral)
	}
	for _, token := range w.tokens {
		switch {
		case token.keyword == "":
			w.out = append(w.out, token.text...)
		case token.text == "RN":
			w.out = append(w.out, numeral...)
		case token.text == "rn":
			w.out = append(w.out, strings.ToLower(numeral)...)
		}
	}
	return w.out
}

func romanNumeral(n int) (numeral string) {
	symbols := [...]string{"M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"}
	for i, value := range [...]int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
		numeral, n = numeral+strings.Repeat(symbols[i], n/value), n%value
	}
	return numeral
}
