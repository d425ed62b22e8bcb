package textfn

import (
	"bytes"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

var errEscapeString = sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").
	WithHint("Escape string must be empty or one character.")

func likeOperators() []function.Function {
	return []function.Function{
		define("~~", "LIKE: whether a string matches a pattern, in which % is any text and _ any character.", like(likeMatcher{})...),
		define("!~~", "NOT LIKE.", like(likeMatcher{negated: true})...),
		define("~~*", "ILIKE: LIKE that ignores the case of ASCII letters.", like(likeMatcher{ignoreCase: true})...),
		define("!~~*", "NOT ILIKE.", like(likeMatcher{ignoreCase: true, negated: true})...),
		define("like_escape", "Rewrites a LIKE pattern so that a backslash is its escape character.", likeEscape(characters), likeEscape(octets)),
	}
}

func like(settings likeMatcher) []function.Overload {
	overload := func(u unit, subject vector.Kind) function.Overload {
		return function.Stateful(func() function.Kernel {
			m := settings
			m.unit = u
			return m.kernel
		}, boolean, subject, u.kind())
	}
	// A char(n) is matched with its padding, which a cast to text would drop.
	overloads := []function.Overload{overload(characters, text), overload(characters, vector.Char)}
	if settings.ignoreCase {
		return overloads
	}
	return append(overloads, overload(octets, bytea))
}

// likeMatcher holds a LIKE pattern, cut at each % into segments of fixed length. The first
// and last are tied to the ends of the string. Each of the others takes its earliest place,
// which leaves the most for the rest, so there is no backtracking.
type likeMatcher struct {
	ignoreCase, negated bool
	unit                unit

	pattern    []byte
	segments   []likeSegment
	endsEscape bool // The pattern ends in a lone backslash, which is an error once matching reaches it.
	folded     []byte
}

// likeSegment is fixed strings with a _ between each and the next.
type likeSegment struct {
	literals [][]byte
	length   int // In units.
}

func (m *likeMatcher) kernel(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	in, patterns := columnOf(args[0]), columnOf(args[1])
	out, valid := make([]bool, n), vector.ValidInAll(n, args...)
	m.use(patterns.at(0))
	for i := range out {
		if patterns.mask != 0 {
			m.use(patterns.at(i))
		}
		s := in.at(i)
		if m.ignoreCase {
			m.folded = appendLower(m.folded[:0], s)
			s = m.folded
		}
		matches := m.matches(s)
		if m.endsEscape && matches && valid.IsValid(i) {
			return nil, sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
		}
		out[i] = matches != m.negated
	}
	return vector.Of(boolean.Type(), out, valid), nil
}

// use compiles a pattern, unless it is the one in use.
func (m *likeMatcher) use(pattern []byte) {
	if m.segments != nil && bytes.Equal(pattern, m.pattern) {
		return
	}
	m.pattern, m.segments, m.endsEscape = append(m.pattern[:0], pattern...), m.segments[:0], false
	if m.ignoreCase {
		pattern = appendLower(nil, pattern)
	}
	var segment likeSegment
	var literal []byte
	cut := func(wildcard byte) {
		segment.literals, segment.length = append(segment.literals, literal), segment.length+m.unit.count(literal)
		if literal = nil; wildcard == '_' {
			segment.length++
		} else {
			m.segments, segment = append(m.segments, segment), likeSegment{}
		}
	}
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '%' || c == '_':
			cut(c)
		case c != '\\':
			literal = append(literal, c)
		case i+1 < len(pattern):
			i++
			literal = append(literal, pattern[i])
		default:
			m.endsEscape = true
			cut('_')
			cut('%')
		}
	}
	cut('%')
}

func (m *likeMatcher) matches(s []byte) bool {
	first, last := &m.segments[0], &m.segments[len(m.segments)-1]
	if first.length > 0 {
		size := first.matchStart(s, m.unit)
		if size < 0 {
			return false
		}
		s = s[size:]
	}
	if first == last {
		return len(s) == 0
	}
	if last.length > 0 {
		start := len(s) - len(last.literals[0])
		if len(last.literals) > 1 {
			start = len(s) - m.unit.suffix(s, last.length)
		}
		if start < 0 || last.matchStart(s[start:], m.unit) < 0 {
			return false
		}
		s = s[:start]
	}
	for i := 1; i < len(m.segments)-1; i++ {
		end := m.segments[i].find(s, m.unit)
		if end < 0 {
			return false
		}
		s = s[end:]
	}
	return true
}

// matchStart returns how many bytes at the start of s the segment matches, or -1.
func (g *likeSegment) matchStart(s []byte, u unit) int {
	size := 0
	for i, literal := range g.literals {
		if i > 0 {
			if size == len(s) {
				return -1
			}
			size += u.prefix(s[size:], 1)
		}
		if !bytes.HasPrefix(s[size:], literal) {
			return -1
		}
		size += len(literal)
	}
	return size
}

// find returns where the segment's first match in s ends, or -1.
func (g *likeSegment) find(s []byte, u unit) int {
	for from := 0; ; from += u.prefix(s[from:], 1) {
		at := bytes.Index(s[from:], g.literals[0])
		if at < 0 {
			return -1
		}
		if from += at; len(g.literals) == 1 {
			return from + len(g.literals[0])
		}
		if size := g.matchStart(s[from:], u); size >= 0 {
			return from + size
		}
		if from == len(s) {
			return -1
		}
	}
}

func likeEscape(u unit) function.Overload {
	return rowwise.Appending(func(dst []byte, row *function.Row) ([]byte, error) {
		pattern, escape := row.Bytes(0), row.Bytes(1)
		if u.count(escape) > 1 {
			return nil, errEscapeString
		}
		for escaped := false; len(pattern) > 0; {
			character := pattern[:u.prefix(pattern, 1)]
			switch pattern = pattern[len(character):]; {
			case escaped:
				dst, escaped = append(dst, character...), false
			case bytes.Equal(character, escape):
				dst, escaped = append(dst, '\\'), true
			case character[0] == '\\':
				dst = append(dst, `\\`...)
			default:
				dst = append(dst, character...)
			}
		}
		return dst, nil
	}, u.kind(), u.kind(), u.kind())
}
