package mathfn

import (
	"math"

	"github.com/flowsql/flowsql/vector/function"
)

func hyperbolicFunctions() []function.Function {
	return []function.Function{
		define("sinh", "Returns the hyperbolic sine.", anywhere(sinh)),
		define("cosh", "Returns the hyperbolic cosine.", anywhere(cosh)),
		define("tanh", "Returns the hyperbolic tangent.", anywhere(tanh)),
		define("asinh", "Returns the inverse hyperbolic sine.", anywhere(math.Asinh)),
		define("acosh", "Returns the inverse hyperbolic cosine.", within(1, math.Inf(1), math.Acosh)),
		define("atanh", "Returns the inverse hyperbolic tangent.", within(-1, 1, math.Atanh)),
	}
}

// Near zero these go by t = e^x - 1, which loses nothing to cancellation.
// From oneSided on, e^-x is too small to count.
const oneSided = 22

// halfExp returns e^x / 2, also where e^x alone would overflow.
func halfExp(x float64) float64 {
	if !isFinite(x) {
		return x
	}
	return pairExp(pair{hi: x}.add(ln2.neg()))
}

func sinh(x float64) float64 {
	size := math.Abs(x)
	switch t := math.Expm1(size); {
	case size < 1:
		return math.Copysign(2*t-t*t/(t+1), x) / 2
	case size < oneSided:
		return math.Copysign(t+t/(t+1), x) / 2
	}
	return math.Copysign(halfExp(size), x)
}

func cosh(x float64) float64 {
	switch size := math.Abs(x); {
	case size < math.Ln2/2:
		t := math.Expm1(size)
		return 1 + t*t/(2*(1+t))
	case size < oneSided:
		power := pairExp(pair{hi: size})
		return power/2 + 0.5/power
	default:
		return halfExp(size)
	}
}

func tanh(x float64) float64 {
	size := math.Abs(x)
	if size < 1 {
		t := math.Expm1(-2 * size)
		return math.Copysign(t/(t+2), x)
	}
	return math.Copysign(1-2/(math.Expm1(2*size)+2), x)
}
