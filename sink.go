package flowsql

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// outboxRoom is how many bytes may wait for a sink before its external sources are made to wait.
const outboxRoom = 128 << 20

// sink hands the rows of an outbox to its system. A view's query fills the outbox, within commits.
//
// With a data directory only rows that a checkpoint holds are handed over, since a replay may derive later ones
// differently. So a sink that is slow or down holds up neither writers nor retention, and its rows wait on disk.
type sink struct {
	view     *view
	nudge    chan struct{}
	prepared connector.Prepared

	stable  atomic.Int64 // The rows before this position can no longer change.
	urgent  atomic.Int64 // Those before this one are to be committed without patience.
	flushes atomic.Int64
	trouble atomic.Pointer[Error] // Of the last attempt, if it failed.
	isStuck atomic.Bool           // That trouble is permanent.

	mutex     sync.Mutex
	committed int64
	setbacks  int           // How many attempts have failed.
	progress  chan struct{} // Closed and replaced when either changes.
}

func newSink(v *view) *sink {
	return &sink{view: v, nudge: make(chan struct{}, 1), progress: make(chan struct{})}
}

// withWeights returns rows as an outbox has them: with a last column that says which are withdrawn.
func withWeights(batch *vector.Batch) *vector.Batch {
	column, isWithdrawn := vector.Make[bool](vector.Bool.Type(), batch.Rows)
	for i, weight := range batch.Weights {
		isWithdrawn[i] = weight < 0
	}
	return &vector.Batch{Columns: append(slices.Clip(batch.Columns), column), Rows: batch.Rows}
}

func fromOutbox(stored *vector.Batch) *vector.Batch {
	last := len(stored.Columns) - 1
	batch, isWithdrawn := &vector.Batch{Columns: stored.Columns[:last:last], Rows: stored.Rows}, vector.Values[bool](stored.Columns[last])
	if slices.Contains(isWithdrawn, true) {
		batch.Weights = make([]int8, batch.Rows)
		for i := range batch.Weights {
			if batch.Weights[i] = 1; isWithdrawn[i] {
				batch.Weights[i] = -1
			}
		}
	}
	return batch
}

func (s *sink) outbox() storage.TableID { return s.view.relation.Storage }
func (s *sink) store() *storage.Store   { return s.view.engine.store }
func (s *sink) backlog() int64          { return s.store().Begin().Size(s.outbox()) }
func (s *sink) hasRoom() bool           { return s.backlog() < outboxRoom }

// waiting returns the number of rows that the system has yet to commit.
func (s *sink) waiting() int64 {
	first, end := s.store().Begin().Extent(s.outbox())
	return end - first
}

// release lets the sink have the rows of a snapshot.
func (s *sink) release(snapshot *storage.Txn) {
	if _, end := snapshot.Extent(s.outbox()); raise(&s.stable, end) {
		signal(s.nudge)
	}
}

func raise(value *atomic.Int64, to int64) bool {
	for old := value.Load(); old < to; old = value.Load() {
		if value.CompareAndSwap(old, to) {
			return true
		}
	}
	return false
}

// run delivers rows until the context ends. Rows that the system refuses for good are offered again only by a flush.
func (s *sink) run(ctx context.Context) {
	var backoff connector.Backoff
	for {
		before := s.committed
		err := s.deliver(ctx)
		if ctx.Err() != nil {
			return
		}
		if s.committed > before {
			backoff.Reset()
		}
		flushes, retry := s.flushes.Load(), time.After(backoff.Next())
		_, isPermanent := errors.AsType[connector.Permanent](err)
		if s.isStuck.Store(isPermanent); isPermanent {
			retry = nil
		}
		if trouble := sqlerr.From(err); s.trouble.Swap(trouble) == nil {
			s.view.engine.reportTrouble(sqlerr.New(trouble.Code, "sink %q cannot deliver its rows: %s", s.view.name(), strings.Join(strings.Fields(trouble.Message), " ")))
		}
		s.report(func() { s.setbacks++ })
		for isDue := false; !isDue; {
			select {
			case <-retry:
				isDue = true
			case <-s.nudge:
				isDue = s.flushes.Load() != flushes
			case <-ctx.Done():
				return
			}
		}
	}
}

func (s *sink) report(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
	close(s.progress)
	s.progress = make(chan struct{})
}

// delivery is one writer's time with the sink.
type delivery struct {
	*sink
	writer   connector.Writer
	position int64 // Of the next row to write.
}

func (s *sink) deliver(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	// A token that failed to be stored may yet be on disk, so only a restart can tell which prepared rows to discard.
	if err := s.store().Err(); err != nil {
		return connector.Permanent{Cause: err}
	}
	d, last := delivery{sink: s}, s.prepared
	first, _ := s.store().Begin().Extent(s.outbox())
	last.IsCommitted = first >= last.Position
	if d.writer, d.position, err = s.view.relation.Sink.Open(ctx, last); err != nil {
		return err
	}
	defer d.writer.Close()
	if d.position < first || d.position > s.prepared.Position {
		return connector.Permanent{Cause: sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"its system has %d rows from it, and should have from %d to %d", d.position, first, s.prepared.Position).
			WithHint("One of the two has been restored from a backup, or a copy of this database writes there too. CREATE OR REPLACE SINK starts anew.")}
	}
	if err := d.acknowledge(); err != nil {
		return err
	}
	clock, deadline := &s.view.engine.clock, int64(window.MaxTime)
	for {
		if err := d.catchUp(ctx); err != nil {
			return err
		}
		if deadline = min(deadline, clock.now()+d.writer.Patience().Microseconds()); deadline <= clock.now() || s.committed < s.urgent.Load() || s.view.hasEnded.Load() {
			if err := d.commit(ctx); err != nil {
				return err
			}
		}
		if d.position == s.committed {
			deadline = window.MaxTime
			s.trouble.Store(nil)
		}
		select {
		case <-s.nudge:
		case <-clock.after(deadline):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// catchUp writes the rows that are stable now.
func (d *delivery) catchUp(ctx context.Context) error {
	end := d.stable.Load()
	if d.position >= end {
		return nil
	}
	for stored := range d.store().Begin().From(d.outbox(), d.position) {
		rows := fromOutbox(stored.Slice(0, int(min(int64(stored.Rows), end-d.position))))
		isFull, err := d.writer.Write(ctx, rows)
		if d.position += int64(rows.Rows); err == nil && isFull {
			err = d.commit(ctx)
		}
		if err != nil || d.position == end {
			return err
		}
	}
	return nil
}

func (d *delivery) commit(ctx context.Context) error {
	if d.position == d.committed {
		return nil
	}
	token, err := d.writer.Prepare(ctx, d.position)
	if err != nil {
		return err
	}
	prepared := connector.Prepared{Position: d.position, Token: token}
	if err := d.store().Note(sinkNote(d.outbox()), encodePrepared(prepared)); err != nil {
		return err
	}
	d.prepared = prepared
	if err := d.writer.Commit(ctx); err != nil {
		return err
	}
	d.trouble.Store(nil)
	return d.acknowledge()
}

// acknowledge frees the rows that the system has committed.
func (d *delivery) acknowledge() error {
	err := d.store().Trim(d.outbox(), d.position)
	d.report(func() { d.committed = d.position })
	signal(d.view.wake)
	d.view.engine.checkpoints.request(false)
	return err
}

// flush returns once the system has committed the rows that are stable, or an attempt at that has failed.
func (s *sink) flush(ctx context.Context) error {
	target := s.stable.Load()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	raise(&s.urgent, target)
	s.flushes.Add(1)
	signal(s.nudge)
	for setbacks := s.setbacks; s.committed < target; {
		if trouble := s.trouble.Load(); trouble != nil && s.setbacks > setbacks {
			return trouble.In("sink %q", s.view.name())
		}
		progress := s.progress
		s.mutex.Unlock()
		select {
		case <-progress:
		case <-s.view.lifetime.Done():
		case <-ctx.Done():
		}
		if s.mutex.Lock(); ctx.Err() != nil || s.view.lifetime.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}
