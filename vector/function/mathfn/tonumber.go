package mathfn

import (
	"strings"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/decimal"
)

// reader takes one number out of text by a template. Like PostgreSQL it is lenient:
// a position that holds something else than it expects is passed over.
type reader struct {
	*template
	rest       []byte
	number     []byte // A sign or a space, then the digits and the point so far.
	afterPoint bool
	decimals   int
}

func (t *template) read(text []byte) (decimal.Decimal, error) {
	for _, keyword := range [...]string{"RN", "EEEE"} {
		if t.seen[keyword] {
			return decimal.Decimal{}, sqlerr.Unsupported("%q for input", keyword)
		}
	}
	r := reader{template: t, rest: text, number: append(t.digits[:0], ' ')}
	for _, token := range t.tokens {
		if len(r.rest) > 0 {
			r.take(token.keyword)
		}
	}
	t.digits = r.number
	number, err := decimal.Parse(r.number)
	if err == nil {
		number, err = number.Fit(t.whole+r.decimals, r.decimals)
	}
	if err != nil || t.shift == 0 {
		return number, err
	}
	factor, err := numericPower(whole(10), whole(int64(-t.shift)))
	if err != nil {
		return number, err
	}
	return decimal.Mul(number, factor)
}

func (r *reader) take(keyword string) {
	switch keyword {
	case "9", "0", ".":
		r.takePosition(keyword != ".")
	case ",":
		if !r.compact && r.at(",") {
			r.skip()
		}
	case "L":
		r.skipText(1)
	case "TH":
		if !r.point && r.number[0] != '-' {
			r.skipText(2)
		}
	case "MI":
		r.takeSignOrText("-")
	case "PL":
		r.takeSignOrText("+")
	case "SG":
		r.takeSignOrText("+-")
	case "":
		r.skip()
	}
}

func (r *reader) at(characters string) bool {
	return len(r.rest) > 0 && strings.IndexByte(characters, r.rest[0]) >= 0
}

func (r *reader) skip() {
	_, size := utf8.DecodeRune(r.rest)
	r.rest = r.rest[size:]
}

// skipText passes over up to n characters that cannot be part of a number.
func (r *reader) skipText(n int) {
	for ; n > 0 && !r.at("0123456789.,+-"); n-- {
		r.skip()
	}
}

func (r *reader) takeSign(signs string) bool {
	if !r.at(signs) {
		return false
	}
	if r.number[0] = '-'; r.at("+") {
		r.number[0] = '+'
	}
	r.skip()
	return true
}

func (r *reader) takeSignOrText(signs string) {
	if !r.takeSign(signs) {
		r.skipText(1)
	}
}

func (r *reader) takePosition(isDigit bool) {
	if r.at(" ") {
		r.skip()
	}
	if isDigit && string(r.number) == " " && !r.takeSign("+-") && r.seen["PR"] {
		r.takeSign("<")
	}
	taken := r.takeCharacter()
	mayEndInSign := r.number[0] == ' ' && len(r.number) > 1
	if !taken && mayEndInSign && r.hasAny("MI", "PL", "SG") && r.takeSign("+-") {
		return
	}
	r.skip()
	if taken && mayEndInSign && r.seen["S"] {
		r.takeSign("+-")
	}
}

// takeCharacter adds the next character to the number, if it is a digit or the point and has a place.
func (r *reader) takeCharacter() bool {
	switch {
	case r.at("0123456789") && !r.afterPoint:
	case r.at("0123456789") && r.decimals < r.fraction:
		r.decimals++
	case r.at(".") && r.point && !r.afterPoint:
		r.afterPoint = true
	default:
		return false
	}
	r.number = append(r.number, r.rest[0])
	return true
}
