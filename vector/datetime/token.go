package datetime

import (
	"math"
	"strconv"
	"strings"
)

// A token is one field of a date, time or interval, in lower case.
type token struct {
	kind tokenKind
	text string
}

type tokenKind uint8

const (
	numberToken   tokenKind = iota // 12, 20250314, 1.5
	clockToken                     // 23:59:50.123
	compoundToken                  // 2025-03-14, 14/mar/2025, europe/paris, utc+3
	signedToken                    // +05:30, -1.5
	wordToken                      // march, pm, -infinity
)

// The limits of one text, which are PostgreSQL's.
const (
	maxTokens     = 25
	maxTokenBytes = 256
)

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c-'a' <= 'z'-'a' }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' <= '\r'-'\t' }

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyz"
)

// skip returns the first place from i on that does not hold one of the characters.
func skip(text string, i int, characters string) int {
	for i < len(text) && strings.IndexByte(characters, text[i]) >= 0 {
		i++
	}
	return i
}

// at returns the byte at i, or 0 past the end.
func at(text string, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}

// tokenize appends the fields of a text. Spaces and other punctuation only separate them.
func tokenize(tokens []token, text string) ([]token, error) {
	text = strings.ToLower(text)
	for size := 0; text != ""; {
		var t token
		switch c := text[0]; {
		case isDigit(c):
			t = numericToken(text)
		case c == '.':
			t = token{numberToken, text[:skip(text, 1, digits)]}
		case isLetter(c):
			t = alphabeticToken(text)
		case c == '+' || c == '-':
			if isSpace(at(text, 1)) {
				text = text[:1] + strings.TrimLeft(text[1:], " \t\n\v\f\r")
			}
			if t = (token{wordToken, text[:skip(text, 1, letters)]}); isDigit(at(text, 1)) {
				t = token{signedToken, text[:skip(text, 1, digits+":.-")]}
			} else if len(t.text) == 1 {
				return nil, errSyntax
			}
		case isSpace(c) || c > ' ' && c <= '~':
			text = text[1:]
			continue
		default:
			return nil, errSyntax
		}
		if size += len(t.text) + 1; size > maxTokenBytes || len(tokens) == maxTokens {
			return nil, errSyntax
		}
		tokens, text = append(tokens, t), text[len(t.text):]
	}
	return tokens, nil
}

func numericToken(text string) token {
	end := skip(text, 0, digits)
	separator := at(text, end)
	switch {
	case separator == ':':
		return token{clockToken, text[:skip(text, end, digits+":.")]}
	case separator != '-' && separator != '/' && separator != '.':
		return token{numberToken, text[:end]}
	case !isDigit(at(text, end+1)):
		return token{compoundToken, text[:skip(text, end, digits+letters+text[end:end+1])]}
	}
	second := skip(text, end+1, digits)
	switch {
	case at(text, second) == separator:
		return token{compoundToken, text[:skip(text, second, digits+text[end:end+1])]}
	case separator == '.':
		return token{numberToken, text[:second]}
	}
	return token{compoundToken, text[:second]}
}

func alphabeticToken(text string) token {
	end := skip(text, 0, letters)
	next := at(text, end)
	// Digits after a keyword are a field of their own, as in t1200 and 1h30m, but not so in est5edt.
	_, isKeyword := keywords[text[:end]]
	isKeyword = isKeyword || UnitNamed(text[:end]) != NoUnit
	if next == '-' || next == '/' || next == '.' || !isKeyword && (next == '+' || isDigit(next)) {
		return token{compoundToken, text[:skip(text, end, digits+letters+"+-/_.:")]}
	}
	return token{wordToken, text[:end]}
}

// cutInteger reads an integer of that many bits, with any sign. Without digits it is 0 and takes nothing.
func cutInteger(text string, bits int) (n int64, rest string, err error) {
	start := 0
	if c := at(text, 0); c == '+' || c == '-' {
		start = 1
	}
	end := skip(text, start, digits)
	if end == start {
		return 0, text, nil
	}
	if n, err = strconv.ParseInt(text[:end], 10, bits); err != nil {
		return 0, "", errField
	}
	return n, text[end:], nil
}

// parseFraction reads a point and the digits after it. An empty text is 0.
func parseFraction(text string) (float64, error) {
	if text == "" {
		return 0, nil
	}
	if text[0] != '.' || skip(text, 1, digits) != len(text) {
		return 0, errSyntax
	}
	return strconv.ParseFloat("0"+text, 64)
}

// parseMicros reads a fraction of a second.
func parseMicros(text string) (int64, error) {
	fraction, err := parseFraction(text)
	return int64(math.RoundToEven(fraction * MicrosPerSecond)), err
}

// clockFields is a time as it was written. The hours are not limited.
type clockFields struct{ hour, minute, second, micros int64 }

func (c clockFields) clock() int64 {
	return ((c.hour*60+c.minute)*60+c.second)*MicrosPerSecond + c.micros
}

// parseClock reads h:m, h:m:s, h:m:s.f or m:s.f. With minutesFirst, two numbers are always m:s.
func parseClock(text string, minutesFirst bool) (c clockFields, err error) {
	if c.hour, text, err = cutInteger(text, 64); err != nil {
		return c, err
	}
	if at(text, 0) != ':' {
		return c, errSyntax
	}
	if c.minute, text, err = cutInteger(text[1:], 32); err != nil {
		return c, err
	}
	if at(text, 0) == ':' {
		if c.second, text, err = cutInteger(text[1:], 32); err != nil {
			return c, err
		}
	} else if text != "" || minutesFirst {
		c = clockFields{minute: c.hour, second: c.minute}
	}
	if c.micros, err = parseMicros(text); err == nil && (uint64(c.minute) > 59 || uint64(c.second) > 60) {
		err = errField
	}
	return c, err
}
