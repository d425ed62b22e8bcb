package mathfn

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

type integer interface{ int16 | int32 | int64 }

func integerFunctions() []function.Function {
	random := define("random", "Returns a random number from 0 up to, but not including, 1.",
		function.Signature(randomFloats, vector.Float8))
	random.Volatility = function.Volatile
	return []function.Function{
		define("mod", "Returns the remainder of a division, with the sign of the dividend.",
			ofIntegers(vector.Int2, mod[int16]), ofIntegers(vector.Int4, mod[int32]), ofIntegers(vector.Int8, mod[int64]),
			ofNumerics(decimal.Mod)),
		define("div", "Divides, and rounds toward zero to an integer.", ofNumerics(truncatedQuotient)),
		define("gcd", "Returns the greatest common divisor.",
			ofIntegers(vector.Int4, gcd[int32]), ofIntegers(vector.Int8, gcd[int64]), ofNumerics(numericGCD)),
		define("lcm", "Returns the least common multiple.",
			ofIntegers(vector.Int4, lcm[int32]), ofIntegers(vector.Int8, lcm[int64]), ofNumerics(numericLCM)),
		define("factorial", "Multiplies the integers from 1 to n.", function.Unary(vector.Int8, vector.Numeric, factorial)),
		define("to_hex", "Writes an integer in hexadecimal, in two's complement.",
			toHex[int32, uint32](vector.Int4), toHex[int64, uint64](vector.Int8)),
		random,
		define("seeded_random", "Returns such a number, always the same for a seed and a position. `TABLESAMPLE ... REPEATABLE` uses it.",
			function.Binary(vector.Float8, vector.Int8, vector.Float8, seededRandom)),
	}
}

func seededRandom(seed float64, position int64) (float64, error) {
	var key [16]byte
	binary.LittleEndian.PutUint64(key[:], math.Float64bits(seed))
	binary.LittleEndian.PutUint64(key[8:], uint64(position))
	return float64(xxh3.Hash(key[:])>>11) / (1 << 53), nil
}

func ofIntegers[T integer](kind vector.Kind, compute func(a, b T, kind vector.Kind) (T, error)) function.Overload {
	return function.Binary(kind, kind, kind, func(a, b T) (T, error) { return compute(a, b, kind) })
}

func mod[T integer](a, b T, _ vector.Kind) (T, error) {
	if b == 0 {
		return 0, decimal.ErrDivisionByZero
	}
	return a % b, nil
}

func gcd[T integer](a, b T, kind vector.Kind) (T, error) {
	for b != 0 {
		a, b = b, a%b
	}
	if a = max(a, -a); a < 0 {
		return 0, function.OutOfRange(kind)
	}
	return a, nil
}

func lcm[T integer](a, b T, kind vector.Kind) (T, error) {
	if a == 0 || b == 0 {
		return 0, nil
	}
	divisor, err := gcd(a, b, kind)
	if err != nil {
		return 0, err
	}
	multiple, fits := decimal.MulInt64(int64(a/divisor), int64(b), 0).Abs().Unscaled64()
	if !fits || int64(T(multiple)) != multiple {
		return 0, function.OutOfRange(kind)
	}
	return T(multiple), nil
}

// aligned returns the coefficients of numbers at the greatest of their scales.
func aligned(numbers ...decimal.Decimal) (coefficients []*big.Int, scale int) {
	for _, number := range numbers {
		scale = max(scale, number.Scale())
	}
	for _, number := range numbers {
		coefficients = append(coefficients, decimal.Shift(number.Big(), scale-number.Scale()))
	}
	return coefficients, scale
}

func truncatedQuotient(a, b decimal.Decimal) (decimal.Decimal, error) {
	if b.Sign() == 0 {
		return b, decimal.ErrDivisionByZero
	}
	c, _ := aligned(a, b)
	return decimal.FromBig(c[0].Quo(c[0], c[1]), 0)
}

func numericGCD(a, b decimal.Decimal) (decimal.Decimal, error) {
	c, scale := aligned(a, b)
	return decimal.FromBig(new(big.Int).GCD(nil, nil, c[0], c[1]), scale)
}

func numericLCM(a, b decimal.Decimal) (decimal.Decimal, error) {
	c, scale := aligned(a, b)
	multiple := new(big.Int).Mul(c[0], c[1])
	if multiple.Sign() != 0 {
		multiple.Quo(multiple.Abs(multiple), new(big.Int).GCD(nil, nil, c[0], c[1]))
	}
	return decimal.FromBig(multiple, scale)
}

func factorial(n int64) (product decimal.Decimal, err error) {
	if n < 0 {
		return product, sqlerr.New(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	}
	for product = whole(1); n > 1 && err == nil; n-- {
		product, err = decimal.Mul(product, whole(n))
	}
	return product, err
}

func toHex[T int32 | int64, Unsigned uint32 | uint64](kind vector.Kind) function.Overload {
	return perRow(func(row *function.Row, out *vector.Builder) error {
		var buffer [16]byte
		out.AppendBytes(strconv.AppendUint(buffer[:0], uint64(Unsigned(function.Arg[T](row, 0))), 16))
		return nil
	}, vector.Text, kind)
}

func randomFloats(_ *function.Context, _ []*vector.Vector, n int) (*vector.Vector, error) {
	out, values := vector.Make[float64](vector.Float8.Type(), n)
	for i := range values {
		values[i] = rand.Float64()
	}
	return out, nil
}
