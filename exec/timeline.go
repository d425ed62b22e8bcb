package exec

import (
	"cmp"
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/window"
)

// Arrival is one of the rows that a continuous flow has read.
type Arrival struct {
	At, EventTime, Watermark int64
	// IsLate says that its window was complete or, without fixed windows, that it was behind the watermark.
	IsLate    bool
	IsDropped bool
}

// Pane stands for the panes that some keys of one window gave at about one time.
type Pane struct {
	At     int64
	Window window.Window // A bound that is not known is at that end of time.
	Timing window.Timing
	Keys   int64
}

// WatermarkMove is where the watermark came to, and when.
type WatermarkMove struct{ At, Watermark int64 }

// Arrivals returns a sample of the latest rows of the streams that have watermarks.
func (f *Flow) Arrivals() []Arrival {
	if f.trace == nil {
		return nil
	}
	judges := map[int]*windowInto{}
	for _, s := range f.sources {
		judges[s.vertex.index] = f.windowsAfter(s.vertex)
	}
	arrivals := make([]Arrival, len(f.trace.rows.values))
	for i, row := range f.trace.rows.all() {
		arrivals[i] = Arrival{At: row.at, EventTime: row.eventTime, Watermark: row.watermark, IsLate: row.eventTime < row.watermark}
		switch w := judges[row.source]; {
		case w == nil || !arrivals[i].IsLate:
		case w.assigner != nil && len(w.windowsAt(row.eventTime)) == 0:
			arrivals[i].IsLate = false
		default:
			arrivals[i].IsLate = w.assigner == nil || w.windowsAt(row.eventTime)[0].End <= row.watermark
			arrivals[i].IsDropped = w.isLate(row.eventTime, row.watermark)
		}
	}
	return arrivals
}

// windowsAfter returns the first WindowInto that judges a vertex's rows, or nil.
func (f *Flow) windowsAfter(v *vertex) *windowInto {
	for ; len(v.outputs) > 0; v = v.outputs[0].to {
		if op, ok := v.node.Op.(*plan.WindowInto); ok && op.DropsLate {
			return &windowInto{op: op, assigner: f.assignerOf(op)}
		}
	}
	return nil
}

// WatermarkMoves returns the latest moves of the watermark that completes the windows of Panes.
func (f *Flow) WatermarkMoves() []WatermarkMove {
	if f.trace == nil {
		return nil
	}
	return f.trace.watermarks.all()
}

// Panes returns the latest panes of the last aggregation that has windows, or else of the last.
func (f *Flow) Panes() []Pane {
	if f.trace == nil || f.trace.subject == nil {
		return nil
	}
	panes, complete := f.trace.panes.all(), f.windowCompleter()
	for i := range panes {
		complete(&panes[i].Window)
	}
	return panes
}

// OpenWindows returns the oldest windows of that aggregation that have rows, and wait for the watermark.
func (f *Flow) OpenWindows() (open []window.Window) {
	const most = 64
	if f.trace == nil || f.trace.subject == nil {
		return nil
	}
	for _, g := range f.trace.groups() {
		open = g.panes.AppendIncomplete(open)
	}
	slices.SortFunc(open, func(a, b window.Window) int { return cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(a.Start, b.Start)) })
	open = slices.Compact(open)
	open, complete := open[:min(len(open), most)], f.windowCompleter()
	for i := range open {
		complete(&open[i])
	}
	return open
}

// windowCompleter returns what gives a fixed window its start, of which the aggregation keeps no record.
func (f *Flow) windowCompleter() func(*window.Window) {
	var assigner *window.Assigner
	f.trace.subject.node.Walk(func(node *plan.Node) {
		if op, ok := node.Op.(*plan.WindowInto); ok && op.Columns.End.ID != 0 {
			assigner = f.assignerOf(op)
		}
	})
	return func(w *window.Window) {
		if assigner == nil || w.Start != window.MinTime || w.End > window.MaxEventTime || w.End <= -window.MaxEventTime {
			return
		}
		if candidates := assigner.Assign(w.End - 1); len(candidates) > 0 && candidates[0].End == w.End {
			w.Start = candidates[0].Start
		}
	}
}
