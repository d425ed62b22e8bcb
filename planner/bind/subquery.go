package bind

import (
	"maps"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// subquery is the right side of a join that has yet to be made. The expression in which it was
// written reads its columns, and attach joins it to the rows for which that is computed.
type subquery struct {
	rows     *plan.Node
	marker   expr.Column // In use if all that matters is whether there are rows. Otherwise there is just one.
	gives    expr.ColumnSet
	attached bool
	isPerRow bool          // Its rows are a Project of volatile values, to be computed for each row in place of a join.
	operands []*expr.Expr  // The left side of IN, ANY or ALL, which is written outside the subquery but stands in its rows.
	cteReads []expr.Column // The outer columns that its WITH clauses read, even those that nothing uses.
}

func (b *binder) subqueryRows(e *ast.Subquery, at place) *relation {
	if at.noSubqueries {
		refusef(e, sqlerr.FeatureNotSupported, "cannot use subquery in %s", at.clause)
	}
	// An aggregate of the outer query may stand in the subquery, if it could stand in the subquery's place.
	outer := at.with(at.namespace)
	defer func(allowed bool) { at.block.takesAggregates = allowed }(at.block.takesAggregates)
	at.block.takesAggregates = at.aggregates
	return b.settled(b.query(e.Query, outer))
}

// subquery binds a query that is used as a value. With truthOnly, false may stand for NULL.
func (b *binder) subquery(e *ast.Subquery, at place, truthOnly bool) *expr.Expr {
	var left []*expr.Expr
	if e.Left != nil {
		for _, value := range b.operand(e.Left, at).values {
			left = append(left, new(*value)) // A node of its own, by which liftSubquery knows it.
		}
	}
	earlierReads := len(b.cteReads)
	r := b.subqueryRows(e, at)
	earlier := len(b.subqueries)
	value := b.subqueryValue(e, left, r, truthOnly)
	for _, sub := range b.subqueries[earlier:] {
		sub.operands, sub.cteReads = left, b.cteReads[earlierReads:]
	}
	return value
}

func (b *binder) subqueryValue(e *ast.Subquery, left []*expr.Expr, r *relation, truthOnly bool) *expr.Expr {
	switch {
	case e.Kind == ast.ExistsSubquery:
		return b.exists(r.node)
	case e.Left == nil && len(r.values) != 1:
		refusef(e, sqlerr.SyntaxError, "subquery must return only one column")
	case e.Kind == ast.ScalarSubquery:
		b.subqueryNames[e] = r.names[0]
		return b.singleRow(r)[0]
	case e.Kind == ast.ArraySubquery:
		return b.collect(r)
	case len(r.values) > len(left):
		refusef(e, sqlerr.SyntaxError, "subquery has too many columns")
	case len(r.values) < len(left):
		refusef(e, sqlerr.SyntaxError, "subquery has too few columns")
	}
	// x op ALL (rows) is NOT EXISTS a row for which x op fails.
	isAll := e.Kind == ast.AllSubquery
	test := func(r *relation) *expr.Expr { return negateIf(isAll, b.compare(e.Op, rowOf(left), rowOf(r.values), e)) }
	if truthOnly && !isAll {
		return b.exists(plan.Where(r.node, test(r)))
	}
	copyOf := b.share(r, "subquery")
	first, second := copyOf(), copyOf()
	found := b.exists(plan.Where(first.node, test(first)))
	var unknown *expr.Expr
	if len(left) == 1 {
		unknown = b.anyNull(b.settle(left[0]), second)
	} else {
		unknown = b.exists(plan.Where(second.node, isNull(test(second))))
	}
	return negateIf(isAll, expr.Or(found, expr.And(unknown, expr.Null(boolType))))
}

// anyNull tells whether comparing a value with some row gives NULL. Counting spares comparing every pair.
func (b *binder) anyNull(value *expr.Expr, r *relation) *expr.Expr {
	rows, values := plan.NewAggregate(b.columns, "count"), plan.NewAggregate(b.columns, "count", r.values[0])
	b.hoist(plan.New(&plan.GroupByKey{Aggregates: []plan.Aggregate{rows, values}}, r.node))
	return expr.Or(
		expr.MustCall("<", values.Column.Ref(), rows.Column.Ref()),
		expr.And(isNull(value), expr.MustCall(">", rows.Column.Ref(), expr.Scalar(vector.Int8, int64(0)))))
}

func (b *binder) exists(rows *plan.Node) *expr.Expr {
	marker := b.columns.New("exists", boolType)
	b.subqueries = append(b.subqueries, &subquery{rows: rows, marker: marker, gives: expr.ColumnSet{marker.ID: true}})
	return marker.Ref()
}

// hoist arranges to join a plan that always has exactly one row.
func (b *binder) hoist(row *plan.Node) {
	b.subqueries = append(b.subqueries, &subquery{rows: row, gives: expr.SetOf(row.Output())})
}

// singleRow returns the values of a relation's only row, or NULLs if it has none.
// A second row is an error, but only for the outer rows that go on to use the values.
func (b *binder) singleRow(r *relation) []*expr.Expr {
	if hasOneRow(r.node) {
		b.hoist(r.node)
		return r.values
	}
	count := plan.NewAggregate(b.columns, "count")
	group := &plan.GroupByKey{Aggregates: []plan.Aggregate{count}}
	tooMany := expr.MustCall(">", count.Column.Ref(), expr.Scalar(vector.Int8, int64(1)))
	values := make([]*expr.Expr, len(r.values))
	for i, value := range r.values {
		only := plan.NewAggregate(b.columns, "any_value", value)
		group.Aggregates = append(group.Aggregates, only)
		values[i] = expr.If(tooMany, &expr.Expr{Op: expr.OpTooManyRows, Type: only.Column.Type}, only.Column.Ref())
	}
	b.hoist(plan.New(group, r.node))
	return values
}

func hasOneRow(node *plan.Node) bool {
	switch op := node.Op.(type) {
	case *plan.Project:
		return hasOneRow(node.Input())
	case *plan.GroupByKey:
		return op.IsScalar()
	case *plan.Values:
		return op.Batch.Rows == 1
	}
	return false
}

// collect returns the array of a relation's values, in its order.
func (b *binder) collect(r *relation) *expr.Expr {
	list := plan.NewAggregate(b.columns, "array_agg", r.values[0])
	list.OrderBy = r.order
	b.hoist(plan.New(&plan.GroupByKey{Aggregates: []plan.Aggregate{list}}, r.node))
	t := list.Column.Type
	return &expr.Expr{Op: expr.OpCoalesce, Type: t, Args: []*expr.Expr{list.Column.Ref(), emptyArray(t.Element())}}
}

// attach joins to node the subqueries whose results the expressions read.
func (b *binder) attach(node *plan.Node, exprs ...*expr.Expr) *plan.Node {
	for _, sub := range b.pending(exprs...) {
		if sub.attached {
			continue
		}
		sub.attached = true
		node = b.attach(node, expr.Refs(sub.rows.FreeColumns())...)
		if sub.isPerRow {
			node = plan.Extend(node, sub.rows.Op.(*plan.Project).Assignments...)
			continue
		}
		join := &plan.Join{Kind: plan.InnerJoin}
		if sub.marker.ID != 0 {
			join.Kind, join.Marker = plan.MarkJoin, sub.marker
		}
		node = plan.New(join, node, sub.rows)
	}
	return node
}

// pending returns the subqueries that the expressions read, and that have not been attached.
func (b *binder) pending(exprs ...*expr.Expr) []*subquery {
	var found []*subquery
	for _, sub := range b.subqueries {
		if !sub.attached && slices.ContainsFunc(exprs, sub.gives.Touches) {
			found = append(found, sub)
		}
	}
	return found
}

// readsThroughSubqueries returns the columns that the expressions read, themselves or in their pending subqueries.
func (b *binder) readsThroughSubqueries(exprs ...*expr.Expr) expr.ColumnSet {
	reads := expr.ColumnSet{}.AddFrom(exprs...)
	for _, sub := range b.pending(exprs...) {
		maps.Copy(reads, b.readsThroughSubqueries(expr.Refs(sub.rows.FreeColumns())...))
		reads.AddFrom(expr.Refs(sub.cteReads)...)
	}
	return reads
}

// where filters node by a condition that may contain subqueries.
func (b *binder) where(node *plan.Node, condition *expr.Expr) *plan.Node {
	// The plain conditions go first, so that no subquery is computed for a row that they remove.
	var plain, others []*expr.Expr
	for _, part := range condition.Operands(expr.OpAnd) {
		if len(b.pending(part)) == 0 {
			plain = append(plain, part)
		} else {
			others = append(others, part)
		}
	}
	return plan.Where(b.attach(plan.Where(node, plain...), others...), others...)
}

// maxCopiedNodes stops a plan that doubles with each level of correlated subqueries.
const maxCopiedNodes = 5000

// share returns a maker of copies of a relation. They are computed once, unless they read an outer query.
func (b *binder) share(r *relation, name string) func() *relation {
	columns := make([]expr.Column, len(r.values))
	for i, value := range r.values {
		columns[i] = value.AsColumn()
	}
	subplan, isCorrelated := &plan.Subplan{Root: r.node, Name: name}, dependsOnOuter(r.node)
	return func() *relation {
		if isCorrelated {
			r.node.Walk(func(*plan.Node) { b.copied++ })
			if b.copied > maxCopiedNodes {
				refusef(nil, sqlerr.StatementTooComplex, "correlated subqueries are nested too deeply")
			}
			node, copies := plan.Clone(b.columns, r.node, columns)
			return &relation{node: node, names: r.names, values: expr.Refs(copies)}
		}
		shared := &plan.Shared{Plan: subplan, Columns: b.columns.Renew(columns), Sources: slices.Clone(columns)}
		return &relation{node: plan.New(shared), names: r.names, values: expr.Refs(shared.Columns)}
	}
}

func dependsOnOuter(node *plan.Node) bool {
	return len(node.FreeColumns()) > 0 || node.ReadsWorkTable()
}
