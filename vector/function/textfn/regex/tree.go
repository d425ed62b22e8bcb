package regex

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// node is a piece of a pattern. Every single character is an OpCharClass.
type node = syntax.Regexp

// Two facts that package syntax has no place for ride on flags that mean nothing else here.
const (
	exactCount = syntax.Literal // On a repeat written {n}, which has no preference of its own.
	wordStart  = syntax.OneLine // On a word boundary written \m.
	wordEnd    = syntax.DotNL   // On a word boundary written \M.
)

// unbounded stands for a width without limit. Sums of such widths do not overflow.
const unbounded = 1 << 40

func concat(items ...*node) *node { return &node{Op: syntax.OpConcat, Sub: items} }

func repeat(item *node, least, most int) *node {
	return &node{Op: syntax.OpRepeat, Sub: []*node{item}, Min: least, Max: most}
}

func anyText() *node { return repeat(charSet(nil).complement().node(), 0, -1) }

// flatten appends the pieces that match one after another in every match of n.
func flatten(items []*node, n *node) []*node {
	if n.Op != syntax.OpConcat && n.Op != syntax.OpCapture {
		return append(items, n)
	}
	for _, sub := range n.Sub {
		items = flatten(items, sub)
	}
	return items
}

// requiredLiteral returns the longest run of fixed characters, and the most bytes that can precede it.
func requiredLiteral(items []*node) (literal []byte, gap int) {
	var run []byte
	width := 0
	for _, item := range items {
		if item.Op != syntax.OpCharClass || len(item.Rune) != 2 || item.Rune[0] != item.Rune[1] {
			run, width = nil, width+len(run)+maxWidth(item)
		} else if run = utf8.AppendRune(run, item.Rune[0]); len(run) > len(literal) {
			literal, gap = run, width
		}
	}
	return literal, gap
}

// maxWidth returns a bound on the bytes that n matches.
func maxWidth(n *node) int {
	width := 0
	for _, sub := range n.Sub {
		width += maxWidth(sub)
	}
	switch {
	case n.Op == syntax.OpCharClass:
		return utf8.UTFMax
	case n.Op == syntax.OpRepeat && n.Max < 0:
		return unbounded
	case n.Op == syntax.OpRepeat:
		width *= n.Max
	}
	return min(width, unbounded)
}

// expandedSize returns the number of nodes once counted repeats are written out.
func expandedSize(n *node) int {
	size := 1
	for _, sub := range n.Sub {
		size += expandedSize(sub)
	}
	return min(size*max(n.Min, n.Max, 1), unbounded)
}

// traits say how a piece of a pattern takes part in dividing a match.
type traits struct {
	longest, shortest bool // Which preferences occur in it.
	prefersShortest   bool // The first one that occurs.
	captures          bool
}

// then returns the traits of t's piece followed by next's.
func (t traits) then(next traits) traits {
	if !t.longest && !t.shortest {
		t.prefersShortest = next.prefersShortest
	}
	t.longest, t.shortest, t.captures = t.longest || next.longest, t.shortest || next.shortest, t.captures || next.captures
	return t
}

func traitsOf(n *node) traits {
	t := traits{captures: n.Op == syntax.OpCapture, longest: n.Op == syntax.OpAlternate}
	if n.Op == syntax.OpRepeat && n.Max == 0 {
		return t
	}
	if n.Op == syntax.OpRepeat && n.Flags&exactCount == 0 {
		lazy := n.Flags&syntax.NonGreedy != 0
		t = traits{longest: !lazy, shortest: lazy, prefersShortest: lazy}
	}
	for _, sub := range n.Sub {
		t = t.then(traitsOf(sub))
	}
	return t
}

// forAutomaton returns a copy of n without groups, and reversed if it is to be read backwards.
// That frees the capture instruction to carry the flags of \m and \M into the program.
func forAutomaton(n *node, backward bool) *node {
	switch {
	case n.Op == syntax.OpCapture:
		return forAutomaton(n.Sub[0], backward)
	case n.Op == syntax.OpWordBoundary && n.Flags != 0:
		return &node{Op: syntax.OpCapture, Cap: int(n.Flags), Sub: []*node{{Op: n.Op}}}
	}
	c := &node{Op: n.Op, Rune: n.Rune, Min: n.Min, Max: n.Max}
	for _, sub := range n.Sub {
		c.Sub = append(c.Sub, forAutomaton(sub, backward))
	}
	if backward {
		slices.Reverse(c.Sub)
	}
	return c
}
