package pgwire

import (
	"fmt"
	"testing"
)

const longSleep = "SELECT pg_sleep(600) AS a"

// waits are the ways in which a statement can wait for ever, with what the client gets before that.
var waits = map[string]exchange{
	"a function":         {send: query(longSleep)},
	"a continuous query": gets(following, query(follow)),
	"COPY out":           gets("CopyOutResponse", query("COPY ("+follow+") TO STDOUT")),
	"COPY in":            gets("CopyInResponse", query("COPY s FROM STDIN")),
	"binary COPY in":     gets("CopyInResponse", query("COPY s FROM STDIN BINARY"), data(copyHeader)),
	"FETCH":              gets("DECLARE CURSOR; "+following, query("DECLARE c CURSOR FOR "+follow+"; FETCH 1 FROM c")),
}

// eachWait has a client wait in each way, after a statement that prepares it. Then finish ends the wait, and names what follows.
func eachWait(t *testing.T, settings []string, finish func(w *wire) string) {
	for name, wait := range waits {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.connect(createStream)
			w := f.logIn(settings...)
			if w.send(wait.send...); wait.want != "" {
				w.expect(wait.want)
				w.expect(finish(w))
			} else { // Its columns are sent with its end.
				w.expect("Columns a:25; " + finish(w))
			}
		})
	}
}

// signal calls a function on the client's process ID from another connection, once its statement runs.
func (w *wire) signal(function string) {
	w.Helper()
	other := w.connect()
	w.awaitCount(other, fmt.Sprint("pg_stat_activity WHERE state = 'active' AND pid = ", w.key.ProcessID), 1)
	var found bool
	if err := other.QueryRow(w.ctx, "SELECT "+function+"($1)", w.key.ProcessID).Scan(&found); err != nil || !found {
		w.Fatalf("%s gave %v, %v", function, found, err)
	}
}

func TestCancelBackend(t *testing.T) {
	eachWait(t, nil, func(w *wire) string {
		w.signal("pg_cancel_backend")
		return "ERROR 57014; Ready I"
	})
}

func TestTerminateBackend(t *testing.T) {
	eachWait(t, nil, func(w *wire) string {
		w.signal("pg_terminate_backend")
		return "FATAL 57P01; closed"
	})
}

func TestStatementTimeout(t *testing.T) {
	eachWait(t, []string{"statement_timeout", "100"}, func(*wire) string { return "ERROR 57014; Ready I" })
}

func TestTerminatingAnIdleConnectionUndoesItsWork(t *testing.T) {
	f := start(t)
	other, w := f.connect(createTable), f.logIn()
	w.converse(gets("BEGIN; DELETE 3; Ready T", query("BEGIN; DELETE FROM t")))
	f.exec(other, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE state = 'idle in transaction'")
	w.converse(gets("INSERT 0 1; Ready T", query("INSERT INTO t VALUES (1)")))
	f.exec(other, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE state = 'idle in transaction'")
	w.expect("FATAL 57P01; closed")
	if conns, rows := f.count(other, "pg_stat_activity"), f.count(other, "t"); conns != 1 || rows != 3 {
		t.Errorf("%d connections and %d rows are left", conns, rows)
	}
}

func TestSuspendedPortalIsIdleAndOffTheClock(t *testing.T) {
	f := start(t)
	other, w := f.connect(createTable, "SET statement_timeout = 300"), f.logIn("statement_timeout", "250")
	w.converse(gets(bound+"BEGIN; "+bound+`Row ["+" "1"]; PortalSuspended; Ready T`,
		run("BEGIN"), parse("", "SELECT n FROM t WHERE n IN (1, 4) EMIT CHANGES"), bind("p", ""), execute("p", 1), syncs))
	if idle := f.count(other, "pg_stat_activity WHERE state = 'idle in transaction'"); idle != 1 {
		t.Errorf("%d connections are idle", idle)
	}
	if _, err := other.Exec(f.ctx, longSleep); codeOf(err) != "57014" { // By then, so long has passed for the portal too.
		t.Fatalf("got %v", err)
	}
	f.exec(other, "INSERT INTO t VALUES (4)")
	w.converse(gets(`Row ["+" "4"]; PortalSuspended; ERROR 57014; Ready E`, execute("p", 1), execute("p", 1), syncs))
}

func TestDiscardAllGivesBackTheClock(t *testing.T) {
	f := start(t)
	if conn := f.connect("ADVANCE CLOCK TO '2015-01-01'", "DISCARD ALL"); f.count(conn, "(SELECT WHERE now() > '2016-01-01') now") != 1 {
		t.Error("the clock is still in 2015")
	}
}
