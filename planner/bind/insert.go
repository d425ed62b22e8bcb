package bind

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

func (b *binder) insert(syntax *ast.Insert, s *scope) *Change {
	t := b.target(syntax.Table, syntax.Alias, Insert)
	c := &Change{Verb: Insert, Table: t.Relation}
	switch q := syntax.Query; {
	case q == nil:
		c.Values = &vector.Batch{Rows: 1}
	case q.Emit != nil:
		refuse(q.Emit, sqlerr.Unsupported("INSERT of a query with EMIT").WithHint("To keep a result current, use CREATE MATERIALIZED VIEW."))
	default:
		if values, ok := q.Body.(*ast.Values); ok && q.With == nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil {
			b.insertValues(c, syntax, values, s)
		} else {
			b.insertQuery(c, syntax, b.query(q, s))
		}
	}
	if syntax.OnConflict != nil {
		c.Conflict = b.conflict(syntax.OnConflict, t, s)
	}
	c.Returning = b.returning(syntax.Returning, t, namespace{}, s)
	b.checkTargetReads(t, syntax.OnConflict)
	return c
}

// insertTargets returns the column that each of a row's values is for.
func insertTargets(into *catalog.Relation, syntax *ast.Insert, values int) []int {
	targets := columnList(into, syntax.Columns)
	for i := 0; syntax.Columns == nil && i < min(values, len(into.Columns)); i++ {
		targets = append(targets, i)
	}
	switch {
	case values > len(targets):
		refusef(syntax.Query, sqlerr.SyntaxError, "INSERT has more expressions than target columns")
	case values < len(targets):
		refusef(syntax.Columns[values], sqlerr.SyntaxError, "INSERT has more target columns than expressions")
	}
	return targets
}

// takesValue reports whether a column stores what the INSERT gives for it, and refuses if it may be given nothing.
func takesValue(column *catalog.Column, syntax *ast.Insert) bool {
	const format = "cannot insert a non-DEFAULT value into column %q"
	switch {
	case column.Generated != nil:
		refuse(nil, errOnlyDefault(column, format))
	case column.Identity == ast.IdentityAlways && syntax.Overriding == "":
		refuse(nil, errOnlyDefault(column, format).WithHint("Use OVERRIDING SYSTEM VALUE to override."))
	}
	return syntax.Overriding != "user" || column.Identity == ast.NoIdentity || column.Identity == ast.Serial
}

func (b *binder) insertQuery(c *Change, syntax *ast.Insert, r *relation) {
	given := &relation{node: r.node}
	for i, index := range insertTargets(c.Table, syntax, len(r.values)) {
		column := &c.Table.Columns[index]
		if value := b.store(r.values[i], column, "expression", syntax.Query); takesValue(column, syntax) {
			c.Given, given.names, given.values = append(c.Given, index), append(given.names, column.Name), append(given.values, value)
		}
	}
	c.Query = b.write(b.projected(given, given.values))
}

// insertValues differs from a VALUES query in that each cell gets its column's type, and may be DEFAULT.
func (b *binder) insertValues(c *Change, syntax *ast.Insert, values *ast.Values, outer *scope) {
	for _, row := range values.Rows {
		if len(row) != len(values.Rows[0]) {
			refusef(row[0], sqlerr.SyntaxError, "VALUES lists must all be the same length")
		}
	}
	var columns []expr.Column
	var cells []int // For each given column, its place in a row.
	for i, index := range insertTargets(c.Table, syntax, len(values.Rows[0])) {
		column := &c.Table.Columns[index]
		if !slices.ContainsFunc(values.Rows, func(row []ast.Expr) bool { return !isDefault(row[i]) }) || !takesValue(column, syntax) {
			continue
		}
		if index == ArrivalColumn(c.Table) && slices.ContainsFunc(values.Rows, func(row []ast.Expr) bool { return isDefault(row[i]) }) {
			refuse(values, sqlerr.Unsupported("giving the time of arrival, %q, for only some rows of an INSERT", column.Name))
		}
		c.Given, cells, columns = append(c.Given, index), append(cells, i), append(columns, b.columns.New(column.Name, column.Type))
	}
	at := place{scope: newScope(outer), clause: "VALUES", sets: len(values.Rows) == 1}
	rows := make([][]*expr.Expr, len(values.Rows))
	for r, row := range values.Rows {
		rows[r] = make([]*expr.Expr, len(cells))
		for i, cell := range cells {
			rows[r][i] = b.assigned(row[cell], &c.Table.Columns[c.Given[i]], at)
		}
	}
	if calls := at.block.expansions; len(calls) > 0 {
		r := relationOf(b.attach(b.expandSets(plan.OneRow(), calls), rows[0]...), columns)
		c.Query = b.write(b.projected(r, rows[0]))
		return
	}
	b.evaluateVolatile(rows, values)
	node := b.rowsOf(columns, rows, values)
	if known, ok := node.Op.(*plan.Values); ok {
		c.Values = known.Batch
	} else {
		c.Query = b.write(relationOf(node, columns))
	}
}

// evaluateVolatile computes the volatile cells a row at a time, so that nextval counts in reading order.
func (b *binder) evaluateVolatile(rows [][]*expr.Expr, at ast.Node) {
	for _, row := range rows {
		for i, value := range row {
			if b.Run != nil && value.Volatility() == function.Volatile && !value.ReadsColumns() {
				row[i] = expr.Constant(b.evaluate(value, at))
			}
		}
	}
}

// assigned binds a column's new value, which may be DEFAULT.
func (b *binder) assigned(e ast.Expr, column *catalog.Column, at place) *expr.Expr {
	if isDefault(e) {
		return b.defaultOf(column)
	}
	return b.store(b.expr(e, at), column, "expression", e)
}
