package exec

import (
	"slices"

	"github.com/flowsql/flowsql/internal/treap"
	"github.com/flowsql/flowsql/vector"
)

// mostToPreselect bounds the top-n for which a sorted list of the step's best rows is cheaper than storing the others.
const mostToPreselect = 64

// candidates is some rows of a batch, with their partitions.
type candidates struct {
	batch            *vector.Batch
	rows, partitions []uint32
}

// contenders returns the rows that are not already behind the last of a full partition.
func (t *topN) contenders(batch *vector.Batch, partitions []uint32) candidates {
	if t.keepsAll {
		return candidates{batch, vector.Sequence(0, batch.Rows), partitions}
	}
	compare := vector.CompareRows(vector.Gather(batch.Columns, t.keyColumns), vector.Gather(t.columns().Columns, t.keyColumns), t.orders)
	rows := make([]uint32, 0, batch.Rows)
	known, last := vector.NoRow, treap.None
	for row, partition := range partitions {
		if partition != known {
			if known, last = partition, treap.None; int64(t.forest.Len(t.roots[partition])) >= t.keep {
				last = t.last(partition)
			}
		}
		if last == treap.None {
			rows = append(rows, uint32(row))
		} else if order := compare(row, int(last)); order < 0 || order == 0 && t.op.Ties {
			rows = append(rows, uint32(row))
		}
	}
	return candidates{batch, rows, vector.Gather(partitions, rows)}
}

// preselection drops the candidates that enough others of the same step beat, by looking at their
// sort keys alone. Most rows of a busy partition are thus never stored.
type preselection struct {
	keep int
	// lists has, for each partition in the step, a count and then that many candidates in order, of up to keep.
	lists  []uint32
	listOf []uint32 // By partition: where its list starts, or NoRow.
}

func (p *preselection) narrow(all []candidates, o *orderedRows) {
	keys := vector.NewBatchBuilder(all[0].batch.Select(o.keyColumns).Types())
	for _, c := range all {
		keys.Append(c.batch.Select(o.keyColumns).Filter(c.rows))
	}
	columns := keys.Borrow().Columns
	compare, isBeaten := vector.CompareRows(columns, columns, o.orders), make([]bool, keys.Len())
	p.lists, p.listOf = p.lists[:0], grown(p.listOf, len(o.roots), vector.NoRow)
	next := 0
	for _, c := range all {
		for _, partition := range c.partitions {
			if loser := p.offer(partition, next, compare); loser >= 0 {
				isBeaten[loser] = true
			}
			next++
		}
	}
	for i := range all {
		c, kept := &all[i], 0
		for j, partition := range c.partitions {
			if p.listOf[partition] = vector.NoRow; !isBeaten[j] {
				c.rows[kept], c.partitions[kept] = c.rows[j], partition
				kept++
			}
		}
		isBeaten, c.rows, c.partitions = isBeaten[len(c.rows):], c.rows[:kept], c.partitions[:kept]
	}
}

// offer puts a candidate in its partition's list, and returns the one that is then left out, or -1.
func (p *preselection) offer(partition uint32, candidate int, compare vector.Comparer) (loser int) {
	start := int(p.listOf[partition])
	if p.listOf[partition] == vector.NoRow {
		start = len(p.lists)
		p.listOf[partition], p.lists = uint32(start), slices.Grow(p.lists, 1+p.keep)[:start+1+p.keep]
		p.lists[start] = 0
	}
	list, at, loser := p.lists[start+1:][:p.keep], int(p.lists[start]), -1
	if at < p.keep {
		p.lists[start]++
	} else if at--; compare(candidate, int(list[at])) < 0 {
		loser = int(list[at])
	} else {
		return candidate
	}
	for ; at > 0 && compare(candidate, int(list[at-1])) < 0; at-- {
		list[at] = list[at-1]
	}
	list[at] = uint32(candidate)
	return loser
}
