package flowsql

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage"
)

// DefaultCheckpointInterval is about how much work a restart after a crash repeats.
const DefaultCheckpointInterval = 10 * time.Second

// rowsPerPiece bounds how long a checkpoint keeps a view from its commits at a time.
const rowsPerPiece = 1 << 14

// checkpointer takes a durable engine's checkpoints. An engine in which nothing changes takes none.
type checkpointer struct {
	engine *Engine
	mutex  sync.Mutex // Held for a whole checkpoint.
	// pulling is shared by the steps that run between commits, and keeps them out of the end of a checkpoint.
	pulling sync.RWMutex
	// changed asks for one within the interval, and awaited as soon as is cheap, since a sink's rows wait for it.
	changed, awaited chan struct{}
}

func (k *checkpointer) request(isAwaited bool) {
	if signal(k.changed); isAwaited {
		signal(k.awaited)
	}
}

func (k *checkpointer) run(ctx context.Context) {
	const shortestRest = 100 * time.Millisecond
	interval, rested := k.engine.options.CheckpointInterval, time.After(0)
	for receive(ctx, k.changed) {
		select {
		case <-time.After(interval):
		case <-k.awaited:
			receive(ctx, rested)
		case <-ctx.Done():
		}
		started := time.Now()
		if ctx.Err() != nil || k.take() != nil {
			return // The directory is frozen, which every write now reports.
		}
		rested = time.After(min(max(4*time.Since(started), shortestRest), interval))
	}
}

// receive reports whether a value came before the context's end.
func receive[T any](ctx context.Context, from <-chan T) bool {
	select {
	case <-from:
		return true
	case <-ctx.Done():
		return false
	}
}

// take saves the views' state while they run, a piece at a time, and then the little that has changed since, between two commits.
func (k *checkpointer) take() error {
	e := k.engine
	if !e.store.IsDurable() {
		return nil
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, requests := range []chan struct{}{k.changed, k.awaited} {
		select {
		case <-requests:
		default:
		}
	}
	saved, mayFreeMore, err := k.save()
	if err != nil {
		e.store.Freeze(err) // Marks of changed state have been cleared, so no later checkpoint would be whole.
		return err
	}
	e.rearmIfEarlier()
	for _, v := range e.currentViews() {
		if v.sink != nil {
			v.sink.release(saved)
		}
	}
	if reclaim := e.store.Reclaimer(); reclaim != nil {
		e.background(func(ctx context.Context) { _ = reclaim(ctx) }) // A failure freezes the directory.
	}
	if mayFreeMore {
		k.request(false)
	}
	return nil
}

func (k *checkpointer) save() (saved *storage.Txn, mayFreeMore bool, err error) {
	defer sqlerr.Recover(&err)
	e := k.engine
	var begun []*view
	for _, v := range e.currentViews() {
		hasBegun, err := v.saveAhead()
		if err != nil {
			return nil, false, err
		} else if hasBegun {
			begun = append(begun, v)
		}
	}
	k.pulling.Lock()
	resume := sync.OnceFunc(k.pulling.Unlock)
	defer resume()
	return e.store.Checkpoint(e.clock.now, func(last *storage.Checkpoint) error {
		defer resume()
		e.derive(last.Commit, &e.clock, nil, ignore)
		for _, v := range e.currentViews() {
			v.saveLast(last, slices.Contains(begun, v))
		}
		return nil
	})
}

func ignore(*Error) {}

// saveAhead begins the view's checkpoint, and saves about as much as had changed by then.
func (v *view) saveAhead() (hasBegun bool, err error) {
	for budget := 1; budget > 0 && err == nil; hasBegun = true {
		piece, left, restarts, ok := v.nextPiece(!hasBegun)
		if !ok {
			break
		}
		if budget = min(budget-rowsPerPiece, left); !hasBegun {
			budget = left
		}
		err = v.engine.store.SaveState(v.relation.Storage, piece, restarts)
	}
	return hasBegun, err
}

func (v *view) nextPiece(begins bool) (piece []byte, left int, restarts, ok bool) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.state == exec.Done || !v.flow.CanCheckpoint() {
		return nil, 0, false, false
	}
	restarts = begins && v.flow.BeginCheckpoint()
	piece, left = v.flow.SaveChanges(rowsPerPiece)
	return piece, left, restarts, true
}

// saveLast saves the rest of the view's state. The checkpoint's commit has left it idle, with no rows in hand.
func (v *view) saveLast(last *storage.Checkpoint, hasBegun bool) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.state == exec.Done {
		last.SaveState(v.relation.Storage, v.encodeProgress(nil), nil, true)
		return
	}
	restarts := !hasBegun && v.flow.BeginCheckpoint()
	var pieces [][]byte
	for left := 1; left > 0; {
		var piece []byte
		piece, left = v.flow.SaveChanges(rowsPerPiece)
		pieces = append(pieces, piece)
	}
	last.SaveState(v.relation.Storage, v.encodeProgress(v.flow.SaveHead()), pieces, restarts)
}
