package web

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// record is a row by its columns' names. A finite time is in milliseconds since 1970, and a lag in seconds.
type record map[string]any

const queriesSQL = `SELECT id, name, schema, kind, sql, state, error, started_at, rows_in, rows_out, late_rows, rejected_rows, state_bytes,
	watermark, extract(epoch FROM lag)::float8 AS lag, waiting_rows, unread_rows, backlog_bytes, paused FROM flowsql.queries ORDER BY id`

var overviewParts = map[string]string{
	"queries": queriesSQL,
	"relations": `SELECT schema, name, kind, connector, event_time, to_json(columns) AS columns, to_json(types) AS types,
		CASE schema WHEN 'public' THEN '' ELSE quote_ident(schema) || '.' END || quote_ident(name) AS reference
		FROM flowsql.relations ORDER BY schema <> 'public', schema, name`,
}

var queryParts = map[string]string{
	"operators": `SELECT id, name, to_json(steps) AS steps, to_json(inputs) AS inputs, stage, rows_in, rows_out, state, state_bytes,
		extract(epoch FROM lag)::float8 AS lag FROM flowsql.operators WHERE query_id = $1 ORDER BY id`,
	"partitions": `SELECT relation, partition, watermark, extract(epoch FROM lag)::float8 AS lag, idle, holds_back
		FROM flowsql.watermarks WHERE query_id = $1 ORDER BY holds_back DESC, 3, 1, 2 LIMIT 8`,
	"arrivals":   `SELECT arrived_at AS at, event_time AS time, timing FROM flowsql.arrivals WHERE query_id = $1`,
	"watermarks": `SELECT at, watermark AS time FROM flowsql.watermark_history WHERE query_id = $1 ORDER BY 1`,
	"panes":      `SELECT fired_at AS at, window_start, window_end, timing, panes FROM flowsql.panes WHERE query_id = $1 ORDER BY 1`,
	"open":       `SELECT window_start, window_end FROM flowsql.open_windows WHERE query_id = $1 ORDER BY window_end`,
	"rejected":   `SELECT rejected_at AS at, cause, place, left(row_text, 300) AS row_text FROM flowsql.rejected_rows WHERE query_id = $1 ORDER BY 1 DESC LIMIT 5`,
}

var defaultSuggestions = []Suggestion{{
	Title: "Watch early, on-time and late panes of a generated stream",
	SQL: `CREATE TEMPORARY STREAM sample (points int, ts timestamptz,
    WATERMARK FOR ts AS ts - INTERVAL '1 second')
WITH (connector = 'generator', rate = 40, disorder = '1 second',
    late = 0.02, late_by = '4 seconds', points.min = 1, points.max = 9);
COMMIT;
SELECT window_end, sum(points), pane_timing()
FROM TUMBLE(sample, ts, INTERVAL '3 seconds') GROUP BY window_end
EMIT AFTER WATERMARK EARLY EVERY '1 second' ALLOWED LATENESS '5 seconds';`,
}, {
	Title: "Find what holds each watermark back",
	SQL:   "SELECT query, relation, partition, watermark, lag\nFROM flowsql.watermarks WHERE holds_back;",
}}

func (s *Server) serveOverview(client *session) error {
	return client.report(record{"user": client.user, "suggestions": s.options.Suggestions}, overviewParts)
}

// serveQuery tells of a query that is gone, or another's, as of one that has nothing.
func serveQuery(client *session) error {
	id, err := strconv.ParseInt(client.request.PathValue("id"), 10, 64)
	if err != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "the id of a query must be a number")
	}
	return client.report(record{}, queryParts, id)
}

// report answers with the rows of each part, and the time.
func (s *session) report(answer record, parts map[string]string, args ...any) (err error) {
	for name, query := range parts {
		if answer[name], err = s.records(query, args...); err != nil {
			return err
		}
	}
	answer["now"] = milliseconds(time.Now())
	s.Header().Set("Content-Type", "application/json")
	_ = s.send(answer) // The client may have left.
	return nil
}

// send writes a line of JSON at once.
func (s *session) send(value any) error {
	controller := http.NewResponseController(s.ResponseWriter)
	if err := controller.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if err := json.NewEncoder(s).Encode(value); err != nil {
		return err
	}
	if err := controller.Flush(); err != nil {
		return err
	}
	return controller.SetWriteDeadline(time.Time{}) // The next line may be long in coming.
}

func (s *session) records(query string, args ...any) ([]record, error) {
	rows, err := s.conn.Query(s.ctx, query, args...)
	if err != nil {
		return nil, err
	}
	records, columns := []record{}, rows.Columns()
	for rows.Next() {
		r := record{}
		for i, value := range rows.Values() {
			if t, isTime := value.(time.Time); isTime {
				value = milliseconds(t)
			} else if text, isText := value.(string); isText && columns[i].Type.Kind == vector.JSON {
				value = json.RawMessage(text)
			}
			r[columns[i].Name] = value
		}
		records = append(records, r)
	}
	return records, rows.Err()
}

func milliseconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1000 }
