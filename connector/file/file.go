// Package file reads files as tables and streams: local ones, objects in a bucket, and pipes. It writes
// files atomically, alone or as a sink, and decides which files SQL may touch.
//
// An Access, a Source and a Sink are safe for concurrent use. A split and an Output
// belong to one goroutine, though a split's morsels may be decoded by many.
package file

import (
	"context"

	"github.com/flowsql/flowsql/connector"
)

// Connector is the connector "file".
var Connector = connector.Connector{
	Source: newSource,
	Sink: func(ctx context.Context, d connector.Definition, output connector.Output) (connector.Sink, error) {
		s, err := newSink(accessOf(d), d.Options.Values(), output)
		if err != nil {
			return nil, err
		}
		if _, isBucket := s.dir.(bucketDirectory); isBucket && d.IsNew {
			_, err = s.dir.names(ctx, output.ID) // A wrong bucket or key fails here.
		}
		return s, err
	},
}

// accessOf allows no file, unless the engine has given an Access.
func accessOf(d connector.Definition) Access {
	access, _ := d.Files.(Access)
	return access
}
