package property

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Each transfer changes two accounts and adds two entries to the ledger, so the balances always add up to zero.
var bank = []string{
	"CREATE TABLE accounts (id int PRIMARY KEY, branch int, balance int)",
	"CREATE STREAM ledger (account int, amount int)",
	"INSERT INTO accounts SELECT i, i % 3, 0 FROM generate_series(0, 7) i",
	"INSERT INTO ledger SELECT i % 8, 0 FROM generate_series(1, 200) i",
	"CREATE MATERIALIZED VIEW booked AS SELECT account, sum(amount) AS total FROM ledger GROUP BY account",
	"CREATE MATERIALIZED VIEW branches AS " + branchTotals[0],
	"CREATE MATERIALIZED VIEW joined AS SELECT branch, sum(amount) AS total FROM ledger JOIN accounts ON id = account GROUP BY branch",
	"CREATE MATERIALIZED VIEW replaced AS " + branchTotals[0],
	"CREATE MATERIALIZED VIEW over_replaced AS SELECT branch, total FROM replaced",
}

// branchTotals all have one answer, at any commit.
var branchTotals = []string{
	"SELECT branch, sum(balance)::bigint AS total FROM accounts GROUP BY branch",
	"SELECT branch, sum(amount)::bigint AS total FROM ledger JOIN accounts ON id = account GROUP BY branch",
	"SELECT branch, sum(total)::bigint AS total FROM booked JOIN accounts ON id = account GROUP BY branch",
	"SELECT branch, total FROM branches",
}

// disagreements lists the rows of a view that are not the totals of the table, each once.
func disagreements(view string) string {
	return fmt.Sprintf(`SELECT '%s', * FROM ((TABLE %[1]s EXCEPT ALL %[2]s) UNION ALL (%[2]s EXCEPT ALL TABLE %[1]s)) x`, view, branchTotals[0])
}

var audit = "SELECT 'accounts', NULL::int, sum(balance) FROM accounts HAVING sum(balance) <> 0" +
	" UNION ALL " + disagreements("branches") + " UNION ALL " + disagreements("joined") +
	" UNION ALL " + disagreements("replaced") + " UNION ALL " + disagreements("over_replaced")

func drawTransfer(t *rapid.T) string {
	account := rapid.IntRange(0, 7)
	return fmt.Sprintf(`UPDATE accounts SET balance = balance - %[3]d WHERE id = %[1]d; INSERT INTO ledger VALUES (%[1]d, -%[3]d);
		UPDATE accounts SET balance = balance + %[3]d, branch = %[4]s WHERE id = %[2]d; INSERT INTO ledger VALUES (%[2]d, %[3]d)`,
		account.Draw(t, "from"), account.Draw(t, "to"), rapid.IntRange(1, 100).Draw(t, "amount"), expand(t, "{branch|$n}"))
}

// drawRedefinition draws statements that make a view backfill, and read it as soon as it is there.
func drawRedefinition(t *rapid.T) []string {
	query := pick(t, branchTotals)
	if rapid.Bool().Draw(t, "replace") {
		return []string{"CREATE OR REPLACE MATERIALIZED VIEW replaced AS " + query, audit}
	}
	return []string{"CREATE MATERIALIZED VIEW fresh AS " + query, disagreements("fresh"), disagreements("fresh"), "DROP MATERIALIZED VIEW fresh"}
}

// worker is a connection that runs statements none of which should return a row.
type worker struct {
	t    *rapid.T
	conn client.Conn
}

func newWorker(t *rapid.T, engine *flowsql.Engine) worker {
	conn, err := client.Attach(engine, file.Nowhere(), client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := conn.Close(); err != nil {
			t.Error(err)
		}
	})
	return worker{t, conn}
}

// run tries each transaction again for as long as it conflicts with another.
func (w worker) run(transactions ...string) {
	for i := 0; i < len(transactions) && !w.t.Failed(); i++ {
		switch found, err := run(w.conn, transactions[i]); {
		case err != nil && sqlerr.From(err).Code == sqlerr.SerializationFailure:
			i--
		case err != nil:
			w.t.Errorf("%v, in: %s", err, transactions[i])
		case len(found.rows) > 0:
			w.t.Errorf("these rows are not of one commit: %q", found.rows)
		}
	}
}

func TestReadersSeeAllViewsAtOneCommit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		engine, err := flowsql.Open(drawOptions(t))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := engine.Close(); err != nil {
				t.Error(err)
			}
		})
		owner := newWorker(t, engine)
		owner.run(bank...)
		owner.run("DECLARE changes CURSOR FOR SELECT * FROM joined EMIT CHANGES")
		redefinitions := rapid.SliceOfN(rapid.Custom(drawRedefinition), 3, 6).Draw(t, "redefinitions")
		transfers := rapid.SliceOfN(rapid.SliceOfN(rapid.Custom(drawTransfer), 5, 10), 2, 3).Draw(t, "transfers")

		// Writers and readers go round until the last view has been filled.
		var isOver atomic.Bool
		var running sync.WaitGroup
		for _, round := range append(transfers, []string{audit}, []string{audit}) {
			w := newWorker(t, engine)
			running.Go(func() {
				for w.run(round...); !isOver.Load(); {
					w.run(round...)
				}
			})
		}
		for _, statements := range redefinitions {
			owner.run(statements...)
		}
		isOver.Store(true)
		running.Wait()
		owner.run(audit)

		s, folded := &session{t: t, conn: owner.conn}, bag{}
		s.fetch("changes", folded)
		s.expect("the cursor over a view", folded, s.read(branchTotals[0]))
	})
}
