package datetime

import (
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

var errDateTooLate error = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range for timestamp")

// DateToTimestamp returns the midnight at which a date starts.
func DateToTimestamp(date int32) (int64, error) {
	switch {
	case date == DateInfinity:
		return TimestampInfinity, nil
	case date == DateMinusInfinity:
		return TimestampMinusInfinity, nil
	case date >= endOfTimestamps:
		return 0, errDateTooLate
	}
	return int64(date) * MicrosPerDay, nil
}

// TimestampToDate returns the day of a timestamp. For one with a time zone, call ToLocal first.
func TimestampToDate(ts int64) int32 {
	switch ts {
	case TimestampInfinity:
		return DateInfinity
	case TimestampMinusInfinity:
		return DateMinusInfinity
	}
	return int32(FloorDiv(ts, MicrosPerDay))
}

// TimestampToTime returns the time of day of a timestamp, which an infinity does not have.
func TimestampToTime(ts int64) (clock int64, ok bool) {
	return FloorMod(ts, MicrosPerDay), IsFinite(ts)
}

// IntervalToTime returns the time of day that is v after a midnight.
func IntervalToTime(v Interval) int64 { return FloorMod(v.Micros, MicrosPerDay) }

// MaxPrecision is the number of digits that a fraction of a second has.
const MaxPrecision = 6

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// roundMicros rounds halves away from zero. It wraps around on overflow.
func roundMicros(micros int64, digits int) int64 {
	step := powersOfTen[MaxPrecision-min(max(digits, 0), MaxPrecision)]
	rest := micros % step
	return micros - rest + 2*rest/step*step
}

// RoundTime rounds the seconds of a time of day to that many digits.
func RoundTime(clock int64, digits int) int64 { return roundMicros(clock, digits) }

// RoundTimestamp rounds the seconds to that many digits. Halves go away from the year 2000,
// from which PostgreSQL counts.
func RoundTimestamp(ts int64, digits int) int64 {
	const year2000 = 10957 * MicrosPerDay
	if !IsFinite(ts) {
		return ts
	}
	return roundMicros(ts-year2000, digits) + year2000
}

// AddMonths moves a timestamp by whole months, to the month's last day if it has no such day.
func AddMonths(ts, months int64) (int64, error) {
	if !IsFinite(ts) {
		return ts, nil
	}
	if months != int64(int32(months)) {
		return 0, ErrTimestampRange
	}
	days, clock := Split(ts)
	year, month, day := Civil(days)
	months += year*12 + month - 1
	year, month = FloorDiv(months, 12), FloorMod(months, 12)+1
	return Join(DaysOf(year, month, min(day, DaysInMonth(year, month))), clock)
}

// AddInterval adds v's months, then its days, then its time. Months and days follow the clocks
// of the zone, which is time.UTC for a timestamp without time zone.
func AddInterval(ts int64, v Interval, zone *time.Location) (int64, error) {
	offsets := OffsetsOf(zone)
	return offsets.AddInterval(ts, v)
}

// AddInterval is the function of that name, in o's zone.
func (o *Offsets) AddInterval(ts int64, v Interval) (int64, error) {
	if !IsFinite(ts) {
		return ts, nil
	}
	if v.Months != 0 {
		local, err := AddMonths(o.ToLocal(ts), int64(v.Months))
		if err != nil {
			return 0, err
		}
		ts = o.FromLocal(local)
	}
	if v.Days != 0 {
		local, err := Join(int64(v.Days), o.ToLocal(ts))
		if err != nil {
			return 0, err
		}
		ts = o.FromLocal(local)
	}
	ts, ok := addExact(ts, v.Micros)
	if !ok {
		return 0, ErrTimestampRange
	}
	return CheckTimestamp(ts)
}

// Between returns a - b, in days of 24 hours and a time.
func Between(a, b int64) (Interval, error) {
	if !IsFinite(a) || !IsFinite(b) {
		return Interval{}, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite timestamps")
	}
	micros, ok := subExact(a, b)
	if !ok {
		return Interval{}, ErrIntervalRange
	}
	return Interval{Days: int32(micros / MicrosPerDay), Micros: micros % MicrosPerDay}, nil
}
