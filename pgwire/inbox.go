package pgwire

import (
	"bufio"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	// A listener reads this far ahead of the session.
	aheadMessages = 256
	aheadBytes    = 1 << 20
	// unattendedTime is how long the session may be busy before a listener starts.
	unattendedTime = 50 * time.Millisecond
)

// inbox gives a session its client's messages. The session reads them itself, which saves a hand-off for each.
// While it is busy for long, a goroutine listens in its place, and that is how it learns that its client has left.
type inbox struct {
	from    *bufio.Reader
	session context.Context
	// ended is done once a listener has found that no more messages will come. Its cause says why.
	ended context.Context
	end   context.CancelCauseFunc

	queue    chan received // From the listener. Closed after ended.
	queued   atomic.Int64  // Bytes in the queue.
	taken    chan struct{}
	listener sync.WaitGroup

	mutex       sync.Mutex
	isTimed     bool // A call of checkAttended is due.
	isBusy      bool // The session is not waiting in next.
	hasListener bool // It lasts until its last message has been taken.
}

type received struct {
	message pgproto3.FrontendMessage
	size    int
	isLast  bool // The listener has stopped, and left the rest to the session.
}

func newInbox(session context.Context, from *bufio.Reader) *inbox {
	in := &inbox{from: from, session: session, queue: make(chan received, aheadMessages), taken: make(chan struct{}, 1)}
	in.ended, in.end = context.WithCancelCause(context.Background())
	return in
}

// next waits for a message, which the caller may keep. The end of the session must also fail a read of the socket.
func (in *inbox) next() (pgproto3.FrontendMessage, error) {
	if in.session.Err() != nil {
		return nil, context.Cause(in.session)
	}
	defer in.setBusy(true)
	if hasListener := in.setBusy(false); hasListener {
		return in.take(in.session)
	}
	next, err := readMessage(in.from)
	return next.message, err
}

// await is next for a running statement, whose wait the context can end.
func (in *inbox) await(ctx context.Context) (pgproto3.FrontendMessage, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	in.listen()
	return in.take(ctx)
}

func (in *inbox) setBusy(isBusy bool) (hasListener bool) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.isBusy = isBusy; isBusy && !in.isTimed {
		in.isTimed = true
		time.AfterFunc(unattendedTime, in.checkAttended)
	}
	return in.hasListener
}

func (in *inbox) checkAttended() {
	in.mutex.Lock()
	in.isTimed = false
	in.mutex.Unlock()
	in.listen()
}

// listen starts a listener, if the session is busy and has none.
func (in *inbox) listen() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if !in.isBusy || in.hasListener {
		return
	}
	in.hasListener = true
	in.listener.Go(func() {
		if err := in.fill(); err != nil {
			in.end(err)
			close(in.queue)
		}
	})
}

// close waits for the listener, which the end of the session and of its socket has stopped.
func (in *inbox) close() {
	in.setBusy(false)
	in.listener.Wait()
}

// fill queues messages until the session is back, the client leaves or breaks the protocol, or the session ends.
func (in *inbox) fill() (err error) {
	defer sqlerr.Recover(&err)
	for {
		next, err := readMessage(in.from)
		if err != nil {
			return err
		}
		in.mutex.Lock()
		next.isLast = !in.isBusy
		in.mutex.Unlock()
		in.queued.Add(int64(next.size))
		select {
		case in.queue <- next:
		case <-in.session.Done():
			return context.Cause(in.session)
		}
		if next.isLast {
			return nil
		}
		for in.queued.Load() > aheadBytes {
			select {
			case <-in.taken:
			case <-in.session.Done():
				return context.Cause(in.session)
			}
		}
	}
}

// take waits for the listener's next message.
func (in *inbox) take(ctx context.Context) (pgproto3.FrontendMessage, error) {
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
		if next.isLast {
			in.mutex.Lock()
			in.hasListener = false
			in.mutex.Unlock()
			in.setBusy(true)
		}
		return next.message, nil
	}
}
