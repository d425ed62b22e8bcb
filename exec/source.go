package exec

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// source is Read: it takes rows from partitions, and makes their watermark.
type source struct {
	*Flow
	vertex     *vertex
	relation   *catalog.Relation // Nil for rows in the plan.
	partitions []*partition
	next       *partition   // The one that poll chose.
	stored     *memorySplit // The split of rows in memory, or nil.
	rows       []*vector.Batch
	following  *following // Nil unless its partitions come from a feed.

	isPulled    bool
	isPreloaded bool
	isLoaded    bool
	// isPaused keeps a restored stream from being read by the clock of the past, until resumesAt.
	isPaused  bool
	resumesAt int64
	eventTimes
}

func (f *Flow) addSource(v *vertex) error {
	s := &source{Flow: f, vertex: v, isPreloaded: true, eventTimes: eventTimes{watermark: window.MinTime}}
	s.isPulled = f.IsPulled != nil && f.IsPulled(v.node)
	v.source, f.sources = s, append(f.sources, s)
	var scan connector.Scan
	switch op := v.node.Op.(type) {
	case *plan.Values:
		s.stored = splitOf(op.Batch)
	case *plan.WorkTable:
		s.stored = splitOf(f.tables.work[op.Of.ID]...)
	case *plan.Read:
		s.relation, s.isPreloaded = op.Relation, op.Preload || !op.Follow
		columns := s.trackEventTime(op)
		if op.Relation.Source == nil {
			s.stored = f.storedSplit(op, columns)
			break
		}
		scan = connector.Scan{Context: new(*f.Context), Columns: columns, Bounds: op.Bounds, SkipErrors: op.Relation.Policy.SkipErrors}
		scan.Cancelled = func() <-chan struct{} { return f.Context.Done }
	}
	if f.restoring != nil {
		return s.reopen(scan)
	}
	if s.readsNothing() {
		s.stored = nil
		return nil
	}
	if hasFeed, err := s.follow(scan, nil); hasFeed || err != nil {
		return err
	}
	splits := []connector.Split{s.stored}
	if s.stored == nil {
		var err error
		if splits, err = s.relation.Source.Open(scan); err != nil {
			return err
		}
	}
	for _, split := range s.ownPart(splits) {
		s.partitions = append(s.partitions, s.newPartition(split))
	}
	if f.SkipsHistory && s.stored != nil && s.stored.follows && s.relation.Kind == catalog.Stream && !s.isPreloaded {
		return s.skipHistory()
	}
	return nil
}

// skipHistory takes only the watermark from a stream's history, so that no window is shown with just its last rows.
func (s *source) skipHistory() error {
	for s.tracks && s.poll() {
		if err := s.fetch(); err != nil {
			return err
		}
		s.rows = nil
	}
	s.stored.admit(nil, 0)
	return nil
}

func (s *source) close() {
	for _, p := range s.partitions {
		p.close()
	}
	if s.following != nil && s.following.feed != nil {
		s.following.feed.Close()
		s.following.feed = nil
	}
}

func (s *source) admit(commit storage.Committed) {
	if s.stored != nil && s.stored.follows && len(s.partitions) > 0 && !s.partitions[0].isClosed {
		s.stored.admit(commit.Tables[s.relation.Storage], commit.Arrival)
	}
}

func (s *source) hasBacklog() bool {
	return s.stored != nil && s.stored.follows && s.vertex.isNeeded && (s.stored.hasMore() || len(s.partitions[0].ahead) > 0)
}

// poll chooses the partition to read next: the first with rows, or of a stream the one furthest behind.
// It reports whether there is one, or a partition has ended.
func (s *source) poll() (isReady bool) {
	s.next = nil
	if s.isPaused = s.isPaused && s.Context.Now < s.resumesAt; s.isPaused {
		return false
	}
	for _, p := range s.partitions {
		if p.isClosed || s.next != nil && (!s.tracks || p.tracker.Watermark() >= s.next.tracker.Watermark()) {
			continue
		}
		if p.lookAhead(1); len(p.ahead) > 0 {
			s.next = p
		} else if p.isExhausted {
			p.close()
			isReady = true
		}
	}
	return isReady || s.next != nil
}

// fetch decodes the chosen partition's next morsels in parallel, and takes a step's worth of their rows.
func (s *source) fetch() error {
	p := s.next
	if p == nil {
		return nil
	}
	budget := s.stepBatches() * s.BatchSize
	if s.stored != nil {
		return s.fetchStored(p, budget)
	}
	p.lookAhead(p.reach)
	if !p.ahead[0].isInUse {
		_ = s.Pool.each(len(p.ahead), func(_, i int) error { p.ahead[i].decode(); return nil })
	}
	morsels := len(p.ahead)
	rows, _, err := s.take(p, budget)
	if used := morsels - len(p.ahead); used > 0 {
		p.reach = max(min(2*p.reach, used*budget/max(rows, 1), batchesPerStep), s.Pool.threads)
	}
	if s.poll(); s.next != nil && err == nil {
		// Idle workers decode what the next step will need while this one's operators run.
		s.next.lookAhead(s.next.reach)
		for _, d := range s.next.ahead {
			if !d.isOffered {
				d.isOffered = true
				s.Pool.offer(d.decode)
			}
		}
	}
	return err
}

func (s *source) fetchStored(p *partition, budget int) error {
	if s.stored.scan.Len() == 0 && s.vertex.node.Retracts {
		// Half of an update would show operators a table that never was.
		budget = plan.NoLimit
	}
	for budget > 0 {
		if p.lookAhead(1); len(p.ahead) == 0 {
			break
		}
		rows, isCut, err := s.take(p, budget)
		if budget -= rows; isCut || err != nil {
			return err
		}
	}
	p.lookAhead(1)
	return nil
}

// take uses the partition's decoded rows, up to a budget. It stops after a watermark that was set by hand, which ends a step.
func (s *source) take(p *partition, budget int) (rows int, isCut bool, err error) {
	for len(p.ahead) > 0 && rows < budget && !isCut {
		d := p.ahead[0]
		if d.decode(); d.err != nil {
			if len(s.rows) == 0 {
				err = d.err
			}
			return rows, true, err // The rows before it are shown first.
		}
		d.isInUse = s.cuts != plan.Never
		skipped, err := s.skipTaken(p, d)
		if rows += skipped; err != nil {
			return rows, true, err
		}
		if rejected := d.chunk.Rejected; len(rejected) > 0 {
			p.passed.rejections += len(rejected)
			s.reject(Rejected{Rows: len(rejected), Sample: rejected[max(len(rejected)-sampleSize, 0):]})
			d.chunk.Rejected = nil
		}
		for ; len(d.chunk.Batches) > 0 && rows < budget && !isCut; d.chunk.Batches = d.chunk.Batches[1:] {
			batch := d.chunk.Batches[0]
			if left := min(budget-rows, s.safeRows(p, batch, len(s.rows) > 0)); batch.Rows > left {
				isCut = true
				d.chunk.Batches = slices.Concat([]*vector.Batch{nil, batch.Slice(left, batch.Rows)}, d.chunk.Batches[1:])
				batch = batch.Slice(0, left)
			}
			rows, p.passed.rows = rows+batch.Rows, p.passed.rows+batch.Rows
			s.rows = appendSlices(s.rows, s.observe(p, batch, d.arrival), s.BatchSize)
		}
		if len(d.chunk.Batches) > 0 {
			break
		}
		if isCut = d.chunk.HasWatermark && s.tracks; isCut {
			p.tracker.Advance(d.chunk.Watermark)
		}
		p.endChunk(d.chunk.Offset)
		p.ahead[0], p.ahead = nil, p.ahead[1:]
	}
	return rows, isCut, nil
}

func (s *source) takeRows() (rows []*vector.Batch) {
	rows, s.rows = s.rows, nil
	return rows
}

// advance returns the source's progress after this step's rows.
func (s *source) advance() progress {
	if !s.expectsPartitions() && !slices.ContainsFunc(s.partitions, func(p *partition) bool { return !p.isEnded() }) {
		s.isDue = true
		return atEnd
	}
	s.isLoaded = s.isLoaded || !s.isPreloaded || s.stored != nil && s.stored.follows && !s.hasBacklog()
	if s.tracks {
		return progress{watermark: s.watermark, rises: s.rises, loaded: s.isLoaded}
	}
	// A table holds back no watermark. A stream that has none holds back all.
	if s.isLoaded && !s.vertex.node.Streams {
		return progress{watermark: window.MaxTime, loaded: true}
	}
	return progress{watermark: window.MinTime, loaded: s.isLoaded}
}
