// Package arrowio converts between FlowSQL's vectors and arrow-go's arrays.
//
// Where the layouts agree, nothing is copied. So an array that is imported must lie in memory that
// Go's collector owns and nobody reuses, as with arrow-go's default allocator; it may then be released
// at once. An exported array needs no Release, and must not be changed.
//
// A value that the other side cannot hold is an error, with two exceptions: nanoseconds are rounded to
// microseconds, and a numeric without a declared scale is rounded to 18 digits after the point.
// The package has no state, so everything may be called concurrently.
package arrowio

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Style is a choice among the Arrow types that can hold a SQL type.
type Style uint8

// The styles.
const (
	// Portable keeps to the types that every Arrow library reads, and suits files.
	Portable Style = iota
	// Shared uses string views and 64-bit decimals, which need no copy.
	Shared
)

// FieldsOf returns the columns of a schema.
func FieldsOf(schema *arrow.Schema) ([]vector.Field, error) { return fieldsOf(schema.Fields()) }

// SchemaOf returns the schema of the record batches that Export makes.
func SchemaOf(columns []vector.Field, style Style) *arrow.Schema {
	return arrow.NewSchema(arrowFields(columns, style), nil)
}

// Import returns the rows of a record batch, with the types that FieldsOf gives.
func Import(record arrow.RecordBatch) (*vector.Batch, error) {
	fields, err := FieldsOf(record.Schema())
	if err != nil {
		return nil, err
	}
	batch := &vector.Batch{Columns: make([]*vector.Vector, len(fields)), Rows: int(record.NumRows())}
	for i, field := range fields {
		if batch.Columns[i], err = ImportArray(record.Column(i), field.Type); err != nil {
			return nil, sqlerr.From(err).In("column %s", field.Name)
		}
	}
	return batch, nil
}

// Export returns a batch's rows, without their weights. The schema is from SchemaOf.
func Export(batch *vector.Batch, schema *arrow.Schema) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, len(batch.Columns))
	for i, column := range batch.Columns {
		data, err := export(column, schema.Field(i).Type)
		if err != nil {
			return nil, sqlerr.From(err).In("column %s", schema.Field(i).Name)
		}
		columns[i] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(schema, columns, int64(batch.Rows)), nil
}

// reinterpret gives the same memory another element type.
func reinterpret[To, From any](from []From) []To {
	var (
		t To
		f From
	)
	size := len(from) * int(unsafe.Sizeof(f)) / int(unsafe.Sizeof(t))
	if size == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), size)
}

// convertEach converts the values that are not NULL.
func convertEach[From, To any](values []From, valid vector.Bitmap, convert func(From) (To, error)) (_ []To, err error) {
	out := make([]To, len(values))
	for i, value := range values {
		if valid.IsValid(i) {
			if out[i], err = convert(value); err != nil {
				return nil, err
			}
		}
	}
	return out, nil
}
