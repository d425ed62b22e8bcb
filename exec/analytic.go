package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/analytic"
	"github.com/flowsql/flowsql/vector/function"
)

// windowCalls computes the calls of an Analytic over sorted rows.
type windowCalls struct {
	ctx    *function.Context
	op     *plan.Analytic
	calls  []windowCall
	keys   []int
	orders []vector.Order
}

// windowCall has the places of a call's operands in the input, or -1.
type windowCall struct {
	*function.Call
	args                                   []int
	filter, rangeKey, rangeStart, rangeEnd int
}

func (f *Flow) newAnalytic(op *plan.Analytic, v *vertex) operator {
	node, input := v.node, v.node.Input()
	w := &windowCalls{ctx: f.Context, op: op}
	w.keys, w.orders = sortColumns(input, op.Keys)
	for _, call := range op.Calls {
		w.calls = append(w.calls, windowCall{
			plan.Resolve(call.Name, call.Args), positions(input, call.Args),
			position(input, call.Filter), position(input, call.RangeKey), position(input, call.RangeStart), position(input, call.RangeEnd),
		})
	}
	if node.Retracts || op.InTimeOrder {
		return f.newLiveAnalytic(w, node)
	}
	if !f.isContinuous {
		return &spillingAnalytic{sortedPartitions: f.newSortedPartitions(v, positions(input, op.Partition), op.Keys), calls: w}
	}
	return &analyticAtEnd{windowCalls: w, rows: vector.NewBatchBuilder(typesOf(input)), partition: positions(input, op.Partition)}
}

// evaluate returns each call's values, given the first row of each partition.
func (w *windowCalls) evaluate(sorted *vector.Batch, partitionStarts []uint32) ([]*vector.Vector, error) {
	rows := analytic.Rows{Len: sorted.Rows, PartitionStarts: partitionStarts}
	if len(w.keys) > 0 {
		rows.PeerStarts = distinctIDs(append(runStarts(sorted.Select(w.keys)), partitionStarts...))
	}
	column := func(index int) *vector.Vector {
		if index < 0 {
			return nil
		}
		return sorted.Columns[index]
	}
	results := make([]*vector.Vector, len(w.calls))
	for i, call := range w.calls {
		var bounds *analytic.RangeBounds
		if call.rangeKey >= 0 {
			bounds = &analytic.RangeBounds{Key: column(call.rangeKey), Order: w.orders[0], Start: column(call.rangeStart), End: column(call.rangeEnd)}
		}
		var err error
		results[i], err = analytic.Evaluate(w.ctx, call.Call, w.op.Calls[i].Frame, rows, vector.Gather(sorted.Columns, call.args), column(call.filter), bounds)
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// runStarts returns the rows that differ from the one before, and the first.
func runStarts(batch *vector.Batch) []uint32 {
	starts, compare := []uint32{0}, vector.CompareRows(batch.Columns, batch.Columns, nil)
	for row := 1; row < batch.Rows; row++ {
		if compare(row-1, row) != 0 {
			starts = append(starts, uint32(row))
		}
	}
	return starts
}

// analyticAtEnd is Analytic over rows that are all there before any result is needed.
type analyticAtEnd struct {
	*windowCalls
	rows      *vector.BatchBuilder
	partition []int
}

func (a *analyticAtEnd) step(s *step) error {
	for _, p := range s.mail {
		a.rows.Append(p.Batch)
	}
	if !s.ended || a.rows.Len() == 0 {
		return nil
	}
	all := a.rows.Batch()
	orders := slices.Concat(make([]vector.Order, len(a.partition)), a.orders)
	sorted := all.Take(vector.Sort(vector.Gather(all.Columns, slices.Concat(a.partition, a.keys)), orders, all.Rows))
	results, err := a.evaluate(sorted, runStarts(sorted.Select(a.partition)))
	if err == nil {
		s.emit(beside(sorted, results...))
	}
	return err
}

func (a *analyticAtEnd) size() int { return a.rows.Size() }
