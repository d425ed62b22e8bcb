package flowsql

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/window"
)

// view keeps a materialized view current. It is filled from a snapshot while writers go on, and
// catches up with them in the commit that creates it. From then on it runs within every commit
// that it reads, so a snapshot has all views at one commit.
type view struct {
	*query
	relation  *catalog.Relation
	published int64                 // The watermark that its readers have.
	timer     atomic.Int64          // When the clock alone next gives it work.
	failure   atomic.Pointer[Error] // What its readers get once its query has failed.
}

func (v *view) name() string { return v.relation.Name }

// startViews fills the materialized views that the transaction has made or renewed.
func (c *Conn) startViews(ctx context.Context, env *bind.Env) error {
	var fresh []*catalog.Relation
	for _, relation := range env.Catalog.Relations() {
		if relation.Kind == catalog.MaterializedView && !c.txn.hasStarted(relation) && c.engine.viewOf(relation.Storage) == nil {
			fresh = append(fresh, relation)
		}
	}
	for _, relation := range fresh {
		v, err := c.startView(ctx, env, relation)
		if err != nil {
			return err
		}
		c.txn.views = append(c.txn.views, v)
		v.rejects.report(func(n *Error) { c.notice(c.aboutView(n)) })
	}
	return nil
}

func (c *Conn) startView(ctx context.Context, env *bind.Env, relation *catalog.Relation) (*view, error) {
	e, env := c.engine, new(*env)
	env.Needs = new([]catalog.Need)
	root, _, err := planner.View(env, relation)
	if err != nil {
		return nil, err
	}
	v := &view{query: e.newQuery(root, relation.Query.Syntax.SQL(), &e.clock), relation: relation, published: window.MinTime}
	v.view = v
	v.restOn(env)
	flowEnv := v.flowEnv(relation.Query.Context(env.Context))
	flowEnv.SkipsErrors, flowEnv.StateTTL = relation.Policy.SkipErrors, relation.Policy.StateTTL
	if err := v.startContinuous(flowEnv, 0); err != nil {
		return nil, err
	}
	// One whose owner has lost a right must not stand in the way of a change to what it reads.
	if v.enforce(env.Catalog); v.failure.Load() != nil {
		return v, nil
	}
	// It is filled from the latest commit. An admin may rely on grants that its own transaction has yet to commit.
	if latest := e.committed(); !latest.RoleByOID(c.login.OID).IsAdmin {
		if err := latest.CheckNeeds(env.Catalog.User, v.rights.needs); err != nil {
			v.stop(nil)
			return nil, err
		}
	}
	v.drain(ctx)
	// The commit holds up writers, so it should have little left to catch up with.
	v.collect()
	if v.drain(ctx); v.err != nil {
		v.stop(nil)
		return nil, v.err
	}
	return v, nil
}

func (v *view) drain(ctx context.Context) {
	for v.state == exec.Working {
		v.step(ctx)
	}
}

func (e *Engine) currentViews() []*view {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.views
}

func (e *Engine) viewOf(id storage.TableID) *view {
	for _, v := range e.currentViews() {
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

// commit commits a transaction together with what follows from it in every view, among which are now the fresh ones.
func (e *Engine) commit(txn *storage.Txn, on *clock, fresh []*view, notice func(*Error)) error {
	redefines := txn.Version() != e.store.Begin().Version()
	err := txn.Commit(storage.CommitOptions{Clock: on.now, Derive: func(commit *storage.Commit) error {
		now := e.clock.now()
		for _, v := range e.updateViews(commit, fresh) {
			v.maintain(commit, now, slices.Contains(fresh, v))
			v.rejects.report(func(n *Error) { notice(n.In("materialized view %q", v.name())) })
		}
		return nil
	}})
	if redefines {
		e.enforceRights()
	}
	if e.nextAlarm() < e.alarm.Load() {
		signal(e.rearm)
	}
	return err
}

// updateViews adds the fresh views, stops those that the commit drops, and returns all the rest.
func (e *Engine) updateViews(commit *storage.Commit, fresh []*view) []*view {
	isDropped := func(v *view) bool { return !commit.Exists(v.relation.Storage) }
	views := e.currentViews()
	if len(fresh) == 0 && !slices.ContainsFunc(views, isDropped) {
		return views
	}
	for _, v := range fresh {
		e.register(v.query)
	}
	var waiting, ordered []*view
	for _, v := range slices.Concat(views, fresh) {
		if isDropped(v) {
			v.stop(nil)
		} else {
			waiting = append(waiting, v)
		}
	}
	for len(waiting) > 0 {
		next := slices.IndexFunc(waiting, func(v *view) bool {
			return !slices.ContainsFunc(waiting, func(other *view) bool { return slices.Contains(v.tables, other.relation.Storage) })
		})
		next = max(next, 0)
		ordered, waiting = append(ordered, waiting[next]), slices.Delete(waiting, next, next+1)
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.views = ordered
	return ordered
}

// maintain adds to a commit what follows from it in the view. It never fails the commit.
func (v *view) maintain(commit *storage.Commit, now int64, isFresh bool) {
	var changes map[storage.TableID][]storage.Change
	for _, id := range v.tables {
		if list := commit.Changes(id); list != nil {
			if changes == nil {
				changes = map[storage.TableID][]storage.Change{}
			}
			changes[id] = list
		}
	}
	upstream := v.engine.failureAmong(v.tables)
	if v.failure.Load() != nil || changes == nil && !isFresh && upstream == nil && v.timer.Load() > now {
		return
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
		v.flow.Feed(commits, now)
		v.state = exec.Working
	}
	if v.drain(context.Background()); upstream != nil {
		v.err = upstream
	}
	v.publish(commit, now)
}

// publish moves the rows that the view's query has given into the commit.
func (v *view) publish(commit *storage.Commit, now int64) {
	for i := 0; i < len(v.rows) && v.err == nil; i++ {
		v.err = commit.Apply(v.relation.Storage, v.rows[i])
	}
	if v.rows = nil; v.err != nil {
		v.fail()
		return
	}
	timer := v.flow.NextTimer()
	if v.relation.Watermark != nil {
		if watermark := v.flow.Watermark(); watermark > v.published {
			v.published = watermark
			commit.AdvanceWatermark(v.relation.Storage, watermark)
		}
		// Its readers may be waiting for a watermark that only the clock will bring.
		const heartbeat = 250_000
		if v.flow.FollowsClock() && v.clock.isManual() {
			timer = min(timer, now+1)
		} else if v.flow.FollowsClock() {
			timer = min(timer, now+heartbeat)
		}
	}
	v.timer.Store(timer)
}

func (v *view) fail() {
	v.end(v.err)
	v.timer.Store(window.MaxTime)
	cause := sqlerr.From(v.err)
	v.failure.Store(sqlerr.New(cause.Code, "materialized view %q has failed: %s", v.name(), cause.Message).
		WithHint("Remove the cause and REFRESH it, or use CREATE OR REPLACE MATERIALIZED VIEW. WITH (on_error = 'skip') sets such rows aside."))
	for _, q := range v.engine.runningQueries() {
		signal(q.wake)
	}
}
