package jsonpath

import (
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/jsonb"
	"github.com/flowsql/flowsql/vector/pgtext"
)

var operations = map[string]func(a, b decimal.Decimal) (decimal.Decimal, error){
	"+": decimal.Add, "-": decimal.Sub, "*": decimal.Mul, "/": decimal.Div, "%": decimal.Mod,
}

func onlyNumber(items [][]byte, code sqlerr.Code, role string) (decimal.Decimal, error) {
	if len(items) != 1 || jsonb.KindOf(items[0]) != jsonb.Number {
		return decimal.Decimal{}, sqlerr.New(code, "%s is not a single numeric value", role)
	}
	return decimal.Parse(items[0])
}

func arithmetic(operator string, left, right expression) expression {
	operate := operations[operator]
	leftRole, rightRole := "left operand of jsonpath operator "+operator, "right operand of jsonpath operator "+operator
	return func(s *state, next consumer) error {
		lefts, err := s.collect(left, true)
		if err != nil {
			return err
		}
		rights, err := s.collect(right, true)
		if err != nil {
			return err
		}
		a, err := onlyNumber(lefts, singletonRequired, leftRole)
		if err != nil {
			return err
		}
		b, err := onlyNumber(rights, singletonRequired, rightRole)
		if err != nil {
			return err
		}
		if a, err = operate(a, b); err != nil {
			return err
		}
		return next(a.Append(nil))
	}
}

// signed is a unary operator, whose operand is computed whole before any item goes on.
// As in PostgreSQL, a lax probe passes over the items that are not numbers.
func signed(operator string, operand expression, isProbe bool) expression {
	change := decimal.Decimal.Neg
	if operator == "+" {
		change = func(n decimal.Decimal) decimal.Decimal { return n }
	}
	apply := numeric(change, sqlerr.New(numberNotFound, "operand of unary jsonpath operator %s is not a numeric value", operator))
	return func(s *state, next consumer) error {
		items, err := s.collect(operand, true)
		for i := 0; i < len(items) && err == nil; i++ {
			if !isProbe || !s.lax || jsonb.KindOf(items[i]) == jsonb.Number {
				err = apply(s, items[i], next)
			}
		}
		return err
	}
}

func numeric(change func(decimal.Decimal) decimal.Decimal, refusal error) step {
	return func(_ *state, item []byte, next consumer) error {
		if jsonb.KindOf(item) != jsonb.Number {
			return refusal
		}
		n, err := decimal.Parse(item)
		if err != nil {
			return err
		}
		return next(change(n).Append(nil))
	}
}

func numericMethod(name string, change func(decimal.Decimal) decimal.Decimal) step {
	return unwrapping(numeric(change, sqlerr.New(nonNumericItem, "jsonpath item method .%s() can only be applied to a numeric value", name)))
}

var errNotDouble = sqlerr.New(nonNumericItem, "jsonpath item method .double() needs a finite double precision number, or a string with one")

// double leaves a number as it is, and rounds what it reads from a string as a cast from float8 does.
func double(_ *state, item []byte, next consumer) error {
	text, kind := item, jsonb.KindOf(item)
	if kind == jsonb.String {
		text = unquoted(item)
	}
	x, err := pgtext.ParseFloat(text, 64)
	if err != nil || math.IsInf(x, 0) || math.IsNaN(x) {
		return errNotDouble
	}
	if kind == jsonb.Number {
		return next(item)
	}
	n, err := decimal.FromFloat(x, 64)
	if err != nil {
		return err
	}
	return next(n.Append(nil))
}
