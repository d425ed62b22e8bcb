package geojson

import (
	"io"
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function/jsonfn"
)

type writer struct {
	to         io.Writer
	compressor io.WriteCloser // The same as to, or nil.
	geometry   int            // The column.
	properties vector.Type
	text       []byte // What has yet to be written.
	separator  string
}

// NewWriter returns the writer of a FeatureCollection, whose properties are all the columns but one geometry.
func NewWriter(to io.Writer, options *connector.Options, columns []vector.Field) (_ codec.Writer, err error) {
	geometry := geometryColumn(columns)
	if geometry < 0 || columns[geometry].Type.Kind != vector.Geometry {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "the geojson format needs a column of the type geometry").
			WithHint("Make one with ST_Point, or use the format json.")
	}
	options.Fail(codec.RequireDistinctNames(columns))
	compression := codec.Compression(options.Choice("compression", string(codec.Uncompressed), string(codec.Gzip), string(codec.Zstd)))
	w := &writer{
		to: to, geometry: geometry, properties: vector.RecordOf(without(columns, geometry)),
		text: []byte(`{"type":"FeatureCollection","features":[`), separator: "\n",
	}
	if err = options.Finish(); err == nil && compression.Extension() != "" {
		w.compressor, err = compression.Compress(to)
		w.to = w.compressor
	}
	return w, err
}

func without[T any](all []T, i int) []T { return slices.Concat(all[:i], all[i+1:]) }

func (w *writer) Write(batch *vector.Batch) error {
	properties := jsonfn.NewEncoder(vector.OfRecords(w.properties, batch.Rows, without(batch.Columns, w.geometry), nil), time.UTC)
	geometry := jsonfn.NewEncoder(batch.Columns[w.geometry], time.UTC)
	for row := range batch.Rows {
		w.text = properties(append(append(w.text, w.separator...), `{"type":"Feature","properties":`...), row)
		w.text, w.separator = append(geometry(append(w.text, `,"geometry":`...), row), '}'), ",\n"
	}
	return w.flush()
}

func (w *writer) Close() error {
	w.text = append(w.text, "\n]}\n"...)
	if err := w.flush(); err != nil || w.compressor == nil {
		return err
	}
	return w.compressor.Close()
}

func (w *writer) flush() error {
	_, err := w.to.Write(w.text)
	w.text = w.text[:0]
	return err
}
