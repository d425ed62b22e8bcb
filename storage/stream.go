package storage

import (
	"iter"
	"math"
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
)

// timeline is what a stream stores among its rows. Copies share the list of events, as a rowSet's do its segments.
type timeline struct {
	events []event // The first is at the first row that has not expired.
	// floor, if hasFloor is set, is the greatest watermark that has expired.
	floor    int64
	hasFloor bool
	isCut    bool // Rows have expired.
	thinned  int  // The number of events that the last thinning left.
}

// event lies before a row. It may be a watermark, and it describes the rows up to the next event.
type event struct {
	at           uint32
	hasWatermark bool
	stamped      bool // The rows are not committed yet, and will get their arrival time as a column.
	watermark    int64
	arrival      int64
}

// record adds an event, unless it says nothing new.
func (l *timeline) record(e event) {
	if n := len(l.events); n > 0 && !e.hasWatermark {
		if last := l.events[n-1]; last.arrival == e.arrival && last.stamped == e.stamped {
			return
		}
	}
	l.events = append(l.events, e)
}

// shift moves the events up, as the n rows before them are removed.
func (l *timeline) shift(n uint32) {
	l.events = slices.Clone(l.events)
	for i := range l.events {
		l.events[i].at -= n
	}
}

// thinTimeline keeps a stream of many small commits from having an event for each. Within a sealed segment, commits
// take the time of a later one, which makes their rows outlast their retention by at most a thousandth of it.
func (t *table) thinTimeline() {
	const fewEvents = 4096
	l := &t.timeline
	if t.spec.HasArrivalColumn || len(l.events) < 2*l.thinned+fewEvents {
		return
	}
	var kept []event
	var since int64
	for _, e := range l.events {
		if n := len(kept); n > 0 && !e.hasWatermark && !kept[n-1].hasWatermark && e.arrival >= kept[n-1].arrival {
			segment := t.locate(e.at)
			if segment < len(t.segments) && segment == t.locate(kept[n-1].at) && (t.spec.Retention == 0 || e.arrival-since <= t.spec.Retention/1000) {
				kept[n-1].arrival = e.arrival
				continue
			}
		}
		kept, since = append(kept, e), e.arrival
	}
	l.events, l.thinned = kept, len(kept)
}

// piece is the rows [from, to) of one segment, or no rows, and the watermark that follows them, if any.
type piece struct {
	set          *rowSet
	from, to     uint32
	hasWatermark bool
	stamped      bool
	watermark    int64
	arrival      int64
}

// pieces cuts a stream's rows at the ends of segments, at watermarks, and with byArrival at every other event too.
func (l *timeline) pieces(set *rowSet, byArrival bool) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		if l.hasFloor && !yield(piece{set: set, watermark: l.floor, hasWatermark: true}) || len(l.events) == 0 {
			return
		}
		from, last := l.events[0].at, l.events[0]
		for i := 0; i <= len(l.events); i++ {
			next := event{at: set.end}
			if i < len(l.events) {
				next = l.events[i]
			}
			cuts := next.hasWatermark || byArrival || i == len(l.events)
			// Rows wait for a later event while they fit in one piece with those after it.
			for from < next.at {
				_, to := set.bounds(set.locate(from))
				if to > next.at && !cuts {
					break
				}
				p := piece{set: set, from: from, to: min(to, next.at), stamped: last.stamped, arrival: last.arrival}
				if p.to == next.at && next.hasWatermark && (!byArrival || next.arrival == last.arrival) {
					p.watermark, p.hasWatermark, next.hasWatermark = next.watermark, true, false
				}
				if from = p.to; !yield(p) {
					return
				}
			}
			if next.hasWatermark && !yield(piece{set: set, watermark: next.watermark, hasWatermark: true, arrival: next.arrival}) {
				return
			}
			last = next
		}
	}
}

// rows returns the piece's rows, deleted or not.
func (p piece) rows() segment {
	if p.from == p.to {
		return segment{p.from, vector.EmptyBatch(p.set.types)}
	}
	return p.set.segment(p.set.locate(p.from)).slice(p.from, p.to)
}

// stamp returns the batch with a time in every row of one column.
func stamp(batch *vector.Batch, column int, now int64) *vector.Batch {
	columns := slices.Clone(batch.Columns)
	columns[column] = vector.Scalar(columns[column].Type(), now).Flatten(batch.Rows)
	return &vector.Batch{Columns: columns, Rows: batch.Rows}
}

// expiry returns when the first thing in a stream that has a retention is due to go.
func (t *table) expiry() (int64, bool) {
	if len(t.timeline.events) == 0 {
		return 0, false
	}
	return min(t.timeline.events[0].arrival, math.MaxInt64-t.spec.Retention) + t.spec.Retention, true
}

func (t *table) isDue(now int64) bool {
	due, ok := t.expiry()
	return ok && due <= now
}

// expired returns the stream without what is due.
func (t table) expired(now int64) *table {
	l := &t.timeline
	from, to := l.events[0].at, t.end
	for ; t.isDue(now); l.events = l.events[1:] {
		if e := l.events[0]; e.hasWatermark && (!l.hasFloor || e.watermark > l.floor) {
			l.floor, l.hasFloor = e.watermark, true
		}
	}
	if len(l.events) > 0 {
		to = l.events[0].at
	}
	l.isCut = l.isCut || from < to
	t.cut(to)
	return &t
}

// Expire removes the rows of streams that arrived at least their retention before now, and keeps the
// greatest watermark among them. A row never goes before an earlier one, even if the clock was set back.
// Subscribers see no change. Expire waits for the sequencer, so Derive must not call it.
func (s *Store) Expire(now int64) error {
	if due, ok := s.NextExpiry(); !ok || due > now {
		return nil
	}
	var record packed.Writer
	record.Count(expiryRecord)
	record.Int(now)
	return s.rewrite(record, func(next *snapshot) {
		for id := range next.expiring.all() {
			if t := next.tables.get(id); t.isDue(now) {
				next.tables = next.tables.with(id, t.expired(now))
			}
		}
	})
}

// HasExpired reports whether retention has removed any of a stream's rows, even since the transaction's snapshot.
func (t *Txn) HasExpired(id TableID) bool {
	stream, _ := t.mustFind(id)
	latest := t.store.head.Load().tables.get(id)
	return stream.timeline.isCut || latest != nil && latest.timeline.isCut
}

// NextExpiry returns the earliest time at which Expire has something to remove, if there is one.
func (s *Store) NextExpiry() (next int64, ok bool) {
	head := s.head.Load()
	for id := range head.expiring.all() {
		if due, has := head.tables.get(id).expiry(); has && (!ok || due < next) {
			next, ok = due, true
		}
	}
	return next, ok
}
