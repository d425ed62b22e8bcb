package pubsub_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/pubsub"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/vector"
)

var errDown = status.Error(codes.Unavailable, "down")

func TestMessagesBecomeRows(t *testing.T) {
	f, db := start(t), enginetest.Open(t, flowsql.Options{})
	db.Exec(`CREATE STREAM s (_publish_time timestamptz, n int, ts timestamp, _attributes jsonb, _ordering_key text, WATERMARK FOR ts AS ts)` +
		f.source("event_time_attribute = 'at'", "on_error = 'skip'"))
	first := f.send(`{"n": 1}`, map[string]string{"at": "2024-05-01T14:00:00.25+02:00", "x": "<\"y\">"})
	f.PublishOrdered(topic, []byte(`{"n": 2}`), map[string]string{"at": "1714564800001"}, "k")
	f.send(`{"n": "three"}`, map[string]string{"at": "0"})
	f.send(`{"n": 4}`, map[string]string{"at": "noon"})
	f.send(`{"n": 5}`, nil)
	f.awaitAcknowledged(5)
	expect(t, db.Exec("SELECT n, ts, _attributes, _ordering_key FROM s ORDER BY n"),
		`1 2024-05-01 12:00:00.25 {"x": "<\"y\">", "at": "2024-05-01T14:00:00.25+02:00"} NULL; 2 2024-05-01 12:00:00.001 {"at": "1714564800001"} k`)
	expect(t, db.Exec("SELECT _id, _publish_time = '"+f.Message(first).PublishTime.Truncate(time.Microsecond).Format(time.RFC3339Nano)+"' FROM s WHERE n = 1"), first+" t")
	expect(t, db.Exec("SELECT count(DISTINCT cause) FROM flowsql.rejected_rows"), "3")
}

func TestABadMessageIsNotAcknowledged(t *testing.T) {
	f, db := start(t), enginetest.Open(t, flowsql.Options{})
	db.Exec("CREATE STREAM s (n int)" + f.source("format = 'csv'"))
	f.send("one", nil)
	db.Await("SELECT state, error LIKE '%one%' FROM flowsql.queries", "stuck t")
	db.Exec("DROP STREAM s; CREATE STREAM s" + f.source("format = 'text'"))
	f.awaitAcknowledged(1)
	expect(t, db.Exec("SELECT value FROM s"), "one")
}

func TestRedeliveriesAreDroppedAcrossARestart(t *testing.T) {
	f, options := start(t), flowsql.Options{DataDir: t.TempDir()}
	db := enginetest.Open(t, options)
	db.Exec("CREATE STREAM s (n int)" + f.source() + "; CREATE MATERIALIZED VIEW v AS SELECT count(*), sum(n) FROM s")
	f.refuse(func(request any) error {
		if _, is := request.(*pubsubpb.AcknowledgeRequest); is {
			return errDown
		}
		return nil
	})
	for n := range 100 {
		f.send(fmt.Sprintf(`{"n": %d}`, n), nil)
	}
	db.Await("SELECT count(*) > 0 FROM s", "t")
	db.Close()
	f.refusal.Store(nil)
	db = enginetest.Open(t, options)
	f.awaitAcknowledged(100)
	expect(t, db.Exec("TABLE v"), "100 4950")
}

// heldCopy waits in each commit of rows until it is let go.
type heldCopy struct {
	connector.Copy
	added int
	letGo chan struct{}
}

func (c *heldCopy) Add(rows *vector.Batch) error {
	c.added = rows.Rows
	return nil
}

func (c *heldCopy) Commit([]byte) error {
	if c.added > 0 {
		<-c.letGo
	}
	return nil
}

func TestLeasesAreRenewedDuringASlowCommit(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a renewal")
	}
	f := start(t)
	options := connector.NewOptions(map[string]string{"endpoint": f.address, "subscription": subscription, "format": "text"})
	source, err := pubsub.Connector.Source(t.Context(), connector.Definition{Options: options, IsStream: true})
	must(t, err)
	to, ended := &heldCopy{letGo: make(chan struct{})}, make(chan error)
	var isRenewed atomic.Bool
	letGo := sync.OnceFunc(func() { close(to.letGo) })
	f.refuse(func(request any) error {
		if renewal, is := request.(*pubsubpb.ModifyAckDeadlineRequest); is && renewal.AckDeadlineSeconds > 0 {
			isRenewed.Store(true)
			letGo()
		} else if _, is := request.(*pubsubpb.AcknowledgeRequest); is && !isRenewed.Load() {
			t.Error("a message was acknowledged before its commit")
		}
		return nil
	})
	f.send("slow", nil)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { ended <- source.(connector.Mirror).Run(ctx, nil, to) }()
	f.awaitAcknowledged(1)
	cancel()
	<-ended
}

func TestAnOutageIsShownAndLosesNothing(t *testing.T) {
	f, db := start(t), enginetest.Open(t, flowsql.Options{})
	db.Exec("CREATE STREAM back (n int)" + f.source() + "; CREATE STREAM s (n int); CREATE SINK out" + f.sink() + "AS TABLE s")
	f.setDown(true)
	db.Exec("INSERT INTO s VALUES (1), (2)")
	db.Await("SELECT state, error LIKE '%Pub/Sub cannot be reached%' FROM flowsql.queries", "retrying t; retrying t")
	db.Refuse("CREATE STREAM other (n int)"+f.source(), "cannot be reached")
	f.setDown(false)
	db.Await("SELECT n FROM back ORDER BY n; SELECT DISTINCT state FROM flowsql.queries", "1; 2; running")
}

func TestFlowSQLToFlowSQLIsExactlyOnce(t *testing.T) {
	f, db := start(t), enginetest.Open(t, flowsql.Options{})
	var requests atomic.Int64
	f.refuse(func(request any) error {
		if _, is := request.(*pubsubpb.PublishRequest); is && requests.Add(1) == 2 {
			return errDown
		}
		return nil
	})
	// Two ordering keys make two requests, of which one fails.
	db.Exec("CREATE STREAM s (k int, n int); INSERT INTO s SELECT g % 2, g FROM generate_series(1, 40) g")
	db.Exec("CREATE SINK out" + f.sink("ordering_key = 'k'") + "AS TABLE s")
	db.Await("SELECT waiting_rows, rows_in FROM flowsql.queries", "0 40")
	db.Exec("CREATE STREAM back (op text, n int)" + f.source("id_attribute = 'flowsql_id'"))
	f.awaitAcknowledged(60)
	expect(t, db.Exec("SELECT op, count(*), count(DISTINCT n) FROM back GROUP BY op"), "+ 40 40")
}

func TestRequestsStayWithinTheLimit(t *testing.T) {
	f, db := start(t), enginetest.Open(t, flowsql.Options{})
	f.refuse(func(request any) error {
		if len(request.(*pubsubpb.PublishRequest).Messages) > 1000 {
			return status.Error(codes.InvalidArgument, "too many messages")
		}
		return nil
	})
	db.Exec("CREATE STREAM s (n int); INSERT INTO s SELECT generate_series(1, 2500); CREATE SINK out" + f.sink() + "AS TABLE s")
	db.Exec("CHECKPOINT")
	expect(t, fmt.Sprint(len(f.Messages())), "2500")
}

func TestChangesKeepTheirOrderByKey(t *testing.T) {
	f, db := start(t), enginetest.Open(t, flowsql.Options{})
	f.refuse(func(request any) error {
		for _, m := range request.(*pubsubpb.PublishRequest).Messages {
			if m.OrderingKey != request.(*pubsubpb.PublishRequest).Messages[0].OrderingKey {
				return status.Error(codes.FailedPrecondition, "a request has two ordering keys")
			}
		}
		return nil
	})
	db.Exec("CREATE STREAM s (k text); CREATE SINK out" + f.sink("ordering_key = 'k'", "format = 'csv'") + "AS SELECT k, count(*) FROM s GROUP BY k")
	db.Exec("INSERT INTO s VALUES ('a'), ('b'), (NULL)")
	db.Exec("INSERT INTO s VALUES ('a'), ('b')")
	db.Exec("CHECKPOINT")
	byKey := map[string][]string{}
	for _, m := range f.Messages() {
		byKey[m.OrderingKey] = append(byKey[m.OrderingKey], string(m.Data))
	}
	expect(t, fmt.Sprint(byKey), "map[:[+,,1] a:[+,a,1 -,a,1 +,a,2] b:[+,b,1 -,b,1 +,b,2]]")
}

func TestRowsBeyondTheLimitsAreRefused(t *testing.T) {
	f := start(t)
	for row, cause := range map[string]string{"'k', repeat('x', 10000000)": "may have 10 MB", "repeat('k', 1025), ''": "an ordering key takes"} {
		db := enginetest.Open(t, flowsql.Options{})
		db.Exec("CREATE STREAM s (k text, v text); CREATE SINK out" + f.sink("ordering_key = 'k'") + "AS TABLE s; INSERT INTO s VALUES (" + row + ")")
		db.Refuse("CHECKPOINT", cause)
		expect(t, db.Exec("SELECT state FROM flowsql.queries; DROP SINK out"), "stuck")
	}
}

func TestMistakesFailAtCreate(t *testing.T) {
	f, db := start(t), enginetest.Open(t, flowsql.Options{})
	db.Exec("CREATE STREAM s (n int)")
	for statement, cause := range map[string]string{
		"STREAM x (n int)" + f.with("subscripton = 'events'"):                    `option "subscripton" not recognized`,
		"STREAM x (n int)" + f.with("subscription = 'none'"):                     "has no projects/p/subscriptions/none",
		"STREAM x (n int)" + f.with("subscription = '"+subscription+"'"):         "already has a project",
		"STREAM x (n int)" + f.source("format = 'parquet'"):                      "not recognized",
		"STREAM x (n int)" + f.source("credentials_file = 'key.json'"):           "no endpoint",
		"STREAM x (n int)" + f.source("event_time_attribute = 'at'"):             "needs a column",
		"STREAM x (n int, _id int)" + f.source():                                 "must have the type text",
		"STREAM x (n int PRIMARY KEY)" + f.source():                              "a key other than _id",
		"STREAM x" + f.source():                                                  "columns",
		"TABLE x (n int)" + f.source():                                           "a table over",
		"SINK x" + f.with("topic = 'none'") + "AS TABLE s":                       "has no projects/p/topics/none",
		"SINK x" + f.sink("ordering_key = 'k'") + "AS TABLE s":                   "not a column",
		"STREAM x (n int)" + strings.Replace(f.source(), "127", "http://127", 1): "host and port",
	} {
		db.Refuse("CREATE "+statement, cause)
	}
}
