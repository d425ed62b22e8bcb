package crash

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
)

// A server's clients write the events of one minute, so none is late.
const tables = `
	CREATE STREAM events (txn bigint, part int, account int, amount int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '1 minute');
	CREATE TABLE accounts (id int PRIMARY KEY, balance int);
	CREATE TABLE tickets (id bigserial PRIMARY KEY, txn bigint UNIQUE);
	COPY (SELECT g, g / 10 FROM generate_series(1, 600000) g) TO 'feed.csv' WITH (format csv);
	CREATE STREAM feed (id int, tens int) WITH (connector = 'file', path = 'feed.csv', header = false)`

// copying is the query of the sinks that read a file, in the background. Its state must match its offset.
const copying = `SELECT DISTINCT tens FROM feed`

const (
	tumbling = `SELECT account % 16 AS branch, window_end, count(*) AS n, sum(amount) AS total
		FROM TUMBLE(events, ts, INTERVAL '20 seconds') GROUP BY 1, window_end`
	balances = `SELECT id % 7 AS branch, count(*) AS n, sum(balance) AS total, max(balance) AS most FROM accounts GROUP BY 1`
)

// derived is a view, or a sink if it has a format.
type derived struct {
	name, query string
	isFinal     bool // It has only the windows that the watermark has closed.
	format      string
	reading     string // Gives the query's answer from the sink's files.
}

var allDerived = []derived{
	{name: "tumbling", query: tumbling, isFinal: true},
	{name: "hopping", query: `SELECT account % 4 AS branch, window_end, count(DISTINCT account) AS n, max(amount) AS most
		FROM HOP(events, ts, INTERVAL '30 seconds', INTERVAL '90 seconds') GROUP BY 1, window_end`},
	{name: "sessions", isFinal: true, query: `SELECT account, window_start, window_end, count(*) AS n
		FROM SESSION(events PARTITION BY account, ts, INTERVAL '15 seconds') GROUP BY account, window_start, window_end`},
	{name: "weighted", query: `SELECT a.id % 10 AS branch, count(*) AS n, sum(e.amount::bigint * a.balance) AS total
		FROM events e JOIN accounts a ON a.id = e.account WHERE e.part = 0 GROUP BY 1`},
	{name: "pairs", query: `SELECT a.txn, a.amount + b.amount AS total FROM events a JOIN events b
		ON a.txn = b.txn AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '20 seconds' WHERE a.part = 0 AND b.part = 1`},
	{name: "branches", query: `SELECT branch, count(*) AS windows, sum(total) AS total FROM tumbling GROUP BY branch`},
	{name: "richest", query: `SELECT id, balance FROM accounts ORDER BY balance DESC, id LIMIT 10`},
	{name: "balance_changes", query: balances, format: "csv", reading: `SELECT branch, n, total, most
		FROM (SELECT branch, n, total, most, sum(CASE op WHEN '+' THEN 1 ELSE -1 END) AS copies FROM %s GROUP BY 1, 2, 3, 4) f,
		generate_series(1, abs(copies)::int)`},
	{name: "ticket_log", query: `SELECT id, txn FROM tickets`, format: "json", reading: `SELECT id, txn FROM %s`},
	{name: "closed_windows", query: tumbling, isFinal: true, format: "parquet", reading: `SELECT * FROM %s`},
}

func (d derived) definition() string {
	query := d.query
	if d.isFinal {
		query += " EMIT AFTER WATERMARK"
	}
	if d.format == "" {
		return fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s", d.name, query)
	}
	return fmt.Sprintf("CREATE SINK %s WITH (connector = 'file', path = '%[1]s', format = '%s', roll_interval = '50 milliseconds') AS %s", d.name, d.format, query)
}

// checkDerived compares the views and the sinks' files with batch queries.
func checkDerived(t *testing.T, conn *pgx.Conn, dir string, areAllFilled bool) {
	answer(t, conn, "CHECKPOINT")
	for _, d := range allDerived {
		batch, got := d.query, []string(nil)
		if d.isFinal {
			batch = fmt.Sprintf("SELECT * FROM (%s) q WHERE window_end <= (SELECT max(ts) - INTERVAL '1 minute' FROM events)", batch)
		}
		pattern := d.name + "/*." + d.format
		if d.format == "" {
			got = answer(t, conn, "SELECT * FROM "+d.name)
		} else if files, _ := filepath.Glob(filepath.Join(dir, d.name, "[^.]*")); len(files) > 0 {
			got = answer(t, conn, fmt.Sprintf(d.reading, "'"+pattern+"'"))
		}
		if compare(t, d.name, got, answer(t, conn, batch)); areAllFilled && len(got) == 0 {
			t.Errorf("%s has no rows, so nothing was shown", d.name)
		}
	}
}

// checkCopies demands each row of a file's query once from each of the sinks that a kill has interrupted.
func checkCopies(t *testing.T, conn *pgx.Conn, count int) {
	const summary = "SELECT count(*), count(DISTINCT tens), sum(tens) FROM %s"
	want := answer(t, conn, fmt.Sprintf(summary, "("+copying+") q"))
	for i := range count {
		files := fmt.Sprintf("'copy%d/*.csv'", i)
		compare(t, files, answer(t, conn, fmt.Sprintf(summary, files)), want)
	}
}

// checkWrites compares the tables with what the writers know.
func checkWrites(t *testing.T, conn *pgx.Conn, writers []*writer) {
	var events, tickets, accounts []string
	for _, w := range writers {
		must(t, w.resolve(t.Context(), conn))
		for id, rows := range w.events {
			events = append(events, fmt.Sprintf("%d|%d|%d", id, rows, rows*(rows-1)/2))
		}
		for id, ticket := range w.tickets {
			tickets = append(tickets, fmt.Sprintf("%d|%d", id, ticket))
		}
		for id, balance := range w.accounts {
			accounts = append(accounts, fmt.Sprintf("%d|%d", id, balance))
		}
	}
	compare(t, "events", answer(t, conn, "SELECT txn, count(*), sum(part) FROM events GROUP BY txn"), events)
	compare(t, "tickets", answer(t, conn, "SELECT txn, id FROM tickets"), tickets)
	compare(t, "accounts", answer(t, conn, "SELECT id, balance FROM accounts"), accounts)
}

func answer(t *testing.T, conn *pgx.Conn, sql string) (rows []string) {
	t.Helper()
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	for _, row := range results[0].Rows {
		rows = append(rows, string(bytes.Join(row, []byte("|"))))
	}
	return rows
}

func compare(t *testing.T, name string, got, want []string) {
	t.Helper()
	slices.Sort(got)
	slices.Sort(want)
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if same < max(len(got), len(want)) {
		t.Fatalf("%s has %d rows, and should have %d. From the first difference on:\ngot  %q\nwant %q",
			name, len(got), len(want), got[same:min(same+5, len(got))], want[same:min(same+5, len(want))])
	}
}
