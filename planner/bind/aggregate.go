package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

func (b *binder) aggregateCall(e *ast.Call, at place) *expr.Expr {
	inner := place{scope: at.scope, clause: "the arguments of an aggregate function"}
	a := plan.Aggregate{Distinct: e.Distinct, Args: b.arguments(e, inner), OrderBy: b.sortKeys(e.OrderBy, inner)}
	if e.Filter != nil {
		a.Filter = b.condition(e.Filter, "FILTER", place{scope: at.scope, clause: "FILTER"})
	}
	if e.WithinGroup {
		for _, key := range a.OrderBy {
			a.Args, a.Orders = append(a.Args, key.Expr), append(a.Orders, key.Order)
		}
		a.OrderBy = nil
	}
	written := a.Args
	var call *function.Call
	call, a.Args = b.apply(e.Name, a.Args, e)
	a.Name = call.Function.Name
	checkAggregate(e, call, &a, written)

	owner := b.aggregateOwner(a.Operands(), "aggregate functions", e, at)
	if i := slices.IndexFunc(owner.aggregates, a.SameCall); i >= 0 {
		return owner.aggregates[i].Column.Ref()
	}
	a.Column = b.columns.New(a.Name, call.Result)
	owner.aggregates, b.aggregators[a.Column.ID] = append(owner.aggregates, a), owner
	return a.Column.Ref()
}

func checkAggregate(e *ast.Call, call *function.Call, a *plan.Aggregate, written []*expr.Expr) {
	switch isOrderedSet := call.Function.Class == function.OrderedSet; {
	case isOrderedSet && !e.WithinGroup:
		refusef(e, sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", e.Name)
	case !isOrderedSet && e.WithinGroup:
		refusef(e, sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", e.Name)
	case len(a.Args) == 0 && !e.Star:
		refusef(e, sqlerr.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", e.Name)
	}
	if !a.Distinct {
		return
	}
	for _, arg := range a.Args {
		requireOrdered(arg, "equality", e)
	}
	for _, key := range a.OrderBy {
		if !slices.ContainsFunc(written, key.Expr.Equal) {
			refusef(e, sqlerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
	}
}

// aggregateOwner returns the block that computes an aggregate or GROUPING: the innermost one whose columns it reads.
func (b *binder) aggregateOwner(operands []*expr.Expr, kind string, e *ast.Call, at place) *block {
	reads := b.readsThroughSubqueries(operands...)
	readsFrom := func(blocks map[expr.ColumnID]*block, wanted *block) bool {
		for id := range reads {
			if blocks[id] == wanted {
				return true
			}
		}
		return false
	}
	owner := at.block
	for level := at.scope; level != nil; level = level.outer {
		if readsFrom(b.aggregators, level.block) {
			refusef(e, sqlerr.GroupingError, "aggregate function calls cannot be nested")
		}
		if readsFrom(b.owners, level.block) {
			owner = level.block
			break
		}
	}
	if owner == at.block && !at.aggregates || owner != at.block && !owner.takesAggregates {
		err := sqlerr.New(sqlerr.GroupingError, "%s are not allowed in %s", kind, at.clause)
		if at.clause == "WHERE" {
			err = err.WithHint("Filter groups in HAVING, after GROUP BY, or compute the value in a subquery.")
		}
		refuse(e, err)
	}
	return owner
}

// groupingCall is GROUPING(args), which has a bit set for each argument that a row is not grouped by.
type groupingCall struct {
	column expr.Column
	args   []*expr.Expr
	at     ast.Node
}

var errGroupingArguments = sqlerr.New(sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")

func (b *binder) groupingCall(e *ast.Call, at place) *expr.Expr {
	if len(e.Args) > 31 {
		refusef(e, sqlerr.ProgramLimitExceeded, "GROUPING must have fewer than 32 arguments")
	}
	call := groupingCall{b.columns.New("grouping", vector.Int4.Type()), b.exprs(e.Args, place{scope: at.scope, clause: "GROUPING"}), e}
	owner := b.aggregateOwner(call.args, "grouping operations", e, at)
	if owner != at.block && slices.ContainsFunc(call.args, func(arg *expr.Expr) bool { return arg.Op != expr.OpColumn }) {
		refuse(e, errGroupingArguments)
	}
	for _, other := range owner.groupings {
		if slices.EqualFunc(other.args, call.args, (*expr.Expr).Equal) {
			return other.column.Ref()
		}
	}
	owner.groupings, b.aggregators[call.column.ID] = append(owner.groupings, call), owner
	return call.column.Ref()
}

// paneCall binds pane_timing() or pane_index(), which are results of the block's aggregation.
func (b *binder) paneCall(e *ast.Call, at place) *expr.Expr {
	if len(e.Args) > 0 {
		refuse(e, function.Undefined(e.Name, expr.TypesOf(b.exprs(e.Args, at))))
	}
	if !at.aggregates {
		refusef(e, sqlerr.GroupingError, "%s() is not allowed in %s", e.Name, at.clause)
	}
	column, t := &at.block.paneTiming, textType
	if e.Name == "pane_index" {
		column, t = &at.block.paneIndex, bigintType
	}
	if column.ID == 0 {
		*column = b.columns.New(e.Name, t)
	}
	return column.Ref()
}
