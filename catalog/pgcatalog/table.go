package pgcatalog

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

//go:embed relations.txt
var definitions string

// row has values by column. Each is what its type would print, or a Go value that prints so, or nil for NULL.
type row map[string]any

// rowsOf has the function that passes each of a relation's rows to add.
var rowsOf = map[string]func(s *Session, add func(row)){
	"pg_am": listAccessMethods, "pg_attrdef": listDefaults, "pg_attribute": listAttributes, "pg_class": listClasses,
	"pg_collation": listCollations, "pg_constraint": listConstraints, "pg_database": listDatabases, "pg_depend": listDependencies,
	"pg_description": listDescriptions, "pg_index": listIndexes, "pg_indexes": listIndexDefinitions, "pg_language": listLanguages,
	"pg_matviews": listMaterializedViews, "pg_namespace": listSchemas, "pg_proc": listFunctions, "pg_rewrite": listRules,
	"pg_roles": listRoles, "pg_sequence": listSequences, "pg_sequences": listSequences, "pg_settings": listSettings,
	"pg_stat_activity": listActivity, "pg_stat_user_tables": listTableStatistics, "pg_tables": listTables,
	"pg_auth_members": listMembers, "pg_tablespace": listTablespaces, "pg_timezone_names": listZones, "pg_type": listTypes, "pg_user": listUsers, "pg_views": listViews,

	"character_sets": listCharacterSets, "check_constraints": listCheckClauses, "columns": listStandardColumns,
	"constraint_column_usage": listConstraintColumns, "key_column_usage": listKeyColumns, "schemata": listStandardSchemas,
	"sequences": listStandardSequences, "table_constraints": listStandardConstraints, "table_privileges": listTablePrivileges,
	"routines": listStandardRoutines, "tables": listStandardTables, "views": listStandardViews,
}

// Relations returns the relations of both schemas.
var Relations = sync.OnceValue(func() (relations []*catalog.Relation) {
	for _, paragraph := range strings.Split(definitions, "\n\n")[1:] {
		words := strings.Fields(paragraph)
		schema, name, isQualified := strings.Cut(words[0], ".")
		if !isQualified {
			schema, name = catalog.PostgresSchema, schema
		}
		t := &table{name: name}
		for _, column := range words[2:] {
			t.addColumn(column)
		}
		oid, _ := strconv.Atoi(words[1])
		relations = append(relations, &catalog.Relation{
			OID: catalog.OID(oid), Schema: schema, Name: name, Kind: catalog.Table, Columns: catalog.ColumnsOf(t.fields), Source: t,
		})
	}
	return relations
})

// table is a relation whose rows are computed when a query opens it.
type table struct {
	name     string
	fields   []vector.Field
	defaults []any
}

func (t *table) addColumn(definition string) {
	definition, text, hasDefault := strings.Cut(definition, "=")
	name, typeName, _ := strings.Cut(definition, ":")
	columnType := typeNamed(typeName)
	var value any
	switch {
	case hasDefault && text != "null":
		value = text
	case !hasDefault && (columnType.Kind.IsNumber() || columnType.Kind == vector.Bool):
		value = "0"
	}
	t.fields, t.defaults = append(t.fields, vector.Field{Name: name, Type: columnType}), append(t.defaults, value)
}

func typeNamed(name string) vector.Type {
	if element, isArray := strings.CutPrefix(name, "_"); isArray {
		return vector.ArrayOf(typeNamed(element))
	}
	t, _ := vector.TypeNamed(name)
	return t
}

func (t *table) Columns() []vector.Field { return t.fields }
func (t *table) EstimateRows() int64     { return 500 }

func (t *table) Open(scan connector.Scan) ([]connector.Split, error) {
	s, err := sessionOf(scan.Context)
	if err != nil {
		return nil, err
	}
	var rows []row
	if list := rowsOf[t.name]; list != nil {
		list(t.narrowed(s, scan.Bounds), func(r row) { rows = append(rows, r) })
	}
	batch := &vector.Batch{Rows: len(rows)}
	for _, index := range scan.Columns {
		field := t.fields[index]
		column, parse := vector.NewBuilder(field.Type), pgtext.NewParser(field.Type, time.UTC)
		for _, r := range rows {
			value, isGiven := r[field.Name]
			if !isGiven {
				value = t.defaults[index]
			}
			if err := appendValue(column, parse, value); err != nil {
				return nil, err
			}
		}
		batch.Columns = append(batch.Columns, column.Vector())
	}
	return []connector.Split{connector.SplitOf(t.name, batch)}, nil
}

// narrowed returns a session that lists only the relation whose columns a scan asks for, since tools ask for each in turn.
func (t *table) narrowed(s *Session, bounds []connector.Bound) *Session {
	for _, bound := range bounds {
		var isOther func(r *catalog.Relation) bool
		switch value := valueAt(bound.Value, 0, time.UTC); t.name + "." + t.fields[bound.Column].Name + " " + bound.Operator {
		case "pg_attribute.attrelid =", "pg_attrdef.adrelid =":
			isOther = func(r *catalog.Relation) bool { return value != int64(r.OID) }
		case "columns.table_name =":
			isOther = func(r *catalog.Relation) bool { return value != r.Name }
		default:
			continue
		}
		narrow := &Session{Catalog: s.Catalog, Login: s.Login, PID: s.PID, Server: s.Server}
		narrow.survey.relations.get(func() []*catalog.Relation { return slices.DeleteFunc(slices.Clone(s.allRelations()), isOther) })
		return narrow
	}
	return s
}

func appendValue(column *vector.Builder, parse pgtext.Parser, value any) error {
	switch value := value.(type) {
	case nil:
		column.AppendNull()
		return nil
	case []string:
		return appendList(column, value)
	case []int64:
		return appendList(column, value)
	case []any:
		return appendList(column, value)
	case time.Time:
		return parse([]byte(value.UTC().Format(time.RFC3339Nano)), column)
	}
	return parse(fmt.Append(nil, value), column)
}

// appendList takes a nil list for NULL.
func appendList[T any](column *vector.Builder, values []T) error {
	if values == nil {
		column.AppendNull()
		return nil
	}
	parse := pgtext.NewParser(column.Type().Element(), time.UTC)
	for _, value := range values {
		if err := appendValue(column.Child(0), parse, value); err != nil {
			return err
		}
	}
	column.EndNested()
	return nil
}

// orNull returns nil for the empty string.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
