package rewrite

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
)

// maxCopies bounds the operators in subqueries times those in the plans of their domains, summed over a statement.
const maxCopies = 50_000

// originsOfJoins finds, for each join, what its left input is without the joins on top that lose no row.
// A domain that is taken from there leaves out the subqueries that were joined before.
func originsOfJoins(root *plan.Node) map[*plan.Join][]*plan.Node {
	origins := map[*plan.Join][]*plan.Node{}
	root.Walk(func(node *plan.Node) {
		join, isJoin := node.Op.(*plan.Join)
		if !isJoin {
			return
		}
		left := node.Inputs[0]
		if below, ok := left.Op.(*plan.Join); ok && keepsLeftRows(below, left.Inputs[1]) {
			origins[join] = append(slices.Clip(origins[below]), left.Inputs[0])
		}
	})
	return origins
}

func keepsLeftRows(join *plan.Join, right *plan.Node) bool {
	if join.Kind == plan.MarkJoin || join.Kind == plan.LeftJoin {
		return join.IsPlain()
	}
	if _, isProject := right.Op.(*plan.Project); isProject {
		return keepsLeftRows(join, right.Input())
	}
	group, isGroup := right.Op.(*plan.GroupByKey)
	return isGroup && group.IsScalar() && join.Kind == plan.InnerJoin && join.IsPlain() && join.Condition == nil
}

// originOf returns the smallest part of the left input that has all its values of some columns.
func (d *dependentJoin) originOf(columns []expr.Column) *plan.Node {
	for _, origin := range d.origins {
		if len(outputSet(origin).Filter(columns)) == len(columns) {
			return origin
		}
	}
	return d.left
}

func sizeOf(node *plan.Node) int {
	size := 1
	for _, input := range node.Inputs {
		size += sizeOf(input)
	}
	return size
}
