package kafka_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/kafkatest"
	"github.com/flowsql/flowsql/internal/servertest"
)

var kills = flag.Int("kills", 6, "how often to kill the server; a real broker is killed after the third, and then after every twentieth")

func TestKills(t *testing.T) { testKills(onFake(t), nil) }

// testKills runs bids from a file and then a topic through windows to a topic, and through a changing total to upserts.
func testKills(f *fixture, broker *kafkatest.Broker) {
	const partitions, perRound, history = 3, 2000, 50_000
	t, random := f.t, rand.New(rand.NewPCG(1, 2))
	server := servertest.StartProcess(t, "--checkpoint-interval", "50ms")
	f.kafka.Create(partitions, "bids", "windows", "totals")
	f.Exec(fmt.Sprintf("COPY (SELECT abs(n) %% 5 AS k, 1::bigint AS price, to_timestamp(n)::timestamp AS ts FROM generate_series(-%d, -1) n) TO '%s' (HEADER)",
		history, filepath.Join(server.Dir, "history.csv")))
	bids := func(dir string) string {
		return "CREATE STREAM bids (k int, price bigint, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5 seconds')" +
			f.with("bids", "backfill.path = '"+filepath.Join(dir, "history.csv")+"'", "backfill.until = '1970-01-01'")
	}
	const windows = "SELECT k, window_end, count(*) AS n, sum(price) AS total FROM TUMBLE(bids, ts, INTERVAL '10 seconds') WHERE k >= 0 GROUP BY k, window_end"
	const totals = "SELECT k, count(*) AS n, sum(price) AS total FROM bids WHERE k >= 0 GROUP BY k"
	server.Exec(bids("") + "; CREATE SINK w" + f.with("windows") + "AS " + windows + " EMIT AFTER WATERMARK; CREATE SINK t" + f.with("totals", "key = 'k'") + "AS " + totals)
	await := func(query, want string) {
		t.Helper()
		servertest.Await(t, server.URL, "SELECT DISTINCT "+query+" FROM flowsql.queries", want)
	}
	send := func(round int) {
		for partition := range int32(partitions) {
			values := make([]string, perRound)
			for i := range values {
				at := time.Unix(int64(round*perRound+i+random.IntN(5)), 0).UTC()
				values[i] = fmt.Sprintf(`{"k":%d,"price":%d,"ts":"%s"}`, random.IntN(5), random.IntN(1000), at.Format(time.DateTime))
			}
			f.kafka.Send("bids", partition, values...)
		}
	}
	restarts := 0
	for round := range *kills {
		send(round)
		if round%20 == 3 && broker != nil {
			<-time.After(time.Duration(random.IntN(100)) * time.Millisecond)
			broker.Kill()
			await("state", "retrying")
			must(t, broker.Restart())
			await("state", "running")
			restarts++
		}
		server.RestartWithin(500 * time.Millisecond)
	}
	for partition := range int32(partitions) {
		f.kafka.Send("bids", partition, `{"k":-1,"ts":"2100-01-01"}`) // Completes all the windows before its own.
	}

	f.Exec(bids(server.Dir) + "; CREATE TABLE want AS " + windows)
	f.expect("SELECT sum(n) FROM want", fmt.Sprint(history+partitions*perRound**kills))
	f.Exec("CREATE TABLE windows (k int, window_end timestamp, n bigint, total numeric)" + f.with("windows"))
	f.Exec("CREATE TABLE totals (k int, n bigint, total numeric, _offset bigint)" + f.with("totals"))
	f.Await("SELECT count(*) FROM (TABLE want EXCEPT ALL TABLE windows) missing", "0")
	f.Await("SELECT DISTINCT ON (k) k, n, total FROM totals ORDER BY k, _offset DESC", f.Exec(totals+" ORDER BY k"))
	await("state, waiting_rows, late_rows", "running 0 0")
	f.expect("SELECT count(*) FROM (TABLE windows EXCEPT ALL TABLE want) extra", "0")
	f.expect("SELECT count(*) FROM (SELECT n <= lag(n) OVER (PARTITION BY k ORDER BY _offset) AS repeats FROM totals) t WHERE repeats", "0")
	t.Logf("%d kills, %d of the broker, %s", *kills, restarts, f.Exec("SELECT sum(n), 'events,', count(*), 'windows' FROM want"))
}
