package property

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

const (
	farFuture    = "'2025-01-01'"
	endOfStreams = "'infinity'"
)

// A plain AFTER WATERMARK only adds rows, and in the end has added the batch answer.
func TestFinalRowsAreTheBatchAnswer(t *testing.T) {
	for _, top := range formsWith(endsWithWindow) {
		t.Run(top.name, func(t *testing.T) {
			checkUnlessRefused(t, func(t *rapid.T) error {
				// Rows without a time, and those that wait for later rows, are final only at the end.
				end := endOfStreams
				if top.traits&aggregatesWindows != 0 {
					end = farFuture
				}
				return drawScenario(t, drawQuery(t, top, formsWith(keepsTime), streams)).checkPanes("AFTER WATERMARK", end)
			})
		})
	}
}

func TestTriggersAddUpToTheBatchAnswer(t *testing.T) {
	for _, top := range formsWith(aggregatesWindows) {
		t.Run(top.name, func(t *testing.T) {
			checkUnlessRefused(t, func(t *rapid.T) error {
				emit := expand(t, "{$firings RETRACTING{| ALLOWED LATENESS $seconds}|AFTER WATERMARK{| LATE $pace} RETRACTING ALLOWED LATENESS $seconds}")
				return drawScenario(t, drawQuery(t, top, formsWith(keepsTime), streams)).checkPanes(emit, farFuture)
			})
		})
	}
}

// A pace in time suits any query, with or without windows.
func TestPacesAddUpToTheBatchAnswer(t *testing.T) {
	for _, top := range forms {
		t.Run(top.name, func(t *testing.T) {
			checkUnlessRefused(t, func(t *rapid.T) error {
				q, emit := drawQuery(t, top, forms, drawLeaves(t)), expand(t, "$timePace RETRACTING")
				if q.mayBeLate {
					emit += neverLate
				}
				// Only at its end is a stream known to be empty, for an aggregation without keys.
				return drawScenario(t, q).checkPanes(emit, endOfStreams)
			})
		})
	}
}

// A view that holds rows back must not pass on a watermark that is ahead of them.
func TestWindowsOverAPacedViewMissNoRow(t *testing.T) {
	for _, top := range formsWith(keepsTime) {
		t.Run(top.name, func(t *testing.T) {
			checkUnlessRefused(t, func(t *rapid.T) error {
				q := drawQuery(t, top, formsWith(keepsTime), streams)
				clauses := "{$timePace|AFTER WATERMARK EARLY $timePace} RETRACTING{|" + neverLate + "}"
				if top.traits&endsWithWindow != 0 {
					clauses += "|AFTER WATERMARK"
				}
				if top.traits&aggregatesWindows != 0 {
					clauses += "|$firings RETRACTING{|" + neverLate + "}"
				}
				emit := expand(t, "{"+clauses+"}")
				q.views = append(q.views, "CREATE MATERIALIZED VIEW paced AS "+q.sql+" EMIT "+emit)
				q.sql = expand(t, "SELECT count(*), {window_end FROM TUMBLE(paced, ts, $seconds)|ts FROM paced} GROUP BY 2")
				return drawScenario(t, q).checkPanes("CHANGES", endOfStreams)
			})
		})
	}
}

// checkPanes runs the steps, and then moves the watermarks to end and the clock past every timer.
func (s scenario) checkPanes(emit, end string) (refusal error) {
	continuous := s.query.sql + " EMIT " + emit
	refusal = s.offer(append(s.query.views, "DECLARE direct CURSOR FOR "+continuous, "CREATE MATERIALIZED VIEW answer AS "+continuous)...)
	if refusal != nil {
		return refusal
	}
	// Rows age before the watermark passes them, and the clock then fires the timers that this has set.
	closing := []string{"ADVANCE CLOCK TO '2024-02-01'"}
	for _, source := range s.query.sources {
		if source.kind == stream {
			closing = append(closing, fmt.Sprintf("ADVANCE WATERMARK FOR %s TO %s", source.name, end))
		}
	}
	closing = append(closing, "ADVANCE CLOCK TO '2024-03-01'")
	direct := bag{}
	for _, step := range append(s.steps, closing) {
		s.do(step...)
		if output := s.fetch("direct", direct); output.hasOp && emit == "AFTER WATERMARK" {
			s.fail("a plain AFTER WATERMARK has the column op")
		}
	}
	batch := s.read(s.query.sql)
	s.expect("the cursor", direct, batch)
	s.expect("the view", s.read("SELECT * FROM answer"), batch)
	return nil
}
