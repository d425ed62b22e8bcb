package flowsql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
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
	unread     int64 // Rows that its reader has yet to take.
	backlog    int64 // Bytes of commits that it has yet to take.
	isPaused   bool  // Its external streams wait for its sink.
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
		stats.isPaused = !stats.isDone && !q.view.sink.hasRoom() && q.root.Contains(q.view.isPulled)
	}
	if q.subscription != nil && q.view == nil {
		for _, batch := range q.rows {
			stats.unread += int64(batch.Rows)
		}
		stats.backlog = int64(q.subscription.Backlog())
	}
	return stats
}

// queriesOf returns the continuous queries that an observer may see and has asked for.
func (e *Engine) queriesOf(o observer) []*query {
	queries := slices.DeleteFunc(e.runningQueries(), func(q *query) bool { return !maySee(o.Role, q.user()) || o.only != 0 && q.id != o.only })
	for i := 0; i < len(queries) && !o.isPassive; i++ {
		queries[i].catchUp()
	}
	return queries
}

func (e *Engine) currentStats(o observer) []queryStats {
	var all []queryStats
	for _, q := range e.queriesOf(o) {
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

func (e *Engine) listQueries(reader observer, add func(...any)) {
	for _, s := range e.currentStats(reader) {
		var rowsIn, bytes int64
		for _, operator := range s.operators {
			if bytes += operator.StateBytes; operator.IsSource {
				rowsIn += operator.RowsOut
			}
		}
		kind, schema, state, failure := "query", "", "running", ""
		if s.view != nil {
			kind, schema = string(s.view.relation.Kind), s.view.relation.Schema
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
		add(s.id, s.name(), kind, s.text, state, s.startedAt, rowsIn, result.RowsOut, late, aside, bytes, watermark, s.lag(result.Watermark), orNull(failure), s.waiting,
			orNull(schema), s.unread, s.backlog, s.isPaused)
	}
	for _, m := range e.mirrors.current() {
		state, failure := "running", ""
		if trouble := m.trouble.Load(); trouble != nil {
			state, failure = troubledStates[m.isStuck.Load()], trouble.Error()
		}
		if rows, none := m.rows.Load(), int64(0); reader.IsAdmin {
			add(m.id, m.relation.Name, string(m.relation.Kind), nil, state, m.startedAt, rows, rows, none, m.rejected.Load(), none, nil, nil, orNull(failure), none,
				m.relation.Schema, none, none, false)
		}
	}
}

func (e *Engine) listOperators(reader observer, add func(...any)) {
	for _, s := range e.currentStats(reader) {
		for i, operator := range s.operators {
			name, details := planner.Describe(operator.Node)
			inputs := make([]int64, len(operator.Inputs))
			for port, input := range operator.Inputs {
				inputs[port] = int64(input + 1)
			}
			add(s.id, s.name(), int64(i+1), name, strings.Join(details, "; "), operator.RowsIn, operator.RowsOut,
				orNull(operator.Node.State), operator.StateBytes, operator.Watermark, s.lag(operator.Watermark), inputs, int64(operator.Stage+1), details)
		}
	}
}

func (e *Engine) listWatermarks(reader observer, add func(...any)) {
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

func (e *Engine) listRejectedRows(reader observer, add func(...any)) {
	e.queriesOf(reader) // They may have rows yet to reject.
	for _, row := range e.rejected.all() {
		if !maySee(reader.Role, row.user) {
			continue
		}
		var id any
		if row.queryID != 0 {
			id = row.queryID
		}
		add(id, row.query, row.at, row.isLate, string(row.Cause.Code), row.Cause.Message, orNull(row.Cause.Where), row.Row)
	}
}

func (e *Engine) listRelations(reader observer, add func(...any)) {
	for _, r := range e.committed().Relations() {
		if r.Kind == catalog.Index || r.Kind == catalog.Sequence || r.Kind == catalog.Function || r.IsTemporary() || r.Held(reader.Role) == 0 && !r.Access.IsOwnedBy(reader.Role) {
			continue
		}
		types := make([]string, len(r.Columns))
		for i, column := range r.Columns {
			types[i] = column.Type.String()
		}
		var connector, eventTime string
		if r.IsExternal() || r.Sink != nil {
			connector = cmp.Or(r.Options["connector"], "file")
		}
		if r.Watermark != nil {
			eventTime = r.Columns[r.Watermark.Column].Name
		}
		add(r.Schema, r.Name, string(r.Kind), orNull(connector), r.ColumnNames(), types, orNull(eventTime))
	}
}

// Health returns why the engine can no longer commit, or nil: it is closed, or its data directory is frozen.
func (e *Engine) Health() error { return cmp.Or(e.checkOpen(), e.store.Err()) }

// QueryID returns the id under which flowsql.queries has a continuous query, or else zero.
func (r *Result) QueryID() int64 {
	if !r.Continuous || r.query == nil {
		return 0
	}
	return r.query.id
}

// HasOp reports whether the first column is a continuous query's op, which is always + unless it Retracts.
func (r *Result) HasOp() bool { return r.query != nil && r.query.root.Op.(*plan.Write).ShowsOp }

// SortKey orders a result by one of its Columns.
type SortKey struct {
	Column int
	vector.Order
}

// Order returns how a result that Retracts is sorted once its changes are applied, up to the first key that it does not show.
func (r *Result) Order() (keys []SortKey) {
	if !r.Retracts {
		return nil
	}
	write, node := r.query.root.Op.(*plan.Write), r.query.root
	for len(node.Inputs) == 1 {
		node = node.Inputs[0]
		if top, ok := node.Op.(*plan.TopN); ok && len(top.Partition) == 0 {
			for _, key := range top.Keys {
				column := slices.IndexFunc(write.Values, key.Expr.Equal)
				if column < 0 {
					break
				}
				keys = append(keys, SortKey{Column: 1 + column, Order: key.Order})
			}
			break
		}
	}
	return keys
}
