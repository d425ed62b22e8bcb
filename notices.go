package flowsql

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// warnAbout tells the author of a continuous query what would otherwise surprise them only hours later.
func (c *Conn) warnAbout(root *plan.Node) {
	var growing *plan.Node
	root.Walk(func(node *plan.Node) {
		if growing == nil && node.UnboundedState {
			growing = node
		}
	})
	if growing != nil {
		name, _ := planner.Describe(growing)
		c.notice(sqlerr.New(sqlerr.SuccessfulCompletion, "this query's state grows with its stream: %s keeps %s", name, growing.State).
			WithHint("A window or a time bound frees state by the watermark, and a view's state_ttl by the clock."))
	}
	if root.Contains(testsClockOnce) {
		c.notice(sqlerr.New(sqlerr.SuccessfulCompletion, "a condition reads the clock only once for each row, so rows will not age out of it").
			WithHint("One that follows the clock stands in WHERE, and has the form ts > now() - INTERVAL '1 hour'."))
	}
}

func testsClockOnce(node *plan.Node) (found bool) {
	node.Expressions(func(_ int, e **expr.Expr) {
		found = found || (*e).Contains(func(e *expr.Expr) bool {
			return e.Type.Kind == vector.Bool && slices.ContainsFunc(e.Args, readsClock)
		})
	})
	return found
}

func readsClock(e *expr.Expr) bool { return e.Volatility() == function.ReadsClock }
