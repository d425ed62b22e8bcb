package function

import (
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// The errors of a float that is too large or too small for its type.
var (
	ErrFloatOverflow  error = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	ErrFloatUnderflow error = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")
)

// OutOfRange returns the error of an integer that is too large for its kind.
func OutOfRange(kind vector.Kind) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", kind)
}

// PowerOfTen returns 10^n, for n from 0 to vector.MaxNarrowDigits. Floats hold all of those exactly.
func PowerOfTen(n int) int64 { return int64(math.Pow10(n)) }
