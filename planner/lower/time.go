package lower

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

func (l *lowering) timesOf(node *plan.Node) *times {
	l.deriveTimes(node)
	return l.times[node]
}

// deriveTimes finds a node's time columns, tells its operator when state expires, and has
// the rows that would come after that removed from its inputs.
func (l *lowering) deriveTimes(node *plan.Node) {
	if l.times[node] != nil {
		return
	}
	input := &times{}
	for _, from := range node.Inputs {
		node.Unbounded, node.Streams = node.Unbounded || from.Unbounded, node.Streams || from.Streams
		input = l.timesOf(from)
	}
	result := input
	switch op := node.Op.(type) {
	case *plan.Read:
		result = l.readTimes(op, node)
	case *plan.Shared:
		node.Unbounded, node.Streams = op.Plan.Root.Unbounded, op.Plan.Root.Streams
		result = l.withOwnFamilies(l.timesOf(op.Plan.Root).through(pairs(op.Columns, expr.Refs(op.Sources))))
	case *plan.Project:
		result = input.through(op.Assignments)
	case *plan.WindowInto:
		result = l.windowIntoTimes(op, node)
	case *plan.Sessionize:
		op.Watermarked, op.Lateness = input.watches(op.EventTime), l.Emit.Lateness
		result = &times{input.isStalled, l.windowTimes(op.Columns, op.Watermarked, datetime.Interval{}, 0)}
	case *plan.Flatten:
		result = l.flattenTimes(op, node)
	case *plan.GroupByKey:
		result = l.groupTimes(op, node)
	case *plan.TopN:
		result, op.Lateness = l.partitionTimes(node, op.Partition, &op.WindowEnd), l.Emit.Lateness
		if op.InTimeOrder = op.WindowEnd == nil && l.putInTimeOrder(node, op.Keys); op.InTimeOrder {
			result = l.timesOf(node.Input())
		} else if op.WindowEnd == nil {
			result = l.inOrderOf(node, op.Keys, result)
		}
	case *plan.Analytic:
		result = l.analyticTimes(op, node)
	case *plan.Join:
		result = l.joinTimes(op, node)
	case *plan.ClockFilter:
		node.Unbounded, result = true, input.withSeal(false)
	case *plan.Limit, *plan.Recursive:
		result = input.keeping(isPlainEventTime).withSeal(false)
	}
	l.times[node] = result
}

// watches reports whether a value is an event time with a watermark.
func (t *times) watches(e *expr.Expr) bool {
	c, found := t.find(e)
	return found && c.isEventTime && c.watermarked
}

func pairs(columns []expr.Column, values []*expr.Expr) []expr.Assignment {
	assignments := make([]expr.Assignment, len(columns))
	for i, column := range columns {
		assignments[i] = expr.Assignment{Column: column, Expr: values[i]}
	}
	return assignments
}

func (l *lowering) readTimes(op *plan.Read, node *plan.Node) *times {
	relation := op.Relation
	node.Unbounded, node.Streams = relation.Storage != 0 || relation.Follows, relation.Kind == catalog.Stream || relation.Watermark != nil || relation.Follows
	op.Follow, op.Preload = true, !node.Streams
	if slices.Contains(op.Indexes, storage.RowID) {
		l.refuse("Leave REPEATABLE out.", "a continuous query cannot take a repeatable sample")
	}
	if relation.Watermark == nil {
		return &times{isStalled: node.Streams}
	}
	declared, result := relation.Watermark.Times, &times{}
	if declared == nil {
		declared = []catalog.TimeColumn{{Column: relation.Watermark.Column, IsEventTime: true, ToEnd: datetime.Interval{Micros: 1}}}
	}
	for _, c := range declared {
		value := op.Columns[slices.Index(op.Indexes, c.Column)].Ref()
		column := timeColumn{value: value, family: c.Window, isEventTime: c.IsEventTime, watermarked: true, toEnd: c.ToEnd, offset: c.Offset}
		// Another zone's month could end days before the view's does.
		if !column.dependsOnZone() || relation.Query.Zone.String() == l.Zone.String() {
			result.columns = append(result.columns, column)
		}
	}
	return l.withOwnFamilies(result)
}

func (l *lowering) windowIntoTimes(op *plan.WindowInto, node *plan.Node) *times {
	input := l.timesOf(node.Input())
	if op.DropsLate = input.watches(op.EventTime); op.DropsLate {
		op.Lateness, op.Mark = l.Emit.Lateness, l.markOrCut(node.Input(), plan.AtLateRows)
	}
	if op.Spec.Kind == window.Session {
		return input
	}
	toEnd, offset := l.startToEnd(op)
	return &times{input.isStalled, slices.Concat(input.columns, l.windowTimes(op.Columns, op.DropsLate, toEnd, offset))}
}

// startToEnd returns the way from a window's start to its end, or zero if the start does not say when it ends.
func (l *lowering) startToEnd(op *plan.WindowInto) (toEnd datetime.Interval, offset int64) {
	switch spec, clocksChange := op.Spec, op.Calendar && l.hasDaylightSaving(); {
	case spec.Kind == window.Cumulate:
	case spec.Size.Months != 0:
		if !clocksChange || spec.Offset == 0 {
			return datetime.Interval{Months: int32(spec.Size.Months)}, spec.Offset
		}
	case !clocksChange:
		toEnd.Micros = spec.Size.Micros
	case spec.Size.Micros%datetime.MicrosPerDay == 0:
		toEnd.Days = int32(spec.Size.Micros / datetime.MicrosPerDay)
	}
	return toEnd, 0
}

// seal returns the rows of node but those for which a time column has expired.
func (l *lowering) seal(node *plan.Node, c timeColumn) *plan.Node {
	if c.sealed || !c.watermarked {
		return node
	}
	// The rule for sessions is w > time + lateness, which for an end is one microsecond too slow.
	drop := &plan.WindowInto{Spec: window.Spec{Kind: window.Session}, EventTime: c.end(), DropsLate: true, Lateness: l.Emit.Lateness - 1, KeepsUntimed: true}
	if c.toEnd == (datetime.Interval{Micros: 1}) {
		drop.EventTime, drop.Lateness = c.value, l.Emit.Lateness
	}
	drop.Mark = l.markOrCut(node, plan.AtLateRows)
	sealed := over(drop, node)
	l.times[sealed] = l.timesOf(node)
	return sealed
}

// flattenTimes keeps the columns that every stream among the inputs has. A table's rows come first, and need no watermark.
func (l *lowering) flattenTimes(op *plan.Flatten, node *plan.Node) *times {
	result := &times{isStalled: slices.ContainsFunc(node.Inputs, func(input *plan.Node) bool { return l.timesOf(input).isStalled })}
	for i, column := range op.Columns {
		var common timeColumn
		agree, sealed := true, true
		for j, input := range node.Inputs {
			c, found := l.timesOf(input).find(op.Sources[j][i])
			switch {
			case !input.Streams && node.Streams:
				sealed = sealed && !input.Unbounded
			case !found, common.value != nil && c.watermarked != common.watermarked:
				agree = false
			case common.value == nil || c.isLike(common):
				common, sealed = c, sealed && c.sealed
			default:
				// Event times of different kinds still make a plain one.
				agree, sealed = agree && c.isEventTime && common.isEventTime, false
				common.family, common.toEnd, common.offset = 0, datetime.Interval{Micros: 1}, 0
			}
		}
		if !agree || common.value == nil {
			continue
		}
		common.value, common.sealed, common.isSpare = column.Ref(), sealed, false
		result.columns = append(result.columns, common)
	}
	return l.withOwnFamilies(result)
}

func (l *lowering) groupTimes(op *plan.GroupByKey, node *plan.Node) *times {
	input := l.timesOf(node.Input())
	if op.Gap != 0 {
		if op.Session.End.ID == 0 {
			op.Session.End = l.Columns.New("window_end", op.EventTime.Type.Unconstrained())
		}
		op.Watermarked = input.watches(op.EventTime)
		return &times{input.isStalled, l.windowTimes(op.Session, op.Watermarked, datetime.Interval{}, 0)}
	}
	bound, found := input.windowAmong(keyValues(op))
	if !found {
		return input.through(op.Keys)
	}
	node.Inputs[0], op.Watermarked = l.seal(node.Input(), bound), bound.watermarked
	end := slices.IndexFunc(op.Keys, func(key expr.Assignment) bool { return key.Expr.Equal(bound.end()) })
	if end < 0 {
		end, op.Keys = len(op.Keys), append(op.Keys, l.Columns.Assign("window_end", bound.end()))
	}
	op.WindowEnd = op.Keys[end].Column
	return l.ofWindow(input.through(op.Keys), bound)
}

// partitionTimes serves an operator that may revise any row of a partition.
func (l *lowering) partitionTimes(node *plan.Node, partition []*expr.Expr, windowEnd **expr.Expr) *times {
	input := l.timesOf(node.Input())
	bound, found := input.windowAmong(partition)
	if !found || !bound.watermarked {
		// A row of any age may be revised. Only a query that waits for the watermark gives that up.
		waits := l.Emit.Trigger.Has(window.AfterWatermark, window.Watermark)
		return input.keeping(func(c timeColumn) bool { return waits && isPlainEventTime(c) }).withSeal(false)
	}
	node.Inputs[0], *windowEnd = l.seal(node.Input(), bound), bound.end()
	return l.ofWindow(input, bound)
}

func (l *lowering) analyticTimes(op *plan.Analytic, node *plan.Node) *times {
	for i := range op.Calls {
		op.Calls[i].Reach = op.Calls[i].FindReach()
	}
	result := l.partitionTimes(node, op.Partition, &op.WindowEnd)
	op.Lateness, op.InTimeOrder = l.Emit.Lateness, op.WindowEnd == nil && op.Reach().After != plan.NoLimit && l.putInTimeOrder(node, op.Keys)
	switch {
	case !op.InTimeOrder && op.WindowEnd == nil && op.Reach().After == 0:
		return l.inOrderOf(node, op.Keys, result)
	case !op.InTimeOrder:
		return result
	case op.Reach().After > 0:
		return &times{isStalled: result.isStalled} // A row may wait any time for those after it.
	}
	return l.timesOf(node.Input())
}

// inOrderOf adds to an operator's times the event time that orders its rows, if it has one.
// A row then revises none that is earlier than itself, so the watermark holds for the revisions too.
func (l *lowering) inOrderOf(node *plan.Node, keys []plan.SortKey, result *times) *times {
	order, found := l.timeOrder(node, keys)
	if !found || result.has(func(c timeColumn) bool { return c.value == order.value }) {
		return result
	}
	order.sealed = false
	return &times{result.isStalled, append(slices.Clip(result.columns), order)}
}

// timeOrder returns the watermarked column by which keys put a node's rows in ascending order.
func (l *lowering) timeOrder(node *plan.Node, keys []plan.SortKey) (timeColumn, bool) {
	if len(keys) == 0 || keys[0].Descending || keys[0].NullsFirst {
		return timeColumn{}, false
	}
	order, found := l.timesOf(node.Input()).find(keys[0].Expr)
	return order, found && order.watermarked
}

// putInTimeOrder has a node's rows wait for the watermark, if they are ordered by event time and the query waits anyway.
func (l *lowering) putInTimeOrder(node *plan.Node, keys []plan.SortKey) bool {
	order, found := l.timeOrder(node, keys)
	if found = found && l.Emit.Final; found {
		node.Inputs[0] = l.hold(node.Input(), order, onTime)
	}
	return found
}

// hold returns a buffer that releases a row's changes by a strategy, in the window that ends with c, if that is given.
func (l *lowering) hold(node *plan.Node, c timeColumn, strategy window.Strategy) *plan.Node {
	op := &plan.GroupByKey{Holds: true, Strategy: strategy, Watermarked: c.watermarked}
	kept := l.timesOf(node).keeping(func(other timeColumn) bool {
		return c.value != nil && (other.value == c.value || c.family != 0 && other.family == c.family)
	})
	op.Keys = expr.KeepAll(node.Output())
	if c.value != nil {
		end := l.Columns.Assign("window_end", c.end())
		node, op.Keys, op.WindowEnd = l.seal(node, c), append(op.Keys, end), end.Column
	}
	held := over(op, node)
	held.Retracts = node.Retracts && !firesOnce(strategy)
	l.times[held] = kept.withSeal(true)
	return held
}
