package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const definitions = `
CREATE STREAM bids (k int, price numeric, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5 seconds') WITH (connector = 'file', path = 'bids*.csv');
CREATE TABLE names (k int, name text) WITH (connector = 'file', path = 'names.csv');`

// withBids returns a directory with the files of definitions, and a Parquet file.
func withBids(t *testing.T) string {
	dir := t.TempDir()
	const bids = "COPY (SELECT n % 7 AS k, n / 8.0 AS price, to_timestamp(n + n % 3)::timestamp AS ts FROM generate_series(1, 90000) n"
	run(t, dir, "-c", bids+" WHERE n % 2 = 0) TO 'bids0.csv' (HEADER);"+bids+" WHERE n % 2 = 1) TO 'bids1.csv' (HEADER);"+bids+") TO 'all.parquet';"+
		"COPY (SELECT k, 'name ' || k AS name FROM generate_series(0, 5) k) TO 'names.csv' (HEADER)")
	return dir
}

const batchQuery = `
SELECT name, count(*), sum(b.price), count(DISTINCT window_end), max(a.price)
FROM SESSION(bids PARTITION BY k, ts, INTERVAL '8 seconds') b JOIN 'all.parquet' a USING (k, ts) LEFT JOIN names USING (k) GROUP BY name ORDER BY name;`

func expectSame(t *testing.T, got, want string) {
	t.Helper()
	if got != want || strings.Count(want, "\n") < 3 {
		t.Errorf("got\n%.2000s\nwant\n%.2000s", got, want)
	}
}

func TestFlink(t *testing.T) {
	useEngines(t)
	dir := withBids(t)
	const windows = "SELECT name, window_end, sum(price) AS total FROM HOP(bids, ts, INTERVAL '1 minute', INTERVAL '3 minutes') JOIN names USING (k) GROUP BY name, window_start, window_end"
	got := run(t, dir, "submit", "--runner", "flink", "--parallelism", "2", "--format", "csv",
		"-c", definitions+batchQuery+"CREATE SINK totals WITH (connector = 'file', path = 'out', format = 'csv') AS "+windows+" EMIT AFTER WATERMARK")
	expectSame(t, got, run(t, dir, "--format", "csv", "-c", definitions+batchQuery))
	expectSame(t, run(t, dir, "--format", "csv", "-c", "CREATE TABLE o (name text, window_end timestamp, total numeric) WITH (connector = 'file', path = 'out/*.csv'); TABLE o ORDER BY 1, 2"),
		run(t, dir, "--format", "csv", "-c", definitions+windows+" ORDER BY 1, 2"))
}

func TestSpark(t *testing.T) {
	useEngines(t)
	dir := withBids(t)
	p := start(t, dir, "submit", "--runner", "spark", "--parallelism", "2", "--format", "csv", "-c", definitions+batchQuery+"SELECT max(1 / k) FROM bids")
	if p.Wait() == nil || !strings.Contains(p.messages(), "division by zero (SQLSTATE 22012)") {
		t.Error("a worker's error was not reported")
	}
	if want := run(t, dir, "--format", "csv", "-c", definitions+batchQuery); !strings.HasPrefix(p.stdout.String(), want) {
		expectSame(t, p.stdout.String(), want)
	}
}

// useMockEngines stands programs in for the engines, which leave the file mark if they are started.
func useMockEngines(t *testing.T) (mark string) {
	t.Helper()
	home := t.TempDir()
	mark = filepath.Join(home, "started")
	for _, name := range []string{"bin/java", "bin/spark-submit", "bin/mvn", "lib/flink-dist-2.1.0.jar"} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(home, name), []byte("#!/bin/sh\n: > '"+mark+"'\n"), 0o700))
	}
	t.Setenv("FLINK_HOME", home)
	t.Setenv("JAVA_HOME", home)
	prependPath(t, filepath.Join(home, "bin"))
	return mark
}

func TestRefusalsComeBeforeAnythingStarts(t *testing.T) {
	dir, mark := withBids(t), useMockEngines(t)
	for _, c := range []struct{ runner, sql, cause string }{
		{"flink", "CREATE TABLE t (a int)", "a stored table"},
		{"flink", "CREATE TABLE t AS TABLE names", "a stored table"},
		{"flink", "CREATE MATERIALIZED VIEW v AS TABLE bids", "a stored table"},
		{"flink", "SELECT * FROM pg_class", `reading "pg_class" on a runner`},
		{"flink", "SELECT current_setting(name) FROM names", "the function current_setting on a runner"},
		{"flink", "SELECT slugify(name) FROM names", "slugify"},
		{"flink", "SELECT * FROM 'missing.csv'", "missing.csv"},
		{"spark", "SELECT * FROM bids EMIT CHANGES", "--runner flink"},
		{"spark", "CREATE SINK s WITH (connector = 'file', path = 'out') AS TABLE bids", "--runner flink"},
	} {
		refuse(t, dir, []string{"submit", "--runner", c.runner, "-c", definitions + "COPY names TO 'first.csv'; " + c.sql}, c.cause)
	}
	refuse(t, dir, []string{"submit", "--runner", "flink", "--worker", "/bin/true", "-c", "SELECT 1"}, "does not run as a FlowSQL worker")
	refuse(t, dir, []string{"submit", "--runner", "flink", "--from-savepoint", "x", "-c", "SELECT 1"}, "CREATE SINK")
	refuse(t, dir, []string{"submit", "--runner", "spark", "--detach", "-c", "SELECT 1"}, "is for --runner flink")
	for _, path := range []string{mark, filepath.Join(dir, "first.csv")} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was written", path)
		}
	}
	refuse(t, dir, []string{"submit", "--runner", "spark", "-c", "SELECT 1"}, "driver has ended")
	_, err := os.Stat(mark)
	must(t, err)

	t.Setenv("FLINK_HOME", "")
	t.Setenv("PATH", "")
	refuse(t, dir, []string{"submit", "--runner", "flink", "-c", "SELECT 1"}, "FLINK_HOME is not set", "apache-flink")
	refuse(t, dir, []string{"submit", "--runner", "spark", "-c", "SELECT 1"}, "spark-submit is not on the PATH", "pyspark")
}
