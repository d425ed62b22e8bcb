package sqltest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// flakyStore serves the files of a site's folder "lake" as that bucket.
type flakyStore struct {
	url     string
	failing atomic.Value // Requests whose address has this text fail.
	status  atomic.Int32 // With 0 they hang.
}

func newFlakyStore(s *site) *flakyStore {
	f := &flakyStore{}
	f.recover()
	server := httptest.NewServer(http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
		switch status := int(f.status.Load()); {
		case !strings.Contains(r.URL.String(), f.failing.Load().(string)):
		case status == 0:
			<-r.Context().Done()
			return
		default:
			to.WriteHeader(status)
			return
		}
		if !r.URL.Query().Has("list-type") {
			to.Header().Set("ETag", `"1"`)
			http.ServeFile(to, r, s.at(r.URL.Path))
			return
		}
		paths, _ := filepath.Glob(s.at("lake/*")) // The pattern is sound.
		listing := "<ListBucketResult>"
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				listing += fmt.Sprintf("<Contents><Key>%s</Key><Size>%d</Size><ETag>1</ETag></Contents>", info.Name(), info.Size())
			}
		}
		_, _ = fmt.Fprint(to, listing, "</ListBucketResult>") // The client would notice.
	}))
	s.t.Cleanup(func() { s.Close(); server.Close() })
	f.url = server.URL
	return f
}

func (f *flakyStore) fail(text string, status int32) { f.status.Store(status); f.failing.Store(text) }
func (f *flakyStore) recover()                       { f.failing.Store("no address has this") }

func (f *flakyStore) options(prefix, pattern string) string {
	return fmt.Sprintf("%[1]spath = 's3://lake/%s', %[1]sendpoint = '%[3]s', %[1]saccess_key_id = ''", prefix, pattern, f.url)
}

// fillLake writes the numbers up to 30, each at that second, in three objects.
func fillLake(s *site, extension string) {
	s.add("lake/.keep", "")
	for i, name := range []string{"a", "b", "c"} {
		s.Exec(fmt.Sprintf("COPY (SELECT n, to_timestamp(n) AS ts FROM generate_series(%d, %d) n) TO 'lake/%s.%s'", 10*i+1, 10*i+10, name, extension))
	}
}

const outSink = "CREATE SINK out WITH (connector = 'file', path = 'out', format = 'json') AS SELECT n FROM s"

func TestSinkOfObjectsOutlastsAnOutage(t *testing.T) {
	for _, extension := range []string{"json", "parquet"} {
		t.Run(extension, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			store := newFlakyStore(s)
			fillLake(s, extension)
			s.Exec("CREATE STREAM s (n int) WITH (" + store.options("", "*."+extension) + ")")
			store.fail("/b.", http.StatusServiceUnavailable)
			s.Exec(outSink)
			const state = "SELECT state, substring(error FROM 'could not [a-z]+') FROM flowsql.queries WHERE name = 'out'"
			s.Await(state, "retrying could not read")
			s.Refuse("TABLE s", "08006") // By now the sink has had as many tries.
			s.expect(state, "retrying could not read")

			s.restart(func() { store.fail("/", http.StatusServiceUnavailable) })
			s.Await(state, "retrying could not list")
			store.recover()
			s.Exec("CHECKPOINT")
			s.expect("SELECT array_agg(n) = ARRAY(SELECT generate_series(1, 30)::bigint) FROM 'out/*.json'", "t")
		})
	}
}

func TestBackfillFromObjectsOutlastsAnOutage(t *testing.T) {
	for _, follow := range []string{"true", "false"} {
		t.Run(follow, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			store := newFlakyStore(s)
			fillLake(s, "json")
			s.Exec("COPY (SELECT n, to_timestamp(n) AS ts FROM generate_series(20, 40) n) TO 'live.json'")
			s.Exec("CREATE STREAM s (n int, ts timestamptz, WATERMARK FOR ts AS ts) WITH (path = 'live.json', follow = " + follow +
				", backfill.until = '1970-01-01 00:00:25', " + store.options("backfill.", "*.json") + ")")
			store.fail("/b.", 0)
			s.Exec(strings.Replace(outSink, "'json'", "'json', roll_interval = '10 milliseconds'", 1))
			const state = "SELECT state, substring(error FROM 'is slow|could not [a-z]+') FROM flowsql.queries WHERE name = 'out'"
			s.Await(state, "retrying is slow")

			s.restart(func() { store.fail("/", http.StatusServiceUnavailable) })
			s.Await(state, "retrying could not list")
			store.recover()
			s.Await(tally+"'out/*.json'", tallyOf(40))
		})
	}
}

func TestSinkOfObjectsFailsIfItIsRefused(t *testing.T) {
	s := newSite(t)
	store := newFlakyStore(s)
	fillLake(s, "json")
	s.Exec("CREATE STREAM s (n int) WITH (" + store.options("", "*.json") + ")")
	store.fail("/b.", http.StatusForbidden)
	s.Exec(outSink)
	s.Await("SELECT state, error LIKE '%AccessDenied%' FROM flowsql.queries WHERE name = 'out'", "failed t")
}

func TestFollowedObjectThatIsUnreadIsNotIdle(t *testing.T) {
	s := newSite(t)
	store := newFlakyStore(s)
	fillLake(s, "json")
	s.Exec("CREATE STREAM s (n int, ts timestamptz, WATERMARK FOR ts AS ts) WITH (follow = true, idle_timeout = '1 microsecond', " + store.options("", "*.json") + ")")
	store.fail("/b.", 0)
	s.Exec("CREATE MATERIALIZED VIEW counts AS SELECT count(*) FROM TUMBLE(s, ts, INTERVAL '1 minute') GROUP BY window_end")
	s.Await("TABLE counts", "20")
	s.expect("SELECT idle, holds_back FROM flowsql.watermarks WHERE partition LIKE '%b.json%'", "f t")
	s.restart(store.recover)
	s.Await("TABLE counts", "30")
}
