package connector

import (
	"context"
	"time"

	"github.com/flowsql/flowsql/vector"
)

// Sink is a system that takes a continuous query's rows.
//
// The engine numbers those rows from 0, and keeps each until the sink has committed it. A row is handed
// over only once no crash can change it or its number. So a sink is exactly-once if it commits in one of two ways:
//
//   - It stores the position together with the rows, in one transaction, and reads it back in Open.
//   - It readies the rows in Prepare and shows them in Commit, which Open repeats if it was cut short.
//
// After any error the engine closes the writer, waits, and opens another. After a Permanent one it waits for
// a CHECKPOINT statement or a restart.
type Sink interface {
	// Open returns a writer, and the position from which it needs rows. That is at most last.Position,
	// and at least that of the last Commit that returned nil. It discards whatever was written and not prepared.
	Open(ctx context.Context, last Prepared) (writer Writer, position int64, err error)
}

// Output describes the rows that a sink gets.
type Output struct {
	// ID tells the sink from every other, also of the same name or in another database. It is letters and digits.
	ID      string
	Columns []vector.Field
	// ShowsOp says that the rows are changes, which a reader of the query would get with the column op.
	ShowsOp bool
	// Retracts says that batches may have weights of -1. A row is withdrawn before its successor is added.
	Retracts bool
	Zone     *time.Location
}

// Prepared is the last Prepare that the engine has recorded, or the zero value.
type Prepared struct {
	Position int64
	Token    []byte
	// IsCommitted says that the engine knows of its Commit too. Otherwise that may or may not have happened.
	IsCommitted bool
}

// Writer writes to a sink, for one goroutine.
type Writer interface {
	// Write takes the next rows, which nobody may see before Commit. It reports whether it wants that commit now.
	Write(ctx context.Context, rows *vector.Batch) (isFull bool, err error)
	// Patience returns how long rows may wait for others before they are committed. The engine
	// cuts only between the query's steps, unless the writer is full, so that no update is shown by half.
	Patience() time.Duration
	// Prepare readies the rows written since the last commit, which end at position.
	// The engine stores the token, and calls Commit only once that is on disk.
	Prepare(ctx context.Context, position int64) (token []byte, err error)
	// Commit shows the prepared rows.
	Commit(ctx context.Context) error
	// Close frees the writer. It may discard what is not prepared, and nothing else.
	Close()
}
