package rewrite

import (
	"maps"
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// Prune removes the columns that nothing reads, and the work that made them.
func Prune(root *plan.Node) {
	subplans := root.Subplans()
	p := pruner{}
	p.prune(root, expr.ColumnSet{})
	for _, subplan := range slices.Backward(subplans) {
		if needed, isRead := p[subplan]; isRead {
			subplan.Root = p.narrowed(subplan.Root, needed)
		}
	}
}

// pruner has the columns that the readers of each subplan need.
type pruner map[*plan.Subplan]expr.ColumnSet

// narrowed is prune for a consumer that would pay for any column beyond those needed.
func (p pruner) narrowed(node *plan.Node, needed expr.ColumnSet) *plan.Node {
	node = p.prune(node, needed)
	all := node.Output()
	if kept := needed.Filter(all); len(kept) < len(all) {
		narrow := plan.Narrow(node, kept)
		narrow.Properties = node.Passed()
		return narrow
	}
	return node
}

// prune returns a plan with at least the needed columns of node.
func (p pruner) prune(node *plan.Node, needed expr.ColumnSet) *plan.Node {
	passesColumns := p.dropResults(node, needed)
	if analytic, ok := node.Op.(*plan.Analytic); ok && len(analytic.Calls) == 0 {
		return p.prune(node.Input(), needed)
	}
	reads := node.Reads()
	if passesColumns {
		maps.Copy(reads, needed)
	}
	for i, input := range node.Inputs {
		switch node.Op.(type) {
		case *plan.Project, *plan.Filter, *plan.Flatten, *plan.Write:
			node.Inputs[i] = p.prune(input, reads)
		default:
			node.Inputs[i] = p.narrowed(input, reads)
		}
	}
	if join, ok := node.Op.(*plan.Join); ok {
		join.Keep = nil
		join.Keep = append([]expr.Column{}, needed.Filter(node.Output())...)
	}
	return node
}

// dropResults removes what the node's own operator makes in vain. It reports whether that passes on its inputs' columns.
func (p pruner) dropResults(node *plan.Node, needed expr.ColumnSet) (passesColumns bool) {
	optional := func(columns ...*expr.Column) {
		for _, column := range columns {
			if !needed[column.ID] {
				*column = expr.Column{}
			}
		}
	}
	switch op := node.Op.(type) {
	case *plan.Read:
		kept := positions(op.Columns, needed)
		op.Columns, op.Indexes = vector.Gather(op.Columns, kept), vector.Gather(op.Indexes, kept)
		optional(&op.Mark)
	case *plan.Values:
		kept := positions(op.Columns, needed)
		op.Columns, op.Batch = vector.Gather(op.Columns, kept), op.Batch.Select(kept)
	case *plan.Shared:
		kept := positions(op.Columns, needed)
		op.Columns, op.Sources = vector.Gather(op.Columns, kept), vector.Gather(op.Sources, kept)
		if p[op.Plan] == nil {
			p[op.Plan] = expr.ColumnSet{}
		}
		p[op.Plan].AddFrom(expr.Refs(op.Sources)...)
	case *plan.Flatten:
		kept := positions(op.Columns, needed)
		op.Columns = vector.Gather(op.Columns, kept)
		for i, sources := range op.Sources {
			op.Sources[i] = vector.Gather(sources, kept)
		}
	case *plan.Project:
		op.Assignments = vector.Gather(op.Assignments, positions(node.Output(), needed))
	case *plan.GroupByKey:
		if op.Holds {
			op.Keys = slices.DeleteFunc(op.Keys, func(key expr.Assignment) bool { return !needed[key.Column.ID] && key.Column.ID != op.WindowEnd.ID })
		}
		op.Aggregates = slices.DeleteFunc(slices.Clone(op.Aggregates), func(a plan.Aggregate) bool { return !needed[a.Column.ID] })
		optional(&op.PaneTiming, &op.PaneIndex, &op.Session.Start, &op.Session.End, &op.Session.Time)
	case *plan.Write, *plan.Recursive:
	case *plan.Analytic:
		op.Calls = slices.DeleteFunc(op.Calls, func(call plan.AnalyticCall) bool { return !needed[call.Column.ID] })
		return true
	case *plan.WindowInto:
		optional(&op.Columns.Start, &op.Columns.End, &op.Columns.Time)
		return true
	case *plan.TopN:
		optional(&op.Rank)
		return true
	default:
		return true
	}
	return false
}

func positions(columns []expr.Column, needed expr.ColumnSet) []int {
	var kept []int
	for i, column := range columns {
		if needed[column.ID] {
			kept = append(kept, i)
		}
	}
	return kept
}
