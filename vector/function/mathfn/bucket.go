package mathfn

import (
	"cmp"
	"math"
	"math/big"
	"sort"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

func bucketFunctions() []function.Function {
	thresholds := function.Signature(thresholdBuckets, vector.Int4)
	thresholds.Args = []function.Pattern{function.AnyElement, function.AnyArray}
	return []function.Function{
		define("width_bucket", "Returns the bucket of a value, among a count of equal ones between two bounds, "+
			"or among those whose lower bounds are in a sorted array.",
			equalBuckets(vector.Float8, checkFloatBounds, cmp.Compare[float64], floatBucket),
			equalBuckets(vector.Numeric, nil, decimal.Compare, numericBucket),
			thresholds),
	}
}

func invalidBuckets(problem string) error {
	return sqlerr.New(sqlerr.InvalidArgumentForWidthBucket, "%s", problem)
}

// equalBuckets handles the values outside the bounds, and leaves to inside the buckets from 0 to count-1.
func equalBuckets[T vector.Value](kind vector.Kind, check func(x, from, to T) error, compare func(a, b T) int,
	inside func(x, from, to T, count int64) int64,
) function.Overload {
	return perRow(func(row *function.Row, out *vector.Builder) error {
		x, from, to := function.Arg[T](row, 0), function.Arg[T](row, 1), function.Arg[T](row, 2)
		count, bucket := int64(function.Arg[int32](row, 3)), int64(0)
		if count <= 0 {
			return invalidBuckets("count must be greater than zero")
		}
		if check != nil {
			if err := check(x, from, to); err != nil {
				return err
			}
		}
		switch direction := compare(to, from); {
		case direction == 0:
			return invalidBuckets("lower bound cannot equal upper bound")
		case compare(to, x) != direction:
			bucket = count + 1
		case compare(from, x) != direction:
			bucket = min(inside(x, from, to, count)+1, count)
		}
		if bucket > math.MaxInt32 {
			return function.OutOfRange(vector.Int4)
		}
		vector.Append(out, int32(bucket))
		return nil
	}, vector.Int4, kind, kind, kind, vector.Int4)
}

func checkFloatBounds(x, from, to float64) error {
	switch {
	case math.IsNaN(x) || math.IsNaN(from) || math.IsNaN(to):
		return invalidBuckets("operand, lower bound, and upper bound cannot be NaN")
	case !isFinite(from) || !isFinite(to):
		return invalidBuckets("lower and upper bounds must be finite")
	}
	return nil
}

func floatBucket(x, from, to float64, count int64) int64 {
	if scaled := float64(count) * (x - from); isFinite(scaled) && isFinite(to-from) {
		return int64(scaled / (to - from))
	}
	return int64(float64(count) * ((x/2 - from/2) / (to/2 - from/2)))
}

func numericBucket(x, from, to decimal.Decimal, count int64) int64 {
	c, _ := aligned(x, from, to)
	offset, width := c[0].Sub(c[0], c[1]), c[2].Sub(c[2], c[1])
	return offset.Quo(offset.Mul(offset, big.NewInt(count)), width).Int64()
}

func thresholdBuckets(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	thresholds := args[1].Child(0)
	compare := vector.Compare(args[0], thresholds, vector.Order{})
	return function.PerRow(vector.Int4.Type(), func(row *function.Row, out *vector.Builder) error {
		span := function.Arg[vector.Span](row, 1)
		for i := span.Start; thresholds.Validity() != nil && i < span.Start+span.Len; i++ {
			if thresholds.IsNull(int(i)) {
				return sqlerr.New(sqlerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
			}
		}
		vector.Append(out, int32(sort.Search(int(span.Len), func(i int) bool {
			return compare(row.Index&args[0].Mask(), int(span.Start)+i) < 0
		})))
		return nil
	})(ctx, args, n)
}
