package storage

import (
	"cmp"
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// Change is one step of what a commit does to a table. A commit's deletions come before its
// insertions, and a row that it both inserts and deletes is in neither.
type Change struct {
	batch *vector.Batch
	block *block // In place of batch, so that a large commit need not fit in memory.
	// Watermark, if HasWatermark is set, follows the rows.
	Watermark    int64
	HasWatermark bool
	// Arrival is the commit's clock time, or for rows that Copy made, that of their originals.
	Arrival int64
}

// Read returns all the columns of up to a few thousand rows, with weight -1 if they are deleted.
// It only lacks rows if there is a watermark.
func (c Change) Read() *vector.Batch {
	if c.block != nil {
		return c.block.load()
	}
	return c.batch
}

func (c Change) rows() int {
	if c.block != nil {
		return c.block.rows
	}
	return c.batch.Rows
}

// changesRows reports whether the writes come to any Change.
func (w *writes) changesRows() bool {
	return !w.dropped && (len(w.deleted) > 0 || w.own.count() > 0 || len(w.timeline.events) > 0 || w.advanced)
}

// changes lists the writes. Only here are the values of deleted rows read.
func (w *writes) changes(now int64) []Change {
	return w.appendWatermark(w.appendInsertions(w.base.withdrawals(w.deleted, now), now), now)
}

func (s *rowSet) withdrawals(deleted []uint32, now int64) (changes []Change) {
	for rows := range slices.Chunk(deleted, vector.DefaultBatchSize) {
		batch := gather(s.types, allColumns(s.types), len(rows), s.runs(rows))
		changes = append(changes, Change{batch: batch.WithWeight(-1), Arrival: now})
	}
	return changes
}

func (w *writes) appendWatermark(changes []Change, now int64) []Change {
	if w.advanced {
		changes = append(changes, Change{batch: vector.EmptyBatch(w.base.types), Watermark: w.base.watermark, HasWatermark: true, Arrival: now})
	}
	return changes
}

func (w *writes) appendInsertions(changes []Change, now int64) []Change {
	if !w.base.spec.Stream {
		for i := range w.own.segmentCount() {
			if block := w.own.wholeBlock(w.own.bounds(i)); block != nil {
				changes = append(changes, Change{block: block, Arrival: now})
			} else if batch := w.own.live(w.own.segment(i)); batch.Rows > 0 {
				changes = append(changes, Change{batch: batch, Arrival: now})
			}
		}
		return changes
	}
	for p := range w.timeline.pieces(&w.own, true) {
		change := Change{Watermark: p.watermark, HasWatermark: p.hasWatermark, Arrival: cmp.Or(p.arrival, now)}
		if p.stamped {
			change.batch = stamp(p.rows().batch, w.base.spec.ArrivalColumn, now)
		} else if change.block = w.own.wholeBlock(p.from, p.to); change.block == nil {
			change.batch = p.rows().batch
		}
		changes = append(changes, change)
	}
	return changes
}

// result returns the table with the writes in it. This adds to the tail and the indexes
// that the latest snapshot shares, so the result must be the next to be published.
func (w *writes) result(now int64) *table {
	t := new(w.base)
	t.commits++
	if w.rekeyed {
		t.keyChanges++
	}
	if w.compacts == nil && t.isWasteful() || w.compacts != nil && *w.compacts {
		t.compact()
	}
	if t.end == 0 && !t.spec.Stream && w.own.deleted.count == 0 {
		t.rowSet = w.own // Loading an empty table need not index its rows twice.
		return t
	}
	t.reserve(w.own.count())
	for _, change := range w.appendInsertions(nil, now) {
		if t.spec.Stream && !t.spec.Outbox && (change.block != nil || change.batch.Rows > 0) {
			t.timeline.record(event{at: t.end, arrival: change.Arrival})
		}
		if change.block != nil {
			t.adopt(change.block)
		} else {
			t.add(change.batch)
		}
		if change.HasWatermark {
			t.timeline.record(event{at: t.end, arrival: change.Arrival, watermark: change.Watermark, hasWatermark: true})
		}
	}
	t.thinTimeline()
	return t
}
