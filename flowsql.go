// Package flowsql is the engine: it holds the relations, runs the statements of its
// connections, and keeps materialized views current.
//
// An Engine is safe for concurrent use. A Conn, with its Results, belongs to one goroutine at
// a time; another stops its statement by cancelling the context. Batches are immutable, and may be kept.
package flowsql

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/password"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
)

// Error is the type of every error and notice.
type Error = sqlerr.Error

// Options configure an Engine. The zero value gives the defaults.
type Options struct {
	Threads     int   // By default, one for each core.
	BatchSize   int   // Rows in a batch. Results do not depend on it.
	MemoryLimit int64 // Bytes of state beyond which a query fails. Zero is no limit.
	// Password is that of the admin, flowsql. With one, a server authenticates every client.
	Password string
}

// Engine is a database in memory.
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

	alarm   atomic.Int64  // When the timekeeper will next wake.
	rearm   chan struct{} // Tells it of an earlier time.
	closing chan struct{}
	close   func()
}

// firstOID is where PostgreSQL's own end, and clients take users' relations to start.
const firstOID = 16384

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the engine is closed")

// Open starts an empty engine.
func Open(options Options) (*Engine, error) {
	const maxThreads = 1024
	if options.Threads < 0 || options.Threads > maxThreads || options.BatchSize < 0 || options.MemoryLimit < 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "options must not be negative, and threads must be at most %d", maxThreads)
	}
	options.Threads, options.BatchSize = cmp.Or(options.Threads, runtime.GOMAXPROCS(0)), cmp.Or(options.BatchSize, vector.DefaultBatchSize)
	e := &Engine{options: options, store: storage.New(), conns: map[uint32]*Conn{}, rearm: make(chan struct{}, 1), closing: make(chan struct{})}
	e.system = e.systemRelations()
	e.lastOID.Store(firstOID - 1)

	var verifier string
	if e.requiresPassword, e.options.Password = options.Password != "", ""; e.requiresPassword {
		var err error
		if verifier, err = password.Verifier(options.Password); err != nil {
			return nil, err
		}
	}
	first := &catalog.Catalog{Txn: e.store.Begin()}
	first.Bootstrap(verifier)
	if err := first.Txn.Commit(storage.CommitOptions{}); err != nil {
		return nil, err
	}
	e.pool = exec.NewPool(options.Threads)
	var timekeeper sync.WaitGroup
	timekeeper.Go(e.keepTime)
	e.close = sync.OnceFunc(func() {
		close(e.closing)
		timekeeper.Wait()
		for _, q := range e.runningQueries() {
			q.stop(errClosed)
		}
		e.pool.Close()
	})
	return e, nil
}

// Close stops every query and view.
func (e *Engine) Close() error {
	e.close()
	return nil
}

func (e *Engine) checkOpen() error {
	select {
	case <-e.closing:
		return errClosed
	default:
		return nil
	}
}

// signal leaves a value in a channel of capacity one, unless one is there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
