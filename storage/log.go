package storage

import (
	"math"
	"sync"

	"github.com/flowsql/flowsql/storage/disk"
)

// log puts commits on disk, and only then publishes them, in order. Those that come
// while one sync is under way share the next, so the sequencer never waits for the disk.
type log struct {
	store *Store
	next  uint64 // The number of the next record. The sequencer guards it.

	mutex   sync.Mutex
	waiting *group // Nil if there is none.
	writing *group // Nil while no commit is writing.
}

// group is the commits of one write.
type group struct {
	batch     disk.Batch
	needsSync bool
	commits   []*Commit
	turn      chan struct{} // Tells one of its commits that the groups before it are done.
	done      chan struct{}
	err       error
}

// add queues a commit with its record, if it has one. The caller holds the sequencer, and must call await.
func (l *log) add(c *Commit, record []byte, needsSync bool) *group {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.waiting == nil {
		l.waiting = &group{turn: make(chan struct{}, 1), done: make(chan struct{})}
		if l.writing == nil {
			l.waiting.turn <- struct{}{}
		}
	}
	g := l.waiting
	if record != nil {
		g.batch.Set(logSpace.key(l.next), record)
		l.next++
	}
	c.logEnd = l.next
	for name, value := range c.notes {
		g.batch.Set(noteSpace.named(name), value)
	}
	g.commits, g.needsSync = append(g.commits, c), g.needsSync || needsSync || len(c.notes) > 0
	return g
}

// await returns once the group's commits are published, or have failed. The first to find that it is the group's turn writes it.
func (l *log) await(g *group) error {
	select {
	case <-g.done:
	case <-g.turn:
		l.write(g)
	}
	return g.err
}

func (l *log) write(g *group) {
	l.mutex.Lock()
	l.writing, l.waiting = g, nil
	l.mutex.Unlock()
	if g.err = l.store.dir.Write(&g.batch, g.needsSync); g.err == nil {
		for _, c := range g.commits {
			l.store.publish(c.result, c)
		}
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.writing = nil; l.waiting != nil {
		l.waiting.turn <- struct{}{}
	}
	close(g.done)
}

// unpublished returns the groups that are not done, oldest first. A nil log has none.
func (l *log) unpublished() (groups []*group) {
	if l == nil {
		return nil
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, g := range []*group{l.writing, l.waiting} {
		if g != nil {
			groups = append(groups, g)
		}
	}
	return groups
}

// earliest returns the time of the first commit that is not published, or the end of time. The caller holds the sequencer.
func (l *log) earliest() int64 {
	earliest := int64(math.MaxInt64)
	for _, g := range l.unpublished() {
		for _, c := range g.commits {
			earliest = min(earliest, c.now)
		}
	}
	return earliest
}

// Settle waits until the commits before this one have reached the subscriptions.
func (c *Commit) Settle() {
	for _, g := range c.store.log.unpublished() {
		<-g.done
	}
}
