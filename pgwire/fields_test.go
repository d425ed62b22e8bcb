package pgwire

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func TestColumnsNameTheirOrigins(t *testing.T) {
	f := start(t)
	conn := f.connect(createStream)
	checkOrigins(f, conn)
	if got := f.origins(conn, follow); got != "- s.n" {
		t.Errorf("a continuous query has %s", got)
	}
}

func checkOrigins(f *fixture, conn *pgx.Conn) {
	f.exec(conn, "CREATE TABLE t (gone int, a int PRIMARY KEY, b text); ALTER TABLE t DROP gone; CREATE TABLE u (a int, c bigint)",
		"CREATE VIEW v AS SELECT a, a AS twin, a + 1 AS sum FROM t; CREATE MATERIALIZED VIEW m AS SELECT b FROM t")
	for query, want := range map[string]string{
		"SELECT *, a AS x, a + 0, 1, a::int, a::bigint, coalesce(a) FROM t":    "t.a t.b t.a - - t.a - -",
		"SELECT b FROM t WHERE a = 1":                                          "t.b",
		"SELECT * FROM v, m":                                                   "v.a v.twin v.sum m.b",
		"SELECT * FROM (SELECT DISTINCT b, a + 1 FROM t ORDER BY 1 LIMIT 1) s": "t.b -",
		"WITH w (x) AS (SELECT a FROM t) SELECT * FROM w, w AS again":          "t.a t.a",
		"SELECT b, count(*), max(a) FROM t GROUP BY b":                         "t.b - -",
		"SELECT * FROM t LEFT JOIN u USING (a)":                                "t.a t.b u.c",
		"SELECT * FROM t FULL JOIN u USING (a)":                                "- t.b u.c",
		"SELECT j.* FROM (t CROSS JOIN m) j":                                   "t.a t.b m.b",
		"SELECT x FROM t, LATERAL (SELECT t.a AS x) s":                         "t.a",
		"SELECT (SELECT a FROM t), (SELECT u.c) FROM u":                        "- -",
		"SELECT a FROM t UNION ALL SELECT a FROM t":                            "-",
		"SELECT x FROM t, LATERAL (VALUES (a)) s (x)":                          "-",
		"UPDATE t SET b = '' FROM u RETURNING b, c, t.a + 1":                   "t.b u.c -",
		"WITH d AS (DELETE FROM t RETURNING a) SELECT * FROM d":                "t.a",
	} {
		if got := f.origins(conn, query); got != want {
			f.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

// origins looks a statement's columns up in the catalog, as JDBC does.
func (f *fixture) origins(conn *pgx.Conn, query string) string {
	var names []string
	for _, field := range must(conn.Prepare(f.ctx, "", query)).Fields {
		name := "-"
		if field.TableOID != 0 || field.TableAttributeNumber != 0 {
			err := conn.QueryRow(f.ctx, "SELECT attrelid::regclass::text || '.' || attname FROM pg_attribute WHERE attrelid = $1 AND attnum = $2",
				field.TableOID, field.TableAttributeNumber).Scan(&name)
			if err != nil {
				f.Fatalf("%s: %v", query, err)
			}
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func TestViolationsNameTheirObjects(t *testing.T) {
	f := start(t)
	checkObjects(f, f.connect())
}

func checkObjects(f *fixture, conn *pgx.Conn) {
	f.exec(conn, "CREATE TABLE t (a int PRIMARY KEY, b int CONSTRAINT positive CHECK (b > 0), c int); INSERT INTO t VALUES (1, 1), (2, 1)")
	for statement, want := range map[string]string{
		"INSERT INTO t VALUES (1)":                      "23505 public t  t_pkey",
		"INSERT INTO t VALUES (NULL)":                   "23502 public t a ",
		"UPDATE t SET b = 0":                            "23514 public t  positive",
		"ALTER TABLE t ALTER c SET NOT NULL":            "23502 public t c ",
		"ALTER TABLE t ADD CONSTRAINT x CHECK (b > 1)":  "23514 public t  x",
		"ALTER TABLE t ADD CONSTRAINT single UNIQUE(b)": "23505 public t  single",
		"SELECT a / 0 FROM t":                           "22012    ",
	} {
		_, err := conn.Exec(f.ctx, statement)
		e, ok := errors.AsType[*pgconn.PgError](err)
		if !ok || strings.Join([]string{e.Code, e.SchemaName, e.TableName, e.ColumnName, e.ConstraintName}, " ") != want {
			f.Errorf("%s: got %#v, want %s", statement, err, want)
		}
	}
}
