package pgcatalog

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

// procedure is a row of pg_proc: one signature of a function.
type procedure struct {
	oid           int64
	name, summary string
	class         function.Class
	volatility    function.Volatility
	args          []int64
	result        int64
	isVariadic    bool
	isStrict      bool
}

func procedureOID(name string, overload int) int64 { return derivedOID("function", name, overload) }

// procedures returns the library's functions, and the types' routines, which only drivers ask for and SQL cannot call.
var procedures = sync.OnceValue(func() (all []procedure) {
	for _, name := range slices.DeleteFunc(library.Registry().Names(), function.IsOperator) {
		var named []procedure
		for _, f := range library.Registry().Definitions(name) {
			named = appendProcedures(named, name, f)
		}
		all = append(all, named...)
	}
	routines := map[string]bool{}
	for _, t := range allTypes() {
		for _, job := range routineColumns {
			routines[t.routine(job)] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(routines)) {
		all = append(all, procedure{oid: procedureOID(name, 0), name: name, args: []int64{}, result: int64(anyType.oid)})
	}
	return all
})

// appendProcedures adds to the signatures of a name those of one more definition.
func appendProcedures(list []procedure, name string, f *function.Function) []procedure {
	for _, overload := range f.Overloads {
		p := procedure{
			oid: procedureOID(name, len(list)), name: name, summary: f.Summary, class: f.Class, volatility: f.Volatility,
			args: []int64{}, result: typeOf(overload.Result), isVariadic: overload.Variadic, isStrict: !overload.SeesNulls,
		}
		for _, arg := range overload.Args {
			p.args = append(p.args, typeOf(arg))
		}
		if !slices.ContainsFunc(list, func(other procedure) bool { return slices.Equal(other.args, p.args) }) {
			list = append(list, p)
		}
	}
	return list
}

func typeOf(pattern function.Pattern) int64 {
	for kind := range vector.PlainKinds {
		switch pattern {
		case function.Is(kind):
			return int64(kind.Type().OID())
		case function.ArrayOf(kind):
			return int64(vector.ArrayOf(kind.Type()).OID())
		}
	}
	switch pattern {
	case function.AnyElement:
		return int64(anyElementType.oid)
	case function.AnyArray:
		return int64(anyArrayType.oid)
	case function.Is(vector.Record):
		return int64(vector.Record.Type().OID())
	}
	return int64(anyType.oid)
}

var proceduresByOID = sync.OnceValue(func() map[int64]*procedure {
	byOID := map[int64]*procedure{}
	for i, p := range procedures() {
		byOID[p.oid] = &procedures()[i]
	}
	return byOID
})

var (
	procedureKinds  = map[function.Class]string{function.Scalar: "f", function.SetReturning: "f", function.Aggregate: "a", function.OrderedSet: "a", function.Analytic: "w"}
	volatilityCodes = map[function.Volatility]string{function.Immutable: "i", function.ReadsClock: "s", function.Volatile: "v"}
)

func listProcedures(_ *Session, add func(row)) {
	for _, p := range procedures() {
		add(row{
			"oid": p.oid, "proname": p.name, "prosrc": p.name, "prokind": procedureKinds[p.class], "proretset": p.class == function.SetReturning,
			"provolatile": volatilityCodes[p.volatility], "proisstrict": p.isStrict, "pronargs": len(p.args), "proargtypes": p.args, "prorettype": p.result,
		})
	}
}

func (p *procedure) argumentList() string {
	names := make([]string, len(p.args))
	for i, arg := range p.args {
		if names[i] = formatType(arg, -1); p.isVariadic && i == len(names)-1 {
			names[i] = "VARIADIC " + names[i]
		}
	}
	return strings.Join(names, ", ")
}

func (p *procedure) resultName() string {
	if p.class == function.SetReturning {
		return "SETOF " + formatType(p.result, -1)
	}
	return formatType(p.result, -1)
}
