package regex

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// The limits on a pattern.
const (
	maxCount   = 255 // In {m,n}, as in PostgreSQL.
	maxNesting = 100
	maxGroups  = 500
	maxNodes   = 100_000 // With counted repeats written out.
)

func invalid(reason string) error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

var (
	errTooComplex  = invalid("regular expression is too complex")
	errParentheses = invalid("parentheses () not balanced")
	errQuantifier  = invalid("quantifier operand invalid")
	errCount       = invalid("invalid repetition count(s)")
	errEscape      = invalid(`invalid escape \ sequence`)
)

// parser reads PostgreSQL's advanced syntax.
type parser struct {
	Options
	rest   string
	groups int
	depth  int
}

func parse(pattern string, options Options) (tree *node, groups int, err error) {
	p := &parser{Options: options, rest: pattern}
	if len(pattern) > maxNodes {
		return nil, 0, errTooComplex
	}
	if err := p.prefixes(); err != nil {
		return nil, 0, err
	}
	if p.literal {
		for tree = concat(); p.rest != ""; {
			tree.Sub = append(tree.Sub, p.character(p.next()))
		}
		return tree, 0, nil
	}
	switch tree, err = p.choice(); {
	case err != nil:
		return nil, 0, err
	case p.rest != "":
		return nil, 0, errParentheses
	case expandedSize(tree) > maxNodes:
		return nil, 0, errTooComplex
	}
	return tree, p.groups, nil
}

func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// next returns the next character, or outside at the end.
func (p *parser) next() rune {
	if p.rest == "" {
		return outside
	}
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

// prefixes reads what may open a pattern and change its options: ***=, ***: and (?flags).
func (p *parser) prefixes() error {
	if p.literal = p.literal || p.accept("***="); p.literal {
		return nil
	}
	p.accept("***:")
	if len(p.rest) < 3 || p.rest[:2] != "(?" || !classes["alpha"].has(rune(p.rest[2])) {
		return nil
	}
	for p.accept("(?"); !p.accept(")"); {
		if err := p.Set(p.next()); sqlerr.Is(err, sqlerr.InvalidParameterValue) {
			return invalid("invalid embedded option")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// skipComments passes what stands between tokens.
func (p *parser) skipComments() {
	for {
		switch {
		case p.accept("(?#"):
			_, p.rest, _ = strings.Cut(p.rest, ")")
		case p.expanded && p.accept("#"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case p.expanded && p.rest != "" && classes["space"].has(rune(p.rest[0])):
			p.next()
		default:
			return
		}
	}
}

func (p *parser) choice() (*node, error) {
	choice := &node{Op: syntax.OpAlternate}
	for more := true; more; more = p.accept("|") {
		branch := concat()
		for p.skipComments(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skipComments() {
			item, err := p.item()
			if err != nil {
				return nil, err
			}
			branch.Sub = append(branch.Sub, item)
		}
		choice.Sub = append(choice.Sub, branch)
	}
	if len(choice.Sub) == 1 {
		return choice.Sub[0], nil
	}
	return choice, nil
}

// item reads an assertion, or an atom with its quantifier if it has one.
func (p *parser) item() (*node, error) {
	if assertion := p.assertion(); assertion != nil {
		return assertion, nil
	}
	atom, err := p.atom()
	if p.skipComments(); err != nil || !p.atQuantifier() {
		return atom, err
	}
	quantified := repeat(atom, 0, -1)
	switch p.next() {
	case '+':
		quantified.Min = 1
	case '?':
		quantified.Max = 1
	case '{':
		err = p.counts(quantified)
	}
	if p.accept("?") {
		quantified.Flags |= syntax.NonGreedy
	}
	return quantified, err
}

func (p *parser) atQuantifier() bool {
	ahead := *p
	switch ahead.next() {
	case '*', '+', '?':
		return true
	case '{':
		ahead.skipComments()
		return classes["digit"].has(ahead.next())
	}
	return false
}

// counts reads the rest of {m}, {m,} or {m,n}.
func (p *parser) counts(quantified *node) error {
	count := func() int {
		p.skipComments()
		defer p.skipComments()
		return p.number(10, 1, 9)
	}
	if quantified.Min = count(); p.accept(",") {
		quantified.Max = count()
	} else {
		quantified.Max, quantified.Flags = quantified.Min, exactCount
	}
	if p.rest == "" {
		return invalid("braces {} not balanced")
	}
	if !p.accept("}") || max(quantified.Min, quantified.Max) > maxCount || quantified.Max >= 0 && quantified.Min > quantified.Max {
		return errCount
	}
	return nil
}

var assertions = []struct {
	spelling string
	op       syntax.Op
	flags    syntax.Flags
}{
	{`^`, syntax.OpBeginText, 0}, {`\A`, syntax.OpBeginText, 0},
	{`$`, syntax.OpEndText, 0}, {`\Z`, syntax.OpEndText, 0},
	{`\y`, syntax.OpWordBoundary, 0}, {`\Y`, syntax.OpNoWordBoundary, 0},
	{`\m`, syntax.OpWordBoundary, wordStart}, {`[[:<:]]`, syntax.OpWordBoundary, wordStart},
	{`\M`, syntax.OpWordBoundary, wordEnd}, {`[[:>:]]`, syntax.OpWordBoundary, wordEnd},
}

func (p *parser) assertion() *node {
	switch {
	case p.lineAnchors && p.accept("^"):
		return &node{Op: syntax.OpBeginLine}
	case p.lineAnchors && p.accept("$"):
		return &node{Op: syntax.OpEndLine}
	}
	for _, a := range assertions {
		if p.accept(a.spelling) {
			return &node{Op: a.op, Flags: a.flags}
		}
	}
	return nil
}

func (p *parser) atom() (*node, error) {
	if p.atQuantifier() {
		return nil, errQuantifier
	}
	switch r := p.next(); r {
	case '(':
		return p.group()
	case '[':
		return p.bracket()
	case '.':
		return p.allBut(nil), nil
	case '\\':
		set, err := p.escape()
		return p.withCases(set).node(), err
	default:
		return p.character(r), nil
	}
}

func (p *parser) group() (*node, error) {
	if p.accept("?=") || p.accept("?!") || p.accept("?<=") || p.accept("?<!") {
		return nil, sqlerr.Unsupported("look-ahead or look-behind in a regular expression").
			WithHint("Match the surrounding text too, and put the part you need in parentheses.")
	}
	group := concat()
	if !p.accept("?:") {
		p.groups++
		group = &node{Op: syntax.OpCapture, Cap: p.groups}
	}
	if p.depth++; p.depth > maxNesting || p.groups > maxGroups {
		return nil, errTooComplex
	}
	content, err := p.choice()
	if p.depth--; err == nil && !p.accept(")") {
		err = errParentheses
	}
	group.Sub = []*node{content}
	return group, err
}
