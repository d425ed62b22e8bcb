package storage

import (
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

const (
	// A batch of largeRows or more becomes a segment as it is. Smaller ones are gathered in the tail.
	largeRows      = vector.DefaultBatchSize / 2
	fullTailRows   = vector.DefaultBatchSize
	maxSegmentRows = 2 * vector.DefaultBatchSize
	// maxRows leaves room in a uint32 for rounding a position up to a page.
	maxRows = math.MaxUint32 - 2*pageRows
)

// rowSet is rows in the order in which they were added, each known by its position.
//
// A copy of a rowSet is a snapshot of it. Copies share the segment list, the tail's builder
// and the indexes, which only grow, and each ignores what lies past its own end. So any
// number may be read while one, the latest, is added to.
type rowSet struct {
	types    []vector.Type
	shelf    *shelf
	segments []sealed
	tail     *vector.Batch        // The rows after the last segment, or nil.
	builder  *vector.BatchBuilder // What the tail is a view of, or nil if it is a caller's batch.
	end      uint32               // The next position.
	deleted  deletions
	indexes  []*index

	payload, deletedPayload int // Bytes of strings and arrays, which make some rows far larger than others.
}

// sealed is a segment that no row is added to, and that need not be in memory.
type sealed struct {
	from uint32
	*block
}

// segment is consecutive rows, deleted or not.
type segment struct {
	from  uint32
	batch *vector.Batch
}

func (g segment) to() uint32 { return g.from + uint32(g.batch.Rows) }

func (g segment) holds(row uint32) bool { return g.batch != nil && g.from <= row && row < g.to() }

func (g segment) slice(from, to uint32) segment {
	return segment{from, g.batch.Slice(int(from-g.from), int(to-g.from))}
}

// emptied returns a set with the same columns and keys, and no rows.
func (s *rowSet) emptied() rowSet {
	empty := rowSet{types: s.types, shelf: s.shelf, indexes: make([]*index, len(s.indexes))}
	for i, x := range s.indexes {
		empty.indexes[i] = x.key.empty
	}
	return empty
}

// count returns the number of rows that are not deleted.
func (s *rowSet) count() int { return int(s.end) - s.deleted.count }

// segmentCount counts the tail as a segment, as segment and locate do.
func (s *rowSet) segmentCount() int {
	if s.tail == nil {
		return len(s.segments)
	}
	return len(s.segments) + 1
}

func (s *rowSet) segment(i int) segment {
	if i == len(s.segments) {
		return segment{s.end - uint32(s.tail.Rows), s.tail}
	}
	return segment{s.segments[i].from, s.segments[i].load()}
}

// bounds returns the rows [from, to) of a segment, without reading it.
func (s *rowSet) bounds(i int) (from, to uint32) {
	if i == len(s.segments) {
		return s.end - uint32(s.tail.Rows), s.end
	}
	return s.segments[i].from, s.segments[i].from + uint32(s.segments[i].rows)
}

// wholeBlock returns the block whose rows are just [from, to), if it is worth sharing and none is deleted. Otherwise it returns nil.
func (s *rowSet) wholeBlock(from, to uint32) *block {
	if to-from < largeRows {
		return nil
	}
	i := s.locate(from)
	if first, end := s.bounds(i); i == len(s.segments) || first != from || end != to {
		return nil
	}
	if _, all := s.deleted.survivors(from, to); !all {
		return nil
	}
	return s.segments[i].block
}

func (s *rowSet) uniqueKeys() (keys [][]int) {
	for _, x := range s.indexes {
		if !x.key.byValue {
			keys = append(keys, x.key.columns)
		}
	}
	return keys
}

// locate returns the number of the segment that holds a row.
func (s *rowSet) locate(row uint32) int {
	if s.tail != nil && row >= s.end-uint32(s.tail.Rows) {
		return len(s.segments)
	}
	return sort.Search(len(s.segments), func(i int) bool { return s.segments[i].from > row }) - 1
}

// between yields the rows [from, to), deleted or not.
func (s *rowSet) between(from, to uint32) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		for from < to {
			g := s.segment(s.locate(from))
			end := min(to, g.to())
			if !yield(g.slice(from, end)) {
				return
			}
			from = end
		}
	}
}

// runs yields the given rows as stretches within one segment: its batch, and the rows of that.
// The list of rows is only valid until the next.
func (s *rowSet) runs(rows []uint32) iter.Seq2[*vector.Batch, []uint32] {
	return func(yield func(*vector.Batch, []uint32) bool) {
		run := make([]uint32, 0, min(len(rows), maxSegmentRows))
		for ; len(rows) > 0; rows = rows[len(run):] {
			if rows[0] >= s.end {
				panic(sqlerr.Bug("there is no row %d among %d", rows[0], s.end))
			}
			g := s.segment(s.locate(rows[0]))
			for run = run[:0]; len(run) < len(rows) && g.holds(rows[len(run)]); {
				run = append(run, rows[len(run)]-g.from)
			}
			if !yield(g.batch, run) {
				return
			}
		}
	}
}

// live returns the segment's rows that are not deleted.
func (s *rowSet) live(g segment) *vector.Batch {
	rows, all := s.deleted.survivors(g.from, g.to())
	if all {
		return g.batch
	}
	return g.batch.Take(rows)
}

// add appends and indexes a batch, which it may keep.
func (s *rowSet) add(batch *vector.Batch) {
	s.reserve(batch.Rows)
	parts := (batch.Rows + maxSegmentRows - 1) / maxSegmentRows
	for i := range parts {
		part := batch.Slice(batch.Rows*i/parts, batch.Rows*(i+1)/parts)
		if part.Rows < largeRows && s.tail != nil {
			s.addCopy(part)
			continue
		}
		s.seal()
		s.tail = part
		s.admit(part)
		if part.Rows >= largeRows {
			s.seal()
		}
	}
}

// adopt appends and indexes a block, which it reads only if there is an index.
func (s *rowSet) adopt(b *block) {
	s.seal()
	s.reserve(b.rows)
	for _, x := range s.indexes {
		x.add(segment{s.end, b.load()}, deletions{})
	}
	s.segments = append(s.segments, sealed{s.end, b})
	s.end, s.payload = s.end+uint32(b.rows), s.payload+b.payload
}

// addCopy appends and indexes at most a segment's rows, and keeps none of the batch's memory.
func (s *rowSet) addCopy(batch *vector.Batch) {
	s.reserve(batch.Rows)
	if s.tail != nil && s.tail.Rows+batch.Rows > maxSegmentRows {
		s.seal()
	}
	// The builder is ahead of the tail if rows have been rolled back.
	if s.builder == nil || s.builder.Len() != s.tail.Rows {
		s.builder = vector.NewBatchBuilder(s.types)
		if s.tail != nil {
			s.builder.Append(s.tail)
		}
	}
	s.builder.Append(batch)
	s.tail = s.builder.Batch()
	s.admit(batch)
	if s.tail.Rows >= fullTailRows {
		s.seal()
	}
}

// admit gives positions to the rows that have just been put in the tail.
func (s *rowSet) admit(batch *vector.Batch) {
	for _, x := range s.indexes {
		x.add(segment{s.end, batch}, deletions{})
	}
	s.end, s.payload = s.end+uint32(batch.Rows), s.payload+payloadOf(batch)
}

// seal makes the tail a segment.
func (s *rowSet) seal() {
	if s.tail != nil {
		s.segments = append(s.segments, sealed{s.end - uint32(s.tail.Rows), s.shelf.newBlock(s.tail)})
		s.tail, s.builder = nil, nil
	}
}

// reserve makes room in the indexes for n more rows.
func (s *rowSet) reserve(n int) {
	for i, x := range s.indexes {
		if !x.hasRoom(s.end, n) {
			s.indexes = slices.Clone(s.indexes)
			s.indexes[i] = x.grown(s.end, n)
		}
	}
}

// remove marks rows as deleted that are not yet. It is quickest when they are in order.
func (s *rowSet) remove(rows []uint32) {
	s.deleted = s.deleted.with(rows)
	if s.payload == 0 {
		return
	}
	for batch, run := range s.runs(rows) {
		for _, column := range batch.Columns {
			if column.Type().Layout() >= vector.Views {
				s.deletedPayload += payload(column.Take(run))
			}
		}
	}
}

// resume makes s, an earlier copy of later, the one that is added to.
func (s *rowSet) resume(later *rowSet) {
	s.segments = slices.Clip(s.segments) // A scan may still read those that came after.
	for _, x := range s.indexes {
		for g := range later.between(s.end, later.end) {
			x.forget(g.batch, s.end)
		}
	}
}
