package flowsql_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	windowsQuery  = `SELECT k, window_end, count(*) AS n, sum(v) AS total FROM TUMBLE(events, ts, INTERVAL '20 seconds') GROUP BY k, window_end`
	sessionsQuery = `SELECT k, window_start, window_end, count(*) AS n FROM SESSION(events PARTITION BY k, ts, INTERVAL '8 seconds') GROUP BY k, window_start, window_end`
	joinedQuery   = `SELECT a.id, count(*) AS n, sum(e.v * a.balance) AS total FROM events e JOIN accounts a ON a.id = e.k GROUP BY a.id`
	balancesQuery = `SELECT id % 3 AS branch, sum(balance) AS total, max(balance) AS most FROM accounts GROUP BY 1`
	bulkQuery     = `SELECT id % 5 AS class, count(*) AS n, sum(id * version) AS total, sum(length(body)) AS bytes FROM bulk GROUP BY 1`

	simulatedSchema = `
		CREATE TABLE steps (step int PRIMARY KEY);
		CREATE TABLE accounts (id int PRIMARY KEY, balance int);
		CREATE TABLE bulk (id bigint PRIMARY KEY, version int, body text);
		CREATE TABLE shifting (a int, b int);
		CREATE STREAM events (id int, k int, v int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '30 seconds');
		CREATE STREAM recent (id int, body text, at timestamptz DEFAULT now()) WITH (retention = '1 minute');
		CREATE MATERIALIZED VIEW windows AS ` + windowsQuery + ` EMIT AFTER WATERMARK;
		CREATE MATERIALIZED VIEW sessions AS ` + sessionsQuery + `;
		CREATE MATERIALIZED VIEW joined AS ` + joinedQuery + `;
		CREATE MATERIALIZED VIEW classes AS ` + bulkQuery + `;
		CREATE MATERIALIZED VIEW copied AS SELECT id, body FROM bulk WHERE version = 1;
		CREATE MATERIALIZED VIEW stacked AS SELECT k, sum(total) AS total FROM windows GROUP BY k;
		CREATE MATERIALIZED VIEW ever AS SELECT count(*) AS n, sum(id) AS total FROM recent;
		CREATE MATERIALIZED VIEW paced AS SELECT k, count(*) AS n FROM events GROUP BY k EMIT EVERY '30 seconds';
		INSERT INTO accounts VALUES (0, 1);
		INSERT INTO events VALUES (0, 0, 0, '2020-01-01')`

	// A roll_size of one byte commits whatever a checkpoint releases.
	simulatedSinks = `
		CREATE SINK event_log WITH (connector = 'file', path = 'event_log', roll_size = '1B') AS SELECT id FROM events;
		CREATE SINK balance_log WITH (connector = 'file', path = 'balance_log', roll_interval = '20 seconds') AS ` + balancesQuery + `;
		CREATE SINK window_log WITH (connector = 'file', path = 'window_log', format = 'parquet') AS ` + windowsQuery + ` EMIT AFTER WATERMARK`
)

// simulatedReads show all that a database holds.
var simulatedReads = []string{
	"TABLE steps", "TABLE accounts", "TABLE shifting", "TABLE windows", "TABLE sessions", "TABLE joined", "TABLE classes",
	"TABLE stacked", "TABLE ever", "TABLE paced", "TABLE passing", "TABLE over_passing", bulkQuery,
	"SELECT count(*), sum(id), sum(v), max(ts) FROM events",
	"SELECT count(*), sum(id), min(body), max(body) FROM copied",
	"SELECT at, count(*), sum(id), max(body) FROM recent GROUP BY at",
	"SELECT body FROM bulk WHERE id = 1500",
	"SELECT relname, relkind, relnatts FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relname NOT LIKE '%_log'",
	"SELECT rolname, has_table_privilege(rolname, 'accounts', 'SELECT') FROM pg_roles",
}

// batchAnswers pairs what a view or a sink has with what it must have, once the last event has closed the windows.
var batchAnswers = [][2]string{
	{"TABLE windows", windowsQuery + " HAVING k >= 0"},
	{"TABLE sessions", sessionsQuery},
	{"TABLE joined", joinedQuery},
	{"TABLE classes", bulkQuery},
	{"SELECT op, id FROM 'event_log/*.csv'", "SELECT '+', id FROM events"},
	{"SELECT * FROM 'window_log/*.parquet'", windowsQuery + " HAVING k >= 0"},
	{
		"SELECT * FROM (SELECT branch, total, most, sum(CASE op WHEN '+' THEN 1 ELSE -1 END) AS n FROM 'balance_log/*.csv' GROUP BY 1, 2, 3) f WHERE n <> 0",
		"SELECT *, 1 FROM (" + balancesQuery + ") b",
	},
}

// expectedRefusals are those of statements that are drawn without regard to what exists.
var expectedRefusals = []sqlerr.Code{"23505", "2BP01", "42701", "42703", "42704", "42710", "42P01", "42P07"}

// workload draws transactions.
type workload struct {
	random                 *rand.Rand
	now, eventTime, lastID int
}

func newWorkload(seed uint64) *workload { return &workload{random: rand.New(rand.NewPCG(seed, 0))} }

func (w *workload) setClock() string {
	return fmt.Sprintf("ADVANCE CLOCK TO timestamptz '2020-01-01 00:00Z' + %d * INTERVAL '1 second'", w.now)
}

func (w *workload) transaction() string {
	statements := make([]string, 1+w.random.IntN(3))
	for i := range statements {
		statements[i] = pick(w.random, w.addEvents, w.addEvents, w.changeAccounts, w.changeBulk, w.addRecent, w.changeShifting, w.redefine)()
	}
	return strings.Join(statements, "; ")
}

// series returns the source of some new ids: a few, or now and then enough for a block of their own.
func (w *workload) series(oneLargeIn int) string {
	first := w.lastID + 1
	if w.lastID += 1 + w.random.IntN(30); w.random.IntN(oneLargeIn) == 0 {
		w.lastID += 1000 + w.random.IntN(1500)
	}
	return fmt.Sprintf("generate_series(%d, %d) g", first, w.lastID)
}

func (w *workload) addEvents() string {
	w.eventTime += w.random.IntN(15)
	return fmt.Sprintf("INSERT INTO events SELECT g, g %% 11, g %% 97, timestamp '2020-01-01' + (%d + g * 7 %% 25) * INTERVAL '1 second' FROM %s", w.eventTime, w.series(60))
}

func (w *workload) lastEvent() string { return "INSERT INTO events VALUES (-1, -1, 0, '2021-01-01')" }

func (w *workload) addRecent() string {
	return "INSERT INTO recent (id, body) SELECT g, repeat(md5(g::text), 4) FROM " + w.series(4)
}

func (w *workload) changeAccounts() string {
	id, amount := w.random.IntN(11), w.random.IntN(100)
	return pick(w.random,
		fmt.Sprintf("INSERT INTO accounts VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET balance = accounts.balance + 1", id, amount),
		fmt.Sprintf("INSERT INTO accounts VALUES (%d, %d)", id, amount),
		fmt.Sprintf("UPDATE accounts SET balance = balance + %d WHERE id <= %d", amount, id),
		fmt.Sprintf("DELETE FROM accounts WHERE id = %d", id))
}

func (w *workload) changeBulk() string {
	insert := "INSERT INTO bulk SELECT g, 1, repeat(md5(g::text), 4) FROM " + w.series(2)
	return pick(w.random, insert, insert, insert,
		fmt.Sprintf("UPDATE bulk SET version = version + 1 WHERE id %% 7 = %d", w.random.IntN(7)),
		fmt.Sprintf("DELETE FROM bulk WHERE id %% 4 <> %d", w.random.IntN(4)), // It compacts the table.
		fmt.Sprintf("SAVEPOINT s; %s; ROLLBACK TO s", insert),
		fmt.Sprintf("%s; DELETE FROM bulk WHERE id %% 50 = %d", insert, w.random.IntN(50)))
}

func (w *workload) changeShifting() string {
	insert := fmt.Sprintf("INSERT INTO shifting (a, b) VALUES (%d, %d)", w.random.IntN(12), w.random.IntN(5))
	return pick(w.random, insert, insert, insert, insert,
		"UPDATE shifting SET b = b + 1 WHERE a % 2 = 0",
		"TRUNCATE shifting",
		"CREATE UNIQUE INDEX one_a ON shifting (a)",
		"DROP INDEX IF EXISTS one_a",
		"ALTER TABLE shifting ADD COLUMN c text DEFAULT 'new'",
		"ALTER TABLE shifting DROP COLUMN IF EXISTS c")
}

func (w *workload) redefine() string {
	passing := "CREATE OR REPLACE MATERIALIZED VIEW passing AS " + pick(w.random,
		"SELECT a AS k, sum(b)::bigint AS n FROM shifting GROUP BY a",
		"SELECT k, count(DISTINCT v) AS n FROM events GROUP BY k",
		"SELECT id AS k, rank() OVER (ORDER BY balance) AS n FROM accounts",
		"SELECT id % 3 AS k, count(*) AS n FROM recent GROUP BY 1")
	return pick(w.random, passing, passing, passing,
		"CREATE MATERIALIZED VIEW over_passing AS SELECT count(*) AS keys, max(n) AS most FROM passing",
		"DROP MATERIALIZED VIEW IF EXISTS passing CASCADE",
		"REFRESH MATERIALIZED VIEW joined",
		"TRUNCATE bulk",
		"CREATE USER ann; GRANT SELECT ON accounts TO ann",
		"REVOKE SELECT ON accounts FROM ann",
		"REVOKE SELECT ON accounts FROM ann; DROP USER ann",
		"DROP TABLE IF EXISTS scratch; CREATE TEMP TABLE scratch AS SELECT * FROM accounts")
}
