package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

var indexMethods = []string{"btree", "hash", "gin", "gist", "spgist", "brin"}

// createIndex records an index. Only a unique one is built, as one of its table's keys.
func (s *Session) createIndex(c *ast.CreateIndex) error {
	table, err := s.ownRelation(c.Table)
	if err != nil {
		return err
	}
	if err := s.Catalog.CheckSchema(table.Schema, catalog.Create); err != nil {
		return err
	}
	switch method := cmp.Or(c.Method, "btree"); {
	case table.Storage == 0 || isSink(table):
		return sqlerr.New(sqlerr.WrongObjectType, "cannot create index on relation %q", table.Name).WithDetail("It has no stored rows.")
	case c.Unique && table.IsExternal():
		return sqlerr.Unsupported("a unique index on an external %s", table.Kind)
	case !slices.Contains(indexMethods, method):
		return sqlerr.New(sqlerr.UndefinedObject, "access method %q does not exist", method)
	case c.Unique && method != "btree":
		return sqlerr.New(sqlerr.FeatureNotSupported, "access method %q does not support unique indexes", method)
	}
	if c, err = s.checkedIndex(table, c); err != nil {
		return err
	}
	var names []string
	for _, key := range c.Keys {
		names = append(names, keyName(key))
	}
	name := cmp.Or(c.Name, s.freeName(table, append(names, c.Include...), "idx"))
	if s.Catalog.Get(table.Schema, name) != nil {
		return s.skipIf(c.IfNotExists, errExists(name))
	}
	index := &catalog.Relation{OID: s.NewOID(), Name: name}
	s.Catalog.Lean(index.OID, table.OID)
	s.putIndex(index, table, c)
	if !c.Unique {
		return nil
	}
	key, err := uniqueKey(table, c, name)
	if err != nil {
		return err
	}
	table = table.Clone()
	if err := s.addKey(table, key); err != nil {
		return err
	}
	s.Catalog.Put(table)
	return nil
}

// checkedIndex returns a copy of a statement whose expressions make sense over the table, and are as the catalog keeps them.
func (s *Session) checkedIndex(table *catalog.Relation, c *ast.CreateIndex) (*ast.CreateIndex, error) {
	c = new(*c)
	c.Keys = slices.Clone(c.Keys)
	if c.Where != nil {
		c.Where = new(*c.Where)
	}
	for _, e := range expressionsOf(c) {
		to := vector.Unknown.Type()
		if e == c.Where {
			to = vector.Bool.Type()
		}
		value, err := bind.RowExpr(s.lasting(), table, e.Expr, to, "index expression")
		if err != nil {
			return nil, err
		}
		if value.Volatility() != function.Immutable {
			return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "functions in index expression must be marked IMMUTABLE")
		}
		if err := checkIndexable(value.Type); err != nil {
			return nil, err
		}
		stored, err := overColumns(table, e)
		if err != nil {
			return nil, err
		}
		*e = *stored
	}
	for _, name := range c.Include {
		if _, err := columnOf(table, name); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func expressionsOf(c *ast.CreateIndex) (list []*ast.StoredExpr) {
	for i := range c.Keys {
		list = append(list, &c.Keys[i].StoredExpr)
	}
	if c.Where != nil {
		list = append(list, c.Where)
	}
	return list
}

func keyName(key ast.IndexKey) string {
	switch e := key.Expr.(type) {
	case *ast.ColumnRef:
		return e.Parts[0]
	case *ast.Call:
		return e.Name
	}
	return "expr"
}

func columnKey(name string) ast.IndexKey {
	return ast.IndexKey{StoredExpr: ast.StoredExpr{Expr: &ast.ColumnRef{Parts: []string{name}}, Text: sql.QuoteName(name)}}
}

func uniqueKey(table *catalog.Relation, c *ast.CreateIndex, name string) (catalog.Key, error) {
	key := catalog.Key{Name: name, IndexOnly: true}
	switch {
	case isMaterialized(table):
		return key, sqlerr.Unsupported("a unique index on a materialized view")
	case c.NullsNotDistinct:
		return key, errNullsNotDistinct
	case c.Where != nil:
		return key, sqlerr.Unsupported("a partial unique index").WithHint("Index a generated column that is NULL where the condition fails.")
	}
	for _, part := range c.Keys {
		ref, isColumn := part.Expr.(*ast.ColumnRef)
		if !isColumn {
			return key, sqlerr.Unsupported("a unique index on an expression").WithHint("Index a generated column that holds the expression.")
		}
		key.Columns = append(key.Columns, table.ColumnIndex(ref.Parts[0]))
	}
	return key, nil
}

// putIndex completes and stores an index's definition, given its OID and name.
func (s *Session) putIndex(index, table *catalog.Relation, c *ast.CreateIndex) {
	var text strings.Builder
	write := func(when bool, parts ...string) {
		if when {
			text.WriteString(strings.Join(parts, ""))
		}
	}
	write(true, "CREATE ")
	write(c.Unique, "UNIQUE ")
	fmt.Fprintf(&text, "INDEX %s ON %s USING %s (", sql.QuoteName(index.Name), qualified(table), cmp.Or(c.Method, "btree"))
	for i, key := range c.Keys {
		write(i > 0, ", ")
		write(true, key.Text)
		write(key.Desc, " DESC")
		write(key.NullsFirst && !key.Desc, " NULLS FIRST")
		write(!key.NullsFirst && key.Desc, " NULLS LAST")
	}
	write(true, ")")
	write(c.Include != nil, " INCLUDE (", quoteList(c.Include), ")")
	if c.Where != nil {
		write(true, " WHERE ", c.Where.Text)
	}
	index.Kind, index.Schema, index.Owner, index.Definition = catalog.Index, table.Schema, table.OID, text.String()
	index.Access.Role = table.Access.Role
	s.Catalog.Put(index)
}

func parseIndex(index *catalog.Relation) (*ast.CreateIndex, error) {
	statements, err := sql.Parse(index.Definition)
	if err != nil {
		return nil, unplaced(err)
	}
	return statements[0].(*ast.CreateIndex), nil
}

// restateIndex stores an index anew under a name, after its table has moved or one of its columns has been renamed.
func (s *Session) restateIndex(index, table *catalog.Relation, name, fromColumn, toColumn string) error {
	c, err := parseIndex(index)
	if err != nil {
		return err
	}
	for _, e := range expressionsOf(c) {
		renamed, err := withColumnRenamed(e, fromColumn, toColumn)
		if err != nil {
			return err
		}
		*e = *renamed
	}
	if i := slices.Index(c.Include, fromColumn); i >= 0 {
		c.Include[i] = toColumn
	}
	index = index.Clone()
	index.Name = name
	s.putIndex(index, table, c)
	return nil
}

// indexesOn returns a table's indexes that mention a column.
func indexesOn(cat *catalog.Catalog, table *catalog.Relation, column string) (found []*catalog.Relation, err error) {
	for _, index := range owned(cat, table, catalog.Index) {
		c, err := parseIndex(index)
		if err != nil {
			return nil, err
		}
		if slices.Contains(c.Include, column) || slices.ContainsFunc(expressionsOf(c), func(e *ast.StoredExpr) bool { return mentions(e, column) }) {
			found = append(found, index)
		}
	}
	return found, nil
}

// owned returns a table's indexes or sequences.
func owned(cat *catalog.Catalog, table *catalog.Relation, kind catalog.Kind) []*catalog.Relation {
	return slices.DeleteFunc(cat.Relations(), func(r *catalog.Relation) bool { return r.Owner != table.OID || r.Kind != kind })
}
