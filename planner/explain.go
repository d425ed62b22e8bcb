package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// Explain returns a finished plan as lines, each operator above its inputs. Measured, which may be nil, adds to an operator's line.
func Explain(root *plan.Node, measured func(*plan.Node) string) []string {
	var lines []string
	var add func(node *plan.Node, depth int)
	shown := map[*plan.Subplan]bool{}
	add = func(node *plan.Node, depth int) {
		name, details := Describe(node)
		if node.State != "" {
			details = append(details, "state: "+node.State)
		}
		line := strings.Repeat("  ", depth) + name
		if len(details) > 0 {
			line += " " + strings.Join(details, "; ")
		}
		if measured != nil {
			line += measured(node)
		}
		lines = append(lines, line)
		if shared, ok := node.Op.(*plan.Shared); ok && !shown[shared.Plan] {
			shown[shared.Plan] = true
			add(shared.Plan.Root, depth+1)
		}
		for _, input := range node.Inputs {
			add(input, depth+1)
		}
	}
	add(root, 0)
	return lines
}

// Describe returns an operator's name in the Dataflow model, and what it does.
func Describe(node *plan.Node) (name string, details []string) {
	var d detailList
	switch op := node.Op.(type) {
	case *plan.Read:
		name = "Read"
		d.add(true, "%s (%s)", op.Relation.Name, expr.List(expr.Refs(op.Columns)))
		d.add(op.Lookup != nil, "by key")
		if watermark := op.Relation.Watermark; op.Follow && watermark != nil {
			d.add(true, "watermark for %s", op.Relation.Columns[watermark.Column].Name)
		}
	case *plan.Values:
		name = "Read"
		d.add(true, "values (%s)", expr.List(expr.Refs(op.Columns)))
	case *plan.WorkTable:
		name = "Read"
		d.add(true, "the last round's rows")
	case *plan.Shared:
		name = "Share"
		d.add(true, "%s", op.Plan.Name)
	case *plan.ParDo:
		name = "ParDo"
		d.steps(op)
	case *plan.Expand:
		name = "ParDo"
		for _, call := range op.Calls {
			d.add(true, "expand %s(%s)", call.Name, expr.List(call.Args))
		}
	case *plan.ClockFilter:
		name = "ParDo"
		d.add(true, "while %s %s %s", op.Time, op.Operator, op.Threshold)
	case *plan.WindowInto:
		name = "WindowInto"
		d.window(op)
	case *plan.Sessionize:
		name = "WindowInto"
		d.add(true, "sessions of %s with gap %s", op.EventTime, duration(op.Gap))
		d.partition(op.Partition, nil)
	case *plan.GroupByKey:
		name = "GroupByKey"
		d.group(op)
	case *plan.Join:
		name = "CoGroupByKey"
		d.join(op)
	case *plan.Flatten:
		name = "Flatten"
	case *plan.Recursive:
		name = "Recursive"
	case *plan.Sort:
		name = "Sort"
		d.add(op.EachStep, "the panes of each firing")
		d.partition(nil, op.Keys)
	case *plan.Limit:
		name = "Limit"
		d.limit(op.Count, op.Offset)
	case *plan.TopN:
		name = "TopN"
		d.limit(op.Count, op.Offset)
		d.add(op.Ties, "with ties")
		d.partition(op.Partition, op.Keys)
		d.add(op.InTimeOrder, "in time order")
	case *plan.Analytic:
		name = "Analytic"
		for _, call := range op.Calls {
			d.add(true, "%s(%s)", call.Name, expr.List(call.Args))
		}
		d.partition(op.Partition, op.Keys)
		d.add(op.InTimeOrder, "in time order")
	case *plan.Receive:
		name = "Read"
		d.add(true, "exchange %d", op.Exchange)
	case *plan.Send:
		name = "Write"
		d.add(true, "exchange %d", op.Exchange)
		d.partition(op.Keys, nil)
	case *plan.Own:
		name = "ParDo"
		d.add(true, "this worker's keys")
		d.partition(op.Keys, nil)
	case *plan.Write:
		name = "Write"
		d.add(true, "(%s)", strings.Join(op.Names, ", "))
		d.add(op.Continuous && node.Retracts, "retracting")
		d.add(op.Continuous && !node.Retracts, "append-only")
	}
	return name, d
}

type detailList []string

func (d *detailList) add(applies bool, format string, args ...any) {
	if applies {
		*d = append(*d, fmt.Sprintf(format, args...))
	}
}

func (d *detailList) steps(op *plan.ParDo) {
	for _, step := range op.Steps {
		switch {
		case step.Filter != nil:
			d.add(true, "where %s", step.Filter)
		case step.Column.Name == step.Expr.String():
			d.add(step.Expr.Op != expr.OpColumn, "%s", step.Expr)
		default:
			d.add(true, "%s = %s", step.Column.Name, step.Expr)
		}
	}
	d.add(len(*d) == 0, "keep (%s)", expr.List(expr.Refs(op.Columns)))
}

func (d *detailList) window(op *plan.WindowInto) {
	switch spec := op.Spec; spec.Kind {
	case window.Session:
		d.add(true, "by %s", op.EventTime)
	case window.Tumble:
		d.add(true, "%s(%s, %s)", spec.Kind, op.EventTime, length(spec.Size))
	default:
		d.add(true, "%s(%s, %s, %s)", spec.Kind, op.EventTime, length(spec.Slide), length(spec.Size))
	}
	d.add(op.Spec.Offset != 0, "offset %s", duration(op.Spec.Offset))
	d.add(op.DropsLate, "drops late rows")
}

func (d *detailList) group(op *plan.GroupByKey) {
	if op.Holds {
		d.add(true, "holds rows")
	} else {
		keys := make([]*expr.Expr, len(op.Keys))
		for i, key := range op.Keys {
			keys[i] = key.Expr
		}
		d.add(true, "(%s)", expr.List(keys))
	}
	d.add(op.Gap != 0, "sessions with gap %s", duration(op.Gap))
	var calls []string
	for _, a := range op.Aggregates {
		calls = append(calls, fmt.Sprintf("%s(%s)", a.Name, cmp.Or(expr.List(a.Args), "*")))
	}
	d.add(len(calls) > 0, "combine %s", strings.Join(calls, ", "))
	d.add(op.Lifted, "lifted")
	d.add(op.Spread.Count != nil, "by slice")
	if strategy := op.Strategy; op.Watermarked || !strategy.Trigger.IsOnTime() {
		d.add(true, "emit %s", strategy.Trigger)
		d.add(strategy.Lateness > 0, "allowed lateness %s", duration(strategy.Lateness))
	}
}

func (d *detailList) join(op *plan.Join) {
	d.add(true, "%s join", op.Kind)
	var conditions []string
	for _, key := range op.Keys {
		conditions = append(conditions, fmt.Sprintf("%s = %s", key.Sides[0], key.Sides[1]))
	}
	if op.AsOf != nil {
		conditions = append(conditions, fmt.Sprintf("nearest %s %s %s", op.AsOf.Sides[0], op.AsOf.Operator, op.AsOf.Sides[1]))
	}
	if op.Fence.IsSet() {
		conditions = append(conditions, op.Fence.Condition().String())
	}
	if op.Condition != nil {
		conditions = append(conditions, op.Condition.String())
	}
	d.add(len(conditions) > 0, "on %s", strings.Join(conditions, " AND "))
	d.add(op.SideInput, "side input")
	d.add(!op.SideInput, "indexes %s", [...]string{"the right", "the left", "both", "each window once it is complete"}[op.Method])
	d.add(op.Fence.IsSet(), "spatial index on %s", op.Fence.Sides[op.Fence.Polygons])
}

func (d *detailList) limit(count, offset int64) {
	d.add(count != plan.NoLimit, "first %d", count)
	d.add(offset > 0, "after %d", offset)
}

func (d *detailList) partition(partition []*expr.Expr, keys []plan.SortKey) {
	d.add(len(partition) > 0, "for each (%s)", expr.List(partition))
	names := make([]string, len(keys))
	for i, key := range keys {
		if names[i] = key.Expr.String(); key.Descending {
			names[i] += " DESC"
		}
	}
	d.add(len(keys) > 0, "by %s", strings.Join(slices.Compact(names), ", "))
}

func duration(micros int64) *expr.Expr { return length(window.Length{Micros: micros}) }

func length(l window.Length) *expr.Expr {
	return expr.Scalar(vector.Interval, datetime.Interval{Months: int32(l.Months), Micros: l.Micros})
}
