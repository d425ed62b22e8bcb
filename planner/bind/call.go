package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

// namedParameters lists the parameters of the functions that take named arguments. All default to zero.
var namedParameters = map[string][]string{"make_interval": {"years", "months", "weeks", "days", "hours", "mins", "secs"}}

func (b *binder) call(e *ast.Call, at place) *expr.Expr {
	if call := b.invocation(e, at); call != nil {
		return b.inline(call, at)
	}
	return b.libraryCall(e, at)
}

func (b *binder) libraryCall(e *ast.Call, at place) *expr.Expr {
	home := catalog.PostgresSchema
	if strings.HasPrefix(e.Name, "_pg_") {
		home = catalog.StandardSchema
	}
	if cmp.Or(e.Schema, catalog.PostgresSchema) != home {
		refusef(e, sqlerr.UndefinedFunction, "function %s does not exist", ast.Name{Schema: e.Schema, Name: e.Name})
	}
	f := library.Registry().Lookup(e.Name)
	if f == nil {
		defer hintAtSpelling(e)
	}
	switch {
	case e.Over != nil:
		return b.analyticCall(e, at)
	case f != nil && (f.Class == function.Aggregate || f.Class == function.OrderedSet):
		return b.aggregateCall(e, at)
	case f != nil && f.Class == function.Analytic && e.WithinGroup:
		refuse(e, sqlerr.Unsupported("the hypothetical-set aggregate %s", e.Name))
	case f != nil && f.Class == function.Analytic:
		b.arguments(e, at)
		refusef(e, sqlerr.WrongObjectType, "window function %s requires an OVER clause", e.Name)
	case f != nil && (e.Star || e.Distinct || e.Filter != nil || len(e.OrderBy) > 0):
		refusef(e, sqlerr.WrongObjectType, "%s is not an aggregate function, so it takes no *, DISTINCT, ORDER BY or FILTER", e.Name)
	case f != nil && f.Class == function.SetReturning:
		return b.setReturningCall(e, at)
	case f == nil:
		if special := b.specialCall(e, at); special != nil {
			return special
		}
	}
	args := b.arguments(e, at)
	if adapted := b.fromZero(e, args); adapted != nil {
		return adapted
	}
	return b.scalar(e.Name, args, e)
}

// specialCall binds what is written as a call but is not in the function library. It returns nil for anything else.
func (b *binder) specialCall(e *ast.Call, at place) *expr.Expr {
	switch e.Name {
	case "coalesce":
		at.sets, at.clause = false, clauseWithin(at, "COALESCE")
		args := b.unify(b.exprs(e.Args, at), "COALESCE", e)
		return &expr.Expr{Op: expr.OpCoalesce, Type: args[0].Type, Args: args}
	case "nullif":
		return b.nullIf(e, at)
	case "grouping":
		return b.groupingCall(e, at)
	case "pane_timing", "pane_index":
		return b.paneCall(e, at)
	case "current_time":
		refuse(e, sqlerr.Unsupported("time with time zone").WithHint("Use localtime or now()."))
	}
	if unsupportedFunction.MatchString(e.Name) {
		refuse(e, sqlerr.Unsupported("the function %s", e.Name))
	}
	kind, bound, _ := strings.Cut(e.Name, "_")
	if _, isWindow := windowKinds[kind]; isWindow {
		return b.windowBound(e, bound, at)
	}
	if _, isType := vector.TypeNamed(e.Name); isType && len(e.Args) == 1 {
		return b.cast(&ast.Cast{Pos: e.Pos, Arg: e.Args[0], Type: &ast.TypeName{Pos: e.Pos, Name: e.Name}}, at)
	}
	return nil
}

func (b *binder) nullIf(e *ast.Call, at place) *expr.Expr {
	args := b.exprs(e.Args, at)
	for i, arg := range args {
		args[i] = b.once(arg)
	}
	equal := b.scalar("=", args, e)
	value, given, compared := args[0], args[0].Type.Kind, equal.Args[0].Type
	// Within each of these families PostgreSQL compares without a cast, so the value keeps its type.
	keepsType := given == compared.Kind || given.IsInteger() && compared.Kind.IsInteger() ||
		given == vector.Float4 || (given == vector.Date || given.IsTimestamp()) && compared.Kind.IsTimestamp()
	if !keepsType {
		value = b.convert(value, compared.Unconstrained(), false, e)
	}
	return expr.If(equal, expr.Null(value.Type), value)
}

// arguments binds a call's arguments, in positional order.
func (b *binder) arguments(e *ast.Call, at place) []*expr.Expr {
	args := b.writtenArguments(e, at)
	if last := len(args) - 1; e.Variadic {
		if !args[last].IsCall("array_of") {
			refuse(e, sqlerr.Unsupported("VARIADIC with anything but ARRAY[...]"))
		}
		args = append(args[:last], args[last].Args...)
	}
	if e.ArgNames == nil || library.Registry().Lookup(e.Name) == nil { // An unknown name is the first thing to tell.
		return args
	}
	parameters := namedParameters[e.Name]
	ordered := make([]*expr.Expr, len(parameters))
	for i, name := range e.ArgNames {
		position := i
		if name != "" {
			position = slices.Index(parameters, name)
		}
		if position < 0 || position >= len(ordered) || ordered[position] != nil {
			refusef(e, sqlerr.UndefinedFunction, "function %s has no parameter %q left to set", e.Name, cmp.Or(e.ArgNames[i:]...))
		}
		ordered[position] = args[i]
	}
	for i := range ordered {
		if ordered[i] == nil {
			ordered[i] = expr.Scalar(vector.Int4, int32(0))
		}
	}
	return ordered
}

func resolve(name string, args []vector.Type, at ast.Node) *function.Call {
	checkStrictly(name, args, at)
	call, err := library.Registry().Resolve(name, args)
	if err != nil {
		refuse(at, otherFunctions.add(sqlerr.From(err), name))
	}
	return call
}

// apply picks an overload, and converts the arguments to suit it.
func (b *binder) apply(name string, args []*expr.Expr, at ast.Node) (*function.Call, []*expr.Expr) {
	call := resolve(name, expr.TypesOf(args), at)
	if mayPrint(call) {
		return b.apply(name, b.named(args, at), at)
	}
	converted := make([]*expr.Expr, len(args))
	for i, arg := range args {
		converted[i] = b.convert(arg, call.Args[i], false, at)
	}
	return call, converted
}

func (b *binder) scalar(name string, args []*expr.Expr, at ast.Node) *expr.Expr {
	call, args := b.apply(name, args, at)
	return &expr.Expr{Op: expr.OpCall, Name: call.Function.Name, Type: call.Result, Args: args}
}

// expansion binds a call of a set-returning function. A record that it returns becomes several columns.
func (b *binder) expansion(name string, args []*expr.Expr, at ast.Node) plan.Expansion {
	call, args := b.apply(name, args, at)
	expansion := plan.Expansion{Name: call.Function.Name, Args: args}
	fields := []vector.Field{{Name: name, Type: call.Result}}
	if call.Result.Kind == vector.Record {
		fields = call.Result.Fields
	}
	for _, field := range fields {
		expansion.Columns = append(expansion.Columns, b.columns.New(field.Name, field.Type))
	}
	return expansion
}

func (b *binder) setReturningCall(e *ast.Call, at place) *expr.Expr {
	if !at.sets {
		refusef(e, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", at.clause)
	}
	expansion := b.expansion(e.Name, b.arguments(e, at), e)
	same := func(other plan.Expansion) bool {
		return other.Name == expansion.Name && slices.EqualFunc(other.Args, expansion.Args, (*expr.Expr).Equal)
	}
	if i := slices.IndexFunc(at.block.expansions, same); i >= 0 {
		expansion = at.block.expansions[i]
	} else {
		at.block.expansions = append(at.block.expansions, expansion)
	}
	if plan.Resolve(expansion.Name, expansion.Args).Result.Kind == vector.Record && namedResults[expansion.Name] == "" {
		attributes := attributesOf(expansion.Columns)
		return recordOf(namesOf(attributes), expr.Refs(expansion.Columns))
	}
	return expansion.Columns[0].Ref()
}

// expandSets computes the block's set-returning calls. Those whose arguments are ready advance in step.
func (b *binder) expandSets(node *plan.Node, calls []plan.Expansion) *plan.Node {
	for len(calls) > 0 {
		pending := expr.ColumnSet{}
		for _, call := range calls {
			for _, column := range call.Columns {
				pending[column.ID] = true
			}
		}
		var ready, later []plan.Expansion
		for _, call := range calls {
			if slices.ContainsFunc(call.Args, pending.Touches) {
				later = append(later, call)
			} else {
				ready, node = append(ready, call), b.attach(node, call.Args...)
			}
		}
		node, calls = plan.New(&plan.Expand{Calls: ready}, node), later
	}
	return node
}
