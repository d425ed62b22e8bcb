package aggregate

import (
	"math"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// An exact sum of floats is an expansion: floats whose bits do not overlap, smallest first.
// See Shewchuk, "Adaptive Precision Floating-Point Arithmetic" (1997). Two or three usually do.

// twoSum returns a + b rounded, and what the rounding lost.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

// twoProduct returns a × b rounded, and what the rounding lost.
func twoProduct(a, b float64) (product, lost float64) {
	product = float64(a * b) // The conversion keeps the compiler from fusing this with a later sum.
	return product, math.FMA(a, b, -product)
}

// expand adds x to an expansion, in place.
func expand(expansion []float64, x float64) ([]float64, error) {
	kept := expansion[:0]
	for _, term := range expansion {
		var lost float64
		if x, lost = twoSum(x, term); lost != 0 {
			kept = append(kept, lost)
		}
	}
	if !isFinite(x) {
		return nil, function.ErrFloatOverflow
	}
	if x != 0 {
		kept = append(kept, x)
	}
	return kept, nil
}

// nearest rounds an expansion correctly, so that equal sums give one float whatever their history.
func nearest(expansion []float64) (sum float64) {
	for i := len(expansion) - 1; i >= 0; i-- {
		var lost float64
		if sum, lost = twoSum(sum, expansion[i]); lost == 0 {
			continue
		}
		// What looked like a tie is none if the smaller terms push the same way.
		if beyond := sum + 2*lost; i > 0 && (lost < 0) == (expansion[i-1] < 0) && beyond-sum == 2*lost {
			return beyond
		}
		break
	}
	return sum
}

// The sums that are kept for one variable. Values that are not finite are only counted.
const (
	sumOfValues  = iota
	countOfRises // +Infinity and NaN.
	countOfFalls // -Infinity and NaN.
	sumsOfVariable
)

// exactFloats keeps sums of floats over retractions. Counts are sums of ones.
type exactFloats struct {
	terms[float64]
	list []float64
}

func newExactFloats(sums int) *exactFloats {
	return &exactFloats{terms: terms[float64]{sums: sums, absorb: expand}}
}

// includeValue adds x to the variable whose sums begin at the given one.
func (e *exactFloats) includeValue(group uint32, variable int, x, weight float64) (err error) {
	if isFinite(x) {
		return e.include(group, variable+sumOfValues, weight*x)
	}
	if !math.IsInf(x, -1) {
		err = e.include(group, variable+countOfRises, weight)
	}
	if err == nil && !math.IsInf(x, 1) {
		err = e.include(group, variable+countOfFalls, weight)
	}
	return err
}

func (e *exactFloats) rounded(group uint32, sum int) float64 {
	e.list = e.load(e.list[:0], group, sum)
	return nearest(e.list)
}

// total returns the sum of a variable.
func (e *exactFloats) total(group uint32, variable int) float64 {
	total := e.rounded(group, variable+sumOfValues)
	if e.rounded(group, variable+countOfRises) > 0 {
		total += math.Inf(1)
	}
	if e.rounded(group, variable+countOfFalls) > 0 {
		total += math.Inf(-1)
	}
	return total
}

func newExactFloatSums[T, R float](t vector.Type, result func(sum float64, count int64) (R, bool, error)) function.Accumulator {
	const countOfRows = sumsOfVariable
	e := newExactFloats(countOfRows + 1)
	e.add = func(groups []uint32, args []*vector.Vector, weights []int8) (err error) {
		values := vector.Values[T](args[0])
		for i := 0; i < len(groups) && err == nil; i++ {
			weight := float64(weightOf(weights, i))
			if err = e.include(groups[i], countOfRows, weight); err == nil {
				err = e.includeValue(groups[i], 0, float64(values[i]), weight)
			}
		}
		return err
	}
	e.finish = func(groups []uint32) (*vector.Vector, error) {
		return tabulate(t, len(groups), func(i int) (R, bool, error) {
			return result(e.total(groups[i], 0), int64(e.rounded(groups[i], countOfRows)))
		})
	}
	return e
}
