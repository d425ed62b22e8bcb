// Package client runs SQL on an embedded engine or on a server, behind one interface.
//
// Errors and notices are *sqlerr.Error from either, and a Position is a byte offset into the text
// that was run. A Conn belongs to one goroutine; another stops its statement by cancelling the context.
package client

import (
	"context"
	"io"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Conn is a connection to an engine.
type Conn interface {
	// Run runs the statements of text, as one transaction unless they say otherwise, up to the
	// first error. An error from the receiver stops the statement and is returned as it is.
	Run(ctx context.Context, text string, to Receiver) error
	// Status returns the state of the transaction that BEGIN started.
	Status() flowsql.Status
	// Lost reports whether the connection has broken, so that nothing more can run on it.
	Lost() bool
	Close() error
}

// Receiver takes the results of statements as they come.
type Receiver interface {
	// Start precedes the rows of a statement, even if there turn out to be none.
	Start(header Header) error
	// Rows takes a batch, and may keep it. From a server every column is text, whatever the header says.
	Rows(batch *vector.Batch) error
	// Copy takes whole lines of a COPY TO STDOUT, which are valid during the call.
	Copy(data []byte) error
	// End follows each statement that succeeds.
	End(tag string) error
}

// Header describes the rows of a result.
type Header struct {
	Columns    []vector.Field
	Zone       *time.Location // In which a timestamptz is shown.
	Continuous bool           // Rows come as they happen, perhaps without end.
	Retracts   bool           // The first column, op, may withdraw rows.
}

// Options configure a Conn. The zero value drops notices and refuses COPY FROM STDIN.
type Options struct {
	Settings map[string]string
	OnNotice func(*sqlerr.Error)
	// OnProgress is as in flowsql.ConnOptions. A server tells of none.
	OnProgress func(rows, total int64)
	// FindsRetractions spends a request to a server on Header.Retracts, which is otherwise never set there.
	FindsRetractions bool
	// AskPassword is called once if a server wants a password, and none has been given.
	AskPassword func(user string) (string, error)
	// CopyIn returns the data of a COPY FROM STDIN.
	CopyIn func() (io.Reader, error)
	// Runner is as in flowsql.ConnOptions, for an embedded engine.
	Runner flowsql.Runner
}

func (o Options) notify(notice *sqlerr.Error) {
	if o.OnNotice != nil {
		o.OnNotice(notice)
	}
}

func (o Options) copyData() (io.Reader, error) {
	if o.CopyIn == nil {
		return nil, sqlerr.Unsupported("COPY FROM STDIN on a connection without input").
			WithHint("COPY from a file instead.")
	}
	return o.CopyIn()
}

// Discard is the Receiver that ignores everything.
type Discard struct{}

// Start does nothing.
func (Discard) Start(Header) error { return nil }

// Rows does nothing.
func (Discard) Rows(*vector.Batch) error { return nil }

// Copy does nothing.
func (Discard) Copy([]byte) error { return nil }

// End does nothing.
func (Discard) End(string) error { return nil }
