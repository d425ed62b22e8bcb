package backfill

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/flowsql/flowsql/connector"
)

func (f follower) Follow(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	return f.newFeed(scan, watcher, f.live.(connector.Follower).Follow)
}

// Fetch is for a live side that ends.
func (s *source) Fetch(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	scan.SkipsHistory = false
	return s.newFeed(scan, watcher, func(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
		return fetch(s.live, scan, watcher)
	})
}

func (s *source) newFeed(scan connector.Scan, watcher connector.Watcher, follow func(connector.Scan, connector.Watcher) (connector.Feed, error)) (_ connector.Feed, err error) {
	isPast := func(name string) bool { return strings.HasPrefix(name, prefix) }
	unfinished := slices.Collect(maps.Keys(scan.Offsets))
	hasEnded := len(unfinished)+len(scan.Ended) > 0 && !slices.ContainsFunc(unfinished, isPast)
	both := &feed{Watcher: watcher, history: &opened{}}
	pastScan, dividePast := s.side(scan, true)
	if !hasEnded && !scan.SkipsHistory {
		history, err := s.history(context.Background(), false)
		if err != nil {
			return nil, err
		}
		if both.history, err = fetch(history, pastScan, sideWatcher{both, &both.pastTrouble}); err != nil {
			return nil, err
		}
	}
	liveScan, divideLive := s.side(scan, false)
	if both.live, err = follow(liveScan, sideWatcher{both, &both.liveTrouble}); err != nil {
		both.history.Close()
		return nil, err
	}
	both.dividePast, both.divideLive = dividePast, divideLive
	return both, nil
}

// fetch returns a feed of any source that ends.
func fetch(of connector.Source, scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	if own, err := connector.Fetch(of, scan, watcher); own != nil || err != nil {
		return own, err
	}
	if len(scan.Offsets) == 0 {
		scan.Offsets = nil // A feed is told of every split that was begun, so this is a first read.
	}
	splits, err := of.Open(scan)
	return &opened{splits}, err
}

// opened is the feed of splits that are at hand.
type opened struct{ splits []connector.Split }

func (o *opened) Splits() (splits []connector.Split, err error) {
	splits, o.splits = o.splits, nil
	return splits, io.EOF
}

func (o *opened) Close() { closeAll(o.splits) }

// feed belongs to the query's goroutine, which also closes the splits.
type feed struct {
	connector.Watcher
	history, live          connector.Feed
	dividePast, divideLive func([]connector.Split) []connector.Split
	isListed               bool // The history has given its splits.
	unread                 int

	mutex                    sync.Mutex // Guards the rest, which any goroutine sets.
	pastTrouble, liveTrouble error
}

// sideWatcher keeps one side's return from hiding the other's trouble.
type sideWatcher struct {
	*feed
	trouble *error
}

func (w sideWatcher) Report(trouble error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	*w.trouble = trouble
	w.Watcher.Report(cmp.Or(w.pastTrouble, w.liveTrouble))
}

func (f *feed) endOne() {
	if f.unread--; f.unread == 0 {
		f.Wake()
	}
}

func (f *feed) Splits() (splits []connector.Split, err error) {
	if !f.isListed {
		splits, err = f.history.Splits()
		splits = f.dividePast(splits)
		for _, s := range splits {
			s.(*split).onClose = f.endOne
			f.unread++
		}
		if f.isListed = errors.Is(err, io.EOF); !f.isListed {
			return splits, err
		}
	}
	if f.unread > 0 {
		return splits, nil
	}
	splits, err = f.live.Splits()
	return f.divideLive(splits), err
}

func (f *feed) Close() {
	f.history.Close()
	f.live.Close()
}
