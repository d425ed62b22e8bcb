package storage

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Apply adds rows to an outbox, or changes a table that is kept by value. There a row of weight +1 is inserted, and
// one of weight -1 deletes a row with the very same values. If there is none, Apply fails and changes nothing.
func (c *Commit) Apply(id TableID, batch *vector.Batch) error {
	base, w := findTable(c.head, c.tables, id)
	if base == nil {
		return errDropped()
	}
	if batch.Rows == 0 {
		return nil
	}
	w = editOf(base, w)
	if err := w.apply(id, batch, &c.undo); err != nil {
		return err
	}
	c.tables = c.tables.with(id, w)
	delete(c.listed, id)
	return nil
}

// Apply is Commit.Apply, for a table that the transaction has created since its last savepoint.
func (t *Txn) Apply(id TableID, batch *vector.Batch) error {
	return t.write(id, func(w *writes) error { return w.apply(id, batch, new(unlinked)) })
}

func (w *writes) apply(id TableID, batch *vector.Batch, undo *unlinked) error {
	if w.base.spec.Outbox {
		return w.insert(id, batch, event{})
	}
	if !w.base.spec.ByValue {
		return sqlerr.Bug("the table is not kept by value")
	}
	added, withdrawn := splitByWeight(batch)
	if err := w.checkRoom(len(added)); err != nil {
		return err
	}
	batch = conform(batch.Columns, batch.Rows, w.base.types)
	before, undone := w.own, len(*undo)
	if len(added) > 0 {
		w.own.add(batch.Filter(added))
	}
	if len(withdrawn) == 0 {
		return nil
	}
	err := w.withdraw(batch, withdrawn, undo)
	if err != nil {
		(*undo)[undone:].restore()
		*undo = (*undo)[:undone]
		before.resume(&w.own)
	}
	return err
}

func splitByWeight(batch *vector.Batch) (added, withdrawn []uint32) {
	added = make([]uint32, 0, batch.Rows)
	for i := range batch.Rows {
		if batch.Weight(i) > 0 {
			added = append(added, uint32(i))
		} else {
			withdrawn = append(withdrawn, uint32(i))
		}
	}
	return added, withdrawn
}
