//go:build unix

package postgres_test

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/servertest"
)

var kills = flag.Int("kills", 4, "how often to kill the server; PostgreSQL is restarted after every fourth")

const churn = `INSERT INTO orders SELECT nextval('s'), random() * 50, random() * 100 FROM generate_series(1, 20);
	UPDATE orders SET amount = amount + 1, customer = random() * 50 WHERE id IN (SELECT (random() * currval('s'))::int FROM generate_series(1, 20));
	UPDATE orders SET id = nextval('s') WHERE id = (SELECT (random() * currval('s'))::int);
	DELETE FROM orders WHERE id IN (SELECT (random() * currval('s'))::int FROM generate_series(1, 10));
	INSERT INTO events SELECT nextval('s') FROM generate_series(1, 5)`

func TestPostgresToPostgresAcrossCrashes(t *testing.T) {
	pg, server := ownServer(t, logical...), servertest.StartProcess(t, "--checkpoint-interval", "100ms")
	// The trigger counts every write, so a repeated one shows even where a key would hide it.
	pg.exec(`CREATE SEQUENCE s; CREATE TABLE orders (id int PRIMARY KEY, customer int, amount int);
		INSERT INTO orders SELECT nextval('s'), g % 50, 1 FROM generate_series(1, 100000) g;
		CREATE TABLE events (id int PRIMARY KEY); CREATE TABLE copied (id int PRIMARY KEY, writes int DEFAULT 1);
		CREATE FUNCTION count_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.writes = OLD.writes + 1; RETURN NEW; END';
		CREATE TRIGGER counting BEFORE UPDATE ON copied FOR EACH ROW EXECUTE FUNCTION count_write()`)
	ctx, stopWriting := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stopWriting()
	writing.Go(func() {
		for ctx.Err() == nil {
			_, _ = ask(t.Context(), pg.urlFor("postgres"), churn) // It fails while PostgreSQL is down.
		}
	})

	const totals = "SELECT customer, count(*) AS orders, sum(amount) AS total, max(amount) AS most FROM orders GROUP BY customer"
	var creating sync.WaitGroup
	url := server.URL
	creating.Go(func() { // The first kill comes once the slot is there, which is most often during the snapshot.
		_, _ = ask(ctx, url, "CREATE TABLE orders"+pg.following("orders"))
	})
	pg.await("SELECT count(*)"+ownSlots, "1")
	server.Restart()
	creating.Wait()
	server.Exec("CREATE TABLE events" + pg.following("events") + "; CREATE MATERIALIZED VIEW totals AS " + totals +
		"; CREATE SINK out" + pg.with("totals", "create_table", "key = 'customer'") + "AS TABLE totals" +
		"; CREATE SINK copied" + pg.with("copied") + "AS TABLE events")
	for round := range *kills {
		if round%2 == 0 { // The other kills may land in the recovery.
			pg.await(fmt.Sprint("SELECT count(*) > ", pg.exec("SELECT count(*) FROM events"), " FROM copied"), "t")
		}
		server.RestartWithin(200 * time.Millisecond)
		if round%4 == 3 {
			pg.await(fmt.Sprint("SELECT count(*) > ", pg.exec("SELECT count(*) FROM copied"), " FROM copied"), "t")
			must(t, pg.server.Stop())
			servertest.Await(t, server.URL, "SELECT state FROM flowsql.queries WHERE name = 'orders'", "retrying")
			must(t, pg.server.Restart())
		}
	}
	stopWriting()
	writing.Wait()
	pg.await("TABLE totals ORDER BY 1", pg.exec(totals+" ORDER BY 1"))
	pg.await("SELECT count(*), sum(id), max(writes) FROM copied", pg.exec("SELECT count(*), sum(id), 1 FROM events"))
	servertest.Await(t, server.URL, "SELECT count(*), sum(id), sum(amount) FROM orders", pg.exec("SELECT count(*), sum(id), sum(amount) FROM orders"))
	servertest.Await(t, server.URL, "SELECT DISTINCT state FROM flowsql.queries", "running")
	t.Logf("%d kills, %d restarts of PostgreSQL, %s transactions", *kills+1, *kills/4, pg.exec("SELECT count(*) / 5 FROM events"))
}
