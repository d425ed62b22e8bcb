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

	owner := b.aggregateOwner(a.Operands(), at.scope)
	if owner == at.block && !at.aggregates || owner != at.block && !owner.takesAggregates {
		refusef(e, sqlerr.GroupingError, "aggregate functions are not allowed in %s", at.clause)
	}
	if i := slices.IndexFunc(owner.aggregates, a.SameCall); i >= 0 {
		return owner.aggregates[i].Column.Ref()
	}
	a.Column = b.columns.New(a.Name, call.Result)
	owner.aggregates = append(owner.aggregates, a)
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

// aggregateOwner returns the block that computes an aggregate: the innermost one whose columns it reads.
func (b *binder) aggregateOwner(operands []*expr.Expr, s *scope) *block {
	reads := expr.ColumnSet{}.AddFrom(operands...)
	if len(b.pending(operands...)) > 0 {
		return s.block
	}
	for level := s; level != nil; level = level.outer {
		for id := range reads {
			if b.owners[id] == level.block {
				return level.block
			}
		}
	}
	return s.block
}

// groupingCall is GROUPING(args), which has a bit set for each argument that a row is not grouped by.
type groupingCall struct {
	column expr.Column
	args   []*expr.Expr
	at     ast.Node
}

func (b *binder) groupingCall(e *ast.Call, at place) *expr.Expr {
	if !at.aggregates {
		refusef(e, sqlerr.GroupingError, "grouping operations are not allowed in %s", at.clause)
	}
	if len(e.Args) > 31 {
		refusef(e, sqlerr.ProgramLimitExceeded, "GROUPING must have fewer than 32 arguments")
	}
	call := groupingCall{b.columns.New("grouping", vector.Int4.Type()), b.exprs(e.Args, place{scope: at.scope, clause: "GROUPING"}), e}
	for _, other := range at.block.groupings {
		if slices.EqualFunc(other.args, call.args, (*expr.Expr).Equal) {
			return other.column.Ref()
		}
	}
	at.block.groupings = append(at.block.groupings, call)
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
