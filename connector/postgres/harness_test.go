//go:build unix

package postgres_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/postgres"
	"github.com/flowsql/flowsql/internal/servertest"
	"github.com/flowsql/flowsql/internal/testenv"
)

var (
	must      = enginetest.Must
	ask       = servertest.Ask
	logical   = []string{"wal_level=logical", "max_replication_slots=40", "max_wal_senders=40"}
	shared    *postgres.Server
	databases atomic.Int64

	startShared = sync.OnceValue(func() (err error) {
		shared, err = postgres.Start(logical...)
		return err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if shared != nil {
		if err := shared.Close(); err != nil {
			panic(err)
		}
	}
}

func requireServer(t *testing.T, err error) {
	if errors.Is(err, postgres.ErrMissing) {
		testenv.Require(t, err, "install it")
	}
	must(t, err)
}

// remote is a database of PostgreSQL's.
type remote struct {
	t      *testing.T
	server *postgres.Server
	name   string
}

// setUp returns an empty database of the shared server, and an engine.
func setUp(t *testing.T, statements string) (*remote, *enginetest.DB) {
	requireServer(t, startShared())
	pg := &remote{t, shared, "postgres"}
	name := fmt.Sprint("test", databases.Add(1))
	pg.exec("CREATE DATABASE " + name)
	pg.name = name
	pg.exec(statements)
	return pg, enginetest.Open(t, flowsql.Options{})
}

// ownServer is for a test that stops its server, or needs other settings.
func ownServer(t *testing.T, settings ...string) *remote {
	server, err := postgres.Start(settings...)
	requireServer(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return &remote{t, server, "postgres"}
}

func (r *remote) urlFor(user string) string {
	return "postgres://" + user + "@/" + r.name + "?port=5432&host=" + url.QueryEscape(r.server.Dir)
}

// with returns the WITH clause for a table.
func (r *remote) with(table string, more ...string) string {
	return fmt.Sprintf(" WITH (connector = 'postgres', url = '%s', table = '%s'%s) ", r.urlFor("postgres"), table, strings.Join(append([]string{""}, more...), ", "))
}

func (r *remote) following(table string, more ...string) string {
	return r.with(table, append(more, "follow = true", "check_interval = '50 milliseconds'")...)
}

func (r *remote) exec(statements string) string {
	r.t.Helper()
	rows, err := ask(r.t.Context(), r.urlFor("postgres"), statements)
	must(r.t, err)
	return rows
}

func (r *remote) await(query, want string) {
	r.t.Helper()
	servertest.Await(r.t, r.urlFor("postgres"), query, want)
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// everyType has a column of each type that FlowSQL has, and of some that it lacks.
const everyType = `
CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a int, b text); CREATE DOMAIN price AS numeric(8,2) CHECK (VALUE > 0);
CREATE TABLE every (id int PRIMARY KEY, b bool, i2 smallint, i8 bigint, f4 real, f8 float8, n numeric, n2 numeric(10,2), wide numeric(50,0), rounded numeric(5,-2),
	t text, v varchar(5), c char(3), bytes bytea, d date, tm time, ts timestamp(3), tz timestamptz, iv interval, days interval day, u uuid, j json, jb jsonb,
	ints int[], grid text[][], m mood, moods mood[], p pair, pr price, ip inet, ttz timetz, r int4range, "Odd ""name" name);`

const everyValue = `INSERT INTO every VALUES
	(1, true, -32768, 9223372036854775807, 0.1, 0.30000000000000004, 1.500, -12.34, 1e45, 1200, E'\uFEFFtab\tline\nslash\\ \\. é', 'ab', 'a', '\x00ff', '0044-03-15 BC', '24:00',
	'2024-02-29 01:02:03.456', '2024-03-10 12:00+05:30', '-1 year 2 days -03:04:05.6', '3', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1}', '{"b": [1, null]}',
	'{1,NULL}', '{{"a b",""},{NULL,"NULL"}}', 'glad', '{sad}', (1, 'x y'), 9.5, '10.0.0.0/8', '01:00+02', '[1,5)', 'n');
INSERT INTO every (id, f4, f8, n, t, d, ts, tz, ints) VALUES (2, 'NaN', '-Infinity', 1e-20, '', 'infinity', '-infinity', 'infinity', '{}');
INSERT INTO every (id) VALUES (3);`
