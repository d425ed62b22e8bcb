package storage

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// RowID is the column index at which Scan.Read and Txn.Fetch give row ids, as bigints.
// A row id is not negative, and only has a meaning in the transaction that gave it out.
const RowID = -1

// ownRow is added to the position of a row that the transaction itself inserted, to make its id.
const ownRow = 1 << 32

// noRows stands for the rows of a transaction that has inserted none.
var noRows = &rowSet{}

// view is a table as a transaction sees it: the committed rows, then its own.
type view struct{ base, own *rowSet }

// Scan is a table's rows at one moment, in the order of their insertion, as numbered pieces
// of up to a few thousand rows. It never changes, and any goroutines may read it at any time.
type Scan struct {
	view     view
	isStream bool
	pieces   []piece // Of a stream. A table's pieces are its segments.

	watermark    int64
	hasWatermark bool
}

// Len returns the number of pieces.
func (s Scan) Len() int {
	if s.isStream || s.view.base == nil {
		return len(s.pieces)
	}
	return s.view.base.segmentCount() + s.view.own.segmentCount()
}

// Read returns the given columns of a piece, which may have no rows. It copies nothing unless some are deleted.
func (s Scan) Read(piece int, columns []int) *vector.Batch {
	set, g := s.rows(piece)
	batch := &vector.Batch{Columns: make([]*vector.Vector, len(columns)), Rows: g.batch.Rows}
	for i, column := range columns {
		if column != RowID {
			batch.Columns[i] = g.batch.Columns[column]
			continue
		}
		first := int64(g.from)
		if set == s.view.own {
			first += ownRow
		}
		var ids []int64
		batch.Columns[i], ids = vector.Make[int64](vector.Int8.Type(), batch.Rows)
		for row := range ids {
			ids[row] = first + int64(row)
		}
	}
	return set.live(segment{g.from, batch})
}

func (s Scan) rows(piece int) (*rowSet, segment) {
	if s.isStream {
		return s.pieces[piece].set, s.pieces[piece].rows()
	}
	if committed := s.view.base.segmentCount(); piece >= committed {
		return s.view.own, s.view.own.segment(piece - committed)
	}
	return s.view.base, s.view.base.segment(piece)
}

// Watermark returns the watermark that follows a piece of a stream, if one does.
func (s Scan) Watermark(piece int) (int64, bool) {
	if !s.isStream {
		return 0, false
	}
	return s.pieces[piece].watermark, s.pieces[piece].hasWatermark
}

// FinalWatermark returns the watermark that follows all the rows of a table that is kept by value, if it has one.
func (s Scan) FinalWatermark() (int64, bool) {
	return s.watermark, s.hasWatermark
}

// Arrival returns the clock time of the commit that brought a piece of a stream. If the stream has
// no arrival column, a piece may span commits, and this is the time of its last row. It is zero
// for a table, for what is not committed yet, and for a watermark that has outlived its retention.
func (s Scan) Arrival(piece int) int64 {
	if !s.isStream {
		return 0
	}
	return s.pieces[piece].arrival
}

// Scan returns the table's rows as they are now, with the transaction's own writes.
// A table that does not exist has no pieces.
func (t *Txn) Scan(id TableID) Scan { return t.scan(id, false) }

func (t *Txn) scan(id TableID, byArrival bool) Scan {
	base, w := t.find(id)
	if base == nil {
		return Scan{}
	}
	scan := Scan{view: viewOf(base, w), isStream: base.spec.Stream, watermark: base.watermark, hasWatermark: base.hasWatermark}
	if scan.isStream {
		byArrival = byArrival || base.spec.HasArrivalColumn
		scan.pieces = slices.Collect(base.timeline.pieces(scan.view.base, byArrival))
		if w != nil {
			scan.pieces = slices.AppendSeq(scan.pieces, w.timeline.pieces(scan.view.own, byArrival))
		}
	}
	return scan
}

// Count returns the number of rows that Scan would give.
func (t *Txn) Count(id TableID) int64 {
	base, w := t.find(id)
	if base == nil {
		return 0
	}
	v := viewOf(base, w)
	return int64(v.base.count() + v.own.count())
}

// Size returns about how many bytes the rows that Scan would give take.
func (t *Txn) Size(id TableID) int64 {
	base, w := t.find(id)
	if base == nil {
		return 0
	}
	v := viewOf(base, w)
	return int64(v.base.size() + v.own.size())
}

func (s *rowSet) size() int {
	return s.payload - s.deletedPayload + valueBytes*len(s.types)*s.count()
}

// Lookup returns the id of the row that has each of n values of a unique key, or -1.
// The keys are flat or constant, in the layouts of the key's columns. One with a NULL finds nothing.
func (t *Txn) Lookup(id TableID, index int, keys []*vector.Vector, n int) []int64 {
	v := viewOf(t.mustFind(id))
	keys = conform(keys, n, v.base.indexes[index].key.types).Columns
	ids := slices.Repeat([]int64{-1}, n)
	v.base.find(index, keys, n, func(i int, row uint32) bool {
		ids[i] = int64(row)
		return true
	})
	v.own.find(index, keys, n, func(i int, row uint32) bool {
		ids[i] = ownRow + int64(row)
		return true
	})
	return ids
}

// Fetch returns the given columns of the given rows, in that order, even if they have since been deleted.
func (t *Txn) Fetch(id TableID, rowIDs []int64, columns []int) *vector.Batch {
	v := viewOf(t.mustFind(id))
	if len(rowIDs) == 1 && rowIDs[0] < int64(v.base.end) && !slices.Contains(columns, RowID) {
		return v.base.fetchOne(uint32(rowIDs[0]), columns)
	}
	stored := slices.DeleteFunc(slices.Clone(columns), func(column int) bool { return column == RowID })
	batch := gather(v.base.types, stored, len(rowIDs), func(yield func(*vector.Batch, []uint32) bool) {
		v.runs(rowIDs, yield)
	})
	for i, column := range columns {
		if column == RowID {
			batch.Columns = slices.Insert(batch.Columns, i, vector.Of(vector.Int8.Type(), slices.Clone(rowIDs), nil))
		}
	}
	return batch
}

// fetchOne spares a read by key the lists that gathering many rows needs.
func (s *rowSet) fetchOne(row uint32, columns []int) *vector.Batch {
	g := s.segment(s.locate(row))
	batch, at := &vector.Batch{Columns: make([]*vector.Vector, len(columns)), Rows: 1}, []uint32{row - g.from}
	for i, column := range columns {
		batch.Columns[i] = g.batch.Columns[column].Take(at)
	}
	return batch
}

func viewOf(base *table, w *writes) view {
	if w == nil {
		return view{&base.rowSet, noRows}
	}
	return view{&base.rowSet, &w.own}
}

// runs is rowSet.runs for row ids.
func (v view) runs(ids []int64, yield func(*vector.Batch, []uint32) bool) {
	rows := make([]uint32, 0, len(ids))
	for ; len(ids) > 0; ids = ids[len(rows):] {
		set, isOwn := v.base, ids[0] >= ownRow
		if isOwn {
			set = v.own
		}
		for rows = rows[:0]; len(rows) < len(ids) && ids[len(rows)] >= ownRow == isOwn; {
			rows = append(rows, uint32(ids[len(rows)]))
		}
		for batch, run := range set.runs(rows) {
			if !yield(batch, run) {
				return
			}
		}
	}
}
