package property

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/flowsql/flowsql"
)

const (
	anyEmit = `{{$firings|AFTER WATERMARK}$mode{| ALLOWED LATENESS $seconds}|AFTER WATERMARK{| EARLY $pace} LATE $pace$mode ALLOWED LATENESS $seconds|
		TRIGGER REPEAT(ANY(WATERMARK PERCENTILE 80, $event))$mode}`
	// retractingEmit suits an aggregation whose own input can be withdrawn.
	retractingEmit = "{$firings RETRACTING{| ALLOWED LATENESS $seconds}|AFTER WATERMARK{| EARLY $pace} LATE $pace RETRACTING ALLOWED LATENESS $seconds}"
)

// However late the rows, the panes are those that they give when they come one by one.
func TestPanesDependOnlyOnTheOrderOfRows(t *testing.T) {
	for _, c := range []struct{ name, from, emit string }{
		{"windows", "$windows{| WHERE $predicate}", anyEmit},
		{"sessions", "SESSION($1 PARTITION BY k, ts, $seconds)", anyEmit},
		{"shared_sessions", "$sessions WHERE $predicate", retractingEmit},
		{"stacked_windows", "TUMBLE((SELECT k, $aggregates, window_time AS ts FROM $windows GROUP BY k, window_time), ts, $seconds)", retractingEmit},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkUnlessRefused(t, func(t *rapid.T) error {
				from := pick(t, streams)
				input := expand(t, fmt.Sprintf("{%s|(SELECT * FROM %[1]s WHERE $predicate)|(SELECT * FROM %[1]s UNION ALL SELECT * FROM %[1]s WHERE $predicate)}", from.name))
				query := expand(t, "SELECT k, window_start, window_end, $aggregates{, pane_timing()|}, pane_index() FROM "+
					c.from+" GROUP BY k, window_start, window_end EMIT "+c.emit)
				return checkGrouping(t, from, strings.ReplaceAll(query, "$1", input))
			})
		})
	}
}

// arrival is a row of a stream, or else a statement that moves its watermark or the clock.
type arrival struct{ row, statement string }

func drawArrivals(t *rapid.T, to source) []arrival {
	h := newHistory([]source{to})
	h.behind = 6
	arrivals := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) arrival {
		if pick(t, []bool{false, false, false, false, false, true}) {
			return arrival{statement: h.passTime(t)}
		}
		return arrival{row: h.row(t, to)}
	}), rapid.IntRange(1, 25).Draw(t, "least"), 40).Draw(t, "arrivals")
	return append(arrivals, arrival{statement: fmt.Sprintf("ADVANCE WATERMARK FOR %s TO %s", to.name, farFuture)})
}

func checkGrouping(t *rapid.T, from source, query string) (refusal error) {
	single, grouped := newSession(t, flowsql.Options{BatchSize: 1, Threads: 1}), newSession(t, drawOptions(t))
	for _, s := range []*session{single, grouped} {
		if refusal := s.offer(from.definition(), "DECLARE panes CURSOR FOR "+query); refusal != nil {
			return refusal
		}
	}
	arrivals := drawArrivals(t, from)
	want := single.panesOf(from, arrivals, func() bool { return true })
	got := grouped.panesOf(from, arrivals, func() bool { return pick(t, []bool{false, false, false, true}) })
	grouped.expect("from row by row, the output", got, want)
	return nil
}

// panesOf sends the arrivals, and returns every row emitted, with its op. The pane_index in each stands for its
// place among its window's. At each chance it asks cut whether to end the statement, and whether to fetch.
func (s *session) panesOf(to source, arrivals []arrival, cut func() bool) bag {
	var waiting, emitted []string
	live := bag{}
	for i, next := range arrivals {
		if next.row != "" {
			waiting = append(waiting, next.row)
		}
		if len(waiting) > 0 && (next.row == "" || cut()) {
			s.do(insert(to, waiting))
			waiting = nil
		}
		if next.row == "" {
			s.do(next.statement)
		}
		if len(waiting) == 0 && (i == len(arrivals)-1 || cut()) {
			emitted = append(emitted, s.fetch("panes", live).rows...)
		}
	}
	return bagOf(emitted)
}
