package connector

import (
	"context"
	"time"

	"github.com/flowsql/flowsql/connector/internal/wait"
)

// Backoff spaces the attempts at a system that is down. The zero value is ready for use.
type Backoff struct{ last time.Duration }

// Next returns how long to wait: 0.1 seconds at first, and twice as long each time, up to 10.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, 100*time.Millisecond), 10*time.Second)
	return b.last
}

// Wait waits that long, and reports whether the context is still live.
func (b *Backoff) Wait(ctx context.Context) bool { return wait.For(ctx, b.Next()) }

// Reset starts again from the shortest wait, after a success.
func (b *Backoff) Reset() { b.last = 0 }
