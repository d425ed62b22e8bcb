package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

var setOpNames = [...]string{ast.Union: "UNION", ast.Intersect: "INTERSECT", ast.Except: "EXCEPT"}

// setOperation leaves it to the outermost of a chain of UNIONs to remove the duplicates.
func (b *binder) setOperation(op *ast.SetOp, outer *scope, isDistinctAbove bool) *relation {
	isUnion := op.Kind == ast.Union
	side := func(q *ast.Query) *relation {
		inner, isSetOp := q.Body.(*ast.SetOp)
		if isBare := q.With == nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil; isSetOp && isBare {
			return b.setOperation(inner, outer, isUnion && (!op.All || isDistinctAbove))
		}
		return b.query(q, outer)
	}
	own := *op
	own.All = op.All || isUnion && isDistinctAbove
	return b.combine(&own, side(op.Left), side(op.Right))
}

func (b *binder) combine(op *ast.SetOp, left, right *relation) *relation {
	union := b.flatten(op, left, right)
	columns, node := union.Columns, plan.New(union, left.node, right.node)
	if op.Kind == ast.Union && op.All {
		return relationOf(node, columns)
	}
	for _, column := range columns {
		requireOrdered(column.Ref(), "equality", op)
	}
	if op.Kind == ast.Union {
		return relationOf(plan.Distinct(b.columns, node, columns))
	}

	// Count each row's copies on each side, and give as many as the operation leaves.
	isLeft := b.columns.New("is_left", boolType)
	union.Columns = append(slices.Clip(columns), isLeft)
	union.Sources[0], union.Sources[1] = append(union.Sources[0], expr.Bool(true)), append(union.Sources[1], expr.Bool(false))
	inLeft, inRight := plan.NewAggregate(b.columns, "count"), plan.NewAggregate(b.columns, "count")
	inLeft.Filter, inRight.Filter = isLeft.Ref(), expr.Not(isLeft.Ref())
	group := &plan.GroupByKey{Aggregates: []plan.Aggregate{inLeft, inRight}}
	for _, column := range columns {
		group.Keys = append(group.Keys, b.columns.Assign(column.Name, column.Ref()))
	}
	node = plan.New(group, node)
	l, r, zero := inLeft.Column.Ref(), inRight.Column.Ref(), expr.Scalar(vector.Int8, int64(0))
	switch {
	case op.All && op.Kind == ast.Intersect:
		node = b.repeat(node, expr.MustCall("least", l, r))
	case op.All:
		node = b.repeat(node, expr.MustCall("-", l, r))
	case op.Kind == ast.Intersect:
		node = plan.Where(node, expr.MustCall(">", l, zero), expr.MustCall(">", r, zero))
	default:
		node = plan.Where(node, expr.MustCall(">", l, zero), expr.MustCall("=", r, zero))
	}
	return relationOf(node, expr.Assigned(group.Keys))
}

// flatten returns the operator that gives the rows of both sides, in their common types.
func (b *binder) flatten(op *ast.SetOp, left, right *relation) *plan.Flatten {
	name := setOpNames[op.Kind]
	if len(left.values) != len(right.values) {
		refusef(op.Right, sqlerr.SyntaxError, "each %s query must have the same number of columns", name)
	}
	union := &plan.Flatten{Sources: make([][]*expr.Expr, 2)}
	for i := range left.values {
		pair := b.unify([]*expr.Expr{left.values[i], right.values[i]}, name, op)
		union.Columns = append(union.Columns, b.columns.New(left.names[i], pair[0].Type))
		union.Sources[0], union.Sources[1] = append(union.Sources[0], pair[0]), append(union.Sources[1], pair[1])
	}
	return union
}

func (b *binder) repeat(node *plan.Node, times *expr.Expr) *plan.Node {
	series := b.expansion("generate_series", []*expr.Expr{expr.Scalar(vector.Int8, int64(1)), times}, nil)
	return plan.New(&plan.Expand{Calls: []plan.Expansion{series}}, node)
}
