package aggregate

import (
	"unsafe"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

func countFunctions() []function.Function {
	return []function.Function{
		define("count", "Counts the rows, or those in which the argument is not NULL.",
			overload(nil, function.Is(vector.Int8), newCount),
			overload(patterns(function.Any), function.Is(vector.Int8), newCount, staysNarrow)),
	}
}

func newCount(*function.Call, function.AccumulatorOptions) function.Accumulator { return newCounter() }

// counter is count(*) and count(x). It never looks at values, so it has no need to drop NULLs first.
type counter struct{ cells[int64] }

func newCounter() *counter {
	return &counter{cells[int64]{
		combine: func(into, from *int64) error {
			*into += *from
			return nil
		},
		finish: func(counts []int64, groups []uint32) (*vector.Vector, error) {
			return vector.Of(vector.Int8.Type(), vector.Gather(counts, groups), nil), nil
		},
	}}
}

func (c *counter) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	counts := c.cells.cells
	switch valid := vector.ValidInAll(len(groups), args...); {
	case valid != nil:
		for i, group := range groups {
			counts[group] += weightOf(weights, i) * int64(valid[i>>6]>>(i&63)&1)
		}
	case weights != nil:
		for i, group := range groups {
			counts[group] += int64(weights[i])
		}
	default:
		for _, group := range groups {
			counts[group]++
		}
	}
	return nil
}

// filteredCounter adds the truth of the filter, where a branch on it could not be predicted.
type filteredCounter struct{ *counter }

func (c filteredCounter) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	truths := bytesOf(vector.Values[bool](args[len(args)-1]))[:len(groups)]
	counts, valid := c.cells.cells, vector.ValidInAll(len(groups), args...)
	if valid == nil && weights == nil {
		for i, group := range groups {
			counts[group] += int64(truths[i])
		}
		return nil
	}
	if valid == nil {
		valid = vector.AllValid(len(groups))
	}
	for i, group := range groups {
		counts[group] += weightOf(weights, i) * int64(uint64(truths[i])&(valid[i>>6]>>(i&63))&1)
	}
	return nil
}

// bytesOf returns booleans as ones and zeros.
func bytesOf(truths []bool) []uint8 {
	return unsafe.Slice((*uint8)(unsafe.Pointer(unsafe.SliceData(truths))), len(truths))
}
