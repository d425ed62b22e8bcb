package pgcatalog

import (
	"github.com/flowsql/flowsql/catalog"
)

func listTables(s *Session, add func(row)) {
	for _, r := range s.relationsOf(catalog.Table, catalog.Stream) {
		add(row{"schemaname": r.Schema, "tablename": r.Name, "tableowner": s.owner(r), "hasindexes": s.hasIndex(r)})
	}
}

func viewDefinition(view *catalog.Relation) string { return " " + view.Query.Syntax.Text + ";" }

func listViews(s *Session, add func(row)) {
	for _, r := range s.relationsOf(catalog.View) {
		add(row{"schemaname": r.Schema, "viewname": r.Name, "viewowner": s.owner(r), "definition": viewDefinition(r)})
	}
}

func listMaterializedViews(s *Session, add func(row)) {
	for _, r := range s.relationsOf(catalog.MaterializedView) {
		add(row{"schemaname": r.Schema, "matviewname": r.Name, "matviewowner": s.owner(r), "hasindexes": s.hasIndex(r), "definition": viewDefinition(r)})
	}
}

func listTableStatistics(s *Session, add func(row)) {
	for _, r := range s.allRelations() {
		if r.Storage != 0 {
			add(row{"relid": r.OID, "schemaname": r.Schema, "relname": r.Name, "n_live_tup": s.rowCount(r)})
		}
	}
}

// listSequences serves pg_sequence and pg_sequences, which have no column in common.
func listSequences(s *Session, add func(row)) {
	for _, r := range s.relationsOf(catalog.Sequence) {
		c := r.Counter
		add(row{
			"seqrelid": r.OID, "seqstart": c.Start, "seqincrement": c.Increment, "seqmin": c.Min, "seqmax": c.Max, "seqcycle": c.Cycle,
			"schemaname": r.Schema, "sequencename": r.Name, "sequenceowner": s.owner(r),
			"start_value": c.Start, "increment_by": c.Increment, "min_value": c.Min, "max_value": c.Max, "cycle": c.Cycle,
		})
	}
}

func listDatabases(_ *Session, add func(row)) {
	add(row{"oid": databaseOID, "datname": catalog.DatabaseName})
}

func listTablespaces(_ *Session, add func(row)) { add(row{"oid": 1663, "spcname": "pg_default"}) }
func listLanguages(_ *Session, add func(row))   { add(row{"oid": 12, "lanname": "internal"}) }

func listCollations(_ *Session, add func(row)) {
	add(row{"oid": defaultCollation, "collname": "default", "collprovider": "d"})
	add(row{"oid": 950, "collname": "C", "collcollate": "C", "collctype": "C"})
	add(row{"oid": 951, "collname": "POSIX", "collcollate": "POSIX", "collctype": "POSIX"})
}
