package backfill_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/connector/registry"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/vector"
)

// topic is a live source of one partition, whose rows are seconds since 1970.
type topic struct {
	mutex    sync.Mutex
	seconds  []int64
	watchers []connector.Watcher
}

var current *topic

func init() {
	source := func(_ context.Context, d connector.Definition) (connector.Source, error) {
		return current, d.Options.Finish()
	}
	if err := registry.Register("topic", connector.Connector{Source: source}); err != nil {
		panic(err)
	}
}

func (t *topic) publish(trouble error, seconds ...int64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.seconds = append(t.seconds, seconds...)
	for _, watcher := range t.watchers {
		watcher.Report(trouble)
	}
}

func (*topic) Columns() []vector.Field {
	return []vector.Field{{Name: "ts", Type: vector.Timestamp.Type()}}
}
func (*topic) EstimateRows() int64                            { return 1 }
func (*topic) Open(connector.Scan) ([]connector.Split, error) { return nil, errors.ErrUnsupported }

func (t *topic) Follow(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.watchers = append(t.watchers, watcher)
	return feed{&partition{t, len(scan.Offsets["0"])}}, nil
}

type feed struct{ only *partition }

func (f feed) Splits() ([]connector.Split, error) { return []connector.Split{f.only}, io.EOF }
func (feed) Close()                               {}

type partition struct {
	*topic
	next int
}

func (*partition) Name() string { return "0" }
func (*partition) Close() error { return nil }

func (p *partition) Next() (connector.Morsel, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.next == len(p.seconds) {
		return nil, nil
	}
	times := slices.Clone(p.seconds[p.next:])
	for i := range times {
		times[i] *= 1e6
	}
	p.next = len(p.seconds)
	rows := &vector.Batch{Columns: []*vector.Vector{vector.Of(vector.Timestamp.Type(), times, nil)}, Rows: len(times)}
	return connector.Chunk{Batches: []*vector.Batch{rows}, Offset: make([]byte, p.next)}, nil
}

func TestHistoryAndThenLiveRowsAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	history := filepath.Join(dir, "history.csv")
	enginetest.Must(t, os.WriteFile(history, []byte("ts\n1970-01-01 00:00:01\n1970-01-01 00:00:12\n1970-01-01 00:00:14\n1970-01-01 00:00:19\n"), 0o666))
	current = &topic{}
	options := flowsql.Options{DataDir: filepath.Join(dir, "db"), Files: file.Anywhere(dir)}
	db := enginetest.Open(t, options)
	db.Exec(`CREATE STREAM s (ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '1 second')
		WITH (connector = 'topic', backfill.path = 'history.csv', backfill.until = '1970-01-01 00:00:15');
		CREATE MATERIALIZED VIEW counts AS SELECT extract(epoch FROM window_end)::int, count(*) FROM TUMBLE(s, ts, INTERVAL '10 seconds') GROUP BY window_end EMIT AFTER WATERMARK`)
	const counts, state = "SELECT * FROM counts ORDER BY 1", "SELECT state, error, watermark::time, late_rows FROM flowsql.queries"
	db.Await(counts, "10 1")
	// The end of the history closes no window.
	current.publish(errors.New("the topic is away"))
	db.Await(state, "retrying s: the topic is away (SQLSTATE XX000) 00:00:13 0")

	current.publish(nil, 12, 14, 19, 21, 25)
	db.Await(counts, "10 1; 20 3")
	db.Close()

	enginetest.Must(t, os.Remove(history))
	current.publish(nil, 31)
	db = enginetest.Open(t, options)
	db.Await(counts, "10 1; 20 3; 30 2")
	db.Await(state, "running NULL 00:00:30 0")
}

func TestBadValueOfAnOptionHasOneCode(t *testing.T) {
	db := enginetest.Open(t, flowsql.Options{})
	for _, options := range []string{"backfill.until = 'soon'", "backfill.until = '2024-01-01', n.max = 70000"} {
		_, err := db.Try(`CREATE STREAM s (n smallint, ts timestamp, WATERMARK FOR ts AS ts)
			WITH (connector = 'generator', backfill.connector = 'generator', backfill.rows = 1, ` + options + ")")
		if err == nil || strings.Count(err.Error(), "SQLSTATE") != 1 || !strings.Contains(err.Error(), "22023") {
			t.Errorf("%s: got %v", options, err)
		}
	}
}
