package timefn

import (
	"slices"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

func operators() []function.Function {
	const date, clock, interval = vector.Date, vector.Time, vector.Interval
	return []function.Function{
		define("+", "Adds days to a date, a time to a date, or an interval to any of them.", slices.Concat(
			commuting(date, vector.Int4, date, func(d, days int32) (int32, error) { return addDays(d, int64(days)) }),
			commuting(date, clock, vector.Timestamp, dateAtTime),
			commuting(clock, interval, clock, addToTime),
			[]function.Overload{function.Binary(interval, interval, interval, datetime.Interval.Add)},
			shifts(shift{}), shifts(shift{subject: 1}),
		)...),
		define("-", "Subtracts dates, times and intervals, or negates an interval.", append(shifts(shift{back: true}),
			function.Binary(date, vector.Int4, date, func(d, days int32) (int32, error) { return addDays(d, -int64(days)) }),
			function.Binary(date, date, vector.Int4, daysBetween),
			function.Binary(clock, clock, interval, timeBetween),
			function.Binary(clock, interval, clock, subtractFromTime),
			function.Binary(vector.Timestamp, vector.Timestamp, interval, datetime.Between),
			function.Binary(vector.TimestampTZ, vector.TimestampTZ, interval, datetime.Between),
			function.Binary(interval, interval, interval, datetime.Interval.Sub),
			function.Unary(interval, interval, datetime.Interval.Neg),
		)...),
		define("*", "Multiplies an interval by a number.", commuting(interval, vector.Float8, interval, datetime.Interval.Mul)...),
		define("/", "Divides an interval by a number.", function.Binary(interval, vector.Float8, interval, datetime.Interval.Div)),
	}
}

// commuting returns the overloads of an operator that takes its operands in either order.
func commuting[A, B, R vector.Value](a, b, result vector.Kind, compute func(A, B) (R, error)) []function.Overload {
	return []function.Overload{
		function.Binary(a, b, result, compute),
		function.Binary(b, a, result, func(y B, x A) (R, error) { return compute(x, y) }),
	}
}

func addDays(date int32, days int64) (int32, error) {
	if !datetime.IsFiniteDate(date) {
		return date, nil
	}
	return datetime.CheckDate(int64(date) + days)
}

func daysBetween(a, b int32) (int32, error) {
	if !datetime.IsFiniteDate(a) || !datetime.IsFiniteDate(b) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
	}
	return a - b, nil
}

func dateAtTime(date int32, clock int64) (int64, error) {
	if !datetime.IsFiniteDate(date) {
		return datetime.DateToTimestamp(date)
	}
	return datetime.Join(int64(date), clock)
}

func addToTime(clock int64, v datetime.Interval) (int64, error) {
	return (clock + datetime.IntervalToTime(v)) % datetime.MicrosPerDay, nil
}

func subtractFromTime(clock int64, v datetime.Interval) (int64, error) {
	return datetime.FloorMod(clock-datetime.IntervalToTime(v), datetime.MicrosPerDay), nil
}

func timeBetween(a, b int64) (datetime.Interval, error) { return datetime.Interval{Micros: a - b}, nil }

// shift moves a date or a timestamp by an interval.
type shift struct {
	subject int // Which operand is moved.
	back    bool
}

func shifts(s shift) []function.Overload {
	var overloads []function.Overload
	for _, kind := range []vector.Kind{vector.Date, vector.Timestamp, vector.TimestampTZ} {
		args := []vector.Kind{vector.Interval, vector.Interval}
		args[s.subject] = kind
		overloads = append(overloads, function.Signature(s.run, shiftedKind(kind), args...))
	}
	return overloads
}

func shiftedKind(kind vector.Kind) vector.Kind {
	if kind == vector.Date {
		return vector.Timestamp
	}
	return kind
}

func (s shift) run(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	subject, by := args[s.subject], args[1-s.subject]
	kind := subject.Type().Kind
	out, valid := make([]int64, n), vector.ValidInAll(n, args...)
	result := vector.Of(shiftedKind(kind).Type(), out, valid)
	offsets := offsetsFor(kind, ctx)
	if kind != vector.Date && by.IsConstant() && !subject.IsConstant() {
		v, err := s.direct(vector.At[datetime.Interval](by, 0))
		micros, fixed := v.FixedLength()
		fixed = fixed && err == nil && (v.Days == 0 || offsets.Zone() == time.UTC)
		if fixed && addMicros(out, vector.Values[int64](subject), micros) {
			return result, nil
		}
	}
	times, err := asTimestamps(subject, valid, n)
	timeMask, intervals := subject.Mask(), vector.Values[datetime.Interval](by)
	for i := 0; i < n && err == nil; i++ {
		if valid.IsValid(i) {
			var v datetime.Interval
			if v, err = s.direct(intervals[i&by.Mask()]); err == nil {
				out[i], err = offsets.AddInterval(times[i&timeMask], v)
			}
		}
	}
	return result, err
}

func (s shift) direct(v datetime.Interval) (datetime.Interval, error) {
	if s.back {
		return v.Neg()
	}
	return v, nil
}

// asTimestamps returns the values of a vector of timestamps or dates, right in the valid rows.
func asTimestamps(v *vector.Vector, valid vector.Bitmap, n int) (times []int64, err error) {
	if v.Type().Kind != vector.Date {
		return vector.Values[int64](v), nil
	}
	dates, mask := vector.Values[int32](v), v.Mask()
	times = make([]int64, len(dates))
	for i := 0; i < n && err == nil; i++ {
		if valid.IsValid(i) {
			times[i&mask], err = datetime.DateToTimestamp(dates[i&mask])
		}
	}
	return times, err
}

// addMicros sets out[i] = times[i] + micros, and reports whether all were so near to our own time
// that none can be infinite or end out of range. It reads NULL rows too, so false is not an error.
func addMicros(out, times []int64, micros int64) bool {
	const near = 1 << 56 // About 2,300 years.
	times = times[:len(out)]
	spread := uint64(micros + near)
	for i, ts := range times {
		spread |= uint64(ts + near)
		out[i] = ts + micros
	}
	return spread < 2*near
}
