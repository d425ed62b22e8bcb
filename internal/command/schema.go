package command

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
)

func (s *Session) createSchema(c *ast.CreateSchema) error {
	if err := s.Catalog.CheckDatabase(catalog.Create); err != nil {
		return err
	}
	if err := s.checkSchemaName(c.Name); err != nil {
		return s.skipIf(c.IfNotExists && err.Code == sqlerr.DuplicateSchema, err)
	}
	return s.giveSchema(&catalog.Schema{Name: c.Name}, cmp.Or(c.Owner, "current_user"))
}

func (s *Session) checkSchemaName(name string) *sqlerr.Error {
	switch {
	case strings.HasPrefix(name, "pg_"):
		return sqlerr.New(sqlerr.ReservedName, "unacceptable schema name %q", name).WithDetail(`The prefix "pg_" is reserved for system schemas.`)
	case s.Catalog.Schema(name) != nil || catalog.IsSystemSchema(name):
		return sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", name)
	}
	return nil
}

// existingSchema returns a schema that users may change.
func (s *Session) existingSchema(name string) (*catalog.Schema, *sqlerr.Error) {
	schema := s.Catalog.Schema(name)
	switch {
	case catalog.IsSystemSchema(name) || schema != nil && strings.HasPrefix(name, catalog.TemporaryAlias):
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for schema %s", name)
	case schema == nil:
		return nil, sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name)
	}
	return schema, nil
}

// schemaFor returns the schema in which to make a relation. The temporary one comes into being on first use.
func (s *Session) schemaFor(name ast.Name, temporary bool) (string, error) {
	own := s.Catalog.TemporarySchema
	switch inOwn := name.Schema == catalog.TemporaryAlias || name.Schema != "" && name.Schema == own; {
	case name.Catalog != "" && name.Catalog != catalog.DatabaseName:
		return "", sqlerr.New(sqlerr.FeatureNotSupported, "cross-database references are not implemented: %q", name.String()).At(name.Position())
	case inOwn || temporary && name.Schema == "":
		if err := s.Catalog.CheckDatabase(catalog.Temporary); err != nil {
			return "", err
		}
		if s.Catalog.Schema(own) == nil {
			s.Catalog.PutSchema(&catalog.Schema{Name: own})
		}
		return own, nil
	case temporary:
		return "", sqlerr.New(sqlerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema").At(name.Position())
	}
	schema := cmp.Or(name.Schema, s.Catalog.CurrentSchema())
	if schema == "" {
		return "", sqlerr.New(sqlerr.InvalidSchemaName, "no schema has been selected to create in").At(name.Position())
	}
	if _, err := s.existingSchema(schema); err != nil {
		return "", err.At(name.Position())
	}
	return schema, nil
}

func relationsIn(cat *catalog.Catalog, schema string) []*catalog.Relation {
	return slices.DeleteFunc(cat.Definitions(), func(r *catalog.Relation) bool { return r.Schema != schema })
}

func (s *Session) renameSchema(schema *catalog.Schema, name string) error {
	if err := s.Catalog.CheckDatabase(catalog.Create); err != nil {
		return err
	}
	if err := s.checkSchemaName(name); err != nil {
		return err
	}
	s.Catalog.PutSchema(&catalog.Schema{Name: name, Comment: schema.Comment, Access: schema.Access})
	for _, r := range relationsIn(s.Catalog, schema.Name) {
		if r.Owner == 0 { // The others move with their owners.
			if err := s.move(s.Catalog.ByOID(r.OID), name, r.Name); err != nil {
				return err
			}
		}
	}
	removeSchema(s.Catalog, schema.Name)
	return nil
}

func removeSchema(cat *catalog.Catalog, name string) {
	cat.ShakeSchema(name)
	cat.RemoveSchema(name)
}

// DropTemporary drops the connection's temporary relations, and their schema.
func DropTemporary(cat *catalog.Catalog) {
	if cat.Schema(cat.TemporarySchema) == nil {
		return
	}
	d := newDemolition(cat)
	for _, r := range relationsIn(cat, cat.TemporarySchema) {
		d.add(r)
	}
	d.spread()
	d.carryOut()
	removeSchema(cat, cat.TemporarySchema)
}
