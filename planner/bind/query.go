package bind

import (
	"fmt"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

const (
	maxColumns = 1664
	// maxSelects bounds the work of planning, since views that each read the one before twice double at every level.
	maxSelects = 10_000
)

// relation is a bound query.
type relation struct {
	node  *plan.Node
	names []string
	// values are columns of node, except that a literal or parameter without a type is still itself,
	// for UNION or INSERT to give it one. After settled, all are columns.
	values []*expr.Expr
	order  []plan.SortKey // Over columns of node.
}

// query binds a query that may read the names of outer, which may be nil.
func (b *binder) query(q *ast.Query, outer *scope) *relation {
	s := b.withClause(q.With, outer)
	var r *relation
	switch body := q.Body.(type) {
	case *ast.Select:
		if b.selects++; b.selects > maxSelects {
			refuse(q, sqlerr.New(sqlerr.StatementTooComplex, "statement has more than %d SELECTs, with those of its views and functions", maxSelects).
				WithHint("Store a part of it in a table or a materialized view."))
		}
		r = b.selectBlock(body, q.OrderBy, s)
	case *ast.Values:
		r = b.orderResult(b.values(body, s), q.OrderBy, s, false)
	case *ast.SetOp:
		r = b.orderResult(b.setOperation(body, s, false), q.OrderBy, s, true)
	}
	if len(r.values) > maxColumns {
		refusef(q, sqlerr.TooManyColumns, "target lists can have at most %d entries", maxColumns)
	}
	b.limit(r, q, s)
	return r
}

func (b *binder) settled(r *relation) *relation { return b.projected(r, b.settleAll(r.values)) }

// projected returns the relation with other values, each made a column of its node.
func (b *binder) projected(r *relation, values []*expr.Expr) *relation {
	var computed []expr.Assignment
	columns := slices.Clone(values)
	for i, value := range values {
		if value.Op != expr.OpColumn {
			computed = append(computed, b.columns.Assign(r.names[i], value))
			columns[i] = computed[len(computed)-1].Column.Ref()
		}
	}
	return &relation{node: plan.Extend(r.node, computed...), names: r.names, values: columns, order: r.order}
}

// orderResult sorts VALUES or a set operation, whose keys can see only its own columns.
func (b *binder) orderResult(r *relation, keys []ast.SortKey, outer *scope, onlyColumns bool) *relation {
	if len(keys) == 0 {
		return r
	}
	r = b.settled(r)
	at := place{scope: newScope(outer).with(namespaceOf(b.aliased(r, "*VALUES*", ast.Alias{}, nil))), clause: "ORDER BY"}
	r.order = b.orderBy(keys, r, at)
	for i, key := range r.order {
		if onlyColumns && !slices.ContainsFunc(r.values, key.Expr.Equal) {
			refuse(keys[i].Expr, sqlerr.New(sqlerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
				WithDetail("Only result column names can be used, not expressions or functions."))
		}
		r.node = b.attach(r.node, key.Expr)
	}
	r.node = plan.New(&plan.Sort{Keys: slices.Clone(r.order)}, r.node)
	return r
}

func (b *binder) limit(r *relation, q *ast.Query, outer *scope) {
	count := b.rowCount(q.Limit, plan.NoLimit, "LIMIT", sqlerr.InvalidRowCountInLimit, outer)
	offset := b.rowCount(q.Offset, 0, "OFFSET", sqlerr.InvalidRowCountInOffset, outer)
	switch sort, isSorted := r.node.Op.(*plan.Sort); {
	case count == plan.NoLimit && offset == 0:
	case isSorted:
		r.node = plan.New(&plan.TopN{Keys: sort.Keys, Count: count, Offset: offset, Ties: q.WithTies}, r.node.Input())
	default:
		r.node = plan.New(&plan.Limit{Count: count, Offset: offset}, r.node)
	}
}

func (b *binder) rowCount(e ast.Expr, otherwise int64, clause string, negative sqlerr.Code, outer *scope) int64 {
	if e == nil {
		return otherwise
	}
	bound := b.assign(b.expr(e, place{scope: newScope(outer), clause: clause}), bigintType, clause, e)
	value := b.evaluateWithSubqueries(bound, clause, e)
	if value.IsNull(0) {
		return otherwise
	}
	n := vector.At[int64](value, 0)
	if n < 0 {
		refusef(e, negative, "%s must not be negative", clause)
	}
	return n
}

// evaluateWithSubqueries computes a value that the plan needs as a constant.
func (b *binder) evaluateWithSubqueries(e *expr.Expr, clause string, at ast.Node) *vector.Vector {
	if !e.ReadsColumns() {
		return b.evaluate(e, at)
	}
	b.holdsOnce = true
	query := b.write(&relation{node: b.attach(plan.OneRow(), e), names: []string{clause}, values: []*expr.Expr{e}})
	if dependsOnOuter(query.Root) {
		refuse(at, sqlerr.Unsupported("a column of an outer query in %s", clause))
	}
	if b.Params != nil && b.Params.Values == nil {
		return placeholder(e.Type)
	}
	if b.Run == nil {
		refuse(at, sqlerr.Unsupported("a subquery in %s of a continuous query or view", clause))
	}
	query.Root, _ = plan.Clone(b.columns, query.Root, nil)
	query.Root.Unshare(b.columns)
	batch, err := b.Run(query)
	check(at, err)
	return batch.Columns[0]
}

func (b *binder) values(v *ast.Values, outer *scope) *relation {
	at := place{scope: newScope(outer), clause: "VALUES"}
	rows := make([][]*expr.Expr, len(v.Rows))
	for i, row := range v.Rows {
		if rows[i] = b.row(&ast.Row{Fields: row}, at); len(rows[i]) != len(rows[0]) {
			refusef(row[0], sqlerr.SyntaxError, "VALUES lists must all be the same length")
		}
	}
	columns, cells := make([]expr.Column, len(rows[0])), make([]*expr.Expr, len(rows))
	for c := range columns {
		for i, row := range rows {
			cells[i] = row[c]
		}
		columns[c] = b.columns.New(fmt.Sprint("column", c+1), commonType(cells, "VALUES", v))
		for _, row := range rows {
			row[c] = b.convert(row[c], columns[c].Type, false, v)
		}
	}
	return relationOf(b.rowsOf(columns, rows, v), columns)
}

func relationOf(node *plan.Node, columns []expr.Column) *relation {
	return &relation{node: node, names: namesOf(attributesOf(columns)), values: expr.Refs(columns)}
}

// rowsOf returns the plan that gives rows of expressions, which have the columns' types.
func (b *binder) rowsOf(columns []expr.Column, rows [][]*expr.Expr, at ast.Node) *plan.Node {
	isDynamic := func(e *expr.Expr) bool {
		return e.ReadsColumns() || e.Volatility() > 0 && b.Run == nil
	}
	if slices.ContainsFunc(rows, func(row []*expr.Expr) bool { return slices.ContainsFunc(row, isDynamic) }) {
		node := plan.New(&plan.Flatten{Columns: columns, Sources: rows})
		for _, row := range rows {
			node.Inputs = append(node.Inputs, b.attach(plan.OneRow(), row...))
		}
		return node
	}
	if b.Params != nil && b.Params.Values == nil {
		return plan.NoRows(columns)
	}
	batch := &vector.Batch{Rows: len(rows)}
	for c, column := range columns {
		cells := vector.NewBuilder(column.Type)
		for _, row := range rows {
			cells.AppendRow(b.evaluate(row[c], at), 0)
		}
		batch.Columns = append(batch.Columns, cells.Vector())
	}
	return plan.New(&plan.Values{Columns: columns, Batch: batch})
}
