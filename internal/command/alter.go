package command

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

func (s *Session) alter(c *ast.Alter) error {
	if c.Kind == ast.SchemaObject {
		return s.alterSchema(c)
	}
	r, err := s.ownRelation(c.Name)
	switch {
	case sqlerr.Is(err, sqlerr.UndefinedTable):
		return s.skipIf(c.IfExists, sqlerr.From(err))
	case err != nil:
		return err
	case c.Kind != ast.TableObject && r.Kind != kindOf(c.Kind): // As in PostgreSQL, ALTER TABLE serves for all.
		return errNotA(kindOf(c.Kind), r)
	}
	// As in PostgreSQL, drops come first and constraints after the columns that they may name.
	actions := slices.Clone(c.Actions)
	slices.SortStableFunc(actions, func(a, b *ast.AlterAction) int { return passOf(a) - passOf(b) })
	for _, action := range actions {
		if err := s.alterRelation(s.Catalog.ByOID(r.OID).Clone(), action); err != nil {
			return err
		}
	}
	return nil
}

func passOf(a *ast.AlterAction) int {
	switch {
	case a.Kind == ast.DropColumn, a.Kind == ast.DropConstraint, a.Kind == ast.DropNotNull, a.Kind == ast.SetDefault && a.Expr == nil:
		return 0
	case a.Kind == ast.SetType, a.Kind == ast.AddColumn:
		return 1
	case a.Kind == ast.SetOptions: // It may need the watermark.
		return 3
	}
	return 2
}

func (s *Session) alterSchema(c *ast.Alter) error {
	schema, problem := s.ownSchema(c.Name.Name)
	if problem != nil {
		return s.skipIf(c.IfExists && problem.Code == sqlerr.InvalidSchemaName, problem)
	}
	switch action := c.Actions[0]; {
	case len(c.Actions) == 1 && action.Kind == ast.Rename:
		return s.renameSchema(schema, action.NewName)
	case len(c.Actions) == 1 && action.Kind == ast.SetOwner:
		return s.giveSchema(schema, action.NewName)
	}
	return sqlerr.New(sqlerr.SyntaxError, "ALTER SCHEMA takes only RENAME TO or OWNER TO").At(c.Actions[0].Position())
}

// alterRelation changes r, which is its own copy, and stores it.
func (s *Session) alterRelation(r *catalog.Relation, a *ast.AlterAction) error {
	switch {
	case a.Kind == ast.SetOwner:
		return s.giveRelation(r, a.NewName)
	case a.Kind == ast.Rename:
		if err := s.Catalog.CheckSchema(r.Schema, catalog.Create); err != nil {
			return err
		}
		return s.move(r, r.Schema, a.NewName)
	case a.Kind == ast.SetSchema:
		return s.setSchema(r, a.NewName)
	case a.Kind == ast.SetOptions, a.Kind == ast.ResetOptions:
		return s.alterOptions(r, a)
	case a.Kind == ast.SetWatermark:
		return s.alterWatermark(r, a.Watermark)
	case r.IsExternal():
		return sqlerr.Unsupported("changing the columns of an external %s", r.Kind).WithHint("Drop it and create it again.")
	case isSink(r):
		return sqlerr.Unsupported("changing the columns of a sink").WithHint("Use CREATE OR REPLACE SINK.")
	case a.Kind == ast.RenameColumn && r.Query != nil:
	case r.Kind != catalog.Table && r.Kind != catalog.Stream:
		return errNotA(catalog.Table, r)
	}
	switch a.Kind {
	case ast.AddColumn:
		return s.alterAddColumn(r, a)
	case ast.AddConstraint:
		return s.addConstraints(r, a.Constraints)
	case ast.DropConstraint:
		return s.dropConstraint(r, a)
	case ast.RenameConstraint:
		return s.renameConstraint(r, a.Name, a.NewName)
	}
	i, err := columnOf(r, a.Name)
	if err != nil {
		return s.skipIf(a.IfExists, sqlerr.From(err))
	}
	return s.alterColumn(r, i, a)
}

// addConstraints adds constraints to a table that may have rows.
func (s *Session) addConstraints(table *catalog.Relation, constraints []*ast.Constraint) error {
	for _, c := range withoutRepeatedKeys(constraints) {
		before := table.Clone()
		if err := s.addConstraint(table, c); err != nil {
			return err
		}
		// Older checks may be NOT VALID, so only the new one is tried.
		added := table.Clone()
		added.Checks = slices.DeleteFunc(added.Checks, func(check catalog.Check) bool { return checkIndex(before, check.Name) >= 0 })
		if !c.NotValid && c.Kind != ast.Unique {
			if err := s.checkRows(added); err != nil {
				return err
			}
		}
	}
	s.Catalog.Put(table)
	return nil
}

func (s *Session) dropConstraint(table *catalog.Relation, a *ast.AlterAction) error {
	if !hasConstraint(table, a.Name) {
		return s.skipIf(a.IfExists, errNoConstraint(table, a.Name))
	}
	if i := checkIndex(table, a.Name); i >= 0 {
		table.Checks = slices.Delete(table.Checks, i, i+1)
		s.Catalog.Put(table)
		return nil
	}
	wasPrimary := table.Keys[keyIndex(table, a.Name)].Primary
	d := newDemolition(s.Catalog)
	d.add(s.Catalog.Get(table.Schema, a.Name))
	if wasPrimary {
		s.findKeyUsers(d, table, a.Name)
	}
	return s.demolish(d, "constraint "+sql.QuoteName(a.Name)+" on "+describe(s.Catalog, table), a.Cascade)
}

// findKeyUsers dooms the views that group by a primary key and so may read the table's other columns.
func (s *Session) findKeyUsers(d *demolition, table *catalog.Relation, key string) {
	s.Catalog.Shake(table.OID)
	keyless := table.Clone()
	keyless.Keys[keyIndex(table, key)].Primary = false
	s.Catalog.Put(keyless)
	for _, view := range s.Catalog.Definitions() {
		if view.Reads(table.OID, 0) {
			if err := bind.Recheck(s.lasting(), view); sqlerr.Is(err, sqlerr.GroupingError) {
				d.cascadeTo(view, "constraint "+sql.QuoteName(key)+" on "+describe(s.Catalog, table))
			}
		}
	}
}

func (s *Session) renameConstraint(table *catalog.Relation, from, to string) error {
	switch {
	case !hasConstraint(table, from):
		return errNoConstraint(table, from)
	case checkIndex(table, from) < 0:
		return s.move(s.Catalog.Get(table.Schema, from), table.Schema, to)
	case hasConstraint(table, to):
		return errConstraintExists(table, to)
	}
	table.Checks[checkIndex(table, from)].Name = to
	sortChecks(table)
	s.Catalog.Put(table)
	return nil
}
