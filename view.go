package flowsql

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// view keeps a materialized view, or the outbox of a sink, current. It is filled from a snapshot while
// writers go on, and catches up with them in the commit that creates it. From then on it runs within
// every commit that it reads, so a snapshot has all views at one commit.
type view struct {
	*query
	relation   *catalog.Relation
	sink       *sink                 // Nil for a materialized view.
	definition []byte                // What the commit that creates it stores.
	preview    storage.Preview       // What it has seen of that commit beforehand.
	published  int64                 // The watermark that its readers have.
	timer      atomic.Int64          // When the clock alone next gives it work.
	hasNews    atomic.Bool           // The next commit must run it, whatever that changes.
	hasEnded   atomic.Bool           // Its last rows have been committed.
	failure    atomic.Pointer[Error] // What its readers get once its query has failed.

	lifetime context.Context // That of its goroutines.
	cancel   context.CancelFunc
	pulled   chan struct{} // Closed once it has no external stream left to read.
	held     chan struct{} // Has a value when those streams have had to wait for its sink.
}

func (v *view) name() string { return v.relation.Name }

// launch starts what the view does between commits.
func (v *view) launch() {
	if v.root.Contains(v.isPulled) {
		v.engine.background(func(context.Context) { defer close(v.pulled); v.pull(v.lifetime) })
	} else {
		close(v.pulled)
	}
	if v.sink != nil {
		v.engine.background(func(context.Context) { v.sink.run(v.lifetime) })
	}
}

func (v *view) drop() {
	v.cancel()
	v.stop(nil)
}

func (e *Engine) currentViews() []*view {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.views
}

func (e *Engine) viewOf(id storage.TableID) *view { return viewAmong(e.currentViews(), id) }

func viewAmong(views []*view, id storage.TableID) *view {
	for _, v := range views {
		if v.relation.Storage == id {
			return v
		}
	}
	return nil
}

// failureAmong returns the error of a failed view among the tables, or nil.
func (e *Engine) failureAmong(ids []storage.TableID) error {
	for _, v := range e.currentViews() {
		if failure := v.failure.Load(); failure != nil && slices.Contains(ids, v.relation.Storage) {
			return failure
		}
	}
	return nil
}

// maintain adds to a commit what follows from it in the view, and reports whether anything might. It never fails the commit.
func (v *view) maintain(commit *storage.Commit, isFresh bool) bool {
	var changes map[storage.TableID][]storage.Change
	for _, id := range v.tables {
		if list := commit.ChangesAfter(v.preview, id); list != nil {
			if changes == nil {
				changes = map[storage.TableID][]storage.Change{}
			}
			changes[id] = list
		}
	}
	v.preview = storage.Preview{}
	now, upstream := commit.EngineTime, v.engine.failureAmong(v.tables)
	if hasNews := v.hasNews.Swap(false); v.failure.Load() != nil || changes == nil && !isFresh && !hasNews && upstream == nil && v.timer.Load() > now {
		return false
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	var commits []storage.Committed
	if isFresh {
		commits, _ = v.subscription.Take() // It has no limit, and a dropped input drops the view.
		v.subscription.Close()
	}
	if changes != nil {
		commits = append(commits, storage.Committed{Tables: changes, Arrival: commit.Now()})
	}
	if v.state != exec.Done {
		for i := 0; i < len(commits) && v.clock.isManual(); i++ {
			commits[i].Arrival = now
		}
		v.driven.Feed(commits, now)
		v.state = exec.Working
	}
	for v.state == exec.Working && v.err == nil {
		if v.step(context.Background()); v.err == nil {
			v.err = v.moveRows(commit)
		}
	}
	if upstream != nil {
		v.err = upstream
	}
	v.publish(commit, now)
	return true
}

// destination is a commit, or the transaction that makes the view.
type destination interface {
	Apply(storage.TableID, *vector.Batch) error
	AdvanceWatermark(storage.TableID, int64)
}

// moveRows hands on the rows that the view's query has given.
func (v *view) moveRows(to destination) (err error) {
	for i := 0; i < len(v.rows) && err == nil; i++ {
		if v.sink != nil {
			v.rows[i] = withWeights(v.rows[i])
		}
		err = to.Apply(v.relation.Storage, v.rows[i])
	}
	v.rows = nil
	return err
}

func (v *view) moveWatermark(to destination) {
	if v.relation.Watermark == nil {
		return
	}
	if watermark := v.driven.Watermark(); watermark > v.published {
		v.published = watermark
		to.AdvanceWatermark(v.relation.Storage, watermark)
	}
}

// publish completes the view's part of a commit.
func (v *view) publish(commit *storage.Commit, now int64) {
	if v.err == nil {
		v.err = v.moveRows(commit)
	}
	if limit := v.engine.options.MemoryLimit; v.sink != nil && v.err == nil && limit > 0 && v.sink.trouble.Load() != nil && !v.engine.store.IsDurable() && v.sink.backlog() > max(limit, 2*outboxRoom) {
		v.err = sqlerr.New(sqlerr.OutOfMemory, "the rows that wait for it have outgrown the memory limit; with --data they would wait on disk")
	}
	if v.err != nil {
		// In a frozen directory the commit fails too, which leaves the view's rows right.
		if v.engine.store.Err() == nil {
			v.fail()
		}
		return
	}
	if v.flow == nil {
		v.timer.Store(window.MaxTime)
		return
	}
	timer := v.driven.NextTimer()
	if v.moveWatermark(commit); v.relation.Watermark != nil {
		// Its readers may be waiting for a watermark that only the clock will bring.
		const heartbeat = 250_000
		if v.flow.FollowsClock() && v.clock.isManual() {
			timer = min(timer, now+1)
		} else if v.flow.FollowsClock() {
			timer = min(timer, now+heartbeat)
		}
	}
	v.timer.Store(timer)
	v.hasEnded.Store(v.state == exec.Done)
}

// abort fails the view from outside a commit.
func (v *view) abort(cause error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.failure.Load() == nil {
		v.err = cause
		v.fail()
	}
}

func (e *Engine) reportTrouble(trouble *Error) {
	if e.options.OnTrouble != nil {
		e.options.OnTrouble(trouble)
	}
}

func (v *view) fail() {
	v.end(v.err)
	v.rows = nil
	v.timer.Store(window.MaxTime)
	v.hasEnded.Store(true)
	cause := sqlerr.From(v.err)
	if cause.Where != "" { // Only a message is stored, and shown in flowsql.queries.
		cause = sqlerr.New(cause.Code, "%s: %s", cause.Where, cause.Message)
		v.err = cause
	}
	hint := "Remove the cause and REFRESH it, or replace it. To set such rows aside, use ALTER ... SET (on_error = 'skip'): " +
		"on the stream for a row that cannot be read, and otherwise on the view."
	if v.sink != nil {
		hint = "Drop the sink, or replace it, which writes its rows again. WITH (on_error = 'skip') sets such rows aside."
	}
	v.failure.Store(sqlerr.New(cause.Code, "%s %q has failed: %s", v.relation.Kind, v.name(), cause.Message).WithHint("%s", hint))
	v.engine.reportTrouble(v.failure.Load())
	for _, q := range v.engine.runningQueries() {
		signal(q.wake)
	}
}
