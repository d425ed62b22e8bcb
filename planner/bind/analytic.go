package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/analytic"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// analyticCall binds a call with OVER.
func (b *binder) analyticCall(e *ast.Call, at place) *expr.Expr {
	if !at.analytics {
		code := sqlerr.WindowingError
		if at.clause == "the arguments of an aggregate function" {
			code = sqlerr.GroupingError
		}
		refuse(e, sqlerr.New(code, "window functions are not allowed in %s", at.clause).
			WithHint("Compute it in a subquery, under an alias, and use that alias here."))
	}
	inner := place{scope: at.scope, clause: "a window function call", aggregates: true}
	resolved, args := b.apply(e.Name, b.arguments(e, inner), e)
	switch class := resolved.Function.Class; {
	case class == function.OrderedSet, e.Distinct, len(e.OrderBy) > 0:
		refuse(e, sqlerr.Unsupported("DISTINCT, ORDER BY or WITHIN GROUP in a window function"))
	case class != function.Analytic && class != function.Aggregate:
		refusef(e, sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", e.Name)
	case class == function.Analytic && e.Filter != nil:
		refuse(e, sqlerr.Unsupported("FILTER on a window function that is not an aggregate"))
	}
	over := inherit(e.Over, at.block.namedWindows)
	op := &plan.Analytic{Partition: b.settleAll(b.exprs(over.PartitionBy, inner)), Keys: b.sortKeys(over.OrderBy, inner)}
	for _, key := range op.Partition {
		requireOrdered(key, "equality", over)
	}
	call := plan.AnalyticCall{Name: resolved.Function.Name, Args: args, Frame: analytic.DefaultFrame()}
	if e.Filter != nil {
		call.Filter = b.condition(e.Filter, "FILTER", inner)
	}
	if over.Frame != nil {
		b.frame(&call, over, op.Keys)
	}
	return at.block.addAnalytic(op, call, func() expr.Column { return b.columns.New(call.Name, resolved.Result) })
}

// addAnalytic files a call under its window, and returns its result.
func (bl *block) addAnalytic(op *plan.Analytic, call plan.AnalyticCall, newColumn func() expr.Column) *expr.Expr {
	i := slices.IndexFunc(bl.analytics, func(other *plan.Analytic) bool {
		return slices.EqualFunc(op.Partition, other.Partition, (*expr.Expr).Equal) && slices.EqualFunc(op.Keys, other.Keys, plan.SortKey.Equal)
	})
	if i >= 0 {
		op = bl.analytics[i]
	} else {
		bl.analytics = append(bl.analytics, op)
	}
	for _, other := range op.Calls {
		if other.Name == call.Name && other.Frame == call.Frame && other.Filter.Equal(call.Filter) && other.RangeStart.Equal(call.RangeStart) &&
			other.RangeEnd.Equal(call.RangeEnd) && slices.EqualFunc(other.Args, call.Args, (*expr.Expr).Equal) {
			return other.Column.Ref()
		}
	}
	call.Column = newColumn()
	op.Calls = append(op.Calls, call)
	return call.Column.Ref()
}

func (b *binder) computeAnalytics(input *plan.Node, ops []*plan.Analytic) *plan.Node {
	for _, op := range ops {
		node := plan.New(op, input)
		node.Expressions(func(_ int, e **expr.Expr) { node.Inputs[0] = b.attach(node.Input(), *e) })
		input = node
	}
	return input
}

// checkNamedWindows returns the entries of a WINDOW clause, each complete in itself.
func checkNamedWindows(windows []*ast.Window) []*ast.Window {
	var complete []*ast.Window
	for _, w := range windows {
		if slices.ContainsFunc(complete, func(other *ast.Window) bool { return other.Name == w.Name }) {
			refusef(w, sqlerr.WindowingError, "window %q is already defined", w.Name)
		}
		complete = append(complete, inherit(w, complete))
	}
	return complete
}

// inherit returns a window with what it takes from the one that it names.
func inherit(w *ast.Window, named []*ast.Window) *ast.Window {
	if w.Base == "" {
		return w
	}
	i := slices.IndexFunc(named, func(other *ast.Window) bool { return other.Name == w.Base })
	switch {
	case i < 0:
		refusef(w, sqlerr.UndefinedObject, "window %q does not exist", w.Base)
	case w.Bare:
		return named[i]
	case len(w.PartitionBy) > 0:
		refusef(w, sqlerr.WindowingError, "cannot override PARTITION BY clause of window %q", w.Base)
	case len(w.OrderBy) > 0 && len(named[i].OrderBy) > 0:
		refusef(w, sqlerr.WindowingError, "cannot override ORDER BY clause of window %q", w.Base)
	case named[i].Frame != nil:
		refusef(w, sqlerr.WindowingError, "cannot copy window %q because it has a frame clause", w.Base)
	}
	merged := *w
	merged.PartitionBy, merged.OrderBy = named[i].PartitionBy, slices.Concat(named[i].OrderBy, w.OrderBy)
	return &merged
}

func (b *binder) frame(call *plan.AnalyticCall, over *ast.Window, keys []plan.SortKey) {
	syntax := over.Frame
	// The two packages list their constants in the same order.
	call.Frame = analytic.Frame{
		Unit: analytic.Unit(syntax.Mode), Exclude: analytic.Exclusion(syntax.Exclude),
		Start: analytic.Bound(syntax.Start.Kind), End: analytic.Bound(syntax.End.Kind),
	}
	switch {
	case syntax.Mode == ast.GroupsFrame && len(keys) == 0:
		refusef(over, sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
	case syntax.Mode != ast.RangeFrame:
		call.Frame.StartOffset, call.Frame.EndOffset = b.rowOffset(syntax.Start.Offset), b.rowOffset(syntax.End.Offset)
	case syntax.Start.Offset == nil && syntax.End.Offset == nil:
	case len(keys) != 1:
		refusef(over, sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	default:
		key, offsetType := rangeKey(keys[0].Expr, over)
		call.RangeKey = key
		call.RangeStart = b.rangeBound(key, offsetType, syntax.Start, keys[0].Descending)
		call.RangeEnd = b.rangeBound(key, offsetType, syntax.End, keys[0].Descending)
	}
}

func (b *binder) rowOffset(e ast.Expr) int64 {
	if e == nil {
		return 0
	}
	return vector.At[int64](b.frameOffset(e, bigintType).Value, 0)
}

func (b *binder) frameOffset(e ast.Expr, t vector.Type) *expr.Expr {
	offset := expr.Constant(b.constant(e, t, "a frame offset"))
	if offset.IsNull() && (b.Params == nil || b.Params.Values != nil) {
		refusef(e, sqlerr.NullValueNotAllowed, "frame offset must not be null")
	}
	isNegative := b.scalar("<", []*expr.Expr{offset, expr.String(vector.Unknown, "0")}, e)
	if expr.Constant(b.evaluate(isNegative, e)).IsBool(true) {
		refusef(e, sqlerr.InvalidPrecedingOrFollowingSize, "frame offset must not be negative")
	}
	return offset
}

// rangeKey widens a sort key so that adding an offset cannot overflow, and returns the offset's type.
func rangeKey(key *expr.Expr, at ast.Node) (*expr.Expr, vector.Type) {
	switch kind := key.Type.Kind; {
	case kind.IsInteger():
		return expr.Cast(key, vector.Numeric.Type()), bigintType
	case kind == vector.Numeric:
		return expr.Cast(key, vector.Numeric.Type()), vector.Numeric.Type()
	case kind.IsNumber():
		return expr.Cast(key, vector.Float8.Type()), vector.Float8.Type()
	case kind == vector.Date:
		return expr.Cast(key, vector.Timestamp.Type()), intervalType
	case kind == vector.Time, kind == vector.Interval:
		return expr.Cast(key, intervalType), intervalType
	case !kind.IsTimestamp():
		refuse(at, sqlerr.Unsupported("RANGE with an offset over type %s", key.Type.Name()))
	}
	return expr.Cast(key, key.Type.Unconstrained()), intervalType
}

func (b *binder) rangeBound(key *expr.Expr, offsetType vector.Type, bound ast.Bound, descending bool) *expr.Expr {
	if bound.Offset == nil {
		return nil
	}
	given := b.expr(bound.Offset, place{scope: newScope(nil), clause: "a frame offset", noSubqueries: true}).Type
	if function.Coercion(given, offsetType) != function.Implicit {
		refuse(bound.Offset, sqlerr.Unsupported("RANGE with an offset of type %s over this sort key", given.Name()))
	}
	operator := "+"
	if (bound.Kind == ast.Preceding) != descending {
		operator = "-"
	}
	return expr.Cast(b.scalar(operator, []*expr.Expr{key, b.frameOffset(bound.Offset, offsetType)}, bound.Offset), key.Type)
}
