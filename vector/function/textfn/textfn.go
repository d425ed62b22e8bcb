// Package textfn has PostgreSQL's functions and operators on text and bytea, in the C collation:
// only ASCII letters have a case.
//
// A function that picks out part of a string returns views of its argument's memory, and
// copies nothing. The others are bound by the size limits of package rowwise.
package textfn

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// Short names keep a signature on one line.
const (
	text    = vector.Text
	bytea   = vector.Bytea
	int4    = vector.Int4
	boolean = vector.Bool
)

var textArray = vector.ArrayOf(text.Type())

// Functions returns the family.
func Functions() []function.Function {
	return slices.Concat(
		inCategory("Strings", measuring(), slicing(), rewriting(), unicodeFunctions(), joining(), quoting(), splitting()),
		inCategory("Pattern matching", likeOperators(), regexFunctions(), similarTo()),
		inCategory("Binary strings", encodings()),
	)
}

func inCategory(category string, groups ...[]function.Function) []function.Function {
	functions := slices.Concat(groups...)
	for i := range functions {
		functions[i].Category = category
	}
	return functions
}

func define(name, summary string, overloads ...function.Overload) function.Function {
	return function.Function{Name: name, Summary: summary, Overloads: overloads}
}

func defineSet(name, summary string, overloads ...function.Overload) function.Function {
	return function.Function{Name: name, Summary: summary, Class: function.SetReturning, Overloads: overloads}
}

func alias(f function.Function, aliases ...string) function.Function {
	f.Aliases = aliases
	return f
}

func seeingNulls(overload function.Overload) function.Overload {
	overload.SeesNulls = true
	return overload
}

// binding returns an overload over plain kinds whose result may be an array, or a set.
func binding(bind func(*function.Call), result function.Pattern, args ...vector.Kind) function.Overload {
	overload := function.Signature(nil, text, args...)
	overload.Result, overload.Bind = result, func(call *function.Call) error {
		bind(call)
		return nil
	}
	return overload
}

func constant(value string) *vector.Vector { return vector.OfStrings(text.Type(), value).AsConstant() }

func number(value int32) *vector.Vector { return vector.Scalar(int4.Type(), value) }

func intArg(row *function.Row, i int) int { return int(function.Arg[int32](row, i)) }

// column reads a flat or constant vector of strings inside a hot loop.
type column struct {
	views   []vector.View
	buffers [][]byte
	mask    int
}

func columnOf(v *vector.Vector) column {
	return column{vector.Values[vector.View](v), v.Buffers(), v.Mask()}
}

func (c *column) at(i int) []byte { return c.views[i&c.mask].Bytes(c.buffers) }

// integers is column for int4.
type integers struct {
	values []int32
	mask   int
}

func integersOf(v *vector.Vector) integers { return integers{vector.Values[int32](v), v.Mask()} }

func (c *integers) at(i int) int { return int(c.values[i&c.mask]) }
