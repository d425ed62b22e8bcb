// Package codec is what a format implements, so that any system can read or write any format.
//
// A Reader is immutable and safe for concurrent use. Morsels, a RowEncoder and a Writer
// each belong to one goroutine.
package codec

import (
	"io"
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
)

// Input is the bytes of one split: a File, which can be read anywhere, or else a Stream.
type Input struct {
	Name   string // What messages call it.
	File   *io.SectionReader
	Stream io.Reader
	// IsRemote says that each read of the File is a request, so that few and large ones are best.
	IsRemote bool
}

// FileInput returns the input made of the first size bytes of r.
func FileInput(name string, r io.ReaderAt, size int64) Input {
	return Input{Name: name, File: io.NewSectionReader(r, 0, size)}
}

// FromStart returns a reader of all the bytes. For a stream it may be called only once.
func (in Input) FromStart() io.Reader {
	if in.File == nil {
		return in.Stream
	}
	return io.NewSectionReader(in.File, 0, in.File.Size())
}

// Request is a scan with the columns of the source that it refers to.
type Request struct {
	connector.Scan
	Fields   []vector.Field
	Inferred bool // The fields came from Reader.Infer.
	Zone     *time.Location
}

// NewRequest completes a scan.
func NewRequest(scan connector.Scan, fields []vector.Field, inferred bool) Request {
	request := Request{Scan: scan, Fields: fields, Inferred: inferred, Zone: time.UTC}
	if scan.Context != nil {
		request.Zone = scan.Context.Zone
	}
	return request
}

// Decoded returns the indexes of the fields that must be decoded, in ascending order,
// and the place among those of each column of the scan.
func (r Request) Decoded() (fields, output []int) {
	for i := range r.Fields {
		// Which rows are set aside must not depend on which columns a query uses.
		if r.SkipErrors || slices.Contains(r.Columns, i) {
			fields = append(fields, i)
		}
	}
	for _, column := range r.Columns {
		output = append(output, slices.Index(fields, column))
	}
	return fields, output
}

// Opener is a format with its options, as much of it as COPY needs.
type Opener interface {
	// Open starts a read.
	Open(in Input, request Request) (Morsels, error)
}

// Reader is a format with its options, for an external table.
type Reader interface {
	Opener
	// Infer finds the columns of one or more files.
	Infer(files []Input) ([]vector.Field, error)
	// EstimateRows guesses the rows of a file cheaply. It gives 0 if it cannot.
	EstimateRows(file Input) int64
}

// Morsels hands out the pieces of one input in order, and then io.EOF.
type Morsels interface {
	Next() (connector.Morsel, error)
}

// MorselFunc is a function that serves as a morsel.
type MorselFunc func() (connector.Chunk, error)

// Decode calls the function.
func (f MorselFunc) Decode() (connector.Chunk, error) { return f() }

// MorselsFunc is a function that serves as Morsels.
type MorselsFunc func() (connector.Morsel, error)

// Next calls the function.
func (f MorselsFunc) Next() (connector.Morsel, error) { return f() }

// RowEncoder is a format that writes each row as a line.
type RowEncoder interface {
	// Header returns the line that precedes the rows, or nil.
	Header() []byte
	// Bind returns the function that appends a row of the batch, with its line break.
	Bind(batch *vector.Batch) func(dst []byte, row int) []byte
}

// BinaryEncoder is a RowEncoder whose rows are not text.
type BinaryEncoder interface {
	RowEncoder
	// Trailer returns what follows the rows.
	Trailer() []byte
	// Err returns an error if a value so far could not be encoded.
	Err() error
}

// Writer writes a whole file.
type Writer interface {
	// Write adds a batch's rows. Their weights are ignored.
	Write(batch *vector.Batch) error
	// Close completes the file. It does not close what the file is written to.
	Close() error
}
