package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// health is whether a directory can still be written to.
//
// Pebble ends the process, or tries again for ever, when a write fails. So it is never told: the goroutine
// that made the call sleeps for good, and whoever waits for it gets the error from here.
type health struct {
	path   string
	once   sync.Once
	failed chan struct{}
	err    error
}

func newHealth(path string) *health { return &health{path: path, failed: make(chan struct{})} }

// Failed returns a channel that is closed once the directory is frozen.
func (h *health) Failed() <-chan struct{} { return h.failed }

// Err returns why the directory is frozen, or nil.
func (h *health) Err() error {
	select {
	case <-h.failed:
		return h.err
	default:
		return nil
	}
}

// Freeze fails every later write.
func (h *health) Freeze(cause error) {
	h.once.Do(func() {
		err := sqlerr.From(describe(h.path, "write to", cause))
		if err.Code != sqlerr.DataCorrupted {
			err = err.WithDetail("Every write that succeeded before is safe, and can be read. One that was under way may or may not be there after a restart.").
				WithHint("Free some space or repair the disk, and restart FlowSQL.")
		}
		h.err = err
		close(h.failed)
	})
}

// check does not return if err is not nil, or the directory is frozen.
func (h *health) check(err error) {
	if err != nil {
		h.Freeze(err)
	}
	if h.Err() != nil {
		select {}
	}
}

// guard runs a call of Pebble's that writes, and gives it up if the directory freezes.
func (h *health) guard(do func() error) error {
	if err := h.Err(); err != nil {
		return err
	}
	done := make(chan struct{})
	go func() {
		h.check(recovering(do))
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-h.failed:
		return h.err
	}
}

func recovering(do func() error) (err error) {
	defer sqlerr.Recover(&err)
	return do()
}

// logger keeps Pebble quiet.
type logger struct{ *health }

func (logger) Infof(string, ...any)  {}
func (logger) Errorf(string, ...any) {}

func (l logger) Fatalf(format string, args ...any) { l.check(fmt.Errorf(format, args...)) }

// Damaged returns the error for a directory that is not as FlowSQL left it.
func Damaged(path, format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, "data directory %q is damaged: %s", path, fmt.Sprintf(format, args...)).
		WithHint("Restore it from a backup.")
}

// describe passes nil on.
func describe(path, action string, err error) error {
	code := sqlerr.IOError
	switch _, isDescribed := errors.AsType[*sqlerr.Error](err); {
	case err == nil || isDescribed:
		return err
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		code = sqlerr.DiskFull
	case errors.Is(err, fs.ErrPermission):
		code = sqlerr.InsufficientPrivilege
	case pebble.IsCorruptionError(err), action == "open" && (errors.Is(err, fs.ErrNotExist) || !isPathError(err) && !errors.Is(err, syscall.EIO)):
		return Damaged(path, "%v", err)
	}
	return sqlerr.New(code, "could not %s data directory %q: %v", action, path, err)
}
