package bind

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// Emit is a bound EMIT clause.
type Emit struct {
	window.Strategy
	// Final is set for a plain AFTER WATERMARK without lateness, which emits each row once.
	Final    bool
	ShowsOp  bool
	Position int
}

// EmitChanges returns the clause of a materialized view that states none.
func EmitChanges() *Emit {
	return &Emit{Strategy: window.Strategy{Trigger: window.Trigger{Kind: window.Changes}, Mode: window.Retracting}}
}

// checkEmittedOrder refuses an ORDER BY that only sorts, which no row of an endless result could satisfy.
func checkEmittedOrder(q *ast.Query) {
	if sel, ok := q.Body.(*ast.Select); len(q.OrderBy) > 0 && q.Limit == nil && (!ok || len(sel.DistinctOn) == 0) {
		refuse(q.Emit, sqlerr.New(sqlerr.FeatureNotSupported, "a continuous query cannot have ORDER BY without LIMIT").
			WithHint("Add LIMIT for a top-n that is kept current, or sort the rows where they are read."))
	}
}

func (b *binder) emit(syntax *ast.Emit) *Emit {
	e := EmitChanges()
	e.Position = syntax.Position()
	if syntax.Lateness != nil {
		e.Lateness = b.duration(syntax.Lateness, "ALLOWED LATENESS", 0)
	}
	switch syntax.When {
	case ast.EmitAfterWatermark:
		e.Trigger = b.afterWatermark(syntax, e.Lateness)
		e.Final = syntax.Early == nil && e.Lateness == 0
	case ast.EmitPace:
		e.Trigger = window.Forever(b.trigger(syntax.Pace))
	case ast.EmitTrigger:
		e.Trigger = b.trigger(syntax.Trigger)
	}
	switch {
	case syntax.Mode == ast.Accumulating, syntax.Mode == ast.DefaultMode && e.Final:
		e.Mode = window.Accumulating
	case syntax.Mode == ast.Discarding:
		e.Mode = window.Discarding
	}
	e.ShowsOp = e.Mode == window.Retracting
	return e
}

func (b *binder) afterWatermark(syntax *ast.Emit, lateness int64) window.Trigger {
	t := window.OnTime()
	if syntax.Early != nil {
		t.Children[0] = b.trigger(syntax.Early)
	}
	switch {
	case syntax.Late != nil && lateness == 0:
		refuse(syntax.Late, sqlerr.New(sqlerr.InvalidParameterValue, "LATE needs ALLOWED LATENESS: without it a window takes no late rows").
			WithHint("Add, for example, ALLOWED LATENESS '1 hour'."))
	case syntax.Late != nil:
		t.Children[1] = b.trigger(syntax.Late)
	case lateness > 0:
		t.Children[1] = window.Trigger{Kind: window.Count, Amount: 1}
	}
	return t
}

var triggerKinds = map[ast.TriggerKind]window.TriggerKind{
	ast.WatermarkTrigger: window.Watermark, ast.PeriodTrigger: window.Period, ast.DelayTrigger: window.Delay,
	ast.CountTrigger: window.Count, ast.SequenceTrigger: window.Sequence, ast.AnyTrigger: window.Any, ast.AllTrigger: window.All,
}

func (b *binder) trigger(syntax *ast.Trigger) window.Trigger {
	t := window.Trigger{Kind: triggerKinds[syntax.Kind]}
	for _, child := range syntax.Children {
		t.Children = append(t.Children, b.trigger(child))
	}
	switch syntax.Kind {
	case ast.RepeatTrigger:
		if t = window.Forever(t.Children[0]); syntax.Until != nil {
			t.Children[1] = b.trigger(syntax.Until)
		}
	case ast.PeriodTrigger:
		t.Amount = b.duration(syntax.Value, "a trigger's period", 1)
	case ast.DelayTrigger:
		t.Amount = b.duration(syntax.Value, "a trigger's delay", 0)
	case ast.CountTrigger:
		count := b.constant(syntax.Value, bigintType, "a trigger's count")
		if t.Amount = vector.At[int64](count, 0); count.IsNull(0) || t.Amount < 1 {
			refusef(syntax.Value, sqlerr.InvalidParameterValue, "a trigger's count must be positive")
		}
	case ast.WatermarkTrigger:
		if syntax.Value != nil {
			t.Kind, t.Percentile = window.MostlyInTime, b.percentile(syntax.Value)
		}
	}
	return t
}

func (b *binder) percentile(e ast.Expr) float64 {
	value := b.constant(e, vector.Float8.Type(), "PERCENTILE")
	if p := vector.At[float64](value, 0); !value.IsNull(0) && p > 0 && p <= 100 {
		return p
	}
	refusef(e, sqlerr.InvalidParameterValue, "a percentile must be above 0 and at most 100")
	return 0
}

// Watermark binds a stream's WATERMARK clause.
func Watermark(env *Env, syntax *ast.Watermark) (spec window.WatermarkSpec, err error) {
	defer catch(&err)
	switch b := newBinder(env); syntax.Kind {
	case ast.PercentileWatermark:
		spec = window.WatermarkSpec{Kind: window.Percentile, Percentile: b.percentile(syntax.Value)}
	case ast.ManualWatermark:
		spec.Kind = window.Manual
	case ast.ClockWatermark:
		spec.Kind = window.Clock
	default:
		if syntax.Value != nil {
			spec.Delay = b.duration(syntax.Value, "a watermark's delay", 0)
		}
	}
	return spec, nil
}
