// Package storage keeps tables, streams and catalog entries under snapshot isolation, in memory or in a data directory.
//
// A snapshot is an immutable value: trees that share their unchanged nodes, over immutable
// column segments with deletion marks. Taking one reads a pointer, and the collector frees
// what no snapshot refers to. A transaction buffers its writes and commits through one
// sequencer, which checks them against later commits, lets the engine derive more changes
// from them, publishes the next snapshot and feeds the subscriptions.
//
//	txn := store.Begin()
//	defer txn.Rollback()
//	if err := txn.Insert(id, batch); err != nil {
//		return err
//	}
//	return txn.Commit(storage.CommitOptions{})
//
// With a directory, a commit is published once its record in the log is synced (log.go). Segments
// are written once, and leave memory when it is short (shelf.go). A checkpoint names them, holds
// the state of the engine's queries, and replaces the log so far (checkpoint.go).
// A method that cannot read a segment panics with the error, for sqlerr.Recover to catch.
//
// A Store, a Subscription and a Scan are safe for concurrent use, and reading never waits
// for the sequencer. A Txn belongs to one goroutine at a time. The store keeps the batches
// that it is given and shares those that it returns, so nobody may change either.
//
// Times are microseconds since the Unix epoch, on the caller's clock.
package storage

import (
	"sync"
	"sync/atomic"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage/disk"
	"github.com/flowsql/flowsql/vector"
)

// TableID names a table or stream. It is never zero and never used twice.
type TableID uint64

// Spec describes a table or stream.
type Spec struct {
	Types []vector.Type
	// Unique lists the columns of each unique key. A key's index is its place in this list.
	Unique [][]int
	// ByValue lets Commit.Apply find rows by their values. Such a table is no stream.
	// Its unique keys are not enforced: whoever applies the changes must see that they hold after each commit.
	ByValue bool

	// Stream makes the table append-only, with watermarks and arrival times among its rows.
	Stream bool
	// Retention is how long after their arrival Expire removes a stream's rows. Zero keeps them.
	Retention int64
	// ArrivalColumn, if HasArrivalColumn is set, is the timestamp column of a stream that InsertStamped fills.
	ArrivalColumn    int
	HasArrivalColumn bool
	// Outbox marks a stream that Commit.Apply fills and Store.Trim empties.
	Outbox bool
}

// Duplicate is the error for a row that breaks a unique key.
type Duplicate struct {
	Table TableID
	Index int           // Which of the table's unique keys.
	Key   *vector.Batch // One row, of the key's columns.
}

func (d *Duplicate) Error() string { return d.Unwrap().Error() }

// Unwrap gives the error a SQLSTATE, for a caller that has no better words for it.
func (d *Duplicate) Unwrap() error {
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint")
}

// Store is a database.
type Store struct {
	head      atomic.Pointer[snapshot] // What readers see.
	latest    atomic.Pointer[snapshot] // What the next commit follows. It is ahead of head until the log is synced.
	sequencer sync.Mutex               // Held by whoever makes the next snapshot.
	lastID    atomic.Uint64

	// These are nil or zero without a data directory. The log is also nil until it has been replayed.
	dir      *disk.Dir
	codec    Codec
	shelf    *shelf
	log      *log
	replayed uint64 // The number of the next record to replay.
	saved    checkpoints

	// feed makes publishing a snapshot and handing out its changes one step. It guards what
	// follows, and is taken after the sequencer and before a subscription's own lock.
	feed        sync.Mutex
	followers   map[TableID]map[*Subscription]struct{}
	uncommitted map[TableID]struct{} // The tables that open transactions have created.
}

// snapshot is the whole database after some commit.
type snapshot struct {
	entries  tree[string, *entry]
	tables   tree[TableID, *table]
	expiring tree[TableID, struct{}] // The streams that have a retention.
}

func (s *snapshot) put(id TableID, t *table) {
	if s.tables = s.tables.with(id, t); t.spec.Stream && t.spec.Retention > 0 {
		s.expiring = s.expiring.with(id, struct{}{})
	} else if t.spec.Stream {
		s.expiring = s.expiring.without(id)
	}
}

// entry boxes a catalog value, so that its address tells one write of a key from another.
type entry struct{ value any }

// New returns an empty store in memory.
func New() *Store {
	s := &Store{followers: map[TableID]map[*Subscription]struct{}{}, uncommitted: map[TableID]struct{}{}}
	s.head.Store(&snapshot{})
	s.latest.Store(s.head.Load())
	return s
}

// Begin starts a transaction that sees every commit so far and no later one.
func (s *Store) Begin() *Txn { return s.beginAt(s.head.Load()) }

// BeginAhead also sees the commits that are still waiting for the disk, so that a retry does not meet the same conflict.
// Nothing that it reads may be shown before it has committed, for which it counts as having writes.
func (s *Store) BeginAhead() *Txn {
	t := s.beginAt(s.latest.Load())
	t.state.hasWrites = true
	return t
}

func (s *Store) beginAt(at *snapshot) *Txn {
	return &Txn{store: s, snapshot: at, state: txnState{entries: at.entries}}
}

func errConflict(detail string) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update").
		WithDetail("%s", detail).WithHint("The transaction might succeed if retried.")
}

func errDropped() *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedTable, "a relation that the query uses has been dropped or replaced")
}
