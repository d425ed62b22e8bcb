package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// objectFunctions describe the objects of the catalog. Most give NULL for an OID that is not one's.
func objectFunctions() []function.Function {
	size := define("pg_relation_size", "Returns the bytes that a relation's rows take.", relationSize, "regclass -> int8", "regclass text -> int8")
	size.Aliases = []string{"pg_table_size", "pg_total_relation_size"}
	absent := define("pg_get_triggerdef", "Returns NULL, as FlowSQL has no such objects.", always(nil), "oid -> text", "oid bool -> text")
	absent.Aliases = []string{"pg_get_partkeydef", "pg_get_statisticsobjdef", "pg_get_statisticsobjdef_columns"}
	onPath := define("pg_type_is_visible", "Returns true, since all such objects are in `pg_catalog`.", always(true), "oid -> bool")
	onPath.Aliases = []string{
		"pg_collation_is_visible", "pg_operator_is_visible", "pg_conversion_is_visible", "pg_statistics_obj_is_visible",
		"pg_opclass_is_visible", "pg_opfamily_is_visible", "pg_ts_config_is_visible",
	}
	return []function.Function{
		define("format_type", "Spells a type, with its modifier.", func(c call) (any, error) {
			if c.arg(1) == nil {
				return formatType(c.number(0), -1), nil
			}
			return formatType(c.number(0), c.number(1)), nil
		}, "oid int4? -> text"),
		define("pg_get_expr", "Returns an expression that a catalog holds.", func(c call) (any, error) { return c.text(0), nil },
			"text oid -> text", "text oid bool -> text"),
		define("pg_get_viewdef", "Returns a view's query, as it was written.", ofRelation(func(_ call, r *catalog.Relation) any {
			if r.Query == nil {
				return nil
			}
			return viewDefinition(r)
		}), "regclass -> text", "regclass bool -> text", "oid int4 -> text"),
		define("pg_get_ruledef", "Returns the rule that stands for a view.", ruleDefinition, "oid -> text", "oid bool -> text"),
		define("pg_get_indexdef", "Returns an index's statement, or its column at a position.",
			func(c call) (any, error) { return c.indexDefinition(c.number(0), c.number(1)), nil }, "oid -> text", "oid int4 bool -> text"),
		define("pg_get_constraintdef", "Returns a constraint's definition.",
			func(c call) (any, error) { return c.constraintDefinition(c.number(0)), nil }, "oid -> text", "oid bool -> text"),
		define("pg_get_serial_sequence", "Returns the sequence of a table's column.", ofRelation(serialSequence), "regclass text -> text"),
		absent, onPath, size,
		define("pg_table_is_visible", "Tells whether the search path finds a relation.",
			ofRelation(func(c call, r *catalog.Relation) any { return c.isOnPath(r) }), "oid -> bool"),
		define("obj_description", "Returns an object's comment, given its catalog's name.", objectComment, "oid -> text", "oid text -> text"),
		define("shobj_description", "Returns NULL, as databases and users have no comments.", always(nil), "oid text -> text"),
		define("col_description", "Returns the comment on a relation's column of that number.", ofRelation(columnComment), "oid int4 -> text"),
		define("current_schemas", "Returns the schemas of the search path, with the implicit ones if the flag is true.", currentSchemas, "bool -> _name"),
		define("pg_my_temp_schema", "Returns the OID of the connection's temporary schema, or 0.", func(c call) (any, error) {
			if c.Catalog.Schema(c.Catalog.TemporarySchema) == nil {
				return 0, nil
			}
			return schemaOID(c.Catalog.TemporarySchema), nil
		}, "-> oid"),
		define("pg_is_other_temp_schema", "Returns false, since other connections' schemas are never shown.", always(false), "oid -> bool"),
		define("pg_indexes_size", "Returns 0; the size of a relation's keys is not kept apart.", always(0), "regclass -> int8"),
		define("pg_database_size", "Returns the bytes that all rows take.", databaseSize, "text -> int8", "oid -> int8"),
		define("pg_tablespace_size", "Returns the same, as there is one tablespace.", func(c call) (any, error) { return c.totalSize(), nil }, "oid -> int8"),
		define("pg_size_pretty", "Spells a number of bytes.", spellSize, "int8 -> text", "numeric -> text"),
		define("pg_encoding_to_char", "Names an encoding by its number.",
			func(c call) (any, error) { return encodingName(c.number(0)), nil }, "int4 -> name"),
		define("pg_char_to_encoding", "Numbers an encoding by its name.", func(c call) (any, error) {
			return slices.Index(encodings, strings.ToUpper(c.text(0))), nil
		}, "name -> int4"),
		define("getdatabaseencoding", "Returns `UTF8`.", always("UTF8"), "-> name"),
		define("pg_relation_is_publishable", "Returns false, as there are no publications.", always(false), "regclass -> bool"),
		define("pg_stat_get_numscans", "Returns 0, as scans are not counted.", always(0), "oid -> int8"),
		define("pg_tablespace_location", "Returns the empty string, as for PostgreSQL's default tablespace.", always(""), "oid -> text"),
		define("pg_postmaster_start_time", "Returns when the process started.", always(started), "-> timestamptz"),
		define("pg_is_in_recovery", "Returns false.", always(false), "-> bool"),
		keywordsFunction(), expandArrayFunction(),
	}
}

var started = time.Now()

// encodings are in the order of PostgreSQL's numbers for them.
var encodings = strings.Fields(`SQL_ASCII EUC_JP EUC_CN EUC_KR EUC_TW EUC_JIS_2004 UTF8 MULE_INTERNAL LATIN1 LATIN2 LATIN3 LATIN4 LATIN5 LATIN6
	LATIN7 LATIN8 LATIN9 LATIN10 WIN1256 WIN1258 WIN866 WIN874 KOI8R WIN1251 WIN1252 ISO_8859_5 ISO_8859_6 ISO_8859_7
	ISO_8859_8 WIN1250 WIN1253 WIN1254 WIN1255 WIN1257 KOI8U SJIS BIG5 GBK UHC GB18030 JOHAB SHIFT_JIS_2004`)

func encodingName(number int64) string {
	if number < 0 || number >= int64(len(encodings)) {
		return ""
	}
	return encodings[number]
}

func ofRelation(describe func(c call, r *catalog.Relation) any) answer {
	return func(c call) (any, error) {
		if r := c.relationWith(c.number(0)); r != nil {
			return describe(c, r), nil
		}
		return nil, nil
	}
}

func ruleDefinition(c call) (any, error) {
	if view := c.viewOfRule(c.number(0)); view != nil {
		return fmt.Sprintf("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO %s DO INSTEAD %s", qualifiedName(view), viewDefinition(view)), nil
	}
	return nil, nil
}

func serialSequence(c call, table *catalog.Relation) any {
	if at := table.ColumnIndex(c.text(1)); at >= 0 {
		if sequence := c.Catalog.ByOID(table.Columns[at].Sequence); sequence != nil && sequence.Owner == table.OID {
			return qualifiedName(sequence)
		}
	}
	return nil
}

func columnComment(c call, r *catalog.Relation) any {
	for _, column := range r.Columns {
		if int64(column.Number) == c.number(1) {
			return orNull(column.Comment)
		}
	}
	return nil
}

func objectComment(c call) (any, error) {
	oid := c.number(0)
	isIn := func(name string) bool { return c.arg(1) == nil || c.text(1) == name }
	if r := c.relationWith(oid); r != nil && isIn("pg_class") {
		return orNull(r.Comment), nil
	}
	if p := proceduresByOID()[oid]; p != nil && isIn("pg_proc") {
		return orNull(p.summary), nil
	}
	if f := c.routineWith(oid); f != nil && isIn("pg_proc") {
		return orNull(f.Comment), nil
	}
	if schema := c.schemaWith(oid); schema != nil && isIn("pg_namespace") {
		return orNull(schema.Comment), nil
	}
	if constraint, found := c.constraintWith(oid); found && isIn("pg_constraint") {
		return orNull(constraint.comment), nil
	}
	return nil, nil
}

func currentSchemas(c call) (any, error) {
	candidates, names := c.Catalog.SearchPath, []string{}
	if c.arg(0) == true {
		candidates = slices.Concat([]string{c.Catalog.TemporarySchema, catalog.PostgresSchema}, candidates)
	}
	for _, name := range candidates {
		if c.schemaWith(schemaOID(name)) != nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (s *Session) sizeOf(r *catalog.Relation) int64 {
	if r.Storage == 0 {
		return 0
	}
	return s.Catalog.Txn.Size(r.Storage)
}

// relationSize may be asked for one of a relation's forks, of which only the main one holds anything.
func relationSize(c call) (any, error) {
	fork := cmp.Or(c.text(1), "main")
	switch r := c.relationWith(c.number(0)); {
	case r == nil:
		return nil, nil
	case fork == "main":
		return c.sizeOf(r), nil
	case fork == "fsm", fork == "vm", fork == "init":
		return 0, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid fork name")
}

func databaseSize(c call) (any, error) {
	if c.text(0) != catalog.DatabaseName && c.number(0) != databaseOID {
		return nil, sqlerr.New(sqlerr.InvalidCatalogName, "database \"%v\" does not exist", c.arg(0))
	}
	return c.totalSize(), nil
}

func (s *Session) totalSize() (total int64) {
	for _, r := range s.allRelations() {
		total += s.sizeOf(r)
	}
	return total
}

// spellSize moves to the next unit at 10,240, and rounds halves away from zero.
func spellSize(c call) (any, error) {
	whole, _, _ := strings.Cut(fmt.Sprint(c.arg(0)), ".")
	bytes, err := pgtext.ParseInt([]byte(whole), 64)
	if err != nil || bytes > -10240 && bytes < 10240 {
		return fmt.Sprintf("%v bytes", c.arg(0)), err
	}
	halves, units := bytes/512, strings.Fields("kB MB GB TB PB")
	for ; max(halves, -halves) >= 2*10240-1 && len(units) > 1; units = units[1:] {
		halves /= 1024
	}
	return fmt.Sprint((halves+min(max(halves, -1), 1))/2, " ", units[0]), nil
}
