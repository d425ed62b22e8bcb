// Package disk is a data directory: its format version, its lock, and sorted keys with values, in Pebble.
//
// The first write or sync that fails freezes the directory as a crash would leave it. From then on
// writes fail with that cause, reads go on, and opening it again finds all that was synced before.
//
// A Dir is safe for concurrent use.
package disk

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// FS is a file system. Tests give one that fails or loses writes.
type FS = vfs.FS

// Dir is an open data directory.
type Dir struct {
	*health
	fs   FS
	path string
	lock io.Closer
	db   *pebble.DB
	mark syncMark

	closing  sync.RWMutex // Shared by those who are using db.
	isClosed bool
}

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the data directory is closed")

// Batch is changes that are stored all or not at all. It keeps the bytes that it is given.
type Batch struct {
	changes []change
	size    int
}

type change struct {
	key, value []byte
	end        []byte // Of a range that is deleted.
}

// Set sets a key's value or, if that is nil, deletes the key.
func (b *Batch) Set(key, value []byte) {
	b.changes, b.size = append(b.changes, change{key: key, value: value}), b.size+len(key)+len(value)
}

// DeleteRange deletes the keys from start up to end.
func (b *Batch) DeleteRange(start, end []byte) {
	b.changes = append(b.changes, change{key: start, end: end})
}

// Size returns about how many bytes the batch has.
func (b *Batch) Size() int { return b.size }

// Write stores a batch. It may be lost in a crash, together with all later ones, until one is written with sync.
func (d *Dir) Write(b *Batch, sync bool) error {
	if len(b.changes) == 0 {
		return d.Err()
	}
	return d.change(func() error {
		const overhead = 16
		batch := d.db.NewBatchWithSize(b.size + overhead*(1+len(b.changes)))
		var err error
		for _, c := range b.changes {
			switch {
			case c.end != nil:
				err = errors.Join(err, batch.DeleteRange(c.key, c.end, nil))
			case c.value == nil:
				err = errors.Join(err, batch.Delete(c.key, nil))
			default:
				err = errors.Join(err, batch.Set(c.key, c.value, nil))
			}
		}
		if err == nil {
			err = batch.Commit(&pebble.WriteOptions{Sync: sync})
		}
		return errors.Join(err, batch.Close())
	})
}

// Compact gives back the space of the deleted keys from start up to end.
func (d *Dir) Compact(ctx context.Context, start, end []byte) error {
	return d.change(func() error {
		if err := d.db.Compact(ctx, start, end, false); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

func (d *Dir) change(do func() error) error { return d.use(func() error { return d.guard(do) }) }

func (d *Dir) use(do func() error) error {
	d.closing.RLock()
	defer d.closing.RUnlock()
	if d.isClosed {
		return errClosed
	}
	return do()
}

// Read passes a key's value to use, which must not keep it. A key that is not there is damage.
func (d *Dir) Read(key []byte, use func(value []byte)) error {
	return d.use(func() (err error) {
		defer sqlerr.Recover(&err)
		value, closer, err := d.db.Get(key)
		if errors.Is(err, pebble.ErrNotFound) {
			return Damaged(d.path, "the entry %q is missing", key)
		} else if err != nil {
			return describe(d.path, "read", err)
		}
		defer func() { err = errors.Join(err, closer.Close()) }()
		use(value)
		return nil
	})
}

// Entry is a key and its value. Both are valid only until the next.
type Entry struct{ Key, Value []byte }

// Range yields the entries from start up to end, as they are when it begins. Nil is no bound. Close waits for it to end.
func (d *Dir) Range(start, end []byte) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		isWanted := true
		err := d.use(func() (err error) {
			entries, err := d.db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
			if err != nil {
				return describe(d.path, "read", err)
			}
			defer func() { err = describe(d.path, "read", errors.Join(err, entries.Close())) }()
			for ok := entries.First(); ok && isWanted; ok = entries.Next() {
				value, err := entries.ValueAndErr()
				if err != nil {
					return err
				}
				isWanted = yield(Entry{entries.Key(), value}, nil)
			}
			return nil
		})
		if err != nil && isWanted {
			yield(Entry{}, err)
		}
	}
}

// Path returns the directory's name, as it was given.
func (d *Dir) Path() string { return d.path }

// Close releases the directory. It returns the error that froze it, if one did.
func (d *Dir) Close() error {
	d.closing.Lock()
	defer d.closing.Unlock()
	if d.isClosed {
		return nil
	}
	d.isClosed = true
	err := d.guard(func() error { return errors.Join(d.db.Flush(), d.db.Close()) })
	if d.mark.close(); err == nil {
		err = describe(d.path, "write to", d.seal())
	}
	return errors.Join(err, d.lock.Close())
}
