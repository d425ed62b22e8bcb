package exec

import (
	"sort"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// clockFilter compares each row's time with a threshold that rises with the clock. The
// answer flips once, when the threshold passes the row, which is kept until then.
type clockFilter struct {
	*rowStore
	time int
	// startsTrue says that rows are withdrawn when they flip. Otherwise they are added.
	startsTrue bool
	margin     int64 // How far the threshold must be beyond a row's time.

	ctx       *function.Context // Its own, to try other times.
	program   *expr.Program
	threshold int64
	flips     window.Timers // By threshold.
	deadline  []int64       // By slot; MaxTime once the row is gone.
	// wake is the clock time at which the threshold reaches wakeFor.
	wake, wakeFor int64
}

func (f *Flow) newClockFilter(op *plan.ClockFilter, input *plan.Node) (*clockFilter, error) {
	c := &clockFilter{
		rowStore: newRowStore(typesOf(input), input.Retracts), time: position(input, op.Time), startsTrue: op.Operator[0] == '>',
		ctx: new(*f.Context), threshold: window.MinTime, wake: window.MaxTime, wakeFor: window.MaxTime,
	}
	if op.Operator == ">=" || op.Operator == "<" {
		c.margin = 1
	}
	var err error
	c.program, err = expr.Compile(c.ctx, nil, nil, []*expr.Expr{op.Threshold})
	return c, err
}

func (c *clockFilter) thresholdAt(now int64) (int64, error) {
	c.ctx.Now = now
	value, err := c.program.Run(&vector.Batch{Rows: 1})
	if err != nil {
		return window.MaxTime, err
	}
	return vector.At[int64](value.Columns[0], 0), nil
}

func (c *clockFilter) step(s *step) error {
	threshold, err := c.thresholdAt(s.now)
	if err != nil {
		return err
	}
	c.threshold = max(c.threshold, threshold)
	c.flip(s)
	withdrawn, added := NetChanges(s.batchesOn(0))
	for _, batch := range withdrawn {
		slots := c.withdraw(c.sift(s, batch, -1))
		for _, slot := range slots {
			c.deadline[slot] = window.MaxTime
		}
		c.release(slots)
	}
	for _, batch := range added {
		c.keep(c.sift(s, batch, 1))
	}
	c.findWake(s.now)
	// Its rows go on changing after its input has ended.
	s.outlasts = c.flips.Next() != window.MaxTime
	return nil
}

// keep stores rows until they flip.
func (c *clockFilter) keep(batch *vector.Batch) {
	slots := c.add(batch)
	c.deadline = grown(c.deadline, c.limit, 0)
	for i, t := range vector.Values[int64](batch.Columns[c.time]) {
		c.deadline[slots[i]] = window.Shift(t, c.margin)
		c.flips.Set(c.deadline[slots[i]], slots[i])
	}
}

func (c *clockFilter) flip(s *step) {
	var slots []uint32
	for _, slot := range c.flips.AppendDue(nil, c.threshold) {
		if c.deadline[slot] <= c.threshold {
			slots, c.deadline[slot] = append(slots, slot), window.MaxTime
		}
	}
	if rows := c.take(slots); c.startsTrue {
		s.emit(rows.WithWeight(-1))
	} else {
		s.emit(rows)
	}
	c.release(slots)
}

// sift emits the rows that pass now, and returns those that have yet to flip.
func (c *clockFilter) sift(s *step, batch *vector.Batch, weight int8) *vector.Batch {
	var flipped, pending []uint32
	times := batch.Columns[c.time]
	for row, t := range vector.Values[int64](times) {
		switch {
		case times.IsNull(row):
		case window.Shift(t, c.margin) <= c.threshold:
			flipped = append(flipped, uint32(row))
		default:
			pending = append(pending, uint32(row))
		}
	}
	waiting := batch.Filter(pending)
	if c.startsTrue {
		s.emit(waiting.WithWeight(weight))
	} else {
		s.emit(batch.Filter(flipped).WithWeight(weight))
	}
	return waiting
}

// findWake finds when the next row flips, by trying the threshold at later times.
func (c *clockFilter) findWake(now int64) {
	next := c.flips.Next()
	if next == c.wakeFor && c.wake > now {
		return
	}
	if c.wakeFor, c.wake = next, window.MaxTime; next == window.MaxTime {
		return
	}
	reaches := func(wait int) bool {
		threshold, _ := c.thresholdAt(now + int64(wait)) // A time so late that it fails is beyond every row.
		return threshold >= next
	}
	// Most thresholds keep pace with the clock.
	wait := int(min(uint64(next-c.threshold), window.MaxLength))
	if !reaches(wait) || reaches(wait-1) {
		wait = sort.Search(window.MaxLength, reaches)
	}
	c.wake = now + int64(wait)
}

func (c *clockFilter) waitsFor() (clock, watermark int64) { return c.wake, window.MaxTime }

func (c *clockFilter) size() int { return c.rowStore.size() + c.flips.Size() + 8*cap(c.deadline) }
