package lower

import (
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// finishResult makes the result keep the clause's promise where no aggregation does, and puts panes in order.
func (l *lowering) finishResult(isCovered bool) {
	top, trigger := l.Root.Input(), l.Emit.Trigger
	switch {
	case l.Emit.Final:
		top = l.holdUntilComplete(top)
	case isCovered || trigger.Kind == window.Changes:
	case trigger.Has(window.MostlyInTime), trigger.Has(window.Count) && (trigger.Kind != window.AfterWatermark || trigger.Children[0].Has(window.Count)):
		l.refuse("Use EMIT CHANGES, or a pace in time.", "a trigger that counts rows needs an aggregation that all the query's rows pass through")
	case trigger.Has(window.AfterWatermark, window.Watermark):
		top = l.holdUntilComplete(top)
	default:
		top = l.hold(top, timeColumn{}, l.holdingStrategy())
	}
	if top.Retracts && l.Emit.Mode != window.Retracting {
		l.refuse("Use RETRACTING.", "this query's rows can be withdrawn, which %s cannot show", l.Emit.Mode)
	}
	if !l.IsView {
		top = l.orderPanes(top)
	}
	l.Root.Inputs[0], l.Root.Properties = top, top.Passed()
}

// holdingStrategy is the clause's, for a buffer. That gives only the changes since its last pane, whatever the mode.
func (l *lowering) holdingStrategy() window.Strategy {
	strategy := l.Emit.Strategy
	strategy.Mode = window.Retracting
	return strategy
}

// holdUntilComplete buffers rows below the last projections, where the columns that say when they are complete are still there.
func (l *lowering) holdUntilComplete(node *plan.Node) *plan.Node {
	_, addsWindow := node.Op.(*plan.WindowInto)
	switch op := node.Op.(type) {
	case *plan.GroupByKey:
		if firesOnce(op.Strategy) {
			return node
		}
	case *plan.Filter, *plan.Project, *plan.Expand, *plan.Flatten, *plan.Limit:
		node.Retracts = false
		delete(l.times, node) // Above a buffer, the watermark speaks of fewer columns.
		for i, input := range node.Inputs {
			node.Inputs[i] = l.holdUntilComplete(input)
			node.Retracts = node.Retracts || node.Inputs[i].Retracts
		}
		return node
	}
	known := l.timesOf(node)
	bound, found := known.keeping(isWatermarked).windowAmong(known.values())
	if sealed := known.keeping(func(c timeColumn) bool { return c.sealed && c.watermarked }); !found && node.Retracts && len(sealed.columns) > 0 {
		bound, found = sealed.columns[0], true
	}
	switch {
	case found:
	case !node.Retracts && !addsWindow && l.Emit.Final:
		return node
	case node.Unbounded && needsWatermark(l.Emit.Trigger):
		l.refuseNeverComplete(node)
	}
	return l.hold(node, bound, l.holdingStrategy())
}

// orderPanes sorts the panes that fire together by the ends of their windows, and then by key, so
// that their order does not depend on which worker had which key.
func (l *lowering) orderPanes(node *plan.Node) *plan.Node {
	switch op := node.Op.(type) {
	case *plan.Filter, *plan.Project, *plan.Expand, *plan.Limit:
		node.Inputs[0] = l.orderPanes(node.Input())
	case *plan.Flatten:
		for i, input := range node.Inputs {
			node.Inputs[i] = l.orderPanes(input)
		}
	case *plan.GroupByKey:
		if op.Holds {
			op.Serial = true // Its rows have no keys but themselves, and are best left as they came.
		}
		if op.Serial || op.IsScalar() || !op.IsWindowed() && op.Strategy.Trigger.Kind == window.Changes {
			break
		}
		sort := &plan.Sort{EachStep: true}
		for _, column := range append([]expr.Column{op.WindowEnd, op.Session.End}, expr.Assigned(op.Keys)...) {
			if column.ID != 0 && (column.ID != op.WindowEnd.ID || len(sort.Keys) == 0) {
				sort.Keys = append(sort.Keys, plan.SortKey{Expr: column.Ref()})
			}
		}
		return over(sort, node)
	}
	return node
}
