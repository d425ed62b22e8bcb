package mathfn

import (
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

const radiansPerDegree float64 = math.Pi / 180

var errInputRange = sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")

func angleFunctions() []function.Function {
	ofAngle := func(compute func(float64) float64) function.Overload {
		return within(-math.MaxFloat64, math.MaxFloat64, compute)
	}
	pi := func(*function.Context, []*vector.Vector, int) (*vector.Vector, error) {
		return vector.Scalar(vector.Float8.Type(), math.Pi), nil
	}
	return []function.Function{
		define("pi", "Returns the ratio of a circle's circumference to its diameter.", function.Signature(pi, vector.Float8)),
		define("degrees", "Converts radians to degrees.", converter(func(x float64) float64 { return x / radiansPerDegree })),
		define("radians", "Converts degrees to radians.", converter(func(x float64) float64 { return x * radiansPerDegree })),
		define("sin", "Returns the sine of an angle in radians.", ofAngle(sin)),
		define("cos", "Returns the cosine of an angle in radians.", ofAngle(cos)),
		define("tan", "Returns the tangent of an angle in radians.", ofAngle(tan)),
		define("cot", "Returns the cotangent of an angle in radians.", ofAngle(func(x float64) float64 { return 1 / tan(x) })),
		define("asin", "Returns the inverse sine, in radians.", within(-1, 1, asin)),
		define("acos", "Returns the inverse cosine, in radians.", within(-1, 1, acos)),
		define("atan", "Returns the inverse tangent, in radians.", anywhere(func(x float64) float64 { return atan2(x, 1) })),
		define("atan2", "Returns the angle of the point with the given y and x, in radians.",
			ofFloats(func(y, x float64) (float64, error) { return atan2(y, x), nil })),
		define("sind", "Returns the sine of an angle in degrees.", ofAngle(sind)),
		define("cosd", "Returns the cosine of an angle in degrees.", ofAngle(cosd)),
		define("tand", "Returns the tangent of an angle in degrees.", ofAngle(tand)),
		define("cotd", "Returns the cotangent of an angle in degrees.", ofAngle(cotd)),
		define("asind", "Returns the inverse sine, in degrees.", within(-1, 1, asind)),
		define("acosd", "Returns the inverse cosine, in degrees.", within(-1, 1, acosd)),
		define("atand", "Returns the inverse tangent, in degrees.", anywhere(func(x float64) float64 { return atan2d(x, 1) })),
		define("atan2d", "Returns the angle of the point with the given y and x, in degrees.",
			ofFloats(func(y, x float64) (float64, error) { return atan2d(y, x), nil })),
	}
}

// within returns the overload of a function that is defined from low to high. NaN gives NaN.
func within(low, high float64, compute func(float64) float64) function.Overload {
	return ofFloat(func(x float64) (float64, error) {
		switch {
		case math.IsNaN(x):
			return x, nil
		case x < low || x > high:
			return 0, errInputRange
		}
		return compute(x), nil
	})
}

func anywhere(compute func(float64) float64) function.Overload {
	return within(math.Inf(-1), math.Inf(1), compute)
}

func converter(convert func(float64) float64) function.Overload {
	return ofFloat(func(x float64) (float64, error) {
		if x == 0 || !isFinite(x) {
			return x, nil
		}
		return inRange(convert(x))
	})
}

func sin(x float64) float64 {
	if x == 0 {
		return x
	}
	sin, _ := pairSinCos(x)
	return sin.hi
}

func cos(x float64) float64 {
	_, cos := pairSinCos(x)
	return cos.hi
}

func tan(x float64) float64 {
	if x == 0 {
		return x
	}
	sin, cos := pairSinCos(x)
	return sin.div(cos).hi
}

func atan2(y, x float64) float64 { return pairAngle(pair{hi: y}, pair{hi: x}) }
func asin(x float64) float64     { return pairAngle(pair{hi: x}, otherLeg(x)) }
func acos(x float64) float64     { return pairAngle(otherLeg(x), pair{hi: x}) }

// otherLeg returns the square root of 1 - x².
func otherLeg(x float64) pair { return exactSum(1, -x).mul(exactSum(1, x)).sqrt() }

// The functions in degrees are scaled by their own values at 30, 45 and 60 degrees,
// so that those angles have exact results.

// fold returns the angle from 0 to 90 degrees with the same sine and cosine but for these signs.
func fold(x float64) (acute, sinSign, cosSign float64) {
	acute, sinSign, cosSign = math.Mod(x, 360), 1, 1
	if acute < 0 {
		acute, sinSign = -acute, -sinSign
	}
	if acute > 180 {
		acute, sinSign = 360-acute, -sinSign
	}
	if acute > 90 {
		acute, cosSign = 180-acute, -cosSign
	}
	return acute, sinSign, cosSign
}

func acuteSin(x float64) float64 {
	if x > 30 {
		return acuteCos(90 - x)
	}
	return sin(x*radiansPerDegree) / sin(30*radiansPerDegree) / 2
}

func acuteCos(x float64) float64 {
	if x > 60 {
		return acuteSin(90 - x)
	}
	return 1 - (1-cos(x*radiansPerDegree))/(1-cos(60*radiansPerDegree))/2
}

func sind(x float64) float64 {
	acute, sign, _ := fold(x)
	return sign * acuteSin(acute)
}

func cosd(x float64) float64 {
	acute, _, sign := fold(x)
	return sign * acuteCos(acute)
}

func tand(x float64) float64 { return ratio(x, acuteSin, acuteCos) }
func cotd(x float64) float64 { return ratio(x, acuteCos, acuteSin) }

func ratio(x float64, dividend, divisor func(float64) float64) float64 {
	acute, sinSign, cosSign := fold(x)
	if quotient := dividend(acute) / divisor(acute); quotient != 0 {
		return sinSign * cosSign * quotient
	}
	return 0
}

func asind(x float64) float64 {
	if math.Abs(x) <= 0.5 {
		return asin(x) / asin(0.5) * 30
	}
	return math.Copysign(90-acosd(math.Abs(x)), x)
}

func acosd(x float64) float64 {
	if x <= 0.5 {
		return 90 - asind(x)
	}
	return acos(x) / acos(0.5) * 60
}

func atan2d(y, x float64) float64 { return atan2(y, x) / (math.Pi / 4) * 45 }
