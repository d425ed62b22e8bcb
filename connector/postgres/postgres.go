// Package postgres reads a PostgreSQL table, follows it by logical replication, or keeps it current as a sink.
//
// Values travel as text, in settings that every connection fixes, so a column may be declared with any type that can read them.
// Sources and sinks are immutable, and each read, run or writer has connections of its own.
package postgres

import (
	"context"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/vector"
)

// Connector is the connector "postgres".
var Connector = connector.Connector{Source: newSource, Sink: newSink}

// source is a table or view that every query reads anew.
type source struct {
	server   *server
	name     string // As the option has it.
	columns  []vector.Field
	estimate int64
}

// usualRows stands for the size of a table that has no statistics at hand.
const usualRows = 100_000

func newSource(ctx context.Context, d connector.Definition) (connector.Source, error) {
	s := &source{server: newServer(d), name: d.Options.Required("table", "public.orders"), columns: d.Columns, estimate: usualRows}
	var m *mirror
	if d.Options.Bool("follow", false) {
		m = newMirror(s, d)
	} else if d.Options.Has("publication") || d.Options.Has("check_interval") {
		d.Options.Fail(connector.Errorf(connector.BadOption, "the options publication and check_interval are only for follow = true"))
	}
	if err := d.Options.Finish(); err != nil {
		return nil, err
	}
	if d.IsStream {
		return nil, connector.Errorf(connector.NotSupported, "a stream over a PostgreSQL table is not supported").
			WithHint("Its rows have no order, and may change. Use CREATE TABLE with follow = true.")
	}
	if d.IsNew {
		if err := s.inspect(ctx, m); err != nil {
			return nil, err
		}
	}
	if m != nil {
		return m, nil
	}
	return s, nil
}

// inspect infers or checks the columns, and what the mirror needs, if there is one.
func (s *source) inspect(ctx context.Context, m *mirror) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c, err := s.server.connect(ctx, ordinary)
	if err != nil {
		return err
	}
	defer c.close()
	t, err := c.describe(ctx, s.name)
	if err != nil {
		return err
	}
	if t.Rows > 0 {
		s.estimate = t.Rows
	}
	if s.columns == nil {
		for _, column := range t.Columns {
			if m == nil || !column.IsGenerated {
				s.columns = append(s.columns, vector.Field{Name: column.Name, Type: column.inferredType()})
			}
		}
	}
	if _, err := t.find(codec.Names(s.columns)); err != nil {
		return err
	}
	if _, err := c.exec(ctx, "SELECT "+quoteAll(codec.Names(s.columns))+" FROM "+t.quoted()+" LIMIT 0"); err != nil || m == nil {
		return err
	}
	return m.inspect(ctx, c, t)
}

func (s *source) Columns() []vector.Field { return s.columns }
func (s *source) EstimateRows() int64     { return s.estimate }

// placesOf returns the index of each name among the fields, or -1.
func placesOf(names []string, fields []vector.Field) []int {
	places := make([]int, len(names))
	for i, name := range names {
		places[i] = codec.IndexOf(fields, name)
	}
	return places
}

func hasAll(names, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) })
}
