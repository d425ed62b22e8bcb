// Package datetime reads, writes and computes with dates, times, timestamps and intervals
// as PostgreSQL does with DateStyle ISO, MDY and IntervalStyle postgres.
//
// A date is an int32 of days since 1970-01-01, a time an int64 of microseconds since midnight,
// and a timestamp an int64 of microseconds since 1970-01-01. The extremes of dates and timestamps
// are the infinities, which arithmetic and conversions pass through. The calendar is Gregorian
// throughout, and years are counted as astronomers do: year 0 is 1 BC.
//
// Nothing keeps the text it is given. All is safe for concurrent use but Offsets, which is a cache.
package datetime

import (
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Lengths of time, in microseconds.
const (
	MicrosPerMilli  = 1000
	MicrosPerSecond = 1000 * MicrosPerMilli
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
)

// DaysPerMonth is the length of a month where an interval must be measured without a calendar.
const DaysPerMonth = 30

// The infinities.
const (
	DateInfinity           = math.MaxInt32
	DateMinusInfinity      = math.MinInt32
	TimestampInfinity      = math.MaxInt64
	TimestampMinusInfinity = math.MinInt64
)

// The finite values, which start at Julian day 0. PostgreSQL's timestamps count from 2000,
// and so reach 30 years further.
const (
	MinDate      = -2440588                         // 4714-11-24 BC
	MaxDate      = 2145042905                       // 5874897-12-31
	MinTimestamp = MinDate * MicrosPerDay           // 4714-11-24 00:00:00 BC
	MaxTimestamp = endOfTimestamps*MicrosPerDay - 1 // 294246-12-31 23:59:59.999999

	endOfTimestamps = 106751982
)

// The errors of arithmetic that leaves a type's range.
var (
	ErrDateRange      error = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range")
	ErrTimestampRange error = sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
	ErrIntervalRange  error = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

// IsFiniteDate reports whether date is neither of the infinities.
func IsFiniteDate(date int32) bool { return date != DateInfinity && date != DateMinusInfinity }

// IsFinite reports whether a timestamp is neither of the infinities.
func IsFinite(ts int64) bool { return ts != TimestampInfinity && ts != TimestampMinusInfinity }

// CheckDate returns a count of days as a date, if it is in the finite range.
func CheckDate(days int64) (int32, error) {
	if days < MinDate || days > MaxDate {
		return 0, ErrDateRange
	}
	return int32(days), nil
}

// CheckTimestamp returns ts, if it is in the finite range.
func CheckTimestamp(ts int64) (int64, error) {
	if ts < MinTimestamp || ts > MaxTimestamp {
		return 0, ErrTimestampRange
	}
	return ts, nil
}

// FloorDiv divides by a positive number, rounding down and not towards zero.
func FloorDiv(a, b int64) int64 { return a/b + (a%b)>>63 }

// FloorMod is the remainder of FloorDiv, which is never negative.
func FloorMod(a, b int64) int64 {
	r := a % b
	return r + b&(r>>63)
}

// Split returns the day and the time of day of a finite timestamp.
func Split(ts int64) (days, clock int64) {
	days = FloorDiv(ts, MicrosPerDay)
	return days, ts - days*MicrosPerDay
}

// Join is the inverse of Split. The clock may run over into other days.
func Join(days, clock int64) (int64, error) {
	carry, clock := Split(clock)
	if days += carry; days < MinDate || days >= endOfTimestamps {
		return 0, ErrTimestampRange
	}
	return days*MicrosPerDay + clock, nil
}

// SplitClock returns the parts of a time of day, or of an interval's time, all with its sign.
func SplitClock(clock int64) (hour, minute, second, micros int64) {
	return clock / MicrosPerHour, clock / MicrosPerMinute % 60, clock / MicrosPerSecond % 60, clock % MicrosPerSecond
}

// The calendar is computed in years that start in March, which puts the leap day last, and
// from a day so long ago that every division is unsigned.
const (
	daysPer400Years = 146097
	shiftYears      = 400 << 24
	shiftDays       = daysPer400Years<<24 + 719468 // From that first of March to 1970-01-01.
)

// DaysOf returns the days from 1970-01-01 to a date. The day may run over into other months.
func DaysOf(year, month, day int64) int64 {
	y, m := uint64(year+shiftYears), uint64(month)
	if m <= 2 {
		y, m = y-1, m+12
	}
	centuries := y / 100
	return int64(y*1461/4-centuries+centuries/4+(979*m-2919)/32) + day - 1 - shiftDays
}

// Civil is the inverse of DaysOf.
func Civil(days int64) (year, month, day int64) {
	quarters := 4*uint64(days+shiftDays) + 3
	century, inCentury := quarters/daysPer400Years, quarters%daysPer400Years|3
	y, inYear := 100*century+inCentury/1461, inCentury%1461/4
	m := (5*inYear + 461) / 153
	day = int64(inYear-(979*m-2919)/32) + 1
	if m > 12 {
		y, m = y+1, m-12
	}
	return int64(y) - shiftYears, int64(m), day
}

// DaysInMonth returns the length of a month, which is from 1 to 12.
func DaysInMonth(year, month int64) int64 {
	switch {
	case month != 2:
		return 30 + (month+month>>3)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// IsValidDay reports whether the calendar has such a day.
func IsValidDay(year, month, day int64) bool {
	return month >= 1 && month <= 12 && day >= 1 && day <= DaysInMonth(year, month)
}

// Weekday returns the day of the week, from 0 for Sunday.
func Weekday(days int64) int64 { return FloorMod(days+4, 7) }

// ISOWeekday returns the day of the week, from 1 for Monday.
func ISOWeekday(days int64) int64 { return FloorMod(days+3, 7) + 1 }

// DayOfYear returns the day's place in its year, from 1.
func DayOfYear(days int64) int64 {
	year, _, _ := Civil(days)
	return days - DaysOf(year, 1, 0)
}

// ISOWeek returns the year and week of ISO 8601, in which a week belongs to the year of its Thursday.
func ISOWeek(days int64) (year, week int64) {
	thursday := days - ISOWeekday(days) + 4
	year, _, _ = Civil(thursday)
	return year, (thursday-DaysOf(year, 1, 1))/7 + 1
}

// ISOYearStart returns the Monday of an ISO year's first week.
func ISOYearStart(year int64) int64 {
	fourth := DaysOf(year, 1, 4)
	return fourth - ISOWeekday(fourth) + 1
}

// YearOfEra returns a year as it is written, which is without a year 0.
func YearOfEra(year int64) (written int64, bc bool) {
	if year <= 0 {
		return 1 - year, true
	}
	return year, false
}
