package lower

import (
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// combineBySlice has a lifted aggregation of overlapping windows take each row once.
func (l *lowering) combineBySlice(op *plan.GroupByKey, node *plan.Node) {
	into, ok := node.Input().Op.(*plan.WindowInto)
	if !ok || into.Spec.Kind != window.Hop && into.Spec.Kind != window.Cumulate || into.Spec.Slide.Months != 0 || into.Spec.Size.Months != 0 || into.Calendar {
		return
	}
	bounds := expr.SetOf(into.Columns.List())
	for _, a := range op.Aggregates {
		if len(expr.ColumnSet{}.AddFrom(a.Operands()...).Filter(into.Columns.List())) > 0 {
			return
		}
	}
	spread := plan.Spread{Step: into.Spec.Slide.Micros}
	for i, key := range op.Keys {
		switch {
		case !bounds.Touches(key.Expr), into.Spec.Kind == window.Cumulate && key.Expr.Equal(into.Columns.Start.Ref()):
		case key.Expr.Op == expr.OpColumn, key.Column.ID == op.WindowEnd.ID:
			spread.Keys = append(spread.Keys, i)
		default:
			return
		}
	}
	into.Count = l.Columns.New("windows", vector.Int8.Type())
	spread.Count = into.Count.Ref()
	op.Spread = spread
}
