package lower

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// fenceJoin moves a test of containment out of a join's condition, if the join can index the side that has the polygons.
func fenceJoin(op *plan.Join, node *plan.Node) {
	if op.AsOf != nil || op.Method == plan.IndexEachWindow {
		return
	}
	conditions := op.Condition.Operands(expr.OpAnd)
	for i, condition := range conditions {
		fence, found := fenceOf(condition, node.SideColumns())
		if !found {
			continue
		}
		wanted := [2]plan.JoinMethod{plan.IndexLeft, plan.IndexRight}[fence.Polygons]
		switch isStatic := node.Inputs[0].IsStatic() && node.Inputs[1].IsStatic(); {
		case op.Method == wanted, op.Method == plan.IndexBoth:
		case isStatic && len(op.Keys) == 0: // With keys, the smaller side is still the one to index.
			op.Method = wanted
		default:
			continue
		}
		op.Fence = fence
		op.SetConditions(slices.Concat(conditions[:i], conditions[i+1:]))
		return
	}
}

func fenceOf(e *expr.Expr, sides [2]expr.ColumnSet) (fence plan.Fence, found bool) {
	if !e.IsCall("st_contains", "st_within") || e.Volatility() != function.Immutable ||
		e.Contains(func(e *expr.Expr) bool { return e.Op == expr.OpTooManyRows }) {
		return fence, false
	}
	polygon, point := e.Args[0], e.Args[1]
	if e.IsCall("st_within") {
		polygon, point = point, polygon
	}
	if !sides[0].Covers(polygon) {
		fence.Polygons = 1
	}
	fence.Sides[fence.Polygons], fence.Sides[1-fence.Polygons] = polygon, point
	return fence, polygon.ReadsColumns() && point.ReadsColumns() && sides[0].Covers(fence.Sides[0]) && sides[1].Covers(fence.Sides[1])
}
