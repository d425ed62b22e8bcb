package kafka_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/kafkatest"
)

var must = enginetest.Must

// fixture is an engine with a data directory, and a cluster.
type fixture struct {
	*enginetest.DB
	t            *testing.T
	kafka        *kafkatest.Client
	fake         *kfake.Cluster
	address, dir string
}

func onFake(t *testing.T) *fixture {
	t.Parallel()
	fake, err := kfake.NewCluster(kfake.NumBrokers(2))
	must(t, err)
	t.Cleanup(fake.Close)
	f := on(t, fake.ListenAddrs()[0])
	f.fake = fake
	return f
}

func on(t *testing.T, address string, options ...kgo.Opt) *fixture {
	f := &fixture{t: t, kafka: kafkatest.Connect(t, address, options...), address: address, dir: t.TempDir()}
	f.open()
	return f
}

func (f *fixture) open() {
	f.DB = enginetest.Open(f.t, flowsql.Options{DataDir: f.dir, CheckpointInterval: 20 * time.Millisecond, Files: file.Anywhere("")})
}

func (f *fixture) with(topic string, options ...string) string {
	return fmt.Sprintf(" WITH (%s) ", strings.Join(append(options, "connector = 'kafka'", "brokers = '"+f.address+"'", "topic = '"+topic+"'"), ", "))
}

func (f *fixture) expect(query, want string) {
	f.t.Helper()
	if got := f.Exec(query); got != want {
		f.t.Errorf("%s:\n got %s\nwant %s", query, got, want)
	}
}

func TestMetadataAndBadMessages(t *testing.T) { testMetadataAndBadMessages(onFake(t)) }

func testMetadataAndBadMessages(f *fixture) {
	f.kafka.Create(2, "a", "b")
	f.kafka.SendRecords(
		&kgo.Record{Topic: "a", Key: []byte("gone")},
		&kgo.Record{Topic: "a", Value: []byte(`{"n":"x"}`)},
		&kgo.Record{Topic: "a", Value: []byte(`{"n":0}`), Key: []byte{0xff}},
		&kgo.Record{Topic: "a", Value: []byte("{\n\"n\":1}"), Key: []byte("k"), Timestamp: time.UnixMilli(1500), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}, {Key: "b", Value: []byte{0}}}},
		&kgo.Record{Topic: "b", Partition: 1, Value: []byte(`{"n":2}`), Timestamp: time.UnixMilli(3000)})
	const columns = "(_key text, _topic text, n int, _partition int, _offset bigint, _timestamp timestamptz, _headers jsonb)"
	f.Exec("CREATE TABLE lax " + columns + f.with("a, b", "on_error = 'skip'") + "; CREATE TABLE exact " + columns + f.with("a"))
	f.expect("SELECT * FROM lax ORDER BY n", `k a 1 0 3 1970-01-01 00:00:01.5+00 {"b": "\\x00", "h": "v"}; NULL b 2 1 0 1970-01-01 00:00:03+00 {}`)
	f.expect("SELECT count(*) FROM lax", "2")
	if _, err := f.Try("SELECT n FROM exact"); err == nil || err.(*flowsql.Error).Where != "topic a, partition 0, offset 1, column n" {
		f.t.Errorf("got %#v", err)
	}
	f.Exec("CREATE TABLE late" + f.with("b", "format = 'text'", "start = '1970-01-01 00:00:03'") + "; CREATE TABLE later" + f.with("b", "format = 'text'", "start = '1970-01-01 00:00:04'"))
	f.expect("SELECT value FROM late UNION ALL SELECT value FROM later", `{"n":2}`)
}

func TestTheBrokersTimeAsEventTime(t *testing.T) { testTheBrokersTimeAsEventTime(onFake(t)) }

func testTheBrokersTimeAsEventTime(f *fixture) {
	f.kafka.Create(2, "ticks")
	send := func(partition int32, seconds ...int64) {
		for _, second := range seconds {
			f.kafka.SendRecords(&kgo.Record{Topic: "ticks", Partition: partition, Value: []byte("{}"), Timestamp: time.Unix(second, 0)})
		}
	}
	send(0, 1, 2, 15, 95)
	send(1, 3, 12)
	f.Exec("CREATE STREAM s (_timestamp timestamptz, WATERMARK FOR _timestamp AS _timestamp)" + f.with("ticks") + `;
		CREATE MATERIALIZED VIEW v AS SELECT extract(epoch FROM window_end)::int, count(*)
		FROM TUMBLE(s, _timestamp, INTERVAL '10 seconds') GROUP BY window_end EMIT AFTER WATERMARK`)
	f.Await("TABLE v", "10 3") // The slower partition holds the next window open.
	send(1, 13, 21)
	f.Await("TABLE v ORDER BY 1", "10 3; 20 3")
}

func TestBackfill(t *testing.T) { testBackfill(onFake(t)) }

// testBackfill has the seconds 0 to 59 in files, and those from 30 on in a topic.
func testBackfill(f *fixture) {
	f.kafka.Create(2, "recent")
	send := func(from, to int) {
		for n := from; n < to; n++ {
			f.kafka.Send("recent", int32(n%2), fmt.Sprintf(`{"n":%d,"ts":"%s"}`, n, time.Unix(int64(n), 0).UTC().Format(time.DateTime)))
		}
	}
	send(30, 70)
	archive := f.t.TempDir()
	for part := range 2 {
		f.Exec(fmt.Sprintf("COPY (SELECT n, to_timestamp(n) AS ts FROM generate_series(%d, 59, 2) n) TO '%s/%[1]d.parquet'", part, archive))
	}
	f.Exec("CREATE STREAM s (n int, ts timestamptz, WATERMARK FOR ts AS ts - INTERVAL '1 second')" +
		f.with("recent", "backfill.path = '"+archive+"/*.parquet'", "backfill.until = '1970-01-01 00:00:45'"))
	f.expect("SELECT count(*), count(DISTINCT n) FROM s", "70 70")
	f.Exec("CREATE MATERIALIZED VIEW v AS SELECT min(n), max(n), count(*) FROM TUMBLE(s, ts, INTERVAL '25 seconds') GROUP BY window_end EMIT AFTER WATERMARK")
	f.Await("TABLE v ORDER BY 1", "0 24 25; 25 49 25")
	f.Close()
	send(70, 80)
	f.open()
	f.Await("TABLE v ORDER BY 1; SELECT late_rows FROM flowsql.queries", "0 24 25; 25 49 25; 50 74 25; 0")
}

func TestMistakesFailAtCreate(t *testing.T) {
	f := onFake(t)
	f.kafka.Create(1, "a")
	for text, cause := range map[string]string{
		"STREAM s (n int)" + f.with("missing"):                         `no topic "missing"`,
		"STREAM s (n int)" + f.with("a", "strat = 'latest'"):           `"strat" not recognized`,
		"STREAM s (n int)" + f.with("a", "start = 'first'"):            `"first" not recognized`,
		"STREAM s (n int)" + f.with("a", "password = 'x'"):             `"sasl_mechanism" is required`,
		"STREAM s (n int)" + f.with("a", "format = 'avro'"):            `"schema_registry" is required`,
		"STREAM s (_offset text)" + f.with("a"):                        "cannot have type",
		"STREAM s" + f.with("a"):                                       "cannot infer",
		"TABLE s (n int)" + f.with("a", "format = 'debezium-json'"):    "primary key",
		"SINK s" + f.with("missing") + "AS SELECT 1 AS n":              `no topic "missing"`,
		"SINK s" + f.with("a", "key = 'm'") + "AS SELECT 1 AS n":       `"m" is not one of`,
		"SINK s" + f.with("a", "format = 'text'") + "AS SELECT 1, 2 b": "one column",
	} {
		f.Refuse("CREATE "+text, cause)
	}
	f.Exec("CREATE STREAM s (n int)" + f.with("a") + "; CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM s")
	f.Refuse("CREATE SINK k"+f.with("a", "format = 'text'")+"AS TABLE v", "cannot say that a row is withdrawn")
	f.fake.Close()
	f.Refuse("SELECT * FROM s", "could not reach Kafka")
	f.Await("SELECT state FROM flowsql.queries WHERE name = 'v'", "retrying")
}

func TestFollowing(t *testing.T) { testFollowing(onFake(t)) }

func testFollowing(f *fixture) {
	f.kafka.Create(2, "numbers")
	f.kafka.Send("numbers", 0, "1")
	f.Exec("CREATE STREAM whole (n int)" + f.with("numbers", "format = 'csv'") + "; CREATE STREAM fresh (n int, _timestamp timestamptz, WATERMARK FOR _timestamp AS _timestamp)" + f.with("numbers", "format = 'csv'", "start = 'latest'"))
	f.Exec("CREATE MATERIALIZED VIEW w AS SELECT sum(n) FROM whole; CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM fresh")
	f.Exec("CREATE STREAM timed (_timestamp timestamptz, WATERMARK FOR _timestamp AS _timestamp)" + f.with("numbers", "format = 'raw'"))
	f.expect("SELECT count(_timestamp) FROM timed", "1")
	const sums = "SELECT * FROM w, v"
	f.Await(sums, "1 NULL")
	f.Await("SELECT count(*) FROM flowsql.watermarks WHERE query = 'v'", "2")
	f.Close()
	grow := func(to int) {
		_, err := f.kafka.Admin.UpdatePartitions(f.t.Context(), to, "numbers")
		must(f.t, err)
		f.kafka = kafkatest.Connect(f.t, f.address)
	}
	grow(3)
	f.kafka.Send("numbers", 1, "10")
	f.kafka.Send("numbers", 2, "100")
	f.open()
	f.Await(sums, "111 110")
	if grow(4); f.fake != nil {
		f.fake.ShufflePartitionLeaders()
	}
	f.kafka.Send("numbers", 3, "1000")
	f.kafka.Send("numbers", 0, "10000")
	f.Await(sums, "11111 11110")

	f.Close()
	f.kafka.Send("numbers", 0, "2", "3")
	var before kadm.Offsets
	before.AddOffset("numbers", 0, 3, -1)
	_, err := f.kafka.Admin.DeleteRecords(f.t.Context(), before)
	must(f.t, err)
	f.open()
	f.Await("SELECT state, error LIKE '%removed the offsets 2 to 2 of numbers/0%' FROM flowsql.queries WHERE name = 'w'", "failed t")
}

func TestTransactionsOfOthers(t *testing.T) { testTransactionsOfOthers(onFake(t)) }

func testTransactionsOfOthers(f *fixture) {
	f.kafka.Create(1, "mixed")
	begin := func(id, value string) *kafkatest.Client {
		client := kafkatest.Connect(f.t, f.address, kgo.TransactionalID(id))
		must(f.t, client.BeginTransaction())
		client.Send("mixed", 0, value)
		return client
	}
	f.kafka.Send("mixed", 0, "plain")
	aborted, open := begin("one", "aborted"), begin("two", "open")
	must(f.t, aborted.EndTransaction(f.t.Context(), kgo.TryAbort))
	f.Exec("CREATE TABLE clean" + f.with("mixed", "format = 'text'") + "; CREATE TABLE dirty" + f.with("mixed", "format = 'text'", "isolation = 'read_uncommitted'"))
	f.expect("TABLE clean", "plain")
	f.expect("TABLE dirty", "plain; aborted; open")
	must(f.t, open.EndTransaction(f.t.Context(), kgo.TryCommit))
	f.Await("TABLE clean", "plain; open")
}

func TestMoreThanIsReadAhead(t *testing.T) {
	f := onFake(t)
	f.kafka.Create(3, "large")
	values := make([]string, 60_000)
	for i := range values {
		values[i] = fmt.Sprintf(`{"n":%d}`, i)
	}
	for partition := range int32(3) {
		f.kafka.Send("large", partition, values...)
	}
	f.Exec("CREATE STREAM s (n int, _offset bigint)" + f.with("large") + "; CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM s WHERE n = _offset")
	f.expect("SELECT count(*) FROM s WHERE n = _offset", "180000")
	f.Await("TABLE v", "180000")
}
