package exec

import (
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// windowInto puts each row in its windows, but for those that it is too late for.
type windowInto struct {
	*Flow
	op              *plan.WindowInto
	vertex          *vertex
	eventTime, mark int
	streams         string           // Where its rows come from, for people.
	assigner        *window.Assigner // Nil where rows are only removed.

	// The windows of the last row, which hold for every time in slice.
	windows []window.Window
	slice   window.Window

	rows, late           []uint32
	starts, ends, counts []int64
}

func (f *Flow) newWindowInto(op *plan.WindowInto, v *vertex) transform {
	w := &windowInto{Flow: f, op: op, vertex: v, eventTime: position(v.node.Input(), op.EventTime), mark: position(v.node.Input(), op.Mark)}
	var streams []string
	v.node.Walk(func(node *plan.Node) {
		if read, ok := node.Op.(*plan.Read); ok && read.Relation.Watermark != nil && !slices.Contains(streams, read.Relation.Name) {
			streams = append(streams, read.Relation.Name)
		}
	})
	w.streams, w.assigner = strings.Join(streams, " or "), f.assignerOf(op)
	return w.apply
}

// assignerOf returns nil for sessions.
func (f *Flow) assignerOf(op *plan.WindowInto) *window.Assigner {
	if op.Spec.Kind == window.Session {
		return nil
	}
	var zone *time.Location
	if op.Calendar {
		zone = f.Context.Zone
	}
	return window.NewAssigner(op.Spec, zone)
}

func (w *windowInto) apply(_ int, in *vector.Batch, emit emitter) error {
	column, watermark := in.Columns[w.eventTime], int64(window.MinTime)
	valid := column.Validity()
	var marks []int64
	if w.op.DropsLate {
		// The vertex has yet to run in this step, so its watermark is the one before these rows.
		if watermark = w.vertex.watermark; w.mark >= 0 {
			marks = vector.Values[int64](in.Columns[w.mark])
		}
	}
	if valid == nil {
		if out := w.allInTime(in, watermark, marks); out != nil {
			return emit(out)
		}
	}
	judge := func(row uint32) int64 {
		if marks == nil {
			return watermark
		}
		return max(watermark, marks[row])
	}
	w.late = w.late[:0]
	for i, t := range vector.Values[int64](column) {
		row := uint32(i)
		switch {
		case !valid.IsValid(i) || t > window.MaxEventTime || t < -window.MaxEventTime:
			if w.op.KeepsUntimed {
				w.rows = append(w.rows, row)
			}
		case w.assigner != nil:
			w.assign(row, t, judge(row))
		case window.TooLateForSession(t, judge(row), w.op.Lateness):
			w.late = append(w.late, row)
		default:
			w.rows = append(w.rows, row)
		}
		if len(w.rows) >= 2*w.BatchSize {
			if err := w.flush(in, emit); err != nil {
				return err
			}
		}
	}
	if len(w.late) > 0 {
		w.reportLate(in, marks, judge)
	}
	return w.flush(in, emit)
}

// allInTime is apply for the usual batch, in which each row gives one row and none is late. For any other it returns nil.
func (w *windowInto) allInTime(in *vector.Batch, watermark int64, marks []int64) *vector.Batch {
	times := vector.Values[int64](in.Columns[w.eventTime])
	var starts, ends, counts []int64
	if w.assigner != nil {
		w.starts, w.ends, w.counts = vector.Grow(w.starts, in.Rows), vector.Grow(w.ends, in.Rows), vector.Grow(w.counts, in.Rows)
		starts, ends, counts, w.starts, w.ends, w.counts = w.starts, w.ends, w.counts, w.starts[:0], w.ends[:0], w.counts[:0]
	}
	var slice, first window.Window
	for i, t := range times {
		mark := watermark
		if marks != nil {
			mark = max(mark, marks[i])
		}
		if t > window.MaxEventTime || t < -window.MaxEventTime {
			return nil
		}
		if w.assigner == nil {
			if window.TooLateForSession(t, mark, w.op.Lateness) {
				return nil
			}
			continue
		}
		if t < slice.Start || t >= slice.End {
			if n := len(w.windowsAt(t)); n == 0 || n > 1 && w.op.Count.ID == 0 {
				return nil
			}
			slice, first = w.slice, w.windows[0]
		}
		if mark >= first.End {
			return nil
		}
		starts[i], ends[i], counts[i] = first.Start, first.End, int64(len(w.windows))
	}
	return w.withWindows(in, starts, ends, counts)
}

func (w *windowInto) withWindows(rows *vector.Batch, starts, ends, counts []int64) *vector.Batch {
	rows = beside(rows, windowColumns(w.op.Columns, starts, ends)...)
	if w.op.Count.ID != 0 {
		rows = beside(rows, vector.Of(w.op.Count.Type, slices.Clone(counts), nil))
	}
	return rows
}

func (w *windowInto) reportLate(in *vector.Batch, marks []int64, judge func(row uint32) int64) {
	column, shown := in.Columns[w.eventTime], in
	if w.mark >= 0 {
		shown = &vector.Batch{Columns: slices.Delete(slices.Clone(in.Columns), w.mark, w.mark+1), Rows: in.Rows}
	}
	// A row that was in time by its own mark is not late: a join is revising it after its window has closed.
	var rows, revisions []uint32
	for _, row := range w.late {
		if in.Weight(int(row)) < 0 || marks != nil && marks[row] != plan.NoMark && !w.isLate(vector.At[int64](column, int(row)), marks[row]) {
			revisions = append(revisions, row)
		} else {
			rows = append(rows, row)
		}
	}
	cause := func(what string) func(uint32) *sqlerr.Error {
		return func(row uint32) *sqlerr.Error {
			return sqlerr.New(sqlerr.Warning, "%s with event time %s came too late: the watermark was %s", what,
				w.timeText(column, vector.At[int64](column, int(row))), w.timeText(column, judge(row))).In("%s", w.streams)
		}
	}
	w.rejectRows(shown, revisions, LateRevision, cause("a change to a row"))
	w.rejectRows(shown, rows, LateRow, cause("a row"))
}

func (w *windowInto) windowsAt(t int64) []window.Window {
	if t < w.slice.Start || t >= w.slice.End {
		w.windows = w.assigner.Assign(t)
		w.slice = w.assigner.Slice()
	}
	return w.windows
}

// isLate reports whether a row is too late for any of its windows.
func (w *windowInto) isLate(t, watermark int64) bool {
	if w.assigner == nil {
		return window.TooLateForSession(t, watermark, w.op.Lateness)
	}
	return window.Expired(w.windowsAt(t)[0].End, watermark, w.op.Lateness)
}

func (w *windowInto) assign(row uint32, t, watermark int64) {
	open := w.windowsAt(t)
	for len(open) > 0 && window.Expired(open[0].End, watermark, w.op.Lateness) {
		open = open[1:]
	}
	if len(open) < len(w.windows) {
		w.late = append(w.late, row)
	}
	if w.op.Count.ID != 0 && len(open) > 0 {
		w.counts, open = append(w.counts, int64(len(open))), open[:1]
	}
	for _, in := range open {
		w.rows, w.starts, w.ends = append(w.rows, row), append(w.starts, in.Start), append(w.ends, in.End)
	}
}

func (w *windowInto) flush(in *vector.Batch, emit emitter) error {
	out := in
	if !isIdentity(w.rows, in.Rows) {
		out = in.Take(w.rows)
	}
	out = w.withWindows(out, w.starts, w.ends, w.counts)
	w.rows, w.starts, w.ends, w.counts = w.rows[:0], w.starts[:0], w.ends[:0], w.counts[:0]
	return emit(out)
}

// windowColumns returns those of a window's columns that are in use.
func windowColumns(columns plan.WindowColumns, starts, ends []int64) []*vector.Vector {
	var result []*vector.Vector
	for _, column := range columns.List() {
		out, values := vector.Make[int64](column.Type, len(ends))
		switch result = append(result, out); column.ID {
		case columns.Start.ID:
			copy(values, starts)
		case columns.End.ID:
			copy(values, ends)
		default:
			for i, end := range ends {
				values[i] = end - 1
			}
		}
	}
	return result
}

// isIdentity reports whether rows are all of n, each once and in order.
func isIdentity(rows []uint32, n int) bool {
	if len(rows) != n {
		return false
	}
	for i, row := range rows {
		if row != uint32(i) {
			return false
		}
	}
	return true
}
