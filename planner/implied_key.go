package planner

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// ImpliedKey returns the places of columns in which no two rows of a view's finished plan are ever alike, or nil if it knows of none.
func ImpliedKey(root *plan.Node) (places []int) {
	values := root.Op.(*plan.Write).Values
	for _, id := range uniqueColumns(root.Input()) {
		place := slices.IndexFunc(values, func(value *expr.Expr) bool { return isColumn(value, id) })
		if place < 0 {
			return nil
		}
		places = append(places, place)
	}
	return places
}

// uniqueColumns returns the keys of an aggregation, under their latest names. They may not all be in the node's output.
func uniqueColumns(node *plan.Node) (ids []expr.ColumnID) {
	switch op := node.Op.(type) {
	case *plan.GroupByKey:
		// A group whose state is dropped, or whose last pane is not withdrawn, could come to have two rows.
		if op.Holds || op.IsWindowed() || node.Forgets || op.Strategy.Mode != window.Retracting {
			return nil
		}
		for _, key := range op.Keys {
			ids = append(ids, key.Column.ID)
		}
	case *plan.ParDo:
		ids = uniqueColumns(node.Input())
		for _, step := range op.Steps {
			for i, id := range ids {
				if step.Filter == nil && isColumn(step.Expr, id) {
					ids[i] = step.Column.ID
				}
			}
		}
	}
	return ids
}

func isColumn(e *expr.Expr, id expr.ColumnID) bool { return e.Op == expr.OpColumn && e.Column == id }
