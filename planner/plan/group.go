package plan

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/aggregate"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
	"github.com/flowsql/flowsql/window"
)

// GroupByKey aggregates the rows of each key and window. Without keys it gives one row, even of no input.
type GroupByKey struct {
	Keys       []expr.Assignment
	Aggregates []Aggregate

	// Gap, if it is not zero, splits each key's rows into sessions by EventTime.
	Gap     int64
	Session WindowColumns
	// WindowEnd, if it is in use, is the key that holds the end of a fixed window.
	WindowEnd expr.Column
	EventTime *expr.Expr

	Strategy window.Strategy
	// Mark lets the watermark move between the rows of a step, where Strategy.OrderMatters.
	Mark *expr.Expr
	// PaneTiming and PaneIndex, if they are in use, describe each pane.
	PaneTiming, PaneIndex expr.Column
	// Watermarked lets the input's watermark complete windows. Otherwise only its end does.
	Watermarked bool
	// Serial keeps all keys on one worker, because the order of their panes is promised.
	Serial bool
	// Lifted has each worker combine its rows before the shuffle.
	Lifted bool
	// Spread, if its Count is given, has each row stand for several overlapping windows.
	Spread Spread
	// Holds makes the operator a buffer. All columns are keys, and a pane gives the
	// net additions or withdrawals of its row since the last one.
	Holds bool
}

// Spread lets a row of a hop be combined once, in its slice, and only the partial aggregates be repeated for each window.
type Spread struct {
	Count *expr.Expr // The row's windows. Its keys are those of the first.
	Step  int64      // What each further window adds to some of the keys.
	Keys  []int
}

func (g *GroupByKey) output([]*Node) []expr.Column {
	columns := append(expr.Assigned(g.Keys), g.Session.List()...)
	for _, a := range g.Aggregates {
		columns = append(columns, a.Column)
	}
	return withOptional(columns, g.PaneTiming, g.PaneIndex)
}

func (g *GroupByKey) expressions(visit Visitor) {
	for i := range g.Keys {
		visit(0, &g.Keys[i].Expr)
	}
	for i := range g.Aggregates {
		g.Aggregates[i].expressions(visit)
	}
	visit(0, &g.EventTime)
	visit(0, &g.Mark)
	visit(0, &g.Spread.Count)
}

// IsDistinct reports whether the result has nothing but the keys.
func (g *GroupByKey) IsDistinct() bool {
	return len(g.Aggregates) == 0 && g.Gap == 0 && g.PaneTiming.ID == 0 && g.PaneIndex.ID == 0
}

// IsWindowed reports whether the groups lie in windows other than the global one.
func (g *GroupByKey) IsWindowed() bool { return g.Gap != 0 || g.WindowEnd.ID != 0 }

// IsScalar reports whether the aggregation always has exactly one row.
func (g *GroupByKey) IsScalar() bool { return len(g.Keys) == 0 && g.Gap == 0 && !g.Holds }

// Aggregate is one call of an aggregate function.
type Aggregate struct {
	Column   expr.Column
	Name     string
	Args     []*expr.Expr // For WITHIN GROUP, the sort keys follow the direct arguments.
	Distinct bool
	OrderBy  []SortKey
	Orders   []vector.Order // Those of WITHIN GROUP.
	Filter   *expr.Expr
}

func (a *Aggregate) expressions(visit Visitor) {
	visitAll(visit, 0, a.Args)
	visitKeys(visit, a.OrderBy)
	visit(0, &a.Filter)
}

// Operands returns what the call's accumulator takes, in order.
func (a *Aggregate) Operands() []*expr.Expr {
	var operands []*expr.Expr
	a.expressions(func(_ int, e **expr.Expr) {
		if *e != nil {
			operands = append(operands, *e)
		}
	})
	return operands
}

// Resolve returns the function that is called.
func (a *Aggregate) Resolve() *function.Call { return Resolve(a.Name, a.Args) }

// NewAccumulator returns the state of no groups.
func (a *Aggregate) NewAccumulator(ctx *function.Context, retracts bool) function.Accumulator {
	options := function.AccumulatorOptions{
		Context: ctx, Retracts: retracts, Distinct: a.Distinct, Orders: a.Orders, Filter: a.Filter != nil,
	}
	for _, key := range a.OrderBy {
		options.OrderBy, options.Orders = append(options.OrderBy, key.Expr.Type), append(options.Orders, key.Order)
	}
	return aggregate.New(a.Resolve(), options)
}

// NewAccumulators returns one for each aggregate. They must all be given the same rows, in turn.
func (g *GroupByKey) NewAccumulators(ctx *function.Context, retracts bool) []function.Accumulator {
	accumulators := make([]function.Accumulator, len(g.Aggregates))
	for i, a := range g.Aggregates {
		if accumulators[i] != nil {
			continue
		}
		var sharers []int
		for j, other := range g.Aggregates {
			if accumulators[j] == nil && a.NeedsOnlyValues() && other.NeedsOnlyValues() && slices.EqualFunc(a.Args, other.Args, (*expr.Expr).Equal) {
				sharers = append(sharers, j)
			}
		}
		sharers = sharers[:min(len(sharers), aggregate.MaxSharers)]
		// With filters on all of them, the set would have values that none wants.
		if retracts || len(sharers) < 2 || !slices.ContainsFunc(sharers, func(j int) bool { return g.Aggregates[j].Filter == nil }) {
			accumulators[i] = a.NewAccumulator(ctx, retracts)
			continue
		}
		values := aggregate.NewSharedValues(expr.TypesOf(a.Args))
		for _, j := range sharers {
			accumulators[j] = values.NewAccumulator(g.Aggregates[j].Resolve(), ctx, g.Aggregates[j].Filter != nil)
		}
	}
	return accumulators
}

// NeedsOnlyValues reports whether the result depends only on the set of values, and not on their order.
func (a *Aggregate) NeedsOnlyValues() bool {
	return a.Distinct && len(a.OrderBy) == 0 && !a.Resolve().OrderMatters
}

// NewAggregate returns a call that is known to be valid, into a fresh column.
func NewAggregate(columns *Columns, name string, args ...*expr.Expr) Aggregate {
	call := Resolve(name, args)
	a := Aggregate{Column: columns.New(name, call.Result), Name: name}
	for i, arg := range args {
		a.Args = append(a.Args, expr.Cast(arg, call.Args[i]))
	}
	return a
}

// Resolve returns a call that the binder has already resolved once.
func Resolve(name string, args []*expr.Expr) *function.Call {
	call, err := library.Registry().Resolve(name, expr.TypesOf(args))
	if err != nil {
		panic(err)
	}
	return call
}

// Distinct groups input by the values, and returns the columns that then hold them.
func Distinct(columns *Columns, input *Node, values []expr.Column) (*Node, []expr.Column) {
	group := &GroupByKey{}
	for _, value := range values {
		group.Keys = append(group.Keys, columns.Assign(value.Name, value.Ref()))
	}
	if len(values) == 0 {
		return New(&Limit{Count: 1}, Narrow(input, nil)), nil
	}
	return New(group, input), expr.Assigned(group.Keys)
}

// SameCall reports whether two aggregates always have the same value.
func (a *Aggregate) SameCall(other Aggregate) bool {
	return a.Name == other.Name && a.Distinct == other.Distinct && a.Filter.Equal(other.Filter) &&
		slices.EqualFunc(a.Args, other.Args, (*expr.Expr).Equal) &&
		slices.EqualFunc(a.OrderBy, other.OrderBy, SortKey.Equal) && slices.Equal(a.Orders, other.Orders)
}
