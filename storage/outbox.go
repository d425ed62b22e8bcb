package storage

import (
	"iter"

	"github.com/flowsql/flowsql/vector"
)

// Extent returns the positions [first, end) of the committed rows that an outbox has. They count all that it ever had.
func (t *Txn) Extent(id TableID) (first, end int64) {
	outbox, _ := t.find(id)
	if outbox == nil {
		return 0, 0
	}
	return outbox.purged + int64(outbox.deleted.count), outbox.purged + int64(outbox.end)
}

// From yields the committed rows of an outbox from a position within its extent.
func (t *Txn) From(id TableID, position int64) iter.Seq[*vector.Batch] {
	outbox, _ := t.mustFind(id)
	return func(yield func(*vector.Batch) bool) {
		for g := range outbox.between(uint32(position-outbox.purged), outbox.end) {
			if !yield(g.batch) {
				return
			}
		}
	}
}

// Trim removes the rows of an outbox before a position. A crash may bring them back.
func (s *Store) Trim(id TableID, position int64) error {
	return s.rewrite(nil, func(next *snapshot) {
		if outbox := next.tables.get(id); outbox != nil && position > outbox.purged+int64(outbox.deleted.count) {
			trimmed := *outbox
			trimmed.cut(uint32(position - outbox.purged))
			next.tables = next.tables.with(id, &trimmed)
		}
	})
}
