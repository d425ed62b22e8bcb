package lexer

import (
	"strings"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// maxNameBytes is the length to which PostgreSQL cuts names.
const maxNameBytes = 63

// Scanner reads tokens from a text of less than 2 GiB.
type Scanner struct {
	src   string
	start int // Of the token being read.
	at    int
	// Err describes the latest token of kind Bad.
	Err *sqlerr.Error
}

// New returns a Scanner at the start of src.
func New(src string) Scanner { return Scanner{src: src} }

// Next returns the next token. It goes on after a Bad one, which for an open
// quote or comment covers the rest of the text.
func (s *Scanner) Next() Token {
	t := s.scan()
	t.Start, t.End = int32(s.start), int32(s.at)
	return t
}

func (s *Scanner) scan() Token {
	if !s.skipBlanks() {
		return s.bad("unterminated /* comment")
	}
	if s.at == len(s.src) {
		return Token{Kind: End}
	}
	switch c := s.src[s.at]; {
	case isDigit(c), c == '.' && isDigit(s.peek(1)):
		return s.number()
	case c == '\'':
		return s.plainString(String)
	case c == '"':
		return s.quotedName()
	case c == '$':
		return s.dollar()
	case isNameStart(c):
		return s.wordOrPrefixedQuote()
	case isOperatorChar(c):
		return s.operator()
	case c == ';':
		return s.take(End, 1)
	case s.sees("::"), s.sees(":="), s.sees(".."):
		return s.take(Punctuation, 2)
	}
	return s.take(Punctuation, 1)
}

// skipBlanks passes spaces and comments, and reports false at a comment that never ends.
func (s *Scanner) skipBlanks() bool {
	for {
		s.start = s.at
		switch {
		case isSpace(s.peek(0)):
			s.at++
		case s.sees("--"):
			s.skipLine()
		case s.sees("/*"):
			if !s.skipBlockComment() {
				return false
			}
		default:
			return true
		}
	}
}

func (s *Scanner) skipLine() {
	s.skipWhile(func(c byte) bool { return !isNewline(c) })
}

func (s *Scanner) skipBlockComment() bool {
	for depth := 0; s.at < len(s.src); {
		switch {
		case s.sees("/*"):
			s.at += 2
			depth++
		case s.sees("*/"):
			s.at += 2
			if depth--; depth == 0 {
				return true
			}
		default:
			s.at++
		}
	}
	return false
}

func (s *Scanner) number() Token {
	kind := Integer
	s.skipWhile(isDigit)
	if s.peek(0) == '.' && s.peek(1) != '.' {
		kind = Decimal
		s.at++
		s.skipWhile(isDigit)
	}
	if lower(s.peek(0)) == 'e' {
		digits := 1
		if sign := s.peek(1); sign == '+' || sign == '-' {
			digits = 2
		}
		if isDigit(s.peek(digits)) {
			kind = Decimal
			s.at += digits
			s.skipWhile(isDigit)
		} else if digits == 2 {
			s.at += digits
			return s.bad("trailing junk after numeric literal")
		}
	}
	if isNameStart(s.peek(0)) {
		s.skipWhile(isNameChar)
		return s.bad("trailing junk after numeric literal")
	}
	return Token{Kind: kind, Text: s.src[s.start:s.at]}
}

// dollar reads a parameter or a dollar-quoted string.
func (s *Scanner) dollar() Token {
	s.at++
	if isDigit(s.peek(0)) {
		s.skipWhile(isDigit)
		if isNameStart(s.peek(0)) {
			s.skipWhile(isNameChar)
			return s.bad("trailing junk after parameter")
		}
		return Token{Kind: Param, Text: s.src[s.start+1 : s.at]}
	}
	s.skipWhile(func(c byte) bool { return c != '$' && isNameChar(c) })
	if s.peek(0) != '$' {
		s.at = s.start
		return s.take(Punctuation, 1)
	}
	s.at++
	tag := s.src[s.start:s.at]
	body, rest, closed := strings.Cut(s.src[s.at:], tag)
	s.at = len(s.src) - len(rest)
	if !closed {
		return s.bad("unterminated dollar-quoted string")
	}
	return Token{Kind: String, Text: body}
}

func (s *Scanner) wordOrPrefixedQuote() Token {
	prefix := lower(s.peek(0))
	if s.peek(1) == '\'' {
		switch prefix {
		case 'e':
			s.at++
			return s.escapeString()
		case 'b', 'x':
			s.at++
			return s.plainString(BitString)
		case 'n': // N'x' is the typed literal NCHAR 'x'.
			s.at++
			return Token{Kind: Word, Text: "nchar", Class: ColumnName}
		}
	}
	if prefix == 'u' && s.peek(1) == '&' && (s.peek(2) == '\'' || s.peek(2) == '"') {
		s.at += 2
		return s.unicodeQuote()
	}
	s.skipWhile(isNameChar)
	return foldWord(truncate(s.src[s.start:s.at]))
}

// foldWord lowers only ASCII letters, as PostgreSQL does in UTF-8.
func foldWord(word string) Token {
	var buffer [maxNameBytes]byte
	folded := buffer[:len(word)]
	for i := range folded {
		folded[i] = lower(word[i])
	}
	if k, ok := keywords[string(folded)]; ok {
		return Token{Kind: Word, Text: k.word, Class: k.class, NeedsAs: k.needsAs}
	}
	if string(folded) != word {
		word = string(folded)
	}
	return Token{Kind: Word, Text: word}
}

// truncate cuts a name to 63 bytes, at the start of a character.
func truncate(name string) string {
	if len(name) <= maxNameBytes {
		return name
	}
	end := maxNameBytes
	for end > 0 && !utf8.RuneStart(name[end]) {
		end--
	}
	return name[:end]
}

func (s *Scanner) operator() Token {
	for isOperatorChar(s.peek(0)) && !s.sees("--") && !s.sees("/*") {
		s.at++
	}
	text := s.src[s.start:s.at]
	const longestRun = 128 // Signs are split off one at a time, which takes quadratic time.
	if len(text) > longestRun {
		return s.bad("operator too long")
	}
	// So that a<-1 compares, a name made of the standard's characters can't end in a sign.
	if !strings.ContainsAny(text, "~!@#^&|`?%") {
		text = text[:max(1, len(strings.TrimRight(text, "+-")))]
		s.at = s.start + len(text)
	}
	switch {
	case len(text) > maxNameBytes:
		return s.bad("operator too long")
	case text == "=>":
		return Token{Kind: Punctuation, Text: text}
	case text == "!=":
		text = "<>"
	}
	return Token{Kind: Operator, Text: text}
}

// peek returns the byte n places ahead, or 0 past the end.
func (s *Scanner) peek(n int) byte {
	if s.at+n < len(s.src) {
		return s.src[s.at+n]
	}
	return 0
}

func (s *Scanner) sees(pair string) bool { return s.peek(0) == pair[0] && s.peek(1) == pair[1] }

func (s *Scanner) skipWhile(match func(byte) bool) {
	for s.at < len(s.src) && match(s.src[s.at]) {
		s.at++
	}
}

func (s *Scanner) take(kind Kind, length int) Token {
	s.at += length
	return Token{Kind: kind, Text: s.src[s.start:s.at]}
}

func (s *Scanner) bad(problem string) Token {
	return s.fail(ErrorNear(problem, s.src[s.start:s.at]))
}

func (s *Scanner) fail(err *sqlerr.Error) Token {
	s.Err = err.At(s.start + 1)
	return Token{Kind: Bad}
}

// ErrorNear words a syntax error as PostgreSQL does. An empty text is the end of the input.
func ErrorNear(problem, text string) *sqlerr.Error {
	const mostShown = 1000
	if text == "" {
		return sqlerr.New(sqlerr.SyntaxError, "%s at end of input", problem)
	}
	if len(text) > mostShown {
		text = strings.ToValidUTF8(text[:mostShown], "") + "..."
	}
	return sqlerr.New(sqlerr.SyntaxError, `%s at or near "%s"`, problem, text)
}

func isDigit(c byte) bool   { return '0' <= c && c <= '9' }
func isNewline(c byte) bool { return c == '\n' || c == '\r' }
func isSpace(c byte) bool   { return c == ' ' || c == '\t' || c == '\f' || isNewline(c) }

func isNameStart(c byte) bool {
	return 'a' <= lower(c) && lower(c) <= 'z' || c == '_' || c >= utf8.RuneSelf
}

func isNameChar(c byte) bool { return isNameStart(c) || isDigit(c) || c == '$' }

func isOperatorChar(c byte) bool {
	switch c {
	case '+', '-', '*', '/', '<', '>', '=', '~', '!', '@', '#', '%', '^', '&', '|', '`', '?':
		return true
	}
	return false
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
