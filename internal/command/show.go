package command

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

var showCreateColumns = []vector.Field{{Name: "statement", Type: vector.Text.Type()}}

func (s *Session) showCreate(c *ast.ShowCreate) (*Outcome, error) {
	r, err := s.Catalog.Resolve(c.Name)
	if err != nil {
		return nil, err
	}
	if catalog.IsSystemSchema(r.Schema) {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is a system relation, which no statement makes", r.Name)
	}
	if err := r.Check(s.Catalog.User, catalog.Select); err != nil && !r.Access.IsOwnedBy(s.Catalog.User) {
		return nil, err
	}
	row := &vector.Batch{Columns: []*vector.Vector{vector.OfStrings(vector.Text.Type(), s.definitionOf(r))}, Rows: 1}
	return &Outcome{Tag: "SHOW", Columns: showCreateColumns, Rows: []*vector.Batch{row}}, nil
}

// definitionOf returns a statement that makes a relation as it is now.
func (s *Session) definitionOf(r *catalog.Relation) string {
	head := "CREATE " + keywordOf(r.Kind) + " " + shown(s.Catalog, r)
	if r.IsTemporary() {
		head = "CREATE TEMPORARY " + keywordOf(r.Kind) + " " + sql.QuoteName(r.Name)
	}
	switch {
	case r.Kind == catalog.Index:
		return r.Definition
	case r.Kind == catalog.Sequence:
		return head + " " + counterOptions(r.Counter)
	case isSink(r):
		return head + withClause(r.Options) + " AS " + r.Query.Syntax.Text
	case r.Query != nil:
		return head + s.viewColumns(r) + withClause(r.Options) + " AS " + r.Query.Syntax.Text
	}
	return head + " (\n    " + strings.Join(s.tableElements(r), ",\n    ") + "\n)" + withClause(r.Options)
}

// viewColumns lists a view's columns, unless its query gives them the same names.
func (s *Session) viewColumns(view *catalog.Relation) string {
	query, err := bind.View(s.lasting(), view.Query)
	if err == nil && slices.EqualFunc(query.Fields(), view.Columns, func(f vector.Field, c catalog.Column) bool { return f.Name == c.Name }) {
		return ""
	}
	return " (" + quoteList(view.ColumnNames()) + ")"
}

func (s *Session) tableElements(table *catalog.Relation) (elements []string) {
	for i := range table.Columns {
		elements = append(elements, s.columnDefinition(&table.Columns[i]))
	}
	for _, key := range table.Keys {
		kind := "UNIQUE"
		if key.Primary {
			kind = "PRIMARY KEY"
		}
		elements = append(elements, fmt.Sprintf("CONSTRAINT %s %s (%s)", sql.QuoteName(key.Name), kind, quoteList(vector.Gather(table.ColumnNames(), key.Columns))))
	}
	for _, check := range table.Checks {
		elements = append(elements, fmt.Sprintf("CONSTRAINT %s CHECK (%s)", sql.QuoteName(check.Name), check.Condition.Text))
	}
	if w := table.Watermark; w != nil {
		elements = append(elements, fmt.Sprintf("WATERMARK FOR %s AS %s", sql.QuoteName(table.Columns[w.Column].Name), w.Text))
	}
	return elements
}

var (
	serialTypes   = map[vector.Kind]string{vector.Int2: "smallserial", vector.Int4: "serial", vector.Int8: "bigserial"}
	identityWords = map[ast.Identity]string{ast.IdentityAlways: "ALWAYS", ast.IdentityByDefault: "BY DEFAULT"}
)

func (s *Session) columnDefinition(column *catalog.Column) string {
	name := sql.QuoteName(column.Name)
	text := name + " " + column.Type.String()
	switch {
	case column.Identity == ast.Serial && column.NotNull && column.Type.Kind.IsInteger():
		return name + " " + serialTypes[column.Type.Kind]
	case isIdentity(column):
		text += " GENERATED " + identityWords[column.Identity] + " AS IDENTITY"
		usual, _ := newCounter(column.Type, ast.SequenceOptions{}, "")
		if options := counterOptions(s.Catalog.ByOID(column.Sequence).Counter); options != counterOptions(usual) {
			text += " (" + options + ")"
		}
		return text
	case column.Generated != nil:
		text += " GENERATED ALWAYS AS (" + column.Generated.Text + ") STORED"
	case column.Default != nil:
		text += " DEFAULT " + column.Default.Text
	}
	if column.NotNull {
		text += " NOT NULL"
	}
	return text
}

func counterOptions(c *catalog.Counter) string {
	text := fmt.Sprintf("START %d INCREMENT %d MINVALUE %d MAXVALUE %d", c.Start, c.Increment, c.Min, c.Max)
	if c.Cycle {
		text += " CYCLE"
	}
	return text
}

func withClause(options map[string]string) string {
	if len(options) == 0 {
		return ""
	}
	var items []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		items = append(items, sql.QuoteName(name)+" = "+sql.QuoteString(sql.RedactOption(name, options[name])))
	}
	return " WITH (" + strings.Join(items, ", ") + ")"
}
