package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// The cache of an automaton starts afresh when it passes either size.
const (
	maxCacheBytes = 2 << 20
	maxWideEdges  = 1 << 15
)

// outside is the character that lies beyond either end of the text.
const outside rune = -1

// neighbours holds one character of each sort that anchors and word boundaries tell apart.
var neighbours = [...]rune{outside, '\n', 'a', ' '}

func neighbourSort(r rune) int {
	switch {
	case r == outside:
		return 0
	case r == '\n':
		return 1
	case syntax.IsWordChar(r):
		return 2
	}
	return 3
}

// automaton is a DFA whose states are made as the text first needs them.
type automaton struct {
	tree     *node
	backward bool

	program    *syntax.Prog
	initial    [len(neighbours)]*state
	states     map[string]*state
	wide       map[wideKey]edge // The edges for characters beyond ASCII.
	cacheBytes int
}

// state is a set of places in the program, reached just after reading a character.
type state struct {
	edges    [1 + utf8.RuneSelf]edge // By character, from outside on.
	places   []uint32
	previous rune
}

// edge is what a state does with the next character. Only that character settles whether
// the assertions hold, so the edge also says whether a match ends just before it.
type edge struct {
	to      *state // Nil if no match can go on.
	known   bool
	accepts bool
}

type wideKey struct {
	from *state
	r    rune
}

// scan reads text from one byte position towards another, and appends each position at which
// what it has read is a match. With onlyFirst it stops at the first.
func (a *automaton) scan(found []int, text []byte, from, to int, onlyFirst bool) []int {
	s := a.start(text, from)
	direction, lookAt := 1, 0
	if a.backward {
		direction, lookAt = -1, -1
	}
	for at := from; s != nil; {
		var e edge
		size := 1
		if i := at + lookAt; uint(i) >= uint(len(text)) {
			e = s.edges[0]
		} else if c := text[i]; c < utf8.RuneSelf {
			e = s.edges[1+c]
		}
		if !e.known {
			var r rune
			r, size = characterAt(text, at, a.backward)
			e = a.edge(s, r)
		}
		if e.accepts {
			if found = append(found, at); onlyFirst {
				break
			}
		}
		if at == to {
			break
		}
		s, at = e.to, at+direction*size
	}
	return found
}

// characterAt returns the character after a position, or before it.
func characterAt(text []byte, at int, before bool) (r rune, size int) {
	switch {
	case before && at > 0:
		return utf8.DecodeLastRune(text[:at])
	case !before && at < len(text):
		return utf8.DecodeRune(text[at:])
	}
	return outside, 0
}

func (a *automaton) start(text []byte, at int) *state {
	previous, _ := characterAt(text, at, !a.backward)
	sort := neighbourSort(previous)
	if a.program == nil {
		// Compile has no errors to report.
		a.program, _ = syntax.Compile(forAutomaton(a.tree, a.backward).Simplify())
		a.clearCache()
	}
	if a.initial[sort] == nil {
		a.initial[sort] = a.state([]uint32{uint32(a.program.Start)}, previous)
	}
	return a.initial[sort]
}

func (a *automaton) clearCache() {
	clear(a.initial[:])
	a.states, a.wide, a.cacheBytes = map[string]*state{}, map[wideKey]edge{}, 0
}

// state returns the one state for these places and this sort of previous character.
func (a *automaton) state(places []uint32, previous rune) *state {
	slices.Sort(places)
	places = slices.Compact(places)
	sort := neighbourSort(previous)
	key := []byte{byte(sort)}
	for _, place := range places {
		key = binary.AppendUvarint(key, uint64(place))
	}
	s := a.states[string(key)]
	if s == nil {
		s = &state{places: places, previous: neighbours[sort]}
		a.states[string(key)] = s
		a.cacheBytes += 16*len(s.edges) + 4*len(places) + len(key)
	}
	return s
}

// edge returns the edge from a state for a character, making it if need be.
func (a *automaton) edge(from *state, r rune) edge {
	e, cached := a.wide[wideKey{from, r}]
	if cached {
		return e
	}
	if a.cacheBytes > maxCacheBytes || len(a.wide) > maxWideEdges {
		a.clearCache()
	}
	places, accepts := a.step(from, r)
	if e = (edge{known: true, accepts: accepts}); len(places) > 0 {
		e.to = a.state(places, r)
	}
	if r < utf8.RuneSelf {
		from.edges[1+r] = e
	} else {
		a.wide[wideKey{from, r}] = e
	}
	return e
}

// step follows every path from a state up to and over the character r.
func (a *automaton) step(from *state, r rune) (places []uint32, accepts bool) {
	left, right := from.previous, r
	if a.backward {
		left, right = right, left
	}
	seen, pending := make([]bool, len(a.program.Inst)), slices.Clone(from.places)
	for len(pending) > 0 {
		place := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[place] {
			continue
		}
		seen[place] = true
		switch inst := &a.program.Inst[place]; inst.Op {
		case syntax.InstFail:
		case syntax.InstMatch:
			accepts = true
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstEmptyWidth, syntax.InstCapture:
			if holdsBetween(inst, left, right) {
				pending = append(pending, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				places = append(places, inst.Out)
			}
		}
	}
	return places, accepts
}

func holdsBetween(inst *syntax.Inst, left, right rune) bool {
	switch inst.Op {
	case syntax.InstEmptyWidth:
		return inst.MatchEmptyWidth(left, right)
	case syntax.InstCapture:
		return syntax.IsWordChar(right) == (syntax.Flags(inst.Arg/2) == wordStart)
	}
	return true
}
