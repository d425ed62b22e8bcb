package sql

import (
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

var emitModes = map[string]ast.EmitMode{
	"accumulating": ast.Accumulating, "discarding": ast.Discarding, "retracting": ast.Retracting,
}

// seesEmit tells the clause from an alias named emit.
func (r *reader) seesEmit() bool {
	return r.tok.Is("emit") && (r.sees("emit", "on", "window") || r.peek(1).IsAny("changes", "stream", "after",
		"final", "every", "trigger", "accumulating", "discarding", "retracting", "allowed"))
}

// outermostQuery parses a query that may end in EMIT, and keeps its text.
func (r *reader) outermostQuery() *ast.Query {
	q := r.query()
	if r.tok.Is("emit") {
		q.Emit = r.emit()
	}
	q.Text = r.textFrom(q.Pos)
	return q
}

func (r *reader) emit() *ast.Emit {
	emit := &ast.Emit{Pos: r.pos()}
	r.expect("emit")
	stream := r.accept("stream")
	switch {
	case r.accept("changes"):
	case r.accept("after", "watermark"), r.accept("final"), r.acceptPhrase("on", "window", "close"):
		emit.When = ast.EmitAfterWatermark
		if r.accept("early") {
			emit.Early = r.pace()
		}
		if r.accept("late") {
			emit.Late = r.pace()
		}
	case r.accept("trigger"):
		emit.When, emit.Trigger = ast.EmitTrigger, r.trigger()
	case r.tok.IsAny("every", "after") || !stream:
		emit.When, emit.Pace = ast.EmitPace, r.pace()
	}
	emit.Mode = emitModes[r.acceptAny("accumulating", "discarding", "retracting")]
	if r.acceptPhrase("allowed", "lateness") {
		emit.Lateness = r.duration()
	}
	return emit
}

func (r *reader) pace() *ast.Trigger {
	pos := r.pos()
	if r.acceptPhrase("after", "delay") {
		return &ast.Trigger{Pos: pos, Kind: ast.DelayTrigger, Value: r.duration()}
	}
	r.expect("every")
	if !r.seesSignedNumber() && !r.peek(1).IsAny("row", "rows") {
		return &ast.Trigger{Pos: pos, Kind: ast.PeriodTrigger, Value: r.duration()}
	}
	count := r.quantity()
	r.expectAny("row", "rows")
	return &ast.Trigger{Pos: pos, Kind: ast.CountTrigger, Value: count}
}

var compositeTriggers = map[string]ast.TriggerKind{
	"sequence": ast.SequenceTrigger, "any": ast.AnyTrigger, "all": ast.AllTrigger,
}

func (r *reader) trigger() *ast.Trigger {
	defer r.unnest(r.nest(), 1)
	t := &ast.Trigger{Pos: r.pos()}
	switch word := r.expectAny("watermark", "period", "delay", "count", "repeat", "sequence", "any", "all"); word {
	case "watermark":
		if t.Kind = ast.WatermarkTrigger; r.accept("percentile") {
			t.Value = r.quantity()
		}
	case "period":
		t.Kind, t.Value = ast.PeriodTrigger, r.duration()
	case "delay":
		t.Kind, t.Value = ast.DelayTrigger, r.duration()
	case "count":
		t.Kind, t.Value = ast.CountTrigger, r.quantity()
	case "repeat":
		t.Kind, t.Children = ast.RepeatTrigger, []*ast.Trigger{parenthesized(r, r.trigger)}
		if r.accept("until") {
			t.Until = r.trigger()
		}
	default:
		t.Kind, t.Children = compositeTriggers[word], parenList(r, r.trigger)
	}
	return t
}

// duration reads INTERVAL '1 minute', '1 minute' or a parameter.
func (r *reader) duration() ast.Expr {
	if isNumber(r.tok) {
		panic(lexer.ErrorNear("syntax error", r.tok.Text).At(r.pos().Position()).
			WithHint("Write an interval in quotes, such as '10 seconds'."))
	}
	r.require(r.tok.Kind == lexer.String || r.tok.Kind == lexer.Param || r.tok.Is("interval") && r.seesStandardTypeLiteral())
	e := r.operand()
	if pos := r.pos(); r.accept("::") {
		return castTo(pos, r.typeName())(e)
	}
	return e
}

// quantity reads a number or a parameter.
func (r *reader) quantity() ast.Expr {
	if r.tok.Kind == lexer.Param {
		return r.param()
	}
	return r.number()
}
