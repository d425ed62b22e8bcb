package operators

import (
	"math/bits"
	"unsafe"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

// The loops here start by cutting their operands to the length of out, which lets the compiler
// drop the bounds checks. They gather signs of overflow in a word, and look at it once.

type integer interface{ int16 | int32 | int64 }

func bitsOf[T integer]() int { return 8 * int(unsafe.Sizeof(T(0))) }

func kindOf[T integer]() vector.Kind {
	switch bitsOf[T]() {
	case 16:
		return vector.Int2
	case 32:
		return vector.Int4
	}
	return vector.Int8
}

func overflowIf[T integer](overflowed bool) error {
	if overflowed {
		return function.OutOfRange(kindOf[T]())
	}
	return nil
}

func addIntegers[T integer](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	var signs T
	for i := range out {
		sum := a[i] + b[i]
		signs |= (a[i] ^ sum) & (b[i] ^ sum)
		out[i] = sum
	}
	return overflowIf[T](signs < 0)
}

func subtractIntegers[T integer](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	var signs T
	for i := range out {
		difference := a[i] - b[i]
		signs |= (a[i] ^ b[i]) & (a[i] ^ difference)
		out[i] = difference
	}
	return overflowIf[T](signs < 0)
}

func multiplyIntegers[T integer](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	var lost int64
	for i := range out {
		x, y := int64(a[i]), int64(b[i])
		product := x * y
		if bitsOf[T]() == 64 {
			unsignedHigh, _ := bits.Mul64(uint64(x), uint64(y))
			lost |= (int64(unsignedHigh) - x>>63&y - y>>63&x) ^ product>>63
		} else {
			lost |= product ^ int64(T(product))
		}
		out[i] = T(product)
	}
	return overflowIf[T](lost != 0)
}

func divideIntegers[T integer](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	var signs T
	for i := range out {
		if b[i] == 0 {
			return decimal.ErrDivisionByZero
		}
		quotient := a[i] / b[i]
		signs |= a[i] & b[i] & quotient
		out[i] = quotient
	}
	return overflowIf[T](signs < 0)
}

func moduloIntegers[T integer](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if b[i] == 0 {
			return decimal.ErrDivisionByZero
		}
		out[i] = a[i] % b[i]
	}
	return nil
}

// division returns an overload that multiplies instead of dividing when the divisor is a constant.
func division[T integer](general loop[T, T, T], byConstant func(out, a []T, d divisor)) function.Overload {
	kind := kindOf[T]()
	return function.Stateful(func() function.Kernel {
		divide := general.kernels(kind.Type())()
		return func(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
			if args[0].IsConstant() || !args[1].IsConstant() || vector.At[T](args[1], 0) < 2 {
				return divide(ctx, args, n)
			}
			out := make([]T, n)
			byConstant(out, vector.Values[T](args[0]), newDivisor(int64(vector.At[T](args[1], 0))))
			return vector.Of(kind.Type(), out, vector.ValidInAll(n, args...)), nil
		}
	}, kind, kind, kind)
}

// divisor is a number of at least 2, with its reciprocal in units of 2^-(64+shift), rounded up.
// The rounding is too small to change the quotient of any magnitude up to 2^63.
type divisor struct {
	value      int64
	reciprocal uint64
	shift      uint
}

func newDivisor(value int64) divisor {
	shift := uint(bits.Len64(uint64(value-1)) - 1)
	reciprocal, _ := bits.Div64(1<<shift, 0, uint64(value))
	return divisor{value, reciprocal + 1, shift}
}

func (d divisor) divide(x int64) int64 {
	sign := x >> 63
	high, _ := bits.Mul64(uint64(x^sign-sign), d.reciprocal)
	return int64(high>>(d.shift&63)) ^ sign - sign
}

func quotientsBy[T integer](out, a []T, d divisor) {
	for i, x := range a[:len(out)] {
		out[i] = T(d.divide(int64(x)))
	}
}

func remaindersBy[T integer](out, a []T, d divisor) {
	for i, x := range a[:len(out)] {
		out[i] = x - T(d.divide(int64(x))*d.value)
	}
}

func negateIntegers[T integer](out, a, _ []T) error {
	var signs T
	for i, x := range a[:len(out)] {
		signs |= x & -x
		out[i] = -x
	}
	return overflowIf[T](signs < 0)
}

func absIntegers[T integer](out, a, _ []T) error {
	var signs T
	for i, x := range a[:len(out)] {
		out[i] = max(x, -x)
		signs |= out[i]
	}
	return overflowIf[T](signs < 0)
}

func andBits[T integer](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] & b[i]
	}
	return nil
}

func orBits[T integer](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] | b[i]
	}
	return nil
}

func xorBits[T integer](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] ^ b[i]
	}
	return nil
}

func invertBits[T integer](out, a, _ []T) error {
	for i, x := range a[:len(out)] {
		out[i] = ^x
	}
	return nil
}

// shiftCount wraps a count as processors do for PostgreSQL, which shifts a smallint as an integer.
func shiftCount[T integer](count int32) int32 { return count & int32(max(bitsOf[T](), 32)-1) }

func shiftLeft[T integer](out, a []T, counts []int32) error {
	a, counts = a[:len(out)], counts[:len(out)]
	for i := range out {
		out[i] = a[i] << shiftCount[T](counts[i])
	}
	return nil
}

func shiftRight[T integer](out, a []T, counts []int32) error {
	a, counts = a[:len(out)], counts[:len(out)]
	for i := range out {
		out[i] = a[i] >> shiftCount[T](counts[i])
	}
	return nil
}
