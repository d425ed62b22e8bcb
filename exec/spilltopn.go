package exec

import (
	"github.com/flowsql/flowsql/internal/treap"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
)

// spillingTopN is TopN with partitions in a batch query. To spill, it hands the best rows so far, and
// all that follow, to an external sort. At the end it chooses from a few partitions at a time.
type spillingTopN struct {
	*sortedPartitions
	op     *plan.TopN
	best   *topN // Nil once it has spilled.
	result outflow
}

func (f *Flow) newTopNOperator(op *plan.TopN, v *vertex) operator {
	if f.isContinuous || len(op.Partition) == 0 || op.Count == 0 {
		return f.newTopN(op, v.node)
	}
	rows := f.newSortedPartitions(v, positions(v.node.Input(), op.Partition), op.Keys)
	return &spillingTopN{sortedPartitions: rows, op: op, best: f.newTopN(op, v.node)}
}

func (t *spillingTopN) step(s *step) (err error) {
	if t.best == nil {
		t.add(s.mail)
	} else if len(s.mail) > 0 {
		t.isUnchecked, err = true, t.best.step(&step{mail: s.mail, progress: atStart, batchSize: s.batchSize})
	}
	if s.isBusy = s.ended; err != nil || !s.ended || t.awaitsCheck(t) {
		return err
	}
	if len(t.result) == 0 && !t.isDrained {
		if t.result, err = t.choose(s.batchSize); err != nil {
			return err
		}
	}
	t.result.give(s, t.allowance())
	s.isBusy = len(t.result) > 0 || !t.isDrained
	return nil
}

// choose returns the result for the next partitions.
func (t *spillingTopN) choose(batchSize int) (outflow, error) {
	best, last := t.best, &step{progress: atEnd, batchSize: batchSize}
	if t.isDrained = best != nil; best == nil {
		sorted, err := t.nextPartitions(t.allowance())
		if err != nil {
			return nil, err
		}
		for _, batch := range appendSlices(nil, sorted, batchSize) {
			last.mail = append(last.mail, parcel{Batch: batch})
		}
		if best = t.flow.newTopN(t.op, t.vertex.node); !t.op.Ties && int64(t.open.Len()) > best.keep {
			first := t.open.Batch().Slice(0, int(best.keep))
			t.open = vector.NewBatchBuilder(t.types)
			t.open.Append(first)
		}
	}
	err := best.step(last)
	return last.out, err
}

func (t *spillingTopN) size() int {
	if t.best != nil {
		return t.best.size()
	}
	return t.sortedPartitions.size()
}

func (t *spillingTopN) spillable() int {
	if t.best != nil && !t.isDrained {
		return t.best.size() + sortBytesPerRow*t.best.limit
	}
	return t.externalSort.spillable()
}

func (t *spillingTopN) spill() error {
	if t.best == nil {
		return t.externalSort.spill()
	}
	var slots []uint32
	for partition, root := range t.best.roots {
		if root == treap.None {
			continue
		}
		for slot := t.best.first(uint32(partition)); slot != treap.None; slot = t.best.forest.Next(slot) {
			slots = append(slots, slot)
		}
	}
	kept := t.best.take(slots)
	t.best = nil
	return t.writeRun(kept)
}
