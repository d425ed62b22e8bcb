// Package file reads local files as tables and streams, writes files atomically, alone or
// as a sink, and decides which files SQL may touch.
//
// An Access, a Source and a Sink are immutable, and safe for concurrent use. A split and an Output
// belong to one goroutine, though a split's morsels may be decoded by many.
package file

import (
	"sync"
	"sync/atomic"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// sampledFiles is how many of the first files are looked at to infer columns and to estimate rows.
const sampledFiles = 8

type source struct {
	access   Access
	pattern  string
	reader   codec.Reader
	columns  []vector.Field
	inferred bool
}

// NewSource returns the table made of the files that the option "path" names, a split for each.
// With nil columns it infers them. Each read matches the path anew.
func NewSource(access Access, options map[string]string, columns []vector.Field) (connector.Source, error) {
	return newSource(access, connector.NewOptions(options), columns, columns == nil)
}

// newSource is NewSource for columns that may have been inferred before, which it keeps whatever the files now hold.
func newSource(access Access, given *connector.Options, columns []vector.Field, inferred bool) (connector.Source, error) {
	s := &source{access: access, pattern: given.String("path", ""), columns: columns, inferred: inferred}
	given.Choice("connector", "file")
	if given.Bool("follow", false) {
		return nil, sqlerr.Unsupported("following a file as it grows")
	}
	if !given.Has("path") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `the file connector needs the option "path"`).
			WithHint("Add path = 'name.csv', or a pattern such as 'logs/*.jsonl'.")
	}
	paths, err := access.Glob(s.pattern)
	if err != nil {
		return nil, err
	}
	if s.reader, err = format.NewFileReader(paths[0], given); err != nil {
		return nil, err
	}
	if columns == nil {
		err = s.sample(paths, func(inputs []codec.Input) (err error) {
			s.columns, err = s.reader.Infer(inputs)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) Columns() []vector.Field { return s.columns }

// EstimateRows gives 0 for files that cannot be read, and leaves the error to Open.
func (s *source) EstimateRows() (rows int64) {
	paths, err := s.access.Glob(s.pattern)
	if err != nil {
		return 0
	}
	_ = s.sample(paths, func(inputs []codec.Input) error {
		for _, input := range inputs {
			rows += s.reader.EstimateRows(input)
		}
		rows = rows * int64(len(paths)) / int64(len(inputs))
		return nil
	})
	return rows
}

// sample calls use with the first few files.
func (s *source) sample(paths []string, use func([]codec.Input) error) error {
	var inputs []codec.Input
	for _, path := range paths[:min(len(paths), sampledFiles)] {
		h, err := openHandle(s.access, path, new(atomic.Int32))
		if err != nil {
			return err
		}
		defer h.close()
		inputs = append(inputs, h.input())
	}
	return use(inputs)
}

func (s *source) Open(scan connector.Scan) ([]connector.Split, error) {
	paths, err := s.access.Glob(s.pattern)
	if err != nil {
		return nil, err
	}
	request := codec.NewRequest(scan, s.columns, s.inferred)
	splits, held := make([]connector.Split, len(paths)), new(atomic.Int32)
	for i, path := range paths {
		next := &split{path: path}
		next.start = sync.OnceValues(func() (morsels codec.Morsels, err error) {
			if next.handle, err = openHandle(s.access, path, held); err != nil {
				return nil, err
			}
			return s.reader.Open(next.handle.input(), request)
		})
		splits[i] = next
	}
	return splits, nil
}

// split is one file, which is not opened until its first morsel is asked for.
type split struct {
	path   string
	start  func() (codec.Morsels, error)
	handle *handle
}

func (s *split) Name() string { return s.path }

func (s *split) Next() (connector.Morsel, error) {
	morsels, err := s.start()
	if err != nil {
		return nil, err
	}
	return morsels.Next()
}

func (s *split) Close() error {
	if s.handle != nil {
		s.handle.close()
		s.handle = nil
	}
	return nil
}
