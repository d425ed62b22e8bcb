// Package registry maps the option "connector" to the system that it names. It is safe for concurrent use.
package registry

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/connector/generator"
	"github.com/flowsql/flowsql/connector/internal/backfill"
	"github.com/flowsql/flowsql/connector/kafka"
	"github.com/flowsql/flowsql/connector/postgres"
	"github.com/flowsql/flowsql/connector/pubsub"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
)

var (
	mutex   sync.RWMutex
	systems = map[string]connector.Connector{
		"file":      file.Connector,
		"generator": generator.Connector,
		"kafka":     kafka.Connector,
		"postgres":  postgres.Connector,
		"pubsub":    pubsub.Connector,
	}
)

// Register adds a connector under a name that none has.
func Register(name string, c connector.Connector) error {
	mutex.Lock()
	defer mutex.Unlock()
	name = strings.ToLower(name)
	if _, exists := systems[name]; exists {
		return sqlerr.New(sqlerr.DuplicateObject, "the connector %q already exists", name)
	}
	systems[name] = c
	return nil
}

// find returns the file connector if the options name none.
func find(options *connector.Options) (name string, found connector.Connector, err error) {
	mutex.RLock()
	defer mutex.RUnlock()
	name = options.String("connector", "file")
	found, isKnown := systems[strings.ToLower(name)]
	if !isKnown {
		name = sql.RedactOption("connector", name)
		names := slices.Sorted(maps.Keys(systems))
		err = sqlerr.Unsupported("the connector %q", name).WithHint("The connectors are: %s.", strings.Join(names, ", ")).Suggest(name, names)
	}
	return name, found, err
}

// NewSource returns an external table or stream.
func NewSource(ctx context.Context, d connector.Definition) (connector.Source, error) {
	if backfill.IsWanted(d.Options) {
		return backfill.New(ctx, d, NewSource)
	}
	name, found, err := find(d.Options)
	if err != nil {
		return nil, err
	}
	if found.Source == nil {
		return nil, sqlerr.Unsupported("reading from the connector %q", name)
	}
	return found.Source(ctx, d)
}

// NewSink returns a sink, or the fault in its options.
func NewSink(ctx context.Context, d connector.Definition, output connector.Output) (connector.Sink, error) {
	name, found, err := find(d.Options)
	if err != nil {
		return nil, err
	}
	if found.Sink == nil {
		return nil, sqlerr.Unsupported("writing to the connector %q", name)
	}
	return found.Sink(ctx, d, output)
}
