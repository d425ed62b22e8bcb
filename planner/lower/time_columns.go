package lower

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/expr"
)

// times is what a node's watermark says of its rows.
type times struct {
	// isStalled is set if a stream without a watermark holds this one at its start.
	isStalled bool
	columns   []timeColumn
}

// timeColumn is an event time, or a bound of a window. Rows are complete once the watermark reaches its end.
type timeColumn struct {
	value       *expr.Expr
	family      int  // Columns of one window share it. It is zero for a plain event time.
	isEventTime bool // Windows may be taken over it: no value behind the watermark is expected.
	watermarked bool // Otherwise it is the window of a column that has no watermark.
	// sealed promises that no row is added or withdrawn once its end has expired.
	sealed bool
	// isSpare marks a value that counts only if the query computes it, since another column says as much.
	isSpare bool
	toEnd   datetime.Interval
	offset  int64 // That of windows in months, whose lengths count from before it.
}

func (t *times) find(e *expr.Expr) (timeColumn, bool) {
	for e.Op == expr.OpCast && e.Type.Equal(e.Args[0].Type.Unconstrained()) {
		e = e.Args[0]
	}
	if i := slices.IndexFunc(t.columns, func(c timeColumn) bool { return c.value.Equal(e) }); i >= 0 {
		return t.columns[i], true
	}
	return timeColumn{}, false
}

// windowAmong returns the bound of a window among the values, choosing one that the watermark completes, and then an end, or at least one that needs no calendar.
func (t *times) windowAmong(values []*expr.Expr) (best timeColumn, found bool) {
	for _, value := range values {
		if c, ok := t.find(value); ok && c.family != 0 {
			if !found || c.watermarked && !best.watermarked || c.watermarked == best.watermarked && (c.isEnd() || best.dependsOnZone()) {
				best, found = c, true
			}
		}
	}
	return best, found
}

func (t *times) values() []*expr.Expr {
	var values []*expr.Expr
	for _, c := range t.columns {
		if !c.isSpare {
			values = append(values, c.value)
		}
	}
	return values
}

func (t *times) has(match func(timeColumn) bool) bool {
	return slices.ContainsFunc(t.columns, func(c timeColumn) bool { return !c.isSpare && match(c) })
}

// keeping returns the times with only some of their columns.
func (t *times) keeping(match func(timeColumn) bool) *times {
	return &times{t.isStalled, slices.DeleteFunc(slices.Clone(t.columns), func(c timeColumn) bool { return !match(c) })}
}

// ofWindow returns the times of an operator that revises a window's rows until that expires.
// If it may find that moment late, the watermark will have passed the window's exact ends by then.
func (l *lowering) ofWindow(t *times, bound timeColumn) *times {
	mayBeLate := bound.dependsOnZone() && l.hasDaylightSaving()
	return t.keeping(func(c timeColumn) bool { return c.family == bound.family && (!mayBeLate || c.dependsOnZone()) }).withSeal(true)
}

func (t *times) withSeal(sealed bool) *times {
	changed := &times{t.isStalled, slices.Clone(t.columns)}
	for i := range changed.columns {
		changed.columns[i].sealed = sealed
	}
	return changed
}

// through returns the times of the assignments' results.
func (t *times) through(assignments []expr.Assignment) *times {
	result := &times{isStalled: t.isStalled}
	for _, a := range assignments {
		if c, found := t.find(a.Expr); found {
			c.value, c.isSpare = a.Column.Ref(), false
			result.columns = append(result.columns, c)
		}
	}
	return result
}

func isWatermarked(c timeColumn) bool    { return c.watermarked }
func isWatchedWindow(c timeColumn) bool  { return c.watermarked && c.family != 0 }
func isPlainEventTime(c timeColumn) bool { return c.family == 0 }
func (c timeColumn) isEnd() bool         { return c.toEnd == datetime.Interval{} }
func (c timeColumn) isLike(d timeColumn) bool {
	return c.toEnd == d.toEnd && c.offset == d.offset && (c.family == 0) == (d.family == 0)
}

// dependsOnZone reports whether the column's end is found by a time zone's calendar.
func (c timeColumn) dependsOnZone() bool {
	return c.value.Type.Kind == vector.TimestampTZ && (c.toEnd.Months != 0 || c.toEnd.Days != 0)
}

// end returns the time at which a row's value of the column is complete.
// Where the clocks change at a window's very bound, one found from its start is late by that change, and never early.
func (c timeColumn) end() *expr.Expr {
	e := c.value
	for _, step := range []datetime.Interval{{Micros: -c.offset}, {Months: c.toEnd.Months, Days: c.toEnd.Days}, {Micros: c.offset + c.toEnd.Micros}} {
		if step != (datetime.Interval{}) {
			e = expr.MustCall("+", e, expr.Scalar(vector.Interval, step))
		}
	}
	return e
}

// withOwnFamilies renumbers the windows of a reader or a union, whose rows may be joined to another's from other windows.
func (l *lowering) withOwnFamilies(t *times) *times {
	own := map[int]int{0: 0}
	for i, c := range t.columns {
		if _, found := own[c.family]; !found {
			l.families++
			own[c.family] = l.families
		}
		t.columns[i].family = own[c.family]
	}
	return t
}

// windowTimes describes a new window's columns. Its start says when it ends only if toEnd is given.
func (l *lowering) windowTimes(columns plan.WindowColumns, watermarked bool, toEnd datetime.Interval, offset int64) []timeColumn {
	l.families++
	var list []timeColumn
	add := func(column expr.Column, c timeColumn) {
		if column.ID != 0 {
			c.value, c.family, c.watermarked, c.sealed = column.Ref(), l.families, watermarked, true
			list = append(list, c)
		}
	}
	add(columns.Time, timeColumn{isEventTime: true, toEnd: datetime.Interval{Micros: 1}})
	add(columns.End, timeColumn{isEventTime: true})
	if toEnd != (datetime.Interval{}) {
		add(columns.Start, timeColumn{toEnd: toEnd, offset: offset})
	}
	return list
}
