package registry

import (
	"context"
	"sync"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/vector"
)

// LazySource returns a source that NewSource once made with these columns, declared or inferred.
// It touches nothing until it is used, so that a system that is away fails only the queries that read it.
func LazySource(files file.Access, options map[string]string, columns []vector.Field, inferred bool) connector.Source {
	return &lazySource{columns: columns, build: func() (connector.Source, error) { return newSource(files, options, columns, inferred) }}
}

type lazySource struct {
	columns []vector.Field
	build   func() (connector.Source, error)

	mutex sync.Mutex
	built connector.Source
}

// get does not remember a failure, as the system may come back.
func (s *lazySource) get() (connector.Source, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.built == nil {
		built, err := s.build()
		if err != nil {
			return nil, err
		}
		s.built = built
	}
	return s.built, nil
}

func (s *lazySource) Columns() []vector.Field { return s.columns }

// EstimateRows leaves any error to Open.
func (s *lazySource) EstimateRows() int64 {
	source, err := s.get()
	if err != nil {
		return 0
	}
	return source.EstimateRows()
}

func (s *lazySource) Open(scan connector.Scan) ([]connector.Split, error) {
	source, err := s.get()
	if err != nil {
		return nil, err
	}
	return source.Open(scan)
}

// LazySink is NewSink, with any error put off until Open.
func LazySink(files file.Access, options map[string]string, output connector.Output) connector.Sink {
	return &lazySink{files, options, output}
}

type lazySink struct {
	files   file.Access
	options map[string]string
	output  connector.Output
}

func (s *lazySink) Open(ctx context.Context, last connector.Prepared) (connector.Writer, int64, error) {
	sink, err := NewSink(s.files, s.options, s.output)
	if err != nil {
		return nil, 0, err
	}
	return sink.Open(ctx, last)
}
