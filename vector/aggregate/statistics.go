package aggregate

import (
	"math"
	"math/big"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

func statisticFunctions() []function.Function {
	const population, sample = 0, 1
	pair := kinds(vector.Float8, vector.Float8)
	ofPairs := func(name, summary string, value statistic) function.Function {
		return define(name, summary, overload(pair, function.Is(vector.Float8), value.accumulator))
	}
	return []function.Function{
		define("var_pop", "Returns the variance of a population.", dispersion{population, false}.overloads()...),
		alias(define("var_samp", "Returns the variance of a sample.", dispersion{sample, false}.overloads()...), "variance"),
		define("stddev_pop", "Returns the standard deviation of a population.", dispersion{population, true}.overloads()...),
		alias(define("stddev_samp", "Returns the standard deviation of a sample.",
			dispersion{sample, true}.overloads()...), "stddev"),

		ofPairs("covar_pop", "Returns the covariance of a population.",
			func(m *moments) (float64, bool) { return m.xy / m.n, true }),
		ofPairs("covar_samp", "Returns the covariance of a sample.",
			func(m *moments) (float64, bool) { return m.xy / (m.n - 1), m.n > 1 }),
		ofPairs("corr", "Returns the correlation coefficient.",
			func(m *moments) (float64, bool) { return m.xy / math.Sqrt(m.xx*m.yy), m.xx != 0 && m.yy != 0 }),
		define("regr_count", "Counts the rows in which neither y nor x is NULL.",
			overload(pair, function.Is(vector.Int8), newCount)),
		ofPairs("regr_avgx", "Returns the mean of x, the second argument.",
			func(m *moments) (float64, bool) { return m.x / m.n, true }),
		ofPairs("regr_avgy", "Returns the mean of y, the first argument.",
			func(m *moments) (float64, bool) { return m.y / m.n, true }),
		ofPairs("regr_sxx", "Adds up the squared deviations of x, the second argument.",
			func(m *moments) (float64, bool) { return m.xx, true }),
		ofPairs("regr_syy", "Adds up the squared deviations of y, the first argument.",
			func(m *moments) (float64, bool) { return m.yy, true }),
		ofPairs("regr_sxy", "Adds up the products of the deviations of y and x.",
			func(m *moments) (float64, bool) { return m.xy, true }),
		ofPairs("regr_slope", "Returns the slope of the least-squares line of y on x.",
			func(m *moments) (float64, bool) { return m.xy / m.xx, m.xx != 0 }),
		ofPairs("regr_intercept", "Returns where the least-squares line of y on x meets the y axis.",
			func(m *moments) (float64, bool) { return (m.y - m.x*m.xy/m.xx) / m.n, m.xx != 0 }),
		ofPairs("regr_r2", "Returns the square of the correlation coefficient.", func(m *moments) (float64, bool) {
			if m.yy == 0 {
				return 1, m.xx != 0
			}
			return m.xy * m.xy / (m.xx * m.yy), m.xx != 0
		}),
	}
}

// dispersion is a variance, or its square root.
type dispersion struct {
	spent int64 // Degrees of freedom: 1 for a sample.
	root  bool
}

func (d dispersion) overloads() []function.Overload {
	exact := func(*function.Call, function.AccumulatorOptions) function.Accumulator {
		return newExactDecimals(true, d.ofTerms)
	}
	return []function.Overload{
		unary(vector.Int2, vector.Numeric, exact, castsTo(vector.Int8)),
		unary(vector.Int4, vector.Numeric, exact, castsTo(vector.Int8)),
		unary(vector.Int8, vector.Numeric, exact),
		unary(vector.Numeric, vector.Numeric, exact),
		unary(vector.Float8, vector.Float8, statistic(d.ofMoments).accumulator),
	}
}

func (d dispersion) ofMoments(m *moments) (float64, bool) {
	freedom := m.n - float64(d.spent)
	if d.root {
		return math.Sqrt(m.xx / freedom), freedom > 0
	}
	return m.xx / freedom, freedom > 0
}

// ofTerms computes (n Σx² - (Σx)²) / (n (n - spent)). As in PostgreSQL, a root is taken of
// the rounded variance, and has its scale.
func (d dispersion) ofTerms(list []decimalTerm) (decimal.Decimal, bool, error) {
	count, sum, squares, scale := totals(list)
	dividend := squares.Sub(squares.Mul(squares, big.NewInt(count)), sum.Mul(sum, sum))
	if count <= d.spent || dividend.Sign() <= 0 {
		return decimal.Decimal{}, count > d.spent, nil
	}
	divisor := decimal.MulInt64(count, count-d.spent, 0).Big()
	resultScale := decimal.QuotientScale(dividend, 2*scale, divisor, 0)
	if !d.root {
		variance, err := decimal.FromRatio(dividend, divisor, 2*scale, resultScale)
		return variance, true, err
	}
	variance := decimal.Shift(dividend, resultScale-2*scale)
	variance.Quo(variance.Add(variance, new(big.Int).Rsh(divisor, 1)), divisor)
	root := variance.Sqrt(decimal.Shift(variance, resultScale+2))
	deviation, err := decimal.FromRatio(root, big.NewInt(1), resultScale+1, resultScale)
	return deviation, true, err
}
