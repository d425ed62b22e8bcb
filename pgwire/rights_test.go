package pgwire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func TestWithoutPasswordANameIsItsUserOrAnAdmin(t *testing.T) {
	f := start(t)
	f.connect("CREATE USER ann", "CREATE TABLE t (a int)")
	for user, want := range map[string]string{"ann": "42501", "guest": admitted} {
		conn := must(pgx.Connect(f.ctx, strings.Replace(f.url(), "flowsql@", user+"@", 1)))
		if _, err := conn.Exec(f.ctx, "TABLE t"); codeOf(err) != want || conn.Close(f.ctx) != nil {
			t.Errorf("%s: got %v, want %s", user, err, want)
		}
	}
}

func TestRevokeReachesOpenConnections(t *testing.T) {
	g := startGuarded(t, listen())
	admin := g.as("flowsql:sesame", "CREATE USER ann PASSWORD 'x'", "CREATE TABLE t (k int PRIMARY KEY)", "INSERT INTO t VALUES (1)", "GRANT ALL ON t TO ann")
	g.exec(admin, "GRANT CREATE ON SCHEMA public TO ann")
	reader := g.as("ann:x", "SELECT k FROM t WHERE k = 1", "SELECT k FROM t WHERE k = 2")
	for range 2 {
		must(reader.Exec(g.ctx, "SELECT k FROM t WHERE k = $1", 1))
	}
	writer, waiter := g.as("ann:x", "BEGIN", "DELETE FROM t"), g.as("ann:x", "BEGIN", "TABLE t")
	maker := g.as("ann:x", "BEGIN", "TABLE t")
	subscriber, ended := g.as("ann:x"), make(chan error)
	go func() {
		_, err := subscriber.Exec(g.ctx, "TABLE t EMIT CHANGES")
		ended <- err
	}()
	g.awaitCount(admin, "flowsql.queries", 1)

	g.exec(admin, "REVOKE ALL ON t FROM ann")
	g.expectDenied(reader, "SELECT k FROM t WHERE k = 1")
	g.expectDenied(reader, "SELECT k FROM t WHERE k = $1", 1)
	g.expectDenied(waiter, "TABLE t EMIT CHANGES")
	g.expectDenied(maker, "CREATE MATERIALIZED VIEW m AS TABLE t")
	if err := <-ended; codeOf(err) != "42501" {
		t.Errorf("the continuous query ended with %v", err)
	}
	if _, err := writer.Exec(g.ctx, "COMMIT"); codeOf(err) != "40001" || g.count(admin, "t") != 1 {
		t.Errorf("the open transaction ended with %v", err)
	}
}

func TestAUserCannotBecomeAnother(t *testing.T) {
	g := startGuarded(t, listen())
	admin := g.as("flowsql:sesame", "CREATE USER ann PASSWORD 'x'", "CREATE USER boss SUPERUSER PASSWORD 'x'", "CREATE TABLE t (a int)")
	ann := g.as("ann:x", "SET ROLE ann", "SET SESSION AUTHORIZATION ann", "RESET ALL", "DISCARD ALL")
	if got := ann.PgConn().ParameterStatus("is_superuser"); got != "off" {
		t.Errorf("is_superuser is %s", got)
	}
	for _, statement := range []string{
		"SET ROLE boss", "SET SESSION AUTHORIZATION flowsql", "SELECT set_config('role', 'boss', false)",
		"SELECT set_config('session_authorization', 'flowsql', true)", "TABLE t",
	} {
		g.expectDenied(ann, statement)
	}
	g.exec(admin, "DROP USER ann", "CREATE USER ann SUPERUSER")
	g.expectDenied(ann, "TABLE public.t")

	boss := g.as("boss:x", "BEGIN", "TABLE t")
	g.exec(admin, "ALTER USER boss NOSUPERUSER")
	g.expectDenied(boss, "TABLE t")
}

func TestAUserSeesAndStopsOnlyItsOwn(t *testing.T) {
	g := startGuarded(t, listen())
	admin := g.as("flowsql:sesame", "CREATE USER ann PASSWORD 'x'")
	ann, other := g.as("ann:x"), g.as("ann:x", "ALTER USER ann PASSWORD 'hush'")
	if own, all := g.count(ann, "pg_stat_activity"), g.count(admin, "pg_stat_activity"); own != 2 || all != 3 {
		t.Errorf("ann sees %d connections, and the admin %d", own, all)
	}
	if g.count(admin, "pg_stat_activity WHERE query = $$ALTER USER ann PASSWORD '********'$$") != 1 {
		t.Error("the password is not masked")
	}
	for _, signal := range []string{"SELECT pg_cancel_backend(%d)", "SELECT pg_terminate_backend(%d)"} {
		g.expectDenied(ann, fmt.Sprintf(signal, admin.PgConn().PID()))
		g.exec(ann, fmt.Sprintf(signal, other.PgConn().PID()))
	}
	g.awaitCount(admin, "pg_stat_activity", 2)
}

func TestAnErrorShowsNoRowThatCannotBeRead(t *testing.T) {
	f := start(t)
	conn := f.connect("CREATE USER ann", "CREATE TABLE t (a int NOT NULL, b text)", "INSERT INTO t VALUES (1, 'hush')", "GRANT UPDATE ON t TO ann", "SET ROLE ann")
	_, err := conn.Exec(f.ctx, "UPDATE t SET a = NULL")
	if shown := fmt.Sprintf("%#v", err); codeOf(err) != "23502" || strings.Contains(shown, "hush") {
		t.Errorf("got %s", shown)
	}
}

func TestAKeptPointReadFollowsItsUserWithinATransaction(t *testing.T) {
	g := startGuarded(t, listen())
	admin := g.as("flowsql:sesame", "CREATE TABLE t (k int PRIMARY KEY)", "INSERT INTO t VALUES (1)", "CREATE USER plain")
	for user, change := range map[string][2]string{
		"ann": {"SUPERUSER", "ALTER USER ann NOSUPERUSER"},
		"bob": {"IN ROLE pg_read_all_data", "REVOKE pg_read_all_data FROM bob"},
		"cat": {"SUPERUSER", "DROP USER cat"},
	} {
		g.exec(admin, "CREATE USER "+user+" PASSWORD 'x' "+change[0])
		const literal, parameter = "SELECT k FROM public.t WHERE k = 1", "SELECT k FROM public.t WHERE k = $1"
		simple, extended := g.as(user+":x", "BEGIN", literal, literal), g.as(user+":x", "BEGIN")
		must(extended.Exec(g.ctx, parameter, 1))
		g.exec(admin, change[1])
		g.expectDenied(simple, literal)
		g.expectDenied(extended, parameter, 1)
	}
	g.exec(admin, "SELECT k FROM t WHERE k = 1", "SET ROLE plain")
	g.expectDenied(admin, "SELECT k FROM t WHERE k = 1")
}

func TestANoticeShowsNoRowBehindAView(t *testing.T) {
	f := start(t)
	config := must(pgx.ParseConfig(f.url()))
	var shown string
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { shown += notice.Message + notice.Detail + notice.Where }
	conn := must(pgx.ConnectConfig(f.ctx, config))
	defer func() { _ = conn.Close(f.ctx) }()
	f.exec(conn, "CREATE USER ann", "CREATE STREAM hush (ts timestamp, WATERMARK FOR ts AS ts)",
		"CREATE VIEW v AS SELECT count(*) FROM TUMBLE(hush, ts, INTERVAL '1 minute') GROUP BY window_start, window_end", "GRANT SELECT ON v TO ann")
	for role, maySee := range map[string]bool{"flowsql": true, "ann": false} {
		f.exec(conn, "SET ROLE "+role, "DECLARE c CURSOR FOR TABLE v EMIT CHANGES", "RESET ROLE", "FETCH ALL FROM c")
		shown = ""
		f.exec(conn, "INSERT INTO hush VALUES ('2024-01-01')", "INSERT INTO hush VALUES ('1999-01-01')", "FETCH ALL FROM c", "CLOSE c")
		if !strings.Contains(shown, "left out") || strings.Contains(shown, "1999") != maySee || strings.Contains(shown, "hush") != maySee {
			t.Errorf("%s is told: %s", role, shown)
		}
	}
}

func TestAURLsPasswordIsNotShown(t *testing.T) {
	f := start(t)
	conn, other := f.connect(createTable), f.connect()
	for _, statement := range []string{
		"SELECT * FROM 's3://me:hush@host/a.csv'", "INSERT INTO t SELECT * FROM 's3://me:a/hush@host/a.csv'",
		"COPY t TO 's3://me:hush@host/a.gz'", "COPY t FROM 's3://me:hush@host/a.gz'",
		"CREATE TABLE u (a int) WITH (connector = 'kafka://me:hush@host')",
	} {
		if _, err := conn.Exec(f.ctx, statement); err == nil || strings.Contains(fmt.Sprintf("%#v", err), "hush") {
			t.Errorf("%s: got %v", statement, err)
		}
		if f.count(other, "pg_stat_activity WHERE pid <> pg_backend_pid() AND query LIKE '%********%' AND query NOT LIKE '%hush%'") != 1 {
			t.Errorf("%s is not masked", statement)
		}
	}
}

func TestAHintNamesNoTemporaryRelationOfAnother(t *testing.T) {
	f := start(t)
	owner := f.connect("CREATE USER ann IN ROLE pg_read_all_data", "CREATE TEMPORARY TABLE hush (a int)")
	_, err := f.connect("SET ROLE ann").Exec(f.ctx, fmt.Sprintf("TABLE pg_temp_%d.hus", owner.PgConn().PID()))
	if shown := fmt.Sprintf("%#v", err); codeOf(err) != "42P01" || strings.Contains(shown, "hush") {
		t.Errorf("got %s", shown)
	}
}
