package command

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function/cast"
	"github.com/flowsql/flowsql/window"
)

func (s *Session) createTable(c *ast.CreateTable) (*Outcome, error) {
	kind := catalog.Table
	if c.Stream {
		kind = catalog.Stream
	}
	outcome := &Outcome{Tag: "CREATE " + keywordOf(kind)}
	if c.Query != nil {
		outcome.Tag += " AS"
	}
	if c.OnCommit != "" {
		return nil, sqlerr.Unsupported("ON COMMIT %s", strings.ToUpper(c.OnCommit))
	}
	table, err := s.newRelation(kind, c.Name, c.Temporary, c.IfNotExists)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return outcome, nil
	}
	rest, err := setOptions(table, c.Options)
	if err == nil && !isExternal(rest) {
		err = refuseOptions(rest)
	}
	switch {
	case err != nil:
	case isExternal(rest):
		err = s.createExternal(table, c, rest)
	case c.Query != nil:
		err = s.createFromQuery(table, c, outcome)
	default:
		err = s.createStored(table, c)
	}
	if err != nil {
		return nil, err
	}
	return outcome, nil
}

func (s *Session) createStored(table *catalog.Relation, c *ast.CreateTable) error {
	constraints, err := s.addColumns(table, c)
	if err != nil {
		return err
	}
	if err := s.setWatermark(table, c.Watermark); err != nil {
		return err
	}
	if err := s.checkGenerated(table); err != nil {
		return err
	}
	table.Storage = s.newStorage(table)
	for _, constraint := range withoutRepeatedKeys(constraints) {
		if err := s.addConstraint(table, constraint); err != nil {
			return err
		}
	}
	s.Catalog.Put(table)
	return s.copyIndexes(table, c.Likes)
}

// addColumns adds the columns that are written out and those of LIKE. It returns all the constraints.
func (s *Session) addColumns(table *catalog.Relation, c *ast.CreateTable) ([]*ast.Constraint, error) {
	constraints, likes := slices.Clone(c.Constraints), c.Likes
	for i := 0; i <= len(c.Columns); i++ {
		for ; len(likes) > 0 && likes[0].Before == i; likes = likes[1:] {
			copied, err := s.addLike(table, likes[0])
			if err != nil {
				return nil, err
			}
			constraints = append(constraints, copied...)
		}
		if i < len(c.Columns) {
			if err := s.addColumn(table, c.Columns[i]); err != nil {
				return nil, err
			}
		}
	}
	return constraints, nil
}

func (s *Session) createFromQuery(table *catalog.Relation, c *ast.CreateTable, outcome *Outcome) error {
	if c.Stream || c.Query.Emit != nil {
		return sqlerr.Unsupported("filling a %s from a continuous query", table.Kind).WithHint("To keep a result current, use CREATE MATERIALIZED VIEW.")
	}
	e := newEdit(s)
	if c.NoData {
		e.env.Run, e.env.Modify = nil, nil
	}
	query, err := bind.Query(&e.env, c.Query)
	if err != nil {
		return err
	}
	var names []string
	for _, column := range c.Columns {
		names = append(names, column.Name)
	}
	if table.Columns, err = resultColumns(query.StoredFields(), names); err != nil {
		return err
	}
	// The table comes with the first rows: a query after a change in WITH would undo one that is not in the journal.
	create := sync.OnceFunc(func() {
		table.Storage = s.newStorage(table)
		s.Catalog.Put(table)
	})
	if !c.NoData {
		count := 0
		err = e.each(query, func(batch *vector.Batch) error {
			create()
			batch, err := s.converted(batch, table.Fields())
			if err != nil {
				return err
			}
			count += batch.Rows
			return s.Catalog.Txn.Insert(table.Storage, batch)
		})
		outcome.Tag = fmt.Sprint("SELECT ", count)
	}
	create()
	return err
}

// converted returns rows in the types of some fields.
func (s *Session) converted(batch *vector.Batch, fields []vector.Field) (_ *vector.Batch, err error) {
	columns := slices.Clone(batch.Columns)
	for i, column := range columns {
		if to := fields[i].Type; batch.Rows > 0 && !column.Type().Equal(to) {
			if columns[i], err = cast.New(column.Type(), to, false)(s.Context, columns[i:i+1], batch.Rows); err != nil {
				return nil, err
			}
		}
	}
	return &vector.Batch{Columns: columns, Rows: batch.Rows}, nil
}

// resultColumns returns the columns of a relation that is made from a query, the first under the given names.
func resultColumns(fields []vector.Field, names []string) ([]catalog.Column, error) {
	if len(names) > len(fields) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "too many column names were specified")
	}
	r := &catalog.Relation{}
	for i, field := range fields {
		if i < len(names) {
			field.Name = names[i]
		}
		if _, err := appendColumn(r, catalog.Column{Name: field.Name, Type: field.Type}); err != nil {
			return nil, err
		}
	}
	return r.Columns, nil
}

func checkWatermarked(table *catalog.Relation) error {
	if table.Watermark == nil && (table.Policy.IdleTimeout != 0 || table.Policy.MaxFuture != 0) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "the options idle_timeout and max_future need a watermark").
			WithHint("Add a clause such as WATERMARK FOR ts AS ts - INTERVAL '5 seconds'.")
	}
	return nil
}

func (s *Session) setWatermark(table *catalog.Relation, syntax *ast.Watermark) error {
	if syntax == nil {
		return checkWatermarked(table)
	}
	if table.Kind != catalog.Stream {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a table cannot have a watermark").WithHint("Use CREATE STREAM.").At(syntax.Position())
	}
	column, err := columnOf(table, syntax.Column)
	if err == nil {
		err = checkEventTime(table.Columns[column])
	}
	if err != nil {
		return sqlerr.From(err).At(syntax.Position())
	}
	spec, err := bind.Watermark(s.lasting(), syntax)
	table.Watermark = &catalog.Watermark{Column: column, Spec: spec, Text: syntax.Text}
	return err
}

func checkEventTime(column catalog.Column) error {
	if !column.Type.Kind.IsTimestamp() {
		return sqlerr.New(sqlerr.DatatypeMismatch, "watermark column %q must be type timestamp or timestamptz, not type %s", column.Name, column.Type.Name()).
			WithHint("Declare it as timestamp or timestamptz. If CSV or JSON has a count since 1970 there, also set the option epoch_unit.")
	}
	return nil
}

// newStorage makes an empty place for a relation's rows.
func (s *Session) newStorage(r *catalog.Relation) storage.TableID {
	spec := storage.Spec{Types: vector.TypesOf(r.Fields()), ByValue: isMaterialized(r), Stream: isStream(r), Retention: r.Policy.Retention}
	spec.Unique = r.UniqueKeys()
	if w := r.Watermark; spec.Stream && w != nil && w.Spec.Kind == window.Clock {
		spec.ArrivalColumn, spec.HasArrivalColumn = w.Column, true
	}
	return s.Catalog.Txn.Create(spec)
}
