package pgwire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	maxMessageBytes = 256 << 20
	// The inbox reads this far ahead of the session.
	aheadMessages = 256
	aheadBytes    = 1 << 20
)

// errGone ends a session without a word, since nobody is listening.
var errGone = sqlerr.New(sqlerr.ConnectionFailure, "the client has disconnected")

// inbox reads a client's messages on a goroutine of its own, which is how a session
// that waits for rows learns that its client has left.
//
// It frames them itself, since pgproto3.Backend reuses a message's memory for the next,
// and allocates whatever length a header claims.
type inbox struct {
	queue  chan received // Closed after ended.
	queued atomic.Int64  // Bytes in the queue.
	taken  chan struct{}
	// ended is done once no more messages will join the queue. Its cause says why.
	ended context.Context
	end   context.CancelCauseFunc
}

type received struct {
	message pgproto3.FrontendMessage
	size    int
}

// lastExecute is an Execute that arrived together with the Sync after it.
type lastExecute struct{ *pgproto3.Execute }

func newInbox() *inbox {
	in := &inbox{queue: make(chan received, aheadMessages), taken: make(chan struct{}, 1)}
	in.ended, in.end = context.WithCancelCause(context.Background())
	return in
}

// fill queues messages until the client leaves or breaks the protocol, or ctx ends.
func (in *inbox) fill(ctx context.Context, from *bufio.Reader) {
	defer close(in.queue)
	in.end(in.queueAll(ctx, from))
}

func (in *inbox) queueAll(ctx context.Context, from *bufio.Reader) (err error) {
	defer sqlerr.Recover(&err)
	for {
		next, err := readMessage(from)
		if err != nil {
			return err
		}
		in.queued.Add(int64(next.size))
		select {
		case in.queue <- next:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		for in.queued.Load() > aheadBytes {
			select {
			case <-in.taken:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

// next waits for a message, which the caller may keep.
func (in *inbox) next(ctx context.Context) (pgproto3.FrontendMessage, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case next, open := <-in.queue:
		if !open {
			return nil, context.Cause(in.ended)
		}
		in.queued.Add(-int64(next.size))
		select {
		case in.taken <- struct{}{}:
		default:
		}
		return next.message, nil
	}
}

func readMessage(from *bufio.Reader) (received, error) {
	var header [5]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return received{}, errGone
	}
	message, err := messageOfType(header[0])
	if err != nil {
		return received{}, err
	}
	body, err := readBody(from, binary.BigEndian.Uint32(header[1:]), maxMessageBytes)
	if err != nil {
		return received{}, err
	}
	if message.Decode(body) != nil {
		return received{}, violation("invalid format of a message of type %q", header[0])
	}
	if execute, ok := message.(*pgproto3.Execute); ok && from.Buffered() > 0 {
		if next, err := from.Peek(1); err == nil && next[0] == 'S' {
			message = lastExecute{execute}
		}
	}
	return received{message, len(body)}, nil
}

// readBody reads what follows a length word, which counts itself. Memory grows only as bytes arrive.
func readBody(from io.Reader, length uint32, limit int) ([]byte, error) {
	const lengthBytes, firstRead = 4, 128 << 10
	if length < lengthBytes {
		return nil, violation("invalid message length")
	}
	if length > uint32(limit) {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d bytes is over the limit of %d", length, limit)
	}
	body := []byte{}
	for size := int(length) - lengthBytes; len(body) < size; {
		have := len(body)
		more := min(size-have, max(have, firstRead))
		body = slices.Grow(body, more)[:have+more]
		if _, err := io.ReadFull(from, body[have:]); err != nil {
			return nil, errGone
		}
	}
	return body, nil
}

func messageOfType(letter byte) (pgproto3.FrontendMessage, error) {
	switch letter {
	case 'B':
		return new(pgproto3.Bind), nil
	case 'C':
		return new(pgproto3.Close), nil
	case 'D':
		return new(pgproto3.Describe), nil
	case 'E':
		return new(pgproto3.Execute), nil
	case 'F':
		return new(pgproto3.FunctionCall), nil
	case 'H':
		return new(pgproto3.Flush), nil
	case 'P':
		return new(pgproto3.Parse), nil
	case 'Q':
		return new(pgproto3.Query), nil
	case 'S':
		return new(pgproto3.Sync), nil
	case 'X':
		return nil, errGone
	case 'c':
		return new(pgproto3.CopyDone), nil
	case 'd':
		return new(pgproto3.CopyData), nil
	case 'f':
		return new(pgproto3.CopyFail), nil
	}
	return nil, violation("invalid frontend message type %d", letter)
}

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

func isGone(err error) bool { return errors.Is(err, errGone) }
