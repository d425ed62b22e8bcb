package file

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/wait"
)

// objectsAtOnce is how many objects a feed reads side by side.
const objectsAtOnce = 4

// bucketWatch finds new objects. Each version of one is a split, which ends.
type bucketWatch struct {
	*read
	feed     *feed
	interval time.Duration
	known    map[string]bool // By the names of their splits.
	awaited  map[string][]byte
	slots    chan struct{}
}

func newBucketWatch(r *read, f *feed, interval time.Duration) *bucketWatch {
	w := &bucketWatch{
		read: r, feed: f, interval: interval,
		known: map[string]bool{}, awaited: maps.Clone(r.scan.Offsets), slots: make(chan struct{}, objectsAtOnce),
	}
	for _, name := range r.scan.Ended {
		w.known[name] = true
	}
	return w
}

func versionName(e entry) string { return fmt.Sprintf("%s (%s)", e.path, e.etag) }

func (w *bucketWatch) run() error {
	for {
		if err := w.poll(); err != nil {
			return err
		}
		if w.scan.SkipsHistory = false; !wait.For(w.feed.ctx, w.interval) {
			return nil
		}
	}
}

func (w *bucketWatch) poll() error {
	entries, err := w.store.list(w.feed.ctx, w.source.pattern)
	if err != nil {
		return err
	}
	if entries = slices.DeleteFunc(entries, func(e entry) bool { return e.size == 0 || w.known[versionName(e)] }); len(entries) > 0 {
		if err := w.prepare(w.feed.ctx, entries); err != nil {
			return err
		}
	}
	var (
		splits []connector.Split
		reads  []func()
	)
	for _, e := range entries {
		name := versionName(e)
		w.known[name] = true
		delete(w.awaited, name)
		switch narrowed, err := w.narrow(e.path); {
		case err != nil:
			return err
		case narrowed == nil || w.scan.SkipsHistory:
			splits = append(splits, endedSplit{name, io.EOF})
		default:
			out := w.feed.newPump(name)
			splits, reads = append(splits, wholeObject{out}), append(reads, w.reading(e, narrowed, out))
		}
	}
	for name := range w.awaited {
		return errChanged(name, "was removed or replaced before it had been read to its end")
	}
	w.feed.publish(splits, nil)
	for _, read := range reads {
		select {
		case w.slots <- struct{}{}:
			w.feed.workers.Go(func() { read(); <-w.slots })
		case <-w.feed.ctx.Done():
			return nil
		}
	}
	return nil
}

// wholeObject is never idle, since all its rows are there.
type wholeObject struct{ *pump }

func (wholeObject) IsBehind() bool { return true }

// reading returns the work of filling a pump.
func (w *bucketWatch) reading(e entry, narrowed *fileScan, out *pump) func() {
	d, files, offset := w.decoder, w.files, w.scan.Offsets[out.name]
	return func() {
		object := files.newSplit(out.ctx, e, connector.Scan{}, func(in codec.Input) (codec.Morsels, error) { return narrowed.read(d, in, offset) })
		defer func() { _ = object.Close() }() // It is only read.
		out.run(codec.MorselsFunc(func() (connector.Morsel, error) {
			morsel, err := object.Next()
			if err != nil || !files.isColumnar {
				return morsel, err
			}
			return morsel.Decode() // It makes requests, for which the query must not wait.
		}))
	}
}
