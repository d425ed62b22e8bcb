package rewrite

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
)

// pushIntoJoin is pushFilters for a join, whose kind the conditions may also simplify.
func (env *Env) pushIntoJoin(op *plan.Join, node *plan.Node, conditions []*expr.Expr) *plan.Node {
	if op.Kind == plan.MarkJoin {
		if simpler := env.markAsFilter(op, node, conditions); simpler != nil {
			return simpler
		}
	}
	env.dropPadding(op, node, conditions)
	sides := node.SideColumns()
	own, fixed := split(env.conjuncts(op.Condition), isMovable)
	var below [2][]*expr.Expr
	if op.Kind == plan.InnerJoin && op.AsOf == nil {
		own, conditions = append(own, conditions...), nil
		own = append(own, implied(own, sides)...)
	}
	if op.Kind == plan.InnerJoin && env.Continuous {
		timed, rest := split(own, readsClock)
		own, fixed = rest, append(timed, fixed...)
	}
	if op.Kind != plan.FullJoin {
		below[0], conditions = split(conditions, sides[0].Covers)
		if op.Kind == plan.InnerJoin || op.Kind == plan.SemiJoin {
			left, rest := split(own, sides[0].Covers)
			below[0], own = append(below[0], left...), rest
		}
		below[1], own = split(own, sides[1].Covers)
	}
	if op.Kind == plan.InnerJoin {
		// Conditions of these kinds are for operators of their own, and need not stop a join from moving.
		timed, rest := split(own, readsClock)
		own, fixed, conditions = rest, nil, slices.Concat(conditions, timed, fixed)
	}
	op.SetConditions(append(own, fixed...))
	for side := range below {
		node.Inputs[side] = env.pushFilters(node.Inputs[side], below[side])
	}
	return plan.Where(node, conditions...)
}

// markAsFilter makes a semi or anti join of a mark join whose marker a condition decides. Otherwise it returns nil.
func (env *Env) markAsFilter(op *plan.Join, node *plan.Node, conditions []*expr.Expr) *plan.Node {
	marker := op.Marker
	isTrue := slices.ContainsFunc(conditions, marker.Ref().Equal)
	if !isTrue && !slices.ContainsFunc(conditions, expr.Not(marker.Ref()).Equal) {
		return nil
	}
	if op.Kind, op.Marker = plan.AntiJoin, (expr.Column{}); isTrue {
		op.Kind = plan.SemiJoin
	}
	return env.pushFilters(plan.Extend(node, expr.Assignment{Column: marker, Expr: expr.Bool(isTrue)}), conditions)
}

// dropPadding stops an outer join from making padded rows that the conditions would remove.
func (env *Env) dropPadding(op *plan.Join, node *plan.Node, conditions []*expr.Expr) {
	if op.Kind != plan.LeftJoin && op.Kind != plan.FullJoin {
		return
	}
	var needs [2]bool
	for side, columns := range node.SideColumns() {
		needs[side] = slices.ContainsFunc(conditions, func(e *expr.Expr) bool { return env.rejectsNulls(e, columns) })
	}
	switch {
	case needs[1] && (needs[0] || op.Kind == plan.LeftJoin):
		op.Kind = plan.InnerJoin
	case needs[0]:
		op.Kind = plan.LeftJoin
	case needs[1] && len(op.Keys) == 0:
		op.Kind, node.Inputs[0], node.Inputs[1] = plan.LeftJoin, node.Inputs[1], node.Inputs[0]
	}
}

// implied returns conditions on one side that follow from those on both.
func implied(conditions []*expr.Expr, sides [2]expr.ColumnSet) []*expr.Expr {
	var more []*expr.Expr
	add := func(e *expr.Expr) {
		if !slices.ContainsFunc(conditions, e.Equal) && !slices.ContainsFunc(more, e.Equal) {
			more = append(more, e)
		}
	}
	for _, condition := range conditions {
		if sides[0].Covers(condition) || sides[1].Covers(condition) {
			continue
		}
		for _, side := range sides {
			if weaker := armsOn(side, condition); weaker != nil {
				add(weaker)
			}
		}
		if a, b, ok := equalColumns(condition); ok {
			swapped := map[expr.ColumnID]*expr.Expr{a.Column: b, b.Column: a}
			for _, other := range conditions {
				if column, _, _, ok := columnBound(other); ok && swapped[column.ID] != nil {
					add(other.Substitute(swapped))
				}
			}
		}
	}
	return more
}

// armsOn returns the OR of what each arm of an OR requires of one side, or nil if an arm requires nothing.
// It takes only comparisons with constants, which cannot fail on a row that the whole arm would have passed over.
func armsOn(side expr.ColumnSet, condition *expr.Expr) *expr.Expr {
	if condition.Op != expr.OpOr {
		return nil
	}
	var arms []*expr.Expr
	for _, arm := range condition.Args {
		parts, _ := split(arm.Operands(expr.OpAnd), func(e *expr.Expr) bool {
			_, _, _, isBound := columnBound(e)
			return side.Covers(e) && (isBound || e.Op == expr.OpIn && e.Args[0].Op == expr.OpColumn)
		})
		if len(parts) == 0 {
			return nil
		}
		arms = append(arms, expr.And(parts...))
	}
	return expr.Or(arms...)
}

// equalColumns recognises the equality of two columns of one type.
func equalColumns(e *expr.Expr) (a, b *expr.Expr, ok bool) {
	if !e.IsCall("=") {
		return nil, nil, false
	}
	a, b = e.Args[0], e.Args[1]
	return a, b, a.Op == expr.OpColumn && b.Op == expr.OpColumn && a.Column != b.Column && a.Type.Equal(b.Type)
}
