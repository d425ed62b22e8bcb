package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

func (s *Session) drop(c *ast.Drop) error {
	if c.Kind == ast.SchemaObject {
		return s.dropSchemas(c)
	}
	d := newDemolition(s.Catalog)
	for _, name := range c.Names {
		r, err := s.droppable(kindOf(c.Kind), name, c.IfExists)
		if err != nil {
			return err
		}
		if r != nil {
			d.add(r)
		}
	}
	return s.demolishNamed(d, c.Cascade)
}

// demolishNamed is demolish, for what a DROP has named.
func (s *Session) demolishNamed(d *demolition, cascade bool) error {
	if len(d.doomed) == 0 {
		return nil
	}
	what := describe(s.Catalog, d.doomed[0])
	if len(d.doomed) > 1 {
		what = "desired object(s)"
	}
	return s.demolish(d, what, cascade)
}

// checkMayDrop refuses a user who owns neither a definition nor its schema.
func (s *Session) checkMayDrop(r *catalog.Relation) error {
	if s.Catalog.Schema(r.Schema).Access.IsOwnedBy(s.Catalog.User) {
		return nil
	}
	return s.checkOwns(r)
}

// droppable returns the relation that DROP names, or nil if it is missing and may be.
func (s *Session) droppable(kind catalog.Kind, name ast.Name, ifExists bool) (*catalog.Relation, error) {
	r, err := s.existing(name)
	if sqlerr.Is(err, sqlerr.UndefinedTable) {
		missing := sqlerr.New(sqlerr.UndefinedTable, "%s %q does not exist", kind, name.Name)
		if missing.Hint = sqlerr.From(err).Hint; kind == catalog.Index {
			missing.Code = sqlerr.UndefinedObject
		}
		return nil, s.skipIf(ifExists, missing)
	}
	if err != nil {
		return nil, err
	}
	if r.Kind != kind {
		return nil, errNotA(kind, r).WithHint("Use DROP %s to remove %s.", keywordOf(r.Kind), withArticle(r.Kind))
	}
	if err := s.checkMayDrop(r); err != nil {
		return nil, err
	}
	if r.Owner == 0 {
		return r, nil
	}
	owner, part := s.Catalog.ByOID(r.Owner), ""
	if i := slices.IndexFunc(owner.Columns, func(c catalog.Column) bool { return c.Sequence == r.OID && isIdentity(&c) }); i >= 0 {
		part = describeColumn(s.Catalog, owner, owner.Columns[i].Name)
	} else if kind == catalog.Index && hasKeyConstraint(owner, r.Name) {
		part = fmt.Sprintf("constraint %s on %s", sql.QuoteName(r.Name), describe(s.Catalog, owner))
	} else {
		return r, nil
	}
	return nil, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because %s requires it", describe(s.Catalog, r), part).
		WithHint("You can drop %s instead.", part)
}

func (s *Session) dropSchemas(c *ast.Drop) error {
	for _, name := range c.Names {
		if _, problem := s.ownSchema(name.Name); problem != nil {
			if err := s.skipIf(c.IfExists && problem.Code == sqlerr.InvalidSchemaName, problem); err != nil {
				return err
			}
			continue
		}
		d, what := newDemolition(s.Catalog), "schema "+sql.QuoteName(name.Name)
		for _, r := range relationsIn(s.Catalog, name.Name) {
			if r.Owner == 0 {
				d.cascadeTo(r, what)
			}
		}
		if err := s.demolish(d, what, c.Cascade); err != nil {
			return err
		}
		removeSchema(s.Catalog, name.Name)
	}
	return nil
}

// demolish drops what has been doomed, unless that would take other things with it and CASCADE is not given.
func (s *Session) demolish(d *demolition, what string, cascade bool) error {
	d.spread()
	var lines []string
	for _, loss := range d.losses {
		if cascade {
			lines = append(lines, "drop cascades to "+loss.what)
		} else {
			lines = append(lines, loss.what+" depends on "+loss.cause)
		}
	}
	switch detail := strings.Join(lines, "\n"); {
	case len(lines) == 0:
	case !cascade:
		return errDependents(what, detail)
	case len(lines) == 1:
		s.notice("%s", detail)
	default:
		s.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "drop cascades to %d other objects", len(lines)).WithDetail("%s", detail))
	}
	d.carryOut()
	return nil
}

func errDependents(what, detail string) error {
	return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because other objects depend on it", what).
		WithDetail("%s", detail).WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
}

// demolition works out all that goes when some relations do.
type demolition struct {
	cat      *catalog.Catalog
	doomed   []*catalog.Relation
	isDoomed map[catalog.OID]bool
	defaults []columnID // Those that draw from a doomed sequence.
	losses   []loss     // What goes only by CASCADE.
}

type columnID struct {
	table catalog.OID
	name  string
}

type loss struct{ what, cause string }

func newDemolition(cat *catalog.Catalog) *demolition {
	return &demolition{cat: cat, isDoomed: map[catalog.OID]bool{}}
}

func (d *demolition) add(r *catalog.Relation) {
	if !d.isDoomed[r.OID] {
		d.isDoomed[r.OID], d.doomed = true, append(d.doomed, r)
	}
}

func (d *demolition) cascadeTo(r *catalog.Relation, cause string) {
	if !d.isDoomed[r.OID] {
		d.add(r)
		d.losses = append(d.losses, loss{describe(d.cat, r), cause})
	}
}

// spread dooms all that depends on what is doomed.
func (d *demolition) spread() {
	all := d.cat.Definitions()
	for i := 0; i < len(d.doomed); i++ {
		gone := d.doomed[i]
		for _, r := range all {
			switch {
			case r.Owner == gone.OID:
				d.add(r)
			case r.Reads(gone.OID, 0):
				d.cascadeTo(r, describe(d.cat, gone))
			case gone.Kind == catalog.Sequence && !d.isDoomed[r.OID]:
				d.findDefaults(r, gone)
			}
		}
	}
}

func (d *demolition) findDefaults(table, sequence *catalog.Relation) {
	for i := range table.Columns {
		if column := &table.Columns[i]; drawsFrom(d.cat, column, sequence.OID) {
			d.defaults = append(d.defaults, columnID{table.OID, column.Name})
			d.losses = append(d.losses, loss{"default value for " + describeColumn(d.cat, table, column.Name), describe(d.cat, sequence)})
		}
	}
}

func (d *demolition) carryOut() {
	for _, id := range d.defaults {
		table := d.cat.ByOID(id.table).Clone()
		column := &table.Columns[table.ColumnIndex(id.name)]
		column.Default, column.Sequence, column.Identity = nil, 0, ast.NoIdentity
		d.cat.Put(table)
	}
	for _, r := range d.doomed {
		if r.Kind == catalog.Index && !d.isDoomed[r.Owner] {
			table := d.cat.ByOID(r.Owner).Clone()
			if i := keyIndex(table, r.Name); i >= 0 {
				removeKey(d.cat, table, i)
				d.cat.Put(table)
			}
		}
		if r.Storage != 0 {
			d.cat.Txn.Drop(r.Storage)
		}
		d.cat.Shake(r.OID)
		d.cat.Remove(r)
	}
}

func describe(cat *catalog.Catalog, r *catalog.Relation) string {
	return string(r.Kind) + " " + shown(cat, r)
}

func describeColumn(cat *catalog.Catalog, r *catalog.Relation, column string) string {
	return "column " + sql.QuoteName(column) + " of " + describe(cat, r)
}
