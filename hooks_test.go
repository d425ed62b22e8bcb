package flowsql

import (
	"context"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/storage/disk"
)

// This file is what the tests of recovery and of stages need of the engine's insides.

// On returns the options for a data directory on a file system. The clock goes on from that of an earlier engine, if it was set by hand.
func (o Options) On(files disk.FS, earlier *Engine) Options {
	if o.DataDir, o.fileSystem = "/data", files; earlier != nil {
		o.manualTime = earlier.clock.manual.Load()
	}
	return o
}

// Stepper is what moves a query.
type Stepper = stepper

// Staged returns the options of an engine whose queries start runs, unless it returns nil. It calls show with the flow whose figures are the query's.
func (o Options) Staged(start func(job Job, env exec.Env, txn *storage.Txn, system []*catalog.Relation, show func(*exec.Flow)) (Stepper, error)) Options {
	o.startQuery = func(q *query, env exec.Env, txn *storage.Txn) (err error) {
		q.driven, err = start(Job{Plan: q.root, Context: env.Context, SkipsHistory: env.SkipsHistory}, env, txn, q.engine.system, func(f *exec.Flow) { q.flow = f })
		if q.driven == nil && err == nil {
			q.flow, err = exec.Start(q.root, env, txn)
			q.driven = q.flow
		}
		return err
	}
	return o
}

// Abandon ends the engine without a last checkpoint. It calls crash once no sink can write, and before the directory is closed.
func (e *Engine) Abandon(crash func()) {
	e.mutex.Lock()
	e.end()
	e.mutex.Unlock()
	e.goroutines.Wait()
	crash()
	_ = e.stop() // Only what crash has seen matters.
}

// RetrySinks has each sink that is behind try again now, as it would after its backoff.
func (e *Engine) RetrySinks(ctx context.Context) {
	for _, v := range e.currentViews() {
		if v.sink != nil {
			_ = v.sink.flush(ctx) // Its files show what came of it.
		}
	}
}

// OnlyConn returns the engine's one connection, and has ADVANCE CLOCK on it move the engine's clock.
func (e *Engine) OnlyConn() *Conn {
	for _, c := range e.conns {
		c.options.SharesClock = true
		return c
	}
	return nil
}

// CanMove reports whether the connection holds nothing but what TakeOver carries to another engine.
func (c *Conn) CanMove() bool {
	isTemporary := func(s *catalog.Schema) bool { return strings.HasPrefix(s.Name, catalog.TemporaryAlias+"_") }
	return c.txn == nil && len(c.cursors)+len(c.prepared) == 0 && !slices.ContainsFunc(c.engine.committed().Schemas(), isTemporary)
}

// TakeOver gives the connection what another has kept in memory: its settings, its last values of sequences, and its engine's rejected rows.
func (c *Conn) TakeOver(old *Conn) {
	c.connSettings, c.sequences = old.connSettings, old.sequences
	c.engine.rejected.mutex.Lock()
	defer c.engine.rejected.mutex.Unlock()
	c.engine.rejected.rows = old.engine.rejected.all()
}
