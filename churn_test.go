package flowsql_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/goleak"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// TestCloseAmidChurn closes an engine under writers, checkpoints, and views and sinks that come and go.
func TestCloseAmidChurn(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	const (
		rounds, writesEach = 6, 60
		totals             = "SELECT writer, count(*) AS n, max(i) AS last FROM t GROUP BY writer"
	)
	files := file.Anywhere(t.TempDir())
	options := flowsql.Options{Files: files, CheckpointInterval: time.Millisecond}.On(vfs.NewCrashableMem(), nil)
	churn := []string{
		"CHECKPOINT",
		"UPDATE hot SET n = n + 1",
		"UPDATE hot SET n = n - 1",
		"CREATE OR REPLACE MATERIALIZED VIEW replaced AS " + totals,
		"CREATE MATERIALIZED VIEW IF NOT EXISTS brief AS SELECT * FROM lasting; DROP MATERIALIZED VIEW brief",
		"CREATE SINK IF NOT EXISTS drain WITH (connector = 'file', path = 'drain') AS " + totals + "; DROP SINK drain",
	}
	var acknowledged [3]atomic.Int64
	for round := 0; ; round++ {
		engine, err := flowsql.Open(options)
		if err != nil {
			t.Fatal(err)
		}
		connect := func() *flowsql.Conn {
			conn, err := engine.Connect(flowsql.ConnOptions{Files: files})
			if err != nil {
				t.Fatal(err)
			}
			return conn
		}
		conn := connect()
		if round == 0 {
			mustRun(t, conn, `CREATE TABLE t (writer int, i int, PRIMARY KEY (writer, i)); CREATE TABLE hot AS SELECT 0 AS n;
				CREATE MATERIALIZED VIEW lasting AS `+totals+`; CREATE MATERIALIZED VIEW replaced AS `+totals+`;
				CREATE SINK kept WITH (connector = 'file', path = 'kept') AS SELECT * FROM t; INSERT INTO t VALUES (-1, 1)`)
		}
		want := []string{"-1|1|1"}
		for writer := range acknowledged {
			if n := acknowledged[writer].Load(); n > 0 {
				want = append(want, fmt.Sprintf("%d|%d|%[2]d", writer, n))
			}
		}
		mustRun(t, conn, "CHECKPOINT")
		for _, query := range []string{totals, "TABLE lasting", "TABLE replaced", "SELECT writer, count(*), max(i) FROM 'kept/*.csv' GROUP BY 1"} {
			if got := answerOf(t, conn, query); !slices.Equal(got, want) {
				t.Errorf("round %d, %s: got %q, want %q", round, query, got, want)
			}
		}

		var clients, busy sync.WaitGroup
		repeat := func(conn *flowsql.Conn, enough int, next func() string, succeeded func()) {
			busy.Add(1)
			clients.Go(func() {
				hasDoneEnough := sync.OnceFunc(busy.Done)
				defer hasDoneEnough()
				for done := 1; ; done++ {
					sql := next()
					if _, err := runSQL(t.Context(), conn, sql); err == nil {
						succeeded()
					} else if sqlerr.Is(err, sqlerr.AdminShutdown) {
						return
					} else if !sqlerr.Is(err, sqlerr.SerializationFailure) {
						t.Errorf("%s: %v", sql, err)
						return
					}
					if done == enough {
						hasDoneEnough()
					}
				}
			})
		}
		for i := 0; i < len(churn) && round < rounds; i++ {
			repeat(connect(), 2, func() string { return churn[i] }, func() {})
		}
		for writer := 0; writer < len(acknowledged) && round < rounds; writer++ {
			count := &acknowledged[writer]
			repeat(connect(), writesEach, func() string { return fmt.Sprintf("INSERT INTO t VALUES (%d, %d)", writer, count.Load()+1) }, func() { count.Add(1) })
		}
		busy.Wait()
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
		if clients.Wait(); round == rounds || t.Failed() {
			return
		}
	}
}
