package arrowio

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

var (
	errTimeRange     = sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
	errIntervalRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

func (c column) times() (*vector.Vector, error) {
	switch from := c.data.DataType().(type) {
	case *arrow.Date32Type:
		if within(valuesOf[int32](c), datetime.MinDate, datetime.MaxDate) {
			return share[int32](c), nil
		}
		return convert(c, date)
	case *arrow.Date64Type:
		return convert(c, func(millis int64) (int32, error) {
			return datetime.CheckDate(datetime.FloorDiv(millis, datetime.MicrosPerDay/datetime.MicrosPerMilli))
		})
	case *arrow.Time32Type:
		return convert(c, func(x int32) (int64, error) { return clock(int64(x), from.Unit) })
	case *arrow.Time64Type:
		if from.Unit == arrow.Microsecond && within(valuesOf[int64](c), 0, datetime.MicrosPerDay) {
			return share[int64](c), nil
		}
		return convert(c, func(x int64) (int64, error) { return clock(x, from.Unit) })
	case *arrow.TimestampType:
		if from.Unit == arrow.Microsecond && within(valuesOf[int64](c), datetime.MinTimestamp, datetime.MaxTimestamp) {
			return share[int64](c), nil
		}
		return convert(c, func(x int64) (int64, error) { return timestamp(x, from.Unit) })
	}
	return nil, c.mismatch()
}

// date and timestamp take the extremes for the infinities, as do other systems. Some use the negated maximum.
func date(days int32) (int32, error) {
	switch {
	case days == math.MaxInt32:
		return datetime.DateInfinity, nil
	case days <= -math.MaxInt32:
		return datetime.DateMinusInfinity, nil
	}
	return datetime.CheckDate(int64(days))
}

func timestamp(x int64, unit arrow.TimeUnit) (int64, error) {
	switch ts, ok := micros(x, unit); {
	case x == math.MaxInt64:
		return datetime.TimestampInfinity, nil
	case x <= -math.MaxInt64:
		return datetime.TimestampMinusInfinity, nil
	case ok:
		return datetime.CheckTimestamp(ts)
	}
	return 0, datetime.ErrTimestampRange
}

func clock(x int64, unit arrow.TimeUnit) (int64, error) {
	if t, ok := micros(x, unit); ok && t >= 0 && t <= datetime.MicrosPerDay {
		return t, nil
	}
	return 0, errTimeRange
}

// micros converts to the nearest microsecond, and reports whether that fits.
func micros(x int64, unit arrow.TimeUnit) (int64, bool) {
	switch unit {
	case arrow.Second:
		return x * 1e6, x*1e6/1e6 == x
	case arrow.Millisecond:
		return x * 1e3, x*1e3/1e3 == x
	case arrow.Nanosecond:
		return datetime.FloorDiv(x, 1000) + datetime.FloorMod(x, 1000)/500, true
	}
	return x, true
}

func (c column) intervals() (*vector.Vector, error) {
	switch from := c.data.DataType().(type) {
	case *arrow.DurationType:
		return convert(c, func(x int64) (datetime.Interval, error) { return interval(0, 0, x, from.Unit) })
	case *arrow.MonthIntervalType:
		return convert(c, func(x int32) (datetime.Interval, error) { return datetime.Interval{Months: x}, nil })
	case *arrow.DayTimeIntervalType:
		return convert(c, func(x arrow.DayTimeInterval) (datetime.Interval, error) {
			return interval(0, int64(x.Days), int64(x.Milliseconds), arrow.Millisecond)
		})
	case *arrow.MonthDayNanoIntervalType:
		return convert(c, func(x arrow.MonthDayNanoInterval) (datetime.Interval, error) {
			return interval(int64(x.Months), int64(x.Days), x.Nanoseconds, arrow.Nanosecond)
		})
	case *arrow.FixedSizeBinaryType:
		return convert(c, func(x [3]uint32) (datetime.Interval, error) {
			return interval(int64(x[0]), int64(x[1]), int64(x[2]), arrow.Millisecond)
		})
	}
	return nil, c.mismatch()
}

func interval(months, days, rest int64, unit arrow.TimeUnit) (datetime.Interval, error) {
	rest, ok := micros(rest, unit)
	if !ok {
		return datetime.Interval{}, errIntervalRange
	}
	return datetime.MakeInterval(months, days, rest)
}
