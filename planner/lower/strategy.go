package lower

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/window"
)

// onTime is the strategy that emits each result once.
var onTime = window.Strategy{Trigger: window.OnTime()}

func firesOnce(s window.Strategy) bool { return s.Trigger.IsOnTime() && s.Lateness == 0 }

// gate says how long a node's consumers will wait anyway, and so how long it may.
type gate uint8

const (
	ungated     gate = iota + 1
	untilWindow      // Each row until its window is complete.
	untilEnd
)

// chooseStrategies says when each aggregation emits. It reports whether those that follow the
// EMIT clause cover the query, so that no change reaches the result but through one of them.
func (l *lowering) chooseStrategies() (isCovered bool) {
	top := ungated
	if l.Emit.Final {
		top = untilWindow
	}
	shared := map[*plan.Subplan]gate{}
	l.passGate(l.Root, top, shared)
	for _, subplan := range slices.Backward(l.Root.Subplans()) {
		l.passGate(subplan.Root, shared[subplan], shared)
	}
	last, isCovered := l.lastAggregations(l.Root.Input())
	for _, node := range last {
		l.governed[node] = isCovered
	}
	l.Root.Walk(func(node *plan.Node) {
		if op, ok := node.Op.(*plan.GroupByKey); ok && !op.Holds {
			l.chooseStrategy(op, node)
		}
	})
	return isCovered && len(last) > 0
}

func (l *lowering) passGate(node *plan.Node, g gate, shared map[*plan.Subplan]gate) {
	if g == untilWindow && !node.Unbounded && !l.times[node].has(isWatermarked) && !isRowwise(node) && node != l.Root {
		if _, isUnion := node.Op.(*plan.Flatten); !isUnion {
			g = untilEnd
		}
	}
	l.gates[node] = g
	for side, input := range node.Inputs {
		passed := g
		if g == untilWindow && !l.waitsForWindow(node, side) {
			passed = ungated
		}
		l.passGate(input, passed, shared)
	}
	if reader, ok := node.Op.(*plan.Shared); ok && (shared[reader.Plan] == 0 || g < shared[reader.Plan]) {
		shared[reader.Plan] = g
	}
}

// waitsForWindow reports whether a node's results for a window depend only on an input's rows up to that window.
func (l *lowering) waitsForWindow(node *plan.Node, side int) bool {
	switch op := node.Op.(type) {
	case *plan.GroupByKey:
		return op.Watermarked
	case *plan.TopN:
		return op.WindowEnd != nil || op.InTimeOrder
	case *plan.Analytic:
		return op.WindowEnd != nil || op.InTimeOrder
	case *plan.Join:
		if op.SideInput {
			return side == 0
		}
		return op.Expiry[side].Time != nil || !node.Inputs[1-side].Streams
	}
	return true
}

// lastAggregations returns the aggregations nearest to the result, and whether every change passes through one.
func (l *lowering) lastAggregations(node *plan.Node) (last []*plan.Node, isCovered bool) {
	// Only retractions tell an operator with state that a pane replaces an earlier one.
	passesState := l.Emit.Mode == window.Retracting || l.Emit.Final
	inputs := node.Inputs
	switch op := node.Op.(type) {
	case *plan.GroupByKey:
		return []*plan.Node{node}, !op.Holds
	case *plan.Filter, *plan.Project, *plan.Expand, *plan.WindowInto, *plan.Flatten, *plan.Limit:
	case *plan.Join:
		isTable := func(input *plan.Node) bool {
			return !input.Streams && (!input.Unbounded || passesState && node.Streams)
		}
		switch {
		case op.SideInput, isTable(inputs[1]) && op.Kind != plan.FullJoin:
			inputs = inputs[:1]
		case isTable(inputs[0]) && op.Kind == plan.InnerJoin:
			inputs = inputs[1:]
		case !passesState:
			return nil, false
		}
	default:
		if len(inputs) == 0 || !passesState {
			return nil, false
		}
	}
	for _, input := range inputs {
		more, covered := l.lastAggregations(input)
		if !covered || !l.Emit.Final && l.Emit.Trigger.Kind != window.Changes && slices.ContainsFunc(more, func(below *plan.Node) bool { return !canWaitFor(node, below) }) {
			return nil, false
		}
		last = append(last, more...)
	}
	return last, true
}

// canWaitFor reports whether a node loses nothing when an aggregation below it holds back its changes.
func canWaitFor(node, aggregation *plan.Node) bool {
	group := aggregation.Op.(*plan.GroupByKey)
	switch op := node.Op.(type) {
	case *plan.WindowInto:
		return group.Watermarked || !op.DropsLate
	case *plan.Join:
		if !group.Watermarked && (op.Expiry[0].Time != nil || op.Expiry[1].Time != nil) {
			return false // The watermark would pass the rows that it holds back, and free their matches.
		}
		return !group.IsScalar() // Until it has a row, the join has none.
	}
	return true
}

func (l *lowering) chooseStrategy(op *plan.GroupByKey, node *plan.Node) {
	waits := l.gates[node] == untilEnd || l.gates[node] == untilWindow && op.Watermarked
	switch {
	case l.governed[node] && (!l.Emit.Final || waits):
		op.Strategy = l.Emit.Strategy
		l.checkTrigger(op, node)
	case waits, !node.Unbounded && !node.Streams:
		op.Strategy = onTime
	default:
		op.Strategy = window.Strategy{Trigger: window.Trigger{Kind: window.Changes}, Mode: window.Retracting, Lateness: l.Emit.Lateness}
		if !l.Emit.Final && (op.PaneTiming.ID != 0 || op.PaneIndex.ID != 0) {
			l.refuse("Call them in the outermost aggregation.", "pane_timing() and pane_index() describe only the aggregation that EMIT governs")
		}
	}
	op.Strategy.AlwaysOnTime = op.PaneTiming.ID != 0
	if op.Strategy.OrderMatters() {
		op.Mark = l.markOrCut(node.Input(), plan.AtEachRow)
		// The order of the rows that come from an aggregation below would depend on its shards.
		node.Walk(func(below *plan.Node) {
			if group, ok := below.Op.(*plan.GroupByKey); ok && (below.Streams || below == node) {
				group.Serial = true
			}
		})
	}
	if op.Gap != 0 && op.Strategy.Mode == window.Retracting && l.governed[node] && !l.IsView {
		op.Serial = true
	}
}

// checkTrigger refuses a trigger that would never fire.
func (l *lowering) checkTrigger(op *plan.GroupByKey, node *plan.Node) {
	trigger := op.Strategy.Trigger
	if trigger.Has(window.MostlyInTime) && op.Gap == 0 {
		if op.EventTime = l.eventTime(node.Input()); op.EventTime == nil || !op.IsWindowed() {
			l.refuse("Aggregate the windows of a stream directly.", "WATERMARK PERCENTILE needs the event time of each row of a windowed aggregation")
		}
	}
	if node.Unbounded && !op.Watermarked && needsWatermark(trigger) {
		l.refuseNeverComplete(node)
	}
}

// needsWatermark reports whether a trigger cannot fire before its window is complete.
func needsWatermark(t window.Trigger) bool {
	switch t.Kind {
	case window.Watermark, window.Never:
		return true
	case window.AfterWatermark, window.Sequence:
		return needsWatermark(t.Children[0])
	case window.All:
		return slices.ContainsFunc(t.Children, needsWatermark)
	}
	return len(t.Children) > 0 && !slices.ContainsFunc(t.Children, func(child window.Trigger) bool { return !needsWatermark(child) })
}
