package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
)

func (f *Flow) newSort(op *plan.Sort, v *vertex) operator {
	if f.isContinuous {
		return newSorter(op, v.node.Input())
	}
	keys, orders := sortColumns(v.node.Input(), op.Keys)
	return spillingSorter{f.newExternalSort(v, keys, orders)}
}

// sorter is Sort in a continuous query. Rows with equal keys stay in the order in which they came.
type sorter struct {
	rows     *vector.BatchBuilder
	types    []vector.Type
	keys     []int
	orders   []vector.Order
	eachStep bool
}

func newSorter(op *plan.Sort, input *plan.Node) *sorter {
	s := &sorter{types: typesOf(input), eachStep: op.EachStep}
	s.keys, s.orders = sortColumns(input, op.Keys)
	s.rows = vector.NewBatchBuilder(s.types)
	return s
}

func (o *sorter) step(s *step) error {
	for _, p := range s.mail {
		o.rows.Append(p.Batch)
	}
	if o.rows.Len() == 0 || !s.ended && !o.eachStep {
		return nil
	}
	all := o.rows.Batch()
	for rows := range slices.Chunk(vector.Sort(vector.Gather(all.Columns, o.keys), o.orders, all.Rows), s.batchSize) {
		s.emit(all.Take(rows))
	}
	o.rows = vector.NewBatchBuilder(o.types)
	return nil
}

func (o *sorter) size() int { return o.rows.Size() }

// limiter is Limit. It counts the rows that are added, and passes on those that are withdrawn meanwhile.
type limiter struct{ skip, left int64 }

func (l *limiter) step(s *step) error {
	for _, p := range s.mail {
		from := int(min(l.skip, int64(p.Rows)))
		to := from
		for l.skip -= int64(from); to < p.Rows && l.left > 0; to++ {
			l.left -= int64(max(p.Weight(to), 0))
		}
		s.emit(p.Slice(from, to))
	}
	s.isDone = l.left == 0
	return nil
}

func (*limiter) size() int { return 0 }

// writer is Write. What it emits is the step's result.
type writer struct{ columns []int }

func (w *writer) step(s *step) error {
	for _, p := range s.mail {
		s.out = append(s.out, p.Select(w.columns))
	}
	return nil
}

func (*writer) size() int { return 0 }
