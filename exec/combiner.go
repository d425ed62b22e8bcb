package exec

import (
	"iter"
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
)

// combiner is the lifted half of a GroupByKey: one worker's partial aggregates, made before the shuffle.
// Where keys hardly repeat it would only add work, so it measures that, and then stands aside for a while.
type combiner struct {
	*groups
	batchSize int
	mostBytes int
	rows      int // Added since the last flush.
	rest      int // Batches that it has yet to decline.
	lastRest  int
	spread    plan.Spread // If it has a Count, that is the last of the keys here.
}

func (f *Flow) newCombiner(op *plan.GroupByKey, input *plan.Node) *combiner {
	if count := op.Spread.Count; count != nil {
		op = new(*op)
		op.Keys = append(slices.Clip(op.Keys), count.AsColumn().Keep())
	}
	return &combiner{groups: newGroups(f.Context, op, input), batchSize: f.BatchSize, mostBytes: f.share(stepShare) / f.Pool.threads, spread: op.Spread}
}

// uncombined returns a declined batch as the GroupByKey takes it.
func (c *combiner) uncombined(batch *vector.Batch) iter.Seq[*vector.Batch] {
	if c.spread.Count == nil {
		return slices.Values([]*vector.Batch{batch})
	}
	return c.repeated(batch, batch.Columns[c.keyColumns[len(c.keyColumns)-1]], vector.Gather(c.keyColumns, c.spread.Keys))
}

// repeated gives each row once for each of its windows, with the given columns moved on to that window.
func (c *combiner) repeated(batch *vector.Batch, counts *vector.Vector, moving []int) iter.Seq[*vector.Batch] {
	return func(yield func(*vector.Batch) bool) {
		var rows []uint32
		var shifts []int64
		flush := func() bool {
			out := batch.Take(rows)
			for _, column := range moving {
				moved := vector.Gather(vector.Values[int64](batch.Columns[column]), rows)
				for i, shift := range shifts {
					moved[i] += shift
				}
				out.Columns[column] = vector.Of(batch.Columns[column].Type(), moved, nil)
			}
			rows, shifts = rows[:0], shifts[:0]
			return yield(out)
		}
		// A window at a time, so that neighbouring rows share a timer.
		for i := range slices.Max(vector.Values[int64](counts)) {
			for row, count := range vector.Values[int64](counts) {
				if len(rows) == 2*c.batchSize && !flush() {
					return
				}
				if i < count {
					rows, shifts = append(rows, uint32(row)), append(shifts, i*c.spread.Step)
				}
			}
		}
		flush()
	}
}

func (c *combiner) isEmpty() bool { return c.rows == 0 }

// declines reports whether a batch is better sent as it is.
func (c *combiner) declines(batch *vector.Batch) bool {
	if c.rest > 0 {
		c.rest--
		return true
	}
	return c.isEmpty() && batch.Rows < c.batchSize/8
}

func (c *combiner) add(batch *vector.Batch) error {
	c.rows += batch.Rows
	return c.groups.add(parcel{Batch: batch})
}

// isFull reports whether the groups have outgrown the cache, or their part of the memory limit.
func (c *combiner) isFull() bool {
	return c.table.Len() >= 16*c.batchSize || c.table.Size() > c.mostBytes
}

// flush returns the partials, and forgets them.
func (c *combiner) flush() []*vector.Batch {
	all := c.table.IDs()
	if c.lastRest = max(2*c.lastRest, batchesPerStep); 3*len(all) < c.rows {
		c.lastRest = 0
	}
	c.rows, c.rest = 0, min(c.lastRest, 64*batchesPerStep)
	c.lastRest = c.rest
	var partials []*vector.Batch
	for ids := range slices.Chunk(all, c.batchSize) {
		batch := c.partials(ids)
		if c.spread.Count == nil {
			partials = append(partials, batch)
			continue
		}
		last := len(c.keyColumns) - 1
		counts := batch.Columns[last]
		batch.Columns = slices.Delete(batch.Columns, last, last+1)
		partials = slices.AppendSeq(partials, c.repeated(batch, counts, c.spread.Keys))
	}
	if c.reset(all); !c.op.IsScalar() {
		c.table = vector.NewKeyTable(c.table.Keys().Types())
	}
	return partials
}
