//go:build unix

package differential

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/pgwire"
	"github.com/flowsql/flowsql/vector"
)

var (
	seed       = flag.Uint64("seed", 1, "seed of the random statements, which also picks the engine's batch size")
	statements = flag.Int("statements", 1500, "number of statements of each kind")
	shown      = flag.Int("shown", 10, "number of differences of each kind to show, shortest first")
	script     = flag.String("script", "", "file of statements to compare, each ending a line with a semicolon")
)

func TestAgainstPostgres(t *testing.T) {
	postgres := connect(t, startPostgres(t))
	p := &pair{postgres: postgres, flowsql: connect(t, startFlowSQL(t))}
	tables, err := os.ReadFile("testdata/tables.sql")
	must(t, err)
	for _, conn := range []*pgconn.PgConn{p.postgres, p.flowsql} {
		must(t, conn.Exec(t.Context(), string(tables)).Close())
	}
	for _, kind := range []struct {
		name string
		next func(dice) trial
	}{
		{"Precedence", precedenceTrial},
		{"Keywords", keywordsOf(t, postgres).trial},
		{"Calls", signaturesOf(t, postgres).trial},
		{"Queries", queryTrial},
	} {
		t.Run(kind.name, func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(*seed, 0))}
			trials := make([]trial, *statements)
			if testing.Short() {
				trials = trials[:len(trials)/10]
			}
			for i := range trials {
				trials[i] = kind.next(d)
			}
			if answered := p.compareAll(t, trials); answered < len(trials)/5 {
				t.Errorf("only %d of %d statements gave rows to compare", answered, len(trials))
			}
		})
	}
	if *script != "" {
		t.Run("Script", func(t *testing.T) { p.compareAll(t, readScript(t)) })
	}
}

func readScript(t *testing.T) []trial {
	text, err := os.ReadFile(*script)
	must(t, err)
	var trials []trial
	for statement := range strings.SplitSeq(strings.TrimSpace(string(text)), ";\n") {
		trials = append(trials, trial{sql: statement})
	}
	return trials
}

// compareAll reports the trials' differences, and returns how many of them PostgreSQL answered.
func (p *pair) compareAll(t *testing.T, trials []trial) (answered int) {
	type finding struct{ sql, difference string }
	var findings []finding
	excused := map[string]int{}
	for _, trial := range trials {
		want, got := run(t, p.postgres, trial), run(t, p.flowsql, trial)
		if want.err == nil {
			answered++
		}
		if difference := compare(want, got); difference == "" {
			continue
		} else if reason := excuse(trial, want, got); reason != "" {
			excused[reason]++
		} else {
			findings = append(findings, finding{trial.sql, difference})
		}
	}
	t.Logf("%d statements, of which PostgreSQL answered %d; excused: %v", len(trials), answered, excused)
	if len(findings) > 0 {
		t.Errorf("%d differences with -seed %d -statements %d", len(findings), *seed, *statements)
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(len(a.sql), len(b.sql)) })
	for _, f := range findings[:min(len(findings), *shown)] {
		t.Errorf("\n%s;\n%s", f.sql, f.difference)
	}
	return answered
}

type pair struct{ postgres, flowsql *pgconn.PgConn }

func connect(t *testing.T, address string) *pgconn.PgConn {
	conn, err := pgconn.Connect(t.Context(), address+" sslmode=disable timezone=UTC statement_timeout=20s")
	must(t, err)
	t.Cleanup(func() { _ = conn.Conn().Close() })
	return conn
}

func startFlowSQL(t *testing.T) string {
	batchSizes := []int{vector.DefaultBatchSize, 3, 1}
	engine, err := flowsql.Open(flowsql.Options{BatchSize: batchSizes[*seed%uint64(len(batchSizes))]})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server, served := pgwire.NewServer(engine, pgwire.Options{}), make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() { must(t, errors.Join(server.Close(), <-served, engine.Close())) })
	return fmt.Sprintf("host=127.0.0.1 port=%d user=flowsql dbname=flowsql", listener.Addr().(*net.TCPAddr).Port)
}
