package flowsql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage"
)

// mirror reads a connector.Mirror into its relation's storage. Rows and offset share a commit, so each row is stored once.
type mirror struct {
	engine    *Engine
	relation  *catalog.Relation
	id        int64
	startedAt int64
	offset    []byte

	rows, rejected atomic.Int64
	trouble        atomic.Pointer[Error]
	isStuck        atomic.Bool

	retry   chan struct{}
	settle  func()
	settled chan struct{} // Closed at its first commit or error.
	cancel  context.CancelFunc
	stopped chan struct{}
}

// mirrors is those that are running.
type mirrors struct {
	mutex   sync.Mutex
	running []*mirror // Replaced, never changed.
	// offsets has those that the data directory held, until their mirrors start.
	offsets map[storage.TableID][]byte
}

func offsetNote(id storage.TableID) string { return fmt.Sprint("offset/", id) }

func (m *mirrors) current() []*mirror {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.running
}

// reconcileMirrors starts and stops mirrors until they are those of the latest commit, and returns which.
func (e *Engine) reconcileMirrors() (started, dropped []*mirror) {
	all := &e.mirrors
	all.mutex.Lock()
	defer all.mutex.Unlock()
	cat := e.committed()
	var running []*mirror
	for _, m := range all.running {
		if cat.Txn.Exists(m.relation.Storage) {
			running = append(running, m)
		} else {
			m.cancel()
			dropped = append(dropped, m)
		}
	}
	for _, relation := range cat.Relations() {
		if relation.Mirror != nil && !slices.ContainsFunc(running, func(m *mirror) bool { return m.relation.Storage == relation.Storage }) {
			started = append(started, e.startMirror(relation, all.offsets[relation.Storage]))
			delete(all.offsets, relation.Storage)
		}
	}
	all.running = append(running, started...)
	return started, dropped
}

func (e *Engine) startMirror(relation *catalog.Relation, offset []byte) *mirror {
	m := &mirror{
		engine: e, relation: relation, id: e.lastQuery.Add(1), startedAt: e.clock.now(), offset: offset,
		retry: make(chan struct{}, 1), settled: make(chan struct{}), stopped: make(chan struct{}),
	}
	m.settle = sync.OnceFunc(func() { close(m.settled) })
	var ctx context.Context
	ctx, m.cancel = context.WithCancel(e.lifetime)
	e.background(func(context.Context) {
		defer close(m.stopped)
		defer m.settle()
		m.run(ctx)
	})
	return m
}

func (m *mirror) run(ctx context.Context) {
	var backoff connector.Backoff
	for {
		to := &storedCopy{mirror: m}
		err := to.fill(ctx)
		if ctx.Err() != nil || err == nil {
			return
		}
		if to.hasCommitted {
			backoff.Reset()
		}
		_, isPermanent := errors.AsType[connector.Permanent](err)
		m.isStuck.Store(isPermanent)
		m.trouble.Store(sqlerr.From(err))
		if m.settle(); isPermanent && !receive(ctx, m.retry) || !isPermanent && !backoff.Wait(ctx) {
			return
		}
	}
}

// release frees what the mirror's system holds for it, once it has been cancelled.
func (m *mirror) release() error {
	ctx, cancel := context.WithTimeout(context.Background(), partingPatience)
	defer cancel()
	receive(ctx, m.stopped)
	if err := m.relation.Mirror.Release(ctx); err != nil {
		cause := sqlerr.From(err)
		return sqlerr.New(sqlerr.Warning, "%s %q could not tell its system that it is gone: %s", m.relation.Kind, m.relation.Name, cause.Message).WithHint("%s", cause.Hint)
	}
	return nil
}

// settleMirrors follows a commit that has changed definitions. A new mirror has its first rows when that returns.
func (c *Conn) settleMirrors() {
	started, dropped := c.engine.reconcileMirrors()
	for _, m := range dropped {
		if err := errors.Join(m.release(), c.engine.store.Note(offsetNote(m.relation.Storage), nil)); err != nil {
			c.notice(sqlerr.From(err))
		}
	}
	for _, m := range started {
		patience := time.After(partingPatience)
		select {
		case <-m.settled:
		case <-patience:
			c.notice(sqlerr.New(sqlerr.SuccessfulCompletion, "%s %q is still being read, and is empty until then", m.relation.Kind, m.relation.Name))
		case <-c.engine.lifetime.Done():
		}
		if trouble := m.trouble.Load(); trouble != nil {
			c.notice(sqlerr.New(sqlerr.Warning, "%s %q has no rows yet: %s", m.relation.Kind, m.relation.Name, trouble.Message).
				WithHint("flowsql.queries shows whether that lasts."))
		}
	}
}
