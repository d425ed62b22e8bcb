// Package enginetest runs SQL on an embedded engine for a test, and waits for what happens in the background.
package enginetest

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// DB is an engine with one connection.
type DB struct {
	Engine *flowsql.Engine
	// Close may be called before the test's end.
	Close func()

	t    testing.TB
	conn client.Conn
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Open starts an engine that lasts until the test ends. Its SQL may touch options.Files.
func Open(t testing.TB, options flowsql.Options) *DB {
	t.Helper()
	engine, err := flowsql.Open(options)
	Must(t, err)
	conn, err := client.Attach(engine, options.Files, client.Options{})
	Must(t, err)
	db := &DB{Engine: engine, t: t, conn: conn, Close: sync.OnceFunc(func() { Must(t, errors.Join(conn.Close(), engine.Close())) })}
	t.Cleanup(db.Close)
	return db
}

type collector struct {
	client.Discard
	rows []string
}

func (c *collector) Rows(batch *vector.Batch) error {
	for row := range batch.Rows {
		values := make([]string, len(batch.Columns))
		for i, column := range batch.Columns {
			if values[i] = "NULL"; !column.IsNull(row) {
				values[i] = string(pgtext.NewFormatter(column, time.UTC)(nil, row))
			}
		}
		c.rows = append(c.rows, strings.Join(values, " "))
	}
	return nil
}

// Try returns the rows of some SQL, with spaces between values and "; " between rows.
func (db *DB) Try(text string) (string, error) {
	var result collector
	err := db.conn.Run(db.t.Context(), text, &result)
	return strings.Join(result.rows, "; "), err
}

// Exec is Try for SQL that must succeed.
func (db *DB) Exec(text string) string {
	db.t.Helper()
	rows, err := db.Try(text)
	Must(db.t, err)
	return rows
}

// Refuse demands an error that says something.
func (db *DB) Refuse(text, cause string) {
	db.t.Helper()
	if _, err := db.Try(text); err == nil || !strings.Contains(err.Error(), cause) {
		db.t.Errorf("%s: got the error %v, want one that says %q", text, err, cause)
	}
}

// Await asks until a query gives the wanted rows, for up to half a minute.
func (db *DB) Await(query, want string) {
	db.t.Helper()
	again, patience := time.Tick(5*time.Millisecond), time.After(30*time.Second)
	for {
		got, err := db.Try(query)
		if got == want && err == nil {
			return
		}
		select {
		case <-again:
		case <-patience:
			db.t.Fatalf("%s: got %q (error %v), want %q", query, got, err, want)
		}
	}
}
