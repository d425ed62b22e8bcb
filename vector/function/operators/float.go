package operators

import (
	"math"

	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

type float interface{ float32 | float64 }

func isInfinite[T float](x T) bool { return math.Abs(float64(x)) > math.MaxFloat64 }

// areFinite tells an overflow from an infinity that was passed on. Its callers have ruled out NaN.
func areFinite[T float](a, b T) bool { return !isInfinite(a) && !isInfinite(b) }

func addFloats[T float](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		sum := a[i] + b[i]
		if isInfinite(sum) && areFinite(a[i], b[i]) {
			return function.ErrFloatOverflow
		}
		out[i] = sum
	}
	return nil
}

func subtractFloats[T float](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		difference := a[i] - b[i]
		if isInfinite(difference) && areFinite(a[i], b[i]) {
			return function.ErrFloatOverflow
		}
		out[i] = difference
	}
	return nil
}

func multiplyFloats[T float](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		product := a[i] * b[i]
		switch {
		case isInfinite(product) && areFinite(a[i], b[i]):
			return function.ErrFloatOverflow
		case product == 0 && a[i] != 0 && b[i] != 0:
			return function.ErrFloatUnderflow
		}
		out[i] = product
	}
	return nil
}

func divideFloats[T float](out, a, b []T) error {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		quotient := a[i] / b[i]
		switch {
		case b[i] == 0 && !math.IsNaN(float64(a[i])):
			return decimal.ErrDivisionByZero
		case isInfinite(quotient) && areFinite(a[i], b[i]):
			return function.ErrFloatOverflow
		case quotient == 0 && a[i] != 0 && !isInfinite(b[i]):
			return function.ErrFloatUnderflow
		}
		out[i] = quotient
	}
	return nil
}

func negateFloats[T float](out, a, _ []T) error {
	for i, x := range a[:len(out)] {
		out[i] = -x
	}
	return nil
}

func absFloats[T float](out, a, _ []T) error {
	for i, x := range a[:len(out)] {
		out[i] = T(math.Abs(float64(x)))
	}
	return nil
}
