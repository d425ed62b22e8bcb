package lower

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// lowerClockFilter turns each comparison of a row's time with the clock into a filter that follows the clock.
func (l *lowering) lowerClockFilter(node *plan.Node) *plan.Node {
	filter, ok := node.Op.(*plan.Filter)
	if !ok {
		return node
	}
	var timed []*plan.ClockFilter
	var plain []*expr.Expr
	for _, condition := range filter.Condition.Operands(expr.OpAnd) {
		if found := clockFilters(condition); found != nil {
			timed = append(timed, found...)
		} else {
			plain = append(plain, condition)
		}
	}
	if len(timed) == 0 {
		return node
	}
	result := node.Input()
	if len(plain) > 0 {
		result = over(&plan.Filter{Condition: expr.And(plain...)}, result)
	}
	for _, op := range timed {
		result = over(op, result)
	}
	return result
}

// orElse recognises "a plain condition OR a comparison with the clock". A row that meets the first is given a time that always passes.
func orElse(arms []*expr.Expr) []*plan.ClockFilter {
	plain := slices.DeleteFunc(slices.Clone(arms), func(e *expr.Expr) bool { return e.Volatility() != function.Immutable })
	if len(plain) != len(arms)-1 {
		return nil
	}
	filters := clockFilters(arms[slices.IndexFunc(arms, func(e *expr.Expr) bool { return e.Volatility() != function.Immutable })])
	for _, filter := range filters {
		always := int64(window.MinTime)
		if filter.Operator[0] == '>' {
			always = window.MaxTime
		}
		filter.Time = expr.If(expr.Or(plain...), expr.Constant(vector.Scalar(filter.Time.Type, always)), filter.Time)
	}
	return filters
}

func clockFilters(condition *expr.Expr) []*plan.ClockFilter {
	if condition.Op == expr.OpOr {
		return orElse(condition.Args)
	}
	if !condition.IsCall("<", "<=", ">", ">=", "=") {
		return nil
	}
	time, operator, threshold := condition.Args[0], condition.Name, condition.Args[1]
	if !time.ReadsColumns() {
		time, operator, threshold = threshold, plan.Mirror[operator], time
	}
	if time.IsCall("-") && len(time.Args) == 2 && time.Type.Kind == vector.Interval && rises(time.Args[0]) && threshold.Op == expr.OpConstant {
		// now() - ts < d is ts > now() - d.
		time, operator, threshold = time.Args[1], plan.Mirror[operator], expr.MustCall("-", time.Args[0], threshold)
	}
	common, found := function.CommonType([]vector.Type{time.Type.Unconstrained(), threshold.Type.Unconstrained()})
	if !found || !rises(threshold) || time.Volatility() != function.Immutable {
		return nil
	}
	if common.Kind == vector.Date {
		common = vector.Timestamp.Type()
	}
	time, threshold = expr.Cast(time, common), expr.Cast(threshold, common)
	if operator == "=" {
		return []*plan.ClockFilter{{Time: time, Operator: "<=", Threshold: threshold}, {Time: time, Operator: ">=", Threshold: threshold}}
	}
	return []*plan.ClockFilter{{Time: time, Operator: operator, Threshold: threshold}}
}

// rises reports whether a date or timestamp depends on the clock alone, and does not fall as that rises.
func rises(e *expr.Expr) bool {
	if !e.Type.Kind.IsTimestamp() && e.Type.Kind != vector.Date {
		return false
	}
	switch {
	case e.IsCall("now", "current_timestamp", "localtimestamp", "current_date"):
		return !e.ReadsColumns()
	case e.Op == expr.OpCast:
		return rises(e.Args[0])
	case len(e.Args) != 2:
		return false
	case e.IsCall("+", "-") && e.Args[1].Op == expr.OpConstant:
		return rises(e.Args[0])
	}
	return e.IsCall("+", "date_trunc", "timezone", "time_bucket") && e.Args[0].Op == expr.OpConstant && rises(e.Args[1])
}
