package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/window"
)

// A trace keeps about the last two minutes of a busy query, and longer of a quiet one.
const (
	keptRows, keptPanes, keptWatermarks = 2048, 1024, 640
	// traceGrain is the processing time within which moves of the watermark, or panes of one window, count as one.
	traceGrain = 200_000
)

// trace is a continuous flow's recent past, for people to look at. Its cost is bounded by the clock, and not by the rows.
type trace struct {
	// subject is the aggregation whose panes it has: the last with windows, or else the last. It may be nil.
	subject    *vertex
	rows       ring[tracedRow]
	panes      ring[Pane]
	watermarks ring[WatermarkMove]

	rowBudget, lateBudget, searchBudget, paneBudget budget
}

type tracedRow struct {
	source                   int // Its vertex.
	at, eventTime, watermark int64
}

// ring keeps the latest of some values, and takes memory only as they come.
type ring[T any] struct {
	values []T
	oldest int
}

func (r *ring[T]) push(value T, limit int) {
	if len(r.values) < limit {
		r.values = append(r.values, value)
		return
	}
	r.values[r.oldest], r.oldest = value, (r.oldest+1)%limit
}

// back returns the value that n others have followed, or nil.
func (r *ring[T]) back(n int) *T {
	if n >= len(r.values) {
		return nil
	}
	return &r.values[(r.oldest+len(r.values)-1-n)%len(r.values)]
}

func (r *ring[T]) all() []T { return slices.Concat(r.values[r.oldest:], r.values[:r.oldest]) }

// budget allows something at a steady rate, and a burst after a pause.
type budget struct {
	cost, burst int64 // The microseconds that earn one, and how many can be saved up.
	spentUntil  int64
}

func newBudget(perSecond, burst int64) budget {
	return budget{cost: 1_000_000 / perSecond, burst: burst, spentUntil: window.MinTime}
}

// take returns how many of those wanted are allowed now.
func (b *budget) take(now int64, wanted int) int {
	b.spentUntil = min(max(b.spentUntil, now-b.burst*b.cost), now) // The clock may be set back.
	allowed := min(int64(wanted), (now-b.spentUntil)/b.cost)
	b.spentUntil += allowed * b.cost
	return int(allowed)
}

// startTrace is called once the flow has its vertices.
func (f *Flow) startTrace() {
	if !f.vertices[len(f.vertices)-1].node.Op.(*plan.Write).Continuous && !f.Checkpoints {
		return
	}
	f.trace = &trace{rowBudget: newBudget(14, 32), lateBudget: newBudget(4, 16), searchBudget: newBudget(20_000, 4096), paneBudget: newBudget(32, 128)}
	isWindowed := false
	for _, v := range f.vertices {
		if op, ok := v.node.Op.(*plan.GroupByKey); ok && (op.IsWindowed() || !isWindowed) {
			f.trace.subject, isWindowed = v, op.IsWindowed()
		}
	}
	for _, g := range f.trace.groups() {
		g.isTraced = true
	}
}

// groups returns the shards of the subject.
func (t *trace) groups() (groups []*groupByKey) {
	for i := 0; t.subject != nil && i < len(t.subject.shards); i++ {
		if g, ok := t.subject.shards[i].operator.(*groupByKey); ok {
			groups = append(groups, g)
		}
	}
	return groups
}

// sample keeps a few of a source's rows, given the watermark that each met. It favours those behind it, which are rare and matter most.
func (t *trace) sample(s *source, times, marks []int64) {
	if t == nil {
		return
	}
	now := s.Context.Now
	keep := func(row int) {
		if times[row] >= -window.MaxEventTime {
			t.rows.push(tracedRow{s.vertex.index, now, times[row], marks[row]}, keptRows)
		}
	}
	n := t.rowBudget.take(now, len(times))
	stride := len(times) / max(n, 1)
	for i := range n {
		keep(i * stride)
	}
	for row := range t.searchBudget.take(now, len(times)) {
		if times[row] >= marks[row] || row < n*stride && row%stride == 0 {
			continue
		}
		if t.lateBudget.take(now, 1) == 0 {
			return
		}
		keep(row)
	}
}

// noteFirings counts a shard's panes by window, for the trace to take at the end of the step.
func (g *groupByKey) noteFirings(run []window.Firing) {
	const mostInStep = 64
	for i := 0; i < len(run) && len(g.fired) < mostInStep; {
		first, from := &run[i], i
		for i++; i < len(run) && run[i].Window == first.Window && run[i].Timing == first.Timing; {
			i++
		}
		g.fired = append(g.fired, Pane{Window: first.Window, Timing: first.Timing, Keys: int64(i - from)})
	}
}

// endStep records the step's panes and watermark.
func (t *trace) endStep(f *Flow) {
	if t == nil {
		return
	}
	now := f.Context.Now
	for i := 0; t.subject != nil && i < len(t.subject.shards); i++ {
		if g, ok := t.subject.shards[i].operator.(*groupByKey); ok {
			for _, pane := range g.fired {
				t.addPane(pane, now)
			}
			g.fired = g.fired[:0]
		}
	}
	move, last, before := WatermarkMove{now, f.tracedWatermark()}, t.watermarks.back(0), t.watermarks.back(1)
	switch {
	case move.Watermark == window.MinTime || last != nil && last.Watermark == move.Watermark:
	case before != nil && now-before.At < traceGrain:
		*last = move
	default:
		t.watermarks.push(move, keptWatermarks)
	}
}

func (t *trace) addPane(pane Pane, now int64) {
	const recent = 16
	for n := range min(recent, len(t.panes.values)) {
		if other := t.panes.back(n); other.Window == pane.Window && other.Timing == pane.Timing && now-other.At < traceGrain {
			other.Keys += pane.Keys
			return
		}
	}
	// A fixed window, whose start is not kept, is on time only once. The budget is for the panes of which there may be any number.
	if pane.At = now; pane.Timing == window.OnTimePane && pane.Window.Start == window.MinTime || t.paneBudget.take(now, 1) > 0 {
		t.panes.push(pane, keptPanes)
	}
}

// tracedWatermark returns the watermark that completes the subject's windows, or else the result's.
func (f *Flow) tracedWatermark() int64 {
	if subject := f.trace.subject; subject != nil {
		return subject.inputs[0].watermark
	}
	return f.Watermark()
}
