package bind

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

// invocation is a call of a function that CREATE FUNCTION has made.
type invocation struct {
	*catalog.Relation
	at   *ast.Call
	args []*expr.Expr // One for each parameter, of its type.
}

// storedClauses are kept as text, and bound by whoever writes a row. A function there could be another for each search path.
var storedClauses = []string{"CHECK", "DEFAULT expressions", "column generation expression", "index expression"}

// invocation returns nil if a call is not of a function of the catalog.
func (b *binder) invocation(e *ast.Call, at place) *invocation {
	candidates := b.candidates(e)
	if len(candidates) == 0 {
		return nil
	}
	var rivals []*function.Function
	if e.Schema == "" && b.pinned == nil {
		rivals = library.Registry().Definitions(e.Name)
	}
	_, isCast := vector.TypeNamed(e.Name)
	isBuiltIn := len(rivals) > 0 || isCast && e.Schema == "" && b.pinned == nil
	candidates = slices.DeleteFunc(candidates, func(f *catalog.Relation) bool { return positionsIn(f.Routine, e) == nil })
	isDecorated := e.Star || e.Distinct || e.Filter != nil || e.Over != nil || len(e.OrderBy) > 0
	isStored := slices.Contains(storedClauses, at.clause)
	switch {
	case isBuiltIn && (len(candidates) == 0 || isDecorated || isStored || aggregates(rivals, len(e.Args))):
		return nil
	case isStored:
		refuse(e, sqlerr.Unsupported("a function made by CREATE FUNCTION in %s", at.clause).WithHint("Write its body there instead."))
	case isDecorated:
		refusef(e, sqlerr.WrongObjectType, "%s is not an aggregate function, so it takes no *, DISTINCT, ORDER BY, FILTER or OVER", e.Name)
	case e.Variadic:
		refuse(e, sqlerr.Unsupported("VARIADIC in a call of %s", e.Name))
	}
	args := b.writtenArguments(e, at)
	f, err := choose(e, expr.TypesOf(args), candidates, rivals)
	if f == nil && isBuiltIn && !sqlerr.Is(err, sqlerr.AmbiguousFunction) {
		b.boundArguments[e] = args
		return nil
	}
	check(e, err)
	if b.pinned == nil && b.uses != nil {
		b.uses[e.Pos] = &catalog.Use{Relation: f.OID}
	}
	return &invocation{Relation: f, at: e, args: b.passed(f.Routine, e, args)}
}

// writtenArguments binds a call's arguments, unless the choice of its function already has.
func (b *binder) writtenArguments(e *ast.Call, at place) []*expr.Expr {
	if args, isBound := b.boundArguments[e]; isBound {
		delete(b.boundArguments, e)
		return args
	}
	return b.exprs(withSequenceName(e), at)
}

// candidates returns the functions that a call's name may mean. In a stored query, that is the one that it meant then.
func (b *binder) candidates(e *ast.Call) []*catalog.Relation {
	if b.pinned == nil {
		check(e, b.Catalog.CheckSchema(e.Schema, catalog.Usage))
		return b.Catalog.Overloads(ast.Name{Schema: e.Schema, Name: e.Name})
	}
	if use := b.pinned[e.Pos]; use != nil {
		// A call that an operator stands for may have the position of another.
		if f := b.Catalog.ByOID(use.Relation); f != nil && f.Kind == catalog.Function && f.Name == e.Name {
			return []*catalog.Relation{f}
		}
	}
	return nil
}

// aggregates reports whether an aggregate or a window function takes so many arguments. They are bound in another way.
func aggregates(definitions []*function.Function, count int) bool {
	return slices.ContainsFunc(definitions, func(f *function.Function) bool {
		return f.Class != function.Scalar && f.Class != function.SetReturning &&
			slices.ContainsFunc(f.Overloads, func(o function.Overload) bool { return len(o.Args) == count })
	})
}

// positionsIn returns the parameter that each argument is for, or nil if they do not fit.
func positionsIn(f *catalog.Routine, e *ast.Call) []int {
	positions := make([]int, len(e.Args))
	for i := range positions {
		if positions[i] = i; e.ArgNames != nil && e.ArgNames[i] != "" {
			positions[i] = slices.IndexFunc(f.Params, func(p catalog.Column) bool { return p.Name == e.ArgNames[i] })
		}
		if positions[i] < 0 || positions[i] >= len(f.Params) || slices.Contains(positions[:i], positions[i]) {
			return nil
		}
	}
	for i := range f.Params {
		if f.Params[i].Default == nil && !slices.Contains(positions, i) {
			return nil
		}
	}
	return positions
}

// choose picks among the catalog's functions and the library's by one set of rules. It returns nil for one of the library's.
func choose(e *ast.Call, args []vector.Type, candidates []*catalog.Relation, rivals []*function.Function) (*catalog.Relation, error) {
	var all []function.Function
	for _, f := range rivals {
		if e.ArgNames == nil {
			all = append(all, *f)
		}
	}
	first := len(all)
	for _, f := range candidates {
		overload := function.Overload{Args: patternsOf(f.Routine, e), Bind: func(*function.Call) error { return nil }}
		all = append(all, function.Function{Name: e.Name, Overloads: []function.Overload{overload}})
	}
	if len(all) == 0 {
		return nil, function.Undefined(e.Name, args)
	}
	call, err := function.NewRegistry(all).Resolve(e.Name, args)
	if err != nil {
		return nil, err
	}
	var chosen *catalog.Relation
	for i, f := range candidates {
		switch {
		case call.Function == &all[first+i]:
			chosen = f
		case chosen != nil && f.Schema == chosen.Schema && slices.Equal(all[first+i].Overloads[0].Args, call.Overload.Args):
			return nil, function.Ambiguous(e.Name, args) // They differ only in parameters that have defaults.
		}
	}
	return chosen, nil
}

func patternsOf(f *catalog.Routine, e *ast.Call) (patterns []function.Pattern) {
	for _, position := range positionsIn(f, e) {
		if t := f.Params[position].Type; t.Kind == vector.Array {
			patterns = append(patterns, function.ArrayOf(t.Element().Kind))
		} else {
			patterns = append(patterns, function.Is(t.Kind))
		}
	}
	return patterns
}

// passed returns a value for each parameter.
func (b *binder) passed(f *catalog.Routine, e *ast.Call, args []*expr.Expr) []*expr.Expr {
	values := make([]*expr.Expr, len(f.Params))
	for i, position := range positionsIn(f, e) {
		values[position] = b.convert(args[i], f.Params[position].Type, false, e.Args[i])
	}
	defer relocate(e, "")
	for i := range values {
		if values[i] == nil {
			values[i] = b.defaultOf(&f.Params[i])
		}
	}
	return values
}
