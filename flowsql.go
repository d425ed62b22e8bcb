// Package flowsql is a streaming SQL engine, to embed in a Go program.
//
// [Open] starts an [Engine], in memory or on a data directory. [Engine.Exec], [Engine.Query], [Engine.Subscribe] and
// [Engine.Append] are all that most programs need, and package sqldriver puts database/sql on top. [Engine.Connect] gives a
// [Conn], for transactions and settings. Its Parse, Prepare and Execute are the level at which a server works.
// The Register functions add functions, formats and connectors.
//
// An Engine is safe for concurrent use. A Conn, with its Rows and Results, belongs to one goroutine at
// a time; another stops its statement by cancelling the context. Batches are immutable, and may be kept.
package flowsql

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/password"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/storage/disk"
	"github.com/flowsql/flowsql/vector"
)

// Error is the type of every error and notice.
type Error = sqlerr.Error

// Options configure an Engine. The zero value gives the defaults.
type Options struct {
	Threads     int   // By default, one for each core.
	BatchSize   int   // Rows in a batch. Results do not depend on it.
	MemoryLimit int64 // Bytes of state that a query may take; beyond it, it spills or fails. Zero is no limit.
	// Password is that of the admin, flowsql. With one, a server authenticates every client.
	Password string

	// DataDir is where the database is kept. It is made if need be. Without one, all is in memory.
	DataDir string
	// CheckpointInterval is the longest time from a write to the next checkpoint. By default it is DefaultCheckpointInterval.
	CheckpointInterval time.Duration
	// Files is which files the Engine's own methods may touch, and the tables, views and sinks that DataDir already has.
	// By default it is none; file.Anywhere("") is all.
	Files file.Access
	// OnTrouble, unless it is nil, is told when a view or sink fails, or a sink begins to be unable to deliver.
	// It may be called within a commit, so it must not use the engine.
	OnTrouble func(*Error)

	// For tests: the file system of DataDir, and the time at which the clock stands once that has been recovered.
	fileSystem disk.FS
	manualTime *int64
	// For tests: what starts a query, in place of exec.Start.
	startQuery func(*query, exec.Env, *storage.Txn) error
}

// Engine is a database.
type Engine struct {
	options Options
	store   *storage.Store
	pool    *exec.Pool
	system  []*catalog.Relation
	clock   clock

	requiresPassword bool
	enforcing        sync.Mutex
	enforced         storage.Version // The definitions against which running queries were last checked.

	lastOID, lastConn atomic.Uint32
	lastQuery         atomic.Int64
	rejected          rejectedRows

	mutex   sync.Mutex
	conns   map[uint32]*Conn
	queries []*query // The continuous ones that are running, and those of views.
	views   []*view  // Each after those that it reads. The slice is replaced, never changed.

	alarm atomic.Int64  // When the timekeeper will next wake.
	rearm chan struct{} // Tells it of an earlier time.

	checkpoints checkpointer
	counters    advancedCounters
	mirrors     mirrors

	lifetime   context.Context
	end        context.CancelFunc
	goroutines sync.WaitGroup
	isClosed   atomic.Bool
	close      func() error
}

// firstOID is where PostgreSQL's own end, and clients take users' relations to start.
const firstOID = 16384

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the engine is closed")

// Open starts an engine: an empty one, or the one in Options.DataDir as it was after its last commit.
func Open(options Options) (_ *Engine, err error) {
	const maxThreads = 1024
	if options.Threads < 0 || options.Threads > maxThreads || options.BatchSize < 0 || options.MemoryLimit < 0 || options.CheckpointInterval < 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "options must not be negative, and threads must be at most %d", maxThreads)
	}
	options.Threads, options.BatchSize = cmp.Or(options.Threads, runtime.GOMAXPROCS(0)), cmp.Or(options.BatchSize, vector.DefaultBatchSize)
	options.CheckpointInterval = cmp.Or(options.CheckpointInterval, DefaultCheckpointInterval)
	e := &Engine{options: options, store: storage.New(), conns: map[uint32]*Conn{}, rearm: make(chan struct{}, 1)}
	e.checkpoints = checkpointer{engine: e, changed: make(chan struct{}, 1), awaited: make(chan struct{}, 1)}
	e.system, e.close = e.systemRelations(), sync.OnceValue(e.shutDown)
	e.lastOID.Store(firstOID - 1)

	var verifier string
	if e.requiresPassword, e.options.Password = options.Password != "", ""; e.requiresPassword {
		if verifier, err = password.Verifier(options.Password); err != nil {
			return nil, err
		}
	}
	e.pool = exec.NewPool(options.Threads)
	if e.lifetime, e.end = context.WithCancel(context.Background()); options.DataDir != "" {
		err = e.openDirectory()
	}
	if e.clock.manual.Store(options.manualTime); err == nil {
		err = e.prepareCatalog(verifier)
	}
	if err == nil {
		err = e.store.Expire(e.clock.now()) // A crash may have undone the last.
	}
	if err != nil {
		_ = e.stop() // The first error is the one to tell.
		return nil, sqlerr.From(err)
	}
	for _, v := range e.currentViews() {
		v.launch()
	}
	e.reconcileMirrors()
	if e.background(e.keepTime); e.store.IsDurable() {
		e.checkpoints.request(true)
		e.background(e.checkpoints.run)
	}
	return e, nil
}

// background runs a goroutine that Close cancels and waits for.
func (e *Engine) background(run func(context.Context)) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.lifetime.Err() == nil {
		e.goroutines.Go(func() { run(e.lifetime) })
	}
}

// Close takes a last checkpoint, gives sinks some seconds for their last rows, and stops every query and view.
// Without a data directory, it fails if a sink still has rows, since those are lost.
func (e *Engine) Close() error { return e.close() }

func (e *Engine) shutDown() error {
	e.isClosed.Store(true)
	ctx, cancel := context.WithTimeout(context.Background(), partingPatience)
	defer cancel()
	err := e.checkpoints.take()
	for _, v := range e.currentViews() {
		if v.sink == nil || e.store.Err() != nil {
			continue
		}
		if cause := v.sink.flush(ctx); cause != nil && !e.store.IsDurable() {
			err = cmp.Or[error](err, v.sink.undelivered(cause))
		}
	}
	for _, m := range e.mirrors.current() {
		if m.cancel(); !e.store.IsDurable() {
			err = cmp.Or(err, m.release())
		}
	}
	return cmp.Or(err, e.stop())
}

func (e *Engine) stop() error {
	e.mutex.Lock()
	e.end()
	e.mutex.Unlock()
	e.goroutines.Wait()
	// No checkpoint, and no commit, may find the views stopped.
	e.checkpoints.mutex.Lock()
	defer e.checkpoints.mutex.Unlock()
	err := e.store.Close()
	for _, q := range e.runningQueries() {
		q.stop(errClosed)
	}
	e.pool.Close()
	return err
}

func (e *Engine) checkOpen() error {
	if e.isClosed.Load() {
		return errClosed
	}
	return nil
}

// signal leaves a value in a channel of capacity one, unless one is there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
