package aggregate

import (
	"cmp"
	"math"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// moments has the count and sums of x and y, and the sums of the products of their deviations
// from the mean. Aggregates take y first. Those of one argument use only x.
type moments struct{ n, x, xx, y, yy, xy float64 }

// statistic gives the result for one or more rows, or false for NULL.
type statistic func(*moments) (float64, bool)

func (s statistic) of(m *moments) (float64, bool, error) {
	if m.n <= 0 {
		return 0, false, nil
	}
	value, ok := s(m)
	return value, ok, nil
}

func (s statistic) accumulator(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
	if options.Retracts {
		return newExactMoments(len(call.Args), s)
	}
	c := &cells[moments]{add: addSingles, combine: (*moments).combine, finish: eachCell(call.Result, s.of)}
	if len(call.Args) == 2 {
		c.add = addPairs
	}
	return c
}

// addSingles and addPairs update deviations by the method of Youngs and Cramer (1971),
// which does not lose them to cancellation as a sum of squares would.
func addSingles(cells []moments, groups []uint32, args []*vector.Vector, _ []int8) error {
	for i, x := range vector.Values[float64](args[0]) {
		m := &cells[groups[i]]
		before := m.n
		m.n, m.x = before+1, m.x+x
		dx := float64(x*m.n) - m.x
		m.xx += dx * dx / max(m.n*before, 1)
		if m.xx > math.MaxFloat64 {
			return function.ErrFloatOverflow
		}
	}
	return nil
}

func addPairs(cells []moments, groups []uint32, args []*vector.Vector, _ []int8) error {
	ys, xs := vector.Values[float64](args[0]), vector.Values[float64](args[1])
	for i, group := range groups {
		m := &cells[group]
		before := m.n
		m.n, m.x, m.y = before+1, m.x+xs[i], m.y+ys[i]
		dx, dy := float64(xs[i]*m.n)-m.x, float64(ys[i]*m.n)-m.y
		if err := m.deviate(dx, dy, 1/max(m.n*before, 1)); err != nil {
			return err
		}
	}
	return nil
}

// deviate adds weighted products of deviations. Input that is not finite has made them NaN,
// so an infinite sum can only have overflowed.
func (m *moments) deviate(dx, dy, weight float64) error {
	m.xx += float64(dx * dx * weight)
	m.yy += float64(dy * dy * weight)
	m.xy += float64(dx * dy * weight)
	if m.xx > math.MaxFloat64 || m.yy > math.MaxFloat64 {
		return function.ErrFloatOverflow
	}
	return nil
}

func (m *moments) combine(from *moments) error {
	a, b := *m, *from
	*m = moments{a.n + b.n, a.x + b.x, a.xx + b.xx, a.y + b.y, a.yy + b.yy, a.xy + b.xy}
	if a.n == 0 || b.n == 0 {
		return nil
	}
	return m.deviate(a.x/a.n-b.x/b.n, a.y/a.n-b.y/b.n, a.n*b.n/m.n)
}

// The exact sums behind moments over retractions. One argument needs only those up to sumsOfY.
const (
	sumOfN  = 0
	sumsOfX = sumOfN + 1
	sumOfXX = sumsOfX + sumsOfVariable
	sumsOfY = sumOfXX + 1
	sumOfYY = sumsOfY + sumsOfVariable
	sumOfXY = sumOfYY + 1
)

type exactMoments struct {
	*exactFloats
	paired bool
}

func newExactMoments(args int, s statistic) function.Accumulator {
	e := exactMoments{newExactFloats(sumsOfY), args == 2}
	if e.paired {
		e.sums = sumOfXY + 1
	}
	e.add = func(groups []uint32, args []*vector.Vector, weights []int8) (err error) {
		ys, xs := vector.Values[float64](args[0]), vector.Values[float64](args[len(args)-1])
		for i := 0; i < len(groups) && err == nil; i++ {
			err = e.includeRow(groups[i], xs[i], ys[i], float64(weightOf(weights, i)))
		}
		return err
	}
	e.finish = func(groups []uint32) (*vector.Vector, error) {
		return tabulate(vector.Float8.Type(), len(groups), func(i int) (float64, bool, error) {
			m, err := e.moments(groups[i])
			if err != nil {
				return 0, false, err
			}
			return s.of(&m)
		})
	}
	return e
}

func (e exactMoments) includeRow(group uint32, x, y, weight float64) error {
	err := cmp.Or(e.include(group, sumOfN, weight),
		e.includeValue(group, sumsOfX, x, weight), e.includeProduct(group, sumOfXX, weight*x, x))
	if err != nil || !e.paired {
		return err
	}
	return cmp.Or(e.includeValue(group, sumsOfY, y, weight),
		e.includeProduct(group, sumOfYY, weight*y, y), e.includeProduct(group, sumOfXY, weight*x, y))
}

func (e exactMoments) includeProduct(group uint32, sum int, a, b float64) error {
	if !isFinite(a) || !isFinite(b) {
		return nil
	}
	product, lost := twoProduct(a, b)
	return e.include(group, sum, lost, product)
}

func (e exactMoments) moments(group uint32) (m moments, err error) {
	m.n, m.x = e.rounded(group, sumOfN), e.total(group, sumsOfX)
	if m.xx, err = e.deviations(group, sumOfXX, sumsOfX, sumsOfX); err != nil || !e.paired {
		return m, err
	}
	m.y = e.total(group, sumsOfY)
	if m.yy, err = e.deviations(group, sumOfYY, sumsOfY, sumsOfY); err != nil {
		return m, err
	}
	m.xy, err = e.deviations(group, sumOfXY, sumsOfX, sumsOfY)
	return m, err
}

// deviations returns (n Σab - Σa Σb) / n. The difference is exact, so cancellation does no harm.
func (e exactMoments) deviations(group uint32, products, a, b int) (float64, error) {
	if !isFinite(e.total(group, a)) || !isFinite(e.total(group, b)) {
		return math.NaN(), nil
	}
	var left, right, space [8]float64
	n := e.rounded(group, sumOfN)
	difference, err := expandProduct(space[:0], 1, append(left[:0], n), e.load(right[:0], group, products))
	if err == nil {
		difference, err = expandProduct(difference, -1, e.load(left[:0], group, a), e.load(right[:0], group, b))
	}
	return nearest(difference) / n, err
}

// expandProduct adds sign × a × b to an expansion.
func expandProduct(expansion []float64, sign float64, a, b []float64) (_ []float64, err error) {
	for _, x := range a {
		for _, y := range b {
			product, lost := twoProduct(sign*x, y)
			if expansion, err = expand(expansion, lost); err == nil {
				expansion, err = expand(expansion, product)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return expansion, nil
}
