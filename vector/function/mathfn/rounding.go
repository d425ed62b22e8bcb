package mathfn

import (
	"cmp"
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

func roundingFunctions() []function.Function {
	const float, numeric = vector.Float8, vector.Numeric
	abs := []function.Overload{
		integerAbs[int16](vector.Int2), integerAbs[int32](vector.Int4), integerAbs[int64](vector.Int8),
		mapped(vector.Float4, vector.Float4, func(x float32) float32 { return float32(math.Abs(float64(x))) }),
		mapped(float, float, math.Abs), mapped(numeric, numeric, decimal.Decimal.Abs),
	}
	return []function.Function{
		define("abs", "Returns a number without its sign.", abs...),
		define("@", "Returns a number without its sign.", abs...),
		alias(define("ceil", "Rounds up to an integer.",
			mapped(float, float, math.Ceil), mapped(numeric, numeric, decimal.Decimal.Ceil)), "ceiling"),
		define("floor", "Rounds down to an integer.",
			mapped(float, float, math.Floor), mapped(numeric, numeric, decimal.Decimal.Floor)),
		define("round", "Rounds to an integer, or to a number of decimal places. "+
			"A tie goes away from zero for a numeric, and to the even neighbor for a float.",
			mapped(float, float, math.RoundToEven),
			ofNumeric(func(x decimal.Decimal) (decimal.Decimal, error) { return x.Round(0) }),
			function.Binary(numeric, vector.Int4, numeric, func(x decimal.Decimal, scale int32) (decimal.Decimal, error) {
				rounded, err := x.Round(int(scale))
				return rounded, cmp.Or(err, checkScale(rounded, scale))
			})),
		define("trunc", "Rounds toward zero, to an integer or to a number of decimal places.",
			mapped(float, float, math.Trunc),
			mapped(numeric, numeric, func(x decimal.Decimal) decimal.Decimal { return x.Trunc(0) }),
			function.Binary(numeric, vector.Int4, numeric, func(x decimal.Decimal, scale int32) (decimal.Decimal, error) {
				truncated := x.Trunc(int(scale))
				return truncated, checkScale(truncated, scale)
			})),
		define("sign", "Returns -1, 0 or 1.",
			mapped(float, float, floatSign),
			mapped(numeric, numeric, func(x decimal.Decimal) decimal.Decimal { return whole(int64(x.Sign())) })),
		define("scale", "Returns the number of digits after the point.",
			mapped(numeric, vector.Int4, func(x decimal.Decimal) int32 { return int32(x.Scale()) })),
		define("min_scale", "Returns the number of digits after the point that the value needs.",
			mapped(numeric, vector.Int4, func(x decimal.Decimal) int32 { return int32(x.TrimScale().Scale()) })),
		define("trim_scale", "Removes the zeros that end the fraction.", mapped(numeric, numeric, decimal.Decimal.TrimScale)),
	}
}

// checkScale refuses a result that has no room for all the decimal places that were asked for.
func checkScale(x decimal.Decimal, scale int32) error {
	if x.Scale() < min(int(scale), decimal.MaxScale) {
		return sqlerr.Unsupported("a numeric of more than %d digits", decimal.MaxDigits)
	}
	return nil
}

func integerAbs[T integer](kind vector.Kind) function.Overload {
	return function.Unary(kind, kind, func(x T) (T, error) {
		if x = max(x, -x); x < 0 {
			return 0, function.OutOfRange(kind)
		}
		return x, nil
	})
}

func floatSign(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return float64(cmp.Compare(x, 0))
}
