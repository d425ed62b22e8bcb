package exec

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// combiner is the lifted half of a GroupByKey: one worker's partial aggregates, made before the shuffle.
// Where keys hardly repeat it would only add work, so it measures that, and then stands aside for a while.
type combiner struct {
	*groups
	batchSize int
	rows      int // Added since the last flush.
	rest      int // Batches that it has yet to decline.
	lastRest  int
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

// isFull reports whether the groups have outgrown the cache.
func (c *combiner) isFull() bool { return c.table.Len() >= 16*c.batchSize }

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
		batch := c.table.Keys().Take(ids)
		for _, a := range c.accumulators {
			state := a.State(ids)
			fields := make([]vector.Field, len(state))
			for i, column := range state {
				fields[i].Type = column.Type()
			}
			batch.Columns = append(batch.Columns, vector.OfRecords(vector.RecordOf(fields), len(ids), state, nil))
		}
		partials = append(partials, batch)
	}
	if c.reset(all); !c.op.IsScalar() {
		c.table = vector.NewKeyTable(c.table.Keys().Types())
	}
	return partials
}
