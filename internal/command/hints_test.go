package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// newcomer returns a client with a few files and relations. Its notices have their hints.
func newcomer(t *testing.T) *client {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"named.csv": "id,name\n1,a\n", "late.csv": "1,a\nx,b\n", "dates.csv": "day\n01/02/2020\n", "rows.dat": "1\n", "book.xlsx": "PK",
		"rows.jsonl": `{"Price": 1, "ts": null}` + "\n",
		"rare.jsonl": strings.Repeat(`{"id": 1}`+"\n", 5000) + `{"id": 2, "note": "x"}` + "\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	c := &client{t: t}
	var err error
	c.Conn, err = newEngine(t).Connect(flowsql.ConnOptions{
		Files:    file.Anywhere(dir),
		OnNotice: func(notice *flowsql.Error) { c.notices = append(c.notices, notice.Message+": "+notice.Hint) },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	c.run(`CREATE TABLE t (id int, name text); CREATE STREAM s (k int, ts timestamp);
		CREATE STREAM timed (ts timestamp, other timestamp, WATERMARK FOR ts AS ts);
		CREATE TABLE dates WITH (path = 'dates.csv');
		CREATE STREAM followed (ts timestamp) WITH (path = 'rows.jsonl', follow = true)`)
	return c
}

func TestErrorsSayWhatToDoNext(t *testing.T) {
	const (
		function, column, refused = sqlerr.UndefinedFunction, sqlerr.UndefinedColumn, sqlerr.FeatureNotSupported
		definition                = "WITH (path = '...', option = ...), and query t."
	)
	c := newcomer(t)
	for _, want := range []struct {
		text    string
		code    sqlerr.Code
		hintEnd string
	}{
		{"SELECT median(id) FROM t", function, "WITHIN GROUP (ORDER BY x)."},
		{"SELECT median(id) OVER () FROM t", function, "WITHIN GROUP (ORDER BY x)."},
		{"SELECT ifnull(month(ts), 0) FROM s", function, "extract(month FROM x)."},
		{"SELECT ifnull(nmae, '') FROM t", column, `Perhaps you meant "name".`},
		{"SELECT datediff(day, ts, ts) FROM s", column, "gives seconds."},
		{"SELECT * FROM read_csv('named.csv', header => true)", function, "WITH (path = '...', option = ...)."},
		{"SELECT proctime()", function, "WATERMARK FOR ts AS now()."},
		{"SELECT frobnicate(1)", function, "define it with CREATE FUNCTION."},
		{"SELECT lenght(name) FROM t", function, `Perhaps you meant "length".`},
		{"SELECT lower(1)", function, "add explicit type casts."},
		{"SELECT 1 == 1", function, "Write =."},
		{"SELECT `id` x FROM t", function, "not in backticks."},
		{"SELECT name + '!' FROM t", function, "as in x::numeric."},
		{"SELECT ts - 1 FROM s", function, "x - n * INTERVAL '1 day'."},

		{"CREATE TABLE u (a STRING)", sqlerr.UndefinedObject, "Use text."},
		{"SELECT CAST(1 AS DOUBLE)", sqlerr.UndefinedObject, "Use double precision."},
		{"SELECT 1::intger", sqlerr.UndefinedObject, `Perhaps you meant "integer".`},

		{`SELECT * FROM t WHERE name = "Al"`, column, "Double quotes make a name."},
		{"SELECT id + 1 AS next FROM t WHERE next > 1", column, "or use a subquery."},
		{"SELECT window_start FROM s", column, "SESSION or CUMULATE."},
		{"SELECT id FROM t, t AS u", sqlerr.AmbiguousColumn, "different names with AS."},
		{"SELECT name, count(*) FROM t", sqlerr.GroupingError, "any_value(...)."},
		{"SELECT id FROM t WHERE count(*) > 1", sqlerr.GroupingError, "in a subquery."},
		{"SELECT id FROM t WHERE rank() OVER () = 1", sqlerr.WindowingError, "use that alias here."},

		{"SELECT * FROM TUMBLE(s, ts, 60)", sqlerr.DatatypeMismatch, "INTERVAL '60 seconds'."},
		{"SELECT * FROM TUMBLE(s, k, '1 minute')", sqlerr.DatatypeMismatch, "text::timestamp."},
		{"SELECT count(*) FROM s GROUP BY SESSION(ts, '1 minute') EMIT AFTER WATERMARK", refused,
			"ALTER STREAM s ADD WATERMARK FOR ts AS ts - INTERVAL '5 seconds', or use EMIT CHANGES."},
		{"SELECT * FROM TUMBLE(followed, ts, '1 minute') EMIT AFTER WATERMARK", refused,
			"a clause such as WATERMARK FOR ts AS ts - INTERVAL '5 seconds', or use EMIT CHANGES."},
		{"SELECT count(*) FROM s GROUP BY k EMIT AFTER WATERMARK", refused, "EMIT CHANGES or EMIT EVERY."},
		{"SELECT count(*) FROM timed GROUP BY TUMBLE(other, '1 minute') EMIT AFTER WATERMARK", refused,
			"Take the window over timed.ts as it stands, or over an earlier window's window_time, or use EMIT CHANGES."},
		{"SELECT count(*) FROM t GROUP BY TUMBLE(to_timestamp(id), '1 minute') EMIT AFTER WATERMARK", refused, "a stream with a WATERMARK, or use EMIT CHANGES."},
		{"SELECT row_number() OVER (ORDER BY ts) FROM timed EMIT AFTER WATERMARK ALLOWED LATENESS '1 minute'", refused,
			"a longer watermark delay, or use EMIT CHANGES."},
		{"CREATE STREAM u (ts bigint, WATERMARK FOR ts AS MANUAL)", sqlerr.DatatypeMismatch, "the option epoch_unit."},

		{"CREATE SINK u WITH (path = 'out/*.csv') AS TABLE t", sqlerr.InvalidParameterValue, "the option format."},
		{"COPY t TO 'out.xlsx'", refused, "add the option format."},
		{"COPY t FROM 'named.csv'", sqlerr.InvalidTextRepresentation, "WITH (header)."},
		{"COPY t FROM 'named.csv' (header false)", sqlerr.InvalidTextRepresentation, "auto_detect."},
		{"COPY t FROM 'late.csv'", sqlerr.InvalidTextRepresentation, "auto_detect."},
		{"SELECT * FROM 'missing.csv'", sqlerr.UndefinedFile, "on a server at --files."},
		{"SELECT * FROM 'book.xlsx'", refused, definition},
		{"SELECT * FROM 'rows.dat'", sqlerr.InvalidParameterValue, definition},
		{"SELECT * FROM 'dates.csv'", sqlerr.InvalidDatetimeFormat, definition},
		{"SELECT * FROM dates", sqlerr.InvalidDatetimeFormat, "if the month does."},
	} {
		if got := c.fail(want.text, want.code).Hint; !strings.HasSuffix(got, want.hintEnd) {
			t.Errorf("%s\n   got %q\n  want ...%s", want.text, got, want.hintEnd)
		}
	}
}

func TestDoubtfulFilesGetANotice(t *testing.T) {
	c := newcomer(t)
	for definition, want := range map[string]string{
		"(a int) WITH (path = 'logs/*.jsonl', follow = true)":  `"logs/" does not exist yet: The stream will wait for it. If it should be there, check the path.`,
		"(a int) WITH (path = '*.ndjson', follow = true)":      "",
		"(prize int) WITH (path = 'rows.jsonl')":               `none of the first rows has the key "prize": Perhaps you meant "Price".`,
		"(price int, ts timestamp) WITH (path = 'rows.jsonl')": "",
		"(id int, note text) WITH (path = 'rare.jsonl')":       "",
		"(id int, notes text) WITH (path = 'rare.jsonl')":      `none of the first rows has the key "notes": Perhaps you meant "note".`,
	} {
		c.notices = nil
		c.run("CREATE STREAM u " + definition + "; DROP STREAM u")
		if got := strings.Join(c.notices, "\n"); got != want {
			t.Errorf("%s\n   got %q\n  want %q", definition, got, want)
		}
	}
}

func TestNoticesSayWhatWasLeftOut(t *testing.T) {
	c := newcomer(t)
	c.run("CREATE MATERIALIZED VIEW minutes AS SELECT count(*) FROM timed GROUP BY TUMBLE(ts, '1 minute')")
	for statement, want := range map[string]string{
		"COPY t FROM 'rare.jsonl'":                                `no row had a value for the key "name": The column is NULL`,
		"REFRESH MATERIALIZED VIEW minutes":                       `materialized view "minutes" is kept current, so it was not computed again: To start it anew`,
		"INSERT INTO timed VALUES ('2024-05-02'), ('2024-05-01')": `1 row came too late and was left out of materialized view "minutes": A longer`,
	} {
		c.notices = nil
		if c.run(statement); len(c.notices) != 1 || !strings.HasPrefix(c.notices[0], want) {
			t.Errorf("%s\n   got %q\n  want %s...", statement, c.notices, want)
		}
	}
}

func TestCopyNamesTheFileThatBreaksAConstraint(t *testing.T) {
	c := newcomer(t)
	c.run("CREATE TABLE u (id int CHECK (id > 1), name text)")
	if got := c.fail("COPY u FROM 'nam*.csv' (header)", sqlerr.CheckViolation).Where; !strings.HasSuffix(got, "named.csv") {
		t.Errorf("the error is in %q", got)
	}
}
