package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// partialsPort is where a GroupByKey gets what combiners have made: the keys, and then a record of each aggregate's state.
const partialsPort = 1

func (f *Flow) addGroupByKey(v *vertex, op *plan.GroupByKey) {
	input := v.node.Input()
	keys := make([]*expr.Expr, len(op.Keys))
	for i, key := range op.Keys {
		keys[i] = key.Expr
	}
	// Without windows or triggers, a group needs no state but its aggregates.
	isPlain := op.Strategy.Trigger.IsOnTime() && !op.IsWindowed() && !input.Retracts && !op.Holds && op.PaneTiming.ID == 0 && op.PaneIndex.ID == 0
	f.shardBy(v, func() operator {
		if isPlain && !f.isContinuous {
			return f.newSpillingGroups(v, op)
		}
		if isPlain {
			return &groupAtEnd{newGroups(f.Context, op, input)}
		}
		return f.newGroupByKey(op, v.node)
	}, keys)
	if v.keys, v.usesHashes = append(v.keys, firstColumns(len(keys))), !op.IsScalar(); op.Lifted {
		v.newCombiner = func() *combiner { return f.newCombiner(op, input) }
	}
	f.watchesClock = f.watchesClock || op.Strategy.Trigger.Has(window.Period, window.Delay)
}

// groups is keys with their aggregates, in columns by group id.
type groups struct {
	op           *plan.GroupByKey
	table        *vector.KeyTable
	keyColumns   []int
	accumulators []function.Accumulator
	operands     [][]int // For each aggregate, its columns in the input.
	zeros        []uint32
	changed      *changedIDs
}

func newGroups(ctx *function.Context, op *plan.GroupByKey, input *plan.Node) *groups {
	g := &groups{op: op, accumulators: op.NewAccumulators(ctx, input.Retracts)}
	for _, key := range op.Keys {
		g.keyColumns = append(g.keyColumns, position(input, key.Expr))
	}
	if types := expr.ColumnTypes(expr.Assigned(op.Keys)); op.Holds {
		g.table = vector.NewRowTable(types)
	} else {
		g.table = vector.NewKeyTable(types)
	}
	for _, a := range op.Aggregates {
		g.operands = append(g.operands, positions(input, a.Operands()))
	}
	if op.IsScalar() {
		g.table.Insert(nil, []uint64{0})
		g.grow(1)
	}
	return g
}

// identify returns the id of each row's key, and the rows that brought a new one.
func (g *groups) identify(p parcel) (ids, created []uint32) {
	if g.op.IsScalar() {
		g.zeros = grown(g.zeros, p.Rows, 0)
		return g.zeros[:p.Rows], nil
	}
	keys := g.keysOf(p)
	if p.hashes == nil {
		p.hashes = vector.Hash(keys, p.Rows)
	}
	return g.table.Insert(keys, p.hashes)
}

func (g *groups) keysOf(p parcel) []*vector.Vector {
	if p.port == partialsPort {
		return p.Columns[:len(g.keyColumns)]
	}
	return vector.Gather(p.Columns, g.keyColumns)
}

func (g *groups) grow(n int) {
	for _, a := range g.accumulators {
		a.Grow(n)
	}
}

// accumulate adds rows, or merges partials, into the groups.
func (g *groups) accumulate(ids []uint32, in *vector.Batch, port int) error {
	g.changed.mark(ids...)
	state := in.Columns[min(len(g.keyColumns), len(in.Columns)):]
	for i, a := range g.accumulators {
		var err error
		if port == partialsPort {
			fields := state[i].Type().Fields
			columns := make([]*vector.Vector, len(fields))
			for j := range columns {
				columns[j] = state[i].Child(j)
			}
			err = a.Merge(ids, columns)
		} else {
			err = a.Add(ids, vector.Gather(in.Columns, g.operands[i]), in.Weights)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// add is identify and accumulate.
func (g *groups) add(p parcel) error {
	ids, _ := g.identify(p)
	g.grow(g.table.Limit())
	return g.accumulate(ids, p.Batch, p.port)
}

func (g *groups) results(ids []uint32) ([]*vector.Vector, error) {
	columns := make([]*vector.Vector, len(g.accumulators))
	for i, a := range g.accumulators {
		var err error
		if columns[i], err = a.Result(ids); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// partials returns groups as partialsPort takes them.
func (g *groups) partials(ids []uint32) *vector.Batch {
	batch := g.table.Keys().Take(ids)
	for _, a := range g.accumulators {
		state := a.State(ids)
		fields := make([]vector.Field, len(state))
		for i, column := range state {
			fields[i].Type = column.Type()
		}
		batch.Columns = append(batch.Columns, vector.OfRecords(vector.RecordOf(fields), len(ids), state, nil))
	}
	return batch
}

func (g *groups) reset(ids []uint32) {
	g.changed.mark(ids...)
	for _, a := range g.accumulators {
		a.Reset(ids)
	}
}

func (g *groups) size() int {
	bytes := g.table.Size()
	for _, a := range g.accumulators {
		bytes += a.Size()
	}
	return bytes
}

// groupAtEnd is GroupByKey in the global window, over rows that are only added.
type groupAtEnd struct{ *groups }

func (g *groupAtEnd) step(s *step) error {
	for _, p := range s.mail {
		if err := g.add(p); err != nil {
			return err
		}
	}
	if !s.ended {
		return nil
	}
	for ids := range slices.Chunk(g.table.IDs(), s.batchSize) {
		results, err := g.results(ids)
		if err != nil {
			return err
		}
		s.emit(beside(g.table.Keys().Take(ids), results...))
	}
	return nil
}
