package timefn

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

func intervalFunctions() []function.Function {
	const ts, tz, interval = vector.Timestamp, vector.TimestampTZ, vector.Interval
	const ageSummary = "Subtracts timestamps in years, months and days; with one argument, from today's midnight."
	ageToday := define("age", ageSummary, perRow(age, interval, ts), perRow(age, interval, tz))
	ageToday.Volatility = function.ReadsClock
	return []function.Function{
		define("age", ageSummary, perRow(age, interval, ts, ts), perRow(age, interval, tz, tz)),
		ageToday,
		define("justify_hours", "Turns each 24 hours of an interval into a day.", function.Unary(interval, interval, justifyHours)),
		define("justify_days", "Turns each 30 days of an interval into a month.", function.Unary(interval, interval, justifyDays)),
		define("justify_interval", "Turns hours into days and days into months, and gives all parts one sign.",
			function.Unary(interval, interval, justifyInterval)),
	}
}

func age(row *function.Row) (datetime.Interval, error) {
	offsets := offsetsFor(row.Args[0].Type().Kind, row.Context)
	to, from := function.Arg[int64](row, 0), function.Arg[int64](row, len(row.Args)-1)
	if len(row.Args) == 1 {
		today, _ := datetime.Split(localNow(row.Context))
		to = offsets.FromLocal(today * datetime.MicrosPerDay)
	}
	switch {
	case !datetime.IsFinite(to) || !datetime.IsFinite(from):
		return datetime.Interval{}, datetime.ErrTimestampRange
	case to < from:
		return calendarDistance(offsets.ToLocal(to), offsets.ToLocal(from)).Neg()
	}
	return calendarDistance(offsets.ToLocal(from), offsets.ToLocal(to)), nil
}

// calendarDistance subtracts field by field. A month that is borrowed is as long as the earlier one.
func calendarDistance(earlier, later int64) datetime.Interval {
	fromDays, fromClock := datetime.Split(earlier)
	toDays, toClock := datetime.Split(later)
	fromYear, fromMonth, fromDay := datetime.Civil(fromDays)
	toYear, toMonth, toDay := datetime.Civil(toDays)
	months, days, clock := (toYear-fromYear)*12+toMonth-fromMonth, toDay-fromDay, toClock-fromClock
	if clock < 0 {
		days, clock = days-1, clock+datetime.MicrosPerDay
	}
	if days < 0 {
		months, days = months-1, days+datetime.DaysInMonth(fromYear, fromMonth)
	}
	return datetime.Interval{Months: int32(months), Days: int32(days), Micros: clock}
}

// carry moves whole large units out of small, and leaves the two with one sign.
func carry(large, small, smallPerLarge int64) (int64, int64) {
	large, small = large+small/smallPerLarge, small%smallPerLarge
	switch {
	case large > 0 && small < 0:
		return large - 1, small + smallPerLarge
	case large < 0 && small > 0:
		return large + 1, small - smallPerLarge
	}
	return large, small
}

func justifyHours(v datetime.Interval) (datetime.Interval, error) {
	days, micros := carry(int64(v.Days), v.Micros, datetime.MicrosPerDay)
	return datetime.MakeInterval(int64(v.Months), days, micros)
}

func justifyDays(v datetime.Interval) (datetime.Interval, error) {
	months, days := carry(int64(v.Months), int64(v.Days), datetime.DaysPerMonth)
	return datetime.MakeInterval(months, days, v.Micros)
}

func justifyInterval(v datetime.Interval) (datetime.Interval, error) {
	days, micros := carry(int64(v.Months)*datetime.DaysPerMonth+int64(v.Days), v.Micros, datetime.MicrosPerDay)
	return datetime.MakeInterval(days/datetime.DaysPerMonth, days%datetime.DaysPerMonth, micros)
}
