package command

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/vector"
)

// upsert stores finished rows under ON CONFLICT, as if it took them one at a time.
func (w *writer) upsert(conflict *bind.Conflict, batch *vector.Batch, changed func(*vector.Batch)) error {
	if batch.Rows == 0 {
		return nil
	}
	if conflict.Update == nil {
		batch = w.withoutConflicts(conflict.Keys, batch)
		changed(batch)
		return w.store(batch)
	}
	// What becomes of a row depends on the earlier ones with its key, so a run ends before a key repeats.
	groups := w.groupsOf(conflict.Keys[0], batch)
	after := make([]int, batch.Rows) // For each group, the row after its last so far.
	from := 0
	for i, group := range groups {
		if group == vector.NoRow {
			continue
		}
		if after[group] > from {
			if err := w.merge(conflict, batch.Slice(from, i), changed); err != nil {
				return err
			}
			from = i
		}
		after[group] = i + 1
	}
	return w.merge(conflict, batch.Slice(from, batch.Rows), changed)
}

// groupsOf numbers the rows by their values of a key. One with a NULL in it gets NoRow.
func (w *writer) groupsOf(key int, batch *vector.Batch) []uint32 {
	if batch.Rows == 1 {
		return []uint32{vector.NoRow}
	}
	keys := batch.Select(w.table.Keys[key].Columns)
	groups, _ := vector.NewKeyTable(keys.Types()).Insert(keys.Columns, vector.Hash(keys.Columns, keys.Rows))
	valid := vector.ValidInAll(keys.Rows, keys.Columns...)
	for i := range groups {
		if !valid.IsValid(i) {
			groups[i] = vector.NoRow
		}
	}
	return groups
}

// holders returns the id of the stored row that has each row's value of a key, or -1.
func (w *writer) holders(key int, batch *vector.Batch) []int64 {
	return w.Catalog.Txn.Lookup(w.table.Storage, key, batch.Select(w.table.Keys[key].Columns).Columns, batch.Rows)
}

// withoutConflicts returns the rows that share none of the keys with a stored row, nor with an earlier one that it returns.
func (w *writer) withoutConflicts(keys []int, batch *vector.Batch) *vector.Batch {
	type guard struct {
		holders []int64
		groups  []uint32
		taken   []bool // By group.
	}
	guards := make([]guard, len(keys))
	for i, key := range keys {
		guards[i] = guard{w.holders(key, batch), w.groupsOf(key, batch), make([]bool, batch.Rows)}
	}
	kept := make([]uint32, 0, batch.Rows)
rows:
	for i := range batch.Rows {
		for _, g := range guards {
			if g.holders[i] >= 0 || g.groups[i] != vector.NoRow && g.taken[g.groups[i]] {
				continue rows
			}
		}
		for _, g := range guards {
			if g.groups[i] != vector.NoRow {
				g.taken[g.groups[i]] = true
			}
		}
		kept = append(kept, uint32(i))
	}
	return batch.Filter(kept)
}

var errAffectedTwice = sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
	WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")

// merge inserts or updates by rows whose keys all differ.
func (w *writer) merge(conflict *bind.Conflict, batch *vector.Batch, changed func(*vector.Batch)) error {
	touched, holders := w.touchedIn(w.table), w.holders(conflict.Keys[0], batch)
	var clashes []uint32
	sources := vector.Sequence(0, batch.Rows) // For each row, what to store: itself, a row past the batch's end, or NoRow.
	for i, id := range holders {
		if id < 0 {
			continue
		}
		if touched.has(id) {
			return errAffectedTwice
		}
		clashes, sources[i] = append(clashes, uint32(i)), vector.NoRow
	}
	if len(clashes) > 0 {
		updated, labels, err := w.resolve(conflict.Update, batch.Filter(clashes), vector.Gather(holders, clashes))
		if err != nil {
			return err
		}
		replaced := make([]int64, len(labels))
		for i, label := range labels {
			sources[clashes[label]], replaced[i] = uint32(batch.Rows+i), holders[clashes[label]]
			touched.add(replaced[i])
		}
		if err := w.delete(w.table, replaced); err != nil {
			return err
		}
		sources = slices.DeleteFunc(sources, func(row uint32) bool { return row == vector.NoRow })
		if len(sources) == 0 {
			return nil
		}
		batch = vector.Concat([]*vector.Batch{batch, updated}).Take(sources)
	}
	changed(batch)
	if err := w.store(batch); err != nil {
		return err
	}
	for _, id := range w.holders(conflict.Keys[0], batch) {
		if id >= 0 {
			touched.add(id)
		}
	}
	return nil
}

// resolve returns the finished rows that DO UPDATE makes, and for each the excluded row that it is for.
func (w *writer) resolve(update *bind.Stage, excluded *vector.Batch, holders []int64) (*vector.Batch, []int64, error) {
	width := len(w.table.Columns)
	label, labels := vector.Make[int64](vector.Int8.Type(), excluded.Rows)
	for i := range labels {
		labels[i] = int64(i)
	}
	stored := w.Catalog.Txn.Fetch(w.table.Storage, holders, allColumns(w.table))
	input := &vector.Batch{Columns: slices.Concat(stored.Columns, excluded.Columns, []*vector.Vector{label}), Rows: excluded.Rows}
	batches, err := w.through(update, []*vector.Batch{input})
	if err != nil {
		return nil, nil, err
	}
	rows, err := w.finish(concat(update.Fields, batches))
	if err != nil {
		return nil, nil, err
	}
	return &vector.Batch{Columns: rows.Columns[:width], Rows: rows.Rows}, vector.Values[int64](rows.Columns[width]), nil
}
