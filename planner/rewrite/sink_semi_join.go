package rewrite

import "github.com/flowsql/flowsql/planner/plan"

// sinkSemiJoin moves a semi join below an inner join, to a side that has no more rows than that join gives.
// The inner join then has fewer to index or look up. Rows must have been estimated.
func (env *Env) sinkSemiJoin(node *plan.Node) *plan.Node {
	semi, ok := node.Op.(*plan.Join)
	if !ok || semi.Kind != plan.SemiJoin || !semi.IsPlain() || env.Continuous || !isFreeJoin(node.Input()) {
		return node
	}
	// A condition that can fail must not meet rows that the inner join would have removed.
	if len(semi.Keys) > 0 || semi.Condition == nil {
		return node
	}
	if _, _, isEquality := equalColumns(semi.Condition); !isEquality {
		return node
	}
	inner := node.Input()
	for side, input := range inner.Inputs {
		if input.Rows <= inner.Rows && outputSet(input).Touches(semi.Condition) {
			node.Inputs[0] = input
			env.estimate(node)
			inner.Rows = max(inner.Rows*node.Rows/input.Rows, 1)
			inner.Inputs[side] = env.sinkSemiJoin(node)
			return inner
		}
	}
	return node
}
