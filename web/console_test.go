package web

import (
	"slices"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/enginetest"
)

func TestStatements(t *testing.T) {
	s := start(t, "")
	for _, c := range [][]string{
		{"", `{"done":true}`},
		{"SELECT 1.50 AS n, '', NULL, 'é'", `{"name":"n","type":"numeric","is_number":true}`, `["1.50","",null,"é"]`, `"tag":"SELECT 1"`},
		{"SELECT 1 WHERE false", `"rows":[],"total":0`},
		{"SELECT repeat('€', 9000)", `€…"`},
		{"SELECT 'é', nope", `"code":"42703"`, `"position":14`},
		{"SELECT '\xff'", `"code":"22021"`},
		{"DROP TABLE IF EXISTS t", `"notice"`},
		{"CREATE TABLE t (a int); SELECT 1 / 0", "22012"},
		{"BEGIN; CREATE TABLE t (a int)", "left open"},
		{"CREATE TABLE t (a int); COPY t TO STDOUT", "0A000"},
		{"CREATE TABLE t (a int); COPY t FROM STDIN", `"error"`},
		{"CREATE TABLE t (a int); INSERT INTO t VALUES (1)", `"tag":"INSERT 0 1"`, `"done"`}, // So all those were rolled back.
		{"TABLE t", `["1"]`},
	} {
		s.expectSQL(c[0], c[1:]...)
	}
}

func TestRetractionsAreApplied(t *testing.T) {
	s := start(t, "")
	s.db.Exec("CREATE TABLE t (id int, a text); INSERT INTO t VALUES (1, 'x'), (2, 'x'), (3, 'x')")
	r := s.run("SELECT a FROM t EMIT CHANGES")
	if h := r.heading(); !h.Retracts || len(h.Columns) != 1 || h.QueryID == 0 {
		t.Errorf("got %+v", h)
	}
	r.awaitRows("x; x; x")
	for _, c := range [][2]string{
		{"DELETE FROM t WHERE id = 1", "x; x"}, {"UPDATE t SET a = NULL WHERE id = 2", "NULL; x"},
		{"UPDATE t SET a = '' WHERE id = 3", "; NULL"}, {"DELETE FROM t WHERE a IS NULL", ""},
	} {
		s.db.Exec(c[0])
		r.awaitRows(c[1])
	}
}

func TestOrderOfALiveTable(t *testing.T) {
	s := start(t, "")
	s.db.Exec(scores)
	for order, want := range map[string][]sortKey{
		"total DESC, 1":          {{1, true, true}, {0, false, false}},
		"team, max(ts), total":   {{0, false, false}},
		"sum(score) NULLS FIRST": {{1, false, true}},
	} {
		if got := s.run("SELECT team, sum(score) AS total FROM scores GROUP BY team ORDER BY " + order + " LIMIT 3 EMIT CHANGES").heading().Order; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", order, got, want)
		}
	}
}

func TestLongResultsAreCut(t *testing.T) {
	s := start(t, "")
	s.db.Exec("CREATE STREAM s (a int); INSERT INTO s SELECT generate_series(1, 5000)")
	for query, ends := range map[string]string{"SELECT a FROM s": "1; 1000", "SELECT a FROM s EMIT CHANGES": "5000; 4001"} {
		rows := s.run(query).await("all rows", func(e event) bool { return e.Table != nil && e.Table.Total == 5000 }).Table.Rows
		if got := textOf([]shownRow{rows[0], rows[len(rows)-1]}); len(rows) != shownRows || got != ends {
			t.Errorf("%s: got %d rows, %s", query, len(rows), got)
		}
	}
	if answer := s.expectSQL("SELECT repeat('x', 5000) FROM s", `"total":5000`); len(answer)/strings.Count(answer, `"table"`) > 2*shownBytes {
		t.Errorf("got %d bytes", len(answer))
	}
	s.run("SELECT repeat('x', 20000) || count(*) FROM s GROUP BY a EMIT CHANGES").awaitError("54000")
}

func TestAQueryStops(t *testing.T) {
	s := start(t, "")
	s.db.Exec(scores)
	const others = " FROM pg_stat_activity WHERE application_name = 'flowsql page'"
	for _, stop := range []func(*run){
		func(r *run) { enginetest.Must(t, r.body.Close()) },
		func(r *run) { s.db.Exec("SELECT pg_cancel_backend(pid)" + others); r.awaitError("57014") },
		func(r *run) { s.db.Exec("SELECT pg_terminate_backend(pid)" + others); r.awaitError("57P01") },
		func(*run) { enginetest.Must(t, s.server.Close()) },
	} {
		r := s.run("SELECT team FROM scores EMIT CHANGES")
		r.heading()
		stop(r)
		s.db.Await("SELECT (SELECT count(*) FROM flowsql.queries), count(*)"+others, "0 0")
	}
}
