package command

import (
	"cmp"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

func viewKind(c *ast.CreateView) catalog.Kind {
	if c.Materialized {
		return catalog.MaterializedView
	}
	return catalog.View
}

var errNoData = sqlerr.Unsupported("WITH NO DATA").WithDetail("A materialized view is always kept current.")

func (s *Session) createView(c *ast.CreateView) error {
	switch {
	case c.NoData:
		return errNoData
	case c.Query.Emit != nil && !c.Materialized:
		return sqlerr.Unsupported("EMIT in a view that is not materialized").At(c.Query.Emit.Position()).
			WithHint("Use CREATE MATERIALIZED VIEW, or put EMIT in the query that reads the view.")
	}
	query, err := bind.Query(s.lasting(), c.Query)
	if err != nil {
		return err
	}
	columns, err := resultColumns(query.Fields(), c.Columns)
	if err != nil {
		return err
	}
	view, former, err := s.placeView(c, query)
	if view == nil {
		return err
	}
	view.Columns, view.Query = columns, &catalog.Query{Syntax: c.Query, View: view.OID, Uses: query.Uses, Zone: s.Context.Zone}
	rest, err := setOptions(view, c.Options)
	if err == nil {
		err = refuseOptions(rest)
	}
	if err == nil && former != nil {
		err = s.succeed(view, former)
	}
	if err != nil {
		return err
	}
	s.Catalog.LeanOnUses(view.Query)
	root, err := s.putRestarted(view)
	if err != nil {
		return err
	}
	if s.showPlan(root); c.Materialized && len(c.Query.OrderBy) > 0 {
		s.notice("a materialized view does not keep its rows in order; use ORDER BY in the queries that read it")
	}
	if former == nil {
		return nil
	}
	s.warnOfLostHistory(view)
	return s.restartReaders(view)
}

// placeView returns the start of a view's definition, or nil if it is to be skipped, and the view that it replaces, if any.
func (s *Session) placeView(c *ast.CreateView, query *bind.Bound) (view, former *catalog.Relation, err error) {
	temporary := c.Temporary
	for _, use := range query.Uses {
		if !temporary && s.Catalog.ByOID(use.Relation).IsTemporary() {
			if temporary = true; !c.Materialized {
				s.notice("view %q will be a temporary view", c.Name.Name)
			}
		}
	}
	if c.Materialized && (temporary || c.Name.Schema == catalog.TemporaryAlias) {
		return nil, nil, sqlerr.New(sqlerr.FeatureNotSupported, "materialized views must not be temporary, nor use temporary tables or views")
	}
	schema, err := s.schemaFor(c.Name, temporary)
	if err != nil {
		return nil, nil, err
	}
	if former = s.Catalog.Get(schema, c.Name.Name); former == nil || !c.OrReplace {
		view, err = s.newRelation(viewKind(c), c.Name, temporary, c.IfNotExists)
		return view, nil, err
	}
	if former.Kind != viewKind(c) {
		return nil, nil, errNotA(viewKind(c), former)
	}
	if err := cmp.Or(s.checkOwns(former), s.Catalog.CheckSchema(schema, catalog.Create)); err != nil {
		return nil, nil, err
	}
	return former.Clone(), former, nil
}

// succeed fits a view's new definition into the place of its former one.
func (s *Session) succeed(view, former *catalog.Relation) error {
	s.Catalog.Shake(view.OID)
	readers := readersOf(s.Catalog, former)
	if view.Reads(view.OID, 0) || slices.ContainsFunc(readers, func(r *catalog.Relation) bool { return view.Reads(r.OID, 0) }) {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "%s %q would depend on itself", view.Kind, view.Name)
	}
	for i, old := range former.Columns {
		if err := s.checkSuccessor(view, i, old, readers); err != nil {
			return err
		}
		if view.ColumnIndex(old.Name) < 0 {
			view.LastDropped = max(view.LastDropped, old.Number)
			indexes, err := indexesOn(s.Catalog, former, old.Name)
			if err != nil {
				return err
			}
			for _, index := range indexes {
				s.Catalog.Remove(index)
			}
		}
	}
	last := lastNumber(former)
	for i := range view.Columns {
		column := &view.Columns[i]
		if old := former.ColumnIndex(column.Name); old >= 0 {
			column.Number, column.Comment = former.Columns[old].Number, former.Columns[old].Comment
		} else {
			last++
			column.Number = last
		}
	}
	return nil
}

// checkSuccessor refuses to lose or change a column. A plain view must keep each in its place,
// as in PostgreSQL; a materialized one need only keep those that other views read.
func (s *Session) checkSuccessor(view *catalog.Relation, place int, old catalog.Column, readers []*catalog.Relation) error {
	reader := slices.IndexFunc(readers, func(r *catalog.Relation) bool { return r.Reads(view.OID, old.Number) })
	i := view.ColumnIndex(old.Name)
	var problem *sqlerr.Error
	switch isFree := isMaterialized(view) && reader < 0; {
	case isFree:
		return nil
	case isMaterialized(view) && i < 0, !isMaterialized(view) && len(view.Columns) <= place:
		problem = sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop columns from view")
	case !isMaterialized(view) && i != place:
		problem = sqlerr.New(sqlerr.InvalidTableDefinition, "cannot change name of view column %q to %q", old.Name, view.Columns[place].Name)
	case view.Columns[i].Type.Equal(old.Type):
		return nil
	// The precision of a computed numeric is FlowSQL's own finding, which matters only to those that rely on it.
	case reader < 0 && old.Type.Kind == vector.Numeric && view.Columns[i].Type.Kind == vector.Numeric:
		return nil
	default:
		problem = sqlerr.New(sqlerr.InvalidTableDefinition, "cannot change data type of view column %q from %s to %s", old.Name, old.Type, view.Columns[i].Type)
	}
	if reader >= 0 {
		return problem.WithDetail("%s depends on column %q", describe(s.Catalog, readers[reader]), old.Name)
	}
	return problem
}

// refresh reads a materialized view's files again, or restarts one that has failed. Any other is current already.
func (s *Session) refresh(c *ast.Refresh) error {
	if c.NoData {
		return errNoData
	}
	view, err := s.existingOf(catalog.MaterializedView, c.Name)
	if err != nil {
		return err
	}
	env := s.lasting()
	env.Needs = new([]catalog.Need)
	query, err := bind.View(env, view.Query)
	if err == nil {
		err = s.Catalog.CheckNeeds(s.Catalog.User, *env.Needs)
	}
	if err != nil {
		return unplaced(err)
	}
	readsOutside := false
	query.Root.Walk(func(node *plan.Node) {
		read, isRead := node.Op.(*plan.Read)
		readsOutside = readsOutside || isRead && read.Relation.Storage == 0
	})
	if !readsOutside && (s.HasFailed == nil || !s.HasFailed(view)) {
		s.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "materialized view %q is kept current, so it was not computed again", view.Name).
			WithHint("To start it anew, with its side inputs and joined tables as they are now, use CREATE OR REPLACE MATERIALIZED VIEW."))
		return nil
	}
	if !slices.EqualFunc(query.Fields(), view.Columns, func(f vector.Field, c catalog.Column) bool { return f.Type.Equal(c.Type) }) {
		return sqlerr.New(sqlerr.DatatypeMismatch, "the files that %q reads no longer have the same columns", view.Name).
			WithHint("Use CREATE OR REPLACE MATERIALIZED VIEW.")
	}
	return s.restart(view.Clone())
}
