package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// cte is an entry of a WITH clause.
type cte struct {
	name string
	// read returns the rows for one mention of the name.
	read func(at ast.Node) *relation
}

func (s *scope) findCTE(name string) *cte {
	for ; s != nil; s = s.outer {
		if i := slices.IndexFunc(s.ctes, func(c *cte) bool { return c.name == name }); i >= 0 {
			return s.ctes[i]
		}
	}
	return nil
}

// withClause returns the scope in which a WITH clause's names are known.
func (b *binder) withClause(with *ast.With, outer *scope) *scope {
	if with == nil {
		return outer
	}
	s := newScope(outer)
	var definitions []func()
	for _, syntax := range with.CTEs {
		if slices.ContainsFunc(s.ctes, func(c *cte) bool { return c.name == syntax.Name }) {
			refusef(syntax, sqlerr.DuplicateAlias, "WITH query name %q specified more than once", syntax.Name)
		}
		c, isDefined := &cte{name: syntax.Name}, false
		define := func() {
			if !isDefined {
				isDefined = true
				b.defineCTE(c, syntax, s, with.Recursive)
			}
		}
		if with.Recursive {
			// Any entry may name any other, so each is bound when it is first needed.
			c.read = func(at ast.Node) *relation { define(); return c.read(at) }
			definitions = append(definitions, define)
		} else {
			define()
		}
		s.ctes = append(s.ctes, c)
	}
	for _, define := range definitions {
		define()
	}
	return s
}

func (b *binder) defineCTE(c *cte, syntax *ast.CTE, s *scope, mayRecur bool) {
	c.read = func(at ast.Node) *relation {
		refusef(at, sqlerr.InvalidRecursion, "recursive query %q does not have the form non-recursive-term UNION [ALL] recursive-term", c.name)
		return nil
	}
	q, isQuery := syntax.Statement.(*ast.Query)
	if !isQuery {
		b.defineChange(c, syntax, s)
		return
	}
	var r *relation
	if union, ok := q.Body.(*ast.SetOp); ok && mayRecur && union.Kind == ast.Union {
		r = b.recursive(c, syntax, q, union, s)
	} else {
		r = b.settled(b.query(q, s))
	}
	r.names = renamed(r.names, syntax.Columns, "WITH query", c.name, syntax)
	if s.outer != nil { // Or there are none, and a long WITH would be searched for each of its entries.
		b.cteReads = append(b.cteReads, r.node.FreeColumns()...)
	}
	copyOf := b.share(b.computedOnce(r, s, syntax), c.name)
	c.read = func(ast.Node) *relation {
		mention := copyOf()
		b.origins.pass(b.origins.of(r.values), mention.values)
		return mention
	}
}

func renamed(names, aliases []string, kind, owner string, at ast.Node) []string {
	if len(aliases) > len(names) {
		refusef(at, sqlerr.InvalidColumnReference, "%s %q has %d columns available but %d columns specified", kind, owner, len(names), len(aliases))
	}
	return slices.Concat(aliases, names[len(aliases):])
}

// recursive binds a UNION whose right side may read the rows of the round before.
func (b *binder) recursive(c *cte, syntax *ast.CTE, q *ast.Query, union *ast.SetOp, outer *scope) *relation {
	s := b.withClause(q.With, outer)
	first := b.query(union.Left, s)
	op := &plan.Recursive{All: union.All}
	for i, name := range renamed(first.names, syntax.Columns, "WITH query", c.name, syntax) {
		op.Columns = append(op.Columns, b.columns.New(name, b.settle(first.values[i]).Type.Unconstrained()))
	}
	var work *plan.Node
	c.read = func(at ast.Node) *relation {
		if work != nil || len(op.Columns) == 0 {
			refusef(at, sqlerr.InvalidRecursion, "recursive reference to query %q must not appear more than once", c.name)
		}
		work = plan.New(&plan.WorkTable{Columns: b.columns.Renew(op.Columns), Of: op.Columns[0]})
		return relationOf(work, work.Output())
	}
	next := b.query(union.Right, s)
	if work == nil {
		r := b.orderResult(b.combine(union, first, next), q.OrderBy, s, true)
		b.limit(r, q, s)
		return b.settled(r)
	}
	if len(q.OrderBy) > 0 || q.Limit != nil || q.Offset != nil {
		refuse(q, sqlerr.Unsupported("ORDER BY, LIMIT or OFFSET in a recursive query"))
	}
	checkRecursiveTerm(next.node, c.name, union.Right)
	first.values = b.settleAll(first.values)
	flat := b.flatten(union, first, next)
	for i, column := range op.Columns {
		if overall := flat.Columns[i].Type.Unconstrained(); !overall.Equal(column.Type) && (!overall.Kind.IsString() || column.Type.Kind != vector.Text) {
			refuse(union.Left, sqlerr.New(sqlerr.DatatypeMismatch, "recursive query %q column %d has type %s in non-recursive term but type %s overall",
				c.name, i+1, column.Type.Name(), overall.Name()).WithHint("Cast the output of the non-recursive term to the correct type."))
		}
		for side := range op.Sources {
			op.Sources[side] = append(op.Sources[side], expr.Cast(flat.Sources[side][i], column.Type))
		}
		if !op.All {
			requireOrdered(column.Ref(), "equality", union)
		}
	}
	return relationOf(plan.New(op, first.node, next.node), op.Columns)
}

// checkRecursiveTerm refuses a term in which more rows in one round could mean fewer in the next.
func checkRecursiveTerm(term *plan.Node, name string, at ast.Node) {
	term.Walk(func(node *plan.Node) {
		switch op := node.Op.(type) {
		case *plan.GroupByKey:
			if len(op.Aggregates) > 0 && node.ReadsWorkTable() {
				refusef(at, sqlerr.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term")
			}
		case *plan.Join:
			if op.Kind != plan.InnerJoin && node.Inputs[1].ReadsWorkTable() || op.Kind == plan.FullJoin && node.ReadsWorkTable() {
				refusef(at, sqlerr.InvalidRecursion, "recursive reference to query %q must not appear within an outer join or a subquery", name)
			}
		}
	})
}
