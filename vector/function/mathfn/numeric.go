package mathfn

import (
	"math"
	"math/big"

	"github.com/flowsql/flowsql/vector/decimal"
)

const (
	// significantDigits is how many digits an inexact numeric result has at least.
	significantDigits = 16
	greatestScale     = 1000
	// realBits is the working precision: enough for 38 digits of a logarithm near 1, times 10^38.
	realBits = 320
)

// resultScale returns the scale for a result whose first digit is near 10^weight.
func resultScale(weight int, args ...decimal.Decimal) int {
	scale := max(significantDigits-weight, 0)
	for _, arg := range args {
		scale = max(scale, arg.Scale())
	}
	return min(scale, greatestScale)
}

func numericSqrt(x decimal.Decimal) (decimal.Decimal, error) {
	if x.Sign() < 0 {
		return x, errNegativeRoot
	}
	weight := 1
	if x.Sign() != 0 {
		weight += 2 * ((x.IntegerDigits() - 1) >> 2) // PostgreSQL counts digits in fours.
	}
	scale := resultScale(weight, x)
	root := decimal.Shift(x.Big(), 2*(scale+1)-x.Scale())
	return decimal.FromRatio(root.Sqrt(root), big.NewInt(1), scale+1, scale)
}

func numericExp(x decimal.Decimal) (decimal.Decimal, error) {
	exponent := toReal(x)
	return exponential(exponent, exponentialScale(exponent, x))
}

// exponentialScale returns the scale for e^x, which is no lower than that of any of args.
func exponentialScale(x *big.Float, args ...decimal.Decimal) int {
	estimate, _ := x.Float64()
	return resultScale(int(min(max(estimate*math.Log10E, -greatestScale), greatestScale)), args...)
}

func exponential(x *big.Float, scale int) (decimal.Decimal, error) {
	switch estimate, _ := x.Float64(); {
	case estimate*math.Log10E > decimal.MaxDigits+1:
		return decimal.Decimal{}, decimal.ErrOverflow
	case estimate*math.Log10E < float64(-scale-1):
		return decimal.FromInt64(0, scale), nil
	}
	return fromReal(bigExp(x), scale)
}

func numericLn(x decimal.Decimal) (decimal.Decimal, error) {
	logarithm, weight, err := logarithmOf(x)
	if err != nil {
		return x, err
	}
	return fromReal(logarithm, resultScale(weight, x))
}

func numericLog(base, x decimal.Decimal) (decimal.Decimal, error) {
	divisor, divisorWeight, err := logarithmOf(base)
	if err != nil {
		return x, err
	}
	dividend, dividendWeight, err := logarithmOf(x)
	if err != nil {
		return x, err
	}
	if divisor.Sign() == 0 {
		return x, decimal.ErrDivisionByZero
	}
	return fromReal(dividend.Quo(dividend, divisor), resultScale(dividendWeight-divisorWeight, base, x))
}

// logarithmOf returns ln x, and the weight that PostgreSQL estimates for it.
func logarithmOf(x decimal.Decimal) (logarithm *big.Float, weight int, err error) {
	switch x.Sign() {
	case 0:
		return nil, 0, errLogOfZero
	case -1:
		return nil, 0, errLogOfNegative
	}
	logarithm = bigLog(toReal(x))
	distance, err := decimal.Sub(x, whole(1))
	switch {
	case distance.Sign() == 0:
		return logarithm, 0, err
	case decimal.Compare(distance.Abs(), decimal.FromInt64(1, 1)) <= 0:
		return logarithm, distance.IntegerDigits() - 1, err
	}
	estimate, _ := logarithm.Float64()
	return logarithm, int(math.Log10(math.Abs(estimate))), err
}

func numericPower(x, y decimal.Decimal) (decimal.Decimal, error) {
	integral := y.TrimScale().Scale() == 0
	switch {
	case x.Sign() == 0 && y.Sign() < 0:
		return x, errZeroPower
	case x.Sign() < 0 && !integral:
		return x, errComplexPower
	}
	n, fits := y.ToInt64()
	small := integral && fits && n == int64(int32(n))
	const exactPowers = 100
	if small && max(n, -n) <= exactPowers {
		return integerPower(x, int(n))
	}
	if x.Sign() == 0 {
		return decimal.FromInt64(0, significantDigits), nil
	}

	exponent := bigLog(toReal(x.Abs()))
	exponent.Mul(exponent, toReal(y))
	scale := exponentialScale(exponent, x, y)
	if small {
		scale = resultScale(0, x)
	}
	result, err := exponential(exponent, scale)
	if x.Sign() < 0 && y.TrimScale().Big().Bit(0) == 1 {
		result = result.Neg()
	}
	return result, err
}

func integerPower(x decimal.Decimal, n int) (decimal.Decimal, error) {
	scale := resultScale(0, x)
	if n == 2 && 2*x.Scale() <= scale { // The usual case, in which nothing is rounded twice.
		square, err := decimal.Mul(x, x)
		return square.Trunc(scale), err
	}
	dividend, divisor := new(big.Int).Exp(x.Big(), big.NewInt(int64(max(n, -n))), nil), big.NewInt(1)
	if n < 0 {
		dividend, divisor = divisor, dividend
	}
	return decimal.FromRatio(dividend, divisor, n*x.Scale(), scale)
}

func newReal() *big.Float { return new(big.Float).SetPrec(realBits) }

func powerOfTen(n int) *big.Float { return newReal().SetInt(decimal.Shift(big.NewInt(1), n)) }

func toReal(x decimal.Decimal) *big.Float {
	return newReal().Quo(newReal().SetInt(x.Big()), powerOfTen(x.Scale()))
}

func fromReal(x *big.Float, scale int) (decimal.Decimal, error) {
	digits, _ := newReal().Mul(x, powerOfTen(scale+1)).Int(nil)
	return decimal.FromRatio(digits, big.NewInt(1), scale+1, scale)
}

// bigExp returns e^x. It halves x until the Taylor series is short, and squares the sum back.
func bigExp(x *big.Float) *big.Float {
	const smallEnough = 12
	halvings := max(x.MantExp(nil)+smallEnough, 0)
	small, sum, term := newReal().SetMantExp(x, -halvings), newReal().SetInt64(1), newReal().SetInt64(1)
	for n := 1.0; term.Sign() != 0 && term.MantExp(nil) > -realBits; n++ {
		term.Quo(term.Mul(term, small), big.NewFloat(n))
		sum.Add(sum, term)
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// bigLog returns ln x. With a guess g and s = (x - e^g) / (x + e^g), that is g + 2 (s + s³/3 + ...).
func bigLog(x *big.Float) *big.Float {
	fraction := newReal()
	exponent := x.MantExp(fraction)
	estimate, _ := fraction.Float64()
	sum := newReal().SetFloat64(math.Log(2*estimate) + float64(exponent-1)*math.Ln2)
	guess := bigExp(sum)
	s := newReal().Quo(newReal().Sub(x, guess), newReal().Add(x, guess))
	power, square := newReal().Add(s, s), newReal().Mul(s, s)
	for n := 1.0; power.Sign() != 0 && power.MantExp(nil) > -realBits; n += 2 {
		sum.Add(sum, newReal().Quo(power, big.NewFloat(n)))
		power.Mul(power, square)
	}
	return sum
}
