package aggregate

import (
	"slices"
	"unsafe"

	"github.com/flowsql/flowsql/vector"
)

// bagKind says how a bag treats rows that repeat.
type bagKind uint8

const (
	rowLog      bagKind = iota // Each row is an entry. Nothing can be withdrawn.
	valueSet                   // Equal rows are one entry. Nothing can be withdrawn.
	valueCounts                // Equal rows are one entry with a count, which may be negative.
	rowCounts                  // The same, but 1.0 and 1.00 are kept apart.
)

// bag keeps rows for each group. It is all of an Accumulator but Add and Result.
//
// All groups share one store of entries. Those of a group are linked, newest first,
// so that reading or resetting a group costs only its own size.
type bag struct {
	kind bagKind
	// watch, if set, is told of entries whose count has turned positive (+1) or has
	// ceased to be (-1). Nil changes are all +1.
	watch func(groups, entries []uint32, changes []int8) error

	table *vector.KeyTable // Of the group and the row; for all but a rowLog.
	log   *vector.BatchBuilder
	free  []uint32 // Entries of the log to use again.

	heads    []uint32 // By group.
	next     []uint32 // By entry.
	previous []uint32 // By entry, if counted.
	counts   []int64  // By entry, if counted.
}

func newBag(kind bagKind, types []vector.Type) *bag {
	b, keys := &bag{kind: kind}, append([]vector.Type{vector.Int4.Type()}, types...)
	switch kind {
	case rowLog:
		b.log = vector.NewBatchBuilder(types)
	case rowCounts:
		b.table = vector.NewRowTable(keys)
	default:
		b.table = vector.NewKeyTable(keys)
	}
	return b
}

// bagOfRows returns the cheapest bag that keeps every row.
func bagOfRows(types []vector.Type, retracts bool) *bag {
	if retracts {
		return newBag(rowCounts, types)
	}
	return newBag(rowLog, types)
}

// bagOfValues returns the cheapest bag that knows which values are present.
func bagOfValues(types []vector.Type, retracts bool) *bag {
	if retracts {
		return newBag(valueCounts, types)
	}
	return newBag(valueSet, types)
}

func (b *bag) isCounted() bool { return b.kind >= valueCounts }

// rows returns the rows by entry, which are valid until the bag next changes.
func (b *bag) rows() *vector.Batch {
	if b.kind == rowLog {
		return b.log.Borrow()
	}
	return &vector.Batch{Columns: b.table.Keys().Columns[1:], Rows: b.table.Limit()}
}

func (b *bag) Grow(n int) { b.heads = growLinks(b.heads, n) }

// put adds rows to a bag, each the given number of times. Nil weights are all 1.
func put[W int8 | int64](b *bag, groups []uint32, columns []*vector.Vector, weights []W) error {
	if len(groups) == 0 {
		return nil
	}
	if b.kind == rowLog {
		b.append(groups, columns)
		return nil
	}
	entries, owners, fresh := b.enter(groups, columns)
	if !b.isCounted() {
		return b.tell(owners, fresh, nil)
	}

	var changed, emptied []uint32
	var changes []int8
	for row, entry := range entries {
		before, weight := b.counts[entry], int64(1)
		if weights != nil {
			weight = int64(weights[row])
		}
		after := before + weight
		b.counts[entry] = after
		if before > 0 != (after > 0) {
			changed, changes = append(changed, uint32(row)), append(changes, int8(weight>>63|1))
		}
		if after == 0 {
			emptied = append(emptied, uint32(row))
		}
	}
	err := b.tell(vector.Gather(groups, changed), vector.Gather(entries, changed), changes)
	b.prune(vector.Gather(groups, emptied), vector.Gather(entries, emptied))
	return err
}

// enter returns the entry of each row, and the new ones among them with their groups.
func (b *bag) enter(groups []uint32, columns []*vector.Vector) (entries, owners, fresh []uint32) {
	keys := append([]*vector.Vector{groupColumn(groups)}, columns...)
	entries, created := b.table.Insert(keys, vector.Hash(keys, len(groups)))
	owners, fresh = vector.Gather(groups, created), vector.Gather(entries, created)
	b.link(owners, fresh, b.table.Limit())
	return entries, owners, fresh
}

func (b *bag) tell(groups, entries []uint32, changes []int8) error {
	if b.watch == nil || len(entries) == 0 {
		return nil
	}
	return b.watch(groups, entries, changes)
}

func (b *bag) append(groups []uint32, columns []*vector.Vector) {
	kept := max(len(b.free)-len(groups), 0)
	limit := b.log.Len() + len(groups) - len(b.free[kept:])
	entries := slices.Concat(b.free[kept:], vector.Sequence(b.log.Len(), limit))
	b.free = b.free[:kept]
	b.log.Put(entries, columns, vector.Sequence(0, len(groups)))
	b.link(groups, entries, limit)
}

// link puts new entries, all below limit, at the heads of their groups.
func (b *bag) link(groups, entries []uint32, limit int) {
	b.next = vector.Grow(b.next, limit)
	for i, entry := range entries {
		b.next[entry], b.heads[groups[i]] = b.heads[groups[i]], entry
	}
	if !b.isCounted() {
		return
	}
	b.previous, b.counts = vector.Grow(b.previous, limit), vector.Grow(b.counts, limit)
	for _, entry := range entries {
		b.counts[entry], b.previous[entry] = 0, vector.NoRow
		if next := b.next[entry]; next != vector.NoRow {
			b.previous[next] = entry
		}
	}
}

// prune removes those of the entries whose count is still zero. They may repeat.
func (b *bag) prune(groups, entries []uint32) {
	const pruned = -1 // Any count but zero will do, until the entry is used again.
	gone := entries[:0]
	for i, entry := range entries {
		if b.counts[entry] != 0 {
			continue
		}
		previous, next := b.previous[entry], b.next[entry]
		if previous == vector.NoRow {
			b.heads[groups[i]] = next
		} else {
			b.next[previous] = next
		}
		if next != vector.NoRow {
			b.previous[next] = previous
		}
		b.counts[entry], gone = pruned, append(gone, entry)
	}
	b.table.Delete(gone)
}

// entries returns the entries of the groups, oldest first, and the span that each group has of them.
func (b *bag) entries(groups []uint32, copies func(entry uint32) int64) (entries []uint32, spans []vector.Span) {
	spans = make([]vector.Span, len(groups))
	for i, group := range groups {
		start := len(entries)
		for entry := b.heads[group]; entry != vector.NoRow; entry = b.next[entry] {
			if copies == nil {
				entries = append(entries, entry)
				continue
			}
			for range copies(entry) {
				entries = append(entries, entry)
			}
		}
		slices.Reverse(entries[start:])
		spans[i] = vector.Span{Start: uint32(start), Len: uint32(len(entries) - start)}
	}
	return entries, spans
}

// present is entries with a copy for each time that a row is in the bag, or for each distinct value.
func (b *bag) present(groups []uint32) (entries []uint32, spans []vector.Span) {
	switch b.kind {
	case rowCounts:
		return b.entries(groups, func(entry uint32) int64 { return b.counts[entry] })
	case valueCounts:
		return b.entries(groups, func(entry uint32) int64 { return min(b.counts[entry], 1) })
	}
	return b.entries(groups, nil)
}

// State returns an array for each column, and one of the counts if there are any.
func (b *bag) State(groups []uint32) []*vector.Vector {
	entries, spans := b.entries(groups, nil)
	columns := b.rows().Take(entries).Columns
	if b.isCounted() {
		columns = append(columns, vector.Of(vector.Int8.Type(), vector.Gather(b.counts, entries), nil))
	}
	return arraysOf(spans, columns)
}

func (b *bag) Merge(groups []uint32, state []*vector.Vector) error {
	owners, columns := elementsOf(groups, state)
	if !b.isCounted() {
		return put[int64](b, owners, columns, nil)
	}
	last := len(columns) - 1
	return put(b, owners, columns[:last], vector.Values[int64](columns[last]))
}

func (b *bag) Reset(groups []uint32) {
	var gone []uint32
	for _, group := range groups {
		for entry := b.heads[group]; entry != vector.NoRow; entry = b.next[entry] {
			gone = append(gone, entry)
		}
		b.heads[group] = vector.NoRow
	}
	if b.kind == rowLog {
		b.free = append(b.free, gone...)
	} else {
		b.table.Delete(gone)
	}
}

func (b *bag) Size() int {
	size := sizeOf(b.free) + sizeOf(b.heads) + sizeOf(b.next) + sizeOf(b.previous) + sizeOf(b.counts)
	if b.kind == rowLog {
		return size + b.log.Size()
	}
	return size + b.table.Size()
}

// groupColumn returns group ids as a vector that shares their memory.
func groupColumn(groups []uint32) *vector.Vector {
	ids := unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(groups))), len(groups))
	return vector.Of(vector.Int4.Type(), ids, nil)
}
