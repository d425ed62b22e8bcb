// Package wait has the few ways in which connectors wait, wake each other and give up. All are safe for concurrent use.
package wait

import (
	"context"
	"sync"
	"time"
)

// For waits that long, or until the context ends. It reports whether the time ran out first.
func For(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// Wake wakes whoever waits, or will next wait, on a channel with room for one. It never blocks.
func Wake(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

// CancelOn calls cancel if done is closed before stop is called. Once stop has returned it never does,
// so a cursor's read outlives the statement that fetched from it.
func CancelOn(done <-chan struct{}, cancel func()) (stop func()) {
	stopped := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-done:
			cancel()
		case <-stopped:
		}
	})
	return func() {
		close(stopped)
		watcher.Wait()
	}
}
