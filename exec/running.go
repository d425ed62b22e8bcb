package exec

import (
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// runningCalls spares a running total the rows before it:
//
//	f(first row .. r) = f(first row .. p) ⊕ f(p+1 .. r)
//
// where the left term is what the result already shows for row p. A nil one has no calls.
type runningCalls struct {
	programs map[int]*expr.Program // By call: ⊕, over those two columns.
}

func newRunningCalls(ctx *function.Context, op *plan.Analytic) *runningCalls {
	r := &runningCalls{programs: map[int]*expr.Program{}}
	for i, call := range op.Calls {
		if call.Continuation() == "" {
			continue
		}
		t := call.Column.Type
		terms := []expr.Column{{ID: 1, Type: t}, {ID: 2, Type: t}}
		both := expr.Cast(expr.MustCall(call.Continuation(), expr.Refs(terms)...), t)
		either := &expr.Expr{Op: expr.OpCoalesce, Type: t, Args: append([]*expr.Expr{both}, expr.Refs(terms)...)}
		program, err := expr.Compile(ctx, terms, nil, []*expr.Expr{either})
		if err != nil {
			panic(err)
		}
		r.programs[i] = program
	}
	if len(r.programs) == 0 {
		return nil
	}
	return r
}

// continueFrom completes the results of runs of rows, given where each starts and the slot of the row before it, or NoRow.
func (r *runningCalls) continueFrom(rows *orderedRows, results []*vector.Vector, starts, before []uint32) error {
	if r == nil {
		return nil
	}
	seeds, run := make([]uint32, results[0].Len()), 0
	for i := range seeds {
		if run+1 < len(starts) && uint32(i) == starts[run+1] {
			run++
		}
		seeds[i] = before[run]
	}
	for call, program := range r.programs {
		terms := []*vector.Vector{rows.extras.Borrow().Columns[call].TakeOrNull(seeds), results[call]}
		total, err := program.Run(&vector.Batch{Columns: terms, Rows: len(seeds)})
		if err != nil {
			return err
		}
		results[call] = total.Columns[0]
	}
	return nil
}
