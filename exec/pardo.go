package exec

import (
	"iter"
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

func (f *Flow) newParDo(op *plan.ParDo, input *plan.Node) (transform, error) {
	program, err := expr.Compile(f.Context, input.Output(), op.Steps, expr.Refs(op.Columns))
	return f.tolerant(func(_ int, in *vector.Batch, emit emitter) error {
		out, err := program.Run(in)
		if err != nil {
			return err
		}
		return emit(out)
	}), err
}

func (f *Flow) addExpand(v *vertex, op *plan.Expand) {
	newExpand := func() transform { return f.tolerant(f.newExpand(op, v.node.Input())) }
	if input := v.node.Input(); input.Rows > 1 && !f.isPacedSeries(op) || !input.IsStatic() {
		v.newTransform = func() (transform, error) { return newExpand(), nil }
		return
	}
	// One row may make any number, as in FROM generate_series(1, 1e9), so they are made a step's worth at a time.
	g := &generator{expand: newExpand(), flow: f}
	v.setOperator(g)
	v.wants = func(int) bool { return f.isContinuous || !v.isBusy }
	f.closers = append(f.closers, g.close)
}

// isPacedSeries reports whether a batch query expands rows into series, whose length the rows' size does not bound.
func (f *Flow) isPacedSeries(op *plan.Expand) bool {
	return !f.isContinuous && slices.ContainsFunc(op.Calls, func(call plan.Expansion) bool { return call.Name == "generate_series" })
}

// generator runs a transform as a coroutine.
type generator struct {
	flow    *Flow
	expand  transform
	waiting []*vector.Batch
	next    func() (*vector.Batch, error, bool)
	stop    func()
}

func (g *generator) step(s *step) error {
	g.waiting = append(g.waiting, s.batchesOn(0)...)
	for len(s.out) < g.flow.stepBatches() && (g.next != nil || len(g.waiting) > 0) {
		if g.next == nil {
			g.next, g.stop = iter.Pull2(g.results(g.waiting[0]))
			g.waiting = g.waiting[1:]
		}
		batch, err, ok := g.next()
		if err != nil {
			return err
		}
		if s.emit(batch); !ok {
			g.close()
		}
	}
	s.isBusy = g.next != nil || len(g.waiting) > 0
	return nil
}

func (g *generator) results(in *vector.Batch) iter.Seq2[*vector.Batch, error] {
	return func(yield func(*vector.Batch, error) bool) {
		isWanted := true
		err := g.expand(0, in, func(out *vector.Batch) error {
			if isWanted = yield(out, nil); !isWanted {
				return errEnough
			}
			return nil
		})
		if isWanted && err != nil {
			yield(nil, err)
		}
	}
}

func (g *generator) close() {
	if g.stop != nil {
		g.stop()
	}
	g.next, g.stop = nil, nil
}

func (*generator) size() int { return 0 }

// expansion is one set-returning call.
type expansion struct {
	expander function.Expander
	args     []int
	types    []vector.Type
}

// run passes on the call's results, with the fields of a record as columns of their own.
func (e *expansion) run(ctx *function.Context, in *vector.Batch, emit func(rows []uint32, out *vector.Batch) error) error {
	return e.expander(ctx, vector.Gather(in.Columns, e.args), in.Rows, func(rows []uint32, out *vector.Batch) error {
		if first := out.Columns[0]; len(out.Columns) == 1 && first.Type().Kind == vector.Record && (len(e.types) != 1 || !first.Type().Equal(e.types[0])) {
			present := vector.Sequence(0, out.Rows)
			for i := range present {
				if first.IsNull(i) {
					present[i] = vector.NoRow
				}
			}
			out = &vector.Batch{Rows: out.Rows}
			for i := range e.types {
				out.Columns = append(out.Columns, first.Child(i).TakeOrNull(present))
			}
		}
		return emit(rows, out)
	})
}

func (f *Flow) newExpand(op *plan.Expand, input *plan.Node) transform {
	calls := make([]expansion, len(op.Calls))
	for i, call := range op.Calls {
		calls[i] = expansion{plan.Resolve(call.Name, call.Args).NewExpander(), positions(input, call.Args), expr.ColumnTypes(call.Columns)}
	}
	return func(_ int, in *vector.Batch, emit emitter) error {
		last, place := vector.NoRow, int64(0)
		extend := func(rows []uint32, results *vector.Batch) error {
			out := beside(in.Take(rows), results.Columns...)
			if op.Ordinality.ID != 0 {
				column, places := vector.Make[int64](op.Ordinality.Type, len(rows))
				for i, row := range rows {
					if place++; row != last {
						last, place = row, 1
					}
					places[i] = place
				}
				out = beside(out, column)
			}
			return emit(out)
		}
		if len(calls) == 1 {
			return calls[0].run(f.Context, in, extend)
		}
		return f.zip(calls, in, extend)
	}
}

// zip runs several calls in step, padding those that end first.
func (f *Flow) zip(calls []expansion, in *vector.Batch, emit func(rows []uint32, out *vector.Batch) error) error {
	results, counts, longest := make([]*vector.BatchBuilder, len(calls)), make([][]uint32, len(calls)), make([]uint32, in.Rows)
	for c := range calls {
		results[c], counts[c] = vector.NewBatchBuilder(calls[c].types), make([]uint32, in.Rows)
		err := calls[c].run(f.Context, in, func(rows []uint32, out *vector.Batch) error {
			for _, row := range rows {
				counts[c][row]++
				longest[row] = max(longest[row], counts[c][row])
			}
			results[c].Append(out)
			return f.checkCancelled()
		})
		if err != nil {
			return err
		}
	}
	var rows []uint32
	picks, next := make([][]uint32, len(calls)), make([]uint32, len(calls))
	for row, n := range longest {
		for i := range n {
			rows = append(rows, uint32(row))
			for c := range calls {
				if picks[c] = append(picks[c], vector.NoRow); i < counts[c][row] {
					picks[c][len(rows)-1], next[c] = next[c], next[c]+1
				}
			}
		}
	}
	out := &vector.Batch{Rows: len(rows)}
	for c, result := range results {
		for _, column := range result.Batch().Columns {
			out.Columns = append(out.Columns, column.TakeOrNull(picks[c]))
		}
	}
	return emit(rows, out)
}
