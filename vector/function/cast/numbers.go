package cast

import (
	"math"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/pgtext"
)

type number interface {
	int16 | int32 | int64 | float32 | float64
}

var (
	bigint = vector.Int8.Type()
	double = vector.Float8.Type()
	wide   = vector.Numeric.Type()
)

// betweenNumbers widens the small types first, which loses nothing and leaves few pairs to write.
func betweenNumbers(from, to vector.Type) conversion {
	switch {
	case to.Scale < 0:
		return func(*function.Context, *vector.Vector) (*vector.Vector, error) { return nil, pgtext.ErrNegativeScale }
	case from.Kind == vector.Int2:
		return fromSmallInteger[int16](to)
	case from.Kind == vector.Int4:
		return fromSmallInteger[int32](to)
	case from.Kind == vector.Float4 && to.Kind == vector.Numeric:
		return each(wide, func(x float32) (decimal.Decimal, error) { return decimal.FromFloat(float64(x), 32) }).
			then(fromWide(to))
	case from.Kind == vector.Float4:
		return convertTo[float32, float64](double).then(fromDouble(to))
	case from.Kind == vector.Float8:
		return fromDouble(to)
	case from.Kind == vector.Numeric && to.Kind == vector.Float4:
		return format(vector.Text.Type()).then(parse(to)) // Going through a double would round twice.
	case from.Layout() == vector.Int64s:
		return fromUnscaled(int(from.Scale), to)
	}
	return fromWide(to)
}

// convertTo is Go's own conversion.
func convertTo[From, To number](to vector.Type) conversion {
	return bulk(to, func(out []To, in []From) {
		out = out[:len(in)]
		for i, x := range in {
			out[i] = To(x)
		}
	})
}

// within passes on values that are all in [least, most], and otherwise fails with what problem returns.
func within[T int64 | float64](least, most T, problem func() error) conversion {
	return func(_ *function.Context, v *vector.Vector) (*vector.Vector, error) {
		for i, x := range vector.Values[T](v) {
			if inside := x >= least && x <= most; !inside && !v.IsNull(i) {
				return nil, problem()
			}
		}
		return v, nil
	}
}

func outOfRange(to vector.Type) func() error {
	return func() error { return function.OutOfRange(to.Kind) }
}

func fromSmallInteger[T int16 | int32](to vector.Type) conversion {
	const integerDigits = 10
	switch {
	case to.Kind == vector.Int4:
		return convertTo[T, int32](to)
	case to.Kind == vector.Float8:
		return convertTo[T, float64](to)
	case to.IsNarrow() && to.Scale == 0 && to.Size >= integerDigits:
		return convertTo[T, int64](to)
	}
	return convertTo[T, int64](bigint).then(fromUnscaled(0, to))
}

// fromUnscaled converts a bigint or a narrow numeric: an int64 in units of 10^-scale.
func fromUnscaled(scale int, to vector.Type) conversion {
	switch {
	case to.Kind == vector.Float4:
		return convertTo[int64, float32](to)
	case to.Kind == vector.Float8:
		return unscaledToDouble(scale)
	case to.Layout() == vector.Decimals, max(scale, int(to.Scale)) > vector.MaxNarrowDigits:
		return bulk(wide, func(out []decimal.Decimal, in []int64) {
			for i, x := range in {
				out[i] = decimal.FromInt64(x, scale)
			}
		}).then(fromWide(to))
	case to.Kind == vector.Numeric:
		return unscaledToNarrow(scale, to)
	case scale > 0:
		return dropDigits(scale).then(fromUnscaled(0, to))
	case to.Kind == vector.Int2:
		return within[int64](math.MinInt16, math.MaxInt16, outOfRange(to)).then(convertTo[int64, int16](to))
	case to.Kind == vector.Int4:
		return within[int64](math.MinInt32, math.MaxInt32, outOfRange(to)).then(convertTo[int64, int32](to))
	}
	return relabel(to)
}

func unscaledToDouble(scale int) conversion {
	if scale == 0 {
		return convertTo[int64, float64](double)
	}
	// Where the digits and the power of ten are both exact as floats, one division rounds correctly.
	exactBelow, unit := int64(1)<<53, math.Pow10(scale)
	if scale > 22 {
		exactBelow = 0
	}
	return bulk(double, func(out []float64, in []int64) {
		for i, x := range in {
			if x < exactBelow && x > -exactBelow {
				out[i] = float64(x) / unit
			} else {
				out[i] = decimal.FromInt64(x, scale).Float64()
			}
		}
	})
}

func unscaledToNarrow(scale int, to vector.Type) conversion {
	added := int(to.Scale) - scale
	if added < 0 {
		return dropDigits(-added).then(unscaledToNarrow(int(to.Scale), to))
	}
	factor := function.PowerOfTen(added)
	most := (function.PowerOfTen(int(to.Size)) - 1) / factor
	fitting := within(-most, most, func() error { return decimal.FieldOverflow(int(to.Size), int(to.Scale)) })
	if added == 0 {
		return fitting.then(relabel(to))
	}
	return fitting.then(bulk(to, func(out, in []int64) {
		for i, x := range in {
			out[i] = x * factor
		}
	}))
}

// dropDigits rounds away the last digits of a narrow numeric, halves away from zero.
func dropDigits(count int) conversion {
	unit := function.PowerOfTen(count)
	return bulk(bigint, func(out, in []int64) {
		for i, x := range in {
			out[i] = (x + (x>>63|1)*(unit/2)) / unit
		}
	})
}

func fromDouble(to vector.Type) conversion {
	switch to.Kind {
	case vector.Float8:
		return relabel(to)
	case vector.Float4:
		return each(to, doubleToReal)
	case vector.Numeric:
		return each(wide, func(x float64) (decimal.Decimal, error) { return decimal.FromFloat(x, 64) }).then(fromWide(to))
	}
	return bulk(double, roundToEven).then(within(math.MinInt64, math.Nextafter(math.MaxInt64, 0), outOfRange(to))).
		then(convertTo[float64, int64](bigint)).then(fromUnscaled(0, to))
}

func roundToEven(out, in []float64) {
	for i, x := range in {
		out[i] = math.RoundToEven(x)
	}
}

func doubleToReal(x float64) (float32, error) {
	switch rounded := float32(x); {
	case math.IsInf(float64(rounded), 0) && !math.IsInf(x, 0):
		return 0, function.ErrFloatOverflow
	case rounded == 0 && x != 0:
		return 0, function.ErrFloatUnderflow
	default:
		return rounded, nil
	}
}

func fromWide(to vector.Type) conversion {
	precision, scale := int(to.Size), int(to.Scale)
	switch {
	case to.Kind == vector.Float8:
		return each(to, func(d decimal.Decimal) (float64, error) { return d.Float64(), nil })
	case to.Kind.IsInteger():
		return each(bigint, func(d decimal.Decimal) (int64, error) {
			if x, fits := d.ToInt64(); fits {
				return x, nil
			}
			return 0, function.OutOfRange(to.Kind)
		}).then(fromUnscaled(0, to))
	case to.IsNarrow():
		return each(to, func(d decimal.Decimal) (int64, error) {
			d, err := d.Fit(precision, scale)
			unscaled, _ := d.Unscaled64() // Eighteen digits always fit.
			return unscaled, err
		})
	case precision > 0:
		return each(to, func(d decimal.Decimal) (decimal.Decimal, error) { return d.Fit(precision, scale) })
	}
	return relabel(to)
}
