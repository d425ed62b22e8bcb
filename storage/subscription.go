package storage

import (
	"slices"
	"sync"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Committed is what one commit did to the tables of a subscription. Its lists must not be changed.
type Committed struct {
	Tables  map[TableID][]Change // Only those that changed.
	Arrival int64                // The commit's clock time.
}

// Subscription collects the changes to some tables until they are taken. It never holds up a writer.
type Subscription struct {
	store  *Store
	tables []TableID
	limit  int
	ready  chan struct{}

	mu      sync.Mutex
	backlog []Committed
	size    int   // Of the backlog, in bytes.
	err     error // Follows the backlog.
}

// Subscribe returns a snapshot, and a subscription to every change that later commits make to the tables.
// It never waits for the sequencer. A table may be one that an open transaction has created.
// The subscription fails when its backlog passes maxBacklogBytes, if that is above zero.
func (s *Store) Subscribe(ids []TableID, maxBacklogBytes int) (*Txn, *Subscription) {
	sub := &Subscription{store: s, tables: slices.Clone(ids), limit: maxBacklogBytes, ready: make(chan struct{}, 1)}
	s.feed.Lock()
	defer s.feed.Unlock()
	txn := s.Begin()
	for _, id := range ids {
		if _, isComing := s.uncommitted[id]; !isComing && !txn.Exists(id) {
			sub.fail(errDropped())
			break
		}
		if s.followers[id] == nil {
			s.followers[id] = map[*Subscription]struct{}{}
		}
		s.followers[id][sub] = struct{}{}
	}
	return txn, sub
}

// Ready returns a channel that has a value while Take has changes or an error to return.
// Receiving that value is a duty to call Take.
func (sub *Subscription) Ready() <-chan struct{} { return sub.ready }

// Take returns the commits since the last call, in order, and never waits. Derive may call it
// after Settle, and then gets every commit before its own.
//
// It returns changes or an error, never both. It fails with 53000 if the backlog grew too large,
// and with 42P01 if a table was dropped, once the changes before that have been taken.
func (sub *Subscription) Take() ([]Committed, error) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	taken := sub.backlog
	sub.backlog, sub.size = nil, 0
	sub.signal()
	if len(taken) == 0 {
		return nil, sub.err
	}
	return taken, nil
}

// TakeAt is Take, and also reads the clock between two commits: any that it does not return reads the clock later.
// It waits for the sequencer, so Derive must not call it.
func (sub *Subscription) TakeAt(clock func() int64) (commits []Committed, now int64, err error) {
	sub.store.sequencer.Lock()
	defer sub.store.sequencer.Unlock()
	unpublished := sub.store.log.earliest()
	commits, err = sub.Take()
	return commits, min(clock(), unpublished), err
}

// Backlog returns the bytes of the commits that wait to be taken.
func (sub *Subscription) Backlog() int {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	return sub.size
}

// Close ends the subscription and frees its backlog. It may be called again, and from Derive.
func (sub *Subscription) Close() {
	sub.store.feed.Lock()
	defer sub.store.feed.Unlock()
	sub.unfollow()
	sub.mu.Lock()
	defer sub.mu.Unlock()
	sub.backlog, sub.size = nil, 0
	sub.signal()
}

// signal makes the channel say whether there is anything to take. The caller holds mu.
func (sub *Subscription) signal() {
	select {
	case <-sub.ready:
	default:
	}
	if len(sub.backlog) > 0 || sub.err != nil {
		sub.ready <- struct{}{}
	}
}

// publish makes a snapshot the latest, and hands the commit that made it to the subscriptions.
func (s *Store) publish(next *snapshot, c *Commit) {
	s.feed.Lock()
	defer s.feed.Unlock()
	s.head.Store(next)
	deliveries := map[*Subscription]delivery{}
	for id, w := range c.tables.all() {
		if w.origin == nil {
			delete(s.uncommitted, id)
		}
		if len(s.followers[id]) == 0 {
			continue
		}
		changes := c.Changes(id)
		size := sizeOf(changes)
		for sub := range s.followers[id] {
			if w.dropped {
				delete(deliveries, sub)
				sub.fail(errDropped())
			} else if len(changes) > 0 {
				deliveries[sub] = deliveries[sub].with(id, changes, size)
			}
		}
	}
	for sub, d := range deliveries {
		if !sub.push(Committed{Tables: d.tables, Arrival: c.now}, d.size) {
			sub.unfollow()
		}
	}
}

// delivery gathers one commit's changes for one subscription.
type delivery struct {
	tables map[TableID][]Change
	size   int
}

func (d delivery) with(id TableID, changes []Change, size int) delivery {
	if d.tables == nil {
		d.tables = map[TableID][]Change{}
	}
	d.tables[id] = changes
	d.size += size
	return d
}

// sizeOf estimates the memory that changes take in a backlog. For a single row that is mostly headers.
func sizeOf(changes []Change) int {
	const changeBytes, columnBytes = 400, 160
	size := 0
	for _, change := range changes {
		size += changeBytes
		if b := change.block; b != nil {
			size += b.bytes
			continue
		}
		size += payloadOf(change.batch) + len(change.batch.Columns)*(columnBytes+valueBytes*change.batch.Rows)
	}
	return size
}

// push adds to the backlog. If that passes the limit, it empties the backlog and returns false.
func (sub *Subscription) push(commit Committed, size int) bool {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	sub.backlog, sub.size = append(sub.backlog, commit), sub.size+size
	if sub.limit > 0 && sub.size > sub.limit {
		// The error is set in the same step, or a Take in between would skip the lost changes unawares.
		sub.backlog, sub.size, sub.err = nil, 0, errBehind(sub.limit)
	}
	sub.signal()
	return sub.err == nil
}

// fail ends the subscription after its backlog. The caller holds the store's feed lock.
func (sub *Subscription) fail(err error) {
	sub.unfollow()
	sub.mu.Lock()
	defer sub.mu.Unlock()
	sub.err = err
	sub.signal()
}

// unfollow stops deliveries. The caller holds the store's feed lock.
func (sub *Subscription) unfollow() {
	for _, id := range sub.tables {
		if delete(sub.store.followers[id], sub); len(sub.store.followers[id]) == 0 {
			delete(sub.store.followers, id)
		}
	}
}

func errBehind(limit int) error {
	return sqlerr.New(sqlerr.InsufficientResources, "continuous query fell too far behind its input").
		WithDetail("More than %d bytes of changes were waiting to be read.", limit).
		WithHint("Fetch its rows sooner, or keep the result in a materialized view.")
}
