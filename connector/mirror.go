package connector

import (
	"context"

	"github.com/flowsql/flowsql/vector"
)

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
