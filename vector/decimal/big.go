package decimal

import (
	"encoding/binary"
	"math/big"
)

// Big returns d × 10^Scale.
func (d Decimal) Big() *big.Int {
	var buffer [16]byte
	m := d.magnitude()
	binary.BigEndian.PutUint64(buffer[:], m.hi)
	binary.BigEndian.PutUint64(buffer[8:], m.lo)
	x := new(big.Int).SetBytes(buffer[:])
	if d.isNegative() {
		x.Neg(x)
	}
	return x
}

// FromBig returns coefficient × 10^-scale, rounded to fit. The scale may be negative.
func FromBig(coefficient *big.Int, scale int) (Decimal, error) {
	return FromRatio(coefficient, big.NewInt(1), scale, max(scale, 0))
}

// DivBig is Div for numbers of any size, each a coefficient and a scale.
func DivBig(a *big.Int, aScale int, b *big.Int, bScale int) (Decimal, error) {
	if b.Sign() == 0 {
		return Decimal{}, ErrDivisionByZero
	}
	return FromRatio(a, b, aScale-bScale, QuotientScale(a, aScale, b, bScale))
}

// QuotientScale returns the scale that PostgreSQL gives to a quotient, as DivBig takes it.
func QuotientScale(a *big.Int, aScale int, b *big.Int, bScale int) int {
	return quotientScale(leadOfBig(a, aScale), leadOfBig(b, bScale), max(aScale, bScale))
}

// FromRatio returns a / b × 10^-scale, rounded once to resultScale or to as many digits as fit.
func FromRatio(a, b *big.Int, scale, resultScale int) (Decimal, error) {
	for resultScale = min(resultScale, MaxScale); resultScale >= 0; {
		x := Shift(a, max(resultScale-scale, 0))
		y := Shift(b, max(scale-resultScale, 0))
		q, remainder := x.QuoRem(x.Abs(x), y.Abs(y), new(big.Int))
		if remainder.Lsh(remainder, 1).Cmp(y) >= 0 {
			q.Add(q, big.NewInt(1))
		}
		if q.BitLen() <= 128 && narrowBig(q).less(powersOfTen[MaxDigits]) {
			return signed(narrowBig(q), a.Sign() != b.Sign(), resultScale), nil
		}
		resultScale -= max(1, (q.BitLen()-1)*1233>>12-MaxDigits)
	}
	return Decimal{}, ErrOverflow
}

// Shift returns x × 10^n as a new number, truncated if n is negative.
func Shift(x *big.Int, n int) *big.Int {
	var power *big.Int
	if size := max(n, -n); size <= maxDigits64 {
		power = new(big.Int).SetUint64(powersOfTen[size].lo)
	} else {
		power = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(size)), nil)
	}
	if n < 0 {
		return power.Quo(x, power)
	}
	return power.Mul(x, power)
}

// narrowBig returns the magnitude of x, which has at most 128 bits.
func narrowBig(x *big.Int) uint128 {
	var buffer [16]byte
	x.FillBytes(buffer[:])
	return uint128{binary.BigEndian.Uint64(buffer[:]), binary.BigEndian.Uint64(buffer[8:])}
}

func leadOfBig(x *big.Int, scale int) lead {
	excess := max(x.BitLen()*1233>>12-maxDigits64, 0)
	return leadOf(narrowBig(Shift(x, -excess)), scale-excess)
}

func alignBig(a, b Decimal) (x, y *big.Int, scale int) {
	scale = int(max(a.scale, b.scale))
	return Shift(a.Big(), scale-int(a.scale)), Shift(b.Big(), scale-int(b.scale)), scale
}
