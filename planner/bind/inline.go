package bind

import (
	"cmp"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// inlined is a call that its block may repeat, as in SELECT f(x) ... GROUP BY f(x). Each gets the one value.
type inlined struct {
	*invocation
	value *expr.Expr
}

// inline returns the body of a function in the place of its call.
func (b *binder) inline(call *invocation, at place) *expr.Expr {
	if call.Routine.ReturnsSet && !at.sets {
		refusef(call.at, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", at.clause)
	}
	// Only these clauses see the same rows, so only they can share a subquery.
	isShared := at.aggregates || at.clause == "GROUP BY"
	same := func(other inlined) bool {
		return other.OID == call.OID && slices.EqualFunc(other.args, call.args, (*expr.Expr).Equal)
	}
	if i := slices.IndexFunc(at.block.inlined, same); isShared && i >= 0 {
		return at.block.inlined[i].value
	}
	earlier := len(b.subqueries)
	value := b.valueOfCall(call, at)
	isRepeatable := len(b.subqueries) > earlier && !isVolatile(value) &&
		!slices.ContainsFunc(b.subqueries[earlier:], func(sub *subquery) bool { return hasVolatile(sub.rows) })
	if call.Routine.ReturnsSet {
		expansion := b.unnested(call, value)
		at.block.expansions = append(at.block.expansions, expansion)
		if value = expansion.Columns[0].Ref(); len(expansion.Columns) > 1 || call.Routine.RowType != "" {
			value = recordOf(call.ColumnNames(), expr.Refs(expansion.Columns))
		}
	}
	if isShared && isRepeatable {
		at.block.inlined = append(at.block.inlined, inlined{call, value})
	}
	return value
}

// valueOfCall returns a function's result. A set is an array of records.
func (b *binder) valueOfCall(call *invocation, at place) (value *expr.Expr) {
	earlier := len(b.subqueries)
	passed := b.inBody(call, func() {
		if !call.Routine.ReturnsSet {
			value = b.bodyValue()
		} else {
			r := b.bodyRows()
			r.values = []*expr.Expr{recordOf(fieldNames(len(r.values)), r.values)}
			value = b.collect(r)
		}
		if call.Routine.IsStrict {
			b.checkValue(value, earlier)
			// A needless CASE would hide a time bound from the planner.
			tested := slices.DeleteFunc(slices.Clone(b.body.values), func(arg *expr.Expr) bool { return isNullWith(value, arg) })
			value = unless(expr.Or(areNull(tested)...), value)
		}
	})
	subqueries := slices.DeleteFunc(slices.Clone(b.subqueries[earlier:]), func(sub *subquery) bool { return sub.attached })
	if len(subqueries) == 0 {
		value = b.withArguments(value, passed)
	} else {
		value = b.withSubqueryArguments(value, subqueries, passed)
		b.checkSubqueries(call, subqueries, at)
	}
	defer relocate(call.at, "")
	b.checkValue(value, earlier)
	return value
}

// withArguments puts the arguments in a body that is one expression.
func (b *binder) withArguments(value *expr.Expr, passed []expr.Assignment) *expr.Expr {
	var never []*expr.Expr
	for i, p := range passed {
		if !isVolatile(p.Expr) {
			continue
		}
		// The COALESCE keeps a condition whole, which the rewrites would otherwise merge with each of those around it.
		if passed[i].Expr = b.once(p.Expr); p.Expr.Type.Kind == vector.Bool {
			passed[i].Expr = &expr.Expr{Op: expr.OpCoalesce, Type: boolType, Args: []*expr.Expr{passed[i].Expr}}
		}
		never = append(never, isNull(isNull(p.Column.Ref())))
	}
	// A test that never holds computes each volatile argument first, for all the rows, whichever branches then read it.
	return unless(expr.Or(never...), value).Substitute(expr.Definitions(passed))
}

// withSubqueryArguments puts the arguments in a body that has subqueries. A volatile one becomes a column of the caller's rows.
func (b *binder) withSubqueryArguments(value *expr.Expr, subqueries []*subquery, passed []expr.Assignment) *expr.Expr {
	var operands []*expr.Expr
	values := map[expr.ColumnID]*expr.Expr{}
	for _, p := range passed {
		if operands = append(operands, p.Expr); !isVolatile(p.Expr) {
			values[p.Column.ID] = p.Expr
			continue
		}
		rows := plan.New(&plan.Project{Assignments: []expr.Assignment{p}}, plan.OneRow())
		b.subqueries = append(b.subqueries, &subquery{rows: rows, gives: expr.ColumnSet{p.Column.ID: true}, operands: []*expr.Expr{p.Expr}, isPerRow: true})
	}
	for _, sub := range subqueries {
		sub.operands = operands
		sub.rows.Walk(func(node *plan.Node) { node.Substitute(values) })
	}
	return value.Substitute(values)
}

func (b *binder) checkSubqueries(call *invocation, subqueries []*subquery, at place) {
	if at.noSubqueries {
		refusef(call.at, sqlerr.FeatureNotSupported, "cannot use function %s in %s, since its body is a query", call.Name, at.clause)
	}
	for _, expansion := range at.block.expansions {
		if slices.ContainsFunc(call.args, expr.SetOf(expansion.Columns).Touches) {
			refuse(call.at, sqlerr.Unsupported("a set-returning argument of %s, whose body is a query,", call.Name).WithHint("Move the set-returning call to FROM."))
		}
	}
	for s := at.scope; s != nil; s = s.outer {
		if len(s.tables) > 0 && slices.ContainsFunc(subqueries, func(sub *subquery) bool { return !sub.isPerRow && hasVolatile(sub.rows) }) {
			refuse(call.at, errVolatileRows(call))
		}
	}
}

func errVolatileRows(call *invocation) error {
	return sqlerr.Unsupported("calling %s for each row of a query", call.Name).
		WithDetail("Its body is a query with a volatile call, which would be computed once for all rows with the same arguments.")
}

// unnested returns the expansion that gives a set's rows, from the array that holds them.
func (b *binder) unnested(call *invocation, array *expr.Expr) plan.Expansion {
	expansion := b.expansion("unnest", []*expr.Expr{array}, call.at)
	for i, column := range call.Columns {
		expansion.Columns[i].Name = cmp.Or(column.Name, call.Name)
	}
	return expansion
}

// expansionOfCall binds a call in FROM that advances in step with others, or gives one row.
func (b *binder) expansionOfCall(call *invocation, at place) plan.Expansion {
	value := b.valueOfCall(call, at)
	if !call.Routine.ReturnsSet {
		value = b.scalar("array_of", []*expr.Expr{recordOf(fieldNames(1), []*expr.Expr{value})}, call.at)
	}
	return b.unnested(call, value)
}

// rowsOfCall returns the body of a set-returning function as an item of FROM.
func (b *binder) rowsOfCall(call *invocation, alias ast.Alias) (r *relation) {
	passed := b.inBody(call, func() {
		if r = b.bodyRows(); call.Routine.IsStrict {
			r.node = plan.Where(r.node, expr.Not(expr.Or(areNull(b.body.values)...)))
		}
	})
	var plain, computed []expr.Assignment
	input := plan.OneRow()
	for _, p := range passed {
		if isVolatile(p.Expr) || len(b.pending(p.Expr)) > 0 {
			computed, input = append(computed, p), b.attach(input, p.Expr)
		} else {
			plain = append(plain, p)
		}
	}
	values := expr.Definitions(plain)
	r.node.Walk(func(node *plan.Node) { node.Substitute(values) })
	if len(computed) > 0 {
		r.node = plan.New(&plan.Join{}, plan.Extend(input, computed...), r.node)
	}
	defer relocate(call.at, "")
	if checkNodes(r.node); hasVolatile(r.node) && len(r.node.FreeColumns()) > 0 {
		refuse(call.at, errVolatileRows(call))
	}
	r.names = call.ColumnNames()
	if !call.ReturnsRows() {
		r.names[0] = cmp.Or(alias.Name, call.Name)
	}
	for i, value := range r.values {
		r.values[i] = new(*value) // It is no longer a relation's column, to a client that asks.
	}
	return r
}

func areNull(values []*expr.Expr) (conditions []*expr.Expr) {
	for _, value := range values {
		if value.Op != expr.OpConstant || value.IsNull() {
			conditions = append(conditions, isNull(value))
		}
	}
	return conditions
}

// isNullWith reports whether a value is NULL whenever a part of it is.
func isNullWith(value, part *expr.Expr) bool {
	isStrict := value.Op == expr.OpCast || value.Op == expr.OpCall && !plan.Resolve(value.Name, value.Args).Overload.SeesNulls
	return value == part || isStrict && slices.ContainsFunc(value.Args, func(arg *expr.Expr) bool { return isNullWith(arg, part) })
}

// unless returns NULL where a condition holds, and the value elsewhere.
func unless(condition, value *expr.Expr) *expr.Expr {
	if condition.IsBool(false) {
		return value
	}
	return expr.If(condition, expr.Null(value.Type), value)
}

func isVolatile(e *expr.Expr) bool { return e.Volatility() == function.Volatile }

func hasVolatile(root *plan.Node) (found bool) {
	root.Walk(func(node *plan.Node) {
		node.Expressions(func(_ int, e **expr.Expr) { found = found || isVolatile(*e) })
	})
	return found
}
