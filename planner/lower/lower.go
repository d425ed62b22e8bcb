// Package lower finishes a rewritten plan. It decides how each operator runs and what state it
// keeps, and refuses a continuous query that could not keep its EMIT clause's promise.
//
// A batch query needs few decisions. A continuous one takes three passes: time.go finds the
// columns that the watermark speaks of, strategy.go says when each aggregation emits, and
// changes.go finds where rows can be withdrawn.
package lower

import (
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/planner/rewrite"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// Query is a plan to finish.
type Query struct {
	Root    *plan.Node
	Columns *plan.Columns
	Emit    *bind.Emit // Nil for a batch query.
	// IsView says that the rows go to a materialized view, where their order means nothing.
	IsView bool
	// HasTTL says that state which would grow without bound is forgotten after a while.
	HasTTL bool
	Zone   *time.Location
}

// hasDaylightSaving reports whether a day in the query's time zone may not have 24 hours.
func (q Query) hasDaylightSaving() bool { return q.Zone.String() != "UTC" }

// Lower finishes the plan in place. It returns the results that the watermark speaks of.
func Lower(query Query) (watermarked []catalog.TimeColumn, err error) {
	l := &lowering{Query: query, times: map[*plan.Node]*times{}, gates: map[*plan.Node]gate{}, governed: map[*plan.Node]bool{}}
	l.Root.Rewrite(l.lowerSessions)
	if l.Emit != nil {
		l.findSideInputs()
		l.shareStreams()
	}
	l.Root.Walk(findJoinKeys)
	if l.Emit != nil {
		if watermarked = l.lowerContinuous(); l.err != nil {
			return nil, l.err
		}
	} else {
		l.Root.Rewrite(sortInsteadOfTopN)
	}
	l.Root.Walk(l.chooseMethod)
	l.Root.Walk(l.computeOperands)
	rewrite.Prune(l.Root)
	fuseParDos(l.Root)
	return watermarked, nil
}

type lowering struct {
	Query
	err      error // The first refusal.
	times    map[*plan.Node]*times
	families int
	gates    map[*plan.Node]gate
	governed map[*plan.Node]bool // The aggregations that follow the EMIT clause.
}

func (l *lowering) lowerContinuous() (watermarked []catalog.TimeColumn) {
	write := l.Root.Op.(*plan.Write)
	write.Continuous, write.ShowsOp = true, l.Emit.ShowsOp && !l.IsView
	l.Root.Rewrite(l.lowerClockFilter)
	l.Root.Rewrite(l.lowerRunningCalls)
	l.Root.Walk(l.deriveTimes)
	isCovered := l.chooseStrategies()
	l.Root.Walk(l.deriveChanges)
	l.finishResult(isCovered)
	l.Root.Walk(l.describeState)
	if l.emitsBehindWatermark() {
		return nil
	}
	for i, value := range write.Values {
		c, found := l.timesOf(l.Root.Input()).find(value)
		if l.Emit.Lateness > 0 {
			c.family = 0 // A reader that took it for a window would drop its late revisions.
		}
		if found && c.watermarked && (c.isEventTime || c.family != 0) {
			watermarked = append(watermarked, catalog.TimeColumn{Column: i, IsEventTime: c.isEventTime, Window: c.family, ToEnd: c.toEnd, Offset: c.offset})
		}
	}
	return watermarked
}

// emitsBehindWatermark reports whether a change may come after the watermark has passed it, though no row was late.
func (l *lowering) emitsBehindWatermark() bool {
	if l.Emit.Final || l.Emit.Trigger.Kind == window.Changes {
		return false
	}
	if l.Emit.Lateness > 0 && l.Emit.Trigger.Kind != window.AfterWatermark {
		return true // Only a window's expiry is sure to bring out its rows.
	}
	return l.Root.Contains(func(node *plan.Node) bool {
		// A session's early pane may be withdrawn after the watermark has passed the end that it then had.
		return mergesSessions(node) || l.governed[node] && !node.Op.(*plan.GroupByKey).Watermarked
	})
}

// refuse records why the query cannot be continuous. The passes go on, to no effect.
func (l *lowering) refuse(hint, format string, args ...any) {
	if l.err == nil {
		l.err = sqlerr.New(sqlerr.FeatureNotSupported, format, args...).WithHint("%s", hint).At(l.Emit.Position)
	}
}

// over returns a node that takes input's rows one at a time.
func over(op plan.Operator, input *plan.Node) *plan.Node {
	node := plan.New(op, input)
	node.Properties = input.Passed()
	return node
}

// extend is plan.Extend for a plan whose properties are known.
func extend(input *plan.Node, assignments ...expr.Assignment) *plan.Node {
	if len(assignments) == 0 {
		return input
	}
	return over(plan.Extend(input, assignments...).Op, input)
}

// isRowwise reports whether a node has one input, and makes its rows from one of that at a time.
func isRowwise(node *plan.Node) bool {
	switch node.Op.(type) {
	case *plan.Filter, *plan.Project, *plan.Expand, *plan.WindowInto:
		return true
	}
	return false
}
