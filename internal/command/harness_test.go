package command_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// client is a connection that keeps what the sqllogictest files cannot see.
type client struct {
	*flowsql.Conn
	t       testing.TB
	notices []string
	stdin   string
	copies  int // How often COPY has asked for stdin.
}

func newEngine(t testing.TB) *flowsql.Engine {
	engine, err := flowsql.Open(flowsql.Options{Threads: 4})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

func connect(t testing.TB, engine *flowsql.Engine) *client {
	c := &client{t: t}
	var err error
	c.Conn, err = engine.Connect(flowsql.ConnOptions{
		OnNotice: func(notice *flowsql.Error) { c.notices = append(c.notices, notice.Message) },
		CopyIn: func(context.Context, int, bool) (io.Reader, error) {
			c.copies++
			return strings.NewReader(c.stdin), nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// try runs statements, and returns the last one's tag and the first column of its rows.
func (c *client) try(text string) (tag string, rows []string, err error) {
	statements, err := c.Parse(text)
	for i := 0; err == nil && i < len(statements); i++ {
		tag, rows, err = c.execute(statements[i], nil)
	}
	return tag, rows, err
}

func (c *client) execute(statement *flowsql.Statement, params []*vector.Vector) (tag string, rows []string, err error) {
	result, err := c.Execute(c.t.Context(), statement, params)
	if err != nil {
		return "", nil, err
	}
	defer result.Close()
	for {
		batch, err := result.Next(c.t.Context())
		if errors.Is(err, io.EOF) {
			return result.Tag(), rows, nil
		} else if err != nil {
			return "", nil, err
		}
		format := pgtext.NewFormatter(batch.Columns[0], c.Zone())
		for i := range batch.Rows {
			rows = append(rows, string(format(nil, i)))
		}
	}
}

// run returns the rows as lines.
func (c *client) run(text string) string {
	c.t.Helper()
	_, rows, err := c.try(text)
	if err != nil {
		c.t.Fatalf("%s: %v", text, err)
	}
	return strings.Join(rows, "\n")
}

func (c *client) expect(text, want string) {
	c.t.Helper()
	if got := c.run(text); got != want {
		c.t.Errorf("%s:\ngot  %s\nwant %s", text, got, want)
	}
}

func (c *client) fail(text string, code sqlerr.Code) sqlerr.Error {
	c.t.Helper()
	_, _, err := c.try(text)
	if !sqlerr.Is(err, code) {
		c.t.Fatalf("%s: got %v, want %s", text, err, code)
	}
	return *sqlerr.From(err)
}
