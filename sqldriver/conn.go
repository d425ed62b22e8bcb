package sqldriver

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"strings"

	"github.com/flowsql/flowsql"
)

type conn struct{ engine *flowsql.Conn }

func (c conn) Close() error { return c.engine.Close() }

// IsValid keeps a connection that was left in a transaction from the pool's next user.
func (c conn) IsValid() bool { return c.engine.Status() == flowsql.Idle }

// CheckNamedValue leaves each argument as it is, for the engine to convert once it knows the parameter's type.
func (conn) CheckNamedValue(arg *driver.NamedValue) error {
	if arg.Name != "" {
		return errors.New("flowsql: parameters have numbers, as in $1, and not names")
	}
	return nil
}

func valuesOf(args []driver.NamedValue) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.Value
	}
	return values
}

func (c conn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	count, err := c.engine.Exec(ctx, text, valuesOf(args)...)
	return driver.RowsAffected(count), err
}

func (c conn) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	result, err := c.engine.Query(ctx, text, valuesOf(args)...)
	if err != nil {
		return nil, err
	}
	return rows{result}, nil
}

func (c conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	text := "BEGIN"
	switch level := sql.IsolationLevel(options.Isolation); level {
	case sql.LevelDefault, sql.LevelSnapshot:
	default:
		text += " ISOLATION LEVEL " + level.String()
	}
	if options.ReadOnly {
		text += " READ ONLY"
	}
	_, err := c.engine.Exec(ctx, text)
	return c, err
}

func (c conn) Commit() error {
	hasFailed := c.engine.Status() == flowsql.Failed
	if _, err := c.engine.Exec(context.Background(), "COMMIT"); err != nil || !hasFailed {
		return err
	}
	return flowsql.ErrAborted
}

func (c conn) Rollback() error {
	_, err := c.engine.Exec(context.Background(), "ROLLBACK")
	return err
}

// Prepare only checks the text. The connection itself keeps what it has parsed.
func (c conn) Prepare(text string) (driver.Stmt, error) {
	_, err := c.engine.Parse(text)
	return statement{c, text}, err
}

type statement struct {
	conn conn
	text string
}

func (statement) Close() error  { return nil }
func (statement) NumInput() int { return -1 }

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.text, args)
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.text, args)
}

// Package sql calls the forms with a context in place of these two.

func (statement) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }
func (statement) Query([]driver.Value) (driver.Rows, error)  { return nil, errors.ErrUnsupported }

type rows struct{ result *flowsql.Rows }

func (r rows) Close() error { return r.result.Close() }

func (r rows) Columns() (names []string) {
	for _, column := range r.result.Columns() {
		names = append(names, column.Name)
	}
	return names
}

func (r rows) ColumnTypeDatabaseTypeName(i int) string {
	return strings.ToUpper(r.result.Columns()[i].Type.Name())
}

func (r rows) Next(to []driver.Value) error {
	if !r.result.Next() {
		return cmp.Or(r.result.Err(), io.EOF)
	}
	for i, value := range r.result.Values() {
		to[i] = value
	}
	return nil
}
