package command

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

func (s *Session) setSchema(r *catalog.Relation, schema string) error {
	switch {
	case r.IsTemporary() || schema == catalog.TemporaryAlias:
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	case r.Owner != 0:
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot move an owned %s into another schema", r.Kind).WithHint("Move its table.")
	case r.Schema == schema:
		return nil
	}
	if _, err := s.existingSchema(schema); err != nil {
		return err
	}
	if err := s.Catalog.CheckSchema(schema, catalog.Create); err != nil {
		return err
	}
	return s.move(r, schema, r.Name)
}

// move gives a relation another name or schema. What it owns stays in its schema.
func (s *Session) move(r *catalog.Relation, schema, name string) error {
	if r.Kind != catalog.Function && s.Catalog.Get(schema, name) != nil {
		return errExists(name)
	}
	moved := r.Clone()
	moved.Schema, moved.Name = schema, name
	s.Catalog.LeanOnSchema(moved)
	switch r.Kind {
	case catalog.Index:
		return s.moveIndex(r, name)
	case catalog.Sequence:
		return s.moveSequence(moved)
	}
	s.Catalog.Shake(r.OID)
	s.Catalog.Put(moved)
	for _, part := range append(owned(s.Catalog, r, catalog.Index), owned(s.Catalog, r, catalog.Sequence)...) {
		var err error
		if part.Schema != schema {
			err = s.move(part, schema, part.Name)
		} else if part.Kind == catalog.Index {
			err = s.moveIndex(part, part.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// moveIndex puts an index beside its table, and renames its key along with it.
func (s *Session) moveIndex(index *catalog.Relation, name string) error {
	table := s.Catalog.ByOID(index.Owner).Clone()
	if i := keyIndex(table, index.Name); i >= 0 && name != index.Name {
		if !table.Keys[i].IndexOnly && hasConstraint(table, name) {
			return errConstraintExists(table, name)
		}
		table.Keys[i].Name = name
		s.Catalog.Put(table)
	}
	return s.restateIndex(index, table, name, "", "")
}

// moveSequence stores a sequence under its new name, and rewrites the defaults that show the old one.
func (s *Session) moveSequence(sequence *catalog.Relation) error {
	next, err := nextValueOf(sequence)
	if err != nil {
		return err
	}
	for _, table := range s.Catalog.Relations() {
		for i := range table.Columns {
			column := &table.Columns[i]
			if column.Default == nil || !drawsFrom(s.Catalog, column, sequence.OID) {
				continue
			}
			if column.Sequence == 0 {
				return sqlerr.Unsupported("renaming or moving a sequence that is named within the default of %s", describeColumn(s.Catalog, table, column.Name))
			}
			table = table.Clone()
			table.Columns[i].Default = next
			s.Catalog.Put(table)
		}
	}
	s.Catalog.Shake(sequence.OID)
	s.Catalog.Put(sequence)
	return nil
}
