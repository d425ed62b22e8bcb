package flowsql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/window"
)

// queryStats is a query's figures at one moment.
type queryStats struct {
	*query
	operators  []exec.OperatorStats
	partitions []exec.PartitionStats
	isDone     bool
	failure    error
	now        int64
	trouble    *Error // Why a system is being tried again.
	isStuck    bool
	waiting    int64 // Rows that a sink has yet to commit.
}

func (q *query) stats() queryStats {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	stats := queryStats{query: q, isDone: q.state == exec.Done, failure: q.err, now: q.clock.now()}
	if q.flow != nil {
		stats.operators, stats.partitions = q.flow.Operators(), q.flow.Partitions()
		stats.trouble = q.flow.Trouble()
	}
	if q.view != nil && q.view.sink != nil {
		trouble := q.view.sink.trouble.Load()
		stats.trouble, stats.isStuck, stats.waiting = cmp.Or(trouble, stats.trouble), trouble != nil && q.view.sink.isStuck.Load(), q.view.sink.waiting()
	}
	return stats
}

// queriesOf returns the continuous queries that a user may see.
func (e *Engine) queriesOf(reader catalog.Role) []*query {
	return slices.DeleteFunc(e.runningQueries(), func(q *query) bool { return !maySee(reader, q.user()) })
}

// currentStats returns the figures of those queries, as of all that has been committed.
func (e *Engine) currentStats(reader catalog.Role) []queryStats {
	var all []queryStats
	for _, q := range e.queriesOf(reader) {
		q.catchUp()
		all = append(all, q.stats())
	}
	return all
}

// lag returns how far a watermark is behind the clock, or nil if it is at either end of time.
func (s queryStats) lag(watermark int64) any {
	if watermark < -window.MaxEventTime || watermark > window.MaxEventTime {
		return nil
	}
	return datetime.Interval{Micros: s.now - watermark}
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

var troubledStates = map[bool]string{false: "retrying", true: "stuck"}

func (e *Engine) listQueries(reader catalog.Role, add func(...any)) {
	for _, s := range e.currentStats(reader) {
		var rowsIn, bytes int64
		for _, operator := range s.operators {
			if bytes += operator.StateBytes; operator.IsSource {
				rowsIn += operator.RowsOut
			}
		}
		kind, state, failure := "query", "running", ""
		if s.view != nil {
			kind = string(s.view.relation.Kind)
		}
		if s.failure != nil {
			state, failure = "failed", s.failure.Error()
		} else if s.trouble != nil {
			state, failure = troubledStates[s.isStuck], s.trouble.Error()
		} else if s.isDone && s.waiting == 0 {
			state = "ended"
		}
		result := exec.OperatorStats{Watermark: window.MaxTime}
		if len(s.operators) > 0 {
			result = s.operators[len(s.operators)-1]
		}
		var watermark any
		if len(s.partitions) > 0 {
			watermark = result.Watermark
		}
		late, aside := s.rejects.totals()
		add(s.id, s.name(), kind, s.text, state, s.startedAt, rowsIn, result.RowsOut, late, aside, bytes, watermark, s.lag(result.Watermark), orNull(failure), s.waiting)
	}
	for _, m := range e.mirrors.current() {
		state, failure := "running", ""
		if trouble := m.trouble.Load(); trouble != nil {
			state, failure = troubledStates[m.isStuck.Load()], trouble.Error()
		}
		if rows, none := m.rows.Load(), int64(0); reader.IsAdmin {
			add(m.id, m.relation.Name, string(m.relation.Kind), nil, state, m.startedAt, rows, rows, none, m.rejected.Load(), none, nil, nil, orNull(failure), none)
		}
	}
}

func (e *Engine) listOperators(reader catalog.Role, add func(...any)) {
	for _, s := range e.currentStats(reader) {
		for i, operator := range s.operators {
			name, details := planner.Describe(operator.Node)
			add(s.id, s.name(), int64(i+1), name, strings.Join(details, "; "), operator.RowsIn, operator.RowsOut,
				orNull(operator.Node.State), operator.StateBytes, operator.Watermark, s.lag(operator.Watermark))
		}
	}
}

func (e *Engine) listWatermarks(reader catalog.Role, add func(...any)) {
	for _, s := range e.currentStats(reader) {
		least := int64(window.MaxTime)
		for _, p := range s.partitions {
			if !p.IsIdle && !p.IsEnded {
				least = min(least, p.Watermark)
			}
		}
		for _, p := range s.partitions {
			if p.IsEnded {
				p.Watermark = window.MaxTime
			}
			add(s.id, s.name(), p.Relation, p.Name, p.Watermark, s.lag(p.Watermark), p.IsIdle, p.Watermark == least && !p.IsIdle && !p.IsEnded)
		}
	}
}

func (e *Engine) listRejectedRows(reader catalog.Role, add func(...any)) {
	for _, q := range e.queriesOf(reader) {
		q.catchUp()
	}
	for _, row := range e.rejected.all() {
		if !maySee(reader, row.user) {
			continue
		}
		var id any
		if row.queryID != 0 {
			id = row.queryID
		}
		add(id, row.query, row.at, row.isLate, string(row.Cause.Code), row.Cause.Message, orNull(row.Cause.Where), row.Row)
	}
}
