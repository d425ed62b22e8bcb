package aggregate

import (
	"math"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

func approximateFunctions() []function.Function {
	return []function.Function{
		define("approx_count_distinct", "Estimates the number of distinct values, usually to within 1%. "+
			"It is exact up to 512 values, and when rows can be withdrawn.",
			overload(patterns(function.Any), function.Is(vector.Int8), newDistinctEstimate, sortable, staysNarrow)),
		define("approx_percentile", "Returns percentile_disc of the values at a fraction, to within 0.05% of the value.",
			overload(kinds(vector.Float8, vector.Float8), function.Is(vector.Float8), newHistogram)),
	}
}

func newDistinctEstimate(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
	if options.Retracts {
		return newDistinct(newCounter(), call.Args, true)
	}
	return newSketches()
}

// histogram counts values rounded to a few bits. Unlike a sketch that samples or clusters,
// it can have rows withdrawn, and gives one answer however the rows were split and ordered.
type histogram struct{ *bag }

// histogramBits are the bits of a float's fraction that are kept: 1,024 buckets for each power of two.
const histogramBits = 10

func newHistogram(call *function.Call, _ function.AccumulatorOptions) function.Accumulator {
	return histogram{newBag(valueCounts, call.Args)}
}

func (h histogram) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	const unit = 1 << (52 - histogramBits)
	groups, args, weights = dropNulls(1, groups, args, weights)
	column, buckets := vector.Make[float64](vector.Float8.Type(), len(groups))
	for i, x := range vector.Values[float64](args[0]) {
		if buckets[i] = math.Float64frombits((math.Float64bits(x) + unit/2) &^ (unit - 1)); !isFinite(buckets[i]) {
			buckets[i] = x
		}
	}
	return put(h.bag, groups, []*vector.Vector{column, args[1]}, weights)
}

func (h histogram) Result(groups []uint32) (*vector.Vector, error) {
	entries, spans := h.present(groups)
	rows := h.rows()
	entries = sortSpans(rows.Select([]int{0}), make([]vector.Order, 1), entries, spans)
	if err := requireOneFraction(rows.Columns[1].Take(entries), spans); err != nil {
		return nil, err
	}
	buckets, fractions := vector.Values[float64](rows.Columns[0]), vector.Values[float64](rows.Columns[1])
	return tabulate(vector.Float8.Type(), len(groups), func(i int) (float64, bool, error) {
		own := entries[spans[i].Start:][:spans[i].Len]
		if len(own) == 0 || rows.Columns[1].IsNull(int(own[0])) {
			return 0, false, nil
		}
		if err := checkFraction(fractions[own[0]]); err != nil {
			return 0, false, err
		}
		var count int64
		for _, entry := range own {
			count += h.counts[entry]
		}
		for rank := discreteRank(fractions[own[0]], count); rank > h.counts[own[0]]; own = own[1:] {
			rank -= h.counts[own[0]]
		}
		return buckets[own[0]], true, nil
	})
}
