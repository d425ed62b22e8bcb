// Package regex matches PostgreSQL's regular expressions against UTF-8 text, in the C locale.
//
// A pattern is translated to a tree of package regexp/syntax and compiled there. It is run here,
// as a DFA, because package regexp has neither of PostgreSQL's rules: a pattern as a whole
// prefers its longest or its shortest match, and groups then divide that match from left to
// right, each by its own preference. Finding a match takes time linear in the text, and
// allocates only while the DFA is still growing. Back-references and look-around are refused.
//
// A Regex belongs to one goroutine.
package regex

import (
	"bytes"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Options are the modes that flag letters select. The zero value is PostgreSQL's default.
type Options struct {
	IgnoreCase    bool
	literal       bool // No character is special.
	expanded      bool // White space and # comments are skipped.
	stopAtNewline bool // Neither . nor [^x] matches a newline.
	lineAnchors   bool // ^ and $ also match next to a newline.
}

// Set applies a flag letter.
func (o *Options) Set(flag rune) error {
	switch flag {
	case 'c', 'i':
		o.IgnoreCase = flag == 'i'
	case 't', 'x':
		o.expanded = flag == 'x'
	case 'q':
		o.literal = true
	case 'm', 'n', 'p', 's', 'w':
		o.stopAtNewline, o.lineAnchors = flag != 's' && flag != 'w', flag != 's' && flag != 'p'
	case 'b', 'e':
		return sqlerr.Unsupported(`regular expression option "%c"`, flag).WithHint("Use the default, advanced syntax.")
	default:
		return sqlerr.New(sqlerr.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
	}
	return nil
}

// Regex is a compiled pattern, and a search in progress.
type Regex struct {
	root        *part
	findAny     automaton // Reads forwards, and accepts wherever a match ends.
	findStarts  automaton // Reads backwards, and accepts wherever a match starts.
	anchored    bool      // A match can start only where the text does.
	required    []byte    // Every match contains this,
	requiredGap int       // at most this many bytes after its start.

	text   []byte
	starts []int // Where the remaining matches may start, last first.
	groups []int // The start and end of the match, and of each group.

	ends, resumes []int // Scratch space.
}

// Compile reads a pattern.
func Compile(pattern string, options Options) (*Regex, error) {
	tree, groups, err := parse(pattern, options)
	if err != nil {
		return nil, err
	}
	items := flatten(nil, tree)
	r := &Regex{
		root:       newPart(tree),
		findAny:    automaton{tree: concat(anyText(), tree)},
		findStarts: automaton{tree: concat(tree, anyText()), backward: true},
		anchored:   len(items) > 0 && items[0].Op == syntax.OpBeginText,
		groups:     make([]int, 2*(groups+1)),
	}
	if r.anchored {
		r.findAny.tree = tree
	}
	r.required, r.requiredGap = requiredLiteral(items)
	return r, nil
}

// Groups returns the number of capturing groups.
func (r *Regex) Groups() int { return len(r.groups)/2 - 1 }

// Matches reports whether any part of text matches.
func (r *Regex) Matches(text []byte) bool {
	from := r.earliestStart(text, 0)
	if from < 0 {
		return false
	}
	r.ends = r.findAny.scan(r.ends[:0], text, from, len(text), true)
	return len(r.ends) > 0
}

// Search begins a search for the matches that start at byte from or later. Call Next for each.
func (r *Regex) Search(text []byte, from int) {
	r.text, r.starts = text, r.starts[:0]
	switch from = r.earliestStart(text, from); {
	case from < 0:
	case r.anchored:
		r.starts = append(r.starts, from)
	default:
		r.starts = r.findStarts.scan(r.starts, text, len(text), from, false)
	}
}

// Next moves to the next match that does not overlap the last one, and reports whether there is one.
func (r *Regex) Next() bool {
	if len(r.starts) == 0 {
		return false
	}
	start := r.starts[len(r.starts)-1]
	r.ends = r.root.forward.scan(r.ends[:0], r.text, start, len(r.text), r.root.prefersShortest)
	if len(r.ends) == 0 {
		return false
	}
	end := r.ends[len(r.ends)-1]
	for len(r.starts) > 0 && r.starts[len(r.starts)-1] < max(end, start+1) {
		r.starts = r.starts[:len(r.starts)-1]
	}
	for i := range r.groups {
		r.groups[i] = -1
	}
	r.groups[0], r.groups[1] = start, end
	r.divide(r.root, start, end)
	return true
}

// Group returns the bytes [from, to) that a group matched, where group 0 is the whole match.
// Both are negative if there is no such group, or it took no part in the match.
func (r *Regex) Group(group int) (from, to int) {
	if group > r.Groups() {
		return -1, -1
	}
	return r.groups[2*group], r.groups[2*group+1]
}

// earliestStart skips text in which no match can start. It returns -1 if that is all of it.
func (r *Regex) earliestStart(text []byte, from int) int {
	at := bytes.Index(text[min(from, len(text)):], r.required)
	if at < 0 || from > len(text) {
		return -1
	}
	start := from + max(at-r.requiredGap, 0)
	for start > from && !utf8.RuneStart(text[start]) {
		start--
	}
	return start
}
