package lower

import (
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/analytic"
	"github.com/flowsql/flowsql/vector/expr"
)

// lowerRunningCalls makes a running avg, and rank, of sums and counts, which can go on from the row before.
func (l *lowering) lowerRunningCalls(node *plan.Node) *plan.Node {
	op, ok := node.Op.(*plan.Analytic)
	if !ok {
		return node
	}
	var results []expr.Assignment
	calls := op.Calls
	op.Calls = nil
	for _, call := range calls {
		part := func(name string, frame analytic.Frame) *expr.Expr {
			own := call
			own.Name, own.Frame, own.Column = name, frame, l.Columns.New(name, plan.Resolve(name, call.Args).Result)
			op.Calls = append(op.Calls, own)
			return own.Column.Ref()
		}
		var result *expr.Expr
		switch {
		case call.Name == "rank":
			peers := analytic.Frame{Start: analytic.CurrentRow, End: analytic.CurrentRow}
			before := expr.MustCall("-", part("count", analytic.DefaultFrame()), part("count", peers))
			result = expr.MustCall("+", before, expr.Scalar(vector.Int8, int64(1)))
		case call.Name == "avg" && call.IsRunning() && call.Args[0].Type.Kind.IsNumber() && call.Args[0].Type.Kind != vector.Float4:
			result = expr.MustCall("/", expr.Cast(part("sum", call.Frame), call.Column.Type), part("count", call.Frame))
		default:
			op.Calls = append(op.Calls, call)
			continue
		}
		results = append(results, expr.Assignment{Column: call.Column, Expr: expr.Cast(result, call.Column.Type)})
	}
	return extend(node, results...)
}
