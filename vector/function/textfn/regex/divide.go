package regex

import (
	"regexp/syntax"
	"slices"
)

// part is a piece of a pattern, prepared for finding where its groups lie in a stretch of
// text that it is known to match.
type part struct {
	traits
	tree              *node
	forward, backward automaton
	inner             []*part // A group's content, the branches of a choice, or a head and a tail.
}

func newPart(tree *node) *part {
	for tree.Op == syntax.OpConcat && len(tree.Sub) == 1 {
		tree = tree.Sub[0]
	}
	return &part{
		traits: traitsOf(tree), tree: tree,
		forward: automaton{tree: tree}, backward: automaton{tree: tree, backward: true},
	}
}

// split makes the inner parts. A repeat's are made one iteration at a time, as matches need them.
func (p *part) split() []*part {
	switch tree := p.tree; {
	case tree.Op == syntax.OpConcat:
		head := headLength(tree.Sub)
		return []*part{newPart(concat(tree.Sub[:head]...)), newPart(concat(tree.Sub[head:]...))}
	case tree.Op == syntax.OpRepeat && tree.Min > 0:
		// Only the last iteration captures.
		earlier := newPart(repeat(tree.Sub[0], tree.Min-1, max(tree.Max-1, -1)))
		earlier.captures, earlier.prefersShortest = false, p.prefersShortest
		return []*part{earlier, newPart(tree.Sub[0])}
	case tree.Op == syntax.OpRepeat && tree.Max < 0:
		return []*part{newPart(tree.Sub[0]), p}
	case tree.Op == syntax.OpRepeat:
		return []*part{newPart(tree.Sub[0]), newPart(repeat(tree.Sub[0], 0, tree.Max-1))}
	}
	var inner []*part
	for _, sub := range p.tree.Sub {
		inner = append(inner, newPart(sub))
	}
	return inner
}

// headLength returns how many leading items claim their share of a match together: one, or
// all those before the first that captures or has the opposite preference.
func headLength(items []*node) int {
	var run traits
	for i, item := range items {
		if run = run.then(traitsOf(item)); run.captures || run.longest && run.shortest {
			return max(i, 1)
		}
	}
	return 1
}

func (p *part) parts() []*part {
	if p.inner == nil {
		p.inner = p.split()
	}
	return p.inner
}

// divide records the groups of a part that matches bytes [from, to).
func (r *Regex) divide(p *part, from, to int) {
	if !p.captures {
		return
	}
	switch inner := p.parts(); {
	case p.tree.Op == syntax.OpCapture:
		r.groups[2*p.tree.Cap], r.groups[2*p.tree.Cap+1] = from, to
		r.divide(inner[0], from, to)
	case p.tree.Op == syntax.OpAlternate:
		first := slices.IndexFunc(inner, func(branch *part) bool { return r.matchesAll(branch, from, to) })
		r.divide(inner[first], from, to)
	case p.tree.Op == syntax.OpRepeat && p.tree.Min == 0:
		r.divideIterations(p, from, to)
	default:
		head, tail := inner[0], inner[1]
		// With only one place for the head to end, the tail needs no checking.
		r.ends = head.forward.scan(r.ends[:0], r.text, from, to, false)
		middle := r.ends[0]
		if len(r.ends) > 1 {
			r.resumes = tail.backward.scan(r.resumes[:0], r.text, to, middle, false)
			middle = r.meetingPoint(head, from)
		}
		r.divide(head, from, middle)
		r.divide(tail, middle, to)
	}
}

// divideIterations records the groups of the last iteration of an optional repeat.
func (r *Regex) divideIterations(p *part, from, to int) {
	body := p.parts()[0]
	if from == to {
		if !body.prefersShortest && r.matchesAll(body, from, to) {
			r.divide(body, from, to)
		}
		return
	}
	for first := true; ; first = false {
		rest := p.parts()[1]
		if first || rest != p {
			r.resumes = rest.backward.scan(r.resumes[:0], r.text, to, from, false)
		}
		r.ends = body.forward.scan(r.ends[:0], r.text, from, to, false)
		end := r.meetingPoint(body, from+1)
		if end == to {
			r.divide(body, from, to)
			return
		}
		p, from = rest, end
	}
}

// meetingPoint returns the position, from least on, that head prefers among those where it can
// end and what follows it can resume.
func (r *Regex) meetingPoint(head *part, least int) int {
	if !head.prefersShortest {
		slices.Reverse(r.ends)
	}
	return r.ends[slices.IndexFunc(r.ends, func(end int) bool {
		_, resumes := slices.BinarySearchFunc(r.resumes, end, func(a, b int) int { return b - a })
		return resumes && end >= least
	})]
}

func (r *Regex) matchesAll(p *part, from, to int) bool {
	r.ends = p.forward.scan(r.ends[:0], r.text, from, to, false)
	return len(r.ends) > 0 && r.ends[len(r.ends)-1] == to
}
