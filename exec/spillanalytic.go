package exec

import (
	"slices"
	"sort"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
)

// sortedPartitions is an external sort by partition and then by keys, which gives its result in whole partitions.
type sortedPartitions struct {
	*externalSort
	partition []int
	open      *vector.BatchBuilder // Merged rows whose partition may go on.
	isDrained bool
}

func (f *Flow) newSortedPartitions(v *vertex, partition []int, keys []plan.SortKey) *sortedPartitions {
	columns, orders := sortColumns(v.node.Input(), keys)
	rows := f.newExternalSort(v, slices.Concat(partition, columns), slices.Concat(make([]vector.Order, len(partition)), orders))
	return &sortedPartitions{externalSort: rows, partition: partition, open: vector.NewBatchBuilder(rows.types)}
}

// nextPartitions merges until the allowance is spent, and returns the partitions that are then complete, which may be none.
func (p *sortedPartitions) nextPartitions(left *allowance) (*vector.Batch, error) {
	if err := p.finish(); err != nil {
		return nil, err
	}
	if p.merger == nil {
		p.isDrained = true
		return p.all.Take(p.unsent), nil
	}
	for left.isLeft() && !p.isDrained {
		batch, err := p.next()
		if err != nil {
			return nil, err
		}
		if p.isDrained = batch == nil; batch != nil {
			p.open.Append(left.spend(batch))
		}
	}
	all := p.open.Batch()
	complete := all.Rows
	if keys := vector.Gather(all.Columns, p.partition); !p.isDrained {
		compare := vector.CompareRows(keys, keys, nil)
		complete = sort.Search(all.Rows, func(row int) bool { return compare(row, all.Rows-1) == 0 })
	}
	if complete > 0 {
		p.open = vector.NewBatchBuilder(p.types)
		p.open.Append(all.Slice(complete, all.Rows))
	}
	return all.Slice(0, complete), nil
}

func (p *sortedPartitions) size() int { return p.externalSort.size() + p.open.Size() }

// outflow is a result that has been made, and is given a step's worth at a time.
type outflow []*vector.Batch

func (o *outflow) give(s *step, left *allowance) {
	for len(*o) > 0 && left.isLeft() {
		s.emit(left.spend((*o)[0]))
		(*o)[0], *o = nil, (*o)[1:]
	}
}

// spillingAnalytic is Analytic in a batch query. Each partition must fit in memory.
type spillingAnalytic struct {
	*sortedPartitions
	calls  *windowCalls
	result outflow
}

func (a *spillingAnalytic) step(s *step) error {
	a.add(s.mail)
	if s.isBusy = s.ended; !s.ended || a.awaitsCheck(a) {
		return nil
	}
	if len(a.result) == 0 && !a.isDrained {
		sorted, err := a.nextPartitions(a.allowance())
		if err != nil {
			return err
		}
		if sorted.Rows > 0 {
			results, err := a.calls.evaluate(sorted, runStarts(sorted.Select(a.partition)))
			if err != nil {
				return err
			}
			a.result = appendSlices(nil, beside(sorted, results...), s.batchSize)
		}
	}
	a.result.give(s, a.allowance())
	s.isBusy = len(a.result) > 0 || !a.isDrained
	return nil
}

func (a *spillingAnalytic) spillable() int {
	const bytesPerResult = 24
	if len(a.partition) == 0 || a.isSorted {
		return 0
	}
	return a.externalSort.spillable() + bytesPerResult*len(a.calls.calls)*a.rows.Len()
}
