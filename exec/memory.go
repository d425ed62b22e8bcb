package exec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/vector"
)

// Parts of the memory limit, as divisors.
const (
	stepShare  = 16 // The rows that one operator takes or gives in a step.
	smallShare = 64 // State that is not worth spilling while the query is within its limit.
)

// spiller is an operator of a batch query that can move its state to disk. The flow asks it to between steps.
type spiller interface {
	// spillable returns the bytes that spill would now save, with those that it would take to make the result in memory.
	spillable() int
	spill() error
}

// checkMemory has operators spill if the state nears the limit, and fails the query if it is still beyond it.
func (f *Flow) checkMemory() error {
	if f.MemoryLimit == 0 && !f.MeasuresPeaks {
		return nil
	}
	total := f.heldOutside
	for _, v := range f.vertices {
		bytes := v.stateSize()
		total, v.peakBytes = total+bytes, max(v.peakBytes, bytes)
	}
	if f.MemoryLimit == 0 {
		return nil
	}
	if !f.isContinuous {
		if err := f.makeRoom(total); err != nil {
			return err
		}
		total = f.held()
	}
	if total > f.MemoryLimit {
		return f.outOfMemory()
	}
	return nil
}

// held returns the bytes of all the query's state.
func (f *Flow) held() int64 {
	total := f.heldOutside
	for _, v := range f.vertices {
		total += v.stateSize()
	}
	return total
}

// makeRoom spills the largest states until those that are left could double, as a growing table does, and still fit.
func (f *Flow) makeRoom(total int64) error {
	type candidate struct {
		*vertex
		bytes int64
	}
	var candidates []candidate
	fixed, spillable := total, int64(0)
	for _, v := range f.vertices {
		c := candidate{vertex: v}
		for _, s := range v.shards {
			if operator, ok := s.operator.(spiller); ok && !v.ended {
				bytes := operator.spillable()
				c.bytes, fixed = c.bytes+int64(bytes), fixed-int64(min(bytes, s.size()))
			}
		}
		if spillable += c.bytes; c.bytes > 0 {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.bytes, a.bytes) })
	for _, c := range candidates {
		if room := f.MemoryLimit - fixed; spillable <= room/2 || spillable <= room && c.bytes < f.MemoryLimit/smallShare {
			break
		}
		spillable -= c.bytes
		err := f.Pool.each(len(c.shards), func(_, i int) error {
			if operator := c.shards[i].operator.(spiller); operator.spillable() > 0 {
				return operator.spill()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// outOfMemory returns the error that names the operator with the most state.
func (f *Flow) outOfMemory() error {
	largest := slices.MaxFunc(f.vertices, func(a, b *vertex) int { return cmp.Compare(a.stateSize(), b.stateSize()) })
	name, details := planner.Describe(largest.node)
	err := sqlerr.New(sqlerr.OutOfMemory, "the query has outgrown the memory limit of %s: %s holds %s",
		sizeText(f.MemoryLimit), name, sizeText(largest.stateSize()))
	err.Detail = fmt.Sprintf("The operator is %q.", strings.TrimSpace(name+" "+strings.Join(details, "; ")))
	if state := largest.node.State; state != "" {
		err.Detail += " It keeps " + state + "."
	}
	if f.isContinuous {
		return err.WithHint("A continuous query cannot spill to disk. Bound its state with a window, a time bound or a view's state_ttl, or raise --memory-limit.")
	}
	return err.WithHint("%s cannot spill to disk. Give it fewer rows or columns, or raise --memory-limit.", unspillable(largest.shards, name))
}

// unspillable says which part of an operator's state must be in memory.
func unspillable(shards []*shard, name string) string {
	for _, s := range shards {
		switch s.operator.(type) {
		case *spillingGroups:
			return "The state of one group"
		case *spillingAnalytic:
			return "One partition of a window function"
		case *recursion:
			return "A recursive query"
		}
	}
	return "This " + name
}

func sizeText(bytes int64) string {
	if bytes < 10<<20 {
		return fmt.Sprintf("%d kB", (bytes+1023)>>10)
	}
	return fmt.Sprintf("%d MB", (bytes+1<<20-1)>>20)
}

// share returns a part of the memory limit. Steps are kept in bounds also where there is none.
func (f *Flow) share(divisor int) int {
	const ample = 16 << 30
	return int(cmp.Or(f.MemoryLimit, ample) / int64(divisor))
}

// stepBatches returns how many batches an operator or a source should give in a step: fewer if rows are wide.
func (f *Flow) stepBatches() int {
	const untilKnown = 1024
	if f.isContinuous {
		return batchesPerStep
	}
	return max(min(f.share(stepShare)/cmp.Or(f.rowBytes, untilKnown)/f.BatchSize, batchesPerStep), 1)
}

// noteWidth learns from a sample of a shard's mail how wide the query's rows get.
func (f *Flow) noteWidth(mail []parcel) {
	const sample = 32
	if len(mail) > 0 && !f.isContinuous && mail[0].Rows >= min(sample, f.BatchSize) {
		rows := min(mail[0].Rows, sample)
		f.rowBytes = max(f.rowBytes, bytesOf(mail[0].Slice(0, rows))/rows, 1)
	}
}

// allowance is what is left of the rows and bytes that a shard may read back or give in a step.
type allowance struct{ rows, bytes int }

func (a *allowance) isLeft() bool { return a.rows > 0 && a.bytes > 0 }

func (a *allowance) spend(batch *vector.Batch) *vector.Batch {
	a.rows, a.bytes = a.rows-batch.Rows, a.bytes-bytesOf(batch)
	return batch
}

// bytesOf returns the size of a batch's own values. Vector.Size counts all of any buffer that they share with others.
func bytesOf(batch *vector.Batch) (bytes int) {
	for _, column := range batch.Columns {
		bytes += columnBytes(column)
	}
	return bytes
}

func columnBytes(v *vector.Vector) (bytes int) {
	const viewBytes, spanBytes = 16, 8
	switch v.Type().Layout() {
	case vector.Views:
		views := vector.Values[vector.View](v)
		for i := range views {
			if length := views[i].Len(); length > vector.MaxInline {
				bytes += length
			}
		}
		return bytes + viewBytes*len(views)
	case vector.Spans:
		elements := 0
		for _, span := range vector.Values[vector.Span](v) {
			elements += int(span.Len)
		}
		return spanBytes*v.Len() + elements*(v.Child(0).Size()/max(v.Child(0).Len(), 1))
	case vector.Records:
		for i := range v.Type().Fields {
			bytes += columnBytes(v.Child(i))
		}
		return bytes
	}
	return v.Size()
}

// release frees what a vertex has once it has no more to do.
func (f *Flow) release(v *vertex) {
	if v.inbox != nil {
		v.inbox.rows, v.inbox.partials = nil, nil
	}
	if f.holdsCopy(v) {
		return
	}
	if v.shards != nil && !f.isContinuous {
		// A join's transforms share its index.
		v.passes, v.wants, v.newTransform = nil, nil, nil
		for _, l := range f.lanes {
			if l != nil {
				l.transforms[v.index] = nil
			}
		}
		v.disk.close()
	}
	v.shards = nil
}
