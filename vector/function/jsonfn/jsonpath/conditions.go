package jsonpath

import (
	"bytes"

	"github.com/flowsql/flowsql/vector/function/textfn/regex"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// truth is ordered so that && is the lesser of two, and || the greater.
type truth uint8

const (
	no truth = iota
	unknown
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

var truthValues = [...][]byte{no: []byte("false"), unknown: []byte("null"), yes: []byte("true")}

func (t truth) json() []byte { return truthValues[t] }

// condition is unknown where a document does not suit it. It returns only the other errors.
type condition func(s *state) (truth, error)

func (c condition) asItem() expression {
	return func(s *state, next consumer) error {
		result, err := c(s)
		if err != nil {
			return err
		}
		return next(result.json())
	}
}

func unknownIfMismatch(err error) (truth, error) {
	if IsMismatch(err) {
		return unknown, nil
	}
	return unknown, err
}

func and(left, right condition) condition {
	return func(s *state) (truth, error) {
		a, err := left(s)
		if err != nil || a == no {
			return a, err
		}
		b, err := right(s)
		return min(a, b), err
	}
}

func or(left, right condition) condition { return not(and(not(left), not(right))) }

func not(c condition) condition {
	return func(s *state) (truth, error) {
		result, err := c(s)
		return yes - result, err
	}
}

func isUnknown(c condition) condition {
	return func(s *state) (truth, error) {
		result, err := c(s)
		return truthOf(result == unknown), err
	}
}

func exists(e expression) condition {
	return func(s *state) (truth, error) {
		found, err := s.exists(e)
		if err != nil {
			return unknownIfMismatch(err)
		}
		return truthOf(found), nil
	}
}

// anyPair holds if a test does for some pair of items. In a strict path, any unknown pair makes it unknown.
func anyPair(left, right expression, unwrapsRight bool, test func(a, b []byte) truth) condition {
	return func(s *state) (truth, error) {
		lefts, err := s.collect(left, true)
		if err != nil {
			return unknownIfMismatch(err)
		}
		rights, err := s.collect(right, unwrapsRight)
		if err != nil {
			return unknownIfMismatch(err)
		}
		result := no
		for _, a := range lefts {
			for _, b := range rights {
				own := test(a, b)
				if own == yes && s.lax || own == unknown && !s.lax {
					return own, nil
				}
				result = max(result, own)
			}
		}
		return result, nil
	}
}

// comparisons has the answer of each operator for a left side that is less, equal and greater.
var comparisons = map[string][3]truth{
	"==": {no, yes, no}, "!=": {yes, no, yes}, "<>": {yes, no, yes},
	"<": {yes, no, no}, "<=": {yes, yes, no}, ">": {no, no, yes}, ">=": {no, yes, yes},
}

func comparison(answers [3]truth, left, right expression) condition {
	return anyPair(left, right, true, func(a, b []byte) truth {
		switch x, y := jsonb.KindOf(a), jsonb.KindOf(b); {
		case x != y && (x == jsonb.Null || y == jsonb.Null):
			return min(answers[0], answers[2]) // A null differs from the rest, but is neither less nor greater.
		case x != y || !x.IsScalar():
			return unknown
		}
		return answers[1+min(max(jsonb.Compare(a, b), -1), 1)]
	})
}

func startsWith(whole, start expression) condition {
	return anyPair(whole, start, false, func(a, b []byte) truth {
		if jsonb.KindOf(a) != jsonb.String || jsonb.KindOf(b) != jsonb.String {
			return unknown
		}
		return truthOf(bytes.HasPrefix(unquoted(a), unquoted(b)))
	})
}

func likeRegex(e expression, pattern *regex.Regex) condition {
	return anyPair(e, constant(unknown.json()), false, func(a, _ []byte) truth {
		if jsonb.KindOf(a) != jsonb.String {
			return unknown
		}
		return truthOf(pattern.Matches(unquoted(a)))
	})
}

func unquoted(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsonb.AppendUnquoted(nil, quoted) // Every string of a jsonb is valid text.
	return text
}
