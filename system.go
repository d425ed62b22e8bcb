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
	fill   func(reader catalog.Role, add func(values ...any))
	reader catalog.Role
}

func (e *Engine) systemRelations() []*catalog.Relation {
	var relations []*catalog.Relation
	define := func(name, columns string, fill func(catalog.Role, func(...any))) {
		table := &systemTable{fill: fill}
		for column := range strings.SplitSeq(columns, ", ") {
			name, typeName, _ := strings.Cut(column, " ")
			kind, _ := vector.KindNamed(typeName)
			table.fields = append(table.fields, vector.Field{Name: name, Type: kind.Type()})
		}
		relations = append(relations, &catalog.Relation{
			OID: catalog.OID(firstOID - 1 - len(relations)), Schema: catalog.SystemSchema, Name: name, Kind: catalog.Table,
			Columns: catalog.ColumnsOf(table.fields), Source: table,
		})
	}
	define("queries", "id int8, name text, kind text, sql text, state text, started_at timestamptz, rows_in int8, rows_out int8, "+
		"late_rows int8, rejected_rows int8, state_bytes int8, watermark timestamptz, lag interval, error text, waiting_rows int8", e.listQueries)
	define("operators", "query_id int8, query text, id int8, name text, details text, rows_in int8, rows_out int8, "+
		"state text, state_bytes int8, watermark timestamptz, lag interval", e.listOperators)
	define("watermarks", "query_id int8, query text, relation text, partition text, watermark timestamptz, lag interval, "+
		"idle bool, holds_back bool", e.listWatermarks)
	define("rejected_rows", "query_id int8, query text, rejected_at timestamptz, late bool, sqlstate text, cause text, "+
		"place text, row_text text", e.listRejectedRows)
	define("functions", "name text, signature text, kind text, category text, description text",
		func(_ catalog.Role, add func(...any)) { listFunctions(add) })
	return append(relations, pgcatalog.Relations()...)
}

func (t *systemTable) Columns() []vector.Field { return t.fields }
func (t *systemTable) EstimateRows() int64     { return 100 }

func (t *systemTable) For(reader catalog.Role) connector.Source {
	return &systemTable{fields: t.fields, fill: t.fill, reader: reader}
}

func (t *systemTable) Open(scan connector.Scan) ([]connector.Split, error) {
	rows := &vector.Batch{}
	columns := vector.NewBatchBuilder(vector.TypesOf(t.fields)).Columns
	t.fill(t.reader, func(values ...any) {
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
