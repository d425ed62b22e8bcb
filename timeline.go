package flowsql

import (
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/window"
)

// eachTraced calls list with what read finds in the flow of each query. It tells of rows, so it is for those who may see rejected ones.
func eachTraced[T any](e *Engine, reader observer, read func(*exec.Flow) []T, list func(q *query, found []T)) {
	for _, q := range e.queriesOf(reader) {
		var found []T
		q.mutex.Lock()
		if q.flow != nil {
			found = read(q.flow)
		}
		q.mutex.Unlock()
		if maySee(reader.Role, q.witness()) {
			list(q, found)
		}
	}
}

// orUnbounded returns NULL for either end of time.
func orUnbounded(time int64) any {
	if time == window.MinTime || time == window.MaxTime {
		return nil
	}
	return time
}

func (e *Engine) listArrivals(reader observer, add func(...any)) {
	eachTraced(e, reader, (*exec.Flow).Arrivals, func(q *query, rows []exec.Arrival) {
		for _, row := range rows {
			timing := "on_time"
			if row.IsDropped {
				timing = "dropped"
			} else if row.IsLate {
				timing = "late"
			}
			add(q.id, q.name(), row.At, row.EventTime, row.Watermark, timing)
		}
	})
}

func (e *Engine) listWatermarkHistory(reader observer, add func(...any)) {
	eachTraced(e, reader, (*exec.Flow).WatermarkMoves, func(q *query, moves []exec.WatermarkMove) {
		last := exec.WatermarkMove{At: window.MinTime, Watermark: window.MinTime}
		for _, last = range moves {
			add(q.id, q.name(), last.At, last.Watermark)
		}
		if now := q.clock.now(); now > last.At {
			add(q.id, q.name(), now, last.Watermark)
		}
	})
}

func (e *Engine) listPanes(reader observer, add func(...any)) {
	eachTraced(e, reader, (*exec.Flow).Panes, func(q *query, panes []exec.Pane) {
		for _, pane := range panes {
			add(q.id, q.name(), pane.At, orUnbounded(pane.Window.Start), orUnbounded(pane.Window.End), pane.Timing.String(), pane.Keys)
		}
	})
}

func (e *Engine) listOpenWindows(reader observer, add func(...any)) {
	eachTraced(e, reader, (*exec.Flow).OpenWindows, func(q *query, open []window.Window) {
		for _, w := range open {
			add(q.id, q.name(), orUnbounded(w.Start), w.End)
		}
	})
}
