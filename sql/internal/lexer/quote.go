package lexer

import (
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// quoted passes a quoted run and returns what lies between its quotes, as written.
func (s *Scanner) quoted(backslashes bool) (body string, closed bool) {
	quote := s.src[s.at]
	s.at++
	for start := s.at; s.at < len(s.src); s.at++ {
		switch c := s.src[s.at]; {
		case c == quote && s.peek(1) != quote:
			s.at++
			return s.src[start : s.at-1], true
		case c == quote, c == '\\' && backslashes:
			s.at++
		}
	}
	s.at = len(s.src)
	return "", false
}

// continues moves to the next part of a string: two strings are one if only
// spaces and line comments, with at least one newline, lie between them.
func (s *Scanner) continues() bool {
	end, sawNewline := s.at, false
	for isSpace(s.peek(0)) || s.sees("--") {
		sawNewline = sawNewline || isNewline(s.peek(0))
		if s.sees("--") {
			s.skipLine()
		} else {
			s.at++
		}
	}
	if sawNewline && s.peek(0) == '\'' {
		return true
	}
	s.at = end
	return false
}

// stringParts passes a string with its continuations, and joins their decoded bodies.
func (s *Scanner) stringParts(backslashes bool, decode func(string) string) (text string, closed bool) {
	body, closed := s.quoted(backslashes)
	if !closed || !s.continues() {
		return decode(body), closed
	}
	parts := []string{decode(body)}
	for more := true; more; more = closed && s.continues() {
		body, closed = s.quoted(backslashes)
		parts = append(parts, decode(body))
	}
	return strings.Join(parts, ""), closed
}

func (s *Scanner) plainString(kind Kind) Token {
	text, closed := s.stringParts(false, func(body string) string { return strings.ReplaceAll(body, "''", "'") })
	if !closed {
		return s.bad("unterminated quoted string")
	}
	return Token{Kind: kind, Text: text}
}

// escapeString reads E'...'.
func (s *Scanner) escapeString() Token {
	var d decoder
	text, closed := s.stringParts(true, d.backslashEscapes)
	if !closed {
		return s.bad("unterminated quoted string")
	}
	if d.err != nil {
		return s.fail(d.err)
	}
	if err := CheckEncoding(text); err != nil {
		return s.fail(err)
	}
	return Token{Kind: String, Text: text}
}

func (s *Scanner) quotedName() Token {
	t := s.wholeQuotedName()
	t.Text = truncate(t.Text)
	return t
}

func (s *Scanner) wholeQuotedName() Token {
	switch body, closed := s.quoted(false); {
	case !closed:
		return s.bad("unterminated quoted identifier")
	case body == "":
		return s.bad("zero-length delimited identifier")
	default:
		return Token{Kind: QuotedName, Text: strings.ReplaceAll(body, `""`, `"`)}
	}
}

// unicodeQuote reads U&'...' or U&"...", with any UESCAPE after it.
func (s *Scanner) unicodeQuote() Token {
	var t Token
	if s.peek(0) == '"' {
		t = s.wholeQuotedName()
	} else {
		t = s.plainString(String)
	}
	if t.Kind == Bad {
		return t
	}
	var d decoder
	escape := s.unicodeEscapeChar(&d)
	t.Text = d.unicodeEscapes(t.Text, escape)
	if d.err != nil {
		return s.fail(d.err)
	}
	if t.Kind == QuotedName {
		t.Text = truncate(t.Text)
	}
	return t
}

func (s *Scanner) unicodeEscapeChar(d *decoder) byte {
	ahead := *s
	ahead.skipBlanks()
	ahead.skipWhile(isNameChar)
	if !strings.EqualFold(s.src[ahead.start:ahead.at], "uescape") {
		return '\\'
	}
	if ahead.skipBlanks(); ahead.peek(0) != '\'' {
		d.fail(sqlerr.SyntaxError, "UESCAPE must be followed by a simple string literal")
		return '\\'
	}
	text := ahead.plainString(String).Text
	s.at = ahead.at
	if len(text) != 1 || isSpace(text[0]) || strings.Contains(`0123456789abcdefABCDEF+'"`, text) {
		d.fail(sqlerr.SyntaxError, "invalid Unicode escape character")
		return '\\'
	}
	return text[0]
}
