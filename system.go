package flowsql

import (
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/catalog/pgcatalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

// systemTable is a relation of the schema flowsql. Its rows are computed when a query starts.
type systemTable struct {
	fields []vector.Field
	// fill passes each row to add, with a value for each field or nil for NULL.
	fill   func(reader observer, add func(values ...any))
	reader catalog.Role
}

// observer is who reads a system relation, and how.
type observer struct {
	catalog.Role
	only int64 // Unless it is zero, the one query whose rows are wanted.
	// isPassive leaves an unread query as it is. Otherwise it first takes the commits so far, so that its figures are current.
	isPassive bool
}

func (e *Engine) systemRelations() []*catalog.Relation {
	var relations []*catalog.Relation
	define := func(name, columns string, fill func(observer, func(...any))) {
		table := &systemTable{fill: fill}
		for column := range strings.SplitSeq(columns, ", ") {
			name, typeName, _ := strings.Cut(column, " ")
			typeName, isArray := strings.CutSuffix(typeName, "[]")
			kind, _ := vector.KindNamed(typeName)
			field := vector.Field{Name: name, Type: kind.Type()}
			if isArray {
				field.Type = vector.ArrayOf(field.Type)
			}
			table.fields = append(table.fields, field)
		}
		relations = append(relations, &catalog.Relation{
			OID: catalog.OID(firstOID - 1 - len(relations)), Schema: catalog.SystemSchema, Name: name, Kind: catalog.Table,
			Columns: catalog.ColumnsOf(table.fields), Source: table,
		})
	}
	define("queries", "id int8, name text, kind text, sql text, state text, started_at timestamptz, rows_in int8, rows_out int8, "+
		"late_rows int8, rejected_rows int8, state_bytes int8, watermark timestamptz, lag interval, error text, waiting_rows int8, "+
		"schema text, unread_rows int8, backlog_bytes int8, paused bool", e.listQueries)
	define("operators", "query_id int8, query text, id int8, name text, details text, rows_in int8, rows_out int8, "+
		"state text, state_bytes int8, watermark timestamptz, lag interval, inputs int8[], stage int8, steps text[]", e.listOperators)
	define("watermarks", "query_id int8, query text, relation text, partition text, watermark timestamptz, lag interval, "+
		"idle bool, holds_back bool", e.listWatermarks)
	define("rejected_rows", "query_id int8, query text, rejected_at timestamptz, late bool, sqlstate text, cause text, "+
		"place text, row_text text", e.listRejectedRows)
	define("functions", "name text, signature text, kind text, category text, description text", e.listFunctions)
	define("relations", "schema text, name text, kind text, connector text, columns text[], types text[], event_time text", e.listRelations)
	define("arrivals", "query_id int8, query text, arrived_at timestamptz, event_time timestamptz, watermark timestamptz, timing text", e.listArrivals)
	define("watermark_history", "query_id int8, query text, at timestamptz, watermark timestamptz", e.listWatermarkHistory)
	define("panes", "query_id int8, query text, fired_at timestamptz, window_start timestamptz, window_end timestamptz, timing text, panes int8", e.listPanes)
	define("open_windows", "query_id int8, query text, window_start timestamptz, window_end timestamptz", e.listOpenWindows)
	return append(relations, pgcatalog.Relations()...)
}

func (t *systemTable) Columns() []vector.Field { return t.fields }
func (t *systemTable) EstimateRows() int64     { return 100 }

func (t *systemTable) For(reader catalog.Role) connector.Source {
	return &systemTable{fields: t.fields, fill: t.fill, reader: reader}
}

func (t *systemTable) observerOf(scan connector.Scan) observer {
	o := observer{Role: t.reader}
	if setting := scan.Context.Setting; setting != nil {
		value, _ := setting("flowsql.catch_up")
		o.isPassive = value == "off"
	}
	for _, bound := range scan.Bounds {
		if t.fields[bound.Column].Name == "query_id" && bound.Operator == "=" && !bound.Value.IsNull(0) {
			o.only = vector.At[int64](bound.Value, 0)
		}
	}
	return o
}

func (t *systemTable) Open(scan connector.Scan) ([]connector.Split, error) {
	rows := &vector.Batch{}
	columns := vector.NewBatchBuilder(vector.TypesOf(t.fields)).Columns
	t.fill(t.observerOf(scan), func(values ...any) {
		rows.Rows++
		for i, value := range values {
			switch value := value.(type) {
			case string:
				columns[i].AppendString(value)
			case int64:
				vector.Append(columns[i], value)
			case bool:
				vector.Append(columns[i], value)
			case datetime.Interval:
				vector.Append(columns[i], value)
			case []int64:
				for _, element := range value {
					vector.Append(columns[i].Child(0), element)
				}
				columns[i].EndNested()
			case []string:
				for _, element := range value {
					columns[i].Child(0).AppendString(element)
				}
				columns[i].EndNested()
			default:
				columns[i].AppendNull()
			}
		}
	})
	for _, index := range scan.Columns {
		rows.Columns = append(rows.Columns, columns[index].Vector())
	}
	return []connector.Split{connector.SplitOf(catalog.SystemSchema, rows)}, nil
}
