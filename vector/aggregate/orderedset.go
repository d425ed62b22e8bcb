package aggregate

import (
	"math"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

func orderedSetFunctions() []function.Function {
	float, interval := function.Is(vector.Float8), function.Is(vector.Interval)
	floats, intervals := function.ArrayOf(vector.Float8), function.ArrayOf(vector.Interval)
	ofFloats, ofIntervals := percentiles(interpolate(betweenFloats)), percentiles(interpolate(betweenIntervals))
	discrete := percentiles(pickDiscrete)
	functions := []function.Function{
		define("percentile_cont", "Returns the value at a fraction of the way through the sorted values, "+
			"interpolating between neighbors.",
			overload(patterns(float, float), float, ofFloats, holistic),
			overload(patterns(float, interval), interval, ofIntervals, holistic),
			overload(patterns(floats, float), floats, ofFloats, holistic),
			overload(patterns(floats, interval), intervals, ofIntervals, holistic)),
		define("percentile_disc", "Returns the first of the sorted values whose position is at least a fraction of their count.",
			overload(patterns(float, function.AnyElement), function.AnyElement, discrete, holistic, sortable),
			overload(patterns(floats, function.AnyElement), function.AnyArray, discrete, holistic, sortable)),
		define("mode", "Returns the most frequent value, or the first in order of those that tie.",
			overload(patterns(function.AnyElement), function.AnyElement, withinGroup(pickModes), holistic, sortable)),
	}
	for i := range functions {
		functions[i].Class = function.OrderedSet
	}
	return functions
}

// withinGroup sorts by the last argument, and passes over the rows in which that is NULL.
func withinGroup(finish rowsFinisher) maker {
	return func(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
		types := slices.Clone(call.Args)
		slices.Reverse(types)
		c := &collector{
			bag: bagOfRows(types, options.Retracts), strict: 1,
			keys: []int{0}, orders: make([]vector.Order, 1), finish: finish,
		}
		copy(c.orders, options.Orders)
		return reversed{c}
	}
}

// reversed passes on its arguments with the last one first.
type reversed struct{ function.Accumulator }

func (r reversed) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	args = slices.Clone(args)
	slices.Reverse(args)
	return r.Accumulator.Add(groups, args, weights)
}

// requireOneFraction refuses a span of rows whose fractions differ, since no answer would be right for all.
func requireOneFraction(fractions *vector.Vector, spans []vector.Span) error {
	compare := vector.Compare(fractions, fractions, vector.Order{})
	for _, span := range spans {
		for row := span.Start + 1; row < span.Start+span.Len; row++ {
			if compare(int(span.Start), int(row)) != 0 {
				return sqlerr.New(sqlerr.GroupingError, "the fraction of a percentile must be the same in all rows of a group").
					WithHint("Use a constant, or group by the fraction.")
			}
		}
	}
	return nil
}

// quantile asks for the value at a fraction of the sorted rows. Without rows the answer is NULL.
type quantile struct {
	rows     vector.Span
	fraction float64
}

// quantiler answers quantiles of the values.
type quantiler func(values *vector.Vector, quantiles []quantile) (*vector.Vector, error)

func percentiles(answer quantiler) maker {
	return withinGroup(func(columns []*vector.Vector, spans []vector.Span) (*vector.Vector, error) {
		values, fractions := columns[0], columns[1]
		if err := requireOneFraction(fractions, spans); err != nil {
			return nil, err
		}
		isArray := fractions.Type().Kind == vector.Array
		var quantiles []quantile
		arrays, valid := make([]vector.Span, len(spans)), vector.AllValid(len(spans))
		for i, rows := range spans {
			arrays[i].Start = uint32(len(quantiles))
			switch {
			case isArray && (rows.Len == 0 || fractions.IsNull(int(rows.Start))):
				valid.SetNull(i)
			case isArray:
				array := vector.At[vector.Span](fractions, int(rows.Start))
				for k := range array.Len {
					quantiles = append(quantiles, quantileAt(rows, fractions.Child(0), array.Start+k))
				}
				arrays[i].Len = array.Len
			default:
				quantiles = append(quantiles, quantileAt(rows, fractions, rows.Start))
			}
		}
		for _, q := range quantiles {
			if err := checkFraction(q.fraction); err != nil {
				return nil, err
			}
		}
		answers, err := answer(values, quantiles)
		if err != nil || !isArray {
			return answers, err
		}
		return vector.OfArrays(arrays, answers, valid), nil
	})
}

func quantileAt(rows vector.Span, fractions *vector.Vector, i uint32) quantile {
	if rows.Len == 0 || fractions.IsNull(int(i)) {
		return quantile{}
	}
	return quantile{rows, vector.At[float64](fractions, int(i))}
}

func checkFraction(fraction float64) error {
	if fraction >= 0 && fraction <= 1 {
		return nil
	}
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %.6g is not between 0 and 1", fraction)
}

// discreteRank returns the position, from 1, of the first of count values that covers the fraction.
func discreteRank(fraction float64, count int64) int64 {
	return max(int64(math.Ceil(fraction*float64(count))), 1)
}

func pickDiscrete(values *vector.Vector, quantiles []quantile) (*vector.Vector, error) {
	rows := growLinks(nil, len(quantiles))
	for i, q := range quantiles {
		if q.rows.Len > 0 {
			rows[i] = q.rows.Start + uint32(discreteRank(q.fraction, int64(q.rows.Len))) - 1
		}
	}
	return values.TakeOrNull(rows), nil
}

func interpolate[T vector.Value](between func(a, b T, share float64) (T, error)) quantiler {
	return func(values *vector.Vector, quantiles []quantile) (*vector.Vector, error) {
		return tabulate(values.Type(), len(quantiles), func(i int) (value T, ok bool, err error) {
			q := quantiles[i]
			if q.rows.Len == 0 {
				return value, false, nil
			}
			whole, share := math.Modf(q.fraction * float64(q.rows.Len-1))
			neighbors := vector.Values[T](values)[int(q.rows.Start)+int(whole):]
			if share == 0 {
				return neighbors[0], true, nil
			}
			value, err = between(neighbors[0], neighbors[1], share)
			return value, true, err
		})
	}
}

func betweenFloats(a, b, share float64) (float64, error) { return a + float64(share*(b-a)), nil }

func betweenIntervals(a, b datetime.Interval, share float64) (datetime.Interval, error) {
	gap, err := b.Sub(a)
	if err == nil {
		gap, err = gap.Mul(share)
	}
	if err != nil {
		return gap, err
	}
	return gap.Add(a)
}

func pickModes(columns []*vector.Vector, spans []vector.Span) (*vector.Vector, error) {
	compare, modes := vector.Compare(columns[0], columns[0], vector.Order{}), growLinks(nil, len(spans))
	for i, span := range spans {
		run, longest := span.Start, uint32(0)
		for row := run; row < span.Start+span.Len; row++ {
			if compare(int(run), int(row)) != 0 {
				run = row
			}
			if row+1-run > longest {
				modes[i], longest = run, row+1-run
			}
		}
	}
	return columns[0].TakeOrNull(modes), nil
}
