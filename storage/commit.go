package storage

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/packed"
)

// CommitOptions is what the engine does within a commit. Both functions run under the sequencer's
// lock, so they must not call Txn.Commit, Store.Expire or Subscription.TakeAt.
type CommitOptions struct {
	// Clock gives the commit's time. Nil stands for the system's clock.
	Clock func() int64
	// Derive, unless it is nil, may add to a commit that can no longer fail by conflict.
	// It may read the transaction, but not write to it. If it fails or panics, nothing is committed.
	Derive func(*Commit) error
}

// Commit is a commit in the making. It is valid during Derive, for one goroutine at a time.
type Commit struct {
	// EngineTime is stored with the commit, for a Derive that follows another clock to use in a replay.
	EngineTime int64

	store  *Store
	now    int64
	head   *snapshot
	result *snapshot
	logEnd uint64 // The number of the first record after its own.
	notes  map[string][]byte
	tables tree[TableID, *writes] // On top of head.
	listed map[TableID][]Change   // What Changes has returned, while it holds.
	undo   unlinked               // What Apply has done to indexes that head shares.
}

// Commit ends the transaction. If it returns nil, the transaction's writes and those of Derive have
// become visible, all at once, and its own are on disk.
// It fails with 40001, or a *Duplicate, if they conflict with a later commit.
// Derive runs even if there are no writes.
func (t *Txn) Commit(options CommitOptions) error {
	if t.snapshot == nil {
		return sqlerr.Bug("the transaction has ended")
	}
	defer t.Rollback()
	if options.Derive == nil && t.state.keys.isEmpty() && t.state.tables.isEmpty() {
		return nil
	}
	if t.store.log != nil {
		if err := t.saveBlocks(); err != nil {
			return err
		}
	}
	waiting, err := t.sequence(options)
	if waiting == nil {
		return err
	}
	return t.store.log.await(waiting)
}

// sequence gives the commit its place among the others. With a log it returns the group that has yet to be written.
func (t *Txn) sequence(options CommitOptions) (_ *group, err error) {
	s := t.store
	s.sequencer.Lock()
	defer s.sequencer.Unlock()
	c := &Commit{store: s, head: s.latest.Load(), tables: t.state.tables, notes: t.notes}
	if err := cmp.Or(s.Err(), c.validate(t)); err != nil {
		return nil, err
	}
	if options.Clock != nil {
		c.now = options.Clock()
	} else {
		c.now = time.Now().UnixMicro()
	}
	var record packed.Writer
	if s.log != nil {
		if record, err = c.describe(t); err != nil {
			return nil, err
		}
	}
	if options.Derive != nil {
		defer func() { c.undo.restore() }()
		defer s.freezeUnless(func() bool { return c.result != nil || err != nil })
		if err := options.Derive(c); err != nil {
			return nil, err
		}
		c.undo = nil
	}
	c.result = c.nextSnapshot(t)
	// What the clock alone caused is logged, so that a replay has it in the same order, but nobody is promised it.
	if record.Int(c.EngineTime); !t.state.hasWrites && c.tables.isEmpty() {
		record = nil
	}
	return s.enqueue(c, record, t.state.hasWrites), nil
}

// freezeUnless stops all writes if a commit has panicked once Derive had begun. Queries may have seen its rows, so
// their state must not be saved. Without a directory nothing outlasts the process, and the store goes on.
func (s *Store) freezeUnless(isWhole func() bool) {
	if s.dir != nil && !isWhole() {
		s.dir.Freeze(errors.New("a commit was cut short"))
	}
}

func (s *Store) enqueue(c *Commit, record []byte, needsSync bool) *group {
	if s.latest.Store(c.result); s.log == nil {
		s.publish(c.result, c)
		return nil
	}
	return s.log.add(c, record, needsSync)
}

// rewrite commits a change that subscribers do not see.
func (s *Store) rewrite(record []byte, change func(next *snapshot)) (err error) {
	defer sqlerr.Recover(&err)
	waiting := func() *group {
		s.sequencer.Lock()
		defer s.sequencer.Unlock()
		next := *s.latest.Load()
		change(&next)
		return s.enqueue(&Commit{store: s, now: math.MaxInt64, result: &next}, record, false)
	}()
	if waiting == nil {
		return nil
	}
	return s.log.await(waiting)
}

// validate checks the transaction against the commits since its snapshot, and moves its writes on top of them.
func (c *Commit) validate(t *Txn) error {
	for key := range t.state.keys.all() {
		if c.head.entries.get(key) != t.snapshot.entries.get(key) {
			return errConflict("Another transaction changed a definition that this one uses.")
		}
	}
	for id, w := range t.state.tables.all() {
		moved, err := w.rebase(id, c.head.tables.get(id))
		if err != nil {
			return err
		}
		if !w.written {
			c.tables = c.tables.without(id)
		} else if moved != w {
			c.tables = c.tables.with(id, moved)
		}
	}
	return nil
}

// nextSnapshot makes the commit's writes. It is the point of no return.
func (c *Commit) nextSnapshot(t *Txn) *snapshot {
	next := *c.head
	for key, isWritten := range t.state.keys.all() {
		if e := t.state.entries.get(key); isWritten && e != nil {
			next.entries = next.entries.with(key, e)
		} else if isWritten {
			next.entries = next.entries.without(key)
		}
	}
	for id, w := range c.tables.all() {
		if w.dropped {
			next.tables, next.expiring = next.tables.without(id), next.expiring.without(id)
			continue
		}
		next.put(id, w.result(c.now))
	}
	return &next
}

// Now returns the commit's clock time.
func (c *Commit) Now() int64 { return c.now }

// Note stores a value under a name, outside all snapshots, as the commit reaches the disk. Nil removes it.
func (c *Commit) Note(name string, value []byte) {
	if c.notes == nil {
		c.notes = map[string][]byte{}
	}
	c.notes[name] = value
}

// Tables returns the tables that have changes so far, in ascending order. Dropped ones have none.
func (c *Commit) Tables() []TableID {
	var ids []TableID
	for id, w := range c.tables.all() {
		if w.changesRows() {
			ids = append(ids, id)
		}
	}
	return ids
}

// Exists reports whether the table will be there after the commit.
func (c *Commit) Exists(id TableID) bool {
	base, _ := findTable(c.head, c.tables, id)
	return base != nil
}

// Changes returns all that the transaction and Apply have done to a table so far.
// The list stays as it is, also after the commit, and must not be changed.
func (c *Commit) Changes(id TableID) []Change {
	w := c.tables.get(id)
	if w == nil || !w.changesRows() {
		return nil
	}
	if c.listed == nil {
		c.listed = map[TableID][]Change{}
	}
	if c.listed[id] == nil {
		c.listed[id] = slices.Clip(w.changes(c.now))
	}
	return c.listed[id]
}

// AdvanceWatermark sets the watermark of a table that is kept by value. It follows all the commit's changes.
func (c *Commit) AdvanceWatermark(id TableID, watermark int64) {
	w := editOf(findTable(c.head, c.tables, id))
	w.advance(watermark, 0)
	c.tables = c.tables.with(id, w)
	delete(c.listed, id)
}
