package file

import (
	"context"

	"github.com/flowsql/flowsql/connector"
)

// Connector is the connector "file".
var Connector = connector.Connector{
	Source: func(_ context.Context, d connector.Definition) (connector.Source, error) {
		return newSource(accessOf(d), d.Options, d.Columns, d.IsInferred || d.Columns == nil)
	},
	Sink: func(_ context.Context, d connector.Definition, output connector.Output) (connector.Sink, error) {
		return NewSink(accessOf(d), d.Options.Values(), output)
	},
}

// accessOf allows no file, unless the engine has given an Access.
func accessOf(d connector.Definition) Access {
	access, _ := d.Files.(Access)
	return access
}
