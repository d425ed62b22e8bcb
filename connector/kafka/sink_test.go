package kafka_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/kafka"
	"github.com/flowsql/flowsql/vector"
)

func TestChangesAndUpserts(t *testing.T) { testChangesAndUpserts(onFake(t)) }

func testChangesAndUpserts(f *fixture) {
	f.kafka.Create(1, "changes", "upserts")
	f.Exec("CREATE TABLE scores (team text PRIMARY KEY, n int)")
	f.Exec("CREATE SINK c" + f.with("changes", "format = 'csv'") + "AS TABLE scores; CREATE SINK u" + f.with("upserts", "key = 'team'") + "AS TABLE scores")
	for _, write := range []string{"INSERT INTO scores VALUES ('a', 1)", "UPDATE scores SET n = 2", "DELETE FROM scores"} {
		f.Exec(write)
		f.Exec("CHECKPOINT")
		f.Close()
		f.open()
	}
	f.Exec("CREATE TABLE changes" + f.with("changes", "format = 'text'") + "; CREATE TABLE upserts (_key text, value text)" + f.with("upserts", "format = 'text'"))
	f.Await("TABLE changes", "+,a,1; -,a,1; +,a,2; -,a,2")
	f.Await("TABLE upserts", `a {"team":"a","n":1}; a {"team":"a","n":2}; a NULL`)

	f.Exec("INSERT INTO scores VALUES (repeat('x', 2000000), 1)")
	f.Await("SELECT state, error LIKE '%too large%' FROM flowsql.queries WHERE name = 'c'", "stuck t")
	f.Exec("DROP SINK c; DROP SINK u")
}

func TestCompression(t *testing.T) { testCompression(onFake(t)) }

func testCompression(f *fixture) {
	f.kafka.Create(3, "packed")
	f.Exec("CREATE STREAM s (n int); INSERT INTO s SELECT generate_series(1, 1000); CREATE TABLE packed (_key int, _partition int, n int)" + f.with("packed"))
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		f.Exec("CREATE SINK " + codec + "_sink" + f.with("packed", "key = 'k'", "compression = '"+codec+"'") + "AS SELECT n % 10 AS k, n FROM s")
	}
	f.Await("SELECT count(*), sum(n) FROM packed WHERE _key = n % 10", "5000 2502500")
	f.expect("SELECT count(DISTINCT _partition) FROM packed; SELECT DISTINCT count(DISTINCT _partition) FROM packed GROUP BY _key", "3; 1")
}

func TestRecoveryOfASink(t *testing.T) { testRecoveryOfASink(onFake(t)) }

// testRecoveryOfASink stops a writer at each of the points that a crash may hit.
func testRecoveryOfASink(f *fixture) {
	t, ctx, text := f.t, f.t.Context(), vector.Text.Type()
	f.kafka.Create(2, "once")
	f.Exec("CREATE TABLE once" + f.with("once", "format = 'text'"))
	open := func(last connector.Prepared, want int64) connector.Writer {
		t.Helper()
		options := connector.NewOptions(map[string]string{"brokers": f.address, "topic": "once", "format": "text"})
		sink, err := kafka.Connector.Sink(ctx, connector.Definition{Options: options}, connector.Output{ID: "x", Columns: []vector.Field{{Name: "v", Type: text}}})
		must(t, err)
		w, position, err := sink.Open(ctx, last)
		must(t, err)
		if t.Cleanup(w.Close); position != want {
			t.Fatalf("got the position %d, want %d", position, want)
		}
		return w
	}
	prepare := func(w connector.Writer, position int64) connector.Prepared {
		t.Helper()
		_, err := w.Write(ctx, &vector.Batch{Columns: []*vector.Vector{vector.OfStrings(text, fmt.Sprint(position))}, Rows: 1})
		must(t, err)
		token, err := w.Prepare(ctx, position)
		must(t, err)
		return connector.Prepared{Position: position, Token: token}
	}
	zombie := open(connector.Prepared{}, 0)
	w := open(prepare(zombie, 1), 0)
	if err := zombie.Commit(ctx); err == nil {
		t.Error("a fenced writer has committed")
	}
	last := prepare(w, 1)
	must(t, w.Commit(ctx))
	w = open(prepare(open(last, 1), 2), 1)
	last = prepare(w, 2)
	must(t, w.Commit(ctx))
	open(last, 2)
	f.Await("TABLE once ORDER BY 1", "1; 2")

	deleted, err := f.kafka.Admin.DeleteGroup(ctx, "flowsql-x") // As expiry does.
	must(t, err)
	must(t, deleted.Err)
	last.IsCommitted = true
	open(last, 2)
}

func TestDebezium(t *testing.T) {
	f := onFake(t)
	f.kafka.Create(1, "orders")
	f.kafka.Send("orders", 0, `{"op":"r","after":{"id":9}}`, `{"op":"t"}`,
		`{"op":"c","before":null,"after":{"ID":1,"price":"BOI=","day":19753,"at":1706702400000000,"note":"long","doc":"{\"a\":1}"}}`,
		`{"op":"c","after":{"id":2}}`, `{"op":"c","after":{"id":3}}`, `{"op":"d","before":{"id":2,"price":"AA=="}}`)
	f.Exec("CREATE TABLE o (id int PRIMARY KEY, price numeric(10,2), day date, at timestamp(6), note text, doc jsonb)" + f.with("orders", "format = 'debezium-json'"))
	f.expect("TABLE o ORDER BY id", `1 12.50 2024-01-31 2024-01-31 12:00:00 long {"a": 1}; 3 NULL NULL NULL NULL NULL`)
	f.Close()
	f.kafka.SendRecords(&kgo.Record{Topic: "orders", Key: []byte(`{"id":3}`)})
	f.kafka.Send("orders", 0, `{"schema":{"fields":[{"field":"after","fields":[{"field":"at","name":"io.debezium.time.Timestamp"},
		{"field":"price","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"1"}}]}]},
		"payload":{"op":"u","before":{"id":1},"after":{"id":4,"price":"/w==","at":1500,"note":"__debezium_unavailable_value"}}}`)
	f.open()
	f.Await("TABLE o", "4 -0.10 NULL 1970-01-01 00:00:01.5 long NULL")

	f.kafka.Send("orders", 0, `{"op":"c","after":{"id":5,"price":"1234"}}`)
	f.Await("SELECT state, error LIKE '%digits or its bytes%' FROM flowsql.queries WHERE name = 'o'", "stuck t")
	f.Exec("CREATE TABLE vague (id int PRIMARY KEY, at timestamp)" + f.with("orders", "format = 'debezium-json'"))
	f.Await("SELECT error LIKE '%what unit%' FROM flowsql.queries WHERE name = 'vague'", "t")
}
