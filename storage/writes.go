package storage

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// writes is what one transaction has done to one table. Savepoints and scans refer to it,
// so each change is made to a copy.
type writes struct {
	origin   *table   // The table in the snapshot, or nil if the transaction created it.
	base     table    // The same, less the rows that the transaction deleted and with its keys.
	deleted  []uint32 // The positions of those rows.
	own      rowSet   // The rows that it inserted.
	timeline timeline // Among the own rows of a stream.

	written   bool // False if the transaction only requires the table to be unchanged.
	exclusive bool // Nobody else may write to the table.
	rekeyed   bool
	advanced  bool // The watermark of base has been set.
	dropped   bool
	isCopy    bool // The table is new, and some of its rows arrived before this commit.
	// compacts, in a replay, says whether the commit compacted the table the first time.
	compacts *bool
}

func newWrites(origin *table) *writes {
	return &writes{origin: origin, base: *origin, own: origin.emptied()}
}

func (w *writes) edit() *writes { return new(*w) }

// findTable returns a table as it is with some writes on top of a snapshot, or nil, and the writes to it, or nil.
func findTable(s *snapshot, written tree[TableID, *writes], id TableID) (*table, *writes) {
	switch w := written.get(id); {
	case w == nil:
		return s.tables.get(id), nil
	case w.dropped:
		return nil, nil
	default:
		return &w.base, w
	}
}

// editOf returns writes that may be changed, given what findTable returned.
func editOf(base *table, w *writes) *writes {
	if w == nil {
		return newWrites(base)
	}
	return w.edit()
}

// checkRoom refuses n more rows if their positions would not fit, or they could not be stored.
func (w *writes) checkRoom(n int) error {
	if int64(w.base.end)+int64(w.own.end)+int64(n) > maxRows {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a stored relation cannot hold more than %d rows", int64(maxRows))
	}
	if w.own.shelf != nil {
		return w.own.shelf.dir.Err()
	}
	return nil
}

// insert adds rows, which in a stream follow the given event. If it fails, w must be discarded, and what it is a copy of is as it was.
func (w *writes) insert(id TableID, batch *vector.Batch, as event) error {
	if err := w.checkRoom(batch.Rows); err != nil {
		return err
	}
	if as.stamped {
		if err := w.checkStamp(w.own.indexes...); err != nil {
			return err
		}
	}
	batch = conform(batch.Columns, batch.Rows, w.base.types)
	before := w.own
	w.own.add(batch)
	if duplicate := w.firstDuplicate(id, segment{before.end, batch}); duplicate != nil {
		before.resume(&w.own)
		return duplicate
	}
	if w.base.spec.Stream {
		as.at = before.end
		w.timeline.record(as)
	}
	return nil
}

func (w *writes) isStamped() bool {
	return slices.ContainsFunc(w.timeline.events, func(e event) bool { return e.stamped })
}

// checkStamp refuses to stamp a column that is part of a key, as the key would change after it was checked.
func (w *writes) checkStamp(indexes ...*index) error {
	spec := w.base.spec
	if !spec.Stream || !spec.HasArrivalColumn {
		return sqlerr.Bug("the table has no arrival column")
	}
	for _, x := range indexes {
		if slices.Contains(x.key.columns, spec.ArrivalColumn) {
			return sqlerr.Unsupported("a unique key on a column that is set to the time of arrival")
		}
	}
	return nil
}

// firstDuplicate returns the first of some newly inserted rows that breaks a unique key, or nil.
func (w *writes) firstDuplicate(id TableID, g segment) (duplicate *Duplicate) {
	if w.base.spec.ByValue {
		return nil
	}
	clean := g.batch.Rows
	for i, x := range w.own.indexes {
		keys := x.key.of(g.batch)
		if row := w.base.firstHeld(i, keys, w.own.firstRepeat(i, keys, g.from, clean)); row < clean {
			duplicate, clean = &Duplicate{Table: id, Index: i, Key: x.key.at(g.batch, row)}, row
		}
	}
	return duplicate
}

func (w *writes) advance(watermark, arrival int64) {
	switch {
	case w.base.spec.ByValue:
		w.base.watermark, w.base.hasWatermark, w.advanced = watermark, true, true
	case w.base.spec.Stream:
		w.timeline.record(event{at: w.own.end, watermark: watermark, hasWatermark: true, arrival: arrival})
	default:
		panic(sqlerr.Bug("the table has no watermarks"))
	}
}

func (w *writes) delete(committed, own []uint32) {
	w.base.remove(committed)
	w.deleted = append(w.deleted, committed...)
	w.own.remove(own)
}

func (w *writes) addUnique(id TableID, columns []int) error {
	k, index := newKey(w.base.types, columns, false), len(w.own.indexes)
	if w.isStamped() {
		if err := w.checkStamp(k.empty); err != nil {
			return err
		}
	}
	for _, set := range []*rowSet{&w.base.rowSet, &w.own} {
		if key := set.addIndex(k); key != nil {
			return &Duplicate{Table: id, Index: index, Key: key}
		}
	}
	w.rekeyed = true
	return w.checkAgainstBase(id, index)
}

// checkAgainstBase fails if an inserted row and a committed one have the same value of a unique key.
func (w *writes) checkAgainstBase(id TableID, index int) error {
	k := w.own.indexes[index].key
	for g := range w.own.between(0, w.own.end) {
		batch := w.own.live(g)
		if row := w.base.firstHeld(index, k.of(batch), batch.Rows); row < batch.Rows {
			return &Duplicate{Table: id, Index: index, Key: k.at(batch, row)}
		}
	}
	return nil
}

// rebase returns the same writes on top of the latest version of the table, which is nil if it was dropped.
func (w *writes) rebase(id TableID, head *table) (*writes, error) {
	switch {
	case head == w.origin:
		return w, nil
	case head == nil:
		return nil, errConflict("Another transaction dropped a relation that this one uses.")
	case w.exclusive && head.commits != w.origin.commits:
		return nil, errConflict("Another transaction wrote to a relation that this one alters.")
	case w.dropped || !w.written:
		return w, nil
	case head.keyChanges != w.origin.keyChanges:
		return nil, errConflict("Another transaction changed the unique keys of a relation that this one writes to.")
	}
	moved := w.edit()
	moved.origin, moved.base, moved.deleted = head, *head, make([]uint32, len(w.deleted))
	if w.base.spec != w.origin.spec {
		moved.base.spec = w.base.spec
	}
	for i, row := range w.deleted {
		var isLive bool
		if moved.deleted[i], isLive = head.liveRow(w.origin.serial(row)); !isLive {
			return nil, errConflict("Another transaction updated or deleted a row that this one updates or deletes.")
		}
	}
	moved.base.remove(moved.deleted)
	if err := moved.recheckKeys(id); err != nil {
		return nil, err
	}
	return moved, moved.checkRoom(0)
}

// recheckKeys enforces the transaction's unique keys on a base that others have added to.
func (w *writes) recheckKeys(id TableID) error {
	if w.base.spec.ByValue {
		return nil
	}
	if w.rekeyed {
		w.base.indexes = nil
	}
	for i, x := range w.own.indexes {
		if w.rekeyed {
			if key := w.base.addIndex(x.key); key != nil {
				return &Duplicate{Table: id, Index: i, Key: key}
			}
		}
		if err := w.checkAgainstBase(id, i); err != nil {
			return err
		}
	}
	return nil
}

// withdraw deletes, for each of the given rows of a batch, one row with the same values.
// It prefers the inserted ones, so that a row which comes and goes in one commit leaves no trace.
func (w *writes) withdraw(batch *vector.Batch, rows []uint32, undo *unlinked) error {
	var committed, own []uint32
	byValue := len(w.base.indexes) - 1
	inBase, inOwn := w.base.search(byValue, batch.Columns), w.own.search(byValue, batch.Columns)
	hashes := inBase.key.hash(batch.Columns, batch.Rows)
	for _, i := range rows {
		if row := inOwn.claim(int(i), hashes[i], undo); row != vector.NoRow {
			own = append(own, row)
		} else if row := inBase.claim(int(i), hashes[i], undo); row != vector.NoRow {
			committed = append(committed, row)
		} else {
			return sqlerr.Bug("a row was withdrawn that had not been added")
		}
	}
	slices.Sort(committed)
	slices.Sort(own)
	w.delete(committed, own)
	return nil
}
