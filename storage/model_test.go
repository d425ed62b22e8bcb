package storage

import (
	"maps"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// model is the obvious database: a transaction copies it whole, and commits the difference.
type model struct {
	entries map[string]int // Each value is put only once.
	tables  map[TableID]modelTable
}

type modelTable struct {
	rows                []row // Each with a serial of its own.
	isUnique            bool  // In the key.
	commits, keyChanges int
}

// modelTxn is a transaction's copy, and what it has asked for.
type modelTxn struct {
	model
	keys                        map[string]bool // True if written, false if required.
	written, rekeyed, exclusive map[TableID]bool
}

// signedRow is a row of a change.
type signedRow struct {
	table  TableID
	weight int8
	row
}

func (m model) clone() model { return model{maps.Clone(m.entries), maps.Clone(m.tables)} }

func (m model) begin() modelTxn {
	return modelTxn{m.clone(), map[string]bool{}, map[TableID]bool{}, map[TableID]bool{}, map[TableID]bool{}}
}

func (t modelTxn) copy() modelTxn {
	return modelTxn{t.clone(), maps.Clone(t.keys), maps.Clone(t.written), maps.Clone(t.rekeyed), maps.Clone(t.exclusive)}
}

func (t modelTxn) hasWrites() bool {
	return len(t.written) > 0 || slices.Contains(slices.Collect(maps.Values(t.keys)), true)
}

// set gives a table new contents, unless they break its key.
func (t modelTxn) set(id TableID, table modelTable) sqlerr.Code {
	if table.isBroken() {
		return sqlerr.UniqueViolation
	}
	t.tables[id], t.written[id] = table, true
	return ""
}

func (t modelTable) isBroken() bool {
	seen := map[int64]bool{}
	for _, r := range t.rows {
		if t.isUnique && r.key != null && seen[r.key] {
			return true
		}
		seen[r.key] = true
	}
	return false
}

func except(rows, others []row) []row {
	excluded := make(map[int64]bool, len(others))
	for _, r := range others {
		excluded[r.serial] = true
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return excluded[r.serial] })
}

// commit returns the database after a transaction that began at snapshot, and its changes, or why it fails.
func (m model) commit(snapshot model, t modelTxn) (model, []signedRow, sqlerr.Code) {
	next := m.clone()
	for key, isWritten := range t.keys {
		if m.entries[key] != snapshot.entries[key] {
			return m, nil, sqlerr.SerializationFailure
		}
		if isWritten {
			if next.entries[key] = t.entries[key]; t.entries[key] == 0 {
				delete(next.entries, key)
			}
		}
	}
	var changes []signedRow
	touched := maps.Clone(t.written)
	maps.Copy(touched, t.exclusive)
	for _, id := range slices.Sorted(maps.Keys(touched)) {
		more, code := next.commitTable(id, snapshot, t)
		if code != "" {
			return m, nil, code
		}
		changes = append(changes, more...)
	}
	return next, changes, ""
}

func (m model) commitTable(id TableID, snapshot model, t modelTxn) (changes []signedRow, code sqlerr.Code) {
	before, existed := snapshot.tables[id]
	after, remains := t.tables[id]
	head, exists := m.tables[id]
	deleted, inserted := except(before.rows, after.rows), except(after.rows, before.rows)
	switch {
	case existed && (!exists || t.exclusive[id] && head.commits != before.commits):
		return nil, sqlerr.SerializationFailure
	case !remains:
		delete(m.tables, id)
		return nil, ""
	case !t.written[id]:
		return nil, ""
	case head.keyChanges != before.keyChanges || len(except(deleted, head.rows)) > 0:
		return nil, sqlerr.SerializationFailure
	}
	head.rows, head.isUnique = slices.Concat(except(head.rows, deleted), inserted), after.isUnique
	if head.isBroken() {
		return nil, sqlerr.UniqueViolation
	}
	if head.commits++; t.rekeyed[id] {
		head.keyChanges++
	}
	m.tables[id] = head
	return append(signed(id, -1, deleted), signed(id, 1, inserted)...), ""
}

func signed(id TableID, weight int8, rows []row) (changes []signedRow) {
	for _, r := range rows {
		changes = append(changes, signedRow{id, weight, r})
	}
	return changes
}
