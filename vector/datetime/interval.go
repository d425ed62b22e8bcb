package datetime

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Interval is a length of time in three parts that only a calendar can convert into each other.
type Interval struct {
	Months, Days int32
	Micros       int64
}

// MakeInterval returns an interval, if the parts are in range.
func MakeInterval(months, days, micros int64) (Interval, error) {
	if months != int64(int32(months)) || days != int64(int32(days)) {
		return Interval{}, ErrIntervalRange
	}
	return Interval{Months: int32(months), Days: int32(days), Micros: micros}, nil
}

// span measures v with months of 30 days and days of 24 hours. The clock is never negative.
func (v Interval) span() (days, clock int64) {
	days, clock = Split(v.Micros)
	return days + int64(v.Days) + int64(v.Months)*DaysPerMonth, clock
}

// CompareIntervals orders intervals as if each month had 30 days and each day 24 hours.
func CompareIntervals(a, b Interval) int {
	aDays, aClock := a.span()
	bDays, bClock := b.span()
	return cmp.Or(cmp.Compare(aDays, bDays), cmp.Compare(aClock, bClock))
}

// Hash returns a number, not yet mixed, that is the same for intervals that compare as equal.
func (v Interval) Hash() uint64 {
	days, clock := v.span()
	return uint64(days*MicrosPerDay + clock)
}

// Sign returns -1, 0 or +1, as v compares with the empty interval.
func (v Interval) Sign() int { return CompareIntervals(v, Interval{}) }

// FixedLength returns v in microseconds, with days of 24 hours, unless it has months or is too long.
func (v Interval) FixedLength() (micros int64, ok bool) {
	micros, ok = addScaled(v.Micros, int64(v.Days), MicrosPerDay)
	return micros, ok && v.Months == 0
}

// Add returns v + w.
func (v Interval) Add(w Interval) (Interval, error) {
	micros, ok := addExact(v.Micros, w.Micros)
	if !ok {
		return Interval{}, ErrIntervalRange
	}
	return MakeInterval(int64(v.Months)+int64(w.Months), int64(v.Days)+int64(w.Days), micros)
}

// Sub returns v - w.
func (v Interval) Sub(w Interval) (Interval, error) {
	micros, ok := subExact(v.Micros, w.Micros)
	if !ok {
		return Interval{}, ErrIntervalRange
	}
	return MakeInterval(int64(v.Months)-int64(w.Months), int64(v.Days)-int64(w.Days), micros)
}

// Neg returns -v.
func (v Interval) Neg() (Interval, error) { return Interval{}.Sub(v) }

// Mul returns v * factor.
func (v Interval) Mul(factor float64) (Interval, error) {
	return cascade(float64(v.Months)*factor, float64(v.Days)*factor, float64(v.Micros)*factor)
}

// Div returns v / divisor.
func (v Interval) Div(divisor float64) (Interval, error) {
	if divisor == 0 {
		return Interval{}, sqlerr.New(sqlerr.DivisionByZero, "division by zero")
	}
	return cascade(float64(v.Months)/divisor, float64(v.Days)/divisor, float64(v.Micros)/divisor)
}

// cascade makes an interval of parts with fractions, each of which passes to the next smaller part.
// The conversions to float64 keep the compiler from fusing operations, which would round otherwise.
func cascade(months, days, micros float64) (Interval, error) {
	const secondsPerDay = MicrosPerDay / MicrosPerSecond
	if !(months >= math.MinInt32 && months <= math.MaxInt32 && days >= math.MinInt32 && days <= math.MaxInt32) {
		return Interval{}, ErrIntervalRange
	}
	sixPlaces := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	monthDays := sixPlaces((months - math.Trunc(months)) * DaysPerMonth)
	seconds := sixPlaces((days - math.Trunc(days) + monthDays - math.Trunc(monthDays)) * secondsPerDay)
	carry := math.Trunc(seconds / secondsPerDay)
	seconds -= float64(carry * secondsPerDay)
	micros = math.RoundToEven(micros + float64(seconds*MicrosPerSecond))
	if !(micros >= math.MinInt64 && micros < math.MaxInt64) {
		return Interval{}, ErrIntervalRange
	}
	return MakeInterval(int64(months), int64(days)+int64(carry)+int64(monthDays), int64(micros))
}

// Truncate drops what is finer than unit, which is from Microsecond to Millennium but not Week.
func (v Interval) Truncate(unit Unit) Interval {
	if months := int32(unit.Months()); months != 0 {
		return Interval{Months: v.Months - v.Months%months}
	}
	if unit == Day {
		v.Micros = 0
	} else {
		v.Micros -= v.Micros % unit.Micros()
	}
	return v
}

// TruncateInterval fits v to INTERVAL from [TO to], with fields named as for ParseIntervalFields.
func TruncateInterval(v Interval, from, to string) Interval {
	if unit := lastField(from, to); unit > Second {
		return v.Truncate(unit)
	}
	return v
}

// RoundInterval rounds the seconds to that many digits, halves away from zero.
func RoundInterval(v Interval, digits int) (Interval, error) {
	rounded := roundMicros(v.Micros, digits)
	if rounded != 0 && rounded^v.Micros < 0 {
		return Interval{}, ErrIntervalRange
	}
	v.Micros = rounded
	return v, nil
}

func addExact(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (a^sum)&(b^sum) >= 0
}

func subExact(a, b int64) (int64, bool) {
	difference := a - b
	return difference, (a^b)&(a^difference) >= 0
}

// addScaled returns sum + count*scale for a positive scale, and whether each step was exact.
func addScaled(sum, count, scale int64) (int64, bool) {
	high, low := bits.Mul64(uint64(count), uint64(scale))
	sum, ok := addExact(sum, int64(low))
	return sum, ok && int64(high)-scale&(count>>63) == int64(low)>>63
}
