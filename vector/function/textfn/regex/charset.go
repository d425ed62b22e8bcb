package regex

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// charSet is a set of characters, as ranges with both ends included, in any order.
type charSet [][2]rune

// classes are the named sets, which in the C locale hold only ASCII letters and digits.
var classes = map[string]charSet{
	"alnum":  {{'0', '9'}, {'A', 'Z'}, {'a', 'z'}},
	"alpha":  {{'A', 'Z'}, {'a', 'z'}},
	"ascii":  {{0, 0x7f}},
	"blank":  {{'\t', '\t'}, {' ', ' '}},
	"cntrl":  {{0, 0x1f}, {0x7f, 0x9f}},
	"digit":  {{'0', '9'}},
	"graph":  {{'!', '~'}},
	"lower":  {{'a', 'z'}},
	"print":  {{' ', '~'}},
	"punct":  {{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}},
	"space":  {{'\t', '\r'}, {' ', ' '}},
	"upper":  {{'A', 'Z'}},
	"word":   {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}},
	"xdigit": {{'0', '9'}, {'A', 'F'}, {'a', 'f'}},
}

var (
	classEscapes     = map[rune]string{'d': "digit", 's': "space", 'w': "word"}
	characterEscapes = map[rune]rune{'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}

	errBrackets = invalid("brackets [] not balanced")
	errRange    = invalid("invalid character range")
)

func single(r rune) charSet { return charSet{{r, r}} }

func (s charSet) isSingle() bool { return len(s) == 1 && s[0][0] == s[0][1] }

func (s charSet) has(r rune) bool {
	return slices.ContainsFunc(s, func(span [2]rune) bool { return span[0] <= r && r <= span[1] })
}

// complement returns the other characters, as ranges that are in order and apart.
func (s charSet) complement() charSet {
	var others charSet
	next := rune(0)
	for _, span := range slices.SortedFunc(slices.Values(s), func(a, b [2]rune) int { return cmp.Compare(a[0], b[0]) }) {
		if span[0] > next {
			others = append(others, [2]rune{next, span[0] - 1})
		}
		next = max(next, span[1]+1)
	}
	if next <= unicode.MaxRune {
		others = append(others, [2]rune{next, unicode.MaxRune})
	}
	return others
}

func (s charSet) node() *node {
	n := &node{Op: syntax.OpCharClass}
	for _, span := range s.complement().complement() {
		n.Rune = append(n.Rune, span[0], span[1])
	}
	return n
}

// withCases adds the other case of each ASCII letter, if case is to be ignored.
func (p *parser) withCases(s charSet) charSet {
	for upper, lower := 'A', 'a'; p.IgnoreCase && upper <= 'Z'; upper, lower = upper+1, lower+1 {
		if s.has(upper) != s.has(lower) {
			s = slices.Concat(s, single(upper), single(lower))
		}
	}
	return s
}

func (p *parser) character(r rune) *node { return p.withCases(single(r)).node() }

func (p *parser) allBut(s charSet) *node {
	if p.stopAtNewline {
		s = append(single('\n'), s...)
	}
	return s.complement().node()
}

// number reads from least to most digits in a base. It returns -1 if there are too few.
func (p *parser) number(base, least, most int) int {
	value, digits := 0, 0
	for ; digits < min(most, len(p.rest)); digits++ {
		digit, err := strconv.ParseUint(p.rest[digits:digits+1], base, 8)
		if err != nil {
			break
		}
		value = min(value*base+int(digit), unbounded)
	}
	if digits < least {
		return -1
	}
	p.rest = p.rest[digits:]
	return value
}

// escape reads what follows a backslash.
func (p *parser) escape() (charSet, error) {
	if p.rest != "" && classes["digit"].has(rune(p.rest[0])) {
		return p.numericEscape()
	}
	code := -1
	switch r := p.next(); {
	case !classes["alpha"].has(r):
		code = int(r)
	case classEscapes[r] != "":
		return classes[classEscapes[r]], nil
	case classEscapes[unicode.ToLower(r)] != "":
		return classes[classEscapes[unicode.ToLower(r)]].complement(), nil
	case characterEscapes[r] != 0:
		code = int(characterEscapes[r])
	case r == 'c' && p.rest != "":
		code = int(p.next() & 0x1f)
	case r == 'u':
		code = p.number(16, 4, 4)
	case r == 'U':
		code = p.number(16, 8, 8)
	case r == 'x':
		code = p.number(16, 1, maxCount)
	}
	if code < 0 || code > unicode.MaxRune {
		return nil, errEscape
	}
	return single(rune(code)), nil
}

// numericEscape reads a back-reference or a character's code in octal.
func (p *parser) numericEscape() (charSet, error) {
	ahead := *p
	if group := ahead.number(10, 1, maxCount); p.rest[0] != '0' && group <= p.groups {
		return nil, sqlerr.Unsupported("a back-reference in a regular expression").
			WithHint("Capture both parts with regexp_match and compare them.")
	} else if p.rest[0] != '0' && group < 10 {
		return nil, invalid("invalid backreference number")
	}
	digits := 3
	if p.rest[0] > '3' {
		digits = 2 // A third would not fit in a byte.
	}
	if code := p.number(8, 1, digits); code >= 0 {
		return single(rune(code)), nil
	}
	return nil, errEscape
}

// bracket reads the rest of [...].
func (p *parser) bracket() (*node, error) {
	var set charSet
	negated := p.accept("^")
	for first := true; first || !p.accept("]"); first = false {
		members, err := p.bracketRange()
		if err != nil {
			return nil, err
		}
		set = append(set, members...)
	}
	if negated {
		return p.allBut(p.withCases(set)), nil
	}
	return p.withCases(set).node(), nil
}

func (p *parser) atRangeDash() bool {
	return strings.HasPrefix(p.rest, "-") && !strings.HasPrefix(p.rest, "-]")
}

func (p *parser) bracketRange() (charSet, error) {
	low, err := p.bracketMember()
	if err != nil || !p.atRangeDash() {
		return low, err
	}
	p.next()
	high, err := p.bracketMember()
	if err != nil {
		return nil, err
	}
	if !low.isSingle() || !high.isSingle() || low[0][0] > high[0][0] || p.atRangeDash() {
		return nil, errRange
	}
	return charSet{{low[0][0], high[0][0]}}, nil
}

func (p *parser) bracketMember() (charSet, error) {
	switch r := p.next(); {
	case r == outside:
		return nil, errBrackets
	case r == '\\':
		return p.escape()
	case r != '[' || p.rest == "" || !strings.Contains(":.=", p.rest[:1]):
		return single(r), nil
	}
	mark := p.rest[:1]
	name, rest, closed := strings.Cut(p.rest[1:], mark+"]")
	switch p.rest = rest; {
	case !closed:
		return nil, errBrackets
	case mark == ":" && classes[name] == nil:
		return nil, invalid("invalid character class")
	case mark == ":":
		return classes[name], nil
	case utf8.RuneCountInString(name) != 1:
		return nil, sqlerr.Unsupported("a named collating element in a regular expression").WithHint("Write the character itself.")
	}
	return single([]rune(name)[0]), nil
}
