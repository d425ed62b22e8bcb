package exec

import (
	"cmp"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// eventTimes is the part of a source that makes its watermark.
type eventTimes struct {
	tracks    bool
	spec      window.WatermarkSpec
	column    int // Of the event time, in the batches that are read.
	width     int // The columns that the query wants come first.
	addsMark  bool
	cuts      plan.Cuts
	watermark int64
	rises     bool    // With the clock.
	isSilent  bool    // Every partition that has not ended is idle.
	marks     []int64 // Scratch, when the query has no use for them.
}

// trackEventTime returns the columns to read, which have the event time even if the query has no use for it.
func (s *source) trackEventTime(read *plan.Read) []int {
	columns, declared := read.Indexes, read.Relation.Watermark
	if s.tracks = read.Follow && declared != nil; !s.tracks {
		return columns
	}
	s.spec, s.width, s.addsMark, s.cuts = declared.Spec, len(columns), read.Mark.ID != 0, read.Cuts
	if s.column = slices.Index(columns, declared.Column); s.column < 0 {
		s.column, columns = len(columns), append(slices.Clip(columns), declared.Column)
	}
	policy := read.Relation.Policy
	s.watchesClock = s.watchesClock || s.spec.Kind == window.Clock || policy.IdleTimeout > 0 || policy.MaxFuture > 0
	return columns
}

// observe moves a partition's watermark by its next rows, and returns them as the query wants them.
func (s *source) observe(p *partition, batch *vector.Batch, arrival int64) *vector.Batch {
	if !s.tracks || batch.Rows == 0 {
		return batch
	}
	if limit := s.relation.Policy.MaxFuture; limit > 0 {
		batch = s.withoutFuture(batch, window.Shift(cmp.Or(arrival, s.Context.Now), limit))
	}
	p.activeAt = s.Context.Now
	p.tracker.Advance(s.watermark) // Idleness may have let the stream run ahead.
	if s.spec.Kind == window.Clock {
		p.tracker.Advance(min(cmp.Or(arrival, window.MinTime), s.Context.Now))
	}
	column := batch.Columns[s.column]
	times := vector.Values[int64](column)
	// An infinite time would close every window for good.
	isUntimed := func(t int64) bool { return t > window.MaxEventTime }
	if column.Validity() != nil || slices.ContainsFunc(times, isUntimed) {
		times = slices.Clone(times)
		for i, t := range times {
			if column.IsNull(i) || isUntimed(t) {
				times[i] = window.MinTime
			}
		}
	}
	batch = &vector.Batch{Columns: batch.Columns[:s.width], Rows: batch.Rows, Weights: batch.Weights}
	if s.marks = grown(s.marks, batch.Rows, 0); !s.addsMark {
		p.tracker.Observe(times, s.marks)
		s.trace.sample(s, times, s.marks)
		return batch
	}
	marks, values := vector.Make[int64](vector.Int8.Type(), batch.Rows)
	p.tracker.Observe(times, values)
	s.trace.sample(s, times, values)
	return beside(batch, marks)
}

func (s *source) withoutFuture(batch *vector.Batch, limit int64) *vector.Batch {
	var kept, future []uint32
	column := batch.Columns[s.column]
	for i, t := range vector.Values[int64](column) {
		if t > limit && !column.IsNull(i) {
			future = append(future, uint32(i))
		} else {
			kept = append(kept, uint32(i))
		}
	}
	s.rejectRows(batch, future, BadRow, func(row uint32) *sqlerr.Error {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "event time %s is further ahead of the clock than max_future", s.timeText(column, vector.At[int64](column, int(row)))).
			In("%s", s.relation.Name)
	})
	return batch.Filter(kept)
}

func (s *source) isIdle(p *partition) bool {
	timeout := s.relation.Policy.IdleTimeout
	return timeout > 0 && !s.isTroubled() && !p.isAwaited() && len(p.ahead) == 0 && !p.isExhausted && s.Context.Now >= window.Shift(p.activeAt, timeout) &&
		!connector.IsBehind(p.split)
}

// advanceWatermarks makes each stream's watermark. One that is wholly idle is brought up to the
// others here, and not where they meet, so that the rows it brings later are judged by that.
func (f *Flow) advanceWatermarks() {
	var pace *source // The active stream that is furthest behind, or else the idle one furthest ahead.
	for _, s := range f.sources {
		if !s.tracks || s.vertex.ended {
			continue
		}
		s.advanceWatermark()
		switch {
		case s.watermark == window.MaxTime:
		case pace == nil, pace.isSilent && (!s.isSilent || s.watermark > pace.watermark), !s.isSilent && s.watermark < pace.watermark:
			pace = s
		}
	}
	for _, s := range f.sources {
		if s.isSilent && pace != nil && s.watermark < pace.watermark {
			s.watermark, s.rises = pace.watermark, pace.rises
		}
	}
}

// advanceWatermark takes the least of the partitions that are neither idle nor ended.
func (s *source) advanceWatermark() {
	active, idle, ended, isActive := int64(window.MaxTime), int64(window.MinTime), int64(window.MinTime), false
	s.rises, s.isSilent = false, false
	for _, p := range s.partitions {
		if s.spec.Kind == window.Clock && len(p.ahead) == 0 && !s.hasBacklog() {
			p.tracker.Advance(s.Context.Now)
			s.rises = true
		}
		switch {
		case s.spec.Kind != window.Clock && s.isIdle(p):
			// Event time is taken to have kept pace with the clock since the last row.
			idle, s.isSilent = max(idle, window.Shift(p.tracker.Watermark(), s.Context.Now-p.activeAt)), true
		case !p.isEnded():
			active, isActive = min(active, p.tracker.Watermark()), true
		default:
			ended = max(ended, p.tracker.Watermark())
		}
	}
	if s.isSilent = s.isSilent && !isActive; s.isSilent {
		active, s.rises = idle, idle != window.MinTime && idle >= s.watermark
	}
	if !isActive && !s.isSilent && s.expectsPartitions() {
		active = ended // Until the next partition comes, it is what the rows so far have made it.
	}
	s.watermark = max(s.watermark, active)
}

// safeRows returns how many of a partition's next rows a step may take without an operator
// noticing that they came together, given whether it has taken any. It is at least one in a step.
func (s *source) safeRows(p *partition, batch *vector.Batch, hasRows bool) int {
	first := 1
	if hasRows {
		first = 0
	}
	switch {
	case !s.tracks || s.cuts == plan.Never:
		return batch.Rows
	case s.cuts == plan.AtEachRow:
		return min(first, batch.Rows)
	}
	watermark, column := p.tracker.Watermark(), batch.Columns[s.column]
	for i, t := range vector.Values[int64](column) {
		if column.IsNull(i) {
			continue
		}
		if t < watermark && watermark > s.watermark && i >= first {
			return i
		}
		if s.spec.Kind == window.Delayed || s.spec.Kind == window.Percentile {
			watermark = max(watermark, window.Shift(t, -s.spec.Delay))
		}
	}
	return batch.Rows
}

// nextTimer returns when the next partition falls idle.
func (s *source) nextTimer(now int64) int64 {
	if s.isPaused && now < s.resumesAt {
		return s.resumesAt
	}
	next := int64(window.MaxTime)
	if !s.tracks || s.relation.Policy.IdleTimeout == 0 {
		return next
	}
	for _, p := range s.partitions {
		if deadline := window.Shift(p.activeAt, s.relation.Policy.IdleTimeout); deadline > now && !p.isExhausted {
			next = min(next, deadline)
		}
	}
	return next
}
