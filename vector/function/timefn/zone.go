package timefn

import (
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

func zoneFunctions() []function.Function {
	const ts, tz = vector.Timestamp, vector.TimestampTZ
	convert := stepwise[int64, int64]{subject: 1, compile: sparingInfinity(compileAtTimeZone)}
	return []function.Function{
		define("timezone", "Is AT TIME ZONE: gives the local time of an instant in a zone, or the instant of a local time.",
			convert.overload(ts, vector.Text, tz), convert.overload(tz, vector.Text, ts),
			convert.overload(ts, vector.Interval, tz), convert.overload(tz, vector.Interval, ts)),
	}
}

func compileAtTimeZone(s *site) (step[int64], error) {
	offsets, err := zoneArgument(&s.Row)
	convert := (*datetime.Offsets).FromLocal
	if s.Args[1].Type().Kind == vector.TimestampTZ {
		convert = (*datetime.Offsets).ToLocal
	}
	return func(ts int64) (int64, stretch, error) {
		if !datetime.IsFinite(ts) {
			return ts, only(ts), nil
		}
		converted, err := datetime.CheckTimestamp(convert(offsets, ts))
		return converted, only(ts), err
	}, err
}

// zoneArgument reads the first argument, a name or an interval east of Greenwich.
func zoneArgument(row *function.Row) (*datetime.Offsets, error) {
	if row.Args[0].Type().Kind == vector.Text {
		return offsetsNamed(row, 0)
	}
	const maxOffset = 7 * datetime.MicrosPerDay
	switch v := function.Arg[datetime.Interval](row, 0); {
	case v.Months != 0 || v.Days != 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue,
			"interval time zone \"%s\" must not include months or days", datetime.AppendInterval(nil, v))
	case v.Micros < -maxOffset || v.Micros > maxOffset:
		return nil, sqlerr.Unsupported("a time zone more than 168 hours from UTC")
	default:
		offsets := datetime.OffsetsOf(time.FixedZone("", int(v.Micros/datetime.MicrosPerSecond)))
		return &offsets, nil
	}
}
