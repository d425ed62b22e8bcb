package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/vector"
)

// sink keeps a table current. Its position is a row of a progress table, which commits with the rows.
type sink struct {
	server *server
	name   string
	key    []string // Nil means the table's primary key.
	output connector.Output
}

const progressTable = "flowsql_progress"

func newSink(ctx context.Context, d connector.Definition, output connector.Output) (connector.Sink, error) {
	s := &sink{server: newServer(d), name: d.Options.Required("table", "public.totals"), output: output}
	if d.Options.Has("key") {
		all := codec.Names(output.Columns)
		for name := range strings.SplitSeq(d.Options.String("key", ""), ",") {
			if name = strings.TrimSpace(name); !slices.Contains(all, name) {
				d.Options.Fail(connector.Errorf(undefinedColumn, "the key's column %q is not among the query's", name).
					WithHint("Those are: %s.", strings.Join(all, ", ")).Suggest(name, all))
			}
			s.key = append(s.key, name)
		}
	}
	createsTable := d.Options.Bool("create_table", false)
	if err := d.Options.Finish(); err != nil {
		return nil, err
	}
	if d.IsNew {
		return s, s.inspect(ctx, createsTable)
	}
	return s, nil
}

// inspect has PostgreSQL plan the statements that a writer will run. If that fails, no table is left behind.
func (s *sink) inspect(ctx context.Context, createsTable bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c, err := s.server.connect(ctx, ordinary)
	if err != nil {
		return err
	}
	defer c.close()
	if _, err := c.exec(ctx, "BEGIN"); err != nil {
		return err
	}
	if _, err := c.describe(ctx, s.name); createsTable && codeOf(err) == undefinedTable {
		if err := s.createTable(ctx, c); err != nil {
			return err
		}
	}
	w, err := s.newWriter(ctx, c)
	if err != nil {
		return withHint(err, undefinedTable, "Create it there, or add create_table = true.")
	}
	trial := "EXPLAIN " + w.insert + "; "
	if s.output.Retracts {
		trial += "EXPLAIN " + w.remove + "; "
	}
	_, err = c.exec(ctx, trial+"COMMIT")
	return withHint(err, noUniqueIndex, "The key needs a unique index on just its columns.")
}

func (s *sink) createTable(ctx context.Context, c conn) error {
	var name, elements []string
	if _, err := c.get(ctx, &name, "SELECT to_json(parse_ident($1))", s.name); err != nil {
		return err
	}
	for _, field := range s.output.Columns {
		elements = append(elements, quote(field.Name)+" "+declarationOf(field.Type))
	}
	if s.key != nil {
		elements = append(elements, "PRIMARY KEY ("+quoteAll(s.key)+")")
	}
	_, err := c.exec(ctx, "CREATE TABLE "+joinEach(name, ".", quote)+" ("+strings.Join(elements, ", ")+")")
	return err
}

// declarationOf gives text for a type that a column cannot have, or that means something only in FlowSQL's catalog.
func declarationOf(t vector.Type) string {
	element := t
	for element.Kind == vector.Array && element.Alias == vector.NoAlias {
		element = element.Element()
	}
	switch {
	case element.Kind == vector.Record || element.Kind == vector.Unknown || element.Alias != vector.NoAlias:
		return "text"
	case element.Kind == vector.Char && element.Size == 0: // The bare name "character" means character(1).
		return t.InternalName()
	}
	return t.String()
}

func (s *sink) Open(ctx context.Context, _ connector.Prepared) (connector.Writer, int64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c, err := s.server.connect(ctx, ordinary)
	if err != nil {
		return nil, 0, err
	}
	w, err := s.newWriter(ctx, c)
	if err == nil {
		err = w.takeOver(ctx)
	}
	if err != nil {
		c.close()
		return nil, 0, err
	}
	return w, w.Position, nil
}

// keyOf returns the columns by which rows are replaced, or nil if they are only appended.
func (s *sink) keyOf(t *table) ([]string, error) {
	switch {
	case s.key != nil:
		return s.key, nil
	case t.PrimaryKey != nil && hasAll(codec.Names(s.output.Columns), t.PrimaryKey):
		return t.PrimaryKey, nil
	case s.output.Retracts:
		return nil, connector.Errorf(connector.NotReady, "the query withdraws rows, and there is no key by which to find them in %s", t.quoted()).
			WithHint("Select the table's primary key, or name unique columns in the option key.")
	}
	return nil, nil
}
