package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// grouping is a block's GROUP BY. It lifts expressions over the block's rows to ones over its groups.
type grouping struct {
	*binder
	*scope
	keys []expr.Assignment
	sets [][]int // The keys of each grouping set. A plain GROUP BY has one set.
	at   ast.Node

	lifted map[*subquery]bool
}

func (b *binder) newGrouping(items []ast.Expr, distinct bool, results *relation, s *scope, at ast.Node) *grouping {
	g := &grouping{binder: b, scope: s, at: at, lifted: map[*subquery]bool{}}
	g.sets = g.product(items, results)
	if distinct {
		g.sets = distinctSets(g.sets)
	}
	if w := s.block.groupWindow; w != nil {
		if len(g.sets) > 1 {
			refuse(at, sqlerr.Unsupported("a window in GROUP BY together with grouping sets").WithHint("Put the window in FROM."))
		}
		for _, key := range g.keys {
			if w.Spec.Kind == window.Session && !expr.SetOf(w.Columns.List()).Touches(key.Expr) {
				w.Partition = append(w.Partition, key.Expr)
			}
		}
		g.sets[0] = unionOf(g.sets[0], []int{g.addKey(w.Columns.Start.Ref()), g.addKey(w.Columns.End.Ref())})
	}
	return g
}

func (g *grouping) addKey(e *expr.Expr) int {
	if i := g.keyIndex(e); i >= 0 {
		return i
	}
	name := "key"
	if e.Op == expr.OpColumn {
		name = e.Name
	}
	g.keys = append(g.keys, g.columns.Assign(name, e))
	return len(g.keys) - 1
}

func (g *grouping) keyIndex(e *expr.Expr) int {
	return slices.IndexFunc(g.keys, func(key expr.Assignment) bool { return key.Expr.Equal(e) })
}

// key binds an item of GROUP BY. Unlike in ORDER BY, a name means an input column before it means a result.
func (g *grouping) key(e ast.Expr, results *relation) int {
	at := place{scope: g.scope, clause: "GROUP BY", sets: true}
	var value *expr.Expr
	if ref, ok := e.(*ast.ColumnRef); ok && findAttribute(g.attributes, ref.Parts[0], e) != nil {
		value = g.expr(e, at)
	} else {
		value = g.resultKey(e, results, at)
	}
	for id := range g.readsThroughSubqueries(value) {
		if g.aggregators[id] == g.block {
			refusef(e, sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
		}
	}
	for _, a := range g.block.analytics {
		if expr.SetOf(plan.New(a, plan.OneRow()).Output()).Touches(value) {
			refusef(e, sqlerr.WindowingError, "window functions are not allowed in GROUP BY")
		}
	}
	requireOrdered(value, "equality", e)
	return g.addKey(value)
}

// expandKeys computes, ahead of the grouping, the windows and set-returning calls that are keys.
func (g *grouping) expandKeys(node *plan.Node) *plan.Node {
	if w := g.block.groupWindow; w != nil {
		node = plan.New(w, g.attach(node, w.Partition...))
	}
	reads := expr.ColumnSet{}
	for _, key := range g.keys {
		reads.AddFrom(key.Expr)
	}
	var before []plan.Expansion
	for i, call := range slices.Backward(g.block.expansions) {
		if len(reads.Filter(call.Columns)) > 0 {
			reads.AddFrom(call.Args...)
			before, g.block.expansions = append(before, call), slices.Delete(g.block.expansions, i, i+1)
		}
	}
	return g.expandSets(node, before)
}

func (g *grouping) liftAll(exprs []*expr.Expr) {
	for i, e := range exprs {
		exprs[i] = g.lift(e)
	}
}

// liftCalls lifts the arguments of the calls that are computed after the grouping.
func (g *grouping) liftCalls() {
	for _, call := range g.block.expansions {
		g.liftAll(call.Args)
	}
	for _, analytic := range g.block.analytics {
		plan.New(analytic).Expressions(func(_ int, e **expr.Expr) { *e = g.lift(*e) })
	}
}

// lift replaces the keys within e by their columns, and refuses any other use of the block's rows.
func (g *grouping) lift(e *expr.Expr) *expr.Expr {
	if i := g.keyIndex(e); i >= 0 && (e.ReadsColumns() || len(g.sets) > 1 || e.Volatility() > 0) {
		return g.keys[i].Column.Ref()
	}
	if e.Op != expr.OpColumn {
		args := slices.Clone(e.Args)
		g.liftAll(args)
		return e.WithArgs(args)
	}
	if g.owners[e.Column] == g.block {
		return g.dependentColumn(e)
	}
	for _, sub := range g.pending(e) {
		if slices.ContainsFunc(g.keys, func(key expr.Assignment) bool { return sub.gives.Touches(key.Expr) }) {
			refusef(g.at, sqlerr.GroupingError, "a call of a function that reads rows must be a whole key of GROUP BY, or be in no key")
		}
		if !g.lifted[sub] {
			g.lifted[sub] = true
			g.liftSubquery(sub)
		}
	}
	return e
}

// liftSubquery lifts the outer columns that a subquery reads. As in PostgreSQL, only a key that is a column counts there.
func (g *grouping) liftSubquery(sub *subquery) {
	for _, column := range sub.cteReads {
		if g.owners[column.ID] == g.block {
			g.lift(column.Ref())
		}
	}
	outer := expr.SetOf(sub.rows.FreeColumns())
	var liftWithin func(e *expr.Expr) *expr.Expr
	liftWithin = func(e *expr.Expr) *expr.Expr {
		switch owner := g.owners[e.Column]; {
		case !outer.Touches(e):
			return e
		case slices.Contains(sub.operands, e), e.Op == expr.OpColumn && (owner == nil || owner == g.block):
			return g.lift(e)
		}
		args := slices.Clone(e.Args)
		for i, arg := range args {
			args[i] = liftWithin(arg)
		}
		return e.WithArgs(args)
	}
	sub.rows.Walk(func(node *plan.Node) {
		node.Expressions(func(_ int, e **expr.Expr) { *e = liftWithin(*e) })
	})
}

// dependentColumn allows a column that is not a key, but has one value in each group.
func (g *grouping) dependentColumn(column *expr.Expr) *expr.Expr {
	isKey := func(e *expr.Expr) bool {
		i := g.keyIndex(e)
		return !slices.ContainsFunc(g.sets, func(set []int) bool { return !slices.Contains(set, i) })
	}
	if w := g.windows[column.Column]; w != nil && len(g.sets) == 1 && column.Column == w.Columns.Time.ID && isKey(w.Columns.End.Ref()) {
		i := g.addKey(column)
		g.sets[0] = unionOf(g.sets[0], []int{i})
		return g.keys[i].Column.Ref()
	}
	name := column.Name
	for _, t := range g.tables {
		i := slices.IndexFunc(t.attributes, func(a attribute) bool { return a.value.Equal(column) })
		if i < 0 {
			continue
		}
		if len(t.primaryKey) > 0 && !slices.ContainsFunc(t.primaryKey, func(e *expr.Expr) bool { return !isKey(e) }) {
			value := plan.NewAggregate(g.columns, "any_value", column)
			if known := slices.IndexFunc(g.block.aggregates, value.SameCall); known >= 0 {
				return g.block.aggregates[known].Column.Ref()
			}
			g.block.aggregates = append(g.block.aggregates, value)
			return value.Column.Ref()
		}
		name = t.name + "." + t.attributes[i].name
	}
	refuse(g.at, sqlerr.New(sqlerr.GroupingError, "column %q must appear in the GROUP BY clause or be used in an aggregate function", name).
		WithHint("Add it to GROUP BY, or if any row's value will do, put it in any_value(...)."))
	return nil
}

func (g *grouping) build(input *plan.Node) *plan.Node {
	op := &plan.GroupByKey{Keys: g.keys, Aggregates: g.block.aggregates, PaneTiming: g.block.paneTiming, PaneIndex: g.block.paneIndex}
	node := plan.New(op, input)
	node.Expressions(func(_ int, e **expr.Expr) { node.Inputs[0] = g.attach(node.Input(), *e) })
	if len(g.sets) > 1 {
		return g.buildSets(node)
	}
	return plan.Extend(node, g.groupingValues(g.sets[0])...)
}
