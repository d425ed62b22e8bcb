package mathfn

import (
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

var (
	errNegativeRoot = sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	errZeroPower    = sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	errComplexPower = sqlerr.New(sqlerr.InvalidArgumentForPower,
		"a negative number raised to a non-integer power yields a complex result")
	errLogOfZero     = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	errLogOfNegative = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
)

func powerFunctions() []function.Function {
	powers := []function.Overload{ofFloats(power), ofNumerics(numericPower)}
	cubeRoot := ofFloat(func(x float64) (float64, error) { return math.Cbrt(x), nil })
	commonLogs := []function.Overload{
		ofFloat(logarithm(log10)),
		ofNumeric(func(x decimal.Decimal) (decimal.Decimal, error) { return numericLog(whole(10), x) }),
	}
	return []function.Function{
		alias(define("power", "Raises a number to a power.", powers...), "pow"),
		define("^", "Raises a number to a power.", powers...),
		define("sqrt", "Returns the square root.", ofFloat(sqrt), ofNumeric(numericSqrt)),
		define("|/", "Returns the square root.", ofFloat(sqrt)),
		define("cbrt", "Returns the cube root.", cubeRoot),
		define("||/", "Returns the cube root.", cubeRoot),
		define("exp", "Raises e to a power.", ofFloat(exp), ofNumeric(numericExp)),
		define("ln", "Returns the natural logarithm.", ofFloat(logarithm(ln)), ofNumeric(numericLn)),
		define("log10", "Returns the logarithm to base 10.", commonLogs...),
		define("log", "Returns the logarithm to base 10, or to the base that is given first.",
			append(commonLogs, ofNumerics(numericLog))...),
	}
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// inRange refuses a result that should have been finite and other than zero, but is not.
func inRange(result float64) (float64, error) {
	switch {
	case math.IsInf(result, 0):
		return 0, function.ErrFloatOverflow
	case result == 0:
		return 0, function.ErrFloatUnderflow
	}
	return result, nil
}

func sqrt(x float64) (float64, error) {
	if x < 0 {
		return 0, errNegativeRoot
	}
	return math.Sqrt(x), nil
}

func exp(x float64) (float64, error) {
	if !isFinite(x) {
		return math.Exp(x), nil
	}
	return inRange(pairExp(pair{hi: x}))
}

func power(x, y float64) (float64, error) {
	switch {
	case x == 0 && y < 0:
		return 0, errZeroPower
	case x < 0 && math.Floor(y) < y:
		return 0, errComplexPower
	case x == 0 || math.Abs(x) == 1 || !isFinite(x) || !isFinite(y):
		return math.Pow(x, y), nil
	case y == 2:
		return inRange(x * x)
	}
	logarithm := pairLog(math.Abs(x))
	exponent := pair{hi: logarithm.hi * y}
	if isFinite(exponent.hi) {
		exponent = logarithm.times(y)
	}
	if x < 0 && math.Mod(y, 2) != 0 {
		return inRange(-pairExp(exponent))
	}
	return inRange(pairExp(exponent))
}

// logarithm guards a function of finite numbers above zero.
func logarithm(compute func(float64) float64) func(float64) (float64, error) {
	return func(x float64) (float64, error) {
		switch {
		case x == 0:
			return 0, errLogOfZero
		case x < 0:
			return 0, errLogOfNegative
		case !isFinite(x):
			return x, nil
		}
		return compute(x), nil
	}
}

func ln(x float64) float64 { return pairLog(x).hi }

// log10 takes the power of two apart from the rest, which makes it exact at the powers of ten.
func log10(x float64) float64 {
	const shortLog2 = 0x1.34413509f6p-2 // Short enough that its product with any exponent is exact.
	fraction, exponent := math.Frexp(x)
	if exponent > 0 {
		fraction, exponent = 2*fraction, exponent-1
	}
	k := float64(exponent)
	return float64(k*(math.Ln2/math.Ln10-shortLog2)) + float64(math.Log10E*ln(fraction)) + k*shortLog2
}
