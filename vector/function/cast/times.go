package cast

import (
	"time"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

var timestamp = vector.Timestamp.Type()

func betweenTimes(from, to vector.Type) conversion {
	convert := betweenTimeKinds(from.Kind, to.Kind.Type())
	digits := int(to.Scale)
	switch {
	case to.Size == 0:
		return convert
	case to.Kind == vector.Interval:
		return convert.then(each(to, func(v datetime.Interval) (datetime.Interval, error) {
			return datetime.RoundInterval(v, digits)
		}))
	case to.Kind == vector.Time:
		return convert.then(each(to, func(clock int64) (int64, error) { return datetime.RoundTime(clock, digits), nil }))
	}
	return convert.then(each(to, func(ts int64) (int64, error) { return datetime.RoundTimestamp(ts, digits), nil }))
}

// betweenTimeKinds takes a timestamptz to or from the other kinds by way of the local timestamp.
func betweenTimeKinds(from vector.Kind, to vector.Type) conversion {
	switch {
	case from == to.Kind:
		return relabel(to)
	case from == vector.TimestampTZ:
		return shiftZone(timestamp, (*datetime.Offsets).ToLocal).then(betweenTimeKinds(vector.Timestamp, to))
	case to.Kind == vector.TimestampTZ:
		return betweenTimeKinds(from, timestamp).then(shiftZone(to, (*datetime.Offsets).FromLocal))
	case from == vector.Date:
		return datesToTimestamps
	case from == vector.Time:
		return each(to, func(clock int64) (datetime.Interval, error) { return datetime.Interval{Micros: clock}, nil })
	case from == vector.Interval:
		return each(to, func(v datetime.Interval) (int64, error) { return datetime.IntervalToTime(v), nil })
	case to.Kind == vector.Date:
		return bulk(to, func(out []int32, in []int64) {
			for i, ts := range in {
				out[i] = datetime.TimestampToDate(ts)
			}
		})
	}
	return timestampsToTimes
}

func shiftZone(to vector.Type, shift func(*datetime.Offsets, int64) int64) conversion {
	return func(ctx *function.Context, v *vector.Vector) (*vector.Vector, error) {
		if ctx.Zone == time.UTC {
			return v.WithType(to), nil
		}
		offsets := datetime.OffsetsOf(ctx.Zone)
		return each(to, func(ts int64) (int64, error) {
			if !datetime.IsFinite(ts) {
				return ts, nil
			}
			return datetime.CheckTimestamp(shift(&offsets, ts))
		})(ctx, v)
	}
}

// datesToTimestamps is hot, since comparing a date with a date plus an interval needs it.
func datesToTimestamps(ctx *function.Context, v *vector.Vector) (*vector.Vector, error) {
	const lastDay = datetime.MaxTimestamp / datetime.MicrosPerDay
	dates := vector.Values[int32](v)
	out := make([]int64, len(dates))
	for i, date := range dates {
		if uint32(date-datetime.MinDate) > lastDay-datetime.MinDate {
			return each(timestamp, datetime.DateToTimestamp)(ctx, v)
		}
		out[i] = int64(date) * datetime.MicrosPerDay
	}
	return vector.Of(timestamp, out, v.Validity()), nil
}

func timestampsToTimes(_ *function.Context, v *vector.Vector) (*vector.Vector, error) {
	out, valid := make([]int64, v.Len()), vector.ValidInAll(v.Len(), v)
	for i, ts := range vector.Values[int64](v) {
		var finite bool
		if out[i], finite = datetime.TimestampToTime(ts); finite {
			continue
		}
		if valid == nil {
			valid = vector.AllValid(len(out))
		}
		valid.SetNull(i)
	}
	return vector.Of(vector.Time.Type(), out, valid), nil
}
