package bind

import (
	"slices"
	"strconv"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// block is one SELECT. It collects the calls that binding its expressions has replaced by columns.
type block struct {
	aggregates []plan.Aggregate
	groupings  []groupingCall
	analytics  []*plan.Analytic
	expansions []plan.Expansion
	inlined    []inlined

	targets               []ast.Target
	namedWindows          []*ast.Window
	groupWindow           *plan.WindowInto // From GROUP BY TUMBLE(...) and the like.
	paneTiming, paneIndex expr.Column
	takesAggregates       bool // Whether a subquery that is being bound may add to aggregates.
}

// selectBlock builds a SELECT in the order in which SQL evaluates its clauses.
func (b *binder) selectBlock(sel *ast.Select, orderBy []ast.SortKey, outer *scope) *relation {
	node, s := b.from(sel.From, newScope(outer))
	s.block.targets, s.block.namedWindows = sel.Targets, checkNamedWindows(sel.Windows)
	node = b.where(node, b.filter(sel.Where, place{scope: s, clause: "WHERE"}))
	groupBy, s := b.groupWindow(sel.GroupBy, s)

	at := place{scope: s, clause: "SELECT", aggregates: true, analytics: true, sets: true}
	r := b.targets(sel.Targets, at)
	origins := b.origins.of(r.values)
	at.clause = "ORDER BY"
	r.order = b.orderBy(orderBy, r, at)
	var distinctOn []*expr.Expr
	for _, e := range sel.DistinctOn {
		at.clause = "DISTINCT ON"
		distinctOn = append(distinctOn, b.resultKey(e, r, at))
	}
	having := b.filter(sel.Having, place{scope: s, clause: "HAVING", aggregates: true})

	if len(sel.GroupBy) > 0 || sel.Having != nil || s.block.needsGrouping() {
		g := b.newGrouping(groupBy, sel.GroupDistinct, r, s, sel)
		node = g.expandKeys(node)
		g.liftAll(r.values)
		g.liftAll(distinctOn)
		for i := range r.order {
			r.order[i].Expr = g.lift(r.order[i].Expr)
		}
		having = g.lift(having)
		g.liftCalls()
		node = b.where(g.build(node), having)
	} else if s.block.paneTiming.ID != 0 || s.block.paneIndex.ID != 0 {
		refusef(sel, sqlerr.GroupingError, "pane_timing() and pane_index() need an aggregation in the same SELECT")
	}
	r.node = b.expandSets(b.computeAnalytics(node, s.block.analytics), s.block.expansions)
	b.project(r, distinctOn)
	switch {
	case len(distinctOn) > 0:
		b.distinctOn(r, distinctOn, sel)
	case sel.Distinct:
		r = b.distinct(r, sel)
	}
	if len(r.order) > 0 {
		r.node = plan.New(&plan.Sort{Keys: slices.Clone(r.order)}, r.node)
	}
	b.origins.pass(origins, r.values)
	return r
}

func (bl *block) needsGrouping() bool { return len(bl.aggregates) > 0 || len(bl.groupings) > 0 }

// targets binds a select list. The result has no node yet.
func (b *binder) targets(targets []ast.Target, at place) *relation {
	r := &relation{}
	for _, target := range targets {
		names, values := b.expand(target.Expr, at)
		b.origins.hide(target.Expr, values)
		if target.Alias != "" && len(names) == 1 {
			names = []string{target.Alias}
		}
		r.names, r.values = append(r.names, names...), append(r.values, values...)
	}
	return r
}

// project computes the relation's values, sort keys and extra expressions, and makes each a column.
func (b *binder) project(r *relation, extra []*expr.Expr) {
	var slots []**expr.Expr
	for i := range r.values {
		slots = append(slots, &r.values[i])
	}
	for i := range r.order {
		slots = append(slots, &r.order[i].Expr)
	}
	for i := range extra {
		slots = append(slots, &extra[i])
	}
	for _, slot := range slots {
		r.node = b.attach(r.node, *slot)
	}
	local, project := expr.SetOf(r.node.Output()), &plan.Project{}
	for i, slot := range slots {
		value := *slot
		if value.Type.Kind == vector.Unknown {
			continue
		}
		// A key that repeats a volatile result means that result, but two such results differ.
		mayReuse := i >= len(r.values) || value.Volatility() == 0
		n := slices.IndexFunc(project.Assignments, func(a expr.Assignment) bool { return mayReuse && a.Expr.Equal(value) })
		if n < 0 {
			name := "key"
			if i < len(r.names) {
				name = r.names[i]
			}
			assignment := b.columns.Assign(name, value)
			if value.Op == expr.OpColumn && local[value.Column] {
				assignment = value.AsColumn().Keep()
			}
			n, project.Assignments = len(project.Assignments), append(project.Assignments, assignment)
		}
		*slot = project.Assignments[n].Column.Ref()
	}
	r.node = plan.New(project, r.node)
}

func (b *binder) orderBy(keys []ast.SortKey, r *relation, at place) []plan.SortKey {
	var bound []plan.SortKey
	for _, key := range keys {
		bound = append(bound, sortKey(b.resultKey(key.Expr, r, at), key))
	}
	return bound
}

func sortKey(e *expr.Expr, key ast.SortKey) plan.SortKey {
	requireOrdered(e, "ordering", key.Expr)
	return plan.SortKey{Expr: e, Order: vector.Order{Descending: key.Desc, NullsFirst: key.NullsFirst}}
}

func (b *binder) sortKeys(keys []ast.SortKey, at place) []plan.SortKey {
	var bound []plan.SortKey
	for _, key := range keys {
		bound = append(bound, sortKey(b.settle(b.expr(key.Expr, at)), key))
	}
	return bound
}

// resultKey binds a key that may be the name or the position of a result.
func (b *binder) resultKey(e ast.Expr, r *relation, at place) *expr.Expr {
	if i := resultIndex(e, r, at.clause); i >= 0 {
		r.values[i] = b.settle(r.values[i])
		return r.values[i]
	}
	return b.settle(b.expr(e, at))
}

// resultIndex returns the result that a key names, or -1.
func resultIndex(e ast.Expr, r *relation, clause string) int {
	found := -1
	switch e := e.(type) {
	case *ast.Literal:
		n, err := strconv.ParseInt(e.Text, 10, 32)
		if e.Kind != ast.Integer || err != nil {
			refusef(e, sqlerr.SyntaxError, "non-integer constant in %s", clause)
		}
		if n < 1 || int(n) > len(r.values) {
			refusef(e, sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, n)
		}
		return int(n) - 1
	case *ast.ColumnRef:
		for i, name := range r.names {
			if len(e.Parts) != 1 || name != e.Parts[0] {
				continue
			}
			if found >= 0 && !r.values[found].Equal(r.values[i]) {
				refusef(e, sqlerr.AmbiguousColumn, "%s %q is ambiguous", clause, name)
			}
			found = i
		}
	}
	return found
}

func (b *binder) distinct(r *relation, at ast.Node) *relation {
	r = b.settled(r)
	var columns []expr.Column
	for _, value := range r.values {
		requireOrdered(value, "equality", at)
		if expr.Position(columns, value.Column) < 0 {
			columns = append(columns, value.AsColumn())
		}
	}
	node, keys := plan.Distinct(b.columns, r.node, columns)
	keyOf := func(e *expr.Expr) *expr.Expr {
		i := expr.Position(columns, e.Column)
		if i < 0 {
			refusef(at, sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
		return keys[i].Ref()
	}
	for i, value := range r.values {
		r.values[i] = keyOf(value)
	}
	for i, key := range r.order {
		r.order[i].Expr = keyOf(key.Expr)
	}
	r.node = node
	return r
}

func (b *binder) distinctOn(r *relation, keys []*expr.Expr, at ast.Node) {
	rest := r.order
	unsorted := slices.Clone(keys)
	for len(rest) > 0 && slices.ContainsFunc(keys, rest[0].Expr.Equal) {
		unsorted, rest = slices.DeleteFunc(unsorted, rest[0].Expr.Equal), rest[1:]
	}
	if len(rest) > 0 && len(unsorted) > 0 {
		refusef(at, sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
	}
	for _, key := range keys {
		requireOrdered(key, "equality", at)
	}
	r.node = plan.New(&plan.TopN{Partition: keys, Keys: slices.Clone(rest), Count: 1}, r.node)
}
