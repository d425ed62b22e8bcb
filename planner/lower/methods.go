package lower

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// fewRows is a size at which the choice of method no longer matters.
const fewRows = 1000

// findJoinKeys turns a join's equalities between its two sides into keys.
func findJoinKeys(node *plan.Node) {
	join, isJoin := node.Op.(*plan.Join)
	if !isJoin {
		return
	}
	var rest []*expr.Expr
	sides := node.SideColumns()
	for _, condition := range join.Condition.Operands(expr.OpAnd) {
		operands, operator, found := plan.Comparison(condition, sides)
		if found && operator == "=" && !condition.Contains(func(e *expr.Expr) bool { return e.Op == expr.OpTooManyRows }) {
			join.Keys = append(join.Keys, plan.JoinKey{Sides: operands, NullsMatch: condition.Op == expr.OpNotDistinct})
		} else {
			rest = append(rest, condition)
		}
	}
	join.SetConditions(rest)
}

// sortInsteadOfTopN sorts where most rows would be kept anyway.
func sortInsteadOfTopN(node *plan.Node) *plan.Node {
	top, ok := node.Op.(*plan.TopN)
	if !ok || len(top.Partition) > 0 || top.Ties || top.Rank.ID != 0 || max(top.Count, top.Offset) < 10*fewRows {
		return node
	}
	return over(&plan.Limit{Count: top.Count, Offset: top.Offset}, over(&plan.Sort{Keys: top.Keys}, node.Input()))
}

func (l *lowering) chooseMethod(node *plan.Node) {
	switch op := node.Op.(type) {
	case *plan.Join:
		left, right := node.Inputs[0], node.Inputs[1]
		op.Method = joinMethod(op, left, right)
		if op.Method == plan.IndexBoth && op.IsPlain() && op.Expiry[0].IsWindowEnd && l.gates[node] == untilWindow && !left.Retracts && !right.Retracts {
			op.Method = plan.IndexEachWindow
		}
		fenceJoin(op, node)
	case *plan.GroupByKey:
		if l.Emit == nil {
			op.Strategy = onTime
		}
		op.Lifted = op.Gap == 0 && !op.Holds && !op.Serial && !node.Input().Retracts && !slices.ContainsFunc(op.Aggregates, needsItsRows)
		if op.Lifted {
			l.combineBySlice(op, node)
		}
	}
}

// joinMethod indexes only one side where that one is static, and the smaller where both are.
func joinMethod(op *plan.Join, left, right *plan.Node) plan.JoinMethod {
	switch {
	case op.AsOf != nil:
		return plan.IndexBoth
	case left.IsStatic() && right.IsStatic():
		if right.Rows > fewRows && left.Rows < right.Rows {
			return plan.IndexLeft
		}
		return plan.IndexRight
	case right.IsStatic() && op.Kind != plan.FullJoin:
		return plan.IndexRight
	case left.IsStatic() && op.Kind == plan.InnerJoin && !op.SideInput:
		return plan.IndexLeft
	}
	return plan.IndexBoth
}

func preload(root *plan.Node) {
	root.Walk(func(node *plan.Node) {
		if read, ok := node.Op.(*plan.Read); ok {
			read.Preload = true
		}
	})
}

// needsItsRows reports whether combining an aggregate's rows early would change its result, or save nothing.
func needsItsRows(a plan.Aggregate) bool {
	call := a.Resolve()
	return a.Distinct || len(a.OrderBy) > 0 || call.OrderMatters || call.Holistic
}

// computeOperands puts what an operator reads into columns of its inputs, so that only a ParDo evaluates expressions.
func (l *lowering) computeOperands(node *plan.Node) {
	computed := make([][]expr.Assignment, len(node.Inputs))
	node.Expressions(func(input int, e **expr.Expr) {
		if input == plan.Inline || (*e).Op == expr.OpColumn {
			return
		}
		if (*e).Type.Kind == vector.Unknown {
			*e = expr.Cast(*e, vector.Text.Type())
		}
		i := slices.IndexFunc(computed[input], func(a expr.Assignment) bool { return a.Expr.Equal(*e) })
		if i < 0 || (*e).Volatility() > 0 {
			i, computed[input] = len(computed[input]), append(computed[input], l.Columns.Assign((*e).String(), *e))
		}
		*e = computed[input][i].Column.Ref()
	})
	for i, assignments := range computed {
		node.Inputs[i] = extend(node.Inputs[i], assignments...)
	}
}

// fuseParDos makes one ParDo of each run of filters and projections.
func fuseParDos(root *plan.Node) {
	root.Rewrite(func(node *plan.Node) *plan.Node {
		fused := &plan.ParDo{}
		switch op := node.Op.(type) {
		case *plan.Filter:
			fused.Steps = []expr.Step{{Filter: op.Condition}}
		case *plan.Project:
			for _, a := range op.Assignments {
				if a.Expr.Op != expr.OpColumn || a.Expr.Column != a.Column.ID {
					fused.Steps = append(fused.Steps, expr.Step{Assignment: a})
				}
			}
		default:
			return node
		}
		fused.Columns, node.Op = node.Output(), fused
		if below, ok := node.Input().Op.(*plan.ParDo); ok {
			fused.Steps, node.Inputs = slices.Concat(below.Steps, fused.Steps), node.Input().Inputs
		}
		if len(fused.Steps) == 0 && slices.EqualFunc(fused.Columns, node.Input().Output(), func(a, b expr.Column) bool { return a.ID == b.ID }) {
			return node.Input()
		}
		return node
	})
}
