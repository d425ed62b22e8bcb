package timefn

import (
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

func binFunctions() []function.Function {
	const ts, tz, interval = vector.Timestamp, vector.TimestampTZ, vector.Interval
	truncate := stepwise[int64, int64]{subject: 1, compile: sparingInfinity(compileTrunc)}
	bin := stepwise[int64, int64]{subject: 1, compile: sparingInfinity(compileDateBin)}
	return []function.Function{
		define("date_trunc", "Rounds a timestamp or interval down to a unit, in the current or a given time zone.",
			truncate.overload(ts, vector.Text, ts),
			truncate.overload(tz, vector.Text, tz),
			truncate.overload(tz, vector.Text, tz, vector.Text),
			perRow(truncateInterval, interval, vector.Text, interval)),
		define("date_bin", "Rounds a timestamp down to a whole number of strides from an origin.",
			bin.overload(ts, interval, ts, ts), bin.overload(tz, interval, tz, tz)),
		define("time_bucket", "Rounds a time down to the start of its bucket, with any time zone, origin or offset, as in TimescaleDB.",
			bucketOverloads()...),
	}
}

// A grid cuts time into bins of a fixed length, or of whole months.
type grid struct {
	micros, months int64
	origin         int64 // The start of one bin: a timestamp, or else a count of months from the year 0.
}

// These lie outside the range of timestamps, with room for any offset. Bins are cut off there.
const (
	beforeAll = datetime.MinTimestamp - 8*datetime.MicrosPerDay
	afterAll  = datetime.MaxTimestamp + datetime.MicrosPerDay + 1
)

// bin returns the bin of a finite timestamp.
func (g grid) bin(ts int64) stretch {
	if g.months == 0 {
		into := datetime.FloorMod(ts, g.micros) - datetime.FloorMod(g.origin, g.micros)
		if into < 0 {
			into += g.micros
		}
		if ts < 0 && into > ts-beforeAll {
			return stretch{beforeAll, ts}
		}
		return stretch{ts - into, ts + min(g.micros-into-1, afterAll-max(ts, 0))}
	}
	month := monthCount(ts)
	month -= datetime.FloorMod(month-g.origin, g.months)
	return stretch{monthStart(month), monthStart(month+g.months) - 1}
}

func monthCount(ts int64) int64 {
	year, month, _ := datetime.Civil(datetime.FloorDiv(ts, datetime.MicrosPerDay))
	return year*12 + month - 1
}

// monthStart is the inverse of monthCount.
func monthStart(count int64) int64 {
	const first, last = beforeAll / datetime.MicrosPerDay, afterAll / datetime.MicrosPerDay
	days := datetime.DaysOf(datetime.FloorDiv(count, 12), datetime.FloorMod(count, 12)+1, 1)
	return min(max(days, first), last) * datetime.MicrosPerDay
}

// step returns the function that finds the start of a bin of local time. If the start keeps the
// offset of the instant, the two hours that share a name when clocks go back stay two bins.
func (g grid) step(offsets *datetime.Offsets, keepsOffset bool) step[int64] {
	return func(ts int64) (int64, stretch, error) {
		if !datetime.IsFinite(ts) {
			return ts, only(ts), nil
		}
		offset := offsets.At(ts)
		first, last := offsets.Stretch(ts)
		bin := g.bin(ts + offset)
		start := bin.first - offset
		same := stretch{max(first, start), max(ts, min(last, bin.last-offset))}
		if !keepsOffset {
			start = offsets.FromLocal(bin.first)
		}
		start, err := datetime.CheckTimestamp(start)
		return start, same, err
	}
}

// aMonday is 2000-01-03, from which weeks and TimescaleDB's buckets are counted.
const aMonday = 10959 * datetime.MicrosPerDay

func truncationUnit(name []byte, kind vector.Kind) (datetime.Unit, error) {
	switch unit := datetime.UnitNamed(string(name)); {
	case unit == datetime.NoUnit, unit > datetime.ZoneMinute:
		return unit, unknownUnit(name, kind)
	case unit > datetime.Millennium, unit == datetime.Week && kind == vector.Interval:
		return unit, unsupportedUnit(name, kind)
	default:
		return unit, nil
	}
}

func compileTrunc(s *site) (step[int64], error) {
	kind := s.Args[1].Type().Kind
	unit, err := truncationUnit(s.Bytes(0), kind)
	offsets := offsetsFor(kind, s.Context)
	if err == nil && len(s.Args) > 2 {
		offsets, err = offsetsNamed(&s.Row, 2)
	}
	g := grid{micros: unit.Micros(), months: unit.Months()}
	if unit == datetime.Week {
		g.origin = aMonday
	} else if unit >= datetime.Century {
		g.origin = 12 // They start in the year 1.
	}
	return g.step(offsets, unit < datetime.Day), err
}

func truncateInterval(row *function.Row) (datetime.Interval, error) {
	unit, err := truncationUnit(row.Bytes(0), vector.Interval)
	if err != nil {
		return datetime.Interval{}, err
	}
	return function.Arg[datetime.Interval](row, 1).Truncate(unit), nil
}

func compileDateBin(s *site) (step[int64], error) {
	stride, origin := function.Arg[datetime.Interval](&s.Row, 0), function.Arg[int64](&s.Row, 2)
	micros, fits := stride.FixedLength()
	switch {
	case !datetime.IsFinite(origin):
		return nil, sqlerr.New(sqlerr.DatetimeFieldOverflow, "origin out of range")
	case stride.Months != 0:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case !fits:
		return nil, datetime.ErrIntervalRange
	case micros <= 0:
		return nil, sqlerr.New(sqlerr.DatetimeFieldOverflow, "stride must be greater than zero")
	}
	utc := datetime.OffsetsOf(time.UTC)
	return grid{micros: micros, origin: origin}.step(&utc, true), nil
}
