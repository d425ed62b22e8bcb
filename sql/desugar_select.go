package sql

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/bridge"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

func (r *reader) writeSelect() {
	s := &ast.Select{Pos: r.pos()}
	mayHaveInto := r.intoAt == r.at
	r.expect("select")
	r.draft.Note("SELECT", s)
	r.writeSelectList(s)
	if r.tok.Is("into") {
		r.selectInto(mayHaveInto)
	}
	r.draft.Write("FROM")
	if r.accept("from") {
		r.writeFromList()
	} else {
		r.draft.Name("#", bridge.Absent{}) // MySQL takes HAVING only after a FROM.
	}
	r.writeClause("where")
	if r.acceptPhrase("group", "by") {
		s.GroupDistinct = r.acceptAny("all", "distinct") == "distinct"
		r.draft.Write("GROUP BY")
		r.writeList(r.writeGroupingItem)
	}
	r.writeClause("having")
	if r.accept("window") {
		s.Windows = list(r, r.namedWindow)
	}
}

func (r *reader) writeSelectList(s *ast.Select) {
	if r.acceptAny("all", "distinct") == "distinct" {
		r.draft.Write("DISTINCT")
		if r.accept("on") {
			s.DistinctOn = parenList(r, r.expr)
		}
	} else if endsTarget(r.tok) {
		r.draft.Note("?", bridge.Absent{})
		return
	}
	r.writeList(r.writeTarget)
}

// endsTarget reports whether t can follow an item of a select list.
func endsTarget(t *lexer.Token) bool {
	return t.Kind == lexer.End || t.IsAny(",", ")", "from", "into", "where", "group", "having", "window",
		"order", "limit", "offset", "fetch", "for", "union", "intersect", "except", "on", "returning", "with")
}

func isBareLabel(t *lexer.Token) bool { return isLabel(t) && !t.NeedsAs }

func (r *reader) writeTarget() {
	if r.tok.Is("*") {
		r.draft.Leaf(&ast.Star{Pos: r.pos()})
		r.skip(1)
		return
	}
	r.writeExprIn(beforeLabel)
	if r.accept("as") || isBareLabel(r.tok) && !r.seesEmit() {
		r.draft.Write("AS")
		r.draft.Name(r.label(), nil)
	}
}

func (r *reader) selectInto(allowed bool) {
	r.expect("into")
	table := &ast.CreateTable{}
	if isColumnName(r.peek(1)) || r.peek(1).Is("table") {
		table.Temporary = r.persistence()
	}
	r.accept("table")
	if table.Name = r.qualifiedName(); !allowed {
		failAt(table.Name.Pos, sqlerr.SyntaxError, "SELECT ... INTO is not allowed here")
	}
	r.into = table
}

func (r *reader) writeGroupingItem() {
	set := &ast.GroupingSet{Pos: r.pos()}
	writeItem := r.writeExpr
	switch {
	case r.accept("(", ")"):
		r.draft.Leaf(set)
		return
	case r.accept("rollup", "("):
		set.Kind = ast.Rollup
	case r.accept("cube", "("):
		set.Kind = ast.Cube
	case r.accept("grouping", "sets"):
		r.expect("(")
		set.Kind, writeItem = ast.GroupingSets, r.writeGroupingItem
	default:
		r.writeExpr()
		return
	}
	r.draft.Placeholder(r.draft.Here(), func(items []ast.Expr) ast.Expr {
		set.Items = items
		return set
	})
	r.writeList(writeItem)
	r.closeParen()
}

// selectAround parses a clause of another statement as the same clause of a SELECT.
func (r *reader) selectAround(write func()) *ast.Select {
	section := r.draft.Begin()
	s := &ast.Select{Pos: r.pos()}
	r.draft.Note("", &ast.Query{})
	r.draft.Note("SELECT", s)
	write()
	r.draft.Query(section)
	return s
}

// returning reads a RETURNING clause, if one comes next.
func (r *reader) returning() []ast.Target {
	if !r.accept("returning") {
		return nil
	}
	return r.selectAround(func() {
		r.writeList(r.writeTarget)
		r.draft.Note("FROM `#`", bridge.Absent{})
	}).Targets
}

// fromListAfter reads the FROM of UPDATE or the USING of DELETE, if it comes next.
func (r *reader) fromListAfter(keyword string) []ast.TableRef {
	if !r.accept(keyword) {
		return nil
	}
	return r.selectAround(func() {
		r.draft.Note("? FROM", bridge.Absent{})
		r.writeFromList()
	}).From
}
