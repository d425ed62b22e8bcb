package function

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// candidate is an overload that a call might mean.
type candidate struct {
	function *Function
	*Overload
}

// bestCandidates follows the chapter on type conversion in PostgreSQL's manual.
// It returns one overload, or none if none fits, or several if the call is ambiguous.
func bestCandidates(definitions []*Function, args []vector.Type, operator bool) []candidate {
	best := viableCandidates(definitions, args, operator)
	assumed, uniform := assumeKnownType(args)
	if operator && uniform {
		for _, c := range best {
			if c.count(assumed, Pattern.isExactly) == len(args) {
				return []candidate{c}
			}
		}
	}
	best = keepHighest(best, func(c candidate) int { return c.count(args, Pattern.isExactly) })
	best = keepHighest(best, func(c candidate) int { return c.count(args, isExactOrPreferred) })
	best = settleUnknowns(best, args)
	if uniform {
		best = keepIfAny(best, func(c candidate) bool { return c.accepts(assumed, operator) })
	}
	return best
}

// viableCandidates returns the overloads that implicit casts can reach. Of those with the
// same parameters it keeps the first, though one that is not variadic goes before one that is.
func viableCandidates(definitions []*Function, args []vector.Type, operator bool) []candidate {
	var viable []candidate
	for _, f := range definitions {
		for i := range f.Overloads {
			c := candidate{f, &f.Overloads[i]}
			if !c.accepts(args, operator) {
				continue
			}
			twin := slices.IndexFunc(viable, func(other candidate) bool { return c.sameParams(other, len(args)) })
			if twin < 0 {
				viable = append(viable, c)
			} else if viable[twin].Variadic && !c.Variadic {
				viable[twin] = c
			}
		}
	}
	return viable
}

func (c candidate) sameParams(other candidate, n int) bool {
	for i := range n {
		if c.param(i) != other.param(i) {
			return false
		}
	}
	return true
}

func (c candidate) accepts(args []vector.Type, operator bool) bool {
	if len(args) < len(c.Args) || len(args) > len(c.Args) && !c.Variadic {
		return false
	}
	for i, arg := range args {
		// An operator's Any is PostgreSQL's anynonarray, so that text[] || text appends an element.
		if !c.param(i).accepts(arg) || operator && c.param(i) == Any && arg.Kind == vector.Array {
			return false
		}
	}
	_, found := c.elementType(args)
	return found
}

// elementType returns what AnyElement stands for.
func (c candidate) elementType(args []vector.Type) (vector.Type, bool) {
	var elements []vector.Type
	for i, arg := range args {
		switch p := c.param(i); {
		case p == AnyArray && arg.Kind == vector.Array:
			elements = append(elements, arg.Element())
		case p == AnyArray, p == AnyElement:
			elements = append(elements, arg)
		}
	}
	return CommonType(elements)
}

// count returns the number of arguments that match their parameter in some way.
func (c candidate) count(args []vector.Type, matches func(Pattern, vector.Type) bool) int {
	count := 0
	for i, arg := range args {
		if matches(c.param(i), arg) {
			count++
		}
	}
	return count
}

func isExactOrPreferred(p Pattern, t vector.Type) bool {
	return p.isExactly(t) || t.Kind != vector.Unknown && p == Is(preferredKind(t.Kind))
}

// assumeKnownType gives the unknown arguments the type of the others, if those are all of one kind.
func assumeKnownType(args []vector.Type) (assumed []vector.Type, uniform bool) {
	var known vector.Type
	for _, arg := range args {
		if known.Kind == vector.Unknown {
			known = arg
		} else if arg.Kind != vector.Unknown && arg.Kind != known.Kind {
			return nil, false
		}
	}
	assumed = slices.Clone(args)
	for i := range assumed {
		if assumed[i].Kind == vector.Unknown {
			assumed[i] = known
		}
	}
	return assumed, known.Kind != vector.Unknown
}

// settleUnknowns picks a category for each unknown argument, and keeps the candidates that take it
// there, at its preferred kind if any does. It keeps all if some argument has no clear category.
func settleUnknowns(candidates []candidate, args []vector.Type) []candidate {
	kept := slices.Clone(candidates)
	for i, arg := range args {
		if arg.Kind != vector.Unknown {
			continue
		}
		category, settled := categoryAt(candidates, i)
		if !settled {
			return candidates
		}
		preferred := func(c candidate) bool { return c.param(i) == Is(category) }
		insist := slices.ContainsFunc(candidates, preferred)
		kept = slices.DeleteFunc(kept, func(c candidate) bool {
			return preferredKind(c.param(i).Kind()) != category || insist && !preferred(c)
		})
	}
	if len(kept) == 0 {
		return candidates
	}
	return kept
}

// categoryAt returns the strings if any candidate takes one at position i, or else the one that all take.
func categoryAt(candidates []candidate, i int) (category vector.Kind, settled bool) {
	settled = true
	for n, c := range candidates {
		next := preferredKind(c.param(i).Kind())
		if next == vector.Text {
			return next, true
		}
		category, settled = next, settled && (n == 0 || next == category)
	}
	return category, settled
}

func keepHighest(candidates []candidate, score func(candidate) int) []candidate {
	highest := 0
	for _, c := range candidates {
		highest = max(highest, score(c))
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool { return score(c) < highest })
}

func keepIfAny(candidates []candidate, keep func(candidate) bool) []candidate {
	if !slices.ContainsFunc(candidates, keep) {
		return candidates
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool { return !keep(c) })
}

func (c candidate) bind(args []vector.Type) (*Call, error) {
	element, _ := c.elementType(args)
	call := &Call{
		Function: c.function, Overload: c.Overload,
		Given: slices.Clone(args), Args: make([]vector.Type, len(args)),
		Result: c.Result.instantiate(element, vector.Type{}),
	}
	for i, arg := range args {
		call.Args[i] = c.param(i).instantiate(element, arg)
	}
	if err := c.Bind(call); err != nil {
		return nil, err
	}
	return call, nil
}
