// Package catalog holds the definitions of schemas, relations and roles.
//
// They are entries in the store, so a Catalog is a view of one transaction: DDL is isolated,
// atomic and undone by savepoints like any other write. It belongs to that transaction's goroutine.
package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
)

// The names that every database has.
const (
	DatabaseName = "flowsql"
	PublicSchema = "public"
	SystemSchema = "flowsql"
	// PostgresSchema is searched before the schemas of the search path.
	PostgresSchema = "pg_catalog"
	StandardSchema = "information_schema"
	// TemporaryAlias stands for the connection's own schema of temporary relations.
	TemporaryAlias = "pg_temp"
)

// IsSystemSchema reports whether the engine computes a schema's relations.
func IsSystemSchema(name string) bool {
	return name == SystemSchema || name == PostgresSchema || name == StandardSchema
}

// Schema is a namespace of relations.
type Schema struct {
	Name, Comment string
	Access        Access
}

// Catalog finds and changes definitions.
type Catalog struct {
	Txn  *storage.Txn
	User Role // Whose statement it serves.
	// SearchPath lists the schemas in which unqualified names are sought, after TemporarySchema.
	SearchPath      []string
	TemporarySchema string
	// System are the relations of the system schemas.
	System []*Relation
	// OnAdvance, unless it is nil, is told after each change to a counter's state, from any goroutine.
	OnAdvance func(*Counter)
}

// A name cannot contain NUL, so keys are unambiguous.
func schemaKey(name string) string           { return "schema\x00" + name }
func relationKey(schema, name string) string { return "relation\x00" + schema + "\x00" + name }
func oidKey(oid OID) string                  { return fmt.Sprint("oid\x00", oid) }

// Schema returns the named schema, or nil.
func (c *Catalog) Schema(name string) *Schema {
	schema, _ := c.Txn.Get(schemaKey(name)).(*Schema)
	return schema
}

// Schemas returns all the schemas but the system's, in order of name.
func (c *Catalog) Schemas() []*Schema {
	var schemas []*Schema
	for _, value := range c.Txn.Range(schemaKey("")) {
		schemas = append(schemas, value.(*Schema))
	}
	return schemas
}

// Frozen returns the definitions as they now are, for any goroutines to read.
func (c *Catalog) Frozen() *Catalog {
	frozen := *c
	frozen.Txn = c.Txn.Frozen()
	return &frozen
}

// PutSchema adds or replaces a schema.
func (c *Catalog) PutSchema(schema *Schema) { c.Txn.Put(schemaKey(schema.Name), schema) }

// RemoveSchema removes an empty schema.
func (c *Catalog) RemoveSchema(name string) { c.Txn.Remove(schemaKey(name)) }

// CurrentSchema returns the first schema of the search path that the user may use, or "".
func (c *Catalog) CurrentSchema() string {
	for _, name := range c.usablePath() {
		if c.Schema(name) != nil {
			return name
		}
	}
	return ""
}

// Get returns the relation of that name in that schema, or nil.
func (c *Catalog) Get(schema, name string) *Relation {
	if IsSystemSchema(schema) {
		if i := slices.IndexFunc(c.System, func(r *Relation) bool { return r.Name == name && r.Schema == schema }); i >= 0 {
			return c.System[i]
		}
	}
	relation, _ := c.Txn.Get(relationKey(schema, name)).(*Relation)
	return relation
}

// ByOID returns the relation with that OID, or nil.
func (c *Catalog) ByOID(oid OID) *Relation {
	if i := slices.IndexFunc(c.System, func(r *Relation) bool { return r.OID == oid }); i >= 0 {
		return c.System[i]
	}
	relation, _ := c.Txn.Get(oidKey(oid)).(*Relation)
	return relation
}

// Find returns the relation that a name in a statement means, or nil.
func (c *Catalog) Find(name ast.Name) *Relation {
	if name.Catalog != "" && name.Catalog != DatabaseName {
		return nil
	}
	for _, schema := range c.schemasFor(name) {
		if relation := c.Get(schema, name.Name); relation != nil {
			return relation
		}
	}
	return nil
}

// Resolve is Find, with an error that suggests a near name. It refuses a schema that the user may not use.
func (c *Catalog) Resolve(name ast.Name) (*Relation, error) {
	if err := c.CheckSchema(name.Schema, Usage); err != nil {
		return nil, err
	}
	if relation := c.Find(name); relation != nil {
		return relation, nil
	}
	var visible []string
	for _, relation := range append(c.Relations(), c.System...) {
		if c.IsVisible(relation) && slices.Contains(c.schemasFor(name), relation.Schema) {
			visible = append(visible, relation.Name)
		}
	}
	err := sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name.String()).At(name.Position())
	if written := name.String(); format.IsFileName(written) {
		return nil, err.WithHint("To read a file in FROM, put its path in single quotes: '%s'.", written)
	}
	return nil, err.Suggest(name.Name, visible)
}

func (c *Catalog) schemasFor(name ast.Name) []string {
	switch name.Schema {
	case "":
		return append([]string{c.TemporarySchema, PostgresSchema}, c.usablePath()...)
	case TemporaryAlias:
		return []string{c.TemporarySchema}
	}
	return []string{name.Schema}
}

func (c *Catalog) usablePath() []string {
	if c.User.IsAdmin {
		return c.SearchPath
	}
	return slices.DeleteFunc(slices.Clone(c.SearchPath), func(name string) bool { return c.CheckSchema(name, Usage) != nil })
}

// Relations returns all the relations but the system's, in order of schema and name.
func (c *Catalog) Relations() []*Relation { return c.appendRange(nil, "relation\x00") }

func (c *Catalog) appendRange(relations []*Relation, prefix string) []*Relation {
	for _, value := range c.Txn.Range(prefix) {
		relations = append(relations, value.(*Relation))
	}
	return relations
}

// IsVisible reports whether a relation is not another connection's temporary one.
func (c *Catalog) IsVisible(r *Relation) bool {
	return !r.IsTemporary() || r.Schema == c.TemporarySchema
}

// IsTemporary reports whether the relation ends with its connection.
func (r *Relation) IsTemporary() bool { return strings.HasPrefix(r.Schema, TemporaryAlias+"_") }

// Put adds a relation, or replaces the one with its OID, whose name may differ.
func (c *Catalog) Put(relation *Relation) {
	if former := c.ByOID(relation.OID); former != nil {
		c.Remove(former)
	}
	c.Txn.Require(schemaKey(relation.Schema))
	c.Txn.Put(relation.key(), relation)
	c.Txn.Put(oidKey(relation.OID), relation)
}

// Remove removes a relation's definition, but not its rows.
func (c *Catalog) Remove(relation *Relation) {
	c.Txn.Remove(relation.key())
	c.Txn.Remove(oidKey(relation.OID))
}

// Require makes the transaction fail to commit if another has changed the relation's definition.
func (c *Catalog) Require(oid OID) { c.Txn.Require(oidKey(oid)) }
