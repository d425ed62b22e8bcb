package kafka_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAnOutageIsShownAndLosesNothing(t *testing.T) {
	f := onFake(t)
	f.kafka.Create(2, "loop")
	var isDown atomic.Bool
	f.fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		f.fake.KeepControl()
		return nil, errors.New("down"), isDown.Load() // The error closes the connection.
	})
	f.Exec("CREATE STREAM s (n int); CREATE SINK k" + f.with("loop") + "AS TABLE s; CREATE STREAM back (n int)" + f.with("loop"))
	f.Exec("CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM back; INSERT INTO s VALUES (1)")
	f.Await("TABLE v", "1")
	isDown.Store(true)
	f.Exec("INSERT INTO s VALUES (10)")
	f.Await("SELECT name, state, error LIKE '%could not reach Kafka%', waiting_rows FROM flowsql.queries ORDER BY name", "k retrying t 1; v retrying t 0")
	f.Refuse("CREATE STREAM other (n int)"+f.with("loop"), "could not reach Kafka")
	isDown.Store(false)
	f.Await("TABLE v; SELECT DISTINCT state, waiting_rows FROM flowsql.queries", "11; running 0")
}

func TestATransactionThatFailsIsWrittenOnce(t *testing.T) {
	f := onFake(t)
	f.kafka.Create(2, "once")
	f.Exec("CREATE STREAM s (n int); CREATE SINK k" + f.with("once") + "AS TABLE s; CREATE TABLE once (n int)" + f.with("once"))
	var failures atomic.Int64
	for i, step := range []kmsg.Key{kmsg.Produce, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.EndTxn} {
		f.fake.ControlKey(step.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			failures.Add(1)
			if response, isEnd := request.ResponseKind().(*kmsg.EndTxnResponse); isEnd {
				response.ErrorCode = kerr.ProducerFenced.Code
				return response, nil, true
			}
			return nil, errors.New("cut"), true
		})
		f.Exec(fmt.Sprintf("INSERT INTO s VALUES (%d)", i))
		f.Await("SELECT state, waiting_rows FROM flowsql.queries", "running 0")
	}
	if f.Await("TABLE once ORDER BY n", "0; 1; 2; 3"); failures.Load() != 4 {
		t.Errorf("%d requests failed, want 4", failures.Load())
	}
}

func TestACommitThatTheClientTurnsIntoAnAbortLosesNothing(t *testing.T) {
	f := onFake(t)
	f.kafka.Create(1, "once")
	var ends atomic.Int64
	f.fake.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if ends.Add(1) == 1 {
			request.(*kmsg.EndTxnRequest).Commit = false
		}
		return nil, nil, false
	})
	f.Exec("CREATE STREAM s (n int); CREATE SINK k" + f.with("once") + "AS TABLE s; CREATE TABLE once (n int)" + f.with("once") + "; INSERT INTO s VALUES (1)")
	if f.Await("TABLE once", "1"); ends.Load() != 2 {
		t.Errorf("%d transactions were ended, want 2", ends.Load())
	}
}

func TestATopicThatIsMadeAgainFailsItsReaders(t *testing.T) {
	f := onFake(t)
	f.kafka.Create(1, "a")
	f.kafka.Send("a", 0, "old")
	f.Exec("CREATE STREAM s" + f.with("a", "format = 'text'") + "; CREATE MATERIALIZED VIEW v AS TABLE s")
	f.Await("TABLE v", "old")
	_, err := f.kafka.Admin.DeleteTopic(t.Context(), "a")
	must(t, err)
	f.Await("SELECT state FROM flowsql.queries", "retrying")
	f.kafka.Create(1, "a")
	f.Await("SELECT state, error LIKE '%deleted and made again%' FROM flowsql.queries", "failed t")
}
