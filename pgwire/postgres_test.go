//go:build unix

package pgwire

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql/internal/postgres"
)

// TestAgreesWithPostgreSQL holds PostgreSQL to what the other tests expect of this server.
func TestAgreesWithPostgreSQL(t *testing.T) {
	cluster, err := postgres.Start("client_min_messages=warning")
	if errors.Is(err, postgres.ErrMissing) && os.Getenv("FLOWSQL_REQUIRE_POSTGRES") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	empty := func(t *testing.T) (*fixture, *pgx.Conn) {
		f := &fixture{T: t, ctx: t.Context()}
		conn := must(pgx.Connect(f.ctx, "user=postgres dbname=postgres port=5432 host="+cluster.Dir))
		t.Cleanup(func() { _ = conn.Close(f.ctx) }) // Its answers have been checked.
		f.exec(conn, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
		return f, conn
	}
	dial := func(f *fixture) *wire {
		socket := must(net.Dial("unix", filepath.Join(cluster.Dir, ".s.PGSQL.5432")))
		f.Cleanup(func() { _ = socket.Close() }) // The server may have closed it.
		if err := socket.SetDeadline(time.Now().Add(patience)); err != nil {
			f.Fatal(err)
		}
		w := &wire{fixture: f, socket: socket, client: pgproto3.NewFrontend(socket, socket)}
		w.send(startup("user", "postgres", "database", "postgres"))
		return w
	}

	for name, exchanges := range conversations {
		t.Run(name, func(t *testing.T) {
			f, conn := empty(t)
			f.exec(conn, createTable)
			w := dial(f)
			w.skipTo("Ready I")
			w.converse(exchanges...)
		})
	}
	for name, check := range map[string]func(*fixture, *pgx.Conn){
		"origins": checkOrigins, "objects": checkObjects, "binary COPY": checkBinaryCopy, "malformed binary COPY": checkMalformedCopy,
	} {
		t.Run(name, func(t *testing.T) { check(empty(t)) })
	}
	t.Run("reported settings", func(t *testing.T) {
		f, _ := empty(t)
		ours := start(t).dial()
		ours.send(startup())
		if got, want := ours.reportedNames(), dial(f).reportedNames(); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func (w *wire) reportedNames() (names []string) {
	for got := w.next(); got != "Ready I" && got != "closed"; got = w.next() {
		if name, _, isSetting := strings.Cut(got, "="); isSetting {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
