package bind

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector/expr"
)

func (b *binder) update(syntax *ast.Update, outer *scope) *Change {
	t := b.target(syntax.Table, syntax.Alias, Update)
	m := b.match(t, syntax.From, syntax.Where, outer)
	values := b.set(syntax.Set, t.Relation, m.row, m.scope)
	returning := b.returning(syntax.Returning, t, m.others, outer)
	b.checkTargetReads(t, nil)
	return b.changeOf(Update, m, values, returning)
}

func (b *binder) delete(syntax *ast.Delete, outer *scope) *Change {
	t := b.target(syntax.Table, syntax.Alias, Delete)
	m := b.match(t, syntax.Using, syntax.Where, outer)
	returning := b.returning(syntax.Returning, t, m.others, outer)
	if b.checkTargetReads(t, nil); returning == nil {
		return b.changeOf(Delete, m, nil, nil)
	}
	return b.changeOf(Delete, m, expr.Refs(m.row), returning)
}

// matches are the rows that an UPDATE or DELETE picks, joined to those of its FROM or USING.
type matches struct {
	table  *catalog.Relation
	node   *plan.Node
	id     expr.Column
	row    []expr.Column
	scope  *scope
	others namespace // The names of FROM or USING.
}

func (b *binder) match(t target, from []ast.TableRef, where ast.Expr, outer *scope) *matches {
	row, named := b.newRow(t)
	m := &matches{table: t.Relation, id: b.columns.New("row_id", bigintType), row: row, scope: newScope(outer)}
	read := &plan.Read{Relation: t.Relation, Columns: append(slices.Clip(row), m.id)}
	for i := range row {
		read.Indexes = append(read.Indexes, i)
	}
	read.Indexes, m.node = append(read.Indexes, storage.RowID), plan.New(read)
	names := namespaceOf(named)
	if from != nil {
		others, s := b.from(from, m.scope)
		m.node, m.others, names = plan.New(&plan.Join{}, m.node, others), s.namespace, names.plus(s.namespace, from[0])
	}
	m.scope = m.scope.with(names)
	m.node = b.where(m.node, b.filter(where, place{scope: m.scope, clause: "WHERE"}))
	return m
}

func (b *binder) changeOf(verb Verb, m *matches, row []*expr.Expr, returning *Stage) *Change {
	values := append([]*expr.Expr{m.id.Ref()}, row...)
	if returning != nil {
		values = append(values, expr.Refs(returning.Input[len(row):])...)
	}
	r := &relation{node: b.attach(m.node, values...), names: fieldNames(len(values))}
	return &Change{Verb: verb, Table: m.table, Query: b.write(b.projected(r, values)), Joined: m.others.tables != nil, Returning: returning}
}

// set returns the row that a SET list makes of an old one. Its generated columns are yet to be computed.
func (b *binder) set(list []ast.Assignment, of *catalog.Relation, old []expr.Column, s *scope) []*expr.Expr {
	at := place{scope: s, clause: "UPDATE"}
	row, isSet := expr.Refs(old), make([]bool, len(old))
	for _, assignment := range list {
		if assignment.Indexes != nil {
			refuse(assignment.Columns[0], sqlerr.Unsupported("assigning to a part of a column").WithHint("Assign the whole value."))
		}
		var fields []*expr.Expr
		if len(assignment.Columns) > 1 {
			r := b.subqueryRows(assignment.Value.(*ast.Subquery), at)
			if len(r.values) != len(assignment.Columns) {
				refusef(assignment.Value, sqlerr.SyntaxError, "number of columns does not match number of values")
			}
			fields = b.singleRow(r)
		}
		for n, name := range assignment.Columns {
			i := columnNamed(of, name)
			column := &of.Columns[i]
			switch {
			case isSet[i]:
				refusef(name, sqlerr.SyntaxError, "multiple assignments to same column %q", name.Name)
			case (column.Generated != nil || column.Identity == ast.IdentityAlways) && !isDefault(assignment.Value):
				refuse(name, errOnlyDefault(column, "column %q can only be updated to DEFAULT"))
			case fields != nil:
				row[i] = b.store(fields[n], column, "expression", name)
			default:
				row[i] = b.assigned(assignment.Value, column, at)
			}
			isSet[i] = true
		}
	}
	return row
}
