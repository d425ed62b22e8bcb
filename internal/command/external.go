package command

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/registry"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
)

func (s *Session) createExternal(table *catalog.Relation, c *ast.CreateTable, options map[string]string) error {
	if err := catalog.CheckFiles(s.Catalog.User); err != nil {
		return err
	}
	if c.Query != nil {
		return sqlerr.Unsupported("creating an external %s from a query", table.Kind).WithHint("To write a file, use COPY (query) TO.")
	}
	constraints, err := s.addColumns(table, c)
	if err != nil {
		return err
	}
	errConstrained := sqlerr.Unsupported("a constraint, default or generated column in an external %s", table.Kind).
		WithHint("Declare only names and types, or copy the rows into a stored %s.", table.Kind)
	table.ExternalID, table.CreatedAt = strings.ToLower(rand.Text()), s.Context.Now
	d := connector.Definition{
		Options: connector.NewOptions(options), IsStream: isStream(table), ID: table.ExternalID, CreatedAt: table.CreatedAt, IsNew: true, Files: s.Files,
	}
	if len(constraints) == 1 && constraints[0].Kind == ast.PrimaryKey {
		d.Key, constraints = constraints[0].Columns, nil
	}
	isConstrained := func(c catalog.Column) bool {
		return c.NotNull && !slices.Contains(d.Key, c.Name) || c.Default != nil || c.Generated != nil
	}
	if len(constraints) > 0 || slices.ContainsFunc(table.Columns, isConstrained) {
		return errConstrained
	}
	if table.IsInferred = len(table.Columns) == 0; !table.IsInferred {
		d.Columns = table.Fields()
	}
	if c.Watermark != nil {
		d.EventTime = c.Watermark.Column
	}
	source, err := registry.NewSource(s.Lifetime, d)
	if err != nil {
		return err
	}
	table.Columns = catalog.ColumnsOf(source.Columns())
	if err := s.setWatermark(table, c.Watermark); err != nil {
		return err
	}
	switch mirror, isMirror := source.(connector.Mirror); {
	case isMirror:
		err = s.keepCopy(table, mirror)
	case d.Key != nil:
		err = errConstrained
	case table.Policy.Retention > 0:
		err = errExternalRetention
	default:
		table.Source = source
		_, table.Follows = source.(connector.Follower)
	}
	if err != nil {
		return err
	}
	s.Catalog.Put(table)
	if files, ok := source.(doubter); ok {
		if notice := files.Doubt(s.Lifetime); notice != nil {
			s.Notice(notice)
		}
	}
	return nil
}

// doubter is a source that may have a notice about its new definition.
type doubter interface {
	Doubt(context.Context) *sqlerr.Error
}

// keepCopy gives a relation the storage into which the engine reads its mirror.
func (s *Session) keepCopy(table *catalog.Relation, mirror connector.Mirror) error {
	table.Mirror, table.Storage = mirror, s.newStorage(table)
	if key := mirror.Key(); len(key) > 0 {
		return s.addConstraint(table, &ast.Constraint{Kind: ast.PrimaryKey, Columns: key})
	} else if !isStream(table) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a table that follows changes needs a primary key")
	}
	return nil
}
