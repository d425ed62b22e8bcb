package sql

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
)

// seesChange reports whether INSERT, UPDATE, DELETE or MERGE comes next, perhaps after a WITH clause.
func (r *reader) seesChange() bool {
	n := 0
	if r.tok.Is("with") {
		// The clause ends at the first closing parenthesis that neither AS nor a comma follows.
		for n = 1; r.at+n < len(r.tokens); n++ {
			t := r.peek(n)
			if n += int(t.Span); t.Is("(") && !r.peek(n+1).IsAny("as", ",") {
				break
			}
		}
		n++
	}
	return r.peek(n).IsAny("insert", "update", "delete", "merge")
}

// change reads INSERT, UPDATE or DELETE.
func (r *reader) change() ast.Statement {
	return r.withSource(func() ast.Statement {
		var with *ast.With
		if r.tok.Is("with") {
			with = r.withClause(r.cteBody)
		}
		r.refuseClause("merge")
		switch r.expectAny("insert", "update", "delete") {
		case "insert":
			return r.insert(with)
		case "update":
			return r.update(with)
		}
		return r.delete(with)
	})
}

func (r *reader) cteBody(cte *ast.CTE, _ bool) {
	if r.seesChange() {
		cte.Statement = r.change()
	} else {
		cte.Statement = r.query()
	}
}

func (r *reader) insert(with *ast.With) *ast.Insert {
	r.expect("into")
	s := &ast.Insert{With: with, Table: r.qualifiedName()}
	if r.accept("as") {
		s.Alias = r.name()
	}
	if !r.acceptPhrase("default", "values") {
		if !r.seesSubquery() {
			s.Columns = optionalParenList(r, r.wholeColumn)
		}
		if r.accept("overriding") {
			s.Overriding = r.expectAny("system", "user")
			r.expect("value")
		}
		s.Query = r.outermostQuery()
	}
	if r.tok.Is("on") {
		s.OnConflict = r.onConflict()
	}
	s.Returning = r.returning()
	return s
}

// wholeColumn reads a column in a list of targets.
func (r *reader) wholeColumn() ast.Ident {
	column := r.ident()
	if r.tok.IsAny(".", "[") {
		r.refuse("assigning to a part of a column in a column list")
	}
	return column
}

func (r *reader) onConflict() *ast.OnConflict {
	c := &ast.OnConflict{Pos: r.pos()}
	r.expect("on", "conflict")
	if r.acceptPhrase("on", "constraint") {
		c.Constraint = r.name()
	} else if r.tok.Is("(") {
		c.Keys = parenList(r, func() ast.Expr { return r.indexKey().Expr })
		c.KeysWhere = r.exprAfter("where")
	}
	if r.expect("do"); r.accept("nothing") {
		return c
	}
	r.expect("update")
	c.Set, c.Where = r.assignments(), r.exprAfter("where")
	if c.Keys == nil && c.Constraint == "" {
		panic(sqlerr.New(sqlerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name).").At(c.Position()))
	}
	return c
}

func (r *reader) update(with *ast.With) *ast.Update {
	return &ast.Update{
		With: with, Table: r.relation(), Alias: r.targetAlias(), Set: r.assignments(),
		From: r.fromListAfter("from"), Where: r.rowFilter(), Returning: r.returning(),
	}
}

func (r *reader) delete(with *ast.With) *ast.Delete {
	r.expect("from")
	return &ast.Delete{
		With: with, Table: r.relation(), Alias: r.targetAlias(),
		Using: r.fromListAfter("using"), Where: r.rowFilter(), Returning: r.returning(),
	}
}

func (r *reader) targetAlias() string {
	if r.accept("as") || isColumnName(r.tok) && !r.tok.Is("set") {
		return r.name()
	}
	return ""
}

func (r *reader) rowFilter() ast.Expr {
	r.refuseClause("where", "current", "of")
	return r.exprAfter("where")
}

func (r *reader) assignments() (set []ast.Assignment) {
	r.expect("set")
	for first := true; first || r.accept(","); first = false {
		if r.tok.Is("(") {
			set = append(set, r.rowAssignment()...)
			continue
		}
		assignment := ast.Assignment{Columns: []ast.Ident{r.ident()}, Indexes: r.indexes()}
		if r.tok.Is(".") {
			panic(sqlerr.Unsupported("assigning to a field of a column").At(assignment.Columns[0].Position()).
				WithHint("Don't put the table's name before a column that SET assigns to."))
		}
		r.expect("=")
		assignment.Value = r.expr()
		set = append(set, assignment)
	}
	return set
}

// rowAssignment reads (a, b) = (1, 2) or (a, b) = (SELECT ...).
func (r *reader) rowAssignment() (set []ast.Assignment) {
	columns := parenList(r, r.wholeColumn)
	r.expect("=")
	pos, value := r.pos(), r.expr()
	if subquery, ok := value.(*ast.Subquery); ok && subquery.Kind == ast.ScalarSubquery {
		return []ast.Assignment{{Columns: columns, Value: value}}
	}
	row, ok := value.(*ast.Row)
	if !ok {
		failAt(pos, sqlerr.FeatureNotSupported,
			"source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	if len(row.Fields) != len(columns) {
		failAt(pos, sqlerr.SyntaxError, "number of columns does not match number of values")
	}
	for i, field := range row.Fields {
		set = append(set, ast.Assignment{Columns: columns[i : i+1], Value: field})
	}
	return set
}

func (r *reader) truncate() ast.Statement {
	r.accept("table")
	s := &ast.Truncate{Tables: list(r, r.relation)}
	if s.RestartIdentity = r.acceptPhrase("restart", "identity"); !s.RestartIdentity {
		r.acceptPhrase("continue", "identity")
	}
	s.Cascade = r.cascade()
	return s
}
