package parquet

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/columnar"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/cast"
)

const (
	defaultGroupRows = 64 * vector.DefaultBatchSize
	// maxGroupBytes ends a row group of wide rows early, since it is held in memory until then.
	maxGroupBytes = 128 << 20
)

var compressions = map[string]compress.Compression{
	"none": compress.Codecs.Uncompressed, "snappy": compress.Codecs.Snappy, "gzip": compress.Codecs.Gzip,
	"zstd": compress.Codecs.Zstd, "lz4": compress.Codecs.Lz4Raw, "brotli": compress.Codecs.Brotli,
}

type writer struct {
	sink   *columnar.Sink
	casts  []function.Kernel // To the types that are written.
	schema *arrow.Schema
	out    *pqarrow.FileWriter
}

// NewWriter returns the writer with the given options.
func NewWriter(to io.Writer, options *connector.Options, columns []vector.Field) (_ codec.Writer, err error) {
	compression := cmp.Or(options.Choice("compression", slices.Sorted(maps.Keys(compressions))...), "snappy")
	groupRows := options.Count("row_group_size", defaultGroupRows)
	if groupRows == 0 || groupRows > columnar.MaxRows {
		options.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "row_group_size must be between 1 and %d", columnar.MaxRows))
	}
	if len(columns) == 0 {
		options.Fail(sqlerr.Unsupported("a Parquet file without columns"))
	}
	options.Fail(codec.RequireDistinctNames(columns))
	if err := options.Finish(); err != nil {
		return nil, err
	}
	w, written := &writer{sink: &columnar.Sink{To: to}}, writtenType(vector.RecordOf(columns)).Fields
	defer w.sink.Guard(&err)
	for i, column := range columns {
		w.casts = append(w.casts, cast.New(column.Type, written[i].Type, true))
	}
	w.schema = arrowio.SchemaOf(written, arrowio.Portable)
	properties := parquet.NewWriterProperties(parquet.WithCompression(compressions[compression]),
		parquet.WithMaxRowGroupLength(int64(groupRows)), parquet.WithStoreDecimalAsInteger(true))
	if w.out, err = pqarrow.NewFileWriter(w.schema, w.sink, properties, pqarrow.DefaultWriterProps()); err != nil {
		return nil, sqlerr.Unsupported("writing these columns to Parquet").WithDetail("%v.", err)
	}
	return w, nil
}

// writtenType has text in place of interval, since Parquet's has neither a sign nor microseconds.
func writtenType(t vector.Type) vector.Type {
	if t.Kind == vector.Interval {
		return vector.Text.Type()
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = writtenType(t.Fields[i].Type)
	}
	return t
}

func (w *writer) Write(batch *vector.Batch) (err error) {
	defer w.sink.Guard(&err)
	if batch.Rows == 0 {
		return nil
	}
	written := &vector.Batch{Columns: make([]*vector.Vector, len(w.casts)), Rows: batch.Rows}
	for i, convert := range w.casts {
		if written.Columns[i], err = convert(&function.Context{Zone: time.UTC}, batch.Columns[i:i+1], batch.Rows); err != nil {
			return err
		}
	}
	record, err := arrowio.Export(written, w.schema)
	if err != nil {
		return err
	}
	if w.out.RowGroupTotalCompressedBytes()+w.out.RowGroupTotalBytesWritten() > maxGroupBytes {
		if err := w.out.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
	}
	return w.out.WriteBuffered(record)
}

func (w *writer) Close() (err error) {
	defer w.sink.Guard(&err)
	return w.out.Close()
}
