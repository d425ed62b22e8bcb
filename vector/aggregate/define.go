package aggregate

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// maker returns the plain accumulator of a bound call.
type maker func(call *function.Call, options function.AccumulatorOptions) function.Accumulator

// trait refines a call while it is bound.
type trait func(call *function.Call) error

func define(name, summary string, overloads ...function.Overload) function.Function {
	return function.Function{
		Name: name, Category: "Aggregates", Summary: summary, Class: function.Aggregate, Overloads: overloads,
	}
}

func alias(f function.Function, names ...string) function.Function {
	f.Aliases = names
	return f
}

// overload returns a signature. It is the accumulator that decides what a NULL argument means.
func overload(args []function.Pattern, result function.Pattern, newPlain maker, traits ...trait) function.Overload {
	return function.Overload{Args: args, Result: result, SeesNulls: true, Bind: func(call *function.Call) error {
		for _, refine := range traits {
			if err := refine(call); err != nil {
				return err
			}
		}
		call.NewAccumulator = func(options function.AccumulatorOptions) function.Accumulator {
			return newPlain(call, options)
		}
		return nil
	}}
}

// unary returns the signature of an aggregate from one plain kind to another.
func unary(arg, result vector.Kind, newPlain maker, traits ...trait) function.Overload {
	return overload(kinds(arg), function.Is(result), newPlain, traits...)
}

func kinds(args ...vector.Kind) []function.Pattern {
	patterns := make([]function.Pattern, len(args))
	for i, arg := range args {
		patterns[i] = function.Is(arg)
	}
	return patterns
}

func patterns(args ...function.Pattern) []function.Pattern { return args }

// staysNarrow takes narrow numerics as they come, without a cast.
func staysNarrow(call *function.Call) error {
	for i, given := range call.Given {
		if given.IsNarrow() && call.Args[i].Kind == vector.Numeric {
			call.Args[i] = given
		}
	}
	return nil
}

// castsTo has the first argument cast to a kind that another overload takes.
func castsTo(kind vector.Kind) trait {
	return func(call *function.Call) error {
		call.Args[0] = kind.Type()
		return nil
	}
}

// returnsArg gives the result the very type of an argument.
func returnsArg(i int) trait {
	return func(call *function.Call) error {
		call.Result = call.Args[i]
		return nil
	}
}

func orderMatters(call *function.Call) error {
	call.OrderMatters = true
	return nil
}

func holistic(call *function.Call) error {
	call.Holistic = true
	return nil
}
