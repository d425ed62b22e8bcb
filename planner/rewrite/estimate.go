package rewrite

import (
	"math"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
)

// rowsToCome is what a continuous query assumes of a relation that has few rows so far.
const rowsToCome = 100_000

// estimate sets a node's Rows from those of its inputs. Inner joins have theirs from orderJoins.
func (env *Env) estimate(node *plan.Node) {
	var input float64
	for _, from := range node.Inputs {
		input += from.Rows
	}
	rows := input
	switch op := node.Op.(type) {
	case *plan.Read:
		if rows = float64(env.Rows(op.Relation)); op.Lookup != nil {
			rows = 1
		} else if env.Continuous && op.Relation.Source == nil {
			rows = max(rows, rowsToCome)
		}
	case *plan.Values:
		rows = float64(op.Batch.Rows)
	case *plan.WorkTable:
		rows = 100
	case *plan.Shared:
		rows = op.Plan.Root.Rows
	case *plan.Filter:
		rows *= selectivity(op.Condition)
	case *plan.Expand, *plan.Recursive:
		rows *= 10
		if len(node.Input().Inputs) == 0 {
			rows = max(rows, rowsToCome)
		}
	case *plan.GroupByKey:
		if rows /= 4; op.IsScalar() {
			rows = 1
		}
	case *plan.Limit:
		rows = min(rows, float64(op.Count))
	case *plan.TopN:
		if len(op.Partition) == 0 {
			rows = min(rows, float64(op.Count))
		}
	case *plan.Join:
		switch left := node.Inputs[0].Rows; op.Kind {
		case plan.SemiJoin:
			rows = min(left/2, 4*node.Inputs[1].Rows)
		case plan.AntiJoin:
			rows = left / 2
		case plan.MarkJoin:
			rows = left
		default:
			rows = max(left, node.Inputs[1].Rows)
		}
	}
	node.Rows = max(rows, 1)
}

// selectivity guesses the share of rows that meet a condition, from its form alone.
func selectivity(condition *expr.Expr) float64 {
	share := 1.0
	switch {
	case condition.Op == expr.OpAnd:
		for _, part := range condition.Args {
			share *= selectivity(part)
		}
	case condition.Op == expr.OpOr:
		for _, arm := range condition.Args {
			share *= 1 - selectivity(arm)
		}
		share = 1 - share
	case condition.Op == expr.OpIn:
		share = 1 - math.Pow(0.92, float64(condition.Value.Len()))
	case condition.Op == expr.OpIsNull, condition.Op == expr.OpNotDistinct, condition.IsCall("=", "~~", "~~*", "~"):
		share = 0.08
	case condition.IsCall("not"):
		share = 1 - selectivity(condition.Args[0])
	case condition.IsCall("<>", "!~~", "!~~*", "!~"):
		share = 0.9
	default:
		share = 0.4
	}
	return share
}

// unfilteredRows returns about how many rows a node would have without its filters,
// which bounds the distinct values in each of its columns.
func unfilteredRows(node *plan.Node) float64 {
	switch op := node.Op.(type) {
	case *plan.Filter, *plan.Project:
		return unfilteredRows(node.Input())
	case *plan.Join:
		if !op.Kind.GivesPairs() {
			return unfilteredRows(node.Input())
		}
	}
	return node.Rows
}
