//go:build unix

package postgres_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/enginetest"
)

func TestEveryTypeIsReadFollowedAndWritten(t *testing.T) {
	pg, db := setUp(t, everyType+everyValue+"CREATE TABLE back (LIKE every INCLUDING ALL)")
	want := pg.exec("SELECT * FROM every ORDER BY id")
	for _, setting := range []string{"DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard", "TimeZone = 'Asia/Tokyo'", "extra_float_digits = -3"} {
		pg.exec("ALTER DATABASE " + pg.name + " SET " + setting)
	}
	db.Exec("CREATE TABLE once" + pg.with("every") + "; CREATE TABLE live" + pg.following("every"))
	expect(t, db.Exec("SELECT * FROM once ORDER BY id"), want)
	expect(t, db.Exec("SELECT * FROM live ORDER BY id"), want)
	expect(t, db.Exec("SELECT pg_typeof(pr), pg_typeof(m), pg_typeof(wide), pg_typeof(ints) FROM once LIMIT 1"), "numeric text text integer[]")
	expect(t, db.Exec("SELECT t FROM once WHERE id = 1"), pg.exec("SELECT t FROM every WHERE id = 1"))

	db.Exec("CREATE SINK back" + pg.with("back") + "AS SELECT * FROM live; CREATE SINK made" + pg.with(`"Made"`, "create_table = true", "key = 'id'") + "AS SELECT * FROM live")
	pg.exec("DELETE FROM every")
	db.Await("SELECT count(*) FROM live", "0")
	pg.exec(everyValue)
	db.Await("SELECT * FROM live ORDER BY id", want)
	db.Exec("CHECKPOINT")
	pg.exec("ALTER DATABASE " + pg.name + " RESET ALL")
	expect(t, pg.exec("SELECT * FROM back ORDER BY id"), want)
	expect(t, pg.exec(`SELECT * FROM "Made" ORDER BY id`), want)
}

func TestNumbersThatFlowSQLCannotHoldAreRefused(t *testing.T) {
	pg, db := setUp(t, "CREATE TABLE t (id int, n numeric); INSERT INTO t VALUES (1, 'NaN'), (2, 1e50), (3, 1 + 1e-50)")
	db.Exec("CREATE TABLE t" + pg.with("t"))
	for id := range 2 {
		db.Refuse(fmt.Sprint("SELECT n FROM t WHERE id = ", id+1), "column n")
	}
	expect(t, db.Exec("SELECT n FROM t WHERE id = 3"), "1."+strings.Repeat("0", 37)) // As from any text, the fraction is rounded to fit.
}

func TestConditionsKeepTheirMeaning(t *testing.T) {
	pg, db := setUp(t, `CREATE TYPE size AS ENUM ('small', 'large');
		CREATE TABLE t (id int, word text COLLATE "und-x-icu", s size, x numeric, f real, at timestamptz);
		INSERT INTO t VALUES (9, 'a', 'small', 1.4, 0.1, '2024-01-01 00:00Z'), (10, 'B', 'large', 1.6, 'NaN', '2024-01-02 00:00Z'), (11, 'it''s\', NULL, 2.4, 1, NULL)`)
	db.Exec("CREATE TABLE t" + pg.with("t") + "; CREATE TABLE other (x numeric(3,0), id text)" + pg.with("t") + "; SET TimeZone = 'Asia/Tokyo'")
	for condition, want := range map[string]string{
		"t WHERE word < 'a'": "10", `t WHERE word = 'it''s\'`: "11", "t WHERE s < 'small'": "10", "t WHERE f = 0.1::real": "9", "t WHERE f > 1::real": "10",
		"t WHERE at = '2024-01-01 09:00'": "9", "t WHERE id > 9 AND x <= 1.6": "10", "other WHERE x = 2": "10; 11", "other WHERE id < '9'": "10; 11",
	} {
		expect(t, condition+": "+db.Exec("SELECT id FROM "+condition+" ORDER BY id"), condition+": "+want)
	}
	expect(t, db.Exec("SELECT count(*) FROM t"), "3")
}

func TestOnlyWhatIsNeededIsRead(t *testing.T) {
	pg, db := setUp(t, `CREATE VIEW v AS SELECT n, 10 / (n - 5) AS risky FROM generate_series(1, 9) n;
		CREATE VIEW endless AS SELECT generate_series(1, 1e15::int8) AS n; CREATE VIEW slow AS SELECT pg_sleep(600)::text AS n`)
	db.Exec("CREATE TABLE v" + pg.with("v") + "; CREATE TABLE endless" + pg.with("endless") + "; CREATE TABLE slow" + pg.with("slow"))
	db.Refuse("SELECT sum(risky) FROM v", "division by zero")
	expect(t, db.Exec("SELECT sum(n) FROM v; SELECT risky FROM v WHERE n = 7; SELECT n FROM endless LIMIT 1"), "45; 5; 1")
	db.Refuse("SET statement_timeout = '200ms'; SELECT * FROM slow", "statement timeout")
	pg.await("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'flowsql'", "0")
}

func TestMistakesFailAtCreate(t *testing.T) {
	pg, db := setUp(t, `CREATE TABLE t (id numeric PRIMARY KEY, name text, twice numeric GENERATED ALWAYS AS (2 * id) STORED);
		CREATE TABLE keyless (id int); CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE); CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY);
		CREATE TABLE hidden (id int PRIMARY KEY); ALTER TABLE hidden REPLICA IDENTITY NOTHING;
		CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child () INHERITS (parent);
		CREATE PUBLICATION inserts FOR TABLE t WITH (publish = 'insert'); CREATE PUBLICATION filtered FOR TABLE t WHERE (id > 0)`)
	db.Exec("CREATE TABLE local (id int, name text)")
	for statement, cause := range map[string]string{
		"TABLE x" + pg.with("t", "folow = true"):                      `option "folow" not recognized`,
		"TABLE x" + pg.with("t", "publication = 'p'"):                 "only for follow",
		"TABLE x" + pg.with("missing"):                                "has no table missing",
		"TABLE x (nmae text)" + pg.with("t"):                          `has no column "nmae"`,
		"STREAM x" + pg.following("t"):                                "a stream over",
		"TABLE x" + pg.following("keyless"):                           "has no key",
		"TABLE x" + pg.following("deferred"):                          "has no key",
		"TABLE x" + pg.following("hidden"):                            "replica identity",
		"TABLE x" + pg.following("unlogged"):                          "not in PostgreSQL's log",
		"TABLE x" + pg.following("parent"):                            "inherit",
		"TABLE x (name text)" + pg.following("t"):                     `needs its key's column "id"`,
		"TABLE x (id real)" + pg.following("t"):                       "might not tell rows apart",
		"TABLE x (name text PRIMARY KEY)" + pg.following("t"):         "is not the key",
		"TABLE x (id numeric, twice numeric)" + pg.following("t"):     "generated column",
		"TABLE x" + pg.following("t", "publication = 'none'"):         "has no publication",
		"TABLE x" + pg.following("t", "publication = 'inserts'"):      "lacks some of the changes",
		"TABLE x" + pg.following("t", "publication = 'filtered'"):     "lacks some of the changes",
		"SINK x" + pg.with("missing") + "AS TABLE local":              "has no table missing",
		"SINK x" + pg.with("keyless") + "AS TABLE local":              `has no column "name"`,
		"SINK x" + pg.with("keyless") + "AS SELECT id FROM local":     "no key by which",
		"SINK x" + pg.with("t", "key = 'name'") + "AS TABLE local":    "no unique or exclusion constraint",
		"SINK x" + pg.with("t", "key = 'di'") + "AS TABLE local":      "not among the query's",
		"SINK x" + pg.with("made", "create_table") + "AS TABLE local": "no key by which",
		"TABLE x WITH (connector = 'postgres', table = 't')":          `"url" is required`,
	} {
		db.Refuse("CREATE "+statement, cause)
	}
	db.Exec("BEGIN; CREATE TABLE x" + pg.following("t") + "; ROLLBACK")
	expect(t, pg.exec("SELECT to_regclass('made'), count(*) FROM pg_publication"), "NULL 2")
}

func TestBadURLsAreRefusedWithoutTheirPasswords(t *testing.T) {
	db := enginetest.Open(t, flowsql.Options{})
	t.Setenv("PGHOST", t.TempDir())
	t.Setenv("PGUSER", "postgres")
	own, err := net.Listen("tcp", "127.0.0.1:0") // Where a URL would lead that was wrongly accepted.
	must(t, err)
	defer func() { must(t, own.Close()) }()
	for url, cause := range map[string]string{
		"host=DIR password=hunter2":                             "not a PostgreSQL URL",
		"postgres://u:hunter2@127.0.0.1:port/db":                "not a PostgreSQL URL",
		"postgres://u:hunter2@/db":                              "names no host",
		"postgres://127.0.0.1/db":                               "names no user",
		"postgres://u@127.0.0.1/db?password=hunter2":            `unknown parameter "password"`,
		"postgres://u@127.0.0.1/db?service=s":                   `unknown parameter "service"`,
		"postgres://u:hunter2@127.0.0.1/db?sslmode=sure":        "sslmode is invalid",
		"postgres://u:hunter2@127.0.0.1/db?sslrootcert=ca.cert": "file",
	} {
		url = strings.NewReplacer("127.0.0.1/", own.Addr().String()+"/", "DIR", t.TempDir()).Replace(url)
		_, err := db.Try("CREATE TABLE x WITH (connector = 'postgres', table = 't', url = '" + url + "')")
		if message := fmt.Sprint(err); !strings.Contains(message, cause) || strings.Contains(message, "hunter2") {
			t.Errorf("%s: got %q, want %q", url, message, cause)
		}
	}
}

func TestCredentialsComeOnlyFromSQL(t *testing.T) {
	pg, db := ownServer(t), enginetest.Open(t, flowsql.Options{})
	pg.exec(`CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); CREATE USER reader PASSWORD 'it''s'; GRANT SELECT ON t TO reader`)
	must(t, os.WriteFile(filepath.Join(pg.server.Dir, "data", "pg_hba.conf"), []byte("local all postgres trust\nlocal all reader scram-sha-256\n"), 0o600))
	must(t, pg.server.Restart())
	passwords := filepath.Join(t.TempDir(), "pgpass")
	must(t, os.WriteFile(passwords, []byte("*:*:*:*:it's\n"), 0o600))
	t.Setenv("PGPASSFILE", passwords)
	t.Setenv("PGPASSWORD", "it's")
	t.Setenv("PGOPTIONS", "-c search_path=elsewhere")

	create := "CREATE TABLE t WITH (connector = 'postgres', table = 't', url = '" + pg.urlFor("reader") + "'"
	db.Refuse(create+")", "password authentication failed")
	db.Refuse(create+", password = 'it''s', follow = true)", `wal_level is "replica"`)
	expect(t, db.Exec(create+", password = 'it''s'); TABLE t"), "1")
}

func TestTableAsTheHistoryOfABackfill(t *testing.T) {
	pg, db := setUp(t, "CREATE TABLE past AS SELECT timestamp '2024-01-01' + n * INTERVAL '1 second' AS ts FROM generate_series(0, 19) n")
	for name, pace := range map[string]string{"ending": "", "paced": "rate = 1000,"} {
		db.Exec(fmt.Sprintf(`CREATE STREAM %s (ts timestamp, WATERMARK FOR ts AS ts) WITH (connector = 'generator', %s rows = 5, start = '2024-01-02',
			backfill.connector = 'postgres', backfill.url = '%s', backfill.table = 'past', backfill.until = '2024-01-01 00:00:10')`, name, pace, pg.urlFor("postgres")))
		expect(t, db.Exec("SELECT count(*) FROM "+name), "15")
		db.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW %s_count AS SELECT count(*) FROM %[1]s", name))
		db.Await("TABLE "+name+"_count", "15")
	}
}
