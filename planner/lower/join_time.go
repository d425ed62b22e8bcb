package lower

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// joinTimes is deriveTimes for a join.
func (l *lowering) joinTimes(op *plan.Join, node *plan.Node) *times {
	sides := [2]*times{l.timesOf(node.Inputs[0]), l.timesOf(node.Inputs[1])}
	if op.SideInput {
		preload(node.Inputs[1])
		node.Unbounded, node.Streams = node.Inputs[0].Unbounded, node.Inputs[0].Streams
		return sides[0]
	}
	result := &times{isStalled: sides[0].isStalled || sides[1].isStalled}
	if result.isStalled {
		return result
	}
	if !l.joinByWindow(op, node, &sides, result) && !l.joinByTime(op, node, &sides, result) {
		if boundsRowsOfSessions(op, node) {
			return result
		}
		sides = [2]*times{revisedBy(sides[0], sides[1], node.Inputs[1]), revisedBy(sides[1], sides[0], node.Inputs[0])}
	}
	// The columns of a side that may be padded with NULLs say nothing.
	if op.Kind == plan.InnerJoin {
		result.columns = slices.Concat(sides[1].columns, result.columns)
	}
	if op.Kind != plan.FullJoin {
		result.columns = slices.Concat(sides[0].columns, result.columns)
	}
	return result
}

// boundsRowsOfSessions reports whether a join of streams asks for the event time of rows in sessions, which has
// no watermark there. Its matches may come after a session's end, and must not find that closed.
func boundsRowsOfSessions(op *plan.Join, node *plan.Node) bool {
	return op.Condition != nil && node.Inputs[0].Streams && node.Inputs[1].Streams && node.Contains(func(below *plan.Node) bool {
		sessions, ok := below.Op.(*plan.Sessionize)
		return ok && op.Condition.Contains(sessions.EventTime.Equal)
	})
}

// revisedBy returns what is left of one side's times when the other side may revise its rows at any time.
func revisedBy(own, others *times, other *plan.Node) *times {
	switch {
	case !other.Streams && !other.Unbounded:
		return own
	case other.Streams && (!others.has(isPlainEventTime) || others.has(isWatchedWindow) && own.has(isWatchedWindow)):
		// Its changes do not follow this side's time, so that most of them would be too late.
		return &times{}
	}
	return own.withSeal(false)
}

// joinByWindow recognises a join of rows in the same window, and frees them when that expires.
func (l *lowering) joinByWindow(op *plan.Join, node *plan.Node, sides *[2]*times, result *times) (found bool) {
	var first [2]timeColumn
	for _, key := range op.Keys {
		left, isLeft := sides[0].find(key.Sides[0])
		right, isRight := sides[1].find(key.Sides[1])
		if !isLeft || !isRight || !isWatchedWindow(left) || !isWatchedWindow(right) || !left.isLike(right) {
			continue
		}
		if !found || first[0].dependsOnZone() && left.family == first[0].family && right.family == first[1].family {
			first, found = [2]timeColumn{left, right}, true
		}
		if left.family == first[0].family {
			result.columns = append(result.columns, either(op, left, right)...)
		}
	}
	if !found {
		return false
	}
	for side, bound := range first {
		stacked := sides[side].keeping(func(c timeColumn) bool { return boundsWindowOver(node.Inputs[side], c.value, bound.value) })
		node.Inputs[side], sides[side] = l.seal(node.Inputs[side], bound), l.ofWindow(sides[side], bound)
		sides[side].columns = append(sides[side].columns, stacked.keeping(isWatermarked).withSeal(true).columns...)
		op.Expiry[side] = plan.Expiry{Time: bound.end(), After: l.Emit.Lateness, IsWindowEnd: true}
	}
	return true
}

// either returns coalesce, in both orders, of the time columns that free a join's sides. It is the
// only time of a full join, and a query still asks for it when a filter has made that a simpler one.
func either(op *plan.Join, left, right timeColumn) (columns []timeColumn) {
	if op.AsOf != nil || op.Kind != plan.FullJoin && op.Kind != plan.LeftJoin && op.Kind != plan.InnerJoin {
		return nil
	}
	for i, args := range [][]*expr.Expr{{left.value, right.value}, {right.value, left.value}} {
		c := left
		c.value, c.sealed, c.isSpare = &expr.Expr{Op: expr.OpCoalesce, Type: left.value.Type, Args: args}, true, i > 0 || op.Kind != plan.FullJoin
		columns = append(columns, c)
	}
	return columns
}

// joinByTime recognises bounds between the event times of the two sides, and frees the rows that they rule out.
func (l *lowering) joinByTime(op *plan.Join, node *plan.Node, sides *[2]*times, result *times) (found bool) {
	var clocks [2]timeColumn
	// A row of a side matches none of the other's that is more than its reach later.
	reach := [2]int64{window.MaxTime, window.MaxTime}
	bound := func(operands [2]*expr.Expr, operator string) {
		left, leftShift, isLeft := l.shifted(sides[0], operands[0])
		right, rightShift, isRight := l.shifted(sides[1], operands[1])
		slack := leftShift.slack + rightShift.slack
		if !isLeft || !isRight || operator == "<>" || found && (left.value != clocks[0].value || right.value != clocks[1].value) {
			return
		}
		if clocks, found = [2]timeColumn{left, right}, true; operator[0] != '<' {
			reach[0] = min(reach[0], leftShift.micros-rightShift.micros+slack)
		}
		if operator[0] != '>' {
			reach[1] = min(reach[1], rightShift.micros-leftShift.micros+slack)
		}
	}
	if op.AsOf != nil {
		if op.AsOf.Operator[0] == '>' && sides[0].watches(withoutZoneCast(op.AsOf.Sides[0])) && sides[1].watches(withoutZoneCast(op.AsOf.Sides[1])) {
			bound(op.AsOf.Sides, "=")
		}
	} else {
		for _, key := range op.Keys {
			bound(key.Sides, "=")
		}
		for _, condition := range op.Condition.Operands(expr.OpAnd) {
			if operands, operator, ok := plan.Comparison(withoutDifference(condition), node.SideColumns()); ok {
				bound(operands, operator)
			}
		}
	}
	if !found {
		return false
	}
	for side, clock := range clocks {
		node.Inputs[side] = l.seal(node.Inputs[side], clock)
		isFreed := reach[side] != window.MaxTime
		sides[side] = sides[side].keeping(func(c timeColumn) bool {
			return c.value == clock.value || isFreed && boundsWindowOver(node.Inputs[side], c.value, clock.value)
		}).withSeal(isFreed)
		if holds := max(reach[side], 0); isFreed {
			op.Expiry[side] = plan.Expiry{Time: clock.value, After: holds + l.Emit.Lateness + 1, Holds: holds}
			if clock.isEnd() {
				// An end is complete when the watermark reaches it, but a match at that very time may still come.
				op.Expiry[side].Holds++
			}
		}
	}
	if op.AsOf != nil {
		sides[1] = &times{} // A right row of any age may be the nearest.
	}
	if max(reach[0], reach[1]) != window.MaxTime && clocks[0].value.Type.Equal(clocks[1].value.Type) {
		clocks[0].family, clocks[0].toEnd = 0, datetime.Interval{Micros: 1}
		result.columns = append(result.columns, either(op, clocks[0], clocks[1])...)
	}
	return true
}

// boundsWindowOver reports whether a column is a bound of a window over an event time, and so is complete no sooner than that.
func boundsWindowOver(node *plan.Node, column, eventTime *expr.Expr) bool {
	return node.Contains(func(below *plan.Node) bool {
		into, ok := below.Op.(*plan.WindowInto)
		return ok && into.EventTime.Equal(eventTime) && slices.ContainsFunc(expr.Refs(into.Columns.List()), column.Equal)
	})
}
