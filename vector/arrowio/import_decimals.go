package arrowio

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
)

func (c column) decimals() (*vector.Vector, error) {
	from, isDecimal := c.data.DataType().(arrow.DecimalType)
	if !isDecimal {
		return convert(c, func(x uint64) (decimal.Decimal, error) { return decimal.FromInt128(0, x, 0) })
	}
	if v := c.narrowDecimals(); v != nil {
		return v, nil
	}
	switch scale := int(from.GetScale()); from.ID() {
	case arrow.DECIMAL32:
		return fitted(c, func(x int32) (decimal.Decimal, error) { return decimal.FromInt128(int64(x>>31), uint64(x), scale) })
	case arrow.DECIMAL64:
		return fitted(c, func(x int64) (decimal.Decimal, error) { return decimal.FromInt128(x>>63, uint64(x), scale) })
	case arrow.DECIMAL128:
		return fitted(c, func(x decimal128.Num) (decimal.Decimal, error) {
			return decimal.FromInt128(x.HighBits(), x.LowBits(), scale)
		})
	default:
		return fitted(c, func(x decimal256.Num) (decimal.Decimal, error) { return exactly(x.BigInt(), scale) })
	}
}

// narrowDecimals is the quick way to a numeric of up to 18 digits. It gives nil if any value is out of range.
func (c column) narrowDecimals() (v *vector.Vector) {
	if !c.typ.IsNarrow() {
		return nil
	}
	switch c.data.DataType().ID() {
	case arrow.DECIMAL32:
		v = widen[int32, int64](c)
	case arrow.DECIMAL64:
		v = share[int64](c)
	case arrow.DECIMAL128:
		values := make([]int64, c.data.Len())
		for i, x := range valuesOf[decimal128.Num](c) {
			if values[i] = int64(x.LowBits()); x.HighBits() != values[i]>>63 {
				return nil
			}
		}
		v = vector.Of(c.typ, values, c.valid)
	default:
		return nil
	}
	if limit := int64(math.Pow10(int(c.typ.Size))) - 1; !within(vector.Values[int64](v), -limit, limit) {
		return nil
	}
	return v
}

// fitted holds each value to the type's precision, which Arrow does not enforce.
func fitted[From any](c column, read func(From) (decimal.Decimal, error)) (*vector.Vector, error) {
	fit := func(x From) (decimal.Decimal, error) {
		d, err := read(x)
		if err != nil || c.typ.Size == 0 {
			return d, err
		}
		return d.Fit(int(c.typ.Size), int(c.typ.Scale))
	}
	if !c.typ.IsNarrow() {
		return convert(c, fit)
	}
	return convert(c, func(x From) (int64, error) {
		d, err := fit(x)
		unscaled, _ := d.Unscaled64()
		return unscaled, err
	})
}

// exactly refuses a number that would lose digits other than zeros.
func exactly(coefficient *big.Int, scale int) (decimal.Decimal, error) {
	d, err := decimal.FromBig(new(big.Int).Set(coefficient), scale)
	if err == nil && d.Scale() < scale && decimal.Shift(d.Big(), scale-d.Scale()).Cmp(coefficient) != 0 {
		err = decimal.ErrOverflow
	}
	return d, err
}
