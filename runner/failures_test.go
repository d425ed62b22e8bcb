package runner_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/flinktest"
	"github.com/flowsql/flowsql/internal/kafkatest"
)

var long = flag.Bool("long", false, "run a standalone Flink cluster and a Kafka broker through failures, which takes minutes")

// TestFailuresOnACluster runs Kafka through windows, sessions, a join and a changing total to Kafka and to files, while rows keep coming.
func TestFailuresOnACluster(t *testing.T) {
	if !*long {
		t.Skip("it needs -long")
	}
	const partitions, perRound = 3, 300
	home, dir, random := useEngines(t), withBids(t), rand.New(rand.NewPCG(1, 2))
	broker := kafkatest.Start(t)
	kafka := kafkatest.Connect(t, broker.Address)
	kafka.Create(partitions, "bids", "windows", "totals")
	cluster, err := flinktest.Start(home, t.TempDir(), "taskmanager.numberOfTaskSlots=2", "heartbeat.interval=1s", "heartbeat.timeout=30s")
	must(t, err)
	defer cluster.Stop()

	with := func(topic, more string) string {
		return fmt.Sprintf(" WITH (connector = 'kafka', brokers = '%s', topic = '%s'%s) ", broker.Address, topic, more)
	}
	sources := "CREATE STREAM bids (k int, price bigint, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5 seconds')" + with("bids", "") +
		"; CREATE TABLE names (k int, name text) WITH (connector = 'file', path = 'names.csv');"
	const (
		windows = "SELECT k, name, window_end, count(*) AS n, sum(price) AS total FROM TUMBLE(bids, ts, INTERVAL '20 minutes') LEFT JOIN names USING (k) WHERE k >= 0 GROUP BY k, name, window_end"
		totals  = "SELECT n, count(*) AS keys, sum(total) AS total FROM (SELECT count(*) AS n, sum(price) AS total FROM bids WHERE k >= 0 GROUP BY k) per_key GROUP BY n"
		bursts  = "SELECT k, window_start, count(*) AS n FROM SESSION(bids PARTITION BY k, ts, INTERVAL '30 seconds') WHERE k >= 0 GROUP BY k, window_start, window_end"
		pairs   = "SELECT a.k, a.ts, b.price FROM bids a JOIN bids b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '30 seconds' WHERE a.k >= 0"
	)
	script := sources + "CREATE SINK w" + with("windows", "") + "AS " + windows + " EMIT AFTER WATERMARK; CREATE SINK t" + with("totals", ", key = 'n'") + "AS " + totals +
		"; CREATE SINK b WITH (connector = 'file', path = 'bursts', format = 'csv') AS " + bursts + " EMIT AFTER WATERMARK" +
		"; CREATE SINK p WITH (connector = 'file', path = 'pairs', format = 'csv') AS " + pairs
	submit := func(more ...string) *process {
		return start(t, dir, append([]string{"submit", "--runner", "flink", "--master", cluster.Address, "--checkpoint-interval", "1s", "-c", script}, more...)...)
	}

	db := enginetest.Open(t, flowsql.Options{Files: file.Anywhere(dir)})
	db.Exec(sources + "CREATE TABLE windows (k int, name text, window_end timestamp, n bigint, total numeric)" + with("windows", "") +
		"; CREATE TABLE totals (_key bigint, value text, _offset bigint)" + with("totals", ", format = 'text'")) // As text, a tombstone is a row.
	rounds := 0
	send := func() {
		for partition := range int32(partitions) {
			values := make([]string, perRound)
			for i := range values {
				at := time.Unix(int64(rounds*perRound+i+random.IntN(5)), 0).UTC()
				values[i] = fmt.Sprintf(`{"k":%d,"price":%d,"ts":"%s"}`, random.IntN(60), random.IntN(1000), at.Format(time.DateTime))
			}
			kafka.Send("bids", partition, values...)
		}
		rounds++
	}
	// awaitProgress sends rows until some that came after its call have been committed.
	awaitProgress := func(what string) {
		t.Helper()
		after := time.Unix(int64(rounds*perRound), 0).UTC().Format(time.DateTime)
		await(t, what, func() bool {
			send()
			return db.Exec("SELECT count(*) > 0 FROM windows WHERE window_end - INTERVAL '20 minutes' > '"+after+"'") == "t"
		})
		t.Logf("%s, after %d rows", what, rounds*perRound*partitions)
	}

	job := submit("--parallelism", "2")
	awaitProgress("the job runs")
	workers := slices.Concat(childrenOf(cluster.TaskManagers[0]), childrenOf(cluster.TaskManagers[1]))
	must(t, workers[random.IntN(len(workers))].Kill())
	awaitProgress("the job has outlived a worker")
	if len(childrenOf(cluster.TaskManagers[0])) == 0 {
		t.Fatal("the first task manager runs no worker")
	}
	flinktest.Kill(cluster.TaskManagers[0])
	must(t, cluster.AddTaskManager())
	awaitProgress("the job has outlived a task manager")
	await(t, "both restarts are reported", func() bool { // The command learns of them by polling.
		return strings.Count(job.messages(), "restarting from the last checkpoint") >= 2
	})
	for _, parallelism := range []string{"3", "1"} {
		must(t, job.Process.Signal(os.Interrupt))
		send()
		must(t, job.Wait())
		savepoint := regexp.MustCompile(`--from-savepoint (\S+)`).FindStringSubmatch(job.messages())[1]
		job = submit("--parallelism", parallelism, "--from-savepoint", savepoint)
		awaitProgress("the job runs at parallelism " + parallelism)
	}
	for partition := range int32(partitions) {
		kafka.Send("bids", partition, `{"k":-1,"ts":"2100-01-01"}`) // Completes all the windows before its own.
	}

	db.Exec("CREATE TABLE bursts (k int, window_start timestamp, n bigint) WITH (connector = 'file', path = 'bursts/*.csv');" +
		"CREATE TABLE pairs (k int, ts timestamp, price bigint) WITH (connector = 'file', path = 'pairs/*.csv')")
	const latest = "SELECT _key, (value::jsonb ->> 'keys')::bigint, (value::jsonb ->> 'total')::numeric " +
		"FROM (SELECT DISTINCT ON (_key) * FROM totals ORDER BY _key, _offset DESC) last WHERE value IS NOT NULL"
	answers := map[string]string{"TABLE windows": windows, latest: totals, "TABLE bursts": bursts, "TABLE pairs": pairs}
	for got, want := range answers {
		await(t, got+" has the batch answer", func() bool { return db.Exec("SELECT count(*) FROM (("+want+") EXCEPT ALL ("+got+")) missing") == "0" })
	}
	must(t, job.Process.Signal(os.Interrupt))
	must(t, job.Wait())
	for got, want := range answers {
		if extra := db.Exec("SELECT count(*) FROM ((" + got + ") EXCEPT ALL (" + want + ")) extra"); extra != "0" {
			t.Errorf("%s has %s rows too many", got, extra)
		}
		t.Logf("%s rows in %s", db.Exec("SELECT count(*) FROM ("+got+") counted"), got)
	}
}

// childrenOf returns the processes that a task manager has started.
func childrenOf(parent *exec.Cmd) (children []*os.Process) {
	listed, _ := exec.Command("pgrep", "-P", strconv.Itoa(parent.Process.Pid)).Output() // It fails if there are none.
	for _, field := range strings.Fields(string(listed)) {
		id, _ := strconv.Atoi(field)
		if child, err := os.FindProcess(id); err == nil {
			children = append(children, child)
		}
	}
	return children
}
