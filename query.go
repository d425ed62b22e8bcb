package flowsql

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// maxBacklog is how many bytes of commits a continuous query's reader may be behind.
const maxBacklog = 256 << 20

// query is a running plan. It has no goroutine: its reader drives it, so a slow reader holds up
// nobody. The mutex lets others look at it, and bring it up to date.
type query struct {
	engine    *Engine
	id        int64
	text      string
	view      *view // Nil unless it keeps one current.
	root      *plan.Node
	tables    []storage.TableID
	clock     *clock
	startedAt int64
	wake      chan struct{} // Tells a waiting reader that another has changed something.
	rejects   rejectCounts
	rights    rights
	// onProgress, unless it is nil, is called after each step.
	onProgress func(rows, total int64)

	mutex        sync.Mutex
	flow         *exec.Flow            // Nil for a view that had ended before the engine was opened.
	driven       stepper               // The flow.
	subscription *storage.Subscription // Nil for a batch query.
	readsArrival bool                  // A watermark of its is the clock.
	rows         []*vector.Batch       // Computed, and not yet read.
	state        exec.State
	err          error
}

// stepper is the part of a flow that moves it. A test puts the stages of a runner in its place.
type stepper interface {
	Feed(commits []storage.Committed, now int64)
	HasBacklog() bool
	NextTimer() int64
	Step(context.Context) ([]*vector.Batch, exec.State, error)
	Pull(context.Context) ([]*vector.Batch, exec.State, error)
	Watermark() int64
	Close()
}

func (e *Engine) newQuery(root *plan.Node, text string, on *clock) *query {
	return &query{
		engine: e, id: e.lastQuery.Add(1), text: text, root: root, tables: exec.Tables(root),
		clock: on, startedAt: on.now(), wake: make(chan struct{}, 1), readsArrival: root.Contains(followsArrival),
	}
}

func (q *query) flowEnv(ctx *function.Context) exec.Env {
	options := q.engine.options
	return exec.Env{
		Pool: q.engine.pool, BatchSize: options.BatchSize, MemoryLimit: options.MemoryLimit, SpillDir: q.engine.store.SpillDir(),
		Context: new(*ctx), Reject: q.reject, Wake: func() { signal(q.wake) },
	}
}

func (q *query) start(env exec.Env, txn *storage.Txn) (err error) {
	if err = q.engine.failureAmong(q.tables); err != nil {
		return err
	}
	if start := q.engine.options.startQuery; start != nil {
		return start(q, env, txn)
	}
	q.flow, err = exec.Start(q.root, env, txn)
	q.driven = q.flow
	return err
}

// startContinuous starts from the latest commit and a preview, and subscribes to the commits that follow.
func (q *query) startContinuous(env exec.Env, backlog int, preview storage.Preview) error {
	env.Context.Now, env.Context.Sequence, env.Context.Session = q.clock.now(), nil, nil
	snapshot, subscription := q.engine.store.Subscribe(slices.DeleteFunc(slices.Clone(q.tables), preview.Has), backlog)
	defer snapshot.Rollback()
	if err := q.start(env, preview.Over(snapshot)); err != nil {
		subscription.Close()
		return err
	}
	q.subscription = subscription
	return nil
}

func followsArrival(node *plan.Node) bool {
	read, ok := node.Op.(*plan.Read)
	return ok && read.Relation.Storage != 0 && read.Relation.Watermark != nil && read.Relation.Watermark.Spec.Kind == window.Clock
}

// isEndless reports whether a query cannot end by itself.
func isEndless(root *plan.Node) bool {
	return root.Unbounded && !root.Contains(func(node *plan.Node) bool {
		_, isLimit := node.Op.(*plan.Limit)
		return isLimit
	})
}

func (e *Engine) register(q *query) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.queries = append(e.queries, q)
}

func (e *Engine) runningQueries() []*query {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return slices.Clone(e.queries)
}

// stop frees the query's state. A reader then gets the cause, or else the end.
func (q *query) stop(cause error) {
	q.mutex.Lock()
	q.end(cause)
	q.rows = nil
	q.mutex.Unlock()
	if signal(q.wake); q.subscription != nil || q.view != nil {
		q.engine.mutex.Lock()
		defer q.engine.mutex.Unlock()
		q.engine.queries = slices.DeleteFunc(q.engine.queries, func(other *query) bool { return other == q })
	}
}

// end is called with the mutex held.
func (q *query) end(cause error) {
	if q.state != exec.Done {
		q.state, q.err = exec.Done, cause
	}
	if q.flow != nil {
		q.driven.Close()
	}
	if q.subscription != nil {
		q.subscription.Close()
	}
}

// collect feeds the flow all that has been committed, and the time.
func (q *query) collect() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.collectLocked()
}

func (q *query) collectLocked() {
	if q.subscription == nil || q.state == exec.Done {
		return
	}
	var commits []storage.Committed
	var now int64
	var err error
	if q.readsArrival {
		commits, now, err = q.subscription.TakeAt(q.clock.now)
	} else {
		commits, err = q.subscription.Take()
		now = q.clock.now()
	}
	if err = cmp.Or(err, q.engine.failureAmong(q.tables)); err != nil {
		q.end(err)
		return
	}
	for i := 0; i < len(commits) && q.clock.isManual(); i++ {
		commits[i].Arrival = now // Their writers' clocks mean nothing here.
	}
	q.driven.Feed(commits, now)
	q.state = exec.Working
}

// step is called with the mutex held.
func (q *query) step(ctx context.Context) {
	if q.took(q.driven.Step(ctx)); q.onProgress != nil && q.state != exec.Done {
		q.onProgress(q.flow.Scanned())
	}
}

func (q *query) took(rows []*vector.Batch, state exec.State, err error) {
	if q.rows = append(q.rows, rows...); err != nil || state == exec.Done {
		q.end(err)
		return
	}
	q.state = state
}

// patience says what a reader does when a continuous query has no rows.
type patience struct {
	// waits takes new commits, and waits for more. Otherwise the rows end with what was last collected.
	waits   bool
	timeout <-chan time.Time
}

// next returns the query's next rows, or io.EOF.
func (q *query) next(ctx context.Context, p patience, notice func(*Error)) (*vector.Batch, error) {
	for {
		batch, timer, isIdle, err := q.poll(ctx, p.waits)
		q.reportRejected(notice)
		switch {
		case batch != nil || err != nil:
			return batch, err
		case !isIdle:
			continue
		case !p.waits:
			return nil, io.EOF
		}
		select {
		case <-q.subscription.Ready():
			q.collect()
		case <-q.wake:
		case <-q.clock.after(timer):
		case <-p.timeout:
			return nil, io.EOF
		case <-ctx.Done():
			return nil, sqlerr.From(context.Cause(ctx))
		}
	}
}

// poll does at most one step. It returns rows, or else whether there will be none before a commit or the timer.
func (q *query) poll(ctx context.Context, collects bool) (batch *vector.Batch, timer int64, isIdle bool, err error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	// Commits stay with the subscription until they can be used, so that its limit bounds the lag.
	if len(q.rows) == 0 && collects && (q.state == exec.Idle || !q.driven.HasBacklog()) {
		q.collectLocked()
	}
	if len(q.rows) == 0 && q.state == exec.Working {
		q.step(ctx)
	}
	switch {
	case len(q.rows) > 0:
		batch, q.rows[0], q.rows = q.rows[0], nil, q.rows[1:]
		if q.root.Op.(*plan.Write).ShowsOp {
			batch = withOp(batch)
		}
		return batch, 0, false, nil
	case q.state == exec.Done:
		return nil, 0, false, cmp.Or(q.err, io.EOF)
	}
	return nil, q.driven.NextTimer(), q.state == exec.Idle, nil
}

// catchUp has an unread query take the commits so far, so that its figures are current. It stops if its rows pile up.
func (q *query) catchUp() {
	const maxBatches = 1000
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.view != nil || len(q.rows) >= maxBatches {
		return
	}
	q.collectLocked()
	for isFirst := true; q.state == exec.Working && len(q.rows) < maxBatches && (isFirst || q.driven.HasBacklog() || q.driven.NextTimer() <= q.clock.now()); isFirst = false {
		q.step(context.Background())
	}
	signal(q.wake)
}
