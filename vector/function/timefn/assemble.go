package timefn

import (
	"cmp"
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/datetime"
)

// This file makes dates and timestamps of what to_date and to_timestamp were given.

func fromEpoch(seconds float64) (int64, error) {
	// Counting from 2000, as PostgreSQL does, decides which way half a microsecond goes.
	const year2000, limit = 10957 * secondsPerDay, datetime.MaxTimestamp / datetime.MicrosPerSecond
	switch {
	case math.IsNaN(seconds):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return datetime.TimestampInfinity, nil
	case math.IsInf(seconds, -1):
		return datetime.TimestampMinusInfinity, nil
	case seconds < datetime.MinDate*secondsPerDay || seconds >= limit+1:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range: \"%.6g\"", seconds)
	}
	return int64(math.RoundToEven((seconds-year2000)*datetime.MicrosPerSecond)) + year2000*datetime.MicrosPerSecond, nil
}

func (s *scanner) date(*datetime.Offsets) (int32, error) {
	days, _, err := s.local()
	if err != nil {
		return 0, err
	}
	return datetime.CheckDate(days)
}

func (s *scanner) timestamp(offsets *datetime.Offsets) (int64, error) {
	days, clock, err := s.local()
	if err != nil {
		return 0, err
	}
	ts, err := datetime.Join(days, clock)
	if err != nil {
		return 0, err
	}
	hours, minutes := s.values[zoneHours], s.values[zoneMinutes]
	switch {
	case uint64(hours) > 15 || uint64(minutes) > 59:
		return 0, sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, "time zone displacement out of range: \"%s\"", s.text)
	case s.zoneSign != 0 || minutes != 0:
		ts -= cmp.Or(s.zoneSign, 1) * (hours*60 + minutes) * datetime.MicrosPerMinute
	default:
		ts = offsets.FromLocal(ts)
	}
	return datetime.CheckTimestamp(datetime.RoundTimestamp(ts, cmp.Or(s.precision, datetime.MaxPrecision)))
}

func (s *scanner) local() (days, clock int64, err error) {
	if clock, err = s.clock(); err == nil {
		days, err = s.days()
	}
	return days, clock, err
}

func (s *scanner) outOfRange() error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "date/time field value out of range: \"%s\"", s.text)
}

func (s *scanner) clock() (int64, error) {
	h, m, sec, _ := datetime.SplitClock(s.values[secondOfDay] * datetime.MicrosPerSecond)
	h, m, sec = cmp.Or(s.values[hour24], h), cmp.Or(s.values[minute], m), cmp.Or(s.values[second], sec)
	if s.twelveHour {
		if h < 1 || h > 12 {
			return 0, badFormat("hour \"%d\" is invalid for the 12-hour clock", h).
				WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		h = h%12 + 12*s.values[meridiem]
	}
	micros := s.millis*datetime.MicrosPerMilli + s.values[fraction]
	if uint64(h) > 23 || uint64(m) > 59 || uint64(sec) > 59 || uint64(micros) >= datetime.MicrosPerSecond {
		return 0, s.outOfRange()
	}
	return ((h*60+m)*60+sec)*datetime.MicrosPerSecond + micros, nil
}

// wholeYear joins the year, the century and the era. Without them it is 1 BC.
func (s *scanner) wholeYear() int64 {
	y, c := s.values[year], s.values[century]
	if s.values[era] == 1 {
		c = -c
	}
	switch {
	case c > 0 && y == 0:
		return (c-1)*100 + 1
	case c < 0 && y == 0:
		return c*100 + 1
	case c != 0 && s.yearWidth <= len("YY"):
		y = (max(c, -c)-1)*100 + cmp.Or(y%100, 100)
		if c < 0 {
			y = -y
		}
	case s.values[era] == 1:
		y = -y
	}
	if y < 0 {
		y++
	}
	return y
}

func (s *scanner) days() (int64, error) {
	v := &s.values
	y, m, d := s.wholeYear(), int64(1), int64(1)
	if v[julianDay] != 0 {
		y, m, d = datetime.Civil(v[julianDay] + datetime.MinDate)
	}
	if v[isoWeek] != 0 {
		sinceMonday := datetime.FloorMod(cmp.Or(v[weekday], 2)-2, 7)
		y, m, d = datetime.Civil(datetime.ISOYearStart(y) + (v[isoWeek]-1)*7 + sinceMonday)
	}
	m, d = cmp.Or(v[month], m), cmp.Or(firstDayOfWeek(v[weekOfMonth]), v[day], d)
	if nth := cmp.Or(firstDayOfWeek(v[weekOfYear]), v[dayOfYear], v[isoDayOfYear]); nth != 0 && (m <= 1 || d <= 1) {
		if y == 0 && v[era] == 0 {
			return 0, badFormat("cannot calculate day of year without year information")
		}
		if s.isISO {
			return datetime.ISOYearStart(y) + nth - 1, nil
		}
		nthYear, nthMonth, nthDay := datetime.Civil(datetime.DaysOf(y, 1, nth))
		if nthYear != y {
			return 0, s.outOfRange()
		}
		if m <= 1 {
			m = nthMonth
		}
		if d <= 1 {
			d = nthDay
		}
	}
	if !datetime.IsValidDay(y, m, d) {
		return 0, s.outOfRange()
	}
	return datetime.DaysOf(y, m, d), nil
}

// firstDayOfWeek returns the day, from 1, on which a week of a month or year starts, or 0 for no week.
func firstDayOfWeek(week int64) int64 {
	if week == 0 {
		return 0
	}
	return (week-1)*7 + 1
}
