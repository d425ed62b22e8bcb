package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/enginetest"
)

func TestFiles(t *testing.T) {
	s := start(t, "")
	for path, kind := range map[string]string{"/": "text/html", "/page/main.js": "text/javascript", "/page/base.css": "text/css", "/page/icon.svg": "image/svg+xml"} {
		response := s.open("GET "+path, "")
		enginetest.Must(t, response.Body.Close())
		if header := response.Header; !strings.HasPrefix(header.Get("Content-Type"), kind) || !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none';") {
			t.Errorf("%s: got %v", path, header)
		}
	}
	s.expect("GET /server.go", "", http.StatusNotFound)
	s.expect("GET /api/sql", "", http.StatusMethodNotAllowed)
	s.expect("GET /api/queries/x", "", http.StatusBadRequest, "must be a number")
}

func TestHealth(t *testing.T) {
	s := start(t, "")
	s.expect("GET /healthz", "", http.StatusOK, "ok")
	s.db.Close()
	s.expect("GET /healthz", "", http.StatusServiceUnavailable)
	s.expect("GET /metrics", "", http.StatusServiceUnavailable, "57P01")
}

func TestMetrics(t *testing.T) {
	s := start(t, "")
	s.db.Exec(scores)
	s.db.Exec(`CREATE MATERIALIZED VIEW "a""b" AS SELECT sum(score) FROM TUMBLE(scores, ts, INTERVAL '1 minute') GROUP BY window_end`)
	s.db.Exec("CREATE MATERIALIZED VIEW broken AS SELECT 1 / score FROM scores")
	s.db.Exec("INSERT INTO scores VALUES ('red', 0, '2024-05-01 12:05'), ('red', 2, '2024-05-01 12:00')")
	labels := fmt.Sprintf(`{id="%s",schema="public",view="a\"b"} `, s.db.Exec("SELECT min(id) FROM flowsql.queries"))
	s.expect("GET /metrics", "", http.StatusOK, "flowsql_query_rows_in_total"+labels+"2\n", "flowsql_query_late_rows_total"+labels+"1\n",
		"flowsql_query_up"+labels+"1\n", "flowsql_query_watermark_lag_seconds"+labels, `view="broken"} 0`, `flowsql_queries{state="failed"} 1`, "go_goroutines")
}

func TestLookingLeavesASlowReaderBehind(t *testing.T) {
	s := start(t, "")
	s.db.Exec(scores)
	s.db.Exec("DECLARE unread CURSOR WITH HOLD FOR SELECT team FROM scores EMIT CHANGES")
	s.expect("GET /api/overview", "", http.StatusOK, `"backlog_bytes":0`)
	s.expectSQL("INSERT INTO scores VALUES ('red', 1, '2024-05-01 12:00')")
	for range 2 {
		if answer := s.expect("GET /api/overview", "", http.StatusOK, `"rows_in":0`); strings.Contains(answer, `"backlog_bytes":0`) {
			t.Errorf("no backlog in %s", answer)
		}
	}
}

func TestSuggestionsRun(t *testing.T) {
	s := start(t, "")
	for _, suggestion := range defaultSuggestions {
		s.run(suggestion.SQL).await("rows", func(e event) bool { return e.Table != nil && e.Table.Total > 0 })
	}
}
