package connector

import (
	"context"
	"time"

	"github.com/flowsql/flowsql/vector"
)

// Follower is a Source whose rows go on arriving. A batch query calls Open, which gives the rows that are there now.
// A continuous query calls Follow. Each has a read of its own, and a view or a sink stores its offsets in checkpoints.
type Follower interface {
	Source
	// Follow starts a read without waiting, even if the system is down.
	Follow(scan Scan, watcher Watcher) (Feed, error)
}

// Fetcher is a Source that ends, but whose system may be down. A sink or a backfill, which reads in the background, calls Fetch.
type Fetcher interface {
	// Fetch returns a Feed of the splits that Open would give, or nil if Open will do. It gives them all at once.
	// It and they may wait for a moment, to keep the rows in their order.
	Fetch(scan Scan, watcher Watcher) (Feed, error)
}

// Fetch returns the Feed of a source that is a Fetcher, or nil.
func Fetch(source Source, scan Scan, watcher Watcher) (Feed, error) {
	if fetcher, ok := source.(Fetcher); ok {
		return fetcher.Fetch(scan, watcher)
	}
	return nil, nil
}

// Feed is the partitions of a read that goes on. Neither it nor its splits ever wait, and any error of theirs ends the query.
// So it rides out the system's failures by itself, and reads ahead only a bounded amount.
type Feed interface {
	// Splits returns the splits that are new since the last call. With the last of all it returns io.EOF.
	//
	// Splits that exist together must come together, or the watermark would pass those that come later.
	// Every name in Scan.Offsets must come, if only as a split that has ended or fails.
	Splits() ([]Split, error)
	// Close frees the feed, after its splits have been closed.
	Close()
}

// Lagging is a Split of a Feed that can tell having no rows from not having them yet.
type Lagging interface {
	// IsBehind reports whether it is known to have more rows, so that it is not idle however long they take.
	IsBehind() bool
}

// IsBehind is that of a split that is Lagging, and otherwise false.
func IsBehind(split Split) bool {
	lagging, ok := split.(Lagging)
	return ok && lagging.IsBehind()
}

// Watcher is the query that follows a source. Any goroutine may call it.
type Watcher interface {
	// Wake says that the feed has a new split, or a split a new morsel or its end.
	Wake()
	// Report says why the system is being tried again, or with nil that it is back. Meanwhile no partition counts as idle.
	Report(trouble error)
}

// Mirror is a Source that cannot be read again from an offset of a reader's choosing, or that gives changes by key.
// The engine reads it once, into a stored copy, and queries read that. Its Open is not called.
type Mirror interface {
	Source
	// Key returns the columns that tell rows apart. A table must have some.
	Key() []string
	// Run passes on what follows the offset last committed, which at first is nil, until the context ends.
	// After an error the engine discards what was not committed, waits, and calls it again, unless the error is Permanent.
	Run(ctx context.Context, offset []byte, to Copy) error
	// Release frees what the system holds for this reader. It is called once Run has returned for good.
	Release(ctx context.Context) error
}

// Copy is the stored copy of a Mirror, for one goroutine. Batches have all the columns, in their types, unless they are keys.
type Copy interface {
	// Add adds rows. Of two with one key a table keeps the later, and a stream the earlier. No key may have a NULL.
	Add(rows *vector.Batch) error
	// Remove removes the rows of a table that have these keys, if it has them.
	Remove(keys *vector.Batch) error
	// Find returns the row of a table that has each key, or NULLs.
	Find(keys *vector.Batch) (*vector.Batch, error)
	// Clear removes all the rows of a table.
	Clear() error
	// Reject sets a row aside under on_error = 'skip'. Otherwise it returns the cause, as a Permanent error.
	Reject(row Rejection) error
	// Commit shows all that was done since the last, and stores the offset with it. With a data directory, both are then
	// on disk. CREATE waits for the first Commit or error, and any Commit ends the trouble of an earlier Run.
	Commit(offset []byte) error
}

// Backoff spaces the attempts at a system that is down. The zero value is ready for use.
type Backoff struct{ last time.Duration }

// Next returns how long to wait: 0.1 seconds at first, and twice as long each time, up to 10.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, 100*time.Millisecond), 10*time.Second)
	return b.last
}

// Wait waits that long, and reports whether the context is still live.
func (b *Backoff) Wait(ctx context.Context) bool {
	select {
	case <-time.After(b.Next()):
		return true
	case <-ctx.Done():
		return false
	}
}

// Reset starts again from the shortest wait, after a success.
func (b *Backoff) Reset() { b.last = 0 }
