package bind

import (
	"cmp"
	"math"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

var windowKinds = map[string]ast.WindowKind{"tumble": ast.Tumble, "hop": ast.Hop, "session": ast.Session, "cumulate": ast.Cumulate}

// windowForms has, for each kind, its name in the model and those of its arguments before the offset.
var windowForms = map[ast.WindowKind]struct {
	kind    window.Kind
	lengths []string
}{
	ast.Tumble:   {window.Tumble, []string{"size"}},
	ast.Hop:      {window.Hop, []string{"slide", "size"}},
	ast.Cumulate: {window.Cumulate, []string{"step", "size"}},
	ast.Session:  {window.Session, []string{"gap"}},
}

func (b *binder) windowTable(ref *ast.WindowTable, left *scope) source {
	input := b.tableRef(ref.Input, left)
	at := place{scope: left.with(input.namespace), clause: "a window's arguments", noSubqueries: true}
	op := b.windowInto(ref.Kind, b.expr(ref.Time, at), ref.Args, ref)
	op.Partition = b.settleAll(b.exprs(ref.PartitionBy, at))
	for _, key := range op.Partition {
		requireOrdered(key, "equality", ref)
	}
	t := &table{name: cmp.Or(ref.Alias.Name, input.tables[0].name), attributes: withWindow(input.attributes, op)}
	for i, name := range renamed(namesOf(t.attributes), ref.Alias.Columns, "table", t.name, ref) {
		t.attributes[i].name = name
	}
	return source{node: plan.New(op, input.unjoined()), namespace: namespaceOf(t)}
}

// withWindow adds a window's columns, in place of those of an earlier window.
func withWindow(attributes []attribute, op *plan.WindowInto) []attribute {
	added := attributesOf(op.Columns.List())
	added[2].hidden = true
	kept := slices.DeleteFunc(slices.Clone(attributes), func(a attribute) bool { return slices.Contains(namesOf(added), a.name) })
	return append(kept, added...)
}

// groupWindow takes a window out of a GROUP BY list. It returns the other items, and the scope with the window's columns.
func (b *binder) groupWindow(items []ast.Expr, s *scope) ([]ast.Expr, *scope) {
	var others []ast.Expr
	for _, item := range items {
		call, isCall := item.(*ast.Call)
		if isCall {
			_, isCall = windowKinds[call.Name]
		}
		switch {
		case !isCall:
			others = append(others, item)
		case s.block.groupWindow != nil:
			refusef(item, sqlerr.WindowingError, "GROUP BY can have only one window")
		default:
			s.block.groupWindow = b.windowCall(windowKinds[call.Name], call, s)
			s = s.with(namespace{s.tables, withWindow(s.attributes, s.block.groupWindow)})
		}
	}
	return others, s
}

func (b *binder) windowCall(kind ast.WindowKind, call *ast.Call, s *scope) *plan.WindowInto {
	form := windowForms[kind]
	if extra := len(call.Args) - 1 - len(form.lengths); extra < 0 || extra > 1 || extra == 1 && kind == ast.Session {
		refusef(call, sqlerr.UndefinedFunction, "%s takes an event time, then %v", call.Name, form.lengths)
	}
	eventTime := b.expr(call.Args[0], place{scope: s, clause: "a window's arguments", noSubqueries: true})
	return b.windowInto(kind, eventTime, call.Args[1:], call)
}

// windowBound binds TUMBLE_START(...) and the like, whose arguments repeat those of the window in GROUP BY.
func (b *binder) windowBound(e *ast.Call, bound string, at place) *expr.Expr {
	if !slices.Contains([]string{"", "start", "end", "rowtime"}, bound) {
		return nil
	}
	if bound == "" {
		refusef(e, sqlerr.WindowingError, "%s() can stand only in FROM, or as an item of GROUP BY", e.Name)
	}
	asked, grouped := b.windowCall(windowKinds[e.Name[:len(e.Name)-len(bound)-1]], e, at.scope), at.block.groupWindow
	if grouped == nil || grouped.Spec != asked.Spec || !grouped.EventTime.Equal(asked.EventTime) {
		refusef(e, sqlerr.GroupingError, "%s() must have the arguments of the window in GROUP BY", e.Name)
	}
	column := map[string]expr.Column{"start": grouped.Columns.Start, "end": grouped.Columns.End, "rowtime": grouped.Columns.Time}[bound]
	return b.read(attribute{value: column.Ref()}, at.scope)
}

func (b *binder) windowInto(kind ast.WindowKind, eventTime *expr.Expr, args []ast.Expr, at ast.Node) *plan.WindowInto {
	if eventTime.Type.Kind == vector.Date {
		eventTime = expr.Cast(eventTime, vector.Timestamp.Type())
	}
	if !eventTime.Type.Kind.IsTimestamp() {
		refuse(at, sqlerr.New(sqlerr.DatatypeMismatch, "a window's event time must be a timestamp, not type %s", eventTime.Type.Name()).
			WithHint("Convert it in a subquery, with to_timestamp(seconds) or text::timestamp."))
	}
	form, t := windowForms[kind], eventTime.Type.Unconstrained()
	op := &plan.WindowInto{Spec: window.Spec{Kind: form.kind}, EventTime: eventTime, Columns: plan.WindowColumns{
		Start: b.columns.New("window_start", t), End: b.columns.New("window_end", t), Time: b.columns.New("window_time", t),
	}}
	for i, name := range form.lengths {
		length, isCalendar := b.windowLength(args[i], name)
		if op.Spec.Size = length; i == 0 {
			op.Spec.Slide = length
		}
		op.Calendar = op.Calendar || isCalendar && t.Kind == vector.TimestampTZ && kind != ast.Session
	}
	if len(args) > len(form.lengths) {
		op.Spec.Offset = b.duration(args[len(form.lengths)], "a window's offset", math.MinInt64)
	}
	checkWindowSpec(op.Spec, at)
	b.windows[op.Columns.Time.ID] = op
	return op
}

func checkWindowSpec(spec window.Spec, at ast.Node) {
	switch {
	case spec.Kind == window.Session && spec.Size.Months != 0:
		refuse(at, sqlerr.New(sqlerr.InvalidParameterValue, "a session's gap cannot be in months, whose lengths differ").WithHint("Give it in days."))
	case spec.Kind == window.Cumulate && !isMultiple(spec.Size, spec.Slide):
		refusef(at, sqlerr.InvalidParameterValue, "the size of CUMULATE must be a multiple of its step")
	case spec.WindowsPerRow() > window.MaxWindowsPerRow:
		refuse(at, sqlerr.New(sqlerr.ProgramLimitExceeded, "each row would be in %d windows, and the limit is %d", spec.WindowsPerRow(), window.MaxWindowsPerRow).
			WithHint("Use a longer slide or step."))
	}
}

// isMultiple reports whether a size is a whole number of steps, however long its months are.
func isMultiple(size, step window.Length) bool {
	switch {
	case step.Months != 0:
		return size.Months != 0 && size.Months%step.Months == 0
	case size.Months != 0:
		return datetime.MicrosPerDay%step.Micros == 0
	}
	return size.Micros%step.Micros == 0
}

// windowLength returns a length, and whether it was written in units of the calendar.
func (b *binder) windowLength(e ast.Expr, name string) (window.Length, bool) {
	what := "a window's " + name
	v := b.interval(e, what)
	if v.Months == 0 {
		return window.Length{Micros: b.duration(e, what, 1)}, v.Days != 0 && v.Micros == 0
	}
	if v.Months < 0 || v.Months > 100_000 || v.Days != 0 || v.Micros != 0 {
		refusef(e, sqlerr.InvalidParameterValue, "%s must be a positive number of months alone, or have none", what)
	}
	return window.Length{Months: int64(v.Months)}, true
}

func (b *binder) interval(e ast.Expr, what string) datetime.Interval {
	if number, ok := e.(*ast.Literal); ok && (number.Kind == ast.Integer || number.Kind == ast.Decimal) {
		refuse(e, sqlerr.New(sqlerr.DatatypeMismatch, "%s must be an interval, not a number", what).
			WithHint("Give it a unit, as in INTERVAL '%s seconds'.", number.Text))
	}
	value := b.constant(e, intervalType, what)
	if value.IsNull(0) {
		refusef(e, sqlerr.NullValueNotAllowed, "%s must not be null", what)
	}
	return vector.At[datetime.Interval](value, 0)
}

// duration returns an interval in microseconds, of which there must be at least least.
func (b *binder) duration(e ast.Expr, what string, least int64) int64 {
	micros, err := Duration(b.interval(e, what), what, least)
	check(e, err)
	return micros
}

// Duration returns the microseconds of an interval that must have a fixed length, and at least least of them.
func Duration(v datetime.Interval, what string, least int64) (int64, error) {
	if v.Months != 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be in months or years, whose lengths differ", what).WithHint("Give it in days.")
	}
	if math.Abs(float64(v.Days)*datetime.MicrosPerDay)+math.Abs(float64(v.Micros)) > window.MaxLength {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s is too long", what)
	}
	switch micros := int64(v.Days)*datetime.MicrosPerDay + v.Micros; {
	case micros >= least:
		return micros, nil
	case least > 0:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be positive", what)
	}
	return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must not be negative", what)
}
