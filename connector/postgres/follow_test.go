//go:build unix

package postgres_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/postgres"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/vector"
)

// large is SQL for a value that PostgreSQL stores apart from its row.
const large = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 200))"

const ownSlots = " FROM pg_replication_slots WHERE database = current_database()"

func agree(pg *remote, db *enginetest.DB, query string) {
	pg.t.Helper()
	db.Await(query, pg.exec(query))
}

func TestRandomChangesAreFollowed(t *testing.T) {
	for _, identity := range []string{"DEFAULT", "FULL", "USING INDEX second"} {
		t.Run(identity, func(t *testing.T) {
			pg, db := setUp(t, `CREATE TABLE t (id int PRIMARY KEY, code text NOT NULL, n int, big text); CREATE UNIQUE INDEX second ON t (code);
				CREATE SEQUENCE s; ALTER TABLE t REPLICA IDENTITY `+identity)
			db.Exec("CREATE TABLE t" + pg.following("t"))
			random := rand.New(rand.NewPCG(1, 2))
			for round := range 12 {
				statements := ""
				for range 40 {
					some := fmt.Sprintf(" WHERE id %% 5 = %d;", random.IntN(5))
					statements += []string{
						"INSERT INTO t SELECT nextval('s'), nextval('s'), 0, " + large + " FROM generate_series(1, 3);",
						"UPDATE t SET n = n + 1" + some,
						"UPDATE t SET id = nextval('s')" + some,
						"UPDATE t SET code = nextval('s')" + some,
						"UPDATE t SET big = CASE WHEN n > 0 THEN " + large + " END" + some,
						"DELETE FROM t WHERE n > 1 AND id % 3 = 0;",
						"BEGIN; COMMIT;",
					}[random.IntN(7)]
				}
				if round == 8 {
					statements += "TRUNCATE t; INSERT INTO t VALUES (0, 'after', 0, 'small')"
				}
				pg.exec(statements)
				agree(pg, db, "SELECT id, code, n, md5(big) FROM t ORDER BY id")
			}
		})
	}
}

func TestACopyIsNotReadBeforeItIsFilled(t *testing.T) {
	pg, db := setUp(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	create := "CREATE TABLE t" + pg.following("t") + "; CREATE VIEW v AS TABLE t; CREATE MATERIALIZED VIEW m AS TABLE v; "
	for _, read := range []string{"TABLE t", "TABLE v", "TABLE m", "SELECT * FROM t WHERE id = 1", "CREATE TABLE u AS TABLE t"} {
		db.Refuse(create+read, "no rows until its transaction commits")
	}
	expect(t, db.Exec(create+"COMMIT; TABLE m"), "1")
}

func TestTransactionsAreShownWhole(t *testing.T) {
	pg, db := setUp(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, 0 FROM generate_series(1, 30000) g")
	db.Exec("CREATE TABLE t" + pg.following("t"))
	pg.exec("BEGIN; UPDATE t SET n = 1; COMMIT; BEGIN; UPDATE t SET n = 7; TRUNCATE t; INSERT INTO t SELECT g, 2 FROM generate_series(1, 30000) g; COMMIT; UPDATE t SET n = 3")
	for got := ""; got != "30000 1 3"; {
		if got = db.Exec("SELECT count(*), count(DISTINCT n), max(n) FROM t"); got[:8] != "30000 1 " || got == "30000 1 7" {
			t.Fatalf("saw part of a transaction: %s", got)
		}
	}
}

func TestSlotMovesOnAndIsDropped(t *testing.T) {
	pg, db := setUp(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY KEY); CREATE PUBLICATION \"All\" FOR ALL TABLES")
	db.Exec("CREATE TABLE t" + pg.following("t") + "; CREATE TABLE named" + pg.following("t", "publication = 'All'"))
	pg.exec("INSERT INTO t VALUES (1); INSERT INTO other VALUES (2); TRUNCATE other")
	pg.exec("INSERT INTO other VALUES (3)")
	pg.await("SELECT count(*)"+ownSlots+" AND confirmed_flush_lsn >= '"+pg.exec("SELECT pg_current_wal_lsn()")+"'", "2")
	expect(t, db.Exec("TABLE t; TABLE named; DROP TABLE t, named"), "1; 1")
	expect(t, pg.exec("SELECT count(*)"+ownSlots+"; SELECT pubname FROM pg_publication"), "0; All")
}

func TestGapsLeadToANewSnapshot(t *testing.T) {
	pg := ownServer(t, append(logical, "max_slot_wal_keep_size=1MB")...)
	pg.exec("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
	options := flowsql.Options{DataDir: t.TempDir()}
	db := enginetest.Open(t, options)
	db.Exec("CREATE TABLE t" + pg.following("t"))
	publication := pg.exec("SELECT pubname FROM pg_publication")
	const change = "UPDATE t SET id = id + 2"
	for _, meanwhile := range [][]string{
		{change, "SELECT pg_drop_replication_slot(slot_name)" + ownSlots},
		{change, "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn())" + ownSlots},
		{change, "SELECT pg_switch_wal()", change, "SELECT pg_switch_wal()", "CHECKPOINT", "SELECT 1 / count(*)" + ownSlots + " AND wal_status = 'lost'"},
		{"ALTER PUBLICATION " + publication + " DROP TABLE t", change, "ALTER PUBLICATION " + publication + " ADD TABLE t"},
		{"DROP PUBLICATION " + publication, change},
		{"DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (0)"},
	} {
		db.Close()
		pg.await("SELECT active"+ownSlots, "f")
		for _, statement := range meanwhile {
			pg.exec(statement)
		}
		db = enginetest.Open(t, options)
		agree(pg, db, "SELECT * FROM t ORDER BY id")
	}

	db.Close()
	pg.exec("INSERT INTO t SELECT generate_series(100, 199)")
	db = enginetest.Open(t, options)
	db.Await("SELECT count(*) FROM t", "101")
	db.Await("SELECT rows_in FROM flowsql.queries WHERE name = 't'", "100") // With no gap there is no snapshot.
}

func TestPartitionsAreFollowed(t *testing.T) {
	pg, db := setUp(t, `CREATE TABLE t (id int PRIMARY KEY, name text) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE high (name text, id int PRIMARY KEY);
		ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20); INSERT INTO t VALUES (1, 'a'), (11, 'b')`)
	db.Exec("CREATE TABLE t" + pg.following("t"))
	for _, change := range []string{
		"INSERT INTO t VALUES (2, 'c'), (13, 'd')",
		"UPDATE t SET id = 12 WHERE id = 2",
		"TRUNCATE low",
		"CREATE TABLE top PARTITION OF t DEFAULT; INSERT INTO t VALUES (30, 'e')",
		"ALTER TABLE t DETACH PARTITION high",
		"ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20)",
		"TRUNCATE t; INSERT INTO t VALUES (5, 'f')",
	} {
		pg.exec(change)
		agree(pg, db, "SELECT * FROM t ORDER BY id")
	}
}

func TestAlteredColumns(t *testing.T) {
	pg, db := setUp(t, "CREATE TABLE t (unused int, id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (0, 1, 1, 1)")
	db.Exec("CREATE TABLE a (id int, a int)" + pg.following("t") + "; CREATE TABLE b (b int, id int)" + pg.following("t"))
	pg.exec("ALTER TABLE t ADD c int, DROP unused; INSERT INTO t VALUES (2, 2, 2, 2)")
	db.Await("SELECT sum(a) FROM a; SELECT sum(b) FROM b", "3; 3")
	pg.exec("ALTER TABLE t ALTER b TYPE int USING b * 10")
	db.Await("SELECT sum(b) FROM b", "30")
	pg.exec("ALTER TABLE t ALTER a TYPE bigint USING a * 2, DROP b")
	db.Await("SELECT state, error FROM flowsql.queries ORDER BY name",
		`stuck the column "a" of the PostgreSQL table "public"."t" has changed its type (SQLSTATE 42804); `+
			`stuck the PostgreSQL table "public"."t" has no column "b" (SQLSTATE 42703)`)
}

func TestValuesThatDoNotFit(t *testing.T) {
	pg, db := setUp(t, "CREATE TABLE t (id bigint PRIMARY KEY, n text, big text); INSERT INTO t VALUES (1, '1', ''), (2, '2', "+large+")")
	const columns = " (id int, n int, big text)"
	db.Exec("CREATE TABLE strict" + columns + pg.following("t"))
	pg.exec("INSERT INTO t VALUES (3, 'three', '')")
	db.Exec("CREATE TABLE lax" + columns + pg.following("t", "on_error = 'skip'"))
	pg.exec("INSERT INTO t VALUES (1e12, '4', ''); UPDATE t SET n = 'two' WHERE id = 2")
	db.Await("SELECT id FROM lax", "1")
	pg.exec("DELETE FROM t WHERE id = 1e12; UPDATE t SET n = id")
	db.Await("SELECT id FROM lax ORDER BY id; SELECT count(*) FROM flowsql.rejected_rows", "1; 3; 4")
	db.Await("SELECT state, error LIKE '%three%' FROM flowsql.queries WHERE name = 'strict'", "stuck t")
	expect(t, db.Exec("SELECT count(*) FROM strict"), "2")

	pg.exec("INSERT INTO t VALUES (5, 'five', '')")
	db.Exec("DROP TABLE strict, lax; CREATE TABLE strict" + columns + pg.following("t"))
	expect(t, db.Exec("SELECT state FROM flowsql.queries")+" "+pg.exec("SELECT count(*)"+ownSlots), "stuck 0")
}

// heldCopy waits in each commit of changes until it is let go.
type heldCopy struct {
	connector.Copy
	added          int
	entered, letGo chan struct{}
}

func (*heldCopy) Clear() error               { return nil }
func (*heldCopy) Remove(*vector.Batch) error { return nil }

func (c *heldCopy) Add(rows *vector.Batch) error {
	c.added += rows.Rows
	return nil
}

func (c *heldCopy) Commit([]byte) error {
	if c.added > 0 {
		c.added = 0
		c.entered <- struct{}{}
		<-c.letGo
	}
	return nil
}

func TestASlowCopyKeepsItsConnectionAndConfirmsNothing(t *testing.T) {
	pg, _ := setUp(t, "CREATE TABLE t (id int PRIMARY KEY, filler text)")
	options := connector.NewOptions(map[string]string{"url": pg.urlFor("postgres"), "table": "t", "follow": "true"})
	source, err := postgres.Connector.Source(t.Context(), connector.Definition{Options: options, ID: pg.name, IsNew: true})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	to, ended := &heldCopy{entered: make(chan struct{}, 2), letGo: make(chan struct{})}, make(chan error)
	go func() { ended <- source.(connector.Mirror).Run(ctx, nil, to) }()
	const sender = " FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid WHERE database = current_database()"
	pg.await("SELECT state"+sender, "streaming")

	written := pg.exec("INSERT INTO t VALUES (0); SELECT pg_current_wal_insert_lsn()")
	<-to.entered
	pg.exec("INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(1, 20000) g") // More than is read ahead.
	pg.await("SELECT wait_event FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'walsender'", "WalSenderWriteData")
	pg.await("SELECT reply_time > '"+pg.exec("SELECT now()")+"', confirmed_flush_lsn > '"+written+"'"+sender, "t f")
	close(to.letGo)
	pg.await("SELECT confirmed_flush_lsn > '"+written+"'"+sender, "t")
	cancel()
	<-ended
	must(t, source.(connector.Mirror).Release(t.Context()))
}
