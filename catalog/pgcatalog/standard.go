package pgcatalog

import (
	"maps"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

// tableTypes has the kinds that information_schema shows. As in PostgreSQL it leaves out
// materialized views, which tools add from pg_catalog and would otherwise have twice.
var tableTypes = map[catalog.Kind]string{catalog.Table: "BASE TABLE", catalog.Stream: "BASE TABLE", catalog.View: "VIEW"}

// usable returns the relations of those kinds on which the user has any privilege.
func (s *Session) usable(kinds ...catalog.Kind) []*catalog.Relation {
	return slices.DeleteFunc(s.relationsOf(kinds...), func(r *catalog.Relation) bool { return !s.mayUse(r) })
}

func (s *Session) standardTables() []*catalog.Relation {
	return s.usable(slices.Collect(maps.Keys(tableTypes))...)
}

func yesOrNo(truth bool) string {
	if truth {
		return "YES"
	}
	return "NO"
}

func listStandardSchemas(s *Session, add func(row)) {
	for _, schema := range s.schemas() {
		if s.Catalog.HeldOnSchema(s.Catalog.User, schema.Name) != 0 {
			add(row{"schema_name": schema.Name, "schema_owner": s.schemaOwner(schema)})
		}
	}
}

func listStandardTables(s *Session, add func(row)) {
	for _, r := range s.standardTables() {
		kind := tableTypes[r.Kind]
		if r.IsTemporary() && r.Kind != catalog.View {
			kind = "LOCAL TEMPORARY"
		}
		add(row{"table_schema": r.Schema, "table_name": r.Name, "table_type": kind, "is_insertable_into": yesOrNo(r.Storage != 0)})
	}
}

func listStandardViews(s *Session, add func(row)) {
	for _, r := range s.usable(catalog.View) {
		add(row{"table_schema": r.Schema, "table_name": r.Name, "view_definition": viewDefinition(r)})
	}
}

var identityWords = map[ast.Identity]string{ast.IdentityAlways: "ALWAYS", ast.IdentityByDefault: "BY DEFAULT"}

func listStandardColumns(s *Session, add func(row)) {
	for _, r := range s.standardTables() {
		for _, c := range r.Columns {
			column := row{
				"table_schema": r.Schema, "table_name": r.Name, "column_name": c.Name, "ordinal_position": c.Number, "dtd_identifier": c.Number,
				"is_nullable": yesOrNo(!c.NotNull), "data_type": c.Type.Name(), "udt_name": describeType(c.Type).name,
				"is_identity": yesOrNo(identityWords[c.Identity] != ""), "identity_generation": orNull(identityWords[c.Identity]),
				"column_default": orNull(s.defaultOf(c)), "is_generated": "NEVER", "is_updatable": yesOrNo(r.Kind == catalog.Table && r.Storage != 0),
			}
			if c.Generated != nil {
				column["column_default"], column["is_generated"], column["generation_expression"] = nil, "ALWAYS", c.Generated.Text
			}
			if sequence := s.Catalog.ByOID(c.Sequence); sequence != nil && identityWords[c.Identity] != "" {
				n := sequence.Counter
				maps.Copy(column, row{
					"identity_start": n.Start, "identity_increment": n.Increment, "identity_minimum": n.Min, "identity_maximum": n.Max, "identity_cycle": yesOrNo(n.Cycle),
				})
			}
			maps.Copy(column, precisionOf(c.Type))
			add(column)
		}
	}
}

var binaryPrecisions = map[vector.Kind]int{vector.Int2: 16, vector.Int4: 32, vector.Int8: 64, vector.Float4: 24, vector.Float8: 53}

// precisionOf returns the columns of information_schema.columns that only some types have.
func precisionOf(t vector.Type) row {
	const longest, widestCharacter = 1 << 30, 4
	switch kind := t.Kind; {
	case kind == vector.Array:
		return row{"data_type": "ARRAY"}
	case t.Alias != vector.NoAlias:
	case kind.IsInteger():
		return row{"numeric_precision": binaryPrecisions[kind], "numeric_precision_radix": 2, "numeric_scale": 0}
	case kind == vector.Float4, kind == vector.Float8:
		return row{"numeric_precision": binaryPrecisions[kind], "numeric_precision_radix": 2}
	case kind == vector.Numeric && t.Size > 0:
		return row{"numeric_precision": t.Size, "numeric_precision_radix": 10, "numeric_scale": t.Scale}
	case kind == vector.Numeric:
		return row{"numeric_precision_radix": 10}
	case kind.IsString() && t.Size > 0:
		return row{"character_maximum_length": t.Size, "character_octet_length": widestCharacter * t.Size}
	case kind.IsString():
		return row{"character_octet_length": longest}
	case kind == vector.Date, t.Size > 0:
		return row{"datetime_precision": t.Scale}
	case kind == vector.Time, kind == vector.Interval, kind.IsTimestamp():
		return row{"datetime_precision": datetime.MaxPrecision}
	}
	return nil
}

// eachConstraint passes visit the user's constraints, each with the columns that name it.
func (s *Session) eachConstraint(visit func(c constraint, names row)) {
	for _, c := range s.constraints() {
		if s.mayUse(c.table) {
			visit(c, row{"constraint_schema": c.table.Schema, "constraint_name": c.name, "table_schema": c.table.Schema, "table_name": c.table.Name})
		}
	}
}

func listStandardConstraints(s *Session, add func(row)) {
	s.eachConstraint(func(c constraint, names row) {
		if names["constraint_type"] = c.kind; c.code == "u" {
			names["nulls_distinct"] = "YES"
		}
		add(names)
	})
}

func listCheckClauses(s *Session, add func(row)) {
	s.eachConstraint(func(c constraint, names row) {
		if names["check_clause"] = "(" + c.body + ")"; c.code == "c" {
			add(names)
		}
	})
}

func listConstraintColumns(s *Session, add func(row)) {
	s.eachConstraint(func(c constraint, names row) {
		for i, at := range c.columns {
			column := maps.Clone(names)
			column["column_name"], column["ordinal_position"], column["code"] = c.table.Columns[at].Name, i+1, c.code
			add(column)
		}
	})
}

func listKeyColumns(s *Session, add func(row)) {
	listConstraintColumns(s, func(column row) {
		if column["code"] != "c" {
			add(column)
		}
	})
}

func listStandardSequences(s *Session, add func(row)) {
	for _, r := range s.usable(catalog.Sequence) {
		c, kind := r.Counter, sequenceKind(r.Counter)
		add(row{
			"data_type": kind, "numeric_precision": binaryPrecisions[kind],
			"sequence_schema": r.Schema, "sequence_name": r.Name, "start_value": c.Start, "minimum_value": c.Min,
			"maximum_value": c.Max, "increment": c.Increment, "cycle_option": yesOrNo(c.Cycle),
		})
	}
}

func listCharacterSets(_ *Session, add func(row)) {
	add(row{"character_set_name": "UTF8", "character_repertoire": "UCS", "form_of_use": "UTF8", "default_collate_catalog": catalog.DatabaseName})
}
