package aggregate

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

// decimalTerm sums the numerics of one scale. Its integers are in two's complement,
// low word first, and wide enough for 2^63 values.
type decimalTerm struct {
	scale, count int64
	sum          [3]uint64
	squares      [5]uint64
}

// decimalFinisher gives the result of a group's terms, or false for NULL.
type decimalFinisher func(list []decimalTerm) (decimal.Decimal, bool, error)

func newExactDecimals(withSquares bool, result decimalFinisher) function.Accumulator {
	t := &terms[decimalTerm]{sums: 1, absorb: absorbDecimal}
	t.add = func(groups []uint32, args []*vector.Vector, weights []int8) error {
		for i, value := range decimalsOf(args[0]) {
			if err := t.include(groups[i], 0, termOf(value, weightOf(weights, i), withSquares)); err != nil {
				return err
			}
		}
		return nil
	}
	t.finish = func(groups []uint32) (*vector.Vector, error) {
		return tabulate(numericType, len(groups), func(i int) (decimal.Decimal, bool, error) {
			t.scratch = t.load(t.scratch[:0], groups[i], 0)
			return result(t.scratch)
		})
	}
	return t
}

// decimalsOf returns the values of a wide numeric or of a bigint.
func decimalsOf(v *vector.Vector) []decimal.Decimal {
	if v.Type().Layout() == vector.Decimals {
		return vector.Values[decimal.Decimal](v)
	}
	values := make([]decimal.Decimal, v.Len())
	for i, value := range vector.Values[int64](v) {
		values[i] = decimal.FromInt64(value, 0)
	}
	return values
}

func termOf(value decimal.Decimal, weight int64, withSquares bool) decimalTerm {
	hi, lo := value.Coefficient()
	term := decimalTerm{scale: int64(value.Scale()), count: weight, sum: [3]uint64{lo, uint64(hi), uint64(hi >> 63)}}
	if withSquares {
		hi, lo = value.Abs().Coefficient()
		term.squares[1], term.squares[0] = bits.Mul64(lo, lo)
		if hi != 0 {
			term.squares[3], term.squares[2] = bits.Mul64(uint64(hi), uint64(hi))
			crossHi, crossLo := bits.Mul64(2*uint64(hi), lo)
			addWords(term.squares[1:], []uint64{crossLo, crossHi, 0, 0})
		}
	}
	if weight < 0 {
		negateWords(term.sum[:])
		negateWords(term.squares[:])
	}
	return term
}

func absorbDecimal(list []decimalTerm, term decimalTerm) ([]decimalTerm, error) {
	for i := range list {
		if into := &list[i]; into.scale == term.scale {
			into.count += term.count
			addWords(into.sum[:], term.sum[:])
			addWords(into.squares[:], term.squares[:])
			if *into == (decimalTerm{scale: term.scale}) {
				return slices.Delete(list, i, i+1), nil
			}
			return list, nil
		}
	}
	return append(list, term), nil
}

func addWords(into, from []uint64) {
	var carry uint64
	for i := range into {
		into[i], carry = bits.Add64(into[i], from[i], carry)
	}
}

func negateWords(words []uint64) {
	var borrow uint64
	for i := range words {
		words[i], borrow = bits.Sub64(0, words[i], borrow)
	}
}

func bigOfWords(words []uint64) *big.Int {
	var encoded []byte
	for _, word := range slices.Backward(words) {
		encoded = binary.BigEndian.AppendUint64(encoded, word)
	}
	x := new(big.Int).SetBytes(encoded)
	if int64(words[len(words)-1]) < 0 {
		x.Sub(x, new(big.Int).Lsh(big.NewInt(1), uint(64*len(words))))
	}
	return x
}

// totals adds up terms at their greatest scale, which for the squares is doubled.
func totals(list []decimalTerm) (count int64, sum, squares *big.Int, scale int) {
	for _, term := range list {
		count, scale = count+term.count, max(scale, int(term.scale))
	}
	sum, squares = new(big.Int), new(big.Int)
	for _, term := range list {
		shift := scale - int(term.scale)
		sum.Add(sum, decimal.Shift(bigOfWords(term.sum[:]), shift))
		squares.Add(squares, decimal.Shift(bigOfWords(term.squares[:]), 2*shift))
	}
	return count, sum, squares, scale
}

func (s summary) ofTerms(list []decimalTerm) (decimal.Decimal, bool, error) {
	if sum, ok := shortTotal(list); ok {
		return s.ofDecimal(sum.sum, sum.count)
	}
	count, coefficient, _, scale := totals(list)
	sum, err := decimal.FromBig(coefficient, scale)
	if err != nil {
		return sum, false, err
	}
	return s.ofDecimal(sum, count)
}

// shortTotal adds up terms without allocating, unless that would lose a digit.
func shortTotal(list []decimalTerm) (total decimalSum, exact bool) {
	for _, term := range list {
		hi, scale := int64(term.sum[1]), max(total.sum.Scale(), int(term.scale))
		sum, err := decimal.FromInt128(hi, term.sum[0], int(term.scale))
		if err != nil || uint64(hi>>63) != term.sum[2] || sum.Scale() != int(term.scale) {
			return total, false
		}
		if total.combine(&decimalSum{sum, term.count}) != nil || total.sum.Scale() != scale {
			return total, false
		}
	}
	return total, true
}
