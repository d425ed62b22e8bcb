package file

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// follower is a source whose files grow, and to which more are added.
type follower struct {
	*source
	interval time.Duration
}

func newFollower(s *source, d connector.Definition) *follower {
	usual := 200 * time.Millisecond
	if _, isBucket := s.store.(bucket); isBucket {
		usual = 2 * time.Second // Each listing is paid for.
	}
	f := &follower{s, d.Options.Duration("poll_interval", usual)}
	switch {
	case !s.follows:
		d.Options.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "the option poll_interval needs follow = true"))
	case !d.IsStream:
		d.Options.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "the option follow is only for streams").WithHint("Use CREATE STREAM."))
	case f.interval < time.Millisecond:
		d.Options.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "poll_interval must be at least a millisecond"))
	}
	return f
}

func (f *follower) Follow(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	out := newFeed(watcher)
	scan.Cancelled = nil
	scan.SkipsHistory = scan.SkipsHistory && len(scan.Offsets)+len(scan.Ended) == 0
	r := &read{source: f.source, store: f.store, scan: scan}
	if b, isBucket := f.store.(bucket); isBucket {
		r.store = bucket{b.Patient(out.Report)}
		out.start(newBucketWatch(r, out, f.interval).run)
		return out, nil
	}
	w, err := newDiskWatch(r, out, f.store.(disk).Access, f.interval)
	if err == nil && scan.SkipsHistory {
		err = w.poll() // What is written after this call is not history.
	}
	if err != nil {
		out.Close()
		return nil, err
	}
	out.start(w.run)
	return out, nil
}

// Open gives the whole lines that are there now, and the other files that are whole.
func (f *follower) Open(scan connector.Scan) ([]connector.Split, error) {
	if _, isBucket := f.store.(bucket); isBucket {
		return f.source.Open(scan)
	}
	return f.openEach(scan, func(r *read, e entry, narrowed *fileScan) connector.Split {
		return r.files.newSplit(context.Background(), e, scan, func(in codec.Input) (codec.Morsels, error) {
			return r.soFar(e, narrowed, in)
		})
	})
}

func (r *read) soFar(e entry, narrowed *fileScan, in codec.Input) (codec.Morsels, error) {
	text, err := &growing{decoder: r.decoder, scan: narrowed}, errNotLinewise
	if r.mayBeLines(e) {
		err = text.learn(in, false)
	}
	if errors.Is(err, errNotLinewise) {
		if !r.isWhole(e, narrowed) {
			return endedSplit{err: io.EOF}, nil
		}
		return narrowed.read(r.decoder, in, nil)
	}
	return codec.MorselsFunc(func() (connector.Morsel, error) {
		morsel, _, err := text.next(in, false)
		if morsel == nil && err == nil {
			err = io.EOF
		}
		return morsel, err
	}), err
}

func (r *read) mayBeLines(e entry) bool {
	return !r.files.isColumnar && r.files.compressionOf(e) == codec.Uncompressed
}

// abandonedAfter is how long a file may stay unchanged and still count as being written.
const abandonedAfter = time.Minute

func age(e entry) time.Duration { return time.Since(e.info.ModTime()) }

// isWhole reports whether a file is to be read. It must reach its end without a fault, or be so old that the fault is an error.
func (r *read) isWhole(e entry, narrowed *fileScan) bool {
	if e.size == 0 || age(e) > abandonedAfter {
		return e.size > 0
	}
	trial := r.files.newSplit(context.Background(), e, r.scan, func(in codec.Input) (codec.Morsels, error) { return narrowed.read(r.decoder, in, nil) })
	defer func() { _ = trial.Close() }() // It is only read.
	for {
		if _, err := trial.Next(); err != nil {
			return err == io.EOF
		}
	}
}
