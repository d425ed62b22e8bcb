// Package library puts every built-in function and operator in one registry, and makes their manual.
// Everything here is safe for concurrent use.
package library

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/aggregate"
	"github.com/flowsql/flowsql/vector/analytic"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/arrayfn"
	"github.com/flowsql/flowsql/vector/function/geofn"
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
		geofn.Functions(),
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

var builtIn = sync.OnceValue(func() *function.Registry { return function.NewRegistry(families()...) })

var (
	registering sync.Mutex
	registered  []function.Function
	extended    atomic.Pointer[function.Registry] // Nil until a function is registered.
)

// Registry returns the built-in functions, and those registered so far. It is filled on the first call.
func Registry() *function.Registry {
	if all := extended.Load(); all != nil {
		return all
	}
	return builtIn()
}

// Register adds a function under a name that none has. A plan names its functions, so no name may come to mean another.
func Register(f function.Function) error {
	registering.Lock()
	defer registering.Unlock()
	for _, name := range append([]string{f.Name}, f.Aliases...) {
		if Registry().Lookup(name) != nil {
			return sqlerr.New(sqlerr.DuplicateFunction, "function %q already exists", name)
		}
		if name == "" || function.IsOperator(name) || len(f.Overloads) == 0 {
			return sqlerr.New(sqlerr.InvalidFunctionDefinition, "a function needs a name that is a word, and a signature")
		}
	}
	f.Category = cmp.Or(f.Category, "Registered")
	registered = append(slices.Clip(registered), f)
	extended.Store(function.NewRegistry(append(families(), registered)...))
	return nil
}
