package flowsql

import (
	"context"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/flowsql/flowsql/internal/govalue"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio"
)

// Exec runs statements as one transaction, unless they say otherwise, and returns the number of rows that the last changed or gave.
// With arguments, which stand for $1, $2 and so on, there must be just one statement.
func (c *Conn) Exec(ctx context.Context, text string, args ...any) (rows int64, err error) {
	statements, err := c.Parse(text)
	if err != nil {
		return 0, err
	}
	if len(args) > 0 && len(statements) != 1 {
		return 0, c.failed(errNotOne)
	}
	for i := 0; i < len(statements) && err == nil; i++ {
		if len(statements) > 1 {
			c.BeginGroup()
		}
		rows, err = c.runToEnd(ctx, statements[i], args)
	}
	if ended := c.EndGroup(); err == nil {
		err = ended
	}
	return rows, err
}

var errNotOne = sqlerr.New(sqlerr.SyntaxError, "there must be exactly one statement")

func (c *Conn) runToEnd(ctx context.Context, statement *Statement, args []any) (int64, error) {
	result, err := c.start(ctx, statement, args)
	if err != nil {
		return 0, err
	}
	rows := newRows(ctx, result)
	for rows.nextBatch() {
	}
	tag := result.Tag()
	count, _ := strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64) // Zero if it has none.
	return count, rows.Err()
}

func (c *Conn) start(ctx context.Context, statement *Statement, args []any) (*Result, error) {
	if len(args) == 0 {
		return c.Execute(ctx, statement, nil)
	}
	prepared, err := c.Prepare("", statement, nil)
	if err != nil {
		return nil, err
	}
	if len(args) != len(prepared.Params) {
		return nil, c.failed(sqlerr.New(sqlerr.SyntaxError, "the statement has %d parameters, and was given %d arguments", len(prepared.Params), len(args)))
	}
	values := make([]*vector.Vector, len(args))
	for i, arg := range args {
		if values[i], err = govalue.Parameter(arg, prepared.Params[i], c.Zone()); err != nil {
			return nil, c.failed(sqlerr.From(err).In("parameter $%d", i+1))
		}
	}
	return c.Execute(ctx, statement, values)
}

func (c *Conn) parseOne(text string) (*Statement, error) {
	statements, err := c.Parse(text)
	if err == nil && len(statements) != 1 {
		err = c.failed(errNotOne)
	}
	if err != nil {
		return nil, err
	}
	return statements[0], nil
}

// Query starts a statement, batch or continuous. Its rows are computed as they are read, until the context ends.
func (c *Conn) Query(ctx context.Context, text string, args ...any) (*Rows, error) {
	statement, err := c.parseOne(text)
	if err != nil {
		return nil, err
	}
	result, err := c.start(ctx, statement, args)
	if err != nil {
		return nil, err
	}
	return newRows(ctx, result), nil
}

// Subscribe starts a continuous query, with EMIT CHANGES if it has no EMIT. Its rows have no column op: see Rows.Weight.
// They begin with what there is now, and miss no later commit.
func (c *Conn) Subscribe(ctx context.Context, query string, args ...any) (*Rows, error) {
	statement, err := c.parseOne(query)
	if err != nil {
		return nil, err
	}
	syntax, isQuery := statement.syntax.(*ast.Query)
	if !isQuery {
		return nil, c.failed(sqlerr.New(sqlerr.SyntaxError, "only a query can be subscribed to"))
	}
	if syntax.Emit == nil {
		query = query[:syntax.Position()-1] + syntax.SQL() + "\nEMIT CHANGES"
	}
	rows, err := c.Query(ctx, query, args...)
	if err == nil {
		rows.hideOp()
	}
	return rows, err
}

// Append adds rows to a stored table or stream, all or none, as COPY does. The relation is named as in SQL.
// Fields are matched to its columns by name and converted as in an INSERT, and other columns get their defaults.
//
// The engine may keep the records' memory, so that must be Go's own, as it is with Arrow's default allocator, and not be changed.
func (c *Conn) Append(ctx context.Context, relation string, records ...arrow.RecordBatch) error {
	if len(records) == 0 {
		return nil
	}
	statement, err := copyInto(relation, records[0].Schema())
	defer func() { c.appended = nil }()
	for i := 0; i < len(records) && err == nil; i++ {
		var batch *vector.Batch
		if batch, err = arrowio.Import(records[i]); !records[i].Schema().Equal(records[0].Schema()) {
			err = sqlerr.New(sqlerr.DatatypeMismatch, "record %d has another schema than the first", i+1)
		}
		c.appended = append(c.appended, batch)
	}
	if err != nil {
		return c.failed(err)
	}
	_, err = c.runToEnd(ctx, statement, nil)
	return err
}

func copyInto(relation string, schema *arrow.Schema) (*Statement, error) {
	parsed, _ := sql.ParseExpr(relation)
	name, isName := parsed.(*ast.ColumnRef)
	if !isName {
		return nil, sqlerr.New(sqlerr.InvalidName, "%q is not the name of a relation", relation)
	}
	var parts, columns []string
	for _, part := range name.Parts {
		parts = append(parts, sql.QuoteName(part))
	}
	for _, field := range schema.Fields() {
		columns = append(columns, sql.QuoteName(field.Name))
	}
	statements, err := sql.Parse("COPY " + strings.Join(parts, ".") + " (" + strings.Join(columns, ", ") + ") FROM STDIN")
	if err != nil {
		return nil, err
	}
	return &Statement{statements[0]}, nil
}

// Exec is Conn.Exec on a connection of its own, which is the admin's and may touch Options.Files.
func (e *Engine) Exec(ctx context.Context, text string, args ...any) (rows int64, err error) {
	err = e.withConn(func(c *Conn) error {
		rows, err = c.Exec(ctx, text, args...)
		return err
	})
	return rows, err
}

// Append is Conn.Append on a connection of its own.
func (e *Engine) Append(ctx context.Context, relation string, records ...arrow.RecordBatch) error {
	return e.withConn(func(c *Conn) error { return c.Append(ctx, relation, records...) })
}

// Query is Conn.Query on a connection of its own, which ends with the rows.
func (e *Engine) Query(ctx context.Context, text string, args ...any) (*Rows, error) {
	return e.rowsOnConn(func(c *Conn) (*Rows, error) { return c.Query(ctx, text, args...) })
}

// Subscribe is Conn.Subscribe on a connection of its own, which ends with the rows.
func (e *Engine) Subscribe(ctx context.Context, query string, args ...any) (*Rows, error) {
	return e.rowsOnConn(func(c *Conn) (*Rows, error) { return c.Subscribe(ctx, query, args...) })
}

func (e *Engine) ownConn() (*Conn, error) {
	return e.Connect(ConnOptions{Files: e.options.Files, SharesClock: true})
}

func (e *Engine) withConn(use func(*Conn) error) error {
	c, err := e.ownConn()
	if err != nil {
		return err
	}
	if err = use(c); err == nil && c.Status() != Idle {
		err = sqlerr.New(sqlerr.ActiveSQLTransaction, "the transaction was left open, and is rolled back").WithHint("For one that spans calls, use Connect.")
	}
	if closeErr := c.Close(); err == nil {
		return closeErr
	}
	return err
}

func (e *Engine) rowsOnConn(start func(*Conn) (*Rows, error)) (*Rows, error) {
	c, err := e.ownConn()
	if err != nil {
		return nil, err
	}
	rows, err := start(c)
	if err != nil {
		_ = c.Close() // It has done nothing that could fail to end.
		return nil, err
	}
	rows.owned = c
	return rows, nil
}
