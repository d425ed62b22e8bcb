// Package registry maps the option "connector" to the system that it names.
//
// Options are those of a WITH list, without the ones that the engine itself acts on.
package registry

import (
	"maps"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/vector"
)

// system has the makers of one connector. Either is nil if rows cannot go that way.
type system struct {
	// source infers the columns if they are nil. Otherwise inferred says that it once inferred these.
	source func(files file.Access, options map[string]string, columns []vector.Field, inferred bool) (connector.Source, error)
	// sink checks the options, and leaves the system itself alone until Open.
	sink func(files file.Access, options map[string]string, output connector.Output) (connector.Sink, error)
}

var systems = map[string]system{
	"file": {source: file.RestoreSource, sink: file.NewSink},
}

// implied is the connector of options that name none.
const implied = "file"

func find(options map[string]string) (name string, found system, err error) {
	name, isGiven := options["connector"]
	if !isGiven {
		name = implied
	}
	found, isKnown := systems[strings.ToLower(name)]
	if !isKnown {
		name = sql.RedactOption("connector", name)
		names := slices.Sorted(maps.Keys(systems))
		err = sqlerr.Unsupported("the connector %q", name).WithHint("The connectors are: %s.", strings.Join(names, ", ")).Suggest(name, names)
	}
	return name, found, err
}

// NewSource returns an external table or stream. If no columns are declared it infers them.
func NewSource(files file.Access, options map[string]string, declared []vector.Field) (connector.Source, error) {
	return newSource(files, options, declared, declared == nil)
}

func newSource(files file.Access, options map[string]string, columns []vector.Field, inferred bool) (connector.Source, error) {
	name, found, err := find(options)
	if err != nil {
		return nil, err
	}
	if found.source == nil {
		return nil, sqlerr.Unsupported("reading from the connector %q", name)
	}
	return found.source(files, options, columns, inferred)
}

// NewSink returns a sink, or the fault in its options.
func NewSink(files file.Access, options map[string]string, output connector.Output) (connector.Sink, error) {
	name, found, err := find(options)
	if err != nil {
		return nil, err
	}
	if found.sink == nil {
		return nil, sqlerr.Unsupported("writing to the connector %q", name)
	}
	return found.sink(files, options, output)
}
