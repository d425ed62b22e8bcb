package aggregate

import (
	"math/bits"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// vote picks the result of a bitwise aggregate.
type vote func(bitMasks) int64

func inAll(c bitMasks) int64 { return ^c.clear }
func inAny(c bitMasks) int64 { return c.set }
func inOdd(c bitMasks) int64 { return c.odd }

func bitFunctions() []function.Function {
	integers := func(decide vote) []function.Overload {
		return []function.Overload{
			unary(vector.Int2, vector.Int2, bitVotes[int16](decide)),
			unary(vector.Int4, vector.Int4, bitVotes[int32](decide)),
			unary(vector.Int8, vector.Int8, bitVotes[int64](decide)),
		}
	}
	return []function.Function{
		alias(define("bool_and", "Reports whether all the values are true.",
			unary(vector.Bool, vector.Bool, boolVotes(inAll))), "every"),
		define("bool_or", "Reports whether any of the values is true.", unary(vector.Bool, vector.Bool, boolVotes(inAny))),
		define("bit_and", "Returns the bits that are set in all the values.", integers(inAll)...),
		define("bit_or", "Returns the bits that are set in any of the values.", integers(inAny)...),
		define("bit_xor", "Returns the bits that are set in an odd number of the values.", integers(inOdd)...),
	}
}

func boolVotes(decide vote) maker {
	return func(call *function.Call, _ function.AccumulatorOptions) function.Accumulator {
		return &cells[smallSum]{add: addBools, combine: (*smallSum).combine,
			finish: eachCell(call.Result, func(c *smallSum) (bool, bool, error) {
				return decide(masksOf(c.count, c.sum))&1 != 0, c.count > 0, nil
			})}
	}
}

func addBools(cells []smallSum, groups []uint32, args []*vector.Vector, weights []int8) error {
	for i, truth := range bytesOf(vector.Values[bool](args[0])) {
		c, weight := &cells[groups[i]], weightOf(weights, i)
		c.sum += weight * int64(truth)
		c.count += weight
	}
	return nil
}

type integer interface{ int16 | int32 | int64 }

func bitVotes[T integer](decide vote) maker {
	return func(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
		if options.Retracts {
			return &cells[bitCounts]{add: addBitCounts[T], combine: (*bitCounts).combine,
				finish: eachCell(call.Result, func(c *bitCounts) (T, bool, error) {
					return T(decide(masksOf(c.count, c.set[:]...))), c.count > 0, nil
				})}
		}
		return &cells[bitMasks]{add: addBitMasks[T], combine: (*bitMasks).combine,
			finish: eachCell(call.Result, func(c *bitMasks) (T, bool, error) {
				return T(decide(*c)), c.set|c.clear != 0, nil
			})}
	}
}

// bitMasks has the bits that were set in some value, clear in some value, and set an odd number of times.
type bitMasks struct{ set, clear, odd int64 }

func addBitMasks[T integer](cells []bitMasks, groups []uint32, args []*vector.Vector, _ []int8) error {
	for i, value := range vector.Values[T](args[0]) {
		c, x := &cells[groups[i]], int64(value)
		*c = bitMasks{c.set | x, c.clear | ^x, c.odd ^ x}
	}
	return nil
}

func (c *bitMasks) combine(from *bitMasks) error {
	*c = bitMasks{c.set | from.set, c.clear | from.clear, c.odd ^ from.odd}
	return nil
}

// masksOf returns the masks of count values, given how many of them have each bit set.
func masksOf(count int64, set ...int64) (c bitMasks) {
	for bit, n := range set {
		c.set |= min(n, 1) << bit
		c.clear |= min(count-n, 1) << bit
		c.odd |= n & 1 << bit
	}
	return c
}

// bitCounts has the number of values in which each bit is set, which can be subtracted from.
type bitCounts struct {
	set   [64]int64
	count int64
}

func addBitCounts[T integer](cells []bitCounts, groups []uint32, args []*vector.Vector, weights []int8) error {
	for i, value := range vector.Values[T](args[0]) {
		c, weight := &cells[groups[i]], weightOf(weights, i)
		c.count += weight
		for rest := uint64(value); rest != 0; rest &= rest - 1 {
			c.set[bits.TrailingZeros64(rest)] += weight
		}
	}
	return nil
}

func (c *bitCounts) combine(from *bitCounts) error {
	c.count += from.count
	for bit := range c.set {
		c.set[bit] += from.set[bit]
	}
	return nil
}
