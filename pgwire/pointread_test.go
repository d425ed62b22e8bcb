package pgwire

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
)

// answer returns a query's values, or else its SQLSTATE.
func (f *fixture) answer(conn *pgx.Conn, query string, args ...any) string {
	rows, _ := conn.Query(f.ctx, query, args...) // The rows have its error too.
	values, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
	if err != nil {
		return codeOf(err)
	}
	return fmt.Sprint(values)
}

func TestRepeatedPointReadsFollowChanges(t *testing.T) {
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeExec, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeCacheStatement} {
		f := start(t)
		reader, writer := f.connect(), f.connect("CREATE TABLE t (k int, v int)", "INSERT INTO t VALUES (1, 10), (2, 20)")
		for _, step := range []struct{ change, want string }{
			{"CREATE MATERIALIZED VIEW m AS SELECT k, sum(100 / v) AS s FROM t GROUP BY k", "[[10]] [[5]] []"},
			{"INSERT INTO t VALUES (1, 50), (3, 1); DELETE FROM t WHERE k = 2", "[[12]] [] [[100]]"},
			{"CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT sum(100 / v) AS s, k + 1 AS k FROM t GROUP BY k + 1", "[] [[12]] []"},
			{"INSERT INTO t VALUES (1, 0)", "22012 22012 22012"},
			{"DROP MATERIALIZED VIEW m", "42P01 42P01 42P01"},
		} {
			f.exec(writer, step.change)
			read := func(k int) string { return f.answer(reader, "SELECT s FROM m WHERE k = $1", mode, k) }
			for range 2 {
				if got := read(1) + " " + read(2) + " " + read(3); got != step.want {
					t.Errorf("%s, after %s: got %s, not %s", mode, step.change, got, step.want)
				}
			}
		}
	}
}

func TestLiteralsOfRepeatedPointReads(t *testing.T) {
	f := start(t)
	conn := f.connect("CREATE TABLE t (k smallint PRIMARY KEY, name varchar(2) UNIQUE, day date UNIQUE)",
		"INSERT INTO t VALUES (1, '1', '2030-01-01'), (2, 'b''', '2030-01-02')", "ADVANCE CLOCK TO '2030-01-02'")
	for _, step := range []struct{ condition, want string }{
		{"k = 1", "[[1]]"}, {"k = 2", "[[2]]"}, {"k = 65537", "[]"}, {"k = 4294967297", "[]"},
		{"k = '1'", "[[1]]"}, {"k = ' 2 '", "[[2]]"}, {"k = 'x'", "22P02"}, {"k = '65537'", "22003"},
		{"name = '1'", "[[1]]"}, {"name = 'b'''", "[[2]]"}, {"name = 'b'' '", "[]"}, {"name = 1", "42883"},
		{"k = 1 AND name = '1'", "[[1]]"}, {"k = 2 AND name = '1'", "[]"},
		{"day = '2030-01-01'", "[[1]]"}, {"day = 'today'", "[[2]]"},
	} {
		if got := f.answer(conn, "SELECT k FROM t WHERE "+step.condition, pgx.QueryExecModeSimpleProtocol); got != step.want {
			t.Errorf("%s: got %s, not %s", step.condition, got, step.want)
		}
	}
	f.exec(conn, "BEGIN", "SELECT k FROM t WHERE k = 1")
	f.answer(conn, "SELECT 1 / 0")
	if got := f.answer(conn, "SELECT k FROM t WHERE k = 1", pgx.QueryExecModeSimpleProtocol); got != "25P02" {
		t.Errorf("a failed transaction gave %s", got)
	}
}
