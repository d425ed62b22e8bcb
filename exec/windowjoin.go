package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// windowJoin joins rows of the same window, for a consumer that waits for the window anyway. It only collects
// them until then. A complete window is a batch join, which indexes the smaller side, and is dropped whole.
type windowJoin struct {
	*joinShape
	flow      *Flow
	condition *expr.Program
	ends      [2]int // Each side's column with the end of the window.
	windows   map[int64]*windowRows
	closing   window.Timers
}

// windowRows is what each side has in one window.
type windowRows [2]struct {
	batches []*vector.Batch
	open    *vector.BatchBuilder // The rows after those.
	rows    int
	bytes   int // Of the batches.
}

func (f *Flow) newWindowJoin(shape *joinShape, condition *expr.Program, node *plan.Node) *windowJoin {
	j := &windowJoin{joinShape: shape, condition: condition, flow: f, windows: map[int64]*windowRows{}}
	for side, input := range node.Inputs {
		j.ends[side] = position(input, shape.Expiry[side].Time)
	}
	return j
}

func (j *windowJoin) step(s *step) error {
	for _, p := range s.mail {
		j.collect(p.port, p.Batch)
	}
	if s.ended {
		s.watermark = window.MaxTime
	}
	for len(j.windows) > 0 && j.closing.Next() <= s.watermark {
		end := j.closing.Next()
		j.closing.AppendDue(nil, end)
		if err := j.join(s, j.windows[end]); err != nil {
			return err
		}
		delete(j.windows, end)
	}
	return nil
}

func (j *windowJoin) collect(side int, batch *vector.Batch) {
	column := batch.Columns[j.ends[side]]
	ends := vector.Values[int64](column)
	if column.Validity() == nil && !slices.ContainsFunc(ends, func(end int64) bool { return end != ends[0] }) {
		j.add(ends[0], side, batch)
		return
	}
	table := vector.NewKeyTable([]vector.Type{column.Type()})
	ids, firsts := table.Insert([]*vector.Vector{column}, vector.Hash([]*vector.Vector{column}, batch.Rows))
	rows := make([][]uint32, len(firsts))
	for row, id := range ids {
		rows[id] = append(rows[id], uint32(row))
	}
	for _, row := range firsts {
		end := ends[row]
		if column.IsNull(int(row)) {
			end = window.MaxTime
		}
		j.add(end, side, batch.Filter(rows[ids[row]]))
	}
}

func (j *windowJoin) add(end int64, side int, batch *vector.Batch) {
	if j.windows[end] == nil {
		j.windows[end] = &windowRows{}
		j.closing.Set(end, 0)
	}
	own := &j.windows[end][side]
	if own.rows += batch.Rows; own.open == nil {
		own.open = vector.NewBatchBuilder(j.types[side])
	}
	if own.open.Append(batch); own.open.Len() >= j.flow.BatchSize/4 {
		own.batches, own.bytes, own.open = append(own.batches, own.open.Batch()), own.bytes+own.open.Size(), nil
	}
}

func (j *windowJoin) join(s *step, sides *windowRows) error {
	indexed := 1
	if sides[0].rows < sides[1].rows {
		indexed = 0
	}
	for side := range sides {
		if own := &sides[side]; own.open != nil {
			own.batches = append(own.batches, own.open.Batch())
		}
	}
	index := newLookupJoin(j.joinShape, indexed)
	for _, batch := range sides[indexed].batches {
		index.rows.Append(batch)
	}
	index.build()
	p := &prober{lookupJoin: index, condition: j.condition, flow: j.flow}
	emit := func(out *vector.Batch) error {
		s.emit(out)
		return j.flow.checkCancelled()
	}
	for _, batch := range sides[1-indexed].batches {
		if err := p.probe(1-indexed, batch, emit); err != nil {
			return err
		}
	}
	if index.isMatched != nil {
		s.emit(index.indexedAlone(0, len(index.keyOf)))
	}
	return nil
}

func (j *windowJoin) waitsFor() (clock, watermark int64) { return window.MaxTime, j.closing.Next() }

func (j *windowJoin) size() (bytes int) {
	for _, sides := range j.windows {
		for _, own := range sides {
			if bytes += own.bytes; own.open != nil {
				bytes += own.open.Size()
			}
		}
	}
	return bytes
}
