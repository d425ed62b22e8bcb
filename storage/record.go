package storage

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
)

// A record of the log is what one transaction wrote. What Derive added is left out, since a replay derives it again.

// The kinds of record.
const (
	commitRecord = iota
	expiryRecord
)

// What a commit does to a table's Spec.
const (
	sameSpec = iota
	newSpec
	newRetention
	newSpecOfCopy
)

// isDerived reports whether only the engine's queries fill the table.
func (s *Spec) isDerived() bool { return s.ByValue || s.Outbox }

// saveBlocks writes the large segments that the transaction's record will name, before it holds up others.
func (t *Txn) saveBlocks() error {
	for _, w := range t.state.tables.all() {
		for _, g := range w.own.segments {
			if !w.dropped && !w.base.spec.isDerived() && g.rows >= largeRows {
				if err := g.save(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// describe returns the start of the commit's record: all but the time that Derive may set.
func (c *Commit) describe(t *Txn) (w packed.Writer, err error) {
	w.Count(commitRecord)
	w.Int(c.now)
	for key, isWritten := range t.state.keys.all() {
		if !isWritten {
			continue
		}
		w.Bool(true)
		w.Text(key)
		if e := t.state.entries.get(key); w.Bool(e != nil) {
			value, err := c.store.codec.Encode(e.value)
			if err != nil {
				return nil, err
			}
			w.Bytes(value)
		}
	}
	w.Bool(false)
	for id, written := range c.tables.all() {
		w.Uint(uint64(id))
		written.describe(&w, c.now)
	}
	w.Uint(0)
	return w, nil
}

func (w *writes) describe(out *packed.Writer, now int64) {
	switch {
	case w.isCopy:
		out.Count(newSpecOfCopy)
		writeSpec(out, w.base.spec)
	case w.origin == nil:
		out.Count(newSpec)
		writeSpec(out, w.base.spec)
	case w.base.spec != w.origin.spec:
		out.Count(newRetention)
		out.Int(w.base.spec.Retention)
	default:
		out.Count(sameSpec)
	}
	if out.Bool(w.dropped) || w.base.spec.isDerived() {
		return
	}
	out.Integers(convert[int64](w.deleted))
	out.Bool(w.base.isWasteful()) // It moves the rows that later records name by position.
	if out.Bool(w.rekeyed) {
		writeKeys(out, w.own.uniqueKeys())
	}
	insertions := w.appendInsertions(nil, now)
	out.Count(len(insertions))
	for _, change := range insertions {
		if out.Bool(change.block != nil) {
			change.block.writeReference(out)
		} else {
			out.Batch(change.batch)
		}
		if out.Bool(change.HasWatermark) {
			out.Int(change.Watermark)
		}
		if w.isCopy {
			out.Int(change.Arrival)
		}
	}
}

// Logged is a commit from the log, to be made again.
type Logged struct {
	Txn             *Txn
	Now, EngineTime int64
}

// redo returns the commit that a record describes, on top of the latest.
func (s *Store) redo(r *packed.Reader) (logged Logged, err error) {
	defer sqlerr.Recover(&err)
	t := s.Begin()
	logged = Logged{Txn: t, Now: r.Int()}
	for r.Bool() {
		key := r.Text()
		if !r.Bool() {
			t.Remove(key)
			continue
		}
		value, err := s.codec.Decode(slices.Clone(r.Bytes()))
		if err != nil {
			return logged, err
		}
		t.Put(key, value)
	}
	for id := TableID(r.Uint()); id != 0; id = TableID(r.Uint()) {
		if err := t.redoWrites(id, r); err != nil {
			return logged, err
		}
	}
	logged.EngineTime = r.Int()
	return logged, nil
}

func (t *Txn) redoWrites(id TableID, r *packed.Reader) error {
	kind := r.Count()
	switch kind {
	case newSpec, newSpecOfCopy:
		t.store.lastID.Store(max(t.store.lastID.Load(), uint64(id)))
		t.create(id, readSpec(r))
	case newRetention:
		t.SetRetention(id, r.Int())
	}
	w := editOf(t.mustFind(id))
	defer t.save(id, w)
	if w.dropped = r.Bool(); w.dropped || w.base.spec.isDerived() {
		return nil
	}
	w.delete(convert[uint32](r.Integers()), nil)
	w.compacts = new(r.Bool())
	if r.Bool() {
		w.base.indexes, w.own.indexes, w.rekeyed = nil, nil, true
		for _, columns := range readKeys(r) {
			if err := w.addUnique(id, columns); err != nil {
				return err
			}
		}
	}
	for range r.Len() {
		before := w.own.end
		if r.Bool() {
			w.own.adopt(t.store.shelf.readReference(r))
		} else {
			batch := r.Batch()
			w.own.add(conform(batch.Columns, batch.Rows, w.base.types))
		}
		after := event{at: w.own.end, hasWatermark: r.Bool()}
		if after.hasWatermark {
			after.watermark = r.Int()
		}
		if kind == newSpecOfCopy {
			after.arrival = r.Int()
		}
		if w.base.spec.Stream && w.own.end > before {
			w.timeline.record(event{at: before, arrival: after.arrival})
		}
		if after.hasWatermark {
			w.timeline.record(after)
		}
	}
	return nil
}

func writeSpec(w *packed.Writer, spec *Spec) {
	w.Count(len(spec.Types))
	for _, t := range spec.Types {
		w.Type(t)
	}
	writeKeys(w, spec.Unique)
	w.Bool(spec.ByValue)
	w.Bool(spec.Stream)
	w.Bool(spec.Outbox)
	w.Int(spec.Retention)
	w.Bool(spec.HasArrivalColumn)
	w.Count(spec.ArrivalColumn)
}

func readSpec(r *packed.Reader) Spec {
	types := make([]vector.Type, r.Len())
	for i := range types {
		types[i] = r.Type()
	}
	return Spec{
		Types: types, Unique: readKeys(r), ByValue: r.Bool(), Stream: r.Bool(), Outbox: r.Bool(),
		Retention: r.Int(), HasArrivalColumn: r.Bool(), ArrivalColumn: r.Count(),
	}
}

func writeKeys(w *packed.Writer, keys [][]int) {
	w.Count(len(keys))
	for _, columns := range keys {
		w.Integers(convert[int64](columns))
	}
}

func readKeys(r *packed.Reader) (keys [][]int) {
	for range r.Len() {
		keys = append(keys, convert[int](r.Integers()))
	}
	return keys
}

func convert[To, From int | int64 | uint32](values []From) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}
