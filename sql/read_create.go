package sql

import (
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

func (r *reader) create() ast.Statement {
	orReplace := r.acceptPhrase("or", "replace")
	temporary := r.persistence()
	switch {
	case r.tok.IsAny("view", "recursive"), r.tok.Is("materialized") && !temporary:
		return r.createView(&ast.CreateView{OrReplace: orReplace, Temporary: temporary})
	case !temporary && r.accept("sink"):
		return r.createSink(orReplace)
	case !temporary && r.accept("function"):
		return r.createFunction(orReplace)
	case orReplace:
	case r.tok.IsAny("table", "stream"):
		return r.createTable(&ast.CreateTable{Stream: r.next() == "stream", Temporary: temporary})
	case r.accept("sequence"):
		return &ast.CreateSequence{
			Temporary: temporary, IfNotExists: r.ifNotExists(), Name: r.qualifiedName(), Options: r.sequenceOptions(),
		}
	case temporary:
		r.fail()
	case r.tok.IsAny("unique", "index"):
		return r.createIndex()
	case r.seesRole():
		return r.defineRole(true)
	case r.accept("schema"):
		return r.createSchema()
	}
	r.refuseAny("CREATE ", otherObjects)
	return nil
}

// persistence reads TEMPORARY and its kin. UNLOGGED only waives a promise, so it is ignored.
func (r *reader) persistence() (temporary bool) {
	if r.acceptAny("local", "global") != "" {
		r.require(r.tok.IsAny("temp", "temporary"))
	}
	return !r.accept("unlogged") && r.acceptAny("temp", "temporary") != ""
}

func (r *reader) ifNotExists() bool {
	return r.sees("if", "not") && r.acceptPhrase("if", "not", "exists")
}

func (r *reader) ifExists() bool { return r.accept("if", "exists") }

func (r *reader) cascade() bool { return r.acceptAny("cascade", "restrict") == "cascade" }

// withNoData reads WITH [NO] DATA, if it comes next.
func (r *reader) withNoData() bool {
	if !r.accept("with") {
		return false
	}
	no := r.accept("no")
	r.expect("data")
	return no
}

func (r *reader) createView(s *ast.CreateView) ast.Statement {
	s.Materialized = r.accept("materialized")
	if r.sees("recursive", "view") {
		r.refuse("CREATE RECURSIVE VIEW")
	}
	r.expect("view")
	s.IfNotExists, s.Name = r.ifNotExists(), r.qualifiedName()
	s.Columns, s.Options = optionalParenList(r, r.name), r.withOptions()
	r.expect("as")
	s.Query = r.outermostQuery()
	if s.Materialized {
		s.NoData = r.withNoData()
	} else if r.tok.Is("with") && r.peek(1).IsAny("check", "cascaded", "local") {
		r.refuse("WITH CHECK OPTION")
	}
	return s
}

func (r *reader) createSink(orReplace bool) ast.Statement {
	s := &ast.CreateSink{OrReplace: orReplace, IfNotExists: r.ifNotExists(), Name: r.qualifiedName(), Options: r.withOptions()}
	r.expect("as")
	s.Query = r.outermostQuery()
	return s
}

func (r *reader) refresh() ast.Statement {
	r.expect("materialized", "view")
	r.accept("concurrently")
	return &ast.Refresh{Name: r.qualifiedName(), NoData: r.withNoData()}
}

func (r *reader) createIndex() ast.Statement {
	s := &ast.CreateIndex{Unique: r.accept("unique")}
	r.expect("index")
	r.accept("concurrently")
	if s.IfNotExists = r.ifNotExists(); s.IfNotExists || !r.tok.Is("on") {
		s.Name = r.name()
	}
	r.expect("on")
	if s.Table = r.relation(); r.accept("using") {
		s.Method = r.name()
	}
	s.Keys, s.Include, s.NullsNotDistinct = parenList(r, r.indexKey), r.includedColumns(), r.nullsNotDistinct()
	r.withOptions() // They only tune how an index is stored.
	r.refuseClause("tablespace")
	if r.accept("where") {
		s.Where = r.stored(r.expr)
	}
	return s
}

// indexKey reads a key of an index or of ON CONFLICT, and drops its collation and operator class.
func (r *reader) indexKey() ast.IndexKey {
	key := r.stored(func() ast.Expr {
		switch {
		case r.tok.Is("("):
			return parenthesized(r, r.expr)
		case r.seesFunction():
			return r.bareCall()
		}
		return &ast.ColumnRef{Pos: r.pos(), Parts: []string{r.name()}}
	})
	if r.accept("collate") {
		r.qualifiedName()
	}
	if isColumnName(r.tok) && !r.tok.Is("nulls") {
		r.qualifiedName()
	}
	r.require(!r.tok.Is("using"))
	order := r.sortOrder()
	return ast.IndexKey{StoredExpr: *key, Desc: order.Desc, NullsFirst: order.NullsFirst}
}

func (r *reader) includedColumns() []string {
	if !r.accept("include") {
		return nil
	}
	return parenList(r, r.name)
}

func (r *reader) nullsNotDistinct() bool {
	if !r.accept("nulls") {
		return false
	}
	not := r.accept("not")
	r.expect("distinct")
	return not
}

// stored reads an expression and keeps its text.
func (r *reader) stored(rule func() ast.Expr) *ast.StoredExpr {
	start := r.pos()
	return &ast.StoredExpr{Expr: rule(), Text: r.textFrom(start)}
}

func (r *reader) createSchema() ast.Statement {
	s := &ast.CreateSchema{IfNotExists: r.ifNotExists()}
	if !r.tok.Is("authorization") {
		s.Name = r.name()
	}
	if r.accept("authorization") {
		if s.Name == "" {
			r.require(isColumnName(r.tok))
			s.Name = r.tok.Text
		}
		s.Owner = r.label()
	}
	if r.tok.IsAny("create", "grant") {
		r.refuse("CREATE SCHEMA with statements inside it")
	}
	return s
}

func (r *reader) sequenceOptions() (o ast.SequenceOptions) {
	number := func(noise string) *int64 {
		r.accept(noise)
		return new(r.signedInt())
	}
	for r.tok.Kind == lexer.Word {
		switch r.expectAny("as", "start", "increment", "minvalue", "maxvalue", "cache", "cycle", "no", "owned") {
		case "as":
			o.Type = r.typeName()
		case "start":
			o.Start = number("with")
		case "increment":
			o.Increment = number("by")
		case "minvalue":
			o.Min = new(r.signedInt())
		case "maxvalue":
			o.Max = new(r.signedInt())
		case "cache":
			r.signedInt()
		case "cycle":
			o.Cycle = true
		case "no":
			r.expectAny("minvalue", "maxvalue", "cycle")
		case "owned":
			if r.expect("by"); !r.accept("none") {
				o.OwnedBy = r.dotted(r.name())
			}
		}
	}
	return o
}
