package decimal

import "math/bits"

// maxDigits64 is the exponent of the greatest power of ten in a uint64.
const maxDigits64 = 19

type uint128 struct{ hi, lo uint64 }

var powersOfTen = func() (powers [MaxDigits + 1]uint128) {
	powers[0].lo = 1
	for i := 1; i < len(powers); i++ {
		powers[i], _ = powers[i-1].mul64(10)
	}
	return powers
}()

func (u uint128) isZero() bool { return u.hi|u.lo == 0 }

func (u uint128) less(v uint128) bool { return u.hi < v.hi || u.hi == v.hi && u.lo < v.lo }

func (u uint128) add64(v uint64) uint128 {
	lo, carry := bits.Add64(u.lo, v, 0)
	return uint128{u.hi + carry, lo}
}

func (u uint128) mul64(v uint64) (product uint128, ok bool) {
	carry, lo := bits.Mul64(u.lo, v)
	top, hi := bits.Mul64(u.hi, v)
	hi, carry = bits.Add64(hi, carry, 0)
	return uint128{hi, lo}, top|carry == 0
}

func (u uint128) mul(v uint128) (product uint128, ok bool) {
	if v.hi != 0 {
		u, v = v, u
	}
	product, ok = u.mul64(v.lo)
	return product, ok && v.hi == 0
}

func (u uint128) divMod64(v uint64) (quotient uint128, remainder uint64) {
	if u.hi >= v {
		quotient.hi, u.hi = u.hi/v, u.hi%v
	}
	quotient.lo, remainder = bits.Div64(u.hi, u.lo, v)
	return quotient, remainder
}

// shiftLeft multiplies by 10^n.
func (u uint128) shiftLeft(n int) (product uint128, ok bool) {
	if n > MaxDigits {
		return u, u.isZero()
	}
	return u.mul(powersOfTen[n])
}

// shiftRight divides by 10^n, n > 0, and says how the remainder stands to half of that.
func (u uint128) shiftRight(n int) (quotient uint128, inexact, halfOrMore bool) {
	if n > MaxDigits {
		return uint128{}, !u.isZero(), false
	}
	var low uint64
	if n > maxDigits64 {
		u, low = u.divMod64(powersOfTen[maxDigits64].lo)
		n -= maxDigits64
	}
	quotient, high := u.divMod64(powersOfTen[n].lo)
	return quotient, low|high != 0, high >= powersOfTen[n].lo/2
}

// digits returns the length of u in decimal, which is 0 for zero. It must be below 10^38.
func (u uint128) digits() int {
	length := bits.Len64(u.lo)
	if u.hi != 0 {
		length = 64 + bits.Len64(u.hi)
	}
	n := length * 1233 >> 12 // Times log10(2), which leaves it right or one short.
	if !u.less(powersOfTen[n]) {
		n++
	}
	return n
}
