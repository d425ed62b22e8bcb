package command_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// withSink returns a connection on which the sink k reads the stream s through two views, and the table t.
func withSink(t *testing.T) (c *client, dir string) {
	dir = t.TempDir()
	conn, err := newEngine(t).Connect(flowsql.ConnOptions{Files: file.Anywhere(dir)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	c = &client{Conn: conn, t: t}
	c.run(`COPY (SELECT 1 AS n) TO 'one.csv' WITH (header);
		CREATE STREAM s (n int); CREATE TABLE t (n int, unread int); CREATE VIEW v AS TABLE s;
		CREATE MATERIALIZED VIEW m AS SELECT n FROM v UNION ALL SELECT n FROM 'one.csv';
		CREATE SINK k WITH (path = 'out', state_ttl = '1 day') AS SELECT n FROM m UNION ALL SELECT n FROM t`)
	return c, dir
}

func TestSinkIsNeverRestarted(t *testing.T) {
	c, _ := withSink(t)
	for _, change := range []string{
		"TRUNCATE s", "REFRESH MATERIALIZED VIEW m", "CREATE OR REPLACE VIEW v AS TABLE s",
		"CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT 1::int8 AS n",
		"ALTER TABLE t ADD more int", "ALTER TABLE t DROP unread", "ALTER TABLE t ALTER unread TYPE text", "DROP TABLE t",
	} {
		if err := c.fail(change, sqlerr.DependentObjectsStillExist); !strings.Contains(err.Message+err.Detail, "sink k") {
			t.Errorf("%s: %v", change, &err)
		}
	}
	c.run("INSERT INTO t VALUES (5); TRUNCATE t; ALTER TABLE t RENAME n TO o; ALTER SINK k RENAME TO l; INSERT INTO s VALUES (2)")
	c.run("CHECKPOINT")
	c.expect("SELECT op || n FROM 'out/*.csv' ORDER BY n, op", "+1\n+2\n+5\n-5")
	c.run("DROP TABLE t CASCADE; TRUNCATE s")
	c.fail("DROP SINK l", sqlerr.UndefinedTable)
}

func TestReplacedSinkStartsAnew(t *testing.T) {
	c, dir := withSink(t)
	c.run("CHECKPOINT")
	c.run("CREATE SINK IF NOT EXISTS k WITH (path = 'unused') AS SELECT 2")
	c.expect("SHOW CREATE k", "CREATE SINK k WITH (path = 'out', state_ttl = '1 day') AS SELECT n FROM m UNION ALL SELECT n FROM t")
	c.run("CREATE OR REPLACE SINK k WITH (path = 'out') AS TABLE m; DROP TABLE t")
	c.run("CHECKPOINT")
	c.expect("SELECT op || n FROM 'out/*.csv'", "+1\n+1")
	if paths, _ := filepath.Glob(filepath.Join(dir, "*", "*-0000000000000000000.csv")); len(paths) != 2 {
		t.Errorf("got %v", paths)
	}
}

func TestSinkIsNoTable(t *testing.T) {
	c, _ := withSink(t)
	for _, misuse := range []string{
		"TABLE k", "COPY k TO STDOUT", "COPY k FROM STDIN", "INSERT INTO k VALUES (1)", "DELETE FROM k", "TRUNCATE k", "CREATE INDEX ON k (n)",
		"CREATE TABLE u (LIKE k)", "CREATE SEQUENCE q OWNED BY k.n", "GRANT SELECT ON k TO PUBLIC", "DROP TABLE k", "REFRESH MATERIALIZED VIEW k",
	} {
		c.fail(misuse, sqlerr.WrongObjectType)
	}
	c.fail("ALTER TABLE k RENAME n TO o", sqlerr.FeatureNotSupported)
	c.expect(`SELECT relname FROM pg_class WHERE relname = 'k' UNION ALL SELECT table_name FROM information_schema.columns WHERE table_name = 'k'`, "")
	c.run("COMMENT ON SINK k IS 'mine'; CREATE USER ann; ALTER SINK k OWNER TO ann; SET ROLE ann")
	c.fail("CREATE OR REPLACE SINK k WITH (path = 'out') AS SELECT 1", sqlerr.InsufficientPrivilege)
	c.run("DROP SINK k")
}

func TestSinkSaysHowToGetPastAValueThatItCannotWrite(t *testing.T) {
	c, _ := withSink(t)
	const sink = "CREATE OR REPLACE SINK p WITH (path = 'p', format = 'parquet', on_error = 'skip') AS SELECT "
	c.run("CREATE TABLE amounts (x numeric); " + sink + "x FROM amounts; INSERT INTO amounts VALUES (1), (1e25)")
	if err := c.fail("CHECKPOINT", sqlerr.NumericValueOutOfRange); !strings.Contains(err.Hint, "CREATE OR REPLACE SINK") {
		t.Errorf("the hint is %q", err.Hint)
	}
	c.run(sink + "x::numeric(20,2) FROM amounts")
	c.run("CHECKPOINT")
	c.expect("SELECT x FROM 'p/*.parquet'", "1.00")
}
