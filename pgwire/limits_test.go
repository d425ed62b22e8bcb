package pgwire

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLimitsOfAConnection(t *testing.T) {
	const limit = 10_000
	for name, c := range map[string]struct {
		open, close     func(name string) messages
		opened, refused string
	}{
		"prepared statements": {
			func(name string) messages { return parse(name, "SELECT 1") }, func(name string) messages { return closes('S', name) },
			"ParseComplete", "ERROR 54000",
		},
		"portals": {
			func(name string) messages { return bind(name, "") }, func(name string) messages { return closes('P', name) },
			"BindComplete", "ERROR 54000",
		},
		"cursors": {
			func(name string) messages { return run("DECLARE " + name + " CURSOR FOR SELECT 1") }, func(name string) messages { return closes('P', name) },
			bound + "DECLARE CURSOR", bound + "ERROR 54000",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t).logIn()
			w.converse(gets("ParseComplete", parse("", "SELECT 1"), flushes))
			for i := range limit {
				if w.send(c.open(fmt.Sprint("n", i))...); i%100 == 99 {
					w.converse(gets(strings.Repeat(c.opened+"; ", 99)+c.opened, flushes))
				}
			}
			w.converse(gets("CloseComplete; "+c.opened+"; "+c.refused+"; Ready I", c.close("n0"), c.open("last"), c.open("excess"), syncs))
		})
	}
}

func TestOversizedStatementsKeepTheConnection(t *testing.T) {
	f := start(t)
	conn := f.connect()
	for _, statement := range []string{
		"SELECT " + strings.Repeat("(", 100_000) + "1" + strings.Repeat(")", 100_000),
		"SELECT 1" + strings.Repeat("+1", 100_000),
		strings.Repeat("SELECT * FROM (", 100_000),
	} {
		if _, err := conn.Exec(f.ctx, statement); codeOf(err) != "54001" {
			t.Errorf("%.40s: got %v", statement, err)
		}
	}
	f.exec(conn, "SELECT 1")
}

func TestSilentConnectionsKeepNobodyOut(t *testing.T) {
	f := start(t)
	inside, oldest := f.connect(), f.dial()
	oldest.write(sslRequest)
	must(oldest.socket.Read(make([]byte, 1)))
	for range maxWaiting {
		f.dial()
	}
	oldest.expect("FATAL 53300; closed")
	f.exec(inside, "SELECT 1")
	f.connect("SELECT 1")
}

const sslRequest = "\x00\x00\x00\x08\x04\xd2\x16\x2f"

func TestLoginTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l lobby
		slow, stopSlow := context.WithCancelCause(t.Context())
		prompt, stopPrompt := context.WithCancelCause(t.Context())
		defer l.enter(stopSlow)()
		l.enter(stopPrompt)()
		start := time.Now()
		<-slow.Done()
		if synctest.Wait(); time.Since(start) != loginTimeout || !errors.Is(context.Cause(slow), errLoginTimeout) || prompt.Err() != nil {
			t.Errorf("after %v, one has %v and the other %v", time.Since(start), context.Cause(slow), prompt.Err())
		}
	})
}

// A subscriber that stops reading fills its socket, and then its backlog. Writers and other subscribers notice neither.
func TestDeafSubscriberHoldsUpNobody(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes more than a backlog holds")
	}
	const writes, rows = 300, 100 // Each write is a megabyte.
	f := start(t)
	writer := f.connect("CREATE STREAM s (line text)")
	idle := f.count(writer, queries)
	lagging, leaving, killed := f.logIn(), f.logIn(), f.logIn()
	for _, w := range []*wire{lagging, leaving, killed} {
		w.converse(gets("Columns op:25 line:25", query("SELECT line FROM s EMIT CHANGES")))
	}
	attentive := f.logIn()
	attentive.converse(gets("Columns op:25 a:25", query(fmt.Sprintf("SELECT right(line, 1) a FROM s LIMIT %d EMIT CHANGES", writes*rows))))
	for range writes {
		f.exec(writer, fmt.Sprintf("INSERT INTO s SELECT n || repeat('x', 10480) FROM generate_series(1, %d) n", rows))
		for range rows {
			attentive.expect(`Row ["+" "x"]`)
		}
	}
	attentive.expect(fmt.Sprintf("SELECT %d; Ready I", writes*rows))

	got := lagging.next()
	for strings.HasPrefix(got, "Row") {
		got = lagging.next()
	}
	if got != "ERROR 53000" {
		t.Errorf("the one that fell behind got %s", got)
	}
	lagging.expect("Ready I")
	if err := leaving.socket.Close(); err != nil {
		t.Fatal(err)
	}
	killed.signal("pg_terminate_backend")
	f.awaitCount(writer, queries, idle)
	f.awaitCount(writer, fmt.Sprintf("pg_stat_activity WHERE pid IN (%d, %d)", leaving.key.ProcessID, killed.key.ProcessID), 0)
}
