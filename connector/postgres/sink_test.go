//go:build unix

package postgres_test

import (
	"fmt"
	"testing"
)

func TestSinksKeepTablesCurrent(t *testing.T) {
	pg, db := setUp(t, `CREATE TABLE log (id serial PRIMARY KEY, team text, score int); CREATE TABLE panes (team text PRIMARY KEY, total bigint);
		CREATE TABLE totals (team text PRIMARY KEY, total bigint, note text); INSERT INTO totals VALUES ('red', 0, 'kept');
		CREATE TABLE ranks (place int UNIQUE, team text)`)
	db.Exec(`CREATE STREAM scores (team text, score int);
		CREATE SINK log` + pg.with("log") + `AS TABLE scores;
		CREATE SINK panes` + pg.with("panes") + `AS SELECT team, sum(score) AS total FROM scores GROUP BY team EMIT EVERY 1 ROW ACCUMULATING;
		CREATE SINK totals` + pg.with("totals") + `AS SELECT team, sum(score) AS total FROM scores GROUP BY team HAVING sum(score) > 0;
		CREATE SINK ranks` + pg.with("ranks", "key = 'place'") + `AS
			SELECT row_number() OVER (ORDER BY sum(score) DESC) AS place, team FROM scores GROUP BY team`)
	const all = "SELECT count(*) FROM log; TABLE panes ORDER BY 1; TABLE totals ORDER BY 1; TABLE ranks ORDER BY 1"
	db.Exec("INSERT INTO scores VALUES ('red', 1), ('blue', 5), ('red', 1); CHECKPOINT")
	expect(t, pg.exec(all), "3; blue 5; red 2; blue 5 NULL; red 2 kept; 1 blue; 2 red")
	db.Exec("INSERT INTO scores VALUES ('red', 1), ('blue', -6); CHECKPOINT")
	expect(t, pg.exec(all), "5; blue -1; red 3; red 3 kept; 1 red; 2 blue")
}

func TestManyRowsAreWritten(t *testing.T) {
	pg, db := setUp(t, "CREATE TABLE plain (n int, filler text); CREATE TABLE keyed (n int PRIMARY KEY, filler text)")
	db.Exec(`CREATE STREAM s (n int, filler text); INSERT INTO s SELECT g % 70000, repeat('x', 100) || g FROM generate_series(1, 100000) g;
		CREATE SINK plain` + pg.with("plain") + "AS TABLE s; CREATE SINK keyed" + pg.with("keyed") + "AS TABLE s; CHECKPOINT")
	expect(t, pg.exec("SELECT count(*) FROM plain; SELECT count(*), min(ltrim(filler, 'x')::int) FROM keyed"), "100000; 70000 30001")
}

func TestRefusedRowsWait(t *testing.T) {
	pg, db := setUp(t, "CREATE TABLE t (id int UNIQUE, n int CONSTRAINT small CHECK (n < 10))")
	db.Exec("CREATE TABLE t (id int, n int); CREATE SINK s" + pg.with("t", "key = 'id'") + "AS TABLE t")
	for fault, cause := range map[string]string{"(2, 10)": "violates check constraint", "(NULL, 1)": "NULL in its key", "(2, 1), (2, 2)": "two rows with one key"} {
		db.Exec("INSERT INTO t VALUES " + fault)
		db.Refuse("CHECKPOINT", cause)
		expect(t, db.Exec("SELECT state FROM flowsql.queries"), "stuck")
		db.Exec("DELETE FROM t")
		db.Exec("CHECKPOINT")
	}
	db.Exec("INSERT INTO t VALUES (1, 50)")
	db.Refuse("CHECKPOINT", "violates check constraint")
	pg.exec("ALTER TABLE t DROP CONSTRAINT small")
	db.Exec("CHECKPOINT")
	expect(t, pg.exec("TABLE t"), "1 50")
}

func TestAFormerWriterIsFenced(t *testing.T) {
	pg, db := setUp(t, "CREATE TABLE t (n int)")
	db.Exec("CREATE STREAM s (n int); CREATE SINK k" + pg.with("t") + "AS TABLE s; INSERT INTO s VALUES (1); CHECKPOINT")
	for i, takeOver := range []string{
		"UPDATE flowsql_progress SET epoch = epoch + 1",
		"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'flowsql'",
	} {
		pg.exec(takeOver)
		db.Exec("INSERT INTO s VALUES (1)")
		pg.await("SELECT count(*) FROM t; SELECT position, epoch FROM flowsql_progress", fmt.Sprintf("%d; %[1]d %d", i+2, i+3))
	}
}
