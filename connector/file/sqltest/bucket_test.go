package sqltest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/flowsql/flowsql/connector"
)

func TestBucket(t *testing.T) {
	w := startSeaweed(t)
	useStore(t, w.EndpointURL().String())
	for _, c := range []struct {
		name string
		test func(*site, *seaweed)
	}{
		{"formats", bucketFormats}, {"patterns", bucketPatterns}, {"pages", bucketPages}, {"large", bucketLargeObject},
		{"faults", bucketFaults}, {"mistakes", bucketMistakes}, {"follow", bucketFollow},
		{"crashes", bucketCrashes}, {"outage", bucketOutage},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(newSite(t), w) })
	}
}

func bucketFormats(s *site, w *seaweed) {
	for name, more := range map[string]string{"a.csv": ", header", "a.csv.gz": ", header", "a.jsonl.zst": "", "a b+é%20?.parquet": "", "a.arrow": ""} {
		s.Exec("COPY (SELECT generate_series(1, 5000) AS n) TO" + w.at("formats/"+name, more))
		s.expect(tally+"'s3://lake/formats/"+name+"'", tallyOf(5000))
		s.expect("CREATE TABLE t (n int); COPY t FROM"+w.at("formats/"+name, more)+";"+tally+"t; DROP TABLE t", tallyOf(5000))
	}
	s.Exec("COPY (SELECT 1 AS n, 'é' AS s) TO 'gs://lake/formats/b.csv' (header, " + strings.ReplaceAll(w.login(), " =", "") + ")")
	s.Refuse("COPY (SELECT 1 / (n - 9000) FROM generate_series(1, 9000) n) TO"+w.at("formats/b.csv", ""), "division by zero")
	written, err := w.GetObject(s.t.Context(), bucketName, "formats/b.csv", minio.GetObjectOptions{})
	must(s.t, err)
	if content, err := io.ReadAll(written); string(content) != "n,s\n1,é\n" || errors.Join(err, written.Close()) != nil {
		s.t.Errorf("the object has %q, %v", content, err)
	}
	s.expect("CREATE TABLE g WITH (path = 'gs://lake/formats/b.*', "+w.login()+"); TABLE g", "1 é")
}

func bucketPatterns(s *site, w *seaweed) {
	for key, content := range map[string]string{
		"p/y=2023/a.csv": "n\n1\n", "p/y=2024/b.csv": "n\n2\n", "p/y=2024/deep/c.csv": "n\n4\n", "p/y=2020/bad.csv": "n\nbad\n",
		"p/_SUCCESS": "", "p/_temporary/d.csv": "n\n8\n", "p/y=2024/.e.csv": "n\n16\n", "p2/y=2024/f.csv": "n\n32\n",
	} {
		w.put(s.t, key, content)
	}
	for path, want := range map[string]string{"p": "7", "p/": "7", "p/**/*.csv": "7", "p/*/*.csv": "3", "p*/y=2024/?.csv": "34"} {
		s.expect("CREATE TABLE t (n int, y int)"+w.with(path, "")+"; SELECT sum(n) FROM t WHERE y > 2020; DROP TABLE t", want)
	}
	s.Refuse("CREATE TABLE t (n int)"+w.with("p", "")+"; TABLE t", `"bad"`)
}

func bucketPages(s *site, w *seaweed) {
	const count = 1100 // A page has 1,000.
	for n := 1; n <= count; n++ {
		w.put(s.t, fmt.Sprintf("pages/%d/%d.json", n%3, n), numbers(n, n))
	}
	s.expect(tally+"'s3://lake/pages/*/*.json'", tallyOf(count))
}

// relay stands between FlowSQL and the store, and returns the options that lead through it.
func (w *seaweed) relay(t *testing.T, change func(*http.Response) error) string {
	proxy := httputil.NewSingleHostReverseProxy(w.EndpointURL())
	proxy.ModifyResponse = change
	proxy.ErrorHandler = func(to http.ResponseWriter, _ *http.Request, _ error) { to.WriteHeader(http.StatusServiceUnavailable) }
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return loginAt(server.URL)
}

func bucketLargeObject(s *site, w *seaweed) {
	s.Exec("COPY (SELECT n, md5(n::text) || repeat('x', 200) AS filler FROM generate_series(1, 100000) n) TO" + w.at("large.parquet", ", compression none, row_group_size 10000"))
	info, err := w.StatObject(s.t.Context(), bucketName, "large.parquet", minio.StatObjectOptions{})
	if must(s.t, err); !strings.HasSuffix(info.ETag, "-2") {
		s.t.Errorf("an object of %d bytes was not sent in two parts: %s", info.Size, info.ETag)
	}
	var fetched atomic.Int64
	s.Exec("CREATE TABLE t WITH (path = 's3://lake/large.parquet', " + w.relay(s.t, func(r *http.Response) error {
		if r.Request.Method == http.MethodGet {
			fetched.Add(r.ContentLength)
		}
		return nil
	}) + ")")
	for query, want := range map[string]string{tally + "t": tallyOf(100000), "SELECT left(filler, 32) = md5('54321') FROM t WHERE n = 54321": "t"} {
		fetched.Store(0)
		if s.expect(query, want); fetched.Load() > info.Size/5 {
			s.t.Errorf("%s fetched %d of %d bytes", query, fetched.Load(), info.Size)
		}
	}
	s.expect("SELECT count(*) FROM t WHERE filler = md5(n::text) || repeat('x', 200)", "100000")
}

// bucketFaults loses or cuts short two of every three answers, after the store has acted.
func bucketFaults(s *site, w *seaweed) {
	var answers atomic.Int64
	login := w.relay(s.t, func(r *http.Response) error {
		switch turn := answers.Add(1) % 3; {
		case turn == 0:
		case turn == 1 && r.Request.Method == http.MethodGet && r.ContentLength > 1:
			r.Body = struct {
				io.Reader
				io.Closer
			}{io.LimitReader(r.Body, r.ContentLength/2), r.Body}
		default:
			return errors.New("lost")
		}
		return nil
	})
	s.Exec("COPY (SELECT n, repeat('x', 900) AS filler FROM generate_series(1, 20000) n) TO 's3://lake/faults/large.json' (" + strings.ReplaceAll(login, " =", "") + ")")
	s.expect(tally+"'s3://lake/faults/large.json'", tallyOf(20000))
	s.Exec("CREATE STREAM s (n int); CREATE SINK out WITH (connector = 'file', path = 's3://lake/faults/out', format = 'json', " + login + ") AS TABLE s")
	s.Exec("INSERT INTO s SELECT generate_series(1, 5000)")
	s.Exec("CHECKPOINT")
	s.expect("CREATE TABLE t (n int) WITH (path = 's3://lake/faults/out/', "+login+");"+tally+"t", tallyOf(5000))
	if keys := w.keys(s.t, "faults/out/"); len(keys) != 1 {
		s.t.Errorf("the sink left %q", keys)
	}
}

func bucketMistakes(s *site, w *seaweed) {
	w.put(s.t, "mistakes/a.csv", "n\n1\n")
	var requests atomic.Int64
	counted := w.relay(s.t, func(*http.Response) error { requests.Add(1); return nil })
	for _, statement := range []string{
		"CREATE TABLE t WITH (path = '%s', %s)", "CREATE STREAM t (n int) WITH (path = '%s', format = 'csv', follow = true, %s)",
		"CREATE SINK t WITH (connector = 'file', path = '%s', %s) AS SELECT 1 AS n", "COPY (SELECT 1) TO '%s' (%s)",
		"CREATE TEMP TABLE IF NOT EXISTS c (n int); COPY c FROM '%s' (%s)",
	} {
		const path = "s3://lake/mistakes/a.csv"
		for _, c := range []struct{ path, options, cause string }{
			{path, counted + ", regoin = 'x'", `option "regoin" not recognized`},
			{path, strings.Replace(w.login(), secretKey, secretKey+"2", 1), "42501"},
			{path, strings.Replace(counted, "secret_access_key", "session_token", 1), "both an access key's ID and its secret"},
			{path, loginAt("http://alice:" + secretKey + "@127.0.0.1"), "not the address of a host"},
			{"s3://alice:" + secretKey + "@lake/a.csv", counted, "the name of a bucket"},
		} {
			if strings.Contains(statement, "COPY") {
				c.options = strings.ReplaceAll(c.options, " =", "")
			}
			text := fmt.Sprintf(statement, c.path, c.options)
			if _, err := s.Try(text); err == nil || !strings.Contains(err.Error(), c.cause) || strings.Contains(fmt.Sprintf("%#v", connector.Describe(err)), secretKey) {
				s.t.Errorf("%s: got %v, want %q and no secret", text, err, c.cause)
			}
		}
	}
	if requests.Load() > 0 {
		s.t.Error("a request was made before the options were checked")
	}
	s.Refuse("CREATE TABLE t"+w.with("mistakes/b.csv", ""), "58P01")
	s.Refuse("CREATE TABLE t WITH (path = 's3://absent/*.csv', "+w.login()+")", "NoSuchBucket")
	s.Exec("CREATE TABLE t" + w.with("mistakes/a.csv", "") + "; CREATE SINK out" + w.with("mistakes/out", "") + " AS SELECT 1 AS n")
	for _, query := range []string{
		"SHOW CREATE t", "SHOW CREATE out", "SHOW SINKS", "EXPLAIN TABLE t", "TABLE pg_class", "TABLE pg_stat_activity", "TABLE flowsql.queries",
	} {
		if shown := s.Exec(query); shown == "" || strings.Contains(shown, secretKey) {
			s.t.Errorf("%s shows %q", query, shown)
		}
	}
}

// bucketFollow has more objects than are read at once, each with more rows than are read ahead, and all about the same times.
func bucketFollow(s *site, w *seaweed) {
	const objects, rows = 6, 60000
	write := func(part, day int) {
		s.Exec(fmt.Sprintf(`COPY (SELECT timestamp '2024-01-0%d' + n * INTERVAL '1 second' AS ts FROM generate_series(1, %d) n) TO`, day, rows) +
			w.at(fmt.Sprintf("follow/%d-%d.parquet", day, part), ", row_group_size 3000"))
	}
	for part := range objects {
		write(part, 1)
	}
	s.Exec("CREATE STREAM s (ts timestamp, WATERMARK FOR ts AS ts)" + w.with("follow/*.parquet", ", follow = true, poll_interval = '20 milliseconds'"))
	s.Exec("CREATE MATERIALIZED VIEW days AS SELECT window_start, count(*) FROM TUMBLE(s, ts, INTERVAL '1 day') GROUP BY 1 EMIT AFTER WATERMARK")
	s.Exec("CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM s")
	s.Await("TABLE total", fmt.Sprint(objects*rows))
	s.restart(func() {})
	write(0, 2)
	s.Await("SELECT count FROM days", fmt.Sprint(objects*rows))
	write(0, 3)
	s.Await("SELECT count FROM days ORDER BY window_start", fmt.Sprint(objects*rows, "; ", rows))
	s.Await("TABLE total", fmt.Sprint((objects+2)*rows))
}

func bucketOutage(s *site, w *seaweed) {
	w.put(s.t, "outage/in/a.json", numbers(1, 10))
	s.Exec("CREATE STREAM s (n int)" + w.with("outage/in/*.json", ", follow = true, poll_interval = '20 milliseconds'"))
	s.Exec("CREATE STREAM fixed (n int)" + w.with("outage/in/a.json", ""))
	s.Exec("CREATE MATERIALIZED VIEW seen AS TABLE s; CREATE STREAM local (n int); INSERT INTO local SELECT generate_series(1, 10)")
	s.Exec("CREATE SINK out" + w.with("outage/out", ", format = 'parquet', roll_interval = '10 milliseconds'") + " AS TABLE local")
	s.awaitUpTo(10)
	s.Await(tally+"'s3://lake/outage/out'", tallyOf(10))

	w.kill()
	s.Exec("INSERT INTO local SELECT generate_series(11, 20)")
	const states = "SELECT state, error LIKE '%s3://lake/outage/%' FROM flowsql.queries WHERE name IN ('seen', 'out')"
	s.Await(states, "retrying t; retrying t")
	s.Refuse("TABLE fixed", "08006")
	s.restart(func() {})
	s.Await(states, "retrying t; retrying t")
	s.expect(tally+"seen", tallyOf(10))

	w.start()
	w.put(s.t, "outage/in/b.json", numbers(11, 20))
	s.awaitUpTo(20)
	s.Await(tally+"'s3://lake/outage/out'", tallyOf(20))
	s.Await(states, "running NULL; running NULL")
	if keys := w.keys(s.t, "outage/out/"); slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(key, "/.") }) {
		s.t.Errorf("the sink left %q", keys)
	}
}

func TestStoreThatHangsCanBeCancelled(t *testing.T) {
	store := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a client that leaves.
		<-r.Context().Done()
	}))
	defer store.Close()
	useStore(t, store.URL)
	s := newSite(t)
	s.Exec("CREATE TABLE t (n int); SET statement_timeout = 100")
	for _, statement := range []string{
		"SELECT * FROM 's3://lake/a.csv'", "CREATE TABLE u WITH (path = 's3://lake/*.csv')", "COPY t FROM 's3://lake/a.csv'", "COPY t TO 's3://lake/a.csv'",
	} {
		s.Refuse(statement, "57014")
	}
}

// useStore also keeps a statement that loses its options from going anywhere else.
func useStore(t *testing.T, endpoint string) {
	t.Setenv("AWS_ENDPOINT_URL_S3", endpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", keyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	t.Setenv("AWS_SESSION_TOKEN", "")
}
