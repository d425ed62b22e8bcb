package jsonb

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// The limits on a value.
const (
	MaxDepth = 1000      // Arrays and objects inside one another.
	MaxSize  = 256 << 20 // Bytes of a jsonb value.
)

// Validate checks that text is one JSON value.
func Validate(text []byte) error {
	p := parser{text: text}
	return p.document()
}

// Normalize checks that text is one JSON value, and appends its jsonb form to dst,
// whose spare capacity must not overlap text.
func Normalize(dst, text []byte) ([]byte, error) {
	p := parser{text: text, out: dst, writes: true, sizeLimit: len(dst) + MaxSize}
	if err := p.document(); err != nil {
		return dst, err
	}
	return p.out, nil
}

// parser checks JSON by recursive descent and, if it writes, prints it as jsonb in the same pass.
type parser struct {
	text      []byte
	position  int
	writes    bool
	out       []byte
	sizeLimit int
}

func syntaxError(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail(format, args...)
}

func (p *parser) document() error {
	if !utf8.Valid(p.text) {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`)
	}
	if err := p.value(0); err != nil {
		return err
	}
	if p.peek(); p.position < len(p.text) {
		return p.expected("end of input")
	}
	return nil
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	if p.position = skipSpace(p.text, p.position); p.position == len(p.text) {
		return 0
	}
	return p.text[p.position]
}

func (p *parser) write(text ...byte) {
	if p.writes {
		p.out = append(p.out, text...)
	}
}

// word returns the run of bytes at the position that could be a number or a keyword.
func (p *parser) word() []byte {
	end := p.position
	for ; end < len(p.text); end++ {
		c := p.text[end]
		if lower := c | 0x20; !isDigit(c) && (lower < 'a' || lower > 'z') && c < utf8.RuneSelf && c != '.' && c != '-' && c != '+' {
			break
		}
	}
	return p.text[p.position:end]
}

func (p *parser) expected(what string) error {
	if p.position >= len(p.text) {
		return syntaxError("The input string ended unexpectedly.")
	}
	size := max(len(p.word()), 1)
	if p.text[p.position] == '"' {
		size = stringEnd(p.text, p.position) - p.position
	}
	return syntaxError(`Expected %s, but found "%.60s".`, what, p.text[p.position:p.position+size])
}

func (p *parser) value(depth int) error {
	if len(p.out) > p.sizeLimit {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "jsonb value exceeds the maximum of %d bytes", MaxSize)
	}
	switch c := p.peek(); {
	case c == '"':
		return p.string()
	case c != '[' && c != '{':
		return p.literal()
	case depth == MaxDepth:
		return sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested more than %d levels deep", MaxDepth)
	case c == '[':
		return p.array(depth + 1)
	}
	return p.object(depth + 1)
}

func (p *parser) literal() (err error) {
	word := p.word()
	switch string(word) {
	case "":
		return p.expected("JSON value")
	case "true", "false", "null":
		p.write(word...)
	default:
		n, ok := splitNumber(word)
		if !ok {
			return syntaxError(`Token "%.60s" is invalid.`, word)
		}
		if p.writes {
			p.out, err = n.appendAsNumeric(p.out)
		}
	}
	p.position += len(word)
	return err
}

func (p *parser) string() error {
	start, hasEscapes := p.position, false
	for i := start + 1; i < len(p.text); i++ {
		switch c := p.text[i]; {
		case c == '"':
			p.position = i + 1
			return p.writeString(p.text[start:p.position], hasEscapes)
		case c < ' ':
			return syntaxError("Character with value 0x%02x must be escaped.", c)
		case c == '\\' && i+1 < len(p.text):
			if _, ok := codeUnit(p.text[i:]); !ok && strings.IndexByte(escapeLetters, p.text[i+1]) < 0 {
				letter, _ := utf8.DecodeRune(p.text[i+1:])
				return syntaxError(`Escape sequence "\%c" is invalid.`, letter)
			}
			i, hasEscapes = i+1, true
		}
	}
	return syntaxError(`Token "%.60s" is invalid.`, p.text[start:])
}

func (p *parser) writeString(quoted []byte, hasEscapes bool) error {
	if !hasEscapes || !p.writes {
		p.write(quoted...)
		return nil
	}
	var scratch [256]byte
	text, err := AppendUnquoted(scratch[:0], quoted)
	p.out = AppendString(p.out, text)
	return err
}

// accept passes the next byte if it is c.
func (p *parser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.position++
	if p.write(c); c == ',' || c == ':' {
		p.write(' ')
	}
	return true
}

func (p *parser) array(depth int) error {
	p.accept('[')
	for first := true; !p.accept(']'); first = false {
		if !first && !p.accept(',') {
			return p.expected(`"," or "]"`)
		}
		if err := p.value(depth); err != nil {
			return err
		}
	}
	return nil
}

// member is the place in the output of a key and its value.
type member struct{ start, keyEnd, end int }

func (p *parser) object(depth int) error {
	members := make([]member, 0, 16)
	p.accept('{')
	for first := true; p.peek() != '}'; first = false {
		if !first && !p.accept(',') {
			return p.expected(`"," or "}"`)
		}
		m, err := p.member(depth)
		if err != nil {
			return err
		}
		if p.writes {
			members = append(members, m)
		}
	}
	p.out = sortMembers(p.out, members)
	p.accept('}')
	return nil
}

func (p *parser) member(depth int) (member, error) {
	m := member{start: len(p.out)}
	if p.peek() != '"' {
		return m, p.expected("string")
	}
	if err := p.string(); err != nil {
		return m, err
	}
	if m.keyEnd = len(p.out); !p.accept(':') {
		return m, p.expected(`":"`)
	}
	err := p.value(depth)
	m.end = len(p.out)
	return m, err
}

// sortMembers puts the members, with which out ends, in order and drops all but the last of equal keys.
func sortMembers(out []byte, members []member) []byte {
	compare := func(a, b member) int { return CompareKeys(out[a.start:a.keyEnd], out[b.start:b.keyEnd]) }
	inOrder := 1
	for inOrder < len(members) && compare(members[inOrder-1], members[inOrder]) < 0 {
		inOrder++
	}
	if inOrder >= len(members) {
		return out
	}
	start, end := members[0].start, len(out)
	slices.SortStableFunc(members, compare)
	// The sorted copy is made past the end, and then moved back.
	for i, m := range members {
		if i+1 == len(members) || compare(m, members[i+1]) != 0 {
			out = append(append(out, out[m.start:m.end]...), ", "...)
		}
	}
	return append(out[:start], bytes.TrimSuffix(out[end:], []byte(", "))...)
}
