package exec

import (
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/packed"
	"github.com/flowsql/flowsql/window"
)

// bookmark is how far a partition has been read.
type bookmark struct {
	offset []byte // The last Chunk.Offset reached, or nil.
	passed tally  // Since then.
	// toSkip is what lies ahead, but was taken before the flow was restored.
	toSkip tally
}

type tally struct{ rows, rejections int }

func (b *bookmark) endChunk(offset []byte) {
	if offset != nil {
		b.offset, b.passed = offset, tally{}
	}
}

// skipTaken removes from a chunk what was taken before the restore, and returns the number of those rows.
func (s *source) skipTaken(p *partition, d *decoding) (rows int, err error) {
	if p.toSkip == (tally{}) {
		return 0, nil
	}
	if d.isEnd && p.toSkip.rows > 0 {
		return 0, s.changedSince(p.split.Name(), "has fewer rows than were read from it")
	}
	chunk := &d.chunk
	rejections := min(p.toSkip.rejections, len(chunk.Rejected))
	chunk.Rejected = chunk.Rejected[rejections:]
	for len(chunk.Batches) > 0 && rows < p.toSkip.rows {
		first, left := chunk.Batches[0], p.toSkip.rows-rows
		rows, chunk.Batches = rows+min(first.Rows, left), chunk.Batches[1:]
		if first.Rows > left {
			chunk.Batches = slices.Insert(slices.Clip(chunk.Batches), 0, first.Slice(left, first.Rows))
		}
	}
	p.toSkip = tally{p.toSkip.rows - rows, p.toSkip.rejections - rejections}
	p.passed = tally{p.passed.rows + rows, p.passed.rejections + rejections}
	return rows, nil
}

func (s *source) changedSince(split, how string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q of %q %s before the checkpoint", split, s.relation.Name, how).
		WithHint("A stream's input may only be added to while a query reads it.")
}

func (s *source) saveHead(w *packed.Writer) {
	w.Int(s.watermark)
	w.Bool(s.rises)
	w.Bool(s.isSilent)
	w.Bool(s.isLoaded)
	partitions := s.partitions
	if !s.tracks && !s.vertex.isRunning() && (!s.Place.isStage() || s.vertex.node.IsStatic()) {
		partitions = nil // They are neither read again nor listed.
	}
	w.Count(len(partitions))
	for _, p := range partitions {
		w.Text(p.split.Name())
		w.Bool(p.isEnded())
		w.Int(p.activeAt)
		p.tracker.Save(w)
		if w.Bool(p.offset != nil) {
			w.Bytes(p.offset)
		}
		w.Int(int64(p.passed.rows + p.toSkip.rows))
		w.Int(int64(p.passed.rejections + p.toSkip.rejections))
	}
}

// restoreHead adds one worker's partitions. They are closed, and have splits with only a name.
func (s *source) restoreHead(r *packed.Reader, isFirst bool) (unfinished []*partition) {
	watermark, rises, isSilent, isLoaded := r.Int(), r.Bool(), r.Bool(), r.Bool()
	if isFirst {
		s.watermark, s.rises, s.isSilent, s.isLoaded = watermark, rises, isSilent, isLoaded
	}
	s.watermark = min(s.watermark, watermark)
	for range r.Len() {
		p := s.newPartition(connector.SplitOf(r.Text(), nil))
		if isEnded := r.Bool(); !isEnded {
			unfinished = append(unfinished, p)
		}
		p.activeAt, p.isExhausted, p.isClosed = r.Int(), true, true
		if p.tracker.Restore(r); r.Bool() {
			p.offset = append([]byte{}, r.Bytes()...)
		}
		p.toSkip = tally{int(r.Int()), int(r.Int())}
		s.partitions = append(s.partitions, p)
	}
	return unfinished
}

// reopen is the rest of addSource in a flow that is being restored.
func (s *source) reopen(scan connector.Scan) error {
	mustFit(s.vertex.index < len(s.restoring))
	saved := &s.restoring[s.vertex.index]
	if read, isRead := s.vertex.node.Op.(*plan.Read); !isRead || !read.Division.BySplit {
		saved.own = saved.own[:1] // Every worker had all the partitions.
	}
	var unfinished []*partition
	for i := range saved.own {
		unfinished = append(unfinished, s.restoreHead(&saved.own[i], i == 0)...)
	}
	resume := func(p *partition, split connector.Split) { p.split, p.isExhausted, p.isClosed = split, false, false }
	if !saved.isRunning || s.readsNothing() {
		s.dropOthers()
		if s.readsNothing() {
			s.stored = nil
		}
		return nil
	}
	if s.stored != nil {
		mustFit(s.stored.follows && len(s.partitions) == 1 && len(unfinished) == 1)
		resume(unfinished[0], s.stored)
		unfinished[0].bookmark = bookmark{} // It is only fed what it has not had.
		return nil
	}
	if hasFeed, err := s.follow(scan, unfinished); hasFeed || err != nil {
		return err
	}
	if s.dropOthers(); len(unfinished) == 0 {
		return nil
	}
	unfinished = slices.DeleteFunc(unfinished, func(p *partition) bool { return s.isOthers(p.split) })
	byName, isUnfinished := map[string][]*partition{}, map[*partition]bool{}
	for _, p := range s.partitions {
		byName[p.split.Name()] = append(byName[p.split.Name()], p)
	}
	scan.Offsets = map[string][]byte{}
	for _, p := range unfinished {
		if p.activeAt, isUnfinished[p] = s.Context.Now, true; p.offset != nil {
			scan.Offsets[p.split.Name()] = p.offset
		}
	}
	splits, err := s.relation.Source.Open(scan)
	if err != nil {
		return err
	}
	for _, split := range s.ownPart(splits) {
		known := byName[split.Name()]
		if len(known) == 0 {
			s.partitions = append(s.partitions, s.newPartition(split))
			continue
		}
		if byName[split.Name()] = known[1:]; isUnfinished[known[0]] {
			resume(known[0], split)
		} else {
			_ = split.Close() // It was never read, so nothing is lost.
		}
	}
	if i := slices.IndexFunc(unfinished, func(p *partition) bool { return p.isClosed }); i >= 0 {
		return s.changedSince(unfinished[i].split.Name(), "is gone, and had not been read to its end")
	}
	return nil
}

func (s *source) newPartition(split connector.Split) *partition {
	return &partition{split: split, reach: s.Pool.threads, tracker: window.NewTracker(s.spec), activeAt: s.Context.Now}
}
