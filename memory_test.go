package flowsql_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// The columns of a have NULLs, ties, and strings both short and long. Half of skewed has one key.
const spillTables = `
	CREATE TABLE a AS SELECT i, nullif(i * 7919 % 9001, 5) AS k, i % 7 AS few, left(md5((i % 5003)::text), 4 + i % 5003 % 28) AS s,
		(i % 1000)::numeric / 8 AS n, ARRAY[i, i % 3] AS pair, timestamp '2026-01-01' + i * interval '1 second' AS at
		FROM generate_series(1, 20000) i;
	CREATE TABLE b AS SELECT i AS j, nullif(i * 31 % 12007, 9) AS k, md5(i::text) AS t FROM generate_series(1, 12000) i;
	CREATE TABLE skewed AS SELECT i AS j, CASE WHEN i % 2 = 0 THEN 77 ELSE i END AS k, md5(i::text) AS t FROM generate_series(1, 12000) i`

const tinyLimit = 256 << 10

// spillingQueries has, by the operator that must spill, queries whose rows come in order if they end with an ORDER BY.
var spillingQueries = map[string][]string{
	"Sort": {
		"SELECT * FROM a ORDER BY few",
		"SELECT * FROM a ORDER BY s DESC, k NULLS FIRST",
		"SELECT * FROM a ORDER BY pair[2], n DESC",
		"SELECT i, md5(i::text) FROM generate_series(1, 150000) i ORDER BY i % 1000",
	},
	"GroupByKey": {
		"SELECT k, count(*), sum(n), avg(i), min(s), max(pair), bool_or(few = 0), var_samp(n) FROM a GROUP BY k",
		"SELECT s, k, count(*) FILTER (WHERE few > 2) FROM a GROUP BY s, k",
		"SELECT k, array_agg(i), string_agg(s, ',' ORDER BY s, i), percentile_disc(0.5) WITHIN GROUP (ORDER BY n), count(DISTINCT few) FROM a GROUP BY k",
		"SELECT i % 200, array_agg(s), jsonb_agg(pair) FROM a GROUP BY 1",
		"SELECT DISTINCT s, few FROM a",
		"SELECT count(DISTINCT i), count(DISTINCT s), sum(DISTINCT k), count(DISTINCT k) FILTER (WHERE few = 1), count(*) FROM a",
		"SELECT few, count(DISTINCT s), avg(DISTINCT i) FILTER (WHERE k > 100), max(k) FROM a GROUP BY few",
		"SELECT CASE WHEN i > 15000 THEN i END, count(DISTINCT s || i) FROM a GROUP BY 1",
		"SELECT k, few, count(*) FROM a GROUP BY ROLLUP (k, few)",
		"SELECT k FROM a UNION SELECT k FROM b",
		"SELECT k FROM a INTERSECT ALL SELECT k FROM b",
		"SELECT k FROM b EXCEPT SELECT k FROM a",
		"SELECT window_start, k, count(*) FROM tumble(a, at, interval '1 minute') GROUP BY window_start, window_end, k",
		"SELECT window_end, s, count(*) FROM hop(a, at, interval '1 minute', interval '3 minutes') GROUP BY window_start, window_end, s",
	},
	"CoGroupByKey": {
		"SELECT * FROM a JOIN b USING (k)",
		"SELECT i, j, t FROM a LEFT JOIN b ON a.k = b.k AND i < j",
		"SELECT i, j, t FROM a RIGHT JOIN b ON a.k = b.k",
		"SELECT i, j, t FROM a FULL JOIN b ON a.k = b.k AND (i + j) % 3 = 0",
		"SELECT i, j FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k",
		"SELECT i, j FROM a JOIN b ON s = left(t, length(s)) AND left(s, 4) = left(t, 4)",
		"SELECT i FROM a WHERE k IN (SELECT k FROM b)",
		"SELECT j FROM b WHERE NOT EXISTS (SELECT FROM a WHERE a.k = b.k AND i > j)",
		"SELECT i, k IN (SELECT k FROM b) FROM a",
		"SELECT count(x), count(y), sum(x - y) FROM generate_series(1, 200000) x FULL JOIN generate_series(100001, 300000) y ON x = y",
		"SELECT i, j, t FROM a JOIN skewed USING (k)",
		"SELECT i, j, t FROM a LEFT JOIN skewed ON a.k = skewed.k AND j < i / 4",
		"SELECT i, j, t FROM a FULL JOIN skewed ON a.k = skewed.k AND j < i / 4",
		"SELECT i, EXISTS (SELECT FROM skewed WHERE skewed.k = a.k AND j < i / 4) FROM a",
		"SELECT i FROM a WHERE NOT EXISTS (SELECT FROM skewed WHERE skewed.k = a.k)",
		"SELECT i, s, j, t FROM (SELECT * FROM a WHERE few = 0) a FULL JOIN (SELECT * FROM b WHERE j % 4 = 0) b ON j BETWEEN i AND i + 2",
		"WITH c AS MATERIALIZED (SELECT i, k, s FROM a) SELECT x.i, y.s FROM c x JOIN c y USING (k)",
		"SELECT t, count(*), sum(x.i) FROM a x JOIN b USING (k) JOIN a y ON y.i = j GROUP BY t ORDER BY t",
	},
	"Analytic": {
		"SELECT i, s, row_number() OVER w, sum(n) OVER w, lag(s) OVER w FROM a WINDOW w AS (PARTITION BY k ORDER BY few)",
		"SELECT i, count(*) OVER (PARTITION BY i % 100), rank() OVER (PARTITION BY s ORDER BY few DESC) FROM a",
	},
	"TopN": {
		"SELECT * FROM (SELECT i, s, row_number() OVER (PARTITION BY k ORDER BY few) AS place FROM a) r WHERE place <= 2",
		"SELECT * FROM (SELECT i, s, rank() OVER (PARTITION BY s ORDER BY few % 2) AS place FROM a) r WHERE place = 1",
		"SELECT DISTINCT ON (greatest(k, 4000)) i, s FROM a ORDER BY greatest(k, 4000), few",
	},
}

func TestSpillingKeepsAnswers(t *testing.T) {
	dir := spillIn(t)
	ample := connectWith(t, flowsql.Options{}, spillTables)
	var tight []*flowsql.Conn
	for _, threads := range firstIfShort(3, 1) {
		tight = append(tight, connectWith(t, flowsql.Options{Threads: threads, BatchSize: 128, MemoryLimit: tinyLimit}, spillTables))
	}
	for operator, queries := range spillingQueries {
		for i, query := range firstIfShort(queries...) {
			t.Run(fmt.Sprint(operator, i), func(t *testing.T) {
				want := answerOf(t, ample, query)
				for _, conn := range tight {
					if got := answerOf(t, conn, query); len(want) == 0 || !slices.Equal(got, want) {
						t.Errorf("%s\ngives %d rows under the limit, which differ from the %d without one", query, len(got), len(want))
					}
					plan := strings.Join(mustRun(t, conn, "EXPLAIN ANALYZE "+query), "\n")
					if !regexp.MustCompile(`(?m)^ *` + operator + ` .*spilled: \d+ kB`).MatchString(plan) {
						t.Errorf("%s did not spill:\n%s", operator, plan)
					}
				}
				requireNoSpillFiles(t, dir)
			})
		}
	}
}

func TestOutgrowingTheLimit(t *testing.T) {
	dir := spillIn(t)
	conn := connectWith(t, flowsql.Options{BatchSize: 128, MemoryLimit: tinyLimit}, spillTables+`;
		CREATE STREAM events (k bigint, s text);
		CREATE MATERIALIZED VIEW by_key AS SELECT k, max(s) FROM events GROUP BY k;
		CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM events`)
	mustRun(t, conn, "INSERT INTO events SELECT i, s FROM a")
	for query, want := range map[string]string{
		"SELECT array_agg(s) FROM a":                        "limit of 256 kB: GroupByKey holds .* combine array_agg.* The state of one group cannot spill",
		"SELECT i % 2, array_agg(s) FROM a GROUP BY 1":      "GroupByKey holds .* The state of one group cannot spill",
		"SELECT s, sum(i) OVER (ORDER BY k) FROM a":         "Analytic holds .* One partition of a window function",
		"SELECT s, sum(i) OVER (PARTITION BY i < 0) FROM a": "Analytic holds .* One partition of a window function",
		"WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT 2 * n + i FROM r, generate_series(0, 1) i) SELECT count(*) FROM r": "Recursive holds .* A recursive query cannot spill",
		"SELECT k, count(*) FROM events GROUP BY k EMIT CHANGES":                                                          "GroupByKey holds .* It keeps .* A continuous query cannot spill",
		"TABLE by_key": "GroupByKey holds",
	} {
		_, err := runSQL(t.Context(), conn, query)
		var failure *flowsql.Error
		if !errors.As(err, &failure) || failure.Code != sqlerr.OutOfMemory {
			t.Errorf("%s: got %v, want 53200", query, err)
		} else if got := failure.Message + " " + failure.Detail + " " + failure.Hint; !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s:\ngot  %s\nwant %s", query, got, want)
		}
	}
	mustRun(t, conn, "INSERT INTO events VALUES (1, 'more')")
	if got := mustRun(t, conn, "TABLE total"); !slices.Equal(got, []string{"20001"}) {
		t.Errorf("the other view has %v", got)
	}
	requireNoSpillFiles(t, dir)
}

func TestSpillingEndsEarly(t *testing.T) {
	dir := spillIn(t)
	conn := connectWith(t, flowsql.Options{BatchSize: 128, MemoryLimit: tinyLimit}, spillTables)
	const query = "SELECT * FROM a ORDER BY s"
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := start(t, conn, query)
	if _, err := result.Next(ctx); err != nil {
		t.Fatal(err)
	}
	cancel()
	if _, err := rowsOf(ctx, conn, result); err == nil || sqlerr.From(err).Code != sqlerr.QueryCanceled {
		t.Errorf("after cancelling: %v", err)
	}
	requireNoSpillFiles(t, dir)

	if _, err := runSQL(t.Context(), conn, "SELECT 1 / (i - 19999) FROM (SELECT i, s FROM a ORDER BY s OFFSET 1) o"); err == nil {
		t.Error("no division by zero")
	}
	requireNoSpillFiles(t, dir)

	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	if _, err := runSQL(t.Context(), conn, query); err == nil || sqlerr.From(err).Code != sqlerr.IOError {
		t.Errorf("without a directory: %v", err)
	}
}

// TestFirstRowsComeEarly reads from results that are far too large to be made first.
func TestFirstRowsComeEarly(t *testing.T) {
	conn := connectWith(t, flowsql.Options{MemoryLimit: 16 << 20}, "")
	for _, query := range []string{
		"SELECT * FROM generate_series(1, 1000000000000)",
		"SELECT * FROM generate_series(1, 1000000000) x, generate_series(1, 50000) y",
		"SELECT * FROM generate_series(1, 1000) x, LATERAL generate_series(x, 1000000000000) y",
	} {
		result := start(t, conn, query)
		for range 200 {
			if _, err := result.Next(t.Context()); err != nil {
				t.Fatalf("%s: %v", query, err)
			}
		}
		result.Close()
	}
}

func spillIn(t *testing.T) (dir string) {
	dir = t.TempDir()
	t.Setenv("TMPDIR", dir)
	return dir
}

// requireNoSpillFiles also looks for files that are open but have no name, where /proc shows them.
func requireNoSpillFiles(t *testing.T, dir string) {
	t.Helper()
	left, _ := filepath.Glob(filepath.Join(dir, "*"))
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, dir) {
			left = append(left, target)
		}
	}
	if len(left) > 0 {
		t.Errorf("files are left: %v", left)
	}
}

func connectWith(t *testing.T, options flowsql.Options, setup string) *flowsql.Conn {
	t.Helper()
	engine, err := flowsql.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := engine.Connect(flowsql.ConnOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(conn.Close(), engine.Close()); err != nil {
			t.Error(err)
		}
	})
	mustRun(t, conn, setup)
	return conn
}

func answerOf(t *testing.T, conn *flowsql.Conn, query string) []string {
	t.Helper()
	rows := mustRun(t, conn, query)
	if !regexp.MustCompile(`ORDER BY [^()]*$`).MatchString(query) {
		slices.Sort(rows)
	}
	return rows
}

func mustRun(t *testing.T, conn *flowsql.Conn, sql string) []string {
	t.Helper()
	rows, err := runSQL(t.Context(), conn, sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func start(t *testing.T, conn *flowsql.Conn, query string) *flowsql.Result {
	t.Helper()
	statements, err := conn.Parse(query)
	if err != nil {
		t.Fatal(err)
	}
	result, err := conn.Execute(t.Context(), statements[0], nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// runSQL returns the rows of the last statement.
func runSQL(ctx context.Context, conn *flowsql.Conn, sql string) (rows []string, err error) {
	statements, err := conn.Parse(sql)
	for i := 0; i < len(statements) && err == nil; i++ {
		var result *flowsql.Result
		if result, err = conn.Execute(ctx, statements[i], nil); err == nil {
			rows, err = rowsOf(ctx, conn, result)
		}
	}
	return rows, err
}

func rowsOf(ctx context.Context, conn *flowsql.Conn, result *flowsql.Result) (rows []string, err error) {
	defer result.Close()
	for {
		batch, err := result.Next(ctx)
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		lines := make([][]byte, batch.Rows)
		for _, column := range batch.Columns {
			format := pgtext.NewFormatter(column, conn.Zone())
			for row := range lines {
				if lines[row] = append(lines[row], '|'); !column.IsNull(row) {
					lines[row] = format(lines[row], row)
				}
			}
		}
		for _, line := range lines {
			rows = append(rows, string(line[1:]))
		}
	}
}
