package analytic

import (
	"context"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/aggregate"
	"github.com/flowsql/flowsql/vector/function"
)

const (
	// Frames are computed one by one while, all told, they visit each row this often on average.
	cheapVisits = 3
	// Floats are allowed more, because only that way do they round just as in PostgreSQL.
	cheapFloatVisits = 32
	// maxCollected limits the values that an aggregate such as array_agg gathers over all frames.
	maxCollected = 1 << 27
)

// framed is an aggregate with the frames to run it over.
type framed struct {
	*window
	ctx     *function.Context
	call    *function.Call
	frames  []stretch
	counted []bool // The rows that pass FILTER; nil if there is none.
}

func aggregateOver(ctx *function.Context, call *function.Call, w *window, filter *vector.Vector) (*vector.Vector, error) {
	f := &framed{window: w, ctx: ctx, call: call, frames: w.frames()}
	if filter != nil {
		f.counted = make([]bool, w.n)
		for _, row := range vector.TrueRows(filter, w.n) {
			f.counted[row] = true
		}
	}
	leaders, frameOf, visits := f.distinctFrames()
	budget := cheapVisits
	if kind := call.Result.Kind; kind == vector.Float4 || kind == vector.Float8 {
		budget = cheapFloatVisits
	}

	accumulator := aggregate.New(call, function.AccumulatorOptions{Context: ctx})
	combiner, combines := accumulator.(aggregate.Combiner)
	var (
		results *vector.Vector
		err     error
	)
	switch {
	case visits <= budget*w.n, !combines && call.OrderMatters && visits <= maxCollected:
		results, err = f.recompute(accumulator, leaders)
	case combines:
		return f.scan(combiner)
	case !call.OrderMatters:
		results, err = f.slide(leaders)
	default:
		err = sqlerr.New(sqlerr.ProgramLimitExceeded, "%s would collect more than %d values over its window frames",
			call.Function.Name, maxCollected).WithHint("Use a smaller frame, or smaller partitions.")
	}
	if err != nil || len(leaders) == w.n {
		return results, err
	}
	return results.Take(frameOf), nil
}

// distinctFrames finds the rows whose frame is not that of the row before. It also returns
// the index among them that each row shares its frame with, and the sum of their frames' sizes.
func (f *framed) distinctFrames() (leaders, frameOf []uint32, visits int) {
	leaders, frameOf = make([]uint32, 0, f.n), make([]uint32, f.n)
	for row := range frameOf {
		moved, size := row == 0, 0
		for _, s := range f.frames {
			moved = moved || s.starts[row] != s.starts[row-1] || s.ends[row] != s.ends[row-1]
			size += int(s.ends[row] - s.starts[row])
		}
		if moved {
			leaders, visits = append(leaders, uint32(row)), visits+size
		}
		frameOf[row] = uint32(len(leaders) - 1)
	}
	return leaders, frameOf, visits
}

// feeder passes rows to an accumulator in batches.
type feeder struct {
	*framed
	accumulator  function.Accumulator
	groups, rows []uint32
	weight       int8
	err          error // The first, after which nothing more is passed on.
}

// add puts the rows [from, to) that pass the filter in groups that start at group and go up by step.
func (f *feeder) add(from, to, group, step uint32) {
	for row := from; row < to && f.err == nil; row, group = row+1, group+step {
		if f.counted == nil || f.counted[row] {
			f.groups, f.rows = append(f.groups, group), append(f.rows, row)
		}
		if len(f.rows) == vector.DefaultBatchSize {
			f.err = f.flush()
		}
	}
}

func (f *feeder) flush() error {
	select {
	case <-f.ctx.Done:
		return sqlerr.From(context.Canceled)
	default:
	}
	if f.err != nil || len(f.rows) == 0 {
		return f.err
	}
	batch, groups := (&vector.Batch{Columns: f.args}).Take(f.rows).WithWeight(f.weight), f.groups
	f.groups, f.rows = f.groups[:0], f.rows[:0]
	return f.accumulator.Add(groups, batch.Columns, batch.Weights)
}

// collect appends the groups' results, once they have been given all their rows.
func (f *feeder) collect(out *vector.Builder, groups []uint32) error {
	if err := f.flush(); err != nil {
		return err
	}
	results, err := f.accumulator.Result(groups)
	if err == nil {
		out.AppendVector(results)
	}
	return err
}

// recompute makes a group of each leader's frame, and adds all its rows in order.
func (f *framed) recompute(accumulator function.Accumulator, leaders []uint32) (*vector.Vector, error) {
	out, feed := vector.NewBuilder(f.call.Result), feeder{framed: f, accumulator: accumulator, weight: 1}
	all := vector.Sequence(0, min(len(leaders), vector.DefaultBatchSize))
	accumulator.Grow(len(all))
	for len(leaders) > 0 {
		groups := all[:min(len(all), len(leaders))]
		for group, row := range leaders[:len(groups)] {
			for _, s := range f.frames {
				feed.add(s.starts[row], s.ends[row], uint32(group), 0)
			}
		}
		if err := feed.collect(out, groups); err != nil {
			return nil, err
		}
		if leaders = leaders[len(groups):]; len(leaders) > 0 {
			accumulator.Reset(groups)
		}
	}
	return out.Vector(), nil
}

// slide keeps one group, to which rows are added as they enter the frame and withdrawn as they leave.
func (f *framed) slide(leaders []uint32) (*vector.Vector, error) {
	accumulator := aggregate.New(f.call, function.AccumulatorOptions{Context: f.ctx, Retracts: true})
	accumulator.Grow(1)
	out, held := vector.NewBuilder(f.call.Result), make([]struct{ start, end uint32 }, len(f.frames))
	entering := feeder{framed: f, accumulator: accumulator, weight: 1}
	leaving := feeder{framed: f, accumulator: accumulator, weight: -1}
	for _, row := range leaders {
		for i, s := range f.frames {
			leaving.add(held[i].start, min(s.starts[row], held[i].end), 0, 0)
			entering.add(max(s.starts[row], held[i].end), s.ends[row], 0, 0)
			held[i].start, held[i].end = s.starts[row], s.ends[row]
		}
		if err := leaving.flush(); err != nil {
			return nil, err
		}
		if err := entering.collect(out, []uint32{0}); err != nil {
			return nil, err
		}
	}
	return out.Vector(), nil
}
