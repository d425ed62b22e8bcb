package storage

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// Preview is what a transaction had written to some tables at one moment. It lets a query
// that the transaction starts begin with those rows, and get only the rest from the commit.
type Preview struct{ tables tree[TableID, *writes] }

// Preview returns the writes so far to those of the tables that have any, and implies RequireUnchanged for them.
// It leaves out a stream whose rows are only complete once the commit has stamped them.
func (t *Txn) Preview(ids []TableID) (p Preview) {
	for _, id := range ids {
		if w := t.state.tables.get(id); w != nil && w.changesRows() && !w.isStamped() {
			t.RequireUnchanged(id)
			p.tables = p.tables.with(id, w)
		}
	}
	return p
}

// Has reports whether the preview has writes to a table.
func (p Preview) Has(id TableID) bool { return p.tables.get(id) != nil }

// Lacks reports whether a transaction has written more to a table than the preview shows.
func (p Preview) Lacks(t *Txn, id TableID) bool {
	seen, w := p.tables.get(id), t.state.tables.get(id)
	if seen == nil || w == nil {
		return w != nil && w.changesRows()
	}
	return w.own.end != seen.own.end || w.own.deleted.count != seen.own.deleted.count || len(w.deleted) != len(seen.deleted)
}

// Over returns a frozen snapshot in which the previewed tables are as their transaction saw them.
func (p Preview) Over(snapshot *Txn) *Txn {
	frozen := snapshot.Frozen()
	frozen.state.tables = p.tables
	return frozen
}

// ChangesAfter is Changes, less what a preview of the commit's own transaction has shown.
func (c *Commit) ChangesAfter(p Preview, id TableID) []Change {
	seen, w := p.tables.get(id), c.tables.get(id)
	if seen == nil || w == nil || w.dropped {
		return c.Changes(id)
	}
	var gone []uint32 // Inserted before the preview, and deleted after it.
	for row := uint32(0); len(gone) < w.own.deleted.count-seen.own.deleted.count && row < seen.own.end; row++ {
		if w.own.deleted.has(row) && !seen.own.deleted.has(row) {
			gone = append(gone, row)
		}
	}
	changes := slices.Concat(w.base.withdrawals(w.deleted[len(seen.deleted):], c.now), w.own.withdrawals(gone, c.now))
	skip := seen.own.count() - len(gone)
	for _, change := range w.appendWatermark(w.appendInsertions(nil, c.now), c.now) {
		switch rows := change.rows(); {
		case skip == 0:
		case skip < rows:
			change.batch, change.block, skip = change.Read().Slice(skip, rows), nil, 0
		default:
			change.batch, change.block, skip = vector.EmptyBatch(w.base.types), nil, skip-rows
		}
		if change.rows() > 0 || change.HasWatermark {
			changes = append(changes, change)
		}
	}
	return changes
}
