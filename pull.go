package flowsql

import (
	"context"

	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/planner/plan"
)

// isPulled reports whether a node reads an external stream that the view takes in the background, and not when it is made.
// A materialized view is whole once its statement returns, if that can be. A sink goes at the pace of its system.
func (v *view) isPulled(node *plan.Node) bool {
	read, ok := node.Op.(*plan.Read)
	return ok && read.Relation.Source != nil && read.Follow && !read.Preload && (node.Unbounded || v.sink != nil)
}

// pull reads the view's external streams until they end. Each step runs beside the writers, and then commits what it gave.
func (v *view) pull(ctx context.Context) {
	for ctx.Err() == nil {
		state := exec.Idle
		if v.sink == nil || v.sink.hasRoom() {
			state = v.pullOnce()
		} else {
			signal(v.held)
		}
		if v.hasNews.Load() && v.engine.commitDerived() != nil || state == exec.Done {
			return
		}
		if state == exec.Idle {
			select {
			case <-v.wake:
			case <-ctx.Done():
			}
		}
	}
}

func (v *view) pullOnce() exec.State {
	// Only a commit may move the clock of a view whose watermark it is, or a row might be stamped behind it.
	if v.readsArrival && v.engine.touch(v) != nil {
		return exec.Done
	}
	v.engine.checkpoints.pulling.RLock()
	defer v.engine.checkpoints.pulling.RUnlock()
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.state == exec.Done {
		return exec.Done
	}
	if !v.readsArrival {
		v.driven.Feed(nil, v.clock.now())
	}
	// Cancelling a step would leave its state in no shape for the last checkpoint.
	if v.took(v.driven.Pull(context.Background())); v.state != exec.Idle || len(v.rows) > 0 {
		v.hasNews.Store(true)
	}
	return v.state
}

func (e *Engine) touch(v *view) error {
	v.hasNews.Store(true)
	return e.commitDerived()
}
