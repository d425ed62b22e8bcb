package timefn

import (
	"math"
	"slices"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

func makeFunctions() []function.Function {
	const whole = vector.Int4
	date, clock := []vector.Kind{whole, whole, whole}, []vector.Kind{whole, whole, vector.Float8}
	timestamp := slices.Concat(date, clock)
	var intervals []function.Overload
	for parts, n := slices.Concat([]vector.Kind{whole}, timestamp), 0; n <= len(parts); n++ {
		intervals = append(intervals, perRow(makeInterval, vector.Interval, parts[:n]...))
	}
	return []function.Function{
		define("make_date", "Makes a date of a year, month and day; a negative year is BC.", perRow(makeDate, vector.Date, date...)),
		define("make_time", "Makes a time of an hour, minute and seconds.",
			perRow(func(row *function.Row) (int64, error) { return makeTime(row, 0) }, vector.Time, clock...)),
		define("make_timestamp", "Makes a timestamp of a year, month, day, hour, minute and seconds.",
			perRow(makeTimestamp, vector.Timestamp, timestamp...)),
		define("make_timestamptz", "Is make_timestamp in the current or a given time zone.",
			perRow(makeTimestampTZ, vector.TimestampTZ, timestamp...),
			perRow(makeTimestampTZ, vector.TimestampTZ, append(timestamp, vector.Text)...)),
		define("make_interval", "Makes an interval of years, months, weeks, days, hours, mins and secs, each 0 unless given.", intervals...),
	}
}

func wholeArg(row *function.Row, i int) int64 {
	if i >= len(row.Args) {
		return 0
	}
	return int64(function.Arg[int32](row, i))
}

func makeDate(row *function.Row) (int32, error) {
	written, month, day := wholeArg(row, 0), wholeArg(row, 1), wholeArg(row, 2)
	year := written
	if year < 0 {
		year++
	}
	if written == 0 || !datetime.IsValidDay(year, month, day) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", written, month, day)
	}
	return datetime.CheckDate(datetime.DaysOf(year, month, day))
}

func makeTime(row *function.Row, first int) (int64, error) {
	hour, minute, seconds := wholeArg(row, first), wholeArg(row, first+1), function.Arg[float64](row, first+2)
	micros := math.RoundToEven(seconds * datetime.MicrosPerSecond)
	if uint64(hour) <= 24 && uint64(minute) < 60 && micros >= 0 && micros <= datetime.MicrosPerMinute {
		if clock := (hour*60+minute)*datetime.MicrosPerMinute + int64(micros); clock <= datetime.MicrosPerDay {
			return clock, nil
		}
	}
	return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02.6g", hour, minute, seconds)
}

func makeTimestamp(row *function.Row) (int64, error) {
	date, err := makeDate(row)
	if err != nil {
		return 0, err
	}
	clock, err := makeTime(row, 3)
	if err != nil {
		return 0, err
	}
	return datetime.Join(int64(date), clock)
}

func makeTimestampTZ(row *function.Row) (int64, error) {
	const zoneArg = 6
	local, err := makeTimestamp(row)
	zone := row.Zone
	if err == nil && len(row.Args) > zoneArg {
		zone, err = isoZone(string(row.Bytes(zoneArg)))
	}
	if err != nil {
		return 0, err
	}
	return datetime.CheckTimestamp(datetime.FromLocal(local, zone))
}

// isoZone reads a zone in which an offset counts east, as it does within a timestamp.
func isoZone(name string) (*time.Location, error) {
	if name == "" || name[0] > '9' {
		return datetime.LookupZone(name)
	}
	epoch, err := datetime.ParseTimestampTZ([]byte("1970-01-01 00:00:00 "+name), time.UTC)
	if err != nil || name[0] != '+' && name[0] != '-' {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid input syntax for type numeric time zone: \"%s\"", name).
			WithHint("Write a sign and at most 15 hours, as in +05:30.")
	}
	return time.FixedZone(name, int(-epoch/datetime.MicrosPerSecond)), nil
}

func makeInterval(row *function.Row) (datetime.Interval, error) {
	const secondsArg = 6
	var micros float64
	if len(row.Args) > secondsArg {
		micros = math.RoundToEven(function.Arg[float64](row, secondsArg) * datetime.MicrosPerSecond)
	}
	if !(math.Abs(micros) < math.MaxInt64) {
		return datetime.Interval{}, datetime.ErrIntervalRange
	}
	clock := wholeArg(row, 4)*datetime.MicrosPerHour + wholeArg(row, 5)*datetime.MicrosPerMinute
	v, err := datetime.MakeInterval(wholeArg(row, 0)*12+wholeArg(row, 1), wholeArg(row, 2)*7+wholeArg(row, 3), clock)
	if err != nil {
		return v, err
	}
	return v.Add(datetime.Interval{Micros: int64(micros)})
}
