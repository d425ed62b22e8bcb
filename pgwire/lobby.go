package pgwire

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	loginTimeout = time.Minute
	maxWaiting   = 1000
)

var (
	errLoginTimeout = sqlerr.New(sqlerr.QueryCanceled, "canceling authentication due to timeout").
			WithDetail("The limit is %.0f seconds.", loginTimeout.Seconds())
	errCrowded = sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients are logging in").
			WithDetail("The limit is %d connections that have yet to log in.", maxWaiting)
)

// lobby holds the connections that have yet to log in. When it is full the oldest has to go,
// so that silent ones cannot keep out a login or a cancel request. The zero value is empty.
type lobby struct {
	mutex   sync.Mutex
	waiting list.List // Of the functions that end them.
}

// enter ends a connection if it takes too long to call leave.
func (l *lobby) enter(stop context.CancelCauseFunc) (leave func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.waiting.Len() == maxWaiting {
		l.waiting.Remove(l.waiting.Front()).(context.CancelCauseFunc)(errCrowded)
	}
	place, timeout := l.waiting.PushBack(stop), time.AfterFunc(loginTimeout, func() { stop(errLoginTimeout) })
	return func() {
		timeout.Stop()
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.waiting.Remove(place)
	}
}
