package rewrite

import "github.com/flowsql/flowsql/planner/plan"

// inlineSubplans puts a subplan that has one reader in that reader's place, where other rules can see into it.
func inlineSubplans(root *plan.Node) {
	readers := map[*plan.Subplan][]*plan.Node{}
	root.Walk(func(node *plan.Node) {
		if shared, ok := node.Op.(*plan.Shared); ok {
			readers[shared.Plan] = append(readers[shared.Plan], node)
		}
	})
	for subplan, nodes := range readers {
		if shared := nodes[0].Op.(*plan.Shared); len(nodes) == 1 {
			*nodes[0] = *plan.Rename(subplan.Root, shared.Sources, shared.Columns)
		}
	}
}
