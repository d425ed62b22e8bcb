package flowsql

import (
	"slices"
	"sync"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// keptRejections is how many rows flowsql.rejected_rows has.
const keptRejections = 1000

// rejectedRows is the most recent rows that any query has left out.
type rejectedRows struct {
	mutex sync.Mutex
	rows  []rejectedRow
}

type rejectedRow struct {
	connector.Rejection
	queryID int64
	user    catalog.OID // Who may see it, besides admins.
	query   string
	at      int64
	isLate  bool
}

func (r *rejectedRows) add(queryID int64, user catalog.OID, query string, at int64, rejected exec.Rejected) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, row := range rejected.Sample {
		r.rows = append(r.rows, rejectedRow{row, queryID, user, query, at, rejected.Reason != exec.BadRow})
	}
	r.rows = r.rows[max(len(r.rows)-keptRejections, 0):]
}

func (r *rejectedRows) all() []rejectedRow {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.rows)
}

// rejectCounts is the rows that one query has left out.
type rejectCounts struct {
	mutex    sync.Mutex
	byReason [exec.LateRevision + 1]rejectCount
}

type rejectCount struct {
	total, unreported int64
	last              *Error
}

func (q *query) reject(rejected exec.Rejected) {
	q.engine.rejected.add(q.id, q.witness(), q.name(), q.clock.now(), rejected)
	q.rejects.mutex.Lock()
	defer q.rejects.mutex.Unlock()
	count := &q.rejects.byReason[rejected.Reason]
	count.total, count.unreported = count.total+int64(rejected.Rows), count.unreported+int64(rejected.Rows)
	count.last = rejected.Sample[len(rejected.Sample)-1].Cause
}

// name returns a view's name, or else the query's text.
func (q *query) name() string {
	if q.view != nil {
		return q.view.name()
	}
	return q.text
}

func (r *rejectCounts) totals() (late, aside int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.byReason[exec.LateRow].total, r.byReason[exec.BadRow].total
}

func (r *rejectCounts) each() (totals []int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, count := range r.byReason {
		totals = append(totals, count.total)
	}
	return totals
}

// report gives a notice of the rows left out since the last.
func (r *rejectCounts) report(notice func(*Error)) {
	r.mutex.Lock()
	counts := r.byReason
	for i := range r.byReason {
		r.byReason[i].unreported = 0
	}
	r.mutex.Unlock()
	const see = "flowsql.rejected_rows has the most recent."
	counts[exec.LateRow].report(notice, "came too late and", "A longer watermark delay would take such rows, and for windows and joins so would ALLOWED LATENESS. "+see)
	counts[exec.LateRevision].report(notice, "changed too late and", "A closed window is not revised. ALLOWED LATENESS keeps it open longer. "+see)
	counts[exec.BadRow].report(notice, "could not be used and", see)
}

func (c rejectCount) report(notice func(*Error), why, hint string) {
	if c.unreported == 0 {
		return
	}
	message := sqlerr.New(sqlerr.SuccessfulCompletion, "%d rows %s were left out", c.unreported, why)
	if c.unreported == 1 {
		message = sqlerr.New(sqlerr.SuccessfulCompletion, "1 row %s was left out", why)
	}
	message.Where = c.last.Where
	notice(message.WithDetail("The last: %s.", c.last.Message).WithHint("%s", hint))
}
