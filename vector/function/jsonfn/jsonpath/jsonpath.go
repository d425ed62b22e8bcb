// Package jsonpath runs SQL/JSON paths, such as `$.items[*] ? (@.price > 10).name`, over jsonb as
// PostgreSQL does. The methods datetime and keyvalue are refused.
//
// A path compiles to closures that pass each item on to the next step. A Path belongs to one goroutine.
package jsonpath

import (
	"errors"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// The ways in which a document can fail to suit a path.
const (
	invalidSubscript  sqlerr.Code = "22033"
	nonNumericItem    sqlerr.Code = "22036"
	singletonRequired sqlerr.Code = "22038"
	arrayNotFound     sqlerr.Code = "22039"
	memberNotFound    sqlerr.Code = "2203A"
	numberNotFound    sqlerr.Code = "2203B"
	objectNotFound    sqlerr.Code = "2203C"
)

// Path is a compiled path.
type Path struct {
	items, probe expression
	lax          bool
}

// consumer takes an item, which is a jsonb value.
type consumer = func(item []byte) error

// expression gives each of its items to next, and stops at an error.
type expression func(s *state, next consumer) error

// state is what an expression may refer to.
type state struct {
	root, variables []byte
	current         []byte // What @ stands for.
	last            int    // What the word last stands for.
	// lax takes an array for its elements, and anything else for an array of one, where that helps.
	lax bool
	// lenient passes over items that lack the structure that a step wants.
	lenient bool
}

// Query returns the items of a document, given an object with the values of the variables.
// With an error it returns those that came before.
func (p *Path) Query(document, variables []byte) (items [][]byte, err error) {
	s, err := p.start(document, variables)
	if err != nil {
		return nil, err
	}
	return s.collect(p.items, false)
}

// Exists reports whether Query has any item.
func (p *Path) Exists(document, variables []byte) (bool, error) {
	s, err := p.start(document, variables)
	if err != nil {
		return false, err
	}
	return s.exists(p.probe)
}

// Match returns the one item of a path that is a condition: true, false or null.
// If silent is set, a document that does not suit the path gives null.
func (p *Path) Match(document, variables []byte, silent bool) ([]byte, error) {
	items, err := p.Query(document, variables)
	switch {
	case err != nil && (!silent || !IsMismatch(err)):
		return nil, err
	case len(items) == 1 && (jsonb.KindOf(items[0]) == jsonb.Boolean || jsonb.KindOf(items[0]) == jsonb.Null):
		return items[0], nil
	case silent:
		return unknown.json(), nil
	}
	return nil, sqlerr.New(singletonRequired, "single boolean result is expected")
}

// IsMismatch reports whether an error is one that a condition, or a silent call, passes over.
// A number of too many digits is not, since PostgreSQL would have had an answer.
func IsMismatch(err error) bool {
	switch sqlerr.From(err).Code {
	case invalidSubscript, nonNumericItem, singletonRequired, arrayNotFound, memberNotFound, numberNotFound, objectNotFound, sqlerr.DivisionByZero:
		return true
	}
	return false
}

func (p *Path) start(document, variables []byte) (*state, error) {
	if jsonb.KindOf(variables) != jsonb.Object {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `"vars" argument is not an object`)
	}
	return &state{root: document, variables: variables, lax: p.lax, lenient: p.lax}, nil
}

// collect returns an expression's items. If unwraps is set, a lax path takes arrays for their elements.
func (s *state) collect(e expression, unwraps bool) (items [][]byte, err error) {
	add := func(item []byte) error {
		items = append(items, item)
		return nil
	}
	err = e(s, func(item []byte) error {
		if unwraps {
			return s.unwrap(item, add)
		}
		return add(item)
	})
	return items, err
}

var errFound = errors.New("an item was found")

// exists stops at the first item of a lax path. A strict one must be free of errors to its end.
func (s *state) exists(e expression) (found bool, err error) {
	err = e(s, func([]byte) error {
		if found = true; s.lax {
			return errFound
		}
		return nil
	})
	if err == errFound {
		err = nil
	}
	return found, err
}

func (s *state) unwrap(item []byte, next consumer) error {
	if s.lax && jsonb.KindOf(item) == jsonb.Array {
		return eachValue(item, next)
	}
	return next(item)
}

func eachValue(container []byte, next consumer) error {
	for items := jsonb.Open(container); items.Next(); {
		if err := next(items.Value); err != nil {
			return err
		}
	}
	return nil
}

// misfit is the error, if it is one, for an item that lacks the structure that a step wants.
func (s *state) misfit(code sqlerr.Code, format string, args ...any) error {
	if s.lenient {
		return nil
	}
	return sqlerr.New(code, format, args...)
}
