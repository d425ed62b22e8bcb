package rewrite

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// simplifyAll folds constants, and removes the logic that they decide.
func (env *Env) simplifyAll(root *plan.Node) {
	root.Walk(func(node *plan.Node) {
		node.Expressions(func(_ int, e **expr.Expr) { *e = env.simplify(*e) })
	})
}

func (env *Env) simplify(e *expr.Expr) *expr.Expr { return e.Rewrite(env.simplifyTop) }

// simplifyTop simplifies an expression whose arguments already are.
func (env *Env) simplifyTop(e *expr.Expr) *expr.Expr {
	if env.isFoldable(e) {
		// One that fails is left for the rows that reach it, since there may be none.
		if value, err := expr.Evaluate(env.Context, e); err == nil {
			return expr.Constant(value.WithType(e.Type))
		}
		return e
	}
	switch {
	case e.Op == expr.OpAnd, e.Op == expr.OpOr:
		return connective(e.Op, e.Args)
	case e.Op == expr.OpCase:
		return decidedCase(e)
	case e.IsCall("not"):
		return env.negation(e.Args[0])
	case e.Op == expr.OpCall && slices.ContainsFunc(e.Args, (*expr.Expr).IsNull) && isStrict(e):
		return expr.Null(e.Type)
	}
	return e
}

func (env *Env) isFoldable(e *expr.Expr) bool {
	switch e.Op {
	case expr.OpColumn, expr.OpConstant, expr.OpParameter, expr.OpTooManyRows:
		return false
	}
	if slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return arg.Op != expr.OpConstant }) {
		return false
	}
	volatility := e.Volatility()
	return volatility == function.Immutable || volatility == function.ReadsClock && !env.Continuous
}

// isStrict reports whether a call gives NULL whenever an argument is NULL.
func isStrict(call *expr.Expr) bool { return !plan.Resolve(call.Name, call.Args).Overload.SeesNulls }

// connective returns the AND or OR of conditions, unless a constant among them decides it.
func connective(op expr.Op, conditions []*expr.Expr) *expr.Expr {
	decisive := op == expr.OpOr
	switch {
	case slices.ContainsFunc(conditions, func(e *expr.Expr) bool { return e.IsBool(decisive) }):
		return expr.Bool(decisive)
	case op == expr.OpOr:
		return expr.Or(conditions...)
	}
	return expr.And(conditions...)
}

// decidedCase removes the arms of a CASE that cannot be taken.
func decidedCase(e *expr.Expr) *expr.Expr {
	var arms []*expr.Expr
	otherwise := e.Args[len(e.Args)-1]
	for arm := range slices.Chunk(e.Args[:len(e.Args)-1], 2) {
		if arm[0].IsBool(true) {
			otherwise = arm[1]
			break
		}
		if arm[0].Op != expr.OpConstant {
			arms = append(arms, arm...)
		}
	}
	if len(arms) == 0 {
		return otherwise
	}
	return e.WithArgs(append(arms, otherwise))
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

// negation moves a NOT inwards, where it hides nothing from the other rules.
func (env *Env) negation(e *expr.Expr) *expr.Expr {
	switch {
	case e.Op == expr.OpConstant && e.IsNull():
		return e
	case e.IsCall("not"):
		return e.Args[0]
	case e.Op == expr.OpCall && opposites[e.Name] != "":
		opposite := *e
		opposite.Name = opposites[e.Name]
		return &opposite
	case e.Op == expr.OpAnd, e.Op == expr.OpOr:
		negated := make([]*expr.Expr, len(e.Args))
		for i, arg := range e.Args {
			negated[i] = env.negation(arg)
		}
		return connective(expr.OpAnd+expr.OpOr-e.Op, negated)
	}
	return expr.Not(e)
}

// conjuncts returns the parts of a condition of which only its being true matters.
func (env *Env) conjuncts(condition *expr.Expr) []*expr.Expr {
	return truthOnly(env.simplify(condition)).Operands(expr.OpAnd)
}

// truthOnly treats NULL as false, and takes out of an OR what all its arms require.
func truthOnly(e *expr.Expr) *expr.Expr {
	switch {
	case e == nil:
		return nil
	case e.IsNull():
		return expr.Bool(false)
	case e.Op != expr.OpAnd && e.Op != expr.OpOr:
		return e
	}
	args := make([]*expr.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = truthOnly(arg)
	}
	if e = connective(e.Op, args); e.Op != expr.OpOr {
		return e
	}
	common, _ := split(e.Args[0].Operands(expr.OpAnd), func(part *expr.Expr) bool {
		lacks := func(arm *expr.Expr) bool { return !slices.ContainsFunc(arm.Operands(expr.OpAnd), part.Equal) }
		return !slices.ContainsFunc(e.Args[1:], lacks) && isMovable(part)
	})
	if len(common) == 0 {
		return e
	}
	arms := make([]*expr.Expr, len(e.Args))
	for i, arm := range e.Args {
		_, rest := split(arm.Operands(expr.OpAnd), func(part *expr.Expr) bool { return slices.ContainsFunc(common, part.Equal) })
		arms[i] = expr.And(rest...)
	}
	return expr.And(append(common, connective(expr.OpOr, arms))...)
}

// rejectsNulls reports whether a condition cannot be true when all the columns are NULL.
func (env *Env) rejectsNulls(condition *expr.Expr, columns expr.ColumnSet) bool {
	if !columns.Touches(condition) {
		return false
	}
	padded := condition.Rewrite(func(e *expr.Expr) *expr.Expr {
		if e.Op == expr.OpColumn && columns[e.Column] {
			return expr.Null(e.Type)
		}
		return env.simplifyTop(e)
	})
	return padded.Type.Kind == vector.Bool && truthOnly(padded).IsBool(false)
}
