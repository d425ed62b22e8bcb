package ipc

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/columnar"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio"
)

type writer struct {
	sink   *columnar.Sink
	schema *arrow.Schema
	out    interface {
		Write(record arrow.RecordBatch) error
		Close() error
	}
}

// NewWriter returns the writer with the given options. It writes a record batch for each batch, at once.
func NewWriter(to io.Writer, options *connector.Options, columns []vector.Field) (_ codec.Writer, err error) {
	w := &writer{sink: &columnar.Sink{To: to}, schema: arrowio.SchemaOf(columns, arrowio.Portable)}
	defer w.sink.Guard(&err)
	settings := []ipc.Option{ipc.WithSchema(w.schema)}
	switch options.Choice("compression", "none", "lz4", "zstd") {
	case "lz4":
		settings = append(settings, ipc.WithLZ4())
	case "zstd":
		settings = append(settings, ipc.WithZstd())
	}
	layout := layoutFrom(options)
	options.Fail(codec.RequireDistinctNames(columns))
	if err := options.Finish(); err != nil {
		return nil, err
	}
	if layout == "stream" {
		w.out = ipc.NewWriter(w.sink, settings...)
	} else if w.out, err = ipc.NewFileWriter(w.sink, settings...); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *writer) Write(batch *vector.Batch) (err error) {
	defer w.sink.Guard(&err)
	if batch.Rows == 0 {
		return nil
	}
	record, err := arrowio.Export(batch, w.schema)
	if err != nil {
		return err
	}
	return w.out.Write(record)
}

func (w *writer) Close() (err error) {
	defer w.sink.Guard(&err)
	return w.out.Close()
}
