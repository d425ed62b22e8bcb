package aggregate

import (
	"cmp"
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

func extremeFunctions() []function.Function {
	ascending, descending := vector.Order{}, vector.Order{Descending: true}
	ofAny := func(newPlain maker, traits ...trait) function.Overload {
		traits = append(traits, staysNarrow, returnsArg(0))
		return overload(patterns(function.AnyElement), function.AnyElement, newPlain, traits...)
	}
	ofPair := func(order vector.Order) function.Overload {
		return overload(patterns(function.AnyElement, function.Any), function.AnyElement,
			valueAtExtreme(order), sortable, staysNarrow, returnsArg(0))
	}
	return []function.Function{
		define("min", "Returns the least value.", ofAny(extreme(ascending), sortable, varcharAsText)),
		define("max", "Returns the greatest value.", ofAny(extreme(descending), sortable, varcharAsText)),
		alias(define("arg_min", "Returns the first argument of the row in which the second is least, "+
			"among rows where neither is NULL.", ofPair(ascending)), "min_by"),
		alias(define("arg_max", "Returns the first argument of the row in which the second is greatest, "+
			"among rows where neither is NULL.", ofPair(descending)), "max_by"),
		define("any_value", "Returns one of the values that are not NULL.", ofAny(anyValue, orderMatters)),
		define("single_value", "Returns the value of the only row, and fails if there are more.", ofAny(newSingleValue)),
	}
}

// sortable refuses a last argument that has no order.
func sortable(call *function.Call) error {
	if last := call.Args[len(call.Args)-1]; !last.IsOrdered() {
		return sqlerr.New(sqlerr.UndefinedFunction, "could not identify an ordering operator for type %s", last.Name()).
			WithHint("Cast the argument of %s to jsonb or to text.", call.Function.Name)
	}
	return nil
}

// varcharAsText is for min and max, which PostgreSQL does not have for varchar.
func varcharAsText(call *function.Call) error {
	if call.Args[0].Kind == vector.Varchar {
		call.Args[0] = vector.Text.Type()
	}
	return nil
}

// ranking says which of a group's rows comes first. The result is that row's first column.
type ranking struct {
	keys   []int
	orders []vector.Order
}

func (r ranking) comparer(a, b []*vector.Vector) vector.Comparer {
	if len(r.keys) == 1 {
		return vector.Compare(a[r.keys[0]], b[r.keys[0]], r.orders[0])
	}
	return vector.CompareRows(vector.Gather(a, r.keys), vector.Gather(b, r.keys), r.orders)
}

func (r ranking) first(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
	if options.Retracts {
		return newHeaps(call.Args, r)
	}
	return &picker{ranking: r, best: vector.NewBatchBuilder(call.Args)}
}

// valueAtExtreme settles ties by the value, so that the order of the rows does not matter.
func valueAtExtreme(order vector.Order) maker {
	return ranking{[]int{1, 0}, []vector.Order{order, {}}}.first
}

// anyValue is the first value. Retractions have no first, so there it is the least.
func anyValue(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
	if options.Retracts {
		return extreme(vector.Order{})(call, options)
	}
	return ranking{}.first(call, options)
}

func extreme(order vector.Order) maker {
	return func(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
		if !options.Retracts {
			switch call.Result.Layout() {
			case vector.Int16s:
				return integerExtremes[int16](call.Result, order)
			case vector.Int32s:
				return integerExtremes[int32](call.Result, order)
			case vector.Int64s:
				return integerExtremes[int64](call.Result, order)
			case vector.Float32s:
				return floatExtremes[float32](call.Result, order)
			case vector.Float64s:
				return floatExtremes[float64](call.Result, order)
			}
		}
		return ranking{[]int{0}, []vector.Order{order}}.first(call, options)
	}
}

// peak is the greatest rank so far. Ranks are unsigned, so that an empty cell loses to any.
type peak struct{ rank, seen uint64 }

func (c *peak) combine(from *peak) error {
	c.rank, c.seen = max(c.rank, from.rank), c.seen|from.seen
	return nil
}

// rankMask turns an int64 into a rank, and back, by exclusive or.
func rankMask(order vector.Order) uint64 {
	if order.Descending {
		return 1 << 63
	}
	return 1<<63 - 1
}

func integerExtremes[T integer](t vector.Type, order vector.Order) function.Accumulator {
	mask := rankMask(order)
	return &cells[peak]{
		add: func(cells []peak, groups []uint32, args []*vector.Vector, _ []int8) error {
			values := vector.Values[T](args[0])[:len(groups)]
			for i, group := range groups {
				cells[group] = peak{max(cells[group].rank, uint64(values[i])^mask), 1}
			}
			return nil
		},
		combine: (*peak).combine,
		finish:  eachCell(t, func(c *peak) (T, bool, error) { return T(c.rank ^ mask), c.seen != 0, nil }),
	}
}

func floatExtremes[T float](t vector.Type, order vector.Order) function.Accumulator {
	mask := rankMask(order)
	return &cells[peak]{
		add: func(cells []peak, groups []uint32, args []*vector.Vector, _ []int8) error {
			values := vector.Values[T](args[0])[:len(groups)]
			for i, group := range groups {
				x := float64(values[i])
				if math.IsNaN(x) {
					x = math.NaN() // Which has no sign, and so is above every number.
				}
				cells[group] = peak{max(cells[group].rank, flipNegative(math.Float64bits(x))^mask), 1}
			}
			return nil
		},
		combine: (*peak).combine,
		finish: eachCell(t, func(c *peak) (T, bool, error) {
			return T(math.Float64frombits(flipNegative(c.rank ^ mask))), c.seen != 0, nil
		}),
	}
}

// flipNegative makes the bits of floats sort as signed integers do. It is its own inverse.
func flipNegative(bits uint64) uint64 { return bits ^ uint64(int64(bits)>>63)>>1 }

// singleValue is any value, with a count of the rows to show whether it was the only one.
type singleValue struct {
	rows  *counter
	value function.Accumulator
}

// combinableSingleValue is a singleValue over appends.
type combinableSingleValue struct{ singleValue }

func newSingleValue(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
	s := singleValue{newCounter(), anyValue(call, options)}
	if options.Retracts {
		return s
	}
	return combinableSingleValue{s}
}

func (s singleValue) Grow(n int) {
	s.rows.Grow(n)
	s.value.Grow(n)
}

func (s singleValue) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	return cmp.Or(s.rows.Add(groups, nil, weights), s.value.Add(groups, args, weights))
}

func (s singleValue) State(groups []uint32) []*vector.Vector {
	return append(s.rows.State(groups), s.value.State(groups)...)
}

func (s singleValue) Merge(groups []uint32, state []*vector.Vector) error {
	return cmp.Or(s.rows.Merge(groups, state[:1]), s.value.Merge(groups, state[1:]))
}

func (s combinableSingleValue) Combine(into, from []uint32) error {
	return cmp.Or(s.rows.Combine(into, from), s.value.(Combiner).Combine(into, from))
}

func (s singleValue) Result(groups []uint32) (*vector.Vector, error) {
	for _, group := range groups {
		if s.rows.cells.cells[group] > 1 {
			return nil, sqlerr.New(sqlerr.CardinalityViolation,
				"more than one row returned by a subquery used as an expression")
		}
	}
	return s.value.Result(groups)
}

func (s singleValue) Reset(groups []uint32) {
	s.rows.Reset(groups)
	s.value.Reset(groups)
}

func (s singleValue) Size() int { return s.rows.Size() + s.value.Size() }
