package aggregate

import (
	"math"
	"math/bits"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

var numericType = vector.Numeric.Type()

// summary tells sum from avg, which keep the same state.
type summary bool

const (
	total summary = false
	mean  summary = true
)

func sumFunctions() []function.Function {
	return []function.Function{
		define("sum", "Adds up the values.",
			unary(vector.Int2, vector.Int8, smallSums[int16](total)),
			unary(vector.Int4, vector.Int8, smallSums[int32](total)),
			unary(vector.Int8, vector.Numeric, total.numerics),
			unary(vector.Numeric, vector.Numeric, total.numerics, staysNarrow),
			unary(vector.Float4, vector.Float4, floatSums[float32, float32](total)),
			unary(vector.Float8, vector.Float8, floatSums[float64, float64](total)),
			unary(vector.Interval, vector.Interval, total.intervals)),
		define("avg", "Returns the arithmetic mean of the values.",
			unary(vector.Int2, vector.Numeric, smallSums[int16](mean)),
			unary(vector.Int4, vector.Numeric, smallSums[int32](mean)),
			unary(vector.Int8, vector.Numeric, mean.numerics),
			unary(vector.Numeric, vector.Numeric, mean.numerics, staysNarrow),
			unary(vector.Float4, vector.Float8, floatSums[float32, float64](mean)),
			unary(vector.Float8, vector.Float8, floatSums[float64, float64](mean)),
			unary(vector.Interval, vector.Interval, mean.intervals)),
	}
}

// ofDecimal returns the result for count values with the given sum.
func (s summary) ofDecimal(sum decimal.Decimal, count int64) (decimal.Decimal, bool, error) {
	if s == total || count <= 0 {
		return sum, count > 0, nil
	}
	average, err := decimal.Div(sum, decimal.FromInt64(count, 0))
	return average, true, err
}

// smallSum adds up integers of at most 32 bits.
type smallSum struct{ sum, count int64 }

func smallSums[T int16 | int32](s summary) maker {
	finish := eachCell(vector.Int8.Type(), func(c *smallSum) (int64, bool, error) { return c.sum, c.count > 0, nil })
	if s == mean {
		finish = eachCell(numericType, func(c *smallSum) (decimal.Decimal, bool, error) {
			return s.ofDecimal(decimal.FromInt64(c.sum, 0), c.count)
		})
	}
	return func(*function.Call, function.AccumulatorOptions) function.Accumulator {
		return &cells[smallSum]{add: addSmall[T], combine: (*smallSum).combine, finish: finish}
	}
}

func addSmall[T int16 | int32](cells []smallSum, groups []uint32, args []*vector.Vector, weights []int8) error {
	values := vector.Values[T](args[0])[:len(groups)]
	for i, group := range groups {
		c, weight := &cells[group], weightOf(weights, i)
		c.sum += weight * int64(values[i])
		c.count += weight
	}
	return nil
}

func (c *smallSum) combine(from *smallSum) error {
	c.sum += from.sum
	c.count += from.count
	return nil
}

// longSum adds up 64-bit integers in 128 bits, which no number of rows can overflow.
type longSum struct {
	lo        uint64
	hi, count int64
}

func (c *longSum) add(lo uint64, hi, count int64) {
	lo, carry := bits.Add64(c.lo, lo, 0)
	c.lo, c.hi, c.count = lo, c.hi+hi+int64(carry), c.count+count
}

func (c *longSum) combine(from *longSum) error {
	c.add(from.lo, from.hi, from.count)
	return nil
}

func addLong(cells []longSum, groups []uint32, args []*vector.Vector, weights []int8) error {
	values := vector.Values[int64](args[0])[:len(groups)]
	if weights == nil {
		for i, group := range groups {
			cells[group].add(uint64(values[i]), values[i]>>63, 1)
		}
		return nil
	}
	for i, group := range groups {
		hi, lo := decimal.MulInt64(values[i], int64(weights[i]), 0).Coefficient()
		cells[group].add(lo, hi, int64(weights[i]))
	}
	return nil
}

// decimalSum adds up numerics of any scale, over appends.
type decimalSum struct {
	sum   decimal.Decimal
	count int64
}

func (c *decimalSum) combine(from *decimalSum) (err error) {
	c.count += from.count
	c.sum, err = decimal.Add(c.sum, from.sum)
	return err
}

func addDecimals(cells []decimalSum, groups []uint32, args []*vector.Vector, _ []int8) (err error) {
	values := vector.Values[decimal.Decimal](args[0])[:len(groups)]
	for i, group := range groups {
		c := &cells[group]
		c.count++
		if !c.sum.TryAdd(values[i]) {
			if c.sum, err = decimal.Add(c.sum, values[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s summary) numerics(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
	switch arg := call.Args[0]; {
	case arg.Layout() == vector.Int64s:
		scale := int(arg.Scale)
		return &cells[longSum]{add: addLong, combine: (*longSum).combine,
			finish: eachCell(numericType, func(c *longSum) (decimal.Decimal, bool, error) {
				sum, err := decimal.FromInt128(c.hi, c.lo, scale)
				if err != nil {
					return sum, false, err
				}
				return s.ofDecimal(sum, c.count)
			})}
	case options.Retracts:
		return newExactDecimals(false, s.ofTerms)
	}
	return &cells[decimalSum]{add: addDecimals, combine: (*decimalSum).combine,
		finish: eachCell(numericType, func(c *decimalSum) (decimal.Decimal, bool, error) {
			return s.ofDecimal(c.sum, c.count)
		})}
}

var errIntervalRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")

// intervalSum adds up each field of intervals on its own.
type intervalSum struct {
	months, days int64
	micros       longSum
}

func addIntervals(cells []intervalSum, groups []uint32, args []*vector.Vector, weights []int8) error {
	values := vector.Values[datetime.Interval](args[0])
	for i, group := range groups {
		c, weight := &cells[group], weightOf(weights, i)
		c.months += weight * int64(values[i].Months)
		c.days += weight * int64(values[i].Days)
		hi, lo := decimal.MulInt64(values[i].Micros, weight, 0).Coefficient()
		c.micros.add(lo, hi, weight)
	}
	return nil
}

func (c *intervalSum) combine(from *intervalSum) error {
	c.months += from.months
	c.days += from.days
	return c.micros.combine(&from.micros)
}

func (s summary) intervals(call *function.Call, _ function.AccumulatorOptions) function.Accumulator {
	return &cells[intervalSum]{add: addIntervals, combine: (*intervalSum).combine,
		finish: eachCell(call.Result, s.ofIntervals)}
}

func (s summary) ofIntervals(c *intervalSum) (datetime.Interval, bool, error) {
	sum := datetime.Interval{Months: int32(c.months), Days: int32(c.days), Micros: int64(c.micros.lo)}
	if int64(sum.Months) != c.months || int64(sum.Days) != c.days || sum.Micros>>63 != c.micros.hi {
		return sum, false, errIntervalRange
	}
	if s == total || c.micros.count <= 0 {
		return sum, c.micros.count > 0, nil
	}
	average, err := sum.Div(float64(c.micros.count))
	return average, true, err
}

type float interface{ float32 | float64 }

func isFinite[T float](x T) bool { return math.Abs(float64(x)) <= math.MaxFloat64 }

// floatSum adds up floats in the order in which they come, over appends.
type floatSum struct {
	sum   float64
	count int64
}

// floatSums adds up values of type T with the precision of R.
func floatSums[T, R float](s summary) maker {
	result := func(sum float64, count int64) (R, bool, error) {
		if s == mean {
			sum /= float64(count)
		}
		if isFinite(sum) && !isFinite(R(sum)) {
			return 0, false, function.ErrFloatOverflow
		}
		return R(sum), count > 0, nil
	}
	return func(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
		if options.Retracts {
			return newExactFloatSums[T](call.Result, result)
		}
		return &cells[floatSum]{add: addFloats[T, R], combine: combineFloats[R],
			finish: eachCell(call.Result, func(c *floatSum) (R, bool, error) { return result(c.sum, c.count) })}
	}
}

func addFloats[T, R float](cells []floatSum, groups []uint32, args []*vector.Vector, _ []int8) error {
	values := vector.Values[T](args[0])[:len(groups)]
	for i, group := range groups {
		c := &cells[group]
		sum := R(c.sum) + R(values[i])
		if !isFinite(sum) && isFinite(c.sum) && isFinite(values[i]) {
			return function.ErrFloatOverflow
		}
		c.sum, c.count = float64(sum), c.count+1
	}
	return nil
}

func combineFloats[R float](into, from *floatSum) error {
	sum := R(into.sum) + R(from.sum)
	if !isFinite(sum) && isFinite(into.sum) && isFinite(from.sum) {
		return function.ErrFloatOverflow
	}
	into.sum, into.count = float64(sum), into.count+from.count
	return nil
}
