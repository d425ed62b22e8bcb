package jsonpath

import (
	"math"
	"strconv"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// step gives to next the items that an accessor, a filter or a method makes of one.
type step func(s *state, item []byte, next consumer) error

func (e expression) then(apply step) expression {
	return func(s *state, next consumer) error {
		return e(s, func(item []byte) error { return apply(s, item, next) })
	}
}

// unwrapping makes a lax path apply a step to each element of an array.
func unwrapping(apply step) step {
	return func(s *state, item []byte, next consumer) error {
		return s.unwrap(item, func(element []byte) error { return apply(s, element, next) })
	}
}

func constant(value []byte) expression {
	return func(_ *state, next consumer) error { return next(value) }
}

func root(s *state, next consumer) error      { return next(s.root) }
func current(s *state, next consumer) error   { return next(s.current) }
func lastIndex(s *state, next consumer) error { return next(strconv.AppendInt(nil, int64(s.last), 10)) }

func variable(name []byte) expression {
	return func(s *state, next consumer) error {
		if value := jsonb.UniqueField(s.variables, name); value != nil {
			return next(value)
		}
		return sqlerr.New(sqlerr.UndefinedObject, `could not find jsonpath variable "%s"`, name)
	}
}

func member(key []byte) step {
	return unwrapping(func(s *state, item []byte, next consumer) error {
		if jsonb.KindOf(item) != jsonb.Object {
			return s.misfit(memberNotFound, "jsonpath member accessor can only be applied to an object")
		}
		if value := jsonb.UniqueField(item, key); value != nil {
			return next(value)
		}
		return s.misfit(memberNotFound, `JSON object does not contain key "%s"`, key)
	})
}

func allMembers(s *state, item []byte, next consumer) error {
	if jsonb.KindOf(item) != jsonb.Object {
		return s.misfit(objectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
	}
	return eachValue(item, next)
}

func allElements(s *state, item []byte, next consumer) error {
	switch {
	case jsonb.KindOf(item) == jsonb.Array:
		return eachValue(item, next)
	case s.lax:
		return next(item)
	}
	return s.misfit(arrayNotFound, "jsonpath wildcard array accessor can only be applied to an array")
}

// deepest is the level that the word last stands for after **.
const deepest = math.MaxInt32

// descendants gives the values at some levels below an item, which is level 0. The deepest level alone means all scalars.
func descendants(first, last int) step {
	var visit func(item []byte, level int, next consumer) error
	visit = func(item []byte, level int, next consumer) error {
		isScalar := jsonb.KindOf(item).IsScalar()
		if level >= first && level <= last || first == deepest && last == deepest && isScalar && level > 0 {
			if err := next(item); err != nil {
				return err
			}
		}
		if level >= last {
			return nil
		}
		return eachValue(item, func(value []byte) error { return visit(value, level+1, next) })
	}
	return func(s *state, item []byte, next consumer) error {
		defer func(lenient bool) { s.lenient = lenient }(s.lenient)
		s.lenient = true
		return visit(item, 0, next)
	}
}

// subscript is an index, or a range of them.
type subscript struct{ from, to expression }

func elements(subscripts []subscript) step {
	return func(s *state, item []byte, next consumer) error {
		if jsonb.KindOf(item) != jsonb.Array && !s.lax {
			return s.misfit(arrayNotFound, "jsonpath array accessor can only be applied to an array")
		}
		values, _ := s.collect(func(s *state, add consumer) error { return allElements(s, item, add) }, false) // It is an array, or may stand for one.
		defer func(last int) { s.last = last }(s.last)
		s.last = len(values) - 1
		for _, sub := range subscripts {
			from, err := s.index(sub.from)
			if err != nil {
				return err
			}
			to, err := s.index(sub.to)
			if err == nil && (from < 0 || from > to || to >= len(values)) {
				err = s.misfit(invalidSubscript, "jsonpath array subscript is out of bounds")
			}
			for i := max(from, 0); err == nil && i <= min(to, len(values)-1); i++ {
				err = next(values[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *state) index(e expression) (int, error) {
	items, err := s.collect(e, false)
	if err != nil {
		return 0, err
	}
	n, err := onlyNumber(items, invalidSubscript, "jsonpath array subscript")
	if err != nil {
		return 0, err
	}
	index, fits := n.Trunc(0).ToInt64()
	if !fits || index != int64(int32(index)) {
		return 0, sqlerr.New(invalidSubscript, "jsonpath array subscript is out of integer range")
	}
	return int(index), nil
}

func filter(holds condition) step {
	return unwrapping(func(s *state, item []byte, next consumer) error {
		outer := s.current
		s.current = item
		result, err := holds(s)
		if s.current = outer; err != nil || result != yes {
			return err
		}
		return next(item)
	})
}

func typeOf(_ *state, item []byte, next consumer) error {
	return next(jsonb.AppendString(nil, jsonb.KindOf(item).String()))
}

func size(s *state, item []byte, next consumer) error {
	switch {
	case jsonb.KindOf(item) == jsonb.Array:
		return next(strconv.AppendInt(nil, int64(jsonb.Len(item)), 10))
	case s.lax:
		return next([]byte("1"))
	}
	return s.misfit(arrayNotFound, "jsonpath item method .size() can only be applied to an array")
}
