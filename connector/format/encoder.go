package format

import (
	"io"
	"time"

	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Encoder turns rows into lines: COPY's text, CSV or JSON.
type Encoder struct {
	rows codec.RowEncoder
	data []byte
	ends []int
}

// NewEncoder returns the encoder for the options of a COPY TO. The default format is COPY's text.
// Parquet and Arrow have no lines, and need NewWriter.
func NewEncoder(options map[string]string, columns []vector.Field, zone *time.Location) (*Encoder, error) {
	given := codec.NewOptions(options)
	f, err := find(given, "text")
	if err != nil {
		return nil, err
	}
	if f.encoder == nil {
		return nil, sqlerr.Unsupported("sending the %s format row by row", options["format"]).
			WithHint("COPY to a file instead.")
	}
	encoder := &Encoder{rows: f.encoder(given, columns, zone)}
	if err := given.Finish(); err != nil {
		return nil, err
	}
	return encoder, nil
}

// Header returns the line that precedes the rows, or nil if there is none.
func (e *Encoder) Header() []byte { return e.rows.Header() }

// Encode returns a line for each row, and the offset in data at which each one ends.
// Both are valid until the next call.
func (e *Encoder) Encode(batch *vector.Batch) (data []byte, ends []int) {
	data, ends = e.data[:0], e.ends[:0]
	appendRow := e.rows.Bind(batch)
	for row := range batch.Rows {
		data = appendRow(data, row)
		ends = append(ends, len(data))
	}
	e.data, e.ends = data, ends
	return data, ends
}

// Writer writes a whole file, with Write for each batch and then Close.
type Writer = codec.Writer

// NewWriter returns the writer of any format, for the options of a COPY TO.
// Formats of lines reach w at once: the header now, and each batch as it is written.
func NewWriter(w io.Writer, options map[string]string, columns []vector.Field, zone *time.Location) (Writer, error) {
	given := codec.NewOptions(options)
	if f, err := find(given, "text"); err == nil && f.writer != nil {
		return f.writer(w, given, columns)
	}
	encoder, err := NewEncoder(options, columns, zone)
	if err != nil {
		return nil, err
	}
	lines := lineWriter{w, encoder}
	return lines, lines.send(encoder.Header())
}

type lineWriter struct {
	to      io.Writer
	encoder *Encoder
}

func (w lineWriter) Write(batch *vector.Batch) error {
	data, _ := w.encoder.Encode(batch)
	return w.send(data)
}

func (w lineWriter) Close() error { return nil }

func (w lineWriter) send(data []byte) (err error) {
	if len(data) > 0 {
		_, err = w.to.Write(data)
	}
	return err
}
