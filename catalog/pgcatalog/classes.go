package pgcatalog

import (
	"cmp"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

// relationKinds has pg_class.relkind. A stream passes for a table, since tools show no kind that they don't know.
var relationKinds = map[catalog.Kind]string{
	catalog.Table: "r", catalog.Stream: "r", catalog.View: "v", catalog.MaterializedView: "m", catalog.Index: "i", catalog.Sequence: "S",
}

var fixedSchemas = map[string]int64{catalog.PostgresSchema: 11, catalog.PublicSchema: 2200, catalog.StandardSchema: 13000, catalog.SystemSchema: 13001}

func schemaOID(name string) int64 { return cmp.Or(fixedSchemas[name], derivedOID("schema", name)) }

// schemas returns those that the connection can see.
func (s *Session) schemas() []*catalog.Schema {
	all := []*catalog.Schema{{Name: catalog.PostgresSchema}, {Name: catalog.StandardSchema}, {Name: catalog.SystemSchema}}
	for _, schema := range s.Catalog.Schemas() {
		if s.Catalog.IsVisible(&catalog.Relation{Schema: schema.Name}) {
			all = append(all, schema)
		}
	}
	return all
}

func listSchemas(s *Session, add func(row)) {
	for _, schema := range s.schemas() {
		add(row{"oid": schemaOID(schema.Name), "nspname": schema.Name, "nspowner": schema.Access.OwnerOID(), "nspacl": s.schemaGrants(schema)})
	}
}

// relationWith returns the relation with an OID, or nil.
func (s *Session) relationWith(oid int64) *catalog.Relation {
	if r := s.Catalog.ByOID(catalog.OID(oid)); r != nil && int64(r.OID) == oid && r.Kind != catalog.Function && s.Catalog.IsVisible(r) {
		return r
	}
	return nil
}

func (s *Session) relationsOf(kinds ...catalog.Kind) []*catalog.Relation {
	return slices.DeleteFunc(slices.Clone(s.allRelations()), func(r *catalog.Relation) bool { return !slices.Contains(kinds, r.Kind) })
}

// rowCount returns -1, as PostgreSQL does, where it is not known.
func (s *Session) rowCount(r *catalog.Relation) int64 {
	if r.Storage == 0 {
		return -1
	}
	return s.Catalog.Txn.Count(r.Storage)
}

func listClasses(s *Session, add func(row)) {
	for _, r := range s.allRelations() {
		class := row{
			"oid": r.OID, "relname": r.Name, "relnamespace": schemaOID(r.Schema), "relkind": relationKinds[r.Kind],
			"relowner": r.Access.OwnerOID(), "relacl": s.grants(r), "relam": s.accessMethod(r), "reltuples": s.rowCount(r),
			"relhasindex": s.hasIndex(r), "relnatts": len(s.columnsOf(r)), "relchecks": len(r.Checks), "relhasrules": r.Query != nil,
		}
		if r.IsTemporary() {
			class["relpersistence"] = "t"
		}
		if r.Source != nil || r.Kind == catalog.View || r.Kind == catalog.Index {
			class["relreplident"] = "n"
		}
		add(class)
	}
}

// accessMethods are in pg_am. Those that PostgreSQL lacks tell psql's user what a "table" really is.
var accessMethods = []struct {
	oid        int64
	name, kind string
}{
	{heapOID, "heap", "t"}, {streamOID, "stream", "t"}, {externalOID, "external", "t"},
	{403, "btree", "i"}, {405, "hash", "i"}, {783, "gist", "i"}, {2742, "gin", "i"}, {3580, "brin", "i"}, {4000, "spgist", "i"},
}

const streamOID, externalOID = 13002, 13003

func listAccessMethods(_ *Session, add func(row)) {
	for _, method := range accessMethods {
		add(row{"oid": method.oid, "amname": method.name, "amtype": method.kind})
	}
}

func (s *Session) accessMethod(r *catalog.Relation) int64 {
	switch {
	case r.Kind == catalog.Stream:
		return streamOID
	case r.Storage != 0:
		return heapOID
	case r.Source != nil:
		return externalOID
	case r.Kind == catalog.Index:
		name := cmp.Or(s.indexOf(r).Method, "btree")
		for _, method := range accessMethods {
			if method.name == name {
				return method.oid
			}
		}
	}
	return 0
}

// columnsOf returns a relation's columns, or those that PostgreSQL shows for an index.
func (s *Session) columnsOf(r *catalog.Relation) []catalog.Column {
	if r.Kind != catalog.Index {
		return r.Columns
	}
	index := s.indexOf(r)
	columns := make([]catalog.Column, len(index.columns))
	for i, at := range index.columns {
		if columns[i] = (catalog.Column{Name: "expr", Type: vector.Text.Type(), Number: i + 1}); at >= 0 {
			columns[i].Name, columns[i].Type = index.table.Columns[at].Name, index.table.Columns[at].Type
		}
	}
	return columns
}

var identityCodes = map[ast.Identity]string{ast.IdentityAlways: "a", ast.IdentityByDefault: "d"}

func listAttributes(s *Session, add func(row)) {
	for _, r := range s.allRelations() {
		for _, column := range s.columnsOf(r) {
			t := describeType(column.Type)
			attribute := row{
				"attrelid": r.OID, "attname": column.Name, "attnum": column.Number, "atttypid": t.oid, "atttypmod": column.Type.Modifier(),
				"attlen": t.size, "attbyval": t.isByValue(), "attalign": t.alignment(), "attstorage": t.storage(), "attcollation": t.collation(),
				"attnotnull": column.NotNull, "atthasdef": s.defaultOf(column) != "", "attidentity": identityCodes[column.Identity],
			}
			if column.Type.Kind == vector.Array {
				attribute["attndims"] = 1
			}
			if column.Generated != nil {
				attribute["attgenerated"] = "s"
			}
			add(attribute)
		}
	}
}

// defaultOf returns a column's default or generating expression as SQL, or "".
func (s *Session) defaultOf(column catalog.Column) string {
	switch sequence := s.Catalog.ByOID(column.Sequence); {
	case column.Generated != nil:
		return column.Generated.Text
	case identityCodes[column.Identity] != "":
	case sequence != nil:
		// Tools know a serial column by this spelling.
		return "nextval(" + sql.QuoteString(s.shownName(sequence)) + "::regclass)"
	case column.Default != nil:
		return column.Default.Text
	}
	return ""
}

// listDefaults keeps expressions as text, where PostgreSQL has a tree that pg_get_expr prints.
func listDefaults(s *Session, add func(row)) {
	for _, r := range s.allRelations() {
		for _, column := range r.Columns {
			if text := s.defaultOf(column); text != "" {
				add(row{"oid": derivedOID("default", r.OID, column.Number), "adrelid": r.OID, "adnum": column.Number, "adbin": text})
			}
		}
	}
}

// shownName returns a relation's name, with its schema unless the search path finds it without.
func (s *Session) shownName(r *catalog.Relation) string {
	if s.isOnPath(r) {
		return sql.QuoteName(r.Name)
	}
	return qualifiedName(r)
}

func qualifiedName(r *catalog.Relation) string {
	return sql.QuoteName(r.Schema) + "." + sql.QuoteName(r.Name)
}

func (s *Session) isOnPath(r *catalog.Relation) bool {
	found := s.Catalog.Find(ast.Name{Name: r.Name})
	return found != nil && found.OID == r.OID
}

func listDescriptions(s *Session, add func(row)) {
	describe := func(class, object int64, part int, comment string) {
		if comment != "" {
			add(row{"classoid": class, "objoid": object, "objsubid": part, "description": comment})
		}
	}
	for _, schema := range s.schemas() {
		describe(schemaCatalog, schemaOID(schema.Name), 0, schema.Comment)
	}
	for _, r := range s.allRelations() {
		describe(classCatalog, int64(r.OID), 0, r.Comment)
		for _, column := range r.Columns {
			describe(classCatalog, int64(r.OID), column.Number, column.Comment)
		}
	}
	for _, c := range s.constraints() {
		describe(checksCatalog, c.oid, 0, c.comment)
	}
	for _, p := range procedures() {
		describe(procCatalog, p.oid, 0, p.summary)
	}
	for _, f := range s.Catalog.Functions() {
		describe(procCatalog, int64(f.OID), 0, f.Comment)
	}
}

// ruleOID lies between the relations' OIDs and the derived ones.
func ruleOID(view *catalog.Relation) int64 { return 1<<29 + int64(view.OID) }

func listRules(s *Session, add func(row)) {
	for _, view := range s.relationsOf(catalog.View, catalog.MaterializedView) {
		add(row{"oid": ruleOID(view), "ev_class": view.OID, "ev_action": viewDefinition(view)})
	}
}

// listDependencies has what tools follow: from a sequence or an index to its table, and from a view to what it reads.
func listDependencies(s *Session, add func(row)) {
	const ruleCatalog = 2618
	for _, r := range s.allRelations() {
		if owner := s.Catalog.ByOID(r.Owner); owner != nil {
			kind := "a"
			if slices.ContainsFunc(owner.Columns, func(c catalog.Column) bool { return c.Sequence == r.OID && identityCodes[c.Identity] != "" }) {
				kind = "i"
			}
			add(row{"classid": classCatalog, "objid": r.OID, "refclassid": classCatalog, "refobjid": r.Owner, "refobjsubid": r.OwnerColumn, "deptype": kind})
		}
		if r.Query == nil {
			continue
		}
		dependOn := func(other catalog.OID, column int, kind string) {
			add(row{"classid": ruleCatalog, "objid": ruleOID(r), "refclassid": s.catalogOf(other), "refobjid": other, "refobjsubid": column, "deptype": kind})
		}
		dependOn(r.OID, 0, "i")
		for other, columns := range columnsRead(r.Query) {
			if len(columns) == 0 {
				dependOn(other, 0, "n")
			}
			for _, column := range columns {
				dependOn(other, column, "n")
			}
		}
	}
}

// columnsRead returns the numbers of the columns that a view reads, for each relation that it names.
func columnsRead(view *catalog.Query) map[catalog.OID][]int {
	read := map[catalog.OID][]int{}
	for _, use := range view.Uses {
		columns := read[use.Relation]
		for _, column := range use.Columns {
			if column.Read && !slices.Contains(columns, column.Number) {
				columns = append(columns, column.Number)
			}
		}
		read[use.Relation] = columns
	}
	return read
}
