package pgcatalog

import (
	"fmt"
	"math"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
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
		c, kind := r.Counter, sequenceKind(r.Counter).Type().OID()
		entry := row{
			"seqtypid": kind, "data_type": kind,
			"seqrelid": r.OID, "seqstart": c.Start, "seqincrement": c.Increment, "seqmin": c.Min, "seqmax": c.Max, "seqcycle": c.Cycle,
			"schemaname": r.Schema, "sequencename": r.Name, "sequenceowner": s.owner(r),
			"start_value": c.Start, "increment_by": c.Increment, "min_value": c.Min, "max_value": c.Max, "cycle": c.Cycle,
		}
		if last, isUsed := c.Last(); isUsed && s.mayUse(r) {
			entry["last_value"] = last
		}
		add(entry)
	}
}

// sequenceKind tells a sequence's type by its limits, which are all that is kept of it.
func sequenceKind(c *catalog.Counter) vector.Kind {
	switch max(c.Max, -(c.Min + 1)) {
	case math.MaxInt16:
		return vector.Int2
	case math.MaxInt32:
		return vector.Int4
	}
	return vector.Int8
}

func listZones(_ *Session, add func(row)) {
	now := time.Now()
	for _, name := range datetime.ZoneNames() {
		if zone, err := datetime.LoadZone(name); err == nil {
			abbreviation, offset := now.In(zone).Zone()
			add(row{"name": name, "abbrev": abbreviation, "utc_offset": fmt.Sprint(offset, " seconds"), "is_dst": now.In(zone).IsDST()})
		}
	}
}

func listDatabases(s *Session, add func(row)) {
	add(row{"oid": databaseOID, "datname": catalog.DatabaseName, "datacl": s.accessList(s.Catalog.Database())})
}

func listTablespaces(_ *Session, add func(row)) { add(row{"oid": 1663, "spcname": "pg_default"}) }

func listLanguages(_ *Session, add func(row)) {
	add(row{"oid": 12, "lanname": "internal"})
	add(row{"oid": sqlLanguage, "lanname": "sql", "lanpltrusted": true})
}

func listCollations(_ *Session, add func(row)) {
	add(row{"oid": defaultCollation, "collname": "default", "collprovider": "d"})
	add(row{"oid": 950, "collname": "C", "collcollate": "C", "collctype": "C"})
	add(row{"oid": 951, "collname": "POSIX", "collcollate": "POSIX", "collctype": "POSIX"})
}
