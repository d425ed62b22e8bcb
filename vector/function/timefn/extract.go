package timefn

import (
	"math"
	"math/big"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

func extractFunctions() []function.Function {
	return []function.Function{
		define("extract", "Returns a field of a date, time or interval, such as its hour or epoch.", numerics.overloads()...),
		define("date_part", "Is extract with a double precision result.", floats.overloads()...),
	}
}

// A field is something that can be extracted.
type field struct {
	// of computes it from a local day and time of day, and an offset. Epoch has no such function.
	of    func(days, clock, offset int64) int64
	grain int64 // How long it keeps one value.
	scale int   // The digits of its fraction, in units of which it is computed.
	grows bool  // It never wraps around, so it is infinite at the infinities.
}

func clockField(grain int64, scale int, of func(clock int64) int64) field {
	return field{grain: grain, scale: scale, of: func(_, clock, _ int64) int64 { return of(clock) }}
}

func dayField(of func(days int64) int64) field {
	return field{grain: datetime.MicrosPerDay, of: func(days, _, _ int64) int64 { return of(days) }}
}

func zoneField(of func(seconds int64) int64) field {
	return field{grain: datetime.MicrosPerDay, of: func(_, _, offset int64) int64 { return of(offset / datetime.MicrosPerSecond) }}
}

func growing(f field) field {
	f.grows = true
	return f
}

func yearOf(days int64) int64  { year, _, _ := datetime.Civil(days); return year }
func monthOf(days int64) int64 { _, month, _ := datetime.Civil(days); return month }
func dayOf(days int64) int64   { _, _, day := datetime.Civil(days); return day }

func isoYearOf(days int64) int64 { year, _ := datetime.ISOWeek(days); return year }
func isoWeekOf(days int64) int64 { _, week := datetime.ISOWeek(days); return week }

func microsOfMinute(clock int64) int64 { return clock % datetime.MicrosPerMinute }

// ordinal numbers the periods of so many years that start in the year 1, from -1 to 1 without a 0.
func ordinal(year, years int64) int64 {
	period := datetime.FloorDiv(year-1, years)
	if period >= 0 {
		period++
	}
	return period
}

var fields = [...]field{
	datetime.Microsecond:  clockField(1, 0, microsOfMinute),
	datetime.Millisecond:  clockField(1, 3, microsOfMinute),
	datetime.Second:       clockField(1, 6, microsOfMinute),
	datetime.Minute:       clockField(datetime.MicrosPerMinute, 0, func(clock int64) int64 { return clock / datetime.MicrosPerMinute % 60 }),
	datetime.Hour:         clockField(datetime.MicrosPerHour, 0, func(clock int64) int64 { return clock / datetime.MicrosPerHour }),
	datetime.Day:          dayField(dayOf),
	datetime.Week:         dayField(isoWeekOf),
	datetime.Month:        dayField(monthOf),
	datetime.Quarter:      dayField(func(days int64) int64 { return (monthOf(days) + 2) / 3 }),
	datetime.Year:         growing(dayField(func(days int64) int64 { return ordinal(yearOf(days), 1) })),
	datetime.Decade:       growing(dayField(func(days int64) int64 { return datetime.FloorDiv(yearOf(days), 10) })),
	datetime.Century:      growing(dayField(func(days int64) int64 { return ordinal(yearOf(days), 100) })),
	datetime.Millennium:   growing(dayField(func(days int64) int64 { return ordinal(yearOf(days), 1000) })),
	datetime.ZoneOffset:   zoneField(func(seconds int64) int64 { return seconds }),
	datetime.ZoneHour:     zoneField(func(seconds int64) int64 { return seconds / 3600 }),
	datetime.ZoneMinute:   zoneField(func(seconds int64) int64 { return seconds / 60 % 60 }),
	datetime.Epoch:        {grain: 1, scale: 6, grows: true},
	datetime.Julian:       growing(dayField(func(days int64) int64 { return days - datetime.MinDate })),
	datetime.DayOfWeek:    dayField(datetime.Weekday),
	datetime.ISODayOfWeek: dayField(datetime.ISOWeekday),
	datetime.DayInYear:    dayField(datetime.DayOfYear),
	datetime.ISOYear:      growing(dayField(func(days int64) int64 { return ordinal(isoYearOf(days), 1) })),
}

// hasField reports whether a unit can be extracted from values of a kind.
func hasField(kind vector.Kind, unit datetime.Unit) bool {
	switch {
	case kind == vector.TimestampTZ, unit == datetime.Epoch:
		return true
	case kind == vector.Time:
		return unit <= datetime.Hour
	case kind == vector.Interval:
		return unit <= datetime.Millennium && unit != datetime.Week
	case kind == vector.Date && unit <= datetime.Hour:
		return false
	}
	return unit < datetime.ZoneOffset || unit > datetime.ZoneMinute
}

func unknownUnit(name []byte, kind vector.Kind) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "unit \"%s\" not recognized for type %s", strings.ToLower(string(name)), kind)
}

func unsupportedUnit(name []byte, kind vector.Kind) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "unit \"%s\" not supported for type %s", strings.ToLower(string(name)), kind)
}

// extraction is how fields become the results of one of the two functions.
type extraction[R vector.Value] struct {
	result   vector.Kind
	fixed    func(units int64, scale int) R
	infinite func(negative bool) (R, error)
	julian   func(days, clock int64) (R, error)     // The days with the time of day as their fraction.
	seconds  func(seconds, micros int64) (R, error) // A sum that may not fit an int64 of microseconds.
}

var numerics = extraction[decimal.Decimal]{
	result: vector.Numeric,
	fixed:  decimal.FromInt64,
	infinite: func(bool) (decimal.Decimal, error) {
		return decimal.Decimal{}, sqlerr.Unsupported("an infinite numeric").WithHint("Use date_part, or test with isfinite first.")
	},
	julian: func(days, clock int64) (decimal.Decimal, error) {
		fraction, err := decimal.DivBig(big.NewInt(clock), 0, big.NewInt(datetime.MicrosPerDay), 0)
		if err != nil {
			return fraction, err
		}
		return decimal.Add(decimal.FromInt64(days, 0), fraction)
	},
	seconds: func(seconds, micros int64) (decimal.Decimal, error) {
		return decimal.Add(decimal.FromInt64(seconds, 0), decimal.FromInt64(micros, 6))
	},
}

var floats = extraction[float64]{
	result: vector.Float8,
	fixed: func(units int64, scale int) float64 {
		return float64(units) / math.Pow10(scale)
	},
	infinite: func(negative bool) (float64, error) {
		if negative {
			return math.Inf(-1), nil
		}
		return math.Inf(1), nil
	},
	julian: func(days, clock int64) (float64, error) {
		return float64(days) + float64(clock)/datetime.MicrosPerDay, nil
	},
	seconds: func(seconds, micros int64) (float64, error) {
		return float64(seconds) + float64(micros)/datetime.MicrosPerSecond, nil
	},
}

func (e extraction[R]) overloads() []function.Overload {
	overloads := []function.Overload{
		stepwise[int32, R]{subject: 1, compile: e.ofDate}.overload(e.result, vector.Text, vector.Date),
		function.Stateful(e.ofIntervals, e.result, vector.Text, vector.Interval),
	}
	for _, kind := range []vector.Kind{vector.Time, vector.Timestamp, vector.TimestampTZ} {
		compile := func(s *site) (step[R], error) { return e.ofTimestamp(s, kind) }
		overloads = append(overloads, stepwise[int64, R]{subject: 1, compile: compile}.overload(e.result, vector.Text, kind))
	}
	return overloads
}

func (e extraction[R]) unitNamed(name []byte, kind vector.Kind) (datetime.Unit, error) {
	switch unit := datetime.UnitNamed(string(name)); {
	case unit == datetime.NoUnit:
		return unit, unknownUnit(name, kind)
	case !hasField(kind, unit):
		return unit, unsupportedUnit(name, kind)
	default:
		return unit, nil
	}
}

func (e extraction[R]) atInfinity(f field, x int64) (result R, same stretch, err error) {
	if !f.grows {
		return result, only(x), errNull
	}
	result, err = e.infinite(x < 0)
	return result, only(x), err
}

// convert returns a field's value. Seconds are summed as PostgreSQL does, which decides a float's last bit.
func (e extraction[R]) convert(units int64, scale int) R {
	if e.result == vector.Float8 && scale > 0 {
		fraction := units % datetime.MicrosPerSecond
		return any(floats.fixed(units-fraction, scale) + floats.fixed(fraction, scale)).(R)
	}
	return e.fixed(units, scale)
}

func (e extraction[R]) ofDate(s *site) (step[R], error) {
	kind := vector.Date
	if e.result == vector.Float8 {
		kind = vector.Timestamp // For date_part a date is its midnight, and so has an hour.
	}
	unit, err := e.unitNamed(s.Bytes(0), kind)
	f := fields[unit]
	return func(days int64) (R, stretch, error) {
		switch {
		case !datetime.IsFiniteDate(int32(days)):
			return e.atInfinity(f, days)
		case unit == datetime.Epoch:
			return e.fixed(days*secondsPerDay, 0), only(days), nil
		}
		return e.fixed(f.of(days, 0, 0), 0), only(days), nil
	}, err
}

func (e extraction[R]) ofTimestamp(s *site, kind vector.Kind) (step[R], error) {
	unit, err := e.unitNamed(s.Bytes(0), kind)
	f, offsets := fields[unit], offsetsFor(kind, s.Context)
	return func(ts int64) (R, stretch, error) {
		switch {
		case !datetime.IsFinite(ts):
			return e.atInfinity(f, ts)
		case unit == datetime.Epoch:
			return e.fixed(ts, f.scale), only(ts), nil
		}
		local, same := localize(offsets, ts, f.grain)
		days, clock := datetime.Split(local)
		if kind == vector.Time {
			clock = ts // Which may be 24:00.
		}
		if unit == datetime.Julian {
			result, err := e.julian(days-datetime.MinDate, clock)
			return result, only(ts), err
		}
		return e.convert(f.of(days, clock, local-ts), f.scale), same, nil
	}, err
}

const secondsPerDay = datetime.MicrosPerDay / datetime.MicrosPerSecond

func (e extraction[R]) ofIntervals() function.Kernel {
	var units cache[datetime.Unit]
	return function.PerRow(e.result.Type(), appending(func(row *function.Row) (result R, err error) {
		unit, err := units.get(row.Bytes(0), func() (datetime.Unit, error) { return e.unitNamed(row.Bytes(0), vector.Interval) })
		if err != nil {
			return result, err
		}
		v := function.Arg[datetime.Interval](row, 1)
		if unit == datetime.Epoch {
			const secondsPerYear = 365.25 * secondsPerDay
			days := int64(v.Months%12)*datetime.DaysPerMonth + int64(v.Days)
			return e.seconds(int64(v.Months/12)*secondsPerYear+days*secondsPerDay, v.Micros)
		}
		return e.convert(intervalField(v, unit), fields[unit].scale), nil
	}))
}

func intervalField(v datetime.Interval, unit datetime.Unit) int64 {
	switch months := int64(v.Months); {
	case unit < datetime.Day:
		return fields[unit].of(0, v.Micros, 0)
	case unit == datetime.Day:
		return int64(v.Days)
	case unit == datetime.Month:
		return months % 12
	case unit == datetime.Quarter:
		return months%12/3 + 1
	default:
		return months / unit.Months()
	}
}
