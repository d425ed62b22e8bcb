package timefn

import (
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

var errBucketWidth error = sqlerr.New(sqlerr.InvalidParameterValue, "period must be greater than 0")

// bucketOverloads take a width and a value, and then arguments that their kinds tell apart:
// text is a zone, an interval an offset, and the value's own kind an origin.
func bucketOverloads() []function.Overload {
	const tz, interval = vector.TimestampTZ, vector.Interval
	times := func(optional int) stepwise[int64, int64] {
		return stepwise[int64, int64]{subject: 1, optional: optional, compile: compileBucket}
	}
	overloads := []function.Overload{
		times(0).overload(tz, interval, tz, vector.Text),
		times(1).overload(tz, interval, tz, vector.Text, tz),
		times(2).overload(tz, interval, tz, vector.Text, tz, interval),
	}
	for _, kind := range []vector.Kind{vector.Date, vector.Timestamp, tz} {
		overload := times(0).overload
		if kind == vector.Date {
			overload = stepwise[int32, int32]{subject: 1, compile: compileDateBucket}.overload
		}
		overloads = append(overloads,
			overload(kind, interval, kind), overload(kind, interval, kind, kind), overload(kind, interval, kind, interval))
	}
	overloads = append(overloads, integerBuckets[int16](vector.Int2)...)
	overloads = append(overloads, integerBuckets[int32](vector.Int4)...)
	return append(overloads, integerBuckets[int64](vector.Int8)...)
}

// bucketing is the arguments of time_bucket but the value.
type bucketing struct {
	width, offset datetime.Interval
	offsets       *datetime.Offsets
	origin        int64 // In local time.
}

func readBucketing(row *function.Row) (b bucketing, err error) {
	utc := datetime.OffsetsOf(time.UTC)
	b = bucketing{width: function.Arg[datetime.Interval](row, 0), offsets: &utc, origin: aMonday}
	for i := 2; i < len(row.Args) && err == nil; i++ {
		switch kind := row.Args[i].Type().Kind; {
		case row.IsNull(i):
		case kind == vector.Text:
			b.offsets, err = offsetsNamed(row, i)
		case kind == vector.Interval:
			b.offset = function.Arg[datetime.Interval](row, i)
		case kind == vector.Date:
			b.origin, err = datetime.DateToTimestamp(function.Arg[int32](row, i))
		default:
			b.origin = b.offsets.ToLocal(function.Arg[int64](row, i))
		}
	}
	return b, err
}

func (b bucketing) grid() (grid, error) {
	micros, fits := b.width.FixedLength()
	switch {
	case !datetime.IsFinite(b.origin):
		return grid{}, sqlerr.New(sqlerr.DatetimeFieldOverflow, "origin out of range")
	case b.width.Months != 0 && micros != 0:
		return grid{}, sqlerr.New(sqlerr.FeatureNotSupported, "month intervals cannot have day or time component")
	case b.width.Sign() <= 0:
		return grid{}, errBucketWidth
	case b.width.Months != 0:
		return grid{months: int64(b.width.Months), origin: monthCount(b.origin)}, nil
	case !fits:
		return grid{}, datetime.ErrIntervalRange
	}
	return grid{micros: micros, origin: b.origin}, nil
}

func compileBucket(s *site) (step[int64], error) {
	b, err := readBucketing(&s.Row)
	if err != nil {
		return nil, err
	}
	g, err := b.grid()
	if err != nil || b.offset == (datetime.Interval{}) {
		return g.step(b.offsets, false), err
	}
	back, err := b.offset.Neg()
	return func(ts int64) (int64, stretch, error) {
		local, err := datetime.AddInterval(b.offsets.ToLocal(ts), back, time.UTC)
		if err != nil || !datetime.IsFinite(ts) {
			return ts, only(ts), err
		}
		if local, err = datetime.CheckTimestamp(g.bin(local).first); err == nil {
			local, err = datetime.AddInterval(local, b.offset, time.UTC)
		}
		return b.offsets.FromLocal(local), only(ts), err
	}, err
}

func compileDateBucket(s *site) (step[int32], error) {
	bucket, err := compileBucket(s)
	if err == nil && function.Arg[datetime.Interval](&s.Row, 0).Micros%datetime.MicrosPerDay != 0 {
		err = sqlerr.New(sqlerr.InvalidParameterValue, "interval must be a multiple of a day")
	}
	return func(date int64) (int32, stretch, error) {
		ts, err := datetime.DateToTimestamp(int32(date))
		if err == nil {
			ts, _, err = bucket(ts)
		}
		return datetime.TimestampToDate(ts), only(date), err
	}, err
}

func integerBuckets[T int16 | int32 | int64](kind vector.Kind) []function.Overload {
	bucket := func(width, x, offset T) (T, error) {
		if width <= 0 {
			return 0, errBucketWidth
		}
		w := int64(width)
		into := datetime.FloorMod(datetime.FloorMod(int64(x), w)-datetime.FloorMod(int64(offset), w), w)
		if start := x - T(into); start <= x {
			return start, nil
		}
		return 0, datetime.ErrTimestampRange
	}
	return []function.Overload{
		function.Binary(kind, kind, kind, func(width, x T) (T, error) { return bucket(width, x, 0) }),
		perRow(func(row *function.Row) (T, error) {
			return bucket(function.Arg[T](row, 0), function.Arg[T](row, 1), function.Arg[T](row, 2))
		}, kind, kind, kind, kind),
	}
}
