package lower

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// deriveChanges finds whether a node's rows can be withdrawn, and refuses what could not follow that.
func (l *lowering) deriveChanges(node *plan.Node) {
	takesBack := slices.ContainsFunc(node.Inputs, func(input *plan.Node) bool { return input.Retracts })
	node.Retracts = takesBack
	// An operator that needs all its rows gives them once, at the end, if nothing is waiting for them.
	revises := len(node.Inputs) > 0 && !node.Input().IsStatic() && (takesBack || l.gates[node] != untilEnd)
	switch op := node.Op.(type) {
	case *plan.Read:
		node.Retracts = op.Relation.Storage != 0 && op.Relation.Kind != catalog.Stream
	case *plan.Shared:
		node.Retracts = op.Plan.Root.Retracts
	case *plan.GroupByKey:
		node.Retracts = l.groupRetracts(op, node)
	case *plan.Join:
		node.Retracts = l.joinRetracts(op, node)
	case *plan.Sessionize:
		node.Retracts = revises
	case *plan.TopN:
		node.Retracts = revises && !op.InTimeOrder
	case *plan.Analytic:
		node.Retracts = revises && !op.InTimeOrder
	case *plan.ClockFilter:
		node.Retracts = takesBack || op.Operator[0] == '>'
	case *plan.Sort:
		// The order of a subquery's rows is not kept while they change.
		if !node.Input().IsStatic() {
			node.Op = plan.Narrow(node.Input(), node.Output()).Op
		}
	case *plan.Limit:
		if takesBack && (op.Offset > 0 || l.IsView || !l.isAtTop(node)) {
			node.Op = &plan.TopN{Count: op.Count, Offset: op.Offset}
		}
	case *plan.Recursive:
		if node.Unbounded || node.Streams {
			l.refuse("Run it as a batch query, or make it a plain view.", "a recursive query cannot be kept current")
		}
	}
	l.checkRepeatable(node)
}

// isAtTop reports whether only projections lie between a node and the result.
func (l *lowering) isAtTop(node *plan.Node) bool {
	top := l.Root.Input()
	for isProject(top) {
		top = top.Input()
	}
	return top == node
}

func (l *lowering) groupRetracts(op *plan.GroupByKey, node *plan.Node) bool {
	takesBack := node.Input().Retracts
	if takesBack && op.Gap != 0 {
		l.splitSessions(op, node)
	}
	if takesBack && op.Strategy.Mode == window.Discarding && !firesOnce(op.Strategy) {
		l.refuse("Use RETRACTING.", "DISCARDING needs rows that are only added, and this aggregation's can be withdrawn")
	}
	if firesOnce(op.Strategy) || op.Strategy.Mode != window.Retracting {
		return false
	}
	// A distinct row stays as it is, however often it comes.
	return takesBack || l.HasTTL || !op.IsDistinct() || op.Strategy.Trigger.Kind != window.Changes
}

func (l *lowering) joinRetracts(op *plan.Join, node *plan.Node) bool {
	left, right := node.Inputs[0], node.Inputs[1]
	switch {
	case right.IsStatic() && (op.Kind != plan.FullJoin || left.IsStatic()):
		return left.Retracts
	case op.SideInput:
		if left.Retracts {
			l.refuse("Use an ordinary join, or join the side input before aggregating.", "a side input can be joined only to rows that are never withdrawn")
		}
		return false
	case op.AsOf == nil && (op.Kind == plan.InnerJoin || op.Kind == plan.SemiJoin):
		return left.Retracts || right.Retracts
	}
	return true
}

// checkRepeatable refuses an expression that would give another value when its row is withdrawn.
func (l *lowering) checkRepeatable(node *plan.Node) {
	node.Expressions(func(input int, e **expr.Expr) {
		takesBack := node.Inputs[max(input, 0)].Retracts
		if input == plan.Inline {
			_, isClockFilter := node.Op.(*plan.ClockFilter)
			takesBack = node.Retracts && !isClockFilter
		}
		if from := node.Inputs[max(input, 0)]; from.IsStatic() && !node.Unbounded && l.Root.Unbounded && (*e).Volatility() == function.ReadsClock {
			l.refuse("Compare a column with now() plus or minus an interval directly.", "%s would be computed only once, when the query starts", *e)
		}
		if takesBack && (*e).Volatility() != function.Immutable {
			l.refuse("Compute it over a stream's rows before they are aggregated or joined, or compare a column with now() plus or minus an interval.",
				"%s may differ each time it is computed, so a row that holds it could not be withdrawn", *e)
		}
	})
}

// describeState says what bounds each operator's state.
func (l *lowering) describeState(node *plan.Node) {
	var holds string
	var isFreed bool
	switch op := node.Op.(type) {
	case *plan.GroupByKey:
		holds, isFreed = "each group", op.Watermarked
		if op.Holds {
			node.State = "each row until it is emitted"
			return
		}
		if op.IsScalar() && !node.Input().Retracts && !slices.ContainsFunc(op.Aggregates, needsItsRows) {
			node.State = "one group"
			return
		}
	case *plan.Join:
		if node.Inputs[0].IsStatic() && op.Kind == plan.InnerJoin || node.Inputs[1].IsStatic() && op.Kind != plan.FullJoin || op.SideInput && !node.Inputs[1].Streams {
			node.State = "the rows of a table"
			return
		}
		holds, isFreed = "each row", op.Expiry[0].Time != nil && op.Expiry[1].Time != nil
	case *plan.TopN:
		if holds, isFreed = "each row", op.WindowEnd != nil; !node.Input().Retracts {
			holds = "the best rows of each partition"
			if len(op.Partition) == 0 && op.Count != plan.NoLimit {
				node.State = "the best rows"
				return
			}
		}
	case *plan.Analytic:
		if holds, isFreed = "each row", op.WindowEnd != nil; op.InTimeOrder && op.RowReach().Before != plan.NoLimit {
			if holds = "the last rows of each partition"; len(op.Partition) == 0 {
				node.State = "the last rows"
				return
			}
		}
	case *plan.Sessionize:
		holds, isFreed = "each row", op.Watermarked
	case *plan.ClockFilter:
		node.State = "each row until the clock passes it"
		return
	default:
		return
	}
	switch node.State = holds; {
	case isFreed:
		node.State += " until the watermark passes it"
	case l.HasTTL && node.Streams && canForget(node):
		node.State, node.Forgets = holds+" until state_ttl has passed", true
	case !slices.ContainsFunc(node.Inputs, func(input *plan.Node) bool { return !input.Retracts && input.Streams }):
		node.State += " that its input has"
	case node.Streams && node.Unbounded:
		node.State, node.UnboundedState = holds+", without bound", true
	}
}

// canForget reports whether an operator can drop a key's state. It could not then follow a withdrawal of the key's rows.
func canForget(node *plan.Node) bool {
	switch op := node.Op.(type) {
	case *plan.Join:
		return op.AsOf == nil && slices.ContainsFunc(node.Inputs, func(input *plan.Node) bool { return input.Streams && !input.Retracts })
	case *plan.GroupByKey:
		return op.Gap == 0 && !op.IsScalar() && !node.Input().Retracts
	case *plan.Sessionize:
		return false
	}
	return !node.Input().Retracts
}
