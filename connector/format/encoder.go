package format

import (
	"io"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Encoder turns rows into lines: COPY's text, CSV or JSON, or the tuples of its binary format.
type Encoder struct {
	rows   codec.RowEncoder
	binary codec.BinaryEncoder // The same, or nil for text.
	data   []byte
	ends   []int
}

// NewEncoder returns the encoder for the options of a COPY TO. The default format is COPY's text.
// Parquet and Arrow have no lines, and need NewWriter.
func NewEncoder(options map[string]string, columns []vector.Field, zone *time.Location) (*Encoder, error) {
	return newEncoder(connector.NewOptions(options), columns, zone)
}

func newEncoder(given *connector.Options, columns []vector.Field, zone *time.Location) (*Encoder, error) {
	f, err := find(given, "text")
	if err != nil {
		return nil, err
	}
	if f.encoder == nil {
		return nil, sqlerr.Unsupported("sending the %s format row by row", given.String("format", "")).
			WithHint("COPY to a file instead.")
	}
	encoder := &Encoder{rows: f.encoder(given, columns, zone)}
	encoder.binary, _ = encoder.rows.(codec.BinaryEncoder)
	if err := given.Finish(); err != nil {
		return nil, err
	}
	return encoder, nil
}

// Header returns the line that precedes the rows, or nil if there is none.
func (e *Encoder) Header() []byte { return e.rows.Header() }

// IsBinary reports whether the format is PostgreSQL's binary one.
func (e *Encoder) IsBinary() bool { return e.binary != nil }

// Trailer returns what follows the rows, or nil if nothing does.
func (e *Encoder) Trailer() []byte {
	if e.binary == nil {
		return nil
	}
	return e.binary.Trailer()
}

// Encode returns a line for each row, and the offset in data at which each one ends.
// Both are valid until the next call.
func (e *Encoder) Encode(batch *vector.Batch) (data []byte, ends []int, err error) {
	data, ends = e.data[:0], e.ends[:0]
	appendRow := e.rows.Bind(batch)
	for row := range batch.Rows {
		data = appendRow(data, row)
		ends = append(ends, len(data))
	}
	if e.data, e.ends = data, ends; e.binary != nil {
		err = e.binary.Err()
	}
	return data, ends, err
}

// Writer writes a whole file, with Write for each batch and then Close.
type Writer = codec.Writer

// NewWriter returns the writer of any format, for the options of a COPY TO.
// Unless they are compressed, formats of lines reach w at once: the header now, and each batch as it is written.
func NewWriter(w io.Writer, options map[string]string, columns []vector.Field, zone *time.Location) (Writer, error) {
	return NewFileWriter(w, connector.NewOptions(options), columns, zone)
}

// NewFileWriter is NewWriter for the connectors, and is the last to read their options.
func NewFileWriter(w io.Writer, given *connector.Options, columns []vector.Field, zone *time.Location) (Writer, error) {
	if f, err := find(given, "text"); err == nil && f.writer != nil {
		return f.writer(w, given, columns)
	}
	compression := CompressionFrom(given)
	encoder, err := newEncoder(given, columns, zone)
	if err != nil {
		return nil, err
	}
	lines := lineWriter{to: w, encoder: encoder}
	if compression != "" && compression != codec.Uncompressed {
		if lines.compressor, err = compression.Compress(w); err != nil {
			return nil, err
		}
		lines.to = lines.compressor
	}
	return lines, lines.send(encoder.Header())
}

type lineWriter struct {
	to         io.Writer
	encoder    *Encoder
	compressor io.WriteCloser // The same as to, or nil.
}

func (w lineWriter) Write(batch *vector.Batch) error {
	data, _, err := w.encoder.Encode(batch)
	if err != nil {
		return err
	}
	return w.send(data)
}

func (w lineWriter) Close() error {
	if err := w.send(w.encoder.Trailer()); err != nil || w.compressor == nil {
		return err
	}
	return w.compressor.Close()
}

func (w lineWriter) send(data []byte) (err error) {
	if len(data) > 0 {
		_, err = w.to.Write(data)
	}
	return err
}
