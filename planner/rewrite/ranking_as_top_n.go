package rewrite

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// rankingAsTopN recognises row_number() or rank() under a condition that bounds it. It returns
// the TopN that gives just those rows, or nil, and the conditions that still apply.
func rankingAsTopN(op *plan.Analytic, conditions []*expr.Expr) (*plan.TopN, []*expr.Expr) {
	if len(op.Calls) != 1 || op.Calls[0].Name != "row_number" && op.Calls[0].Name != "rank" {
		return nil, nil
	}
	rank := op.Calls[0]
	for i, condition := range conditions {
		column, operator, constant, ok := columnBound(condition)
		if !ok || column.ID != rank.Column.ID || constant.Type.Kind != vector.Int8 {
			continue
		}
		count := max(vector.At[int64](constant.Value, 0), 0)
		switch operator {
		case "<":
			count = max(count-1, 0)
		case "<=", "=":
		default:
			continue
		}
		if operator != "=" || count <= 1 {
			conditions = slices.Delete(slices.Clone(conditions), i, i+1)
		}
		return &plan.TopN{Partition: op.Partition, Keys: op.Keys, Count: count, Ties: rank.Name == "rank", Rank: rank.Column}, conditions
	}
	return nil, nil
}
