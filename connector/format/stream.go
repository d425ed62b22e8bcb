package format

import (
	"io"
	"os"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// streamSource is a source that can be read once, and its own only split.
type streamSource struct {
	input   codec.Input
	reader  codec.Opener
	columns []vector.Field
	request *codec.Request
	morsels codec.Morsels
}

// NewStreamSource returns the rows of a COPY FROM, as one split that can be opened once.
// The default format is COPY's text. Errors name their place as "name, line 3, column a".
//
// Unlike other splits, this one waits for r in Next. It does not close r, and after the
// marker \. it discards the rest. Parquet needs r to be an *os.File.
func NewStreamSource(r io.Reader, name string, options map[string]string, columns []vector.Field) (connector.Source, error) {
	reader, err := newCopyReader(connector.NewOptions(options), columns, true)
	if err != nil {
		return nil, err
	}
	return &streamSource{input: inputOf(r, name), reader: reader, columns: columns}, nil
}

// NewCopyReader returns what reads a file of COPY FROM. It serves the connectors, and is the last to read their options.
func NewCopyReader(given *connector.Options, columns []vector.Field) (codec.Opener, error) {
	return newCopyReader(given, columns, false)
}

func newCopyReader(given *connector.Options, columns []vector.Field, fromClient bool) (reader codec.Opener, err error) {
	f, err := find(given, "text")
	if err != nil {
		return nil, err
	}
	given.Bool("freeze", false) // Only a hint about PostgreSQL's storage, which loaders such as pgbench give.
	if f.copyReader != nil {
		reader = f.copyReader(given, columns, fromClient)
	} else {
		reader = f.tableReader(given)
	}
	return reader, given.Finish()
}

func inputOf(r io.Reader, name string) codec.Input {
	if f, isFile := r.(*os.File); isFile {
		info, statErr := f.Stat()
		offset, seekErr := f.Seek(0, io.SeekCurrent)
		if statErr == nil && seekErr == nil && info.Mode().IsRegular() && offset == 0 {
			return codec.FileInput(name, f, info.Size())
		}
	}
	return codec.Input{Name: name, Stream: r}
}

func (s *streamSource) Columns() []vector.Field { return s.columns }
func (s *streamSource) EstimateRows() int64     { return vector.DefaultBatchSize }
func (s *streamSource) Name() string            { return s.input.Name }
func (s *streamSource) Close() error            { return nil }

func (s *streamSource) Open(scan connector.Scan) ([]connector.Split, error) {
	if s.request != nil {
		return nil, sqlerr.Bug("the input of %s was opened twice", s.input.Name)
	}
	s.request = new(codec.NewRequest(scan, s.columns, false))
	return []connector.Split{s}, nil
}

func (s *streamSource) Next() (connector.Morsel, error) {
	if s.morsels == nil {
		morsels, err := s.reader.Open(s.input, *s.request)
		if err != nil {
			return nil, err
		}
		s.morsels = morsels
	}
	return s.morsels.Next()
}
