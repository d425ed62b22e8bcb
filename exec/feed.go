package exec

import (
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
)

// following is the part of a source whose partitions come from a connector.Feed. It is that feed's Watcher.
type following struct {
	feed        connector.Feed // Nil once it is closed.
	hasAll      bool           // No more partitions will come.
	wake        func()
	trouble     atomic.Pointer[sqlerr.Error]
	wasTroubled atomic.Bool
}

func (f *following) Wake() {
	if f.wake != nil {
		f.wake()
	}
}

func (f *following) Report(trouble error) {
	if trouble == nil {
		f.trouble.Store(nil)
	} else {
		f.trouble.Store(sqlerr.From(trouble))
		f.wasTroubled.Store(true)
	}
	f.Wake()
}

// awaited stands for the split of a restored partition, until the feed gives it again.
type awaited struct{ connector.Split }

func (awaited) Next() (connector.Morsel, error) { return nil, nil }

func (s *source) follows() bool {
	read, isRead := s.vertex.node.Op.(*plan.Read)
	return isRead && read.Follow && read.Relation.Follows
}

// follow starts the feed, if the source has one. The given partitions are restored ones that have not ended.
func (s *source) follow(scan connector.Scan, unfinished []*partition) (hasFeed bool, err error) {
	if !s.follows() && !s.isPulled {
		return false, nil
	}
	if s.isPreloaded {
		return false, sqlerr.Unsupported("an external stream that does not end as a side input").
			WithHint("Keep %q in a materialized view, and join that.", s.relation.Name)
	}
	scan.Offsets, scan.SkipsHistory = map[string][]byte{}, s.SkipsHistory
	for _, p := range s.partitions {
		if slices.Contains(unfinished, p) {
			scan.Offsets[p.split.Name()] = p.offset
		} else {
			scan.Ended = append(scan.Ended, p.split.Name())
		}
	}
	f := &following{wake: s.Wake}
	if s.follows() {
		f.feed, err = s.relation.Source.(connector.Follower).Follow(scan, f)
	} else {
		f.feed, err = connector.Fetch(s.relation.Source, scan, f)
	}
	if f.feed == nil || err != nil {
		return false, err
	}
	for _, p := range unfinished {
		p.split, p.isExhausted, p.isClosed = awaited{p.split}, false, false
	}
	s.dropOthers()
	s.following = f
	return true, nil
}

// adoptSplits takes the feed's new partitions, and reports whether the source's progress may have changed.
func (s *source) adoptSplits() (hasChanged bool, err error) {
	f := s.following
	if f == nil || f.feed == nil {
		return false, nil
	}
	if f.wasTroubled.Load() {
		// Nothing could come meanwhile, so that was not idleness.
		f.wasTroubled.Store(f.trouble.Load() != nil)
		for _, p := range s.partitions {
			p.activeAt = s.Context.Now
		}
	}
	if f.hasAll {
		return false, nil
	}
	splits, err := f.feed.Splits()
	for _, split := range s.ownPart(splits) {
		known := slices.IndexFunc(s.partitions, func(p *partition) bool { return p.split.Name() == split.Name() })
		if known < 0 {
			s.partitions = append(s.partitions, s.newPartition(split))
		} else if p := s.partitions[known]; p.isAwaited() {
			p.split, p.activeAt = split, s.Context.Now
		} else {
			_ = split.Close() // It ended before the checkpoint.
		}
	}
	if f.hasAll = errors.Is(err, io.EOF); !f.hasAll {
		return false, err
	}
	if i := slices.IndexFunc(s.partitions, (*partition).isAwaited); i >= 0 {
		return false, s.changedSince(s.partitions[i].split.Name(), "is gone, and had not been read to its end")
	}
	return true, nil
}

func (p *partition) isAwaited() bool {
	_, isAwaited := p.split.(awaited)
	return isAwaited
}

// expectsPartitions reports whether more may come.
func (s *source) expectsPartitions() bool {
	return s.following != nil && s.following.feed != nil && !s.following.hasAll
}

func (s *source) isTroubled() bool { return s.following != nil && s.following.wasTroubled.Load() }

// Trouble returns why the system behind a source is being tried again, or nil.
func (f *Flow) Trouble() *sqlerr.Error {
	for _, s := range f.sources {
		if s.following == nil || s.following.feed == nil {
			continue
		}
		if trouble := s.following.trouble.Load(); trouble != nil {
			return trouble.In("%s", s.relation.Name)
		}
	}
	return nil
}
