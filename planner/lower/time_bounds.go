package lower

import (
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/expr"
)

// distance is how far a value is from an event time, give or take the slack that calendars and zones need.
type distance struct{ micros, slack int64 }

const (
	meanMonth = datetime.MicrosPerDay * 146_097 / 4800 // Over the calendar's 400 years.

	slackOfMonths = 4 * datetime.MicrosPerDay // For any number of them.
	slackOfDays   = 2 * datetime.MicrosPerHour
	slackOfZones  = 16 * datetime.MicrosPerHour
)

// shifted recognises a watermarked event time plus or minus constants.
func (l *lowering) shifted(t *times, e *expr.Expr) (c timeColumn, shift distance, ok bool) {
	if uncast := withoutZoneCast(e); uncast != e {
		if c, shift, ok = l.shifted(t, uncast); l.hasDaylightSaving() {
			shift.slack += slackOfZones
		}
		return c, shift, ok
	}
	if !e.IsCall("+", "-") || len(e.Args) != 2 {
		c, _ = t.find(e)
		return c, shift, t.watches(e)
	}
	base, step := e.Args[0], e.Args[1]
	if e.Name == "+" && base.Op == expr.OpConstant {
		base, step = step, base
	}
	if step.Op != expr.OpConstant || step.Type.Kind != vector.Interval || step.IsNull() {
		return c, shift, false
	}
	added, isShort := l.distanceOf(vector.At[datetime.Interval](step.Value, 0), e.Type.Kind)
	if e.Name == "-" {
		added.micros = -added.micros
	}
	c, shift, ok = l.shifted(t, base)
	return c, distance{shift.micros + added.micros, shift.slack + added.slack}, ok && isShort
}

// distanceOf returns what an interval adds to a time of the given kind, unless it is so long that sums could overflow.
func (l *lowering) distanceOf(length datetime.Interval, kind vector.Kind) (d distance, isShort bool) {
	const maxDays = 100_000
	months, days := int64(length.Months), int64(length.Days)
	if max(months, -months) > maxDays/31 || max(days, -days) > maxDays || max(length.Micros, -length.Micros) > maxDays*datetime.MicrosPerDay {
		return d, false
	}
	d.micros = months*meanMonth + days*datetime.MicrosPerDay + length.Micros
	switch {
	case months != 0:
		d.slack = slackOfMonths
	case days != 0 && kind == vector.TimestampTZ && l.hasDaylightSaving():
		d.slack = slackOfDays
	}
	return d, true
}

// withoutZoneCast undoes the cast by which a timestamp is compared with a timestamptz.
func withoutZoneCast(e *expr.Expr) *expr.Expr {
	if e.Op == expr.OpCast && e.Type.Equal(vector.TimestampTZ.Type()) && e.Args[0].Type.Kind == vector.Timestamp {
		return e.Args[0]
	}
	return e
}

// withoutDifference turns a - b < d into a < b + d.
func withoutDifference(condition *expr.Expr) *expr.Expr {
	if condition.Op != expr.OpCall || plan.Mirror[condition.Name] == "" {
		return condition
	}
	difference, operator, limit := condition.Args[0], condition.Name, condition.Args[1]
	if difference.Op == expr.OpConstant {
		difference, operator, limit = limit, plan.Mirror[operator], difference
	}
	if !difference.IsCall("-") || len(difference.Args) != 2 || !difference.Args[1].Type.Kind.IsTimestamp() || limit.Op != expr.OpConstant {
		return condition
	}
	return expr.MustCall(operator, difference.Args[0], expr.MustCall("+", difference.Args[1], limit))
}
