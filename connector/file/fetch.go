package file

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// stallAfter is how long a query waits for a store before it goes about its other work.
const stallAfter = 2 * time.Second

// Fetch reads objects through an outage of their store. Local files have none.
func (s *source) Fetch(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	b, isBucket := s.store.(bucket)
	if !isBucket {
		return nil, nil
	}
	f := &fetch{watcher: watcher, slowness: sqlerr.New(sqlerr.ConnectionFailure, "the store is slow to answer for %q", s.pattern)}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	scan.Cancelled = nil
	r := &read{source: s, store: bucket{b.Outlasting(f.report)}, scan: scan}
	f.listing = f.start(func() (err error) {
		f.found, err = r.openEach(f.ctx, func(r *read, e entry, narrowed *fileScan) connector.Split {
			return &fetched{split: r.whole(f.ctx, e, narrowed, e.path), fetch: f, isColumnar: r.files.isColumnar}
		})
		return err
	})
	return f, nil
}

// fetch is the feed of objects that are all there. It makes one request of a split at a time, and waits
// for it, so that a store in good health gives rows in the order in which a batch query has them.
type fetch struct {
	watcher  connector.Watcher
	slowness error
	ctx      context.Context // Ends with Close.
	cancel   context.CancelFunc
	listing  *errand
	found    []connector.Split // Until they are given.

	mutex   sync.Mutex
	failure error   // Of a request that is being tried again.
	stalled *errand // Only the query's goroutine changes it.
}

// errand is work that may outlast the query's wait for it.
type errand struct {
	done chan struct{}
	err  error
}

func (f *fetch) start(work func() error) *errand {
	e := &errand{done: make(chan struct{})}
	go func() {
		defer f.watcher.Wake()
		defer close(e.done)
		defer sqlerr.Recover(&e.err)
		e.err = work()
	}()
	return e
}

// await reports whether an errand is done. It waits only the first time.
func (f *fetch) await(e *errand) bool {
	if f.stalled != e {
		select {
		case <-e.done:
			return true
		case <-time.After(stallAfter):
			f.update(func() { f.stalled = e })
		}
	}
	select {
	case <-e.done:
		f.update(func() { f.stalled = nil })
		return true
	default:
		return false
	}
}

func (f *fetch) report(failure error) { f.update(func() { f.failure = failure }) }

func (f *fetch) update(change func()) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if change(); f.failure == nil && f.stalled != nil {
		f.watcher.Report(f.slowness)
	} else {
		f.watcher.Report(f.failure)
	}
}

func (f *fetch) Splits() (splits []connector.Split, err error) {
	if !f.await(f.listing) {
		return nil, nil
	}
	splits, f.found = f.found, nil
	return splits, cmp.Or(f.listing.err, io.EOF)
}

// Close leaves the splits that were not given, which hold nothing until they are read.
func (f *fetch) Close() {
	f.cancel()
	<-f.listing.done
}

// fetched is an object of a fetch.
type fetched struct {
	*split
	fetch      *fetch
	isColumnar bool
	pending    *errand
	morsel     connector.Morsel // What that gives.
}

func (s *fetched) Next() (morsel connector.Morsel, err error) {
	if s.pending == nil {
		if s.fetch.stalled != nil {
			return nil, nil
		}
		s.pending = s.fetch.start(s.readMorsel)
	}
	if !s.fetch.await(s.pending) {
		return nil, nil
	}
	morsel, err = s.morsel, s.pending.err
	s.morsel, s.pending = nil, nil
	return morsel, err
}

func (s *fetched) readMorsel() error {
	morsel, err := s.split.Next()
	if err == nil && s.isColumnar {
		morsel, err = morsel.Decode() // It makes requests too.
	}
	if err == nil {
		s.morsel = morsel
	}
	return err
}

func (s *fetched) Close() error {
	if s.cancel(); s.pending != nil {
		<-s.pending.done
		s.fetch.await(s.pending) // Lets the other splits go on.
	}
	return s.split.Close()
}
