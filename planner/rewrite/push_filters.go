package rewrite

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// pushFilters returns the rows of node that meet the conditions, with each condition as near
// to the sources as it can be. Those that were written first stay first.
func (env *Env) pushFilters(node *plan.Node, conditions []*expr.Expr) *plan.Node {
	if !env.Continuous && slices.ContainsFunc(conditions, func(e *expr.Expr) bool { return e.IsBool(false) }) && !node.ReadsWorkTable() {
		return plan.NoRows(node.Output())
	}
	if timed, rest := split(conditions, readsClock); env.Continuous && len(timed) > 0 && keepsTime(node) {
		return plan.Where(env.pushFilters(node, rest), timed...)
	}
	switch op := node.Op.(type) {
	case *plan.Filter:
		movable, fixed := split(env.conjuncts(op.Condition), isMovable)
		if len(fixed) > 0 {
			return plan.Where(env.pushFilters(node.Input(), movable), append(fixed, conditions...)...)
		}
		return env.pushFilters(node.Input(), append(movable, conditions...))
	case *plan.Project:
		if !slices.ContainsFunc(op.Assignments, isComputed) {
			// It would only keep joins apart. Prune narrows the rows where that pays.
			return env.pushFilters(node.Input(), conditions)
		}
		return env.pushThrough(node, conditions, op.Assignments)
	case *plan.Join:
		return env.pushIntoJoin(op, node, conditions)
	case *plan.Flatten:
		if slices.ContainsFunc(slices.Concat(op.Sources...), func(e *expr.Expr) bool { return !isMovable(e) }) {
			break
		}
		for i, sources := range op.Sources {
			node.Inputs[i] = env.pushFilters(node.Inputs[i], env.substituted(conditions, assignments(op.Columns, sources)))
		}
		return node
	case *plan.GroupByKey:
		if !op.IsScalar() {
			return env.pushThrough(node, conditions, op.Keys)
		}
	case *plan.Sort, *plan.Expand:
		return env.pushThrough(node, conditions, expr.KeepAll(node.Input().Output()))
	case *plan.WindowInto:
		if op.Spec.Kind == window.Session {
			return env.pushThrough(node, conditions, plainColumns(op.Partition))
		}
		return env.pushThrough(node, conditions, expr.KeepAll(node.Input().Output()))
	case *plan.TopN:
		return env.pushThrough(node, conditions, plainColumns(op.Partition))
	case *plan.Analytic:
		if top, rest := rankingAsTopN(op, conditions); top != nil {
			return env.pushFilters(plan.New(top, node.Input()), rest)
		}
		return env.pushThrough(node, conditions, plainColumns(op.Partition))
	case *plan.Read:
		if !env.Continuous {
			env.narrowRead(op, conditions)
		}
	}
	return plan.Where(env.pushIntoInputs(node), conditions...)
}

func readsClock(e *expr.Expr) bool { return e.Volatility() == function.ReadsClock }

// keepsTime reports whether an operator may stop revising its rows as the watermark moves, and so could miss one that the clock withdraws.
func keepsTime(node *plan.Node) bool {
	switch node.Op.(type) {
	case *plan.GroupByKey, *plan.Join, *plan.TopN, *plan.Analytic, *plan.WindowInto:
		return true
	}
	return false
}

func (env *Env) pushIntoInputs(node *plan.Node) *plan.Node {
	for i, input := range node.Inputs {
		node.Inputs[i] = env.pushFilters(input, nil)
	}
	return node
}

// pushThrough moves below a node the conditions that read only the given results of it.
func (env *Env) pushThrough(node *plan.Node, conditions []*expr.Expr, results []expr.Assignment) *plan.Node {
	results = slices.DeleteFunc(slices.Clone(results), func(a expr.Assignment) bool { return !isMovable(a.Expr) })
	below, above := split(conditions, expr.SetOf(expr.Assigned(results)).Covers)
	node.Inputs[0] = env.pushFilters(node.Input(), env.substituted(below, results))
	return plan.Where(node, above...)
}

func (env *Env) substituted(conditions []*expr.Expr, values []expr.Assignment) []*expr.Expr {
	if len(conditions) == 0 {
		return nil
	}
	return env.conjuncts(expr.And(conditions...).Substitute(expr.Definitions(values)))
}

func isComputed(a expr.Assignment) bool {
	return a.Expr.Op != expr.OpColumn || a.Expr.Column != a.Column.ID
}

func assignments(columns []expr.Column, values []*expr.Expr) []expr.Assignment {
	pairs := make([]expr.Assignment, len(columns))
	for i, column := range columns {
		pairs[i] = expr.Assignment{Column: column, Expr: values[i]}
	}
	return pairs
}

func plainColumns(exprs []*expr.Expr) []expr.Assignment {
	var kept []expr.Assignment
	for _, e := range exprs {
		if e.Op == expr.OpColumn {
			kept = append(kept, e.AsColumn().Keep())
		}
	}
	return kept
}
