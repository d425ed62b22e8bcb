package pgwire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/goleak"

	"github.com/flowsql/flowsql"
)

// patience turns a hang into a failure. No passing test waits for it.
const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a server on a fresh engine, for one test.
type fixture struct {
	*testing.T
	ctx     context.Context
	server  *Server
	address string
}

func start(t *testing.T) *fixture { return startWith(t, Options{}, listen()) }

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

func startWith(t *testing.T, options Options, listener net.Listener) *fixture {
	return startOn(t, must(flowsql.Open(flowsql.Options{})), options, listener)
}

// startOn closes the engine when the test ends.
func startOn(t *testing.T, engine *flowsql.Engine, options Options, listener net.Listener) *fixture {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	f := &fixture{T: t, ctx: ctx, server: NewServer(engine, options), address: listener.Addr().String()}
	served := make(chan error)
	go func() { served <- f.server.Serve(listener) }()
	t.Cleanup(func() {
		defer cancel()
		if err := errors.Join(f.server.Close(), <-served, engine.Close()); err != nil {
			t.Error(err)
		}
	})
	return f
}

func (f *fixture) url() string {
	return "postgres://flowsql@" + f.address + "/flowsql?sslmode=disable"
}

// connect returns a driver's connection, after running some statements on it.
func (f *fixture) connect(statements ...string) *pgx.Conn {
	f.Helper()
	conn := must(pgx.Connect(f.ctx, f.url()))
	f.Cleanup(func() { _ = conn.Close(f.ctx) }) // The test may have ended it.
	f.exec(conn, statements...)
	return conn
}

func (f *fixture) exec(conn *pgx.Conn, statements ...string) {
	f.Helper()
	for _, statement := range statements {
		if _, err := conn.Exec(f.ctx, statement); err != nil {
			f.Fatalf("%s: %v", statement, err)
		}
	}
}

func (f *fixture) count(conn *pgx.Conn, relation string) (rows int) {
	f.Helper()
	if err := conn.QueryRow(f.ctx, "SELECT count(*) FROM "+relation).Scan(&rows); err != nil {
		f.Fatal(err)
	}
	return rows
}

// awaitCount asks until a relation has that many rows, for what another connection brings about.
func (f *fixture) awaitCount(conn *pgx.Conn, relation string, want int) {
	f.Helper()
	for f.count(conn, relation) != want {
		continue
	}
}

func codeOf(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return fmt.Sprint(err)
}

// wire is a client that speaks in single messages.
type wire struct {
	*fixture
	socket net.Conn
	client *pgproto3.Frontend
	key    pgproto3.CancelRequest
}

func (f *fixture) dial() *wire {
	socket := must(net.Dial("tcp", f.address))
	f.Cleanup(func() { _ = socket.Close() }) // The test may have closed it.
	if err := socket.SetDeadline(time.Now().Add(patience)); err != nil {
		f.Fatal(err)
	}
	return &wire{fixture: f, socket: socket, client: pgproto3.NewFrontend(socket, socket)}
}

// startup returns the message with the usual user and database, and then the given names and values.
func startup(pairs ...string) *pgproto3.StartupMessage {
	parameters := map[string]string{"user": "flowsql", "database": "flowsql"}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		parameters[pairs[0]] = pairs[1]
	}
	return &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: parameters}
}

func (f *fixture) logIn(pairs ...string) *wire {
	f.Helper()
	w := f.dial()
	w.send(startup(pairs...))
	w.skipTo("Ready I")
	return w
}

func (w *wire) send(messages ...pgproto3.FrontendMessage) {
	w.Helper()
	for _, message := range messages {
		w.client.Send(message)
	}
	if err := w.client.Flush(); err != nil {
		w.Fatal(err)
	}
}

func (w *wire) write(data string) {
	w.Helper()
	if _, err := w.socket.Write([]byte(data)); err != nil {
		w.Fatal(err)
	}
}

// expect reads as many messages as are listed between the semicolons.
func (w *wire) expect(transcript string) {
	w.Helper()
	var got []string
	for want := range strings.SplitSeq(transcript, "; ") {
		if got = append(got, w.next()); got[len(got)-1] != want {
			w.Fatalf("\n got %s\nwant %s", strings.Join(got, "; "), transcript)
		}
	}
}

func (w *wire) skipTo(want string) {
	w.Helper()
	for got := w.next(); got != want; got = w.next() {
		if got == "closed" || strings.HasPrefix(got, "ERROR") || strings.HasPrefix(got, "FATAL") {
			w.Fatalf("got %s before %s", got, want)
		}
	}
}

// next sums up a message in a few words.
func (w *wire) next() string {
	w.Helper()
	message, err := w.client.Receive()
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		w.Fatal(err)
	}
	switch m := message.(type) {
	case nil:
		return "closed"
	case *pgproto3.BackendKeyData:
		w.key = pgproto3.CancelRequest{ProcessID: m.ProcessID, SecretKey: m.SecretKey}
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.CopyData:
		return fmt.Sprintf("Data %q", m.Data)
	case *pgproto3.DataRow:
		return fmt.Sprintf("Row %q", m.Values)
	case *pgproto3.ErrorResponse:
		return strings.TrimSuffix(fmt.Sprintf("%s %s at %d", m.Severity, m.Code, m.Position), " at 0")
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.NegotiateProtocolVersion:
		return fmt.Sprintf("Negotiate %#x %v", m.NewestMinorProtocol, m.UnrecognizedOptions)
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("Parameters ", m.ParameterOIDs)
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.ReadyForQuery:
		return "Ready " + string(m.TxStatus)
	case *pgproto3.RowDescription:
		return "Columns" + summarizeFields(m.Fields)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
}

func summarizeFields(fields []pgproto3.FieldDescription) (summary string) {
	for _, field := range fields {
		if summary += fmt.Sprintf(" %s:%d", field.Name, field.DataTypeOID); field.TypeModifier != -1 {
			summary += fmt.Sprintf("(%d)", field.TypeModifier)
		}
		if field.Format == pgproto3.BinaryFormat {
			summary += "b"
		}
	}
	return summary
}
