package registry

import (
	"context"
	"sync"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Lazy is a source or a sink that was once made from a definition. It is made again when it is first used, so that
// files that are gone, or a connector that this program lacks, fail only the queries that need them.
type Lazy struct {
	definition connector.Definition
	options    map[string]string

	mutex sync.Mutex
	built connector.Source
}

// NewLazy takes the options apart from their definition, since each attempt reads them anew.
func NewLazy(d connector.Definition, options map[string]string) *Lazy {
	return &Lazy{definition: d, options: options}
}

func (l *Lazy) define() connector.Definition {
	d := l.definition
	d.Options = connector.NewOptions(l.options)
	return d
}

// sourceAs does not remember a failure, as its cause may pass.
func sourceAs[T connector.Source](l *Lazy) (source T, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.built == nil {
		built, err := NewSource(context.Background(), l.define())
		if err != nil {
			return source, err
		}
		l.built = built
	}
	source, isSame := l.built.(T)
	if !isSame {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the connector no longer makes the kind of source that it made when the relation was created")
	}
	return source, err
}

// Columns is that of connector.Source.
func (l *Lazy) Columns() []vector.Field { return l.definition.Columns }

// Key is that of connector.Mirror.
func (l *Lazy) Key() []string { return l.definition.Key }

// EstimateRows leaves any error to Open.
func (l *Lazy) EstimateRows() int64 {
	source, err := sourceAs[connector.Source](l)
	if err != nil {
		return 0
	}
	return source.EstimateRows()
}

// Open is that of connector.Source.
func (l *Lazy) Open(scan connector.Scan) ([]connector.Split, error) {
	source, err := sourceAs[connector.Source](l)
	if err != nil {
		return nil, err
	}
	return source.Open(scan)
}

// Follow is that of connector.Follower.
func (l *Lazy) Follow(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	source, err := sourceAs[connector.Follower](l)
	if err != nil {
		return nil, err
	}
	return source.Follow(scan, watcher)
}

// Fetch is that of connector.Fetcher.
func (l *Lazy) Fetch(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	source, err := sourceAs[connector.Source](l)
	if err != nil {
		return nil, err
	}
	return connector.Fetch(source, scan, watcher)
}

// Run is that of connector.Mirror.
func (l *Lazy) Run(ctx context.Context, offset []byte, to connector.Copy) error {
	source, err := sourceAs[connector.Mirror](l)
	if err != nil {
		return err
	}
	return source.Run(ctx, offset, to)
}

// Release is that of connector.Mirror.
func (l *Lazy) Release(ctx context.Context) error {
	source, err := sourceAs[connector.Mirror](l)
	if err != nil {
		return err
	}
	return source.Release(ctx)
}

// Sink returns the sink of the definition, which puts any error off until Open.
func (l *Lazy) Sink(output connector.Output) connector.Sink { return &lazySink{l, output} }

type lazySink struct {
	lazy   *Lazy
	output connector.Output
}

func (s *lazySink) Open(ctx context.Context, last connector.Prepared) (connector.Writer, int64, error) {
	sink, err := NewSink(ctx, s.lazy.define(), s.output)
	if err != nil {
		return nil, 0, err
	}
	return sink.Open(ctx, last)
}
