// Package servertest gives a test a server of its own, on a free port of loopback: within its process,
// or as a Process that can be killed, which belongs to one goroutine.
package servertest

import (
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/pgwire"
)

// Start serves an empty engine until the test ends, and returns its URL.
func Start(t testing.TB, files file.Access) string {
	t.Helper()
	engine, err := flowsql.Open(flowsql.Options{})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(errors.Join(err, engine.Close()))
	}
	server := pgwire.NewServer(engine, pgwire.Options{Files: files})
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		if err := errors.Join(server.Close(), <-served, engine.Close()); err != nil {
			t.Errorf("stopping the server: %v", err)
		}
	})
	return fmt.Sprintf("postgres://flowsql@%s/flowsql?sslmode=disable", listener.Addr())
}
