package bridge

import (
	"cmp"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
)

// query lowers a query. Its note has the limits, and the sort keys' directions.
func (l *lowerer) query(node tidb.Node) *ast.Query {
	q := as[*ast.Query](l.take())
	var body *ast.Query
	var order *tidb.OrderByClause
	switch n := node.(type) {
	case *tidb.SelectStmt:
		l.with(q.With, n.With)
		body, order = l.term(n), n.OrderBy
	case *tidb.SetOprStmt:
		l.with(q.With, n.With)
		body, order = l.setOps(n.SelectList.Selects), n.OrderBy
	default:
		panic(unexpected(node))
	}
	if order != nil {
		for i, item := range order.Items {
			q.OrderBy[i].Expr = l.expr(item.Expr)
		}
	}
	merge(q, body)
	return q
}

// merge gives q its body, and the clauses that the body had inside its parentheses.
func merge(q, body *ast.Query) {
	refuseBoth := func(clause string, inner, outer bool) {
		if inner && outer {
			panic(sqlerr.New(sqlerr.SyntaxError, "multiple %s clauses not allowed", clause).At(q.Position()))
		}
	}
	refuseBoth("ORDER BY", body.OrderBy != nil, q.OrderBy != nil)
	refuseBoth("OFFSET", body.Offset != nil, q.Offset != nil)
	refuseBoth("LIMIT", body.Limit != nil, q.Limit != nil)
	refuseBoth("WITH", body.With != nil, q.With != nil)
	if q.OrderBy == nil {
		q.OrderBy = body.OrderBy
	}
	q.Body, q.With, q.Locking = body.Body, cmp.Or(q.With, body.With), cmp.Or(q.Locking, body.Locking)
	q.Limit, q.Offset = cmp.Or(q.Limit, body.Limit), cmp.Or(q.Offset, body.Offset)
	if q.WithTies = q.WithTies || body.WithTies; q.WithTies && q.OrderBy == nil {
		panic(sqlerr.New(sqlerr.SyntaxError, "WITH TIES cannot be specified without ORDER BY clause"))
	}
}

// with lowers the queries of a WITH clause. An entry that changes data is already finished.
func (l *lowerer) with(with *ast.With, n *tidb.WithClause) {
	if n == nil {
		return
	}
	for i, cte := range with.CTEs {
		if cte.Statement == nil {
			cte.Statement = l.query(n.CTEs[i].Query.Query)
		}
	}
}

// setOps gives INTERSECT its precedence over UNION and EXCEPT, which TiDB leaves in a flat list.
func (l *lowerer) setOps(terms []tidb.Node) *ast.Query {
	root := l.term(as[*tidb.SelectStmt](terms[0]))
	last := &root // The operand that an INTERSECT would take.
	for _, term := range terms[1:] {
		op := as[*ast.SetOp](l.take())
		op.Right = l.term(as[*tidb.SelectStmt](term))
		if op.Kind == ast.Intersect {
			op.Left, *last = *last, queryOf(op)
		} else {
			op.Left, root, last = root, queryOf(op), &op.Right
		}
	}
	return root
}

func queryOf(body ast.QueryBody) *ast.Query {
	return &ast.Query{Source: ast.Source{Pos: ast.Pos(body.Position())}, Body: body}
}

// term lowers a SELECT, or the stand-in for a finished query: VALUES, TABLE or one in parentheses.
func (l *lowerer) term(n *tidb.SelectStmt) *ast.Query {
	note := l.take()
	if finished, ok := note.(*ast.Query); ok {
		return finished
	}
	s := as[*ast.Select](note)
	s.Distinct = n.Distinct
	for _, field := range n.Fields.Fields {
		if e := l.expr(field.Expr); e != nil {
			s.Targets = append(s.Targets, ast.Target{Expr: e, Alias: field.AsName.O})
		}
	}
	s.From = l.fromList(n.From.TableRefs)
	s.Where = l.expr(n.Where)
	if n.GroupBy != nil {
		for _, item := range n.GroupBy.Items {
			s.GroupBy = append(s.GroupBy, l.expr(item.Expr))
		}
	}
	if n.Having != nil {
		s.Having = l.expr(n.Having.Expr)
	}
	return queryOf(s)
}

// fromList splits FROM at its commas. Every other join was given a condition.
func (l *lowerer) fromList(node tidb.ResultSetNode) []ast.TableRef {
	if n, ok := node.(*tidb.Join); ok && n.Right != nil && n.On == nil && n.Using == nil {
		return append(l.fromList(n.Left), l.tableRef(n.Right))
	}
	if ref := l.tableRef(node); ref != nil {
		return []ast.TableRef{ref}
	}
	return nil
}

func (l *lowerer) tableRef(node tidb.ResultSetNode) ast.TableRef {
	if n, ok := node.(*tidb.Join); ok {
		return l.join(n)
	}
	source := as[*tidb.TableSource](node).Source
	if _, named := source.(*tidb.TableName); named {
		return leaf[ast.TableRef](l)
	}
	derived := as[*ast.Derived](l.take())
	derived.Query = l.query(source)
	return derived
}

func (l *lowerer) join(n *tidb.Join) ast.TableRef {
	left := l.tableRef(n.Left)
	if n.Right == nil {
		return left
	}
	join := as[*ast.Join](l.take())
	join.Left, join.Right = left, l.tableRef(n.Right)
	if n.On != nil {
		join.On = l.expr(n.On.Expr)
	}
	for _, column := range n.Using {
		join.Using = append(join.Using, column.Name.O)
	}
	return join
}
