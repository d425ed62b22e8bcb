package storage

import (
	"iter"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Txn is a snapshot and the writes made on top of it, which nobody else sees until Commit.
//
// Naming a table that the transaction does not have is a bug in the caller. A method that
// returns an error reports 42P01, Scan and Count find no rows, and the others panic.
type Txn struct {
	store    *Store
	snapshot *snapshot // Nil once the transaction has ended.
	state    txnState
	notes    map[string][]byte
	created  []TableID // Those that were rolled back included.
}

// txnState is immutable, so a copy of it is a savepoint.
type txnState struct {
	entries   tree[string, *entry] // The snapshot's, with the transaction's changes.
	keys      tree[string, bool]   // Those that nobody else may change; true if the transaction did.
	tables    tree[TableID, *writes]
	hasWrites bool
}

// Savepoint is a moment in a transaction. It needs no release.
type Savepoint struct{ state txnState }

// Frozen returns what the transaction now sees. Any goroutines may read it, for as long as they like, and none may write.
func (t *Txn) Frozen() *Txn { return &Txn{store: t.store, snapshot: t.snapshot, state: t.state} }

// Savepoint returns the present moment, at no cost.
func (t *Txn) Savepoint() Savepoint { return Savepoint{t.state} }

// RollbackTo undoes all that followed a savepoint. The savepoint stays valid, and later ones do not.
func (t *Txn) RollbackTo(savepoint Savepoint) {
	later := t.state
	t.state = savepoint.state
	if t.snapshot == nil {
		return
	}
	for id, w := range t.state.tables.all() {
		if abandoned := later.tables.get(id); abandoned != w {
			resumed := w.edit()
			resumed.own.resume(&abandoned.own)
			t.state.tables = t.state.tables.with(id, resumed)
		}
	}
}

// Rollback ends the transaction and discards its writes. It does nothing if the transaction has ended.
func (t *Txn) Rollback() {
	if len(t.created) > 0 {
		t.store.feed.Lock()
		defer t.store.feed.Unlock()
		for _, id := range t.created {
			delete(t.store.uncommitted, id)
		}
	}
	t.snapshot, t.created, t.state = nil, nil, txnState{entries: t.state.entries}
}

// HasWrites reports whether the transaction has anything to commit.
func (t *Txn) HasWrites() bool { return t.state.hasWrites }

// Note is Commit.Note for the transaction's commit. A savepoint does not undo it.
func (t *Txn) Note(name string, value []byte) {
	if t.state.hasWrites = true; t.notes == nil {
		t.notes = map[string][]byte{}
	}
	t.notes[name] = value
}

// Redefines reports whether the transaction has changed a catalog entry.
func (t *Txn) Redefines() bool { return t.state.entries != t.snapshot.entries }

// HasCreated reports whether the table is the transaction's own.
func (t *Txn) HasCreated(id TableID) bool {
	w := t.state.tables.get(id)
	return w != nil && w.origin == nil
}

// HasDropped reports whether the transaction has dropped the table.
func (t *Txn) HasDropped(id TableID) bool {
	w := t.state.tables.get(id)
	return w != nil && w.dropped
}

// Version stands for a set of catalog entries. Equal versions have the same.
type Version struct{ entries tree[string, *entry] }

// Version returns that of the entries which the transaction now sees.
func (t *Txn) Version() Version { return Version{t.state.entries} }

// Get returns a catalog entry, or nil.
func (t *Txn) Get(key string) any {
	if e := t.state.entries.get(key); e != nil {
		return e.value
	}
	return nil
}

// Range yields the catalog entries, as they are now, whose keys have a prefix, in order of key.
func (t *Txn) Range(prefix string) iter.Seq2[string, any] {
	entries := t.state.entries
	return func(yield func(string, any) bool) {
		for key, e := range entries.from(prefix) {
			if !strings.HasPrefix(key, prefix) || !yield(key, e.value) {
				return
			}
		}
	}
}

// Put sets a catalog entry to a value that must never change. It implies Require.
func (t *Txn) Put(key string, value any) {
	t.state.entries = t.state.entries.with(key, &entry{value})
	t.state.keys, t.state.hasWrites = t.state.keys.with(key, true), true
}

// Remove removes a catalog entry, if there is one. It implies Require.
func (t *Txn) Remove(key string) {
	t.state.entries = t.state.entries.without(key)
	t.state.keys, t.state.hasWrites = t.state.keys.with(key, true), true
}

// Require makes Commit fail with 40001 if another transaction has put or removed the entry
// since the snapshot. One that was absent then and is absent again has not changed.
func (t *Txn) Require(key string) {
	t.state.keys = t.state.keys.with(key, t.state.keys.get(key))
}

// Create makes an empty table or stream.
func (t *Txn) Create(spec Spec) TableID {
	return t.create(TableID(t.store.lastID.Add(1)), spec)
}

func (t *Txn) create(id TableID, spec Spec) TableID {
	w := newWrites(newTable(spec, t.store.shelf))
	w.origin = nil
	t.save(id, w)
	t.created = append(t.created, id)
	t.store.feed.Lock()
	defer t.store.feed.Unlock()
	t.store.uncommitted[id] = struct{}{}
	return id
}

// Exists reports whether the transaction has the table.
func (t *Txn) Exists(id TableID) bool {
	base, _ := t.find(id)
	return base != nil
}

// Drop removes a table. Transactions that write to it and commit later fail with 40001.
func (t *Txn) Drop(id TableID) {
	w := editOf(t.mustFind(id))
	w.dropped = true
	t.save(id, w)
}

// RequireUnchanged makes Commit fail with 40001 if another transaction has written to
// the table or dropped it since the snapshot.
func (t *Txn) RequireUnchanged(id TableID) {
	w := t.state.tables.get(id) // The table may have been dropped first.
	if w == nil {
		w = editOf(t.mustFind(id))
	}
	w = w.edit()
	w.exclusive = true
	t.state.tables = t.state.tables.with(id, w)
}

// SetRetention changes a stream's retention, also for the rows that it has.
func (t *Txn) SetRetention(id TableID, retention int64) {
	w := editOf(t.mustFind(id))
	w.base.spec = new(*w.base.spec)
	w.base.spec.Retention = retention
	t.save(id, w)
}

// AddUnique adds a unique key after the table's others, or fails with a *Duplicate. So does Commit,
// if rows committed meanwhile break the key. Open transactions that write to the table fail with 40001.
func (t *Txn) AddUnique(id TableID, columns []int) error {
	return t.write(id, func(w *writes) error {
		if w.base.spec.ByValue {
			return sqlerr.Unsupported("a unique key on a materialized view")
		}
		return w.addUnique(id, columns)
	})
}

// DropUnique removes a unique key. The index of each later one goes down by one.
func (t *Txn) DropUnique(id TableID, index int) {
	w := editOf(t.mustFind(id))
	w.base.indexes = slices.Delete(slices.Clone(w.base.indexes), index, index+1)
	w.own.indexes = slices.Delete(slices.Clone(w.own.indexes), index, index+1)
	w.rekeyed = true
	t.save(id, w)
}

// Insert adds rows, whose columns have the layouts of the table's. If one has the unique key of a row
// that the transaction sees, or of an earlier one in the batch, it adds none and fails with a *Duplicate.
// Commit does the same for rows committed meanwhile. A key with a NULL in it never collides.
func (t *Txn) Insert(id TableID, batch *vector.Batch) error { return t.insert(id, batch, event{}) }

// InsertStamped is Insert, but Commit overwrites the stream's arrival column with its clock time.
func (t *Txn) InsertStamped(id TableID, batch *vector.Batch) error {
	return t.insert(id, batch, event{stamped: true})
}

func (t *Txn) insert(id TableID, batch *vector.Batch, as event) error {
	if batch.Rows == 0 && t.Exists(id) {
		return nil
	}
	return t.write(id, func(w *writes) error { return w.insert(id, batch, as) })
}

// Delete removes rows of a table that is not a stream. It ignores repeats, rows that are already
// deleted, and -1. Commit fails with 40001 if another transaction has deleted one of them meanwhile.
func (t *Txn) Delete(id TableID, rowIDs []int64) {
	w := editOf(t.mustFind(id))
	if w.base.spec.Stream {
		panic(sqlerr.Bug("rows cannot be deleted from a stream"))
	}
	committed, own := liveRows(&w.base.rowSet, rowIDs, 0), liveRows(&w.own, rowIDs, ownRow)
	if len(committed)+len(own) > 0 {
		w.delete(committed, own)
		t.save(id, w)
	}
}

// AdvanceWatermark puts a watermark after the rows of a stream, or sets that of a table that is kept by value.
// It is stored as given, even if an earlier one is greater.
func (t *Txn) AdvanceWatermark(id TableID, watermark int64) {
	w := editOf(t.mustFind(id))
	w.advance(watermark, 0)
	t.save(id, w)
}

// liveRows returns the positions of the set's live rows among ids, in order and without repeats.
func liveRows(set *rowSet, ids []int64, firstID int64) []uint32 {
	var rows []uint32
	for _, id := range ids {
		if id >= firstID && id-firstID < int64(set.end) {
			rows = append(rows, uint32(id))
		}
	}
	slices.Sort(rows)
	return slices.DeleteFunc(slices.Compact(rows), set.deleted.has)
}

// find returns a table's committed rows as the transaction sees them, or nil, and its writes to them, or nil.
func (t *Txn) find(id TableID) (*table, *writes) {
	if t.snapshot == nil {
		panic(sqlerr.Bug("the transaction has ended"))
	}
	return findTable(t.snapshot, t.state.tables, id)
}

func (t *Txn) mustFind(id TableID) (*table, *writes) {
	base, w := t.find(id)
	if base == nil {
		panic(errDropped())
	}
	return base, w
}

// write keeps a change to a table's writes, unless it fails.
func (t *Txn) write(id TableID, change func(*writes) error) error {
	base, w := t.find(id)
	if base == nil {
		return errDropped()
	}
	w = editOf(base, w)
	if err := change(w); err != nil {
		return err
	}
	t.save(id, w)
	return nil
}

func (t *Txn) save(id TableID, w *writes) {
	w.written = true
	t.state.tables, t.state.hasWrites = t.state.tables.with(id, w), true
}
