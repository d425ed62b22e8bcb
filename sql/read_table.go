package sql

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
)

func (r *reader) createTable(s *ast.CreateTable) ast.Statement {
	s.IfNotExists, s.Name = r.ifNotExists(), r.qualifiedName()
	r.refuseClause("partition", "of")
	r.refuseClause("of")
	onlyNames := r.tok.Is("(") && r.peek(2).IsAny(",", ")") && !r.peek(1).Is(")")
	defined := r.tok.Is("(") && !onlyNames
	if onlyNames {
		s.Columns = parenList(r, func() *ast.ColumnDef { return &ast.ColumnDef{Pos: r.pos(), Name: r.name()} })
	} else if defined {
		r.tableElements(s)
	}
	r.tableOptions(s)
	if defined || !onlyNames && s.Options != nil && !r.tok.Is("as") { // A connector can infer the columns.
		return s
	}
	r.expect("as")
	if r.tok.Is("execute") {
		r.refuse("CREATE TABLE AS EXECUTE")
	}
	s.Query, s.NoData = r.outermostQuery(), r.withNoData()
	return s
}

func (r *reader) tableElements(s *ast.CreateTable) {
	if r.expect("("); r.accept(")") {
		return
	}
	for first := true; first || r.accept(","); first = false {
		switch {
		case r.sees("watermark", "for"):
			if s.Watermark != nil {
				failAt(r.pos(), sqlerr.InvalidTableDefinition, "multiple watermarks for %q are not allowed", s.Name.Name)
			}
			s.Watermark = r.watermark()
		case r.accept("like"):
			s.Likes = append(s.Likes, r.like(len(s.Columns)))
		case r.seesTableConstraint():
			s.Constraints = append(s.Constraints, r.tableConstraint())
		default:
			column, constraints := r.columnDef(s.Name)
			s.Columns, s.Constraints = append(s.Columns, column), append(s.Constraints, constraints...)
		}
	}
	r.expect(")")
}

func (r *reader) tableOptions(s *ast.CreateTable) {
	r.refuseClause("inherits")
	r.refuseClause("partition", "by")
	if r.tok.Is("using") {
		r.refuse("choosing a table's access method")
	}
	if !r.acceptPhrase("without", "oids") {
		s.Options = r.withOptions()
	}
	if r.acceptPhrase("on", "commit") {
		if r.acceptPhrase("delete", "rows") {
			s.OnCommit = "delete rows"
		} else if !r.acceptPhrase("preserve", "rows") {
			s.OnCommit = r.expectAny("drop")
		}
	}
	r.refuseClause("tablespace")
}

func (r *reader) like(before int) ast.Like {
	like := ast.Like{Table: r.qualifiedName(), Before: before}
	parts := map[string]*bool{
		"defaults": &like.Defaults, "constraints": &like.Constraints, "indexes": &like.Indexes,
		"identity": &like.Identity, "generated": &like.Generated, "comments": &like.Comments,
	}
	for r.tok.IsAny("including", "excluding") {
		include := r.next() == "including"
		what := r.expectAny("all", "defaults", "constraints", "indexes", "identity", "generated", "comments",
			"compression", "statistics", "storage")
		for name, flag := range parts {
			if what == name || what == "all" {
				*flag = include
			}
		}
	}
	return like
}

var serialTypes = map[string]string{
	"smallserial": "int2", "serial2": "int2", "serial": "int4", "serial4": "int4", "bigserial": "int8", "serial8": "int8",
}

// columnReader gathers the clauses of one column's definition.
type columnReader struct {
	*reader
	table       ast.Name
	column      *ast.ColumnDef
	constraints []*ast.Constraint
	nullable    bool // NULL was written.
}

func (r *reader) columnDef(table ast.Name) (*ast.ColumnDef, []*ast.Constraint) {
	column := &ast.ColumnDef{Pos: r.pos(), Name: r.name(), Type: r.typeName()}
	if integer, ok := serialTypes[column.Type.Name]; ok && column.Type.Schema == "" {
		if column.Type.ArrayDims > 0 {
			failAt(column.Type.Pos, sqlerr.FeatureNotSupported, "array of serial is not implemented")
		}
		column.Type.Name, column.Identity, column.NotNull = integer, ast.Serial, true
	}
	c := columnReader{reader: r, table: table, column: column}
	for c.clause() {
	}
	if c.nullable && column.NotNull {
		c.conflict(column.Pos, "conflicting NULL/NOT NULL declarations")
	}
	return column, c.constraints
}

func (c *columnReader) conflict(pos ast.Pos, problem string) {
	failAt(pos, sqlerr.SyntaxError, "%s for column %q of table %q", problem, c.column.Name, c.table.Name)
}

// clause reads one constraint or other clause, and reports whether there was one.
func (c *columnReader) clause() bool {
	constraint := &ast.Constraint{Pos: c.pos(), Name: c.constraintName(), Columns: []string{c.column.Name}}
	switch {
	case c.acceptPhrase("not", "null"):
		c.column.NotNull = true
	case c.accept("null"):
		c.nullable = true
	case c.accept("collate"):
		c.column.Collation = c.qualifiedName().Name
	case c.tok.IsAny("default", "generated"):
		c.valueSource()
	case c.tok.IsAny("primary", "unique", "check", "references"):
		c.constraintBody(constraint)
		c.constraints = append(c.constraints, constraint)
	default:
		c.refuseClause("compression")
		c.require(constraint.Name == "")
		return false
	}
	return true
}

// valueSource reads DEFAULT or GENERATED, of which a column may have one.
func (c *columnReader) valueSource() {
	column := c.column
	if column.Default != nil || column.Generated != nil || column.Identity != ast.NoIdentity {
		c.conflict(c.pos(), "multiple default values specified")
	}
	if c.next() == "default" {
		column.Default = c.stored(func() ast.Expr { return c.exprIn(restricted) })
		return
	}
	identity := ast.IdentityByDefault
	if !c.acceptPhrase("by", "default") {
		c.expect("always")
		identity = ast.IdentityAlways
	}
	if c.expect("as"); identity == ast.IdentityAlways && c.tok.Is("(") {
		column.Generated = c.storedInParens()
		c.expect("stored")
		return
	}
	c.expect("identity")
	if column.Identity, column.NotNull = identity, true; c.tok.Is("(") {
		column.Sequence = parenthesized(c.reader, c.sequenceOptions)
	}
}

func (r *reader) storedInParens() *ast.StoredExpr {
	return parenthesized(r, func() *ast.StoredExpr { return r.stored(r.expr) })
}

func (r *reader) constraintName() string {
	if !r.accept("constraint") {
		return ""
	}
	return r.name()
}

func (r *reader) seesTableConstraint() bool {
	return r.tok.IsAny("constraint", "primary", "unique", "check", "foreign") ||
		r.tok.Is("exclude") && r.peek(1).IsAny("(", "using")
}

func (r *reader) tableConstraint() *ast.Constraint {
	c := &ast.Constraint{Pos: r.pos(), Name: r.constraintName()}
	if r.tok.Is("exclude") {
		r.refuse("an exclusion constraint")
	}
	r.require(!r.tok.Is("references"))
	if r.acceptPhrase("foreign", "key") {
		c.Columns = parenList(r, r.name)
		r.require(r.tok.Is("references"))
	}
	r.constraintBody(c)
	return c
}

// constraintBody reads a constraint from its keyword on. A key lists its columns unless it has them.
func (r *reader) constraintBody(c *ast.Constraint) {
	switch r.expectAny("primary", "unique", "check", "references") {
	case "primary":
		r.expect("key")
		c.Kind = ast.PrimaryKey
		r.keyColumns(c)
	case "unique":
		c.Kind, c.NullsNotDistinct = ast.Unique, r.nullsNotDistinct()
		r.keyColumns(c)
	case "check":
		c.Kind, c.Check = ast.Check, r.storedInParens()
	case "references":
		r.references(c)
	}
	r.constraintAttributes(c)
}

func (r *reader) keyColumns(c *ast.Constraint) {
	r.refuseClause("using", "index")
	if c.Columns == nil {
		c.Columns = parenList(r, r.name)
		r.includedColumns()
	}
	r.withOptions() // Like INCLUDE, they only tune how the key's index is stored.
}

func (r *reader) references(c *ast.Constraint) {
	c.Kind, c.References, c.RefColumns = ast.ForeignKey, r.qualifiedName(), optionalParenList(r, r.name)
	r.refuseClause("match", "partial")
	c.MatchFull = r.accept("match") && r.expectAny("full", "simple") == "full"
	for r.accept("on") {
		if r.expectAny("delete", "update") == "delete" {
			c.OnDelete = r.referentialAction()
		} else {
			c.OnUpdate = r.referentialAction()
		}
	}
}

func (r *reader) referentialAction() string {
	if r.acceptPhrase("no", "action") {
		return ""
	}
	if !r.accept("set") {
		return r.expectAny("restrict", "cascade")
	}
	action := "set " + r.expectAny("null", "default")
	if r.tok.Is("(") {
		r.refuse("a column list in a foreign key's action")
	}
	return action
}

func (r *reader) constraintAttributes(c *ast.Constraint) {
	for {
		switch {
		case r.accept("deferrable"):
			c.Deferrable = true
		case r.accept("initially"):
			c.InitiallyDeferred = r.expectAny("deferred", "immediate") == "deferred"
			c.Deferrable = c.Deferrable || c.InitiallyDeferred
		case r.accept("not", "valid"):
			c.NotValid = true
		case r.accept("not", "deferrable"), r.acceptPhrase("no", "inherit"):
		default:
			return
		}
	}
}
