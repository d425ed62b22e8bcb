// Package rewrite turns a query's first plan into a cheaper one with the same answer.
// Each file is one rule. Rules change the plan in place, and know nothing of how it is run.
package rewrite

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// Env is what the rules may know besides the plan.
type Env struct {
	Columns *plan.Columns
	Context *function.Context
	// Continuous says that the plan must also hold for later data, and at later times.
	Continuous bool
	// Rows returns the number of rows in a relation, or a guess.
	Rows func(*catalog.Relation) int64

	copies int // How much of maxCopies is spent.
}

// Optimize applies the rules but Prune, which comes last of all.
// Afterwards no part of the plan reads the columns of an outer query.
func Optimize(env *Env, root *plan.Node) error {
	inlineSubplans(root)
	if err := env.decorrelate(root); err != nil {
		return err
	}
	inlineSubplans(root)
	env.simplifyAll(root)
	eachTree(root, func(tree *plan.Node) *plan.Node { return env.pushFilters(tree, nil) })
	eachTree(root, env.orderJoins)
	return nil
}

// eachTree replaces each shared subplan, and then the plan itself, by what change makes of it.
func eachTree(root *plan.Node, change func(*plan.Node) *plan.Node) {
	for _, subplan := range root.Subplans() {
		subplan.Root = change(subplan.Root)
	}
	*root = *change(root)
}

// isMovable reports whether an expression may be computed for other rows, or more often, than it was written for.
func isMovable(e *expr.Expr) bool {
	return e.Volatility() != function.Volatile && !e.Contains(func(part *expr.Expr) bool { return part.Op == expr.OpTooManyRows })
}

// split returns the conditions of which match holds, and the others.
func split(conditions []*expr.Expr, match func(*expr.Expr) bool) (matching, others []*expr.Expr) {
	for _, condition := range conditions {
		if match(condition) {
			matching = append(matching, condition)
		} else {
			others = append(others, condition)
		}
	}
	return matching, others
}

func outputSet(node *plan.Node) expr.ColumnSet { return expr.SetOf(node.Output()) }
