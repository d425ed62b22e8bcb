package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// loader stores the rows of a COPY FROM.
type loader struct {
	*writer
	where            *expr.Program // Nil if there is no WHERE.
	stored, rejected int
	firstRejection   *sqlerr.Error
	hasValue         []bool // For JSON, by column given: whether any row had one.
}

func (e *edit) copyFrom(c *ast.Copy) (*Outcome, error) {
	if !c.From {
		return nil, sqlerr.Bug("COPY TO is not a command")
	}
	table, err := bind.Writable(e.Catalog, c.Table, bind.Insert)
	if err != nil {
		return nil, err
	}
	given, err := copyColumns(table, c.Columns)
	if err != nil {
		return nil, err
	}
	e.isLast = true
	l, err := e.newLoader(table, given, c.Where)
	if err != nil {
		return nil, err
	}
	if err := l.read(c, vector.Gather(table.Fields(), given)); err != nil {
		return nil, err
	}
	if first := l.firstRejection; first != nil {
		e.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "rows set aside by COPY: %d", l.rejected).
			WithDetail("The first is at %s: %s.", first.Where, first.Message))
	}
	if i := slices.Index(l.hasValue, false); i >= 0 && l.stored > 0 {
		e.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "no row had a value for the key %q", table.Columns[given[i]].Name).
			WithHint("The column is NULL wherever its key is missing. Check its name, or list the other columns after the table to give it its default."))
	}
	return &Outcome{Tag: fmt.Sprint("COPY ", l.stored)}, nil
}

func copyColumns(table *catalog.Relation, names []ast.Ident) ([]int, error) {
	isGenerated := func(i int) bool { return table.Columns[i].Generated != nil }
	if names == nil {
		return slices.DeleteFunc(allColumns(table), isGenerated), nil
	}
	given, err := bind.ColumnList(table, names)
	if i := slices.IndexFunc(given, isGenerated); i >= 0 {
		return nil, sqlerr.New(sqlerr.InvalidColumnReference, "column %q is a generated column", names[i].Name).
			WithDetail("Generated columns cannot be used in COPY.")
	}
	return given, err
}

func (e *edit) newLoader(table *catalog.Relation, given []int, where ast.Expr) (*loader, error) {
	w, err := e.newInserter(table, given)
	if err != nil || where == nil {
		return &loader{writer: w}, err
	}
	condition, err := bind.RowExpr(e.Env, table, where, vector.Bool.Type(), "COPY FROM WHERE conditions")
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(columnsRead(where), func(name string) bool {
		i := table.ColumnIndex(name)
		return i >= 0 && table.Columns[i].Generated != nil
	}) {
		return nil, sqlerr.Unsupported("a generated column in COPY's WHERE").At(where.Position())
	}
	columns := bind.RowColumns(table)
	program, err := expr.Compile(e.Context, columns, []expr.Step{{Filter: condition}}, expr.Refs(columns))
	return &loader{writer: w, where: program}, err
}

func (l *loader) read(c *ast.Copy, columns []vector.Field) error {
	options, err := optionMap(c.Options)
	if err != nil {
		return err
	}
	scan := connector.Scan{Context: l.Context, Columns: indexes(len(columns)), SkipErrors: l.table.Policy.SkipErrors}
	if value, given := options["on_error"]; given {
		if scan.SkipErrors, err = skipsErrors(value); err != nil {
			return err
		}
		delete(options, "on_error")
	}
	if strings.EqualFold(cmp.Or(options["format"], format.Implied(c.Path)), "json") {
		l.hasValue = make([]bool, len(columns))
	}
	if c.Path != "" {
		return l.Files.Load(c.Path, options, columns, scan, l.load)
	}
	if l.Appended != nil {
		return l.takeAppended(columns)
	}
	if l.CopyIn == nil {
		return sqlerr.Unsupported("COPY FROM STDIN on this connection")
	}
	input := &clientData{start: func() (io.Reader, error) { return l.CopyIn(len(columns), format.IsBinary(options)) }}
	source, err := format.NewStreamSource(input, "COPY "+l.table.Name, options, columns)
	if err != nil {
		return err
	}
	splits, err := source.Open(scan)
	if err != nil {
		return err
	}
	return cmp.Or(l.load(splits[0]), splits[0].Close())
}

func (l *loader) takeAppended(columns []vector.Field) error {
	for i, given := range l.Appended[0].Types() {
		if to := columns[i].Type; function.Coercion(given, to) < function.Assignment && !given.Kind.IsString() {
			return sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s but the field is of type %s", columns[i].Name, to.Name(), given.Name())
		}
	}
	for _, whole := range l.Appended {
		for from := 0; from < whole.Rows; from += vector.DefaultBatchSize {
			batch, err := l.converted(whole.Slice(from, min(from+vector.DefaultBatchSize, whole.Rows)), columns)
			if err = cmp.Or(err, l.canceled()); err == nil {
				err = l.take(connector.Chunk{Batches: []*vector.Batch{batch}})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// clientData asks the client for its data only when that is first read, so a bad option is refused before any is sent.
type clientData struct {
	start  func() (io.Reader, error)
	reader io.Reader
}

func (d *clientData) Read(p []byte) (n int, err error) {
	if d.reader == nil {
		if d.reader, err = d.start(); err != nil {
			return 0, err
		}
	}
	return d.reader.Read(p)
}

type decoded struct {
	chunk connector.Chunk
	err   error
}

// load decodes several morsels at a time, and stores their rows in order.
func (l *loader) load(split connector.Split) error {
	var pending []chan decoded
	defer func() {
		for _, result := range pending {
			<-result
		}
	}()
	var end error
	for threads := cmp.Or(l.Threads, runtime.GOMAXPROCS(0)); end == nil || len(pending) > 0; {
		if end == nil && len(pending) <= threads {
			var morsel connector.Morsel
			if morsel, end = split.Next(); morsel != nil {
				pending = append(pending, decode(morsel))
			}
			continue
		}
		next := <-pending[0]
		pending = pending[1:]
		if err := cmp.Or(next.err, l.canceled()); err != nil {
			return err
		}
		if err := l.take(next.chunk); err != nil {
			if cause, ok := err.(*sqlerr.Error); ok && cause.Where == "" {
				return cause.In("%s", split.Name())
			}
			return err
		}
	}
	if errors.Is(end, io.EOF) {
		return nil
	}
	return end
}

func decode(morsel connector.Morsel) chan decoded {
	result := make(chan decoded, 1)
	go func() {
		var d decoded
		defer func() { result <- d }()
		defer sqlerr.Recover(&d.err)
		d.chunk, d.err = morsel.Decode()
	}()
	return result
}

func (l *loader) take(chunk connector.Chunk) error {
	for _, row := range chunk.Rejected {
		l.rejected++
		if l.firstRejection = cmp.Or(l.firstRejection, row.Cause); l.Reject != nil {
			l.Reject(l.table, row)
		}
	}
	for _, batch := range chunk.Batches {
		for i := range l.hasValue {
			for row := 0; !l.hasValue[i] && row < batch.Rows; row++ {
				l.hasValue[i] = !batch.Columns[i].IsNull(row)
			}
		}
		batch, err := l.widen(batch)
		if err == nil && l.where != nil {
			batch, err = l.where.Run(batch)
		}
		if err != nil {
			return err
		}
		if batch == nil {
			continue
		}
		if batch, err = l.finish(batch); err != nil {
			return err
		}
		if err := l.store(batch); err != nil {
			return err
		}
		l.stored += batch.Rows
	}
	return nil
}
