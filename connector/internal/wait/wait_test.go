package wait

import (
	"testing"
	"testing/synctest"
)

func TestCancelOnActsOnlyUntilItIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		done, calls := make(chan struct{}), 0
		stop := CancelOn(done, func() { calls++ })
		close(done)
		synctest.Wait()
		if stop(); calls != 1 {
			t.Fatalf("it cancelled %d times, want once", calls)
		}
		// Here the watcher has often not begun, and a select with two ready cases takes either.
		for range 1000 {
			done := make(chan struct{})
			CancelOn(done, func() { t.Error("it cancelled after it was stopped") })()
			close(done)
			synctest.Wait()
		}
	})
}
