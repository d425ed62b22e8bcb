package lower

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// lowerSessions gives each session window to the operator that merges it. An aggregation by
// session does that itself, and keeps no rows. Anything else needs a Sessionize, which does.
func (l *lowering) lowerSessions(node *plan.Node) *plan.Node {
	switch op := node.Op.(type) {
	case *plan.WindowInto:
		if op.Spec.Kind == window.Session {
			timed := over(&plan.WindowInto{Spec: op.Spec, EventTime: op.EventTime}, node.Input())
			return over(&plan.Sessionize{Gap: op.Spec.Size.Micros, EventTime: op.EventTime, Partition: op.Partition, Columns: op.Columns}, timed)
		}
	case *plan.GroupByKey:
		return fuseSessions(op, node)
	}
	return node
}

func fuseSessions(op *plan.GroupByKey, node *plan.Node) *plan.Node {
	below := node.Input()
	for isProject(below) {
		below = below.Input()
	}
	sessions, found := below.Op.(*plan.Sessionize)
	if !found {
		return node
	}
	fused, result := plan.With(op, below.Input())
	fused.Keys, fused.Aggregates, result.Rows = slices.Clone(op.Keys), slices.Clone(op.Aggregates), node.Rows
	for i, a := range fused.Aggregates {
		fused.Aggregates[i].Args, fused.Aggregates[i].OrderBy = slices.Clone(a.Args), slices.Clone(a.OrderBy)
	}
	for project := node.Input(); project != below; project = project.Input() {
		result.Substitute(expr.Definitions(project.Op.(*plan.Project).Assignments))
	}
	take := func(column expr.Column) (key expr.Column) {
		if i := slices.IndexFunc(fused.Keys, func(key expr.Assignment) bool { return key.Expr.Equal(column.Ref()) }); i >= 0 {
			key = fused.Keys[i].Column
			fused.Keys = slices.Delete(fused.Keys, i, i+1)
		}
		return key
	}
	fused.Session = plan.WindowColumns{Start: take(sessions.Columns.Start), End: take(sessions.Columns.End), Time: take(sessions.Columns.Time)}
	fused.Gap, fused.EventTime = sessions.Gap, sessions.EventTime
	if len(fused.Session.List()) == 0 || !sameSet(keyValues(fused), sessions.Partition) || len(result.Reads().Filter(sessions.Columns.List())) > 0 {
		return node
	}
	return result
}

// splitSessions undoes fuseSessions, for rows that may be withdrawn and so split a session.
func (l *lowering) splitSessions(op *plan.GroupByKey, node *plan.Node) {
	sessions := &plan.Sessionize{Gap: op.Gap, EventTime: op.EventTime, Partition: keyValues(op), Watermarked: op.Watermarked, Lateness: l.Emit.Lateness}
	asKey := func(result expr.Column) expr.Column {
		if result.ID == 0 {
			return result
		}
		column := l.Columns.New(result.Name, result.Type)
		op.Keys = append(op.Keys, expr.Assignment{Column: result, Expr: column.Ref()})
		return column
	}
	sessions.Columns = plan.WindowColumns{Start: asKey(op.Session.Start), End: asKey(op.Session.End), Time: asKey(op.Session.Time)}
	op.WindowEnd, op.Gap, op.Session = op.Session.End, 0, plan.WindowColumns{}
	op.Mark, node.Inputs[0] = nil, over(sessions, node.Input())
}

func mergesSessions(node *plan.Node) bool {
	group, isGroup := node.Op.(*plan.GroupByKey)
	_, isSessionize := node.Op.(*plan.Sessionize)
	return isSessionize || isGroup && group.Gap != 0
}

func isProject(node *plan.Node) bool {
	_, is := node.Op.(*plan.Project)
	return is
}

func keyValues(op *plan.GroupByKey) []*expr.Expr {
	values := make([]*expr.Expr, len(op.Keys))
	for i, key := range op.Keys {
		values[i] = key.Expr
	}
	return values
}

func sameSet(a, b []*expr.Expr) bool {
	isMissingFrom := func(list []*expr.Expr) func(*expr.Expr) bool {
		return func(e *expr.Expr) bool { return !slices.ContainsFunc(list, e.Equal) }
	}
	return !slices.ContainsFunc(a, isMissingFrom(b)) && !slices.ContainsFunc(b, isMissingFrom(a))
}
