package sql

import (
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// query parses a query.
func (r *reader) query() *ast.Query {
	section := r.draft.Begin()
	r.writeQuery()
	return r.draft.Query(section)
}

// seesSubquery reports whether the parenthesis that comes next holds a query and
// nothing else: ((SELECT 1) LIMIT 1) does, and ((SELECT 1) + 1) doesn't.
func (r *reader) seesSubquery() bool {
	n := 0
	for ; r.peek(n).Is("("); n++ {
		inner := r.peek(n)
		if n > 0 && inner.Span > 0 && !continuesQuery(r.peek(n+int(inner.Span)+1)) {
			return false
		}
	}
	first, second := r.peek(n), r.peek(n+1)
	return n > 0 && (first.IsAny("select", "with") ||
		first.Is("values") && second.Is("(") || first.Is("table") && !second.Is("("))
}

func continuesQuery(t *lexer.Token) bool {
	return t.IsAny(")", "union", "intersect", "except", "order", "limit", "offset", "fetch", "for")
}

// writeSubquery writes a query in parentheses, with a note for the node that holds it.
func (r *reader) writeSubquery(holder ast.Node) {
	r.expect("(")
	r.draft.Note("(", holder)
	r.writeQuery()
	r.closeParen()
}

var setOperations = map[string]ast.SetOpKind{"union": ast.Union, "intersect": ast.Intersect, "except": ast.Except}

func (r *reader) writeQuery() {
	outer, terms := r.nest(), 1
	q := &ast.Query{Source: ast.Source{Pos: r.pos()}}
	r.draft.Note("", q)
	if r.tok.Is("with") {
		r.writeWith(q)
	}
	for r.writeQueryTerm(); r.tok.IsAny("union", "intersect", "except"); r.writeQueryTerm() {
		op := &ast.SetOp{Pos: r.pos(), Kind: setOperations[r.tok.Text]}
		r.draft.Note(r.next(), op)
		op.All = r.acceptAny("all", "distinct") == "all"
		terms++
		r.checkHeight(terms)
	}
	if r.acceptPhrase("order", "by") {
		r.draft.Write("ORDER BY")
		r.writeList(func() {
			r.writeExpr()
			q.OrderBy = append(q.OrderBy, r.sortOrder())
		})
	}
	lockedFirst := r.locking(q)
	if r.limits(q); !lockedFirst {
		r.locking(q)
	}
	r.unnest(outer, terms)
}

// writeQueryTerm writes an operand of a set operation. All but a SELECT are parsed
// apart: MySQL's VALUES is narrower, and TiDB drops clauses between parentheses.
func (r *reader) writeQueryTerm() {
	source := ast.Source{Pos: r.pos()}
	var finished *ast.Query
	switch {
	case r.tok.Is("("):
		finished = r.parenthesizedQuery()
	case r.accept("values"):
		finished = &ast.Query{Source: source, Body: &ast.Values{Pos: source.Pos, Rows: r.valuesRows()}}
	case r.accept("table"):
		table := &ast.Table{Pos: r.pos(), Name: r.relation()}
		all := []ast.Target{{Expr: &ast.Star{Pos: source.Pos}}}
		finished = &ast.Query{Source: source, Body: &ast.Select{Pos: source.Pos, Targets: all, From: []ast.TableRef{table}}}
	default:
		r.writeSelect()
		return
	}
	r.draft.Note("SELECT ?", finished)
}

func (r *reader) parenthesizedQuery() *ast.Query {
	if r.intoAt == r.at {
		r.intoAt++
	}
	return parenthesized(r, r.query)
}

func (r *reader) valuesRows() [][]ast.Expr {
	width := 1
	return list(r, func() []ast.Expr {
		r.expect("(")
		row := append(make([]ast.Expr, 0, width), r.expr())
		for r.accept(",") {
			row = append(row, r.expr())
		}
		r.expect(")")
		width = len(row)
		return row
	})
}

func (r *reader) writeWith(q *ast.Query) {
	mayHaveInto := r.intoAt == r.at
	r.draft.Write("WITH")
	q.With = r.withClause(func(cte *ast.CTE, first bool) {
		if !first {
			r.draft.Write(",")
		}
		r.draft.Name(cte.Name, nil)
		r.draft.Write("AS (")
		if r.seesChange() {
			cte.Statement = r.change()
			r.draft.Write("SELECT ?")
		} else {
			r.writeQuery()
		}
		r.draft.Write(")")
	})
	if mayHaveInto {
		r.intoAt = r.at
	}
}

// withClause reads a WITH clause, and leaves what stands in each entry's parentheses to body.
func (r *reader) withClause(body func(cte *ast.CTE, first bool)) *ast.With {
	with := &ast.With{Pos: r.pos()}
	r.expect("with")
	with.Recursive = !r.peek(1).IsAny("as", "(") && r.accept("recursive")
	for first := true; first || r.accept(","); first = false {
		cte := &ast.CTE{Pos: r.pos(), Name: r.name(), Columns: optionalParenList(r, r.name)}
		r.expect("as")
		cte.Materialized = r.accept("materialized")
		cte.NotMaterialized = !cte.Materialized && r.acceptPhrase("not", "materialized")
		r.expect("(")
		body(cte, first)
		r.expect(")")
		r.refuseClause("search")
		r.refuseClause("cycle")
		with.CTEs = append(with.CTEs, cte)
	}
	return with
}

// limits reads LIMIT or FETCH, and OFFSET, in either order.
func (r *reader) limits(q *ast.Query) {
	for {
		switch {
		case q.Limit == nil && r.tok.Is("limit"):
			q.Limit = r.limit()
		case q.Limit == nil && r.accept("fetch"):
			r.fetchFirst(q)
		case q.Offset == nil && r.accept("offset"):
			q.Offset = r.offset()
		default:
			return
		}
	}
}

func (r *reader) limit() ast.Expr {
	pos := r.pos()
	var count ast.Expr = &ast.Literal{Pos: pos, Kind: ast.Null}
	if r.expect("limit"); !r.accept("all") {
		count = r.expr()
	}
	if r.accept(",") {
		r.expr()
		panic(sqlerr.New(sqlerr.SyntaxError, "LIMIT #,# syntax is not supported").
			WithHint("Use separate LIMIT and OFFSET clauses.").At(pos.Position()))
	}
	return count
}

func (r *reader) offset() ast.Expr {
	section := r.draft.Begin()
	if hasOperators := r.writeExprIn(anywhere); !hasOperators {
		r.acceptAny("row", "rows")
	}
	return r.draft.Expr(section)
}

func (r *reader) fetchFirst(q *ast.Query) {
	r.expectAny("first", "next")
	switch {
	case r.tok.IsAny("row", "rows") && r.peek(1).IsAny("only", "with"):
		q.Limit = integerLiteral(r.pos(), 1)
	case r.seesSignedNumber():
		q.Limit = r.number()
	default:
		q.Limit = r.operand()
	}
	r.expectAny("row", "rows")
	if q.WithTies = r.acceptPhrase("with", "ties"); !q.WithTies {
		r.expect("only")
	}
}

// locking reads FOR UPDATE and its kin, and reports whether any came next.
func (r *reader) locking(q *ast.Query) (found bool) {
	if r.accept("for", "read") {
		r.expect("only")
		return true
	}
	for r.accept("for") {
		found, q.Locking = true, "FOR "+r.lockStrength()
		if r.accept("of") {
			list(r, r.qualifiedName)
		}
		if !r.accept("nowait") {
			r.acceptPhrase("skip", "locked")
		}
	}
	return found
}

func (r *reader) lockStrength() string {
	switch {
	case r.acceptPhrase("no", "key", "update"):
		return "NO KEY UPDATE"
	case r.acceptPhrase("key", "share"):
		return "KEY SHARE"
	}
	return strings.ToUpper(r.expectAny("update", "share"))
}
