package lexer

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// decoder resolves the escapes in quoted text, and keeps the first error.
type decoder struct {
	out  []byte
	high rune // The first half of a surrogate pair, while the second is awaited.
	err  *sqlerr.Error
}

func (d *decoder) fail(code sqlerr.Code, message string) {
	if d.err == nil {
		d.err = sqlerr.New(code, "%s", message)
	}
}

// backslashEscapes decodes the body of E'...'.
func (d *decoder) backslashEscapes(body string) string {
	for body != "" {
		switch body[0] {
		case '\\':
			body = d.backslashEscape(body[1:])
		case '\'':
			d.addByte('\'')
			body = body[2:]
		default:
			d.addByte(body[0])
			body = body[1:]
		}
	}
	return d.finish()
}

// backslashEscape decodes what follows one backslash, and returns the rest.
func (d *decoder) backslashEscape(text string) string {
	switch text[0] {
	case 'u':
		return d.codePoint(text[1:], 4, sqlerr.InvalidEscapeSequence)
	case 'U':
		return d.codePoint(text[1:], 8, sqlerr.InvalidEscapeSequence)
	case 'x':
		if value, n := leadingDigits(text[1:], 16, 2); n > 0 {
			d.addByte(byte(value))
			return text[1+n:]
		}
	}
	if value, n := leadingDigits(text, 8, 3); n > 0 {
		d.addByte(byte(value))
		return text[n:]
	}
	if i := strings.IndexByte("bfnrt", text[0]); i >= 0 {
		d.addByte("\b\f\n\r\t"[i])
	} else {
		d.addByte(text[0])
	}
	return text[1:]
}

// unicodeEscapes decodes the value of U&'...'.
func (d *decoder) unicodeEscapes(text string, escape byte) string {
	for text != "" {
		c, rest := text[0], text[1:]
		switch {
		case c != escape:
			d.addByte(c)
			text = rest
		case rest != "" && rest[0] == escape:
			d.addByte(c)
			text = rest[1:]
		case strings.HasPrefix(rest, "+"):
			text = d.codePoint(rest[1:], 6, sqlerr.SyntaxError)
		default:
			text = d.codePoint(rest, 4, sqlerr.SyntaxError)
		}
	}
	return d.finish()
}

// codePoint decodes exactly the given number of hexadecimal digits, and returns the rest.
func (d *decoder) codePoint(text string, digits int, ifShort sqlerr.Code) string {
	value, n := leadingDigits(text, 16, digits)
	r := rune(value)
	switch {
	case n < digits:
		d.fail(ifShort, "invalid Unicode escape")
	case value == 0 || value > utf8.MaxRune:
		d.fail(sqlerr.SyntaxError, "invalid Unicode escape value")
	case d.high == 0 && utf16.IsSurrogate(r):
		d.high = r
	default:
		if pair := utf16.DecodeRune(d.high, r); pair != utf8.RuneError {
			r, d.high = pair, 0
		}
		d.checkNoHalfPair()
		d.out = utf8.AppendRune(d.out, r)
	}
	return text[n:]
}

func (d *decoder) addByte(c byte) {
	d.checkNoHalfPair()
	d.out = append(d.out, c)
}

func (d *decoder) checkNoHalfPair() {
	if d.high != 0 {
		d.fail(sqlerr.SyntaxError, "invalid Unicode surrogate pair")
	}
}

func (d *decoder) finish() string {
	d.checkNoHalfPair()
	text := string(d.out)
	d.out = d.out[:0]
	return text
}

// leadingDigits returns the value and the count of the first digits of text, up to most of them.
func leadingDigits(text string, base, most int) (value uint64, n int) {
	for n = min(most, len(text)); n > 0; n-- {
		if value, err := strconv.ParseUint(text[:n], base, 64); err == nil {
			return value, n
		}
	}
	return 0, 0
}

// CheckEncoding refuses text that is not UTF-8 or that holds a zero byte.
func CheckEncoding(text string) *sqlerr.Error {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, text[0])
		}
		text = text[size:]
	}
}
