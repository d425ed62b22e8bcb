package slt

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
)

// Target is where scripts run.
type Target struct {
	labels []string // For skipif and onlyif, beside "postgresql".
	// open returns a connection on which no relation exists yet, for a script in dir.
	open func(ctx context.Context, dir string) (client.Conn, error)
}

// Labelled returns the target with one more name for skipif and onlyif.
func (t Target) Labelled(label string) Target {
	t.labels = append(slices.Clip(t.labels), label)
	return t
}

// Embedded runs each script on a fresh engine, where relative paths start at the script.
func Embedded(options flowsql.Options) Target {
	return Custom(func(dir string) (client.Conn, error) {
		return client.Embed(options, file.Anywhere(dir), client.Options{})
	})
}

// Custom runs each script on the connection that open returns for its directory, which must behave as Embedded's does.
func Custom(open func(dir string) (client.Conn, error)) Target {
	return Target{[]string{"embedded"}, func(_ context.Context, dir string) (client.Conn, error) { return open(dir) }}
}

// Remote runs each script in a schema of its own on a server, which decides where relative paths start.
func Remote(url string) Target {
	return Target{[]string{"remote"}, func(ctx context.Context, _ string) (client.Conn, error) {
		conn, err := client.Dial(ctx, url, client.Options{Settings: map[string]string{"TimeZone": "UTC"}})
		if err != nil {
			return nil, err
		}
		schema := "slt_" + strings.ToLower(rand.Text())
		if err := runEach(ctx, conn, "CREATE SCHEMA "+schema, "SET search_path TO "+schema); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return scratchConn{conn, schema}, nil
	}}
}

// scratchConn drops its schema when it closes.
type scratchConn struct {
	client.Conn
	schema string
}

func (s scratchConn) Close() error {
	if s.Lost() {
		return errors.Join(fmt.Errorf("the schema %s was left on the server", s.schema), s.Conn.Close())
	}
	ctx, release := context.WithTimeout(context.Background(), DefaultTimeout)
	defer release()
	cleanup := []string{"CLOSE ALL", "SET SESSION AUTHORIZATION DEFAULT", "RESET ROLE", "DROP SCHEMA IF EXISTS " + s.schema + " CASCADE"}
	if s.Status() != flowsql.Idle {
		cleanup = append([]string{"ROLLBACK"}, cleanup...)
	}
	return errors.Join(runEach(ctx, s.Conn, cleanup...), s.Conn.Close())
}

func runEach(ctx context.Context, conn client.Conn, statements ...string) error {
	for _, statement := range statements {
		if err := conn.Run(ctx, statement, client.Discard{}); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}
