// Package library puts every built-in function and operator in one registry, and makes their manual.
// Everything here is safe for concurrent use.
package library

import (
	"sync"

	"github.com/flowsql/flowsql/vector/aggregate"
	"github.com/flowsql/flowsql/vector/analytic"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/arrayfn"
	"github.com/flowsql/flowsql/vector/function/jsonfn"
	"github.com/flowsql/flowsql/vector/function/mathfn"
	"github.com/flowsql/flowsql/vector/function/operators"
	"github.com/flowsql/flowsql/vector/function/textfn"
	"github.com/flowsql/flowsql/vector/function/timefn"
)

// families lists the built-in functions. An earlier one wins where two define the same signature.
func families() [][]function.Function {
	all := [][]function.Function{
		operators.Functions(),
		mathfn.Functions(),
		textfn.Functions(),
		timefn.Functions(),
		jsonfn.Functions(),
		arrayfn.Functions(),
		aggregate.Functions(),
		analytic.Functions(),
	}
	for _, family := range included {
		all = append(all, family())
	}
	return all
}

var included []func() []function.Function

// Include adds the family of a package that this one cannot import. Call it from init.
func Include(family func() []function.Function) { included = append(included, family) }

var registry = sync.OnceValue(func() *function.Registry { return function.NewRegistry(families()...) })

// Registry returns the built-in functions. It is filled on the first call.
func Registry() *function.Registry { return registry() }
