package aggregate

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// collector is an accumulator that keeps its rows, and computes from all of a group's at once.
type collector struct {
	*bag
	strict int   // The leading arguments in which a NULL leaves the row out.
	keys   []int // The columns to sort by, if any.
	orders []vector.Order
	finish rowsFinisher
}

// rowsFinisher returns a result for each span of the rows.
type rowsFinisher func(columns []*vector.Vector, spans []vector.Span) (*vector.Vector, error)

func (c *collector) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	groups, args, weights = dropNulls(c.strict, groups, args, weights)
	return put(c.bag, groups, args, weights)
}

func (c *collector) Result(groups []uint32) (*vector.Vector, error) {
	entries, spans := c.present(groups)
	if len(c.keys) > 0 {
		entries = sortSpans(c.rows().Select(c.keys), c.orders, entries, spans)
	}
	return c.finish(c.rows().Take(entries).Columns, spans)
}

// sortSpans returns the entries with each span of them in the order of their keys.
func sortSpans(keys *vector.Batch, orders []vector.Order, entries []uint32, spans []vector.Span) []uint32 {
	owners, _ := unnest(vector.Sequence(0, len(spans)), spans)
	columns := append([]*vector.Vector{groupColumn(owners)}, keys.Take(entries).Columns...)
	return vector.Gather(entries, vector.Sort(columns, append([]vector.Order{{}}, orders...), len(entries)))
}

// Recomputing returns the accumulator of an aggregate that cannot itself withdraw a row.
// It keeps the rows, and shows a group's to a plain accumulator for each result.
func Recomputing(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
	return newOrdered(call, options)
}

// newOrdered sorts each group's rows, and then shows them to a plain accumulator.
// As in PostgreSQL, DISTINCT also sorts by the arguments.
func newOrdered(call *function.Call, options function.AccumulatorOptions) *collector {
	types := slices.Concat(call.Args, options.OrderBy)
	c := &collector{bag: bagOfRows(types, options.Retracts), orders: make([]vector.Order, len(options.OrderBy))}
	copy(c.orders, options.Orders)
	for i := range options.OrderBy {
		c.keys = append(c.keys, len(call.Args)+i)
	}
	if options.Distinct {
		c.bag = bagOfValues(types, options.Retracts)
		for i := range call.Args {
			c.keys, c.orders = append(c.keys, i), append(c.orders, vector.Order{})
		}
	}
	c.finish = func(columns []*vector.Vector, spans []vector.Span) (*vector.Vector, error) {
		plain := call.NewAccumulator(function.AccumulatorOptions{Context: options.Context})
		groups := vector.Sequence(0, len(spans))
		owners, _ := unnest(groups, spans)
		plain.Grow(len(groups))
		if err := plain.Add(owners, columns[:len(call.Args)], nil); err != nil {
			return nil, err
		}
		return plain.Result(groups)
	}
	return c
}
