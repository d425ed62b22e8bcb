package flowsql

import (
	"fmt"
	"slices"

	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector/packed"
)

// commit commits a transaction together with what follows from it in every view, among which are now the fresh ones.
func (e *Engine) commit(txn *storage.Txn, on *clock, fresh []*view, notice func(*Error)) error {
	redefines, hasChanges := txn.Redefines(), txn.HasWrites()
	err := txn.Commit(storage.CommitOptions{Clock: on.now, Derive: func(commit *storage.Commit) error {
		if redefines {
			var last packed.Writer
			last.Uint(uint64(e.lastOID.Load()))
			commit.Note(lastOIDNote, last)
		}
		hasChanges = e.derive(commit, on, fresh, notice) || hasChanges
		return nil
	}})
	if redefines {
		e.enforceRights()
	}
	if e.rearmIfEarlier(); err == nil && hasChanges {
		e.announce()
	}
	return err
}

// commitDerived commits only what the clock and external streams have caused.
func (e *Engine) commitDerived() error { return e.commit(e.store.Begin(), &e.clock, nil, ignore) }

// derive adds the views' changes to a commit, and reports whether any view has run.
func (e *Engine) derive(commit *storage.Commit, on *clock, fresh []*view, notice func(*Error)) (hasRun bool) {
	if commit.EngineTime = commit.Now(); on != &e.clock {
		commit.EngineTime = e.clock.now()
	}
	e.counters.noteIn(commit)
	for _, v := range e.updateViews(commit, fresh) {
		hasRun = v.maintain(commit, slices.Contains(fresh, v)) || hasRun
		v.rejects.report(func(n *Error) {
			// psql does not show a notice's context.
			n.Message += fmt.Sprintf(" of %s %q", v.relation.Kind, v.name())
			notice(n)
		})
	}
	return hasRun
}

// announce tells the checkpoints and the sinks of a commit.
func (e *Engine) announce() {
	latest, isAwaited := e.store.Begin(), false
	for _, v := range e.currentViews() {
		if v.sink == nil {
			continue
		}
		if !e.store.IsDurable() {
			v.sink.release(latest)
		}
		_, end := latest.Extent(v.relation.Storage)
		isAwaited = isAwaited || end > v.sink.stable.Load()
	}
	e.checkpoints.request(isAwaited)
}

// updateViews adds the fresh views, stops those that the commit drops, and returns all the rest.
func (e *Engine) updateViews(commit *storage.Commit, fresh []*view) []*view {
	isDropped := func(v *view) bool { return !commit.Exists(v.relation.Storage) }
	if views := e.currentViews(); len(fresh) == 0 && !slices.ContainsFunc(views, isDropped) {
		return views
	}
	commit.Settle()
	for _, v := range fresh {
		commit.Note(planNote(v.relation.Storage), v.definition)
		v.definition = nil
	}
	e.install(fresh)
	views := slices.DeleteFunc(slices.Clone(e.currentViews()), func(v *view) bool {
		if isDropped(v) {
			v.drop()
			commit.Note(planNote(v.relation.Storage), nil)
			commit.Note(sinkNote(v.relation.Storage), nil)
		}
		return isDropped(v)
	})
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.views = views
	return views
}

// install makes views the engine's, each after those that it reads.
func (e *Engine) install(fresh []*view) {
	for _, v := range fresh {
		if e.register(v.query); !e.clock.isReplaying() {
			v.launch()
		}
	}
	var ordered []*view
	for waiting := slices.Concat(e.currentViews(), fresh); len(waiting) > 0; {
		next := slices.IndexFunc(waiting, func(v *view) bool {
			return !slices.ContainsFunc(waiting, func(other *view) bool { return slices.Contains(v.tables, other.relation.Storage) })
		})
		next = max(next, 0)
		ordered, waiting = append(ordered, waiting[next]), slices.Delete(waiting, next, next+1)
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.views = ordered
}
