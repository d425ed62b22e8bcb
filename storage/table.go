package storage

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// table is a table or stream as one snapshot has it. It does not change once it is published.
type table struct {
	rowSet
	spec     *Spec // Its Unique is only what the table began with; the indexes are its keys.
	timeline timeline
	// watermark, if hasWatermark is set, follows all the rows of a table that is kept by value.
	watermark    int64
	hasWatermark bool

	// Compaction moves rows, so a transaction's deletions find theirs again by serial number:
	// how many rows were added to the table before it.
	serials []int64 // Of the rows that came through the last compaction, by position.
	purged  int64   // Rows that compactions have removed. A later row's serial is its position plus this.

	commits    uint64 // How many have written to the table.
	keyChanges uint64 // How many of them added or dropped a unique key.
}

func newTable(spec Spec, shelf *shelf) *table {
	if spec.ByValue && spec.Stream {
		panic(sqlerr.Bug("a table that is kept by value cannot be a stream"))
	}
	t := &table{spec: &spec, rowSet: rowSet{types: slices.Clone(spec.Types), shelf: shelf}}
	for _, columns := range spec.Unique {
		t.indexes = append(t.indexes, newKey(t.types, columns, false).empty)
	}
	if spec.ByValue {
		t.indexes = append(t.indexes, newKey(t.types, allColumns(t.types), true).empty)
	}
	return t
}

func (t *table) serial(row uint32) int64 {
	if int(row) < len(t.serials) {
		return t.serials[row]
	}
	return int64(row) + t.purged
}

// liveRow returns the position of the row with a serial number, unless it has been deleted.
func (t *table) liveRow(serial int64) (uint32, bool) {
	row, found := int(serial-t.purged), true
	if row < len(t.serials) {
		row, found = slices.BinarySearch(t.serials, serial)
	}
	return uint32(row), found && !t.deleted.has(uint32(row))
}

// isWasteful reports whether the deleted rows outweigh the others, in number or in bytes. Compacting then
// bounds the table's size, at a constant cost for each deletion.
func (t *table) isWasteful() bool {
	const toleratedRows, toleratedBytes = 256, 64 << 10
	tolerated := t.count()
	if t.spec.Stream && len(t.indexes) == 0 {
		tolerated /= 16 // Its rows go from the front, so hardly any is read or moved.
	}
	return t.deleted.count > tolerated+toleratedRows || t.deletedPayload > t.payload/2+valueBytes*int(t.end)+toleratedBytes
}

// compact rebuilds the table without its deleted rows. Older snapshots keep the old segments and indexes for as long as they last.
func (t *table) compact() {
	kept := t.emptied()
	kept.reserve(t.count())
	var serials []int64
	if !t.spec.Stream {
		serials = make([]int64, 0, t.count())
	}
	for i := range t.segmentCount() {
		from, to := t.bounds(i)
		rows, all := t.deleted.survivors(from, to)
		switch block := t.wholeBlock(from, to); {
		case block != nil:
			kept.adopt(block)
		case all:
			kept.add(t.segment(i).batch)
		case len(rows) > 0:
			kept.addCopy(t.segment(i).batch.Take(rows)) // Take alone would keep the deleted rows' strings.
		}
		if serials == nil {
			continue
		}
		if all {
			rows = vector.Sequence(0, int(to-from))
		}
		for _, row := range rows {
			serials = append(serials, t.serial(from+row))
		}
	}
	t.timeline.shift(uint32(t.deleted.count))
	t.purged += int64(t.deleted.count)
	t.rowSet, t.serials = kept, serials
}

// cut deletes a stream's rows before a position, without reading those in whole segments.
func (t *table) cut(end uint32) {
	for from := uint32(t.deleted.count); from < end; from = uint32(t.deleted.count) {
		_, to := t.bounds(t.locate(from))
		rows := vector.Sequence(int(from), int(min(to, end)))
		if block := t.wholeBlock(from, min(to, end)); block != nil {
			t.deleted, t.deletedPayload = t.deleted.with(rows), t.deletedPayload+block.payload
		} else {
			t.remove(rows)
		}
	}
	if t.isWasteful() {
		t.compact()
	}
}
