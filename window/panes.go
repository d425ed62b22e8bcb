package window

import (
	"cmp"
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// Timing says where a pane stands against the watermark.
type Timing uint8

// The timings.
const (
	Early      Timing = iota // The window is not complete.
	OnTimePane               // Fired by the move of the watermark that completed the window.
	Late
)

func (t Timing) String() string { return [...]string{"early", "on_time", "late"}[t] }

// Firing tells the owner of a group's state to emit a pane, to free the state, or both.
type Firing struct {
	Window  Window
	Index   int64 // Of the pane, from 0.
	Group   uint32
	Timing  Timing
	Emit    bool
	Expired bool
}

// The flags of a group.
const (
	isOpen     = 1 << iota
	isComplete // The watermark has passed its end.
	isFinished // Its trigger will not fire again.
	isQueued   // It has a firing that its owner has not taken.
	isTouched  // It is in Panes.touched.
)

// Panes decides when each group, a key and window, emits. It holds no values: its owner
// tells it of rows and of time, and takes the firings that those cause.
//
// A firing stands for the group's state at that moment. So before the owner adds a row to a
// group that IsQueued, it must take the firings and emit them.
type Panes struct {
	strategy Strategy
	machine
	watermark int64
	events    Timers // For each group, its end, and after that its expiry.

	// By group. No element holds a pointer.
	windows []Window
	flags   []uint8
	pending []int64 // Rows since the last pane. Summed on merge; zeroed on firing.
	index   []int64 // The next pane's index. The highest wins on merge.

	touched []uint32 // Under Changes, the groups with rows in this step.
	firings []Firing
	due     []uint32
	former  []int64

	reportDue func(ids ...uint32) // May be nil.
}

// NewPanes returns the panes of no groups.
func NewPanes(strategy Strategy) *Panes {
	p := &Panes{strategy: strategy, watermark: MinTime}
	p.compile(strategy.Trigger)
	return p
}

// Size returns the bytes of memory in use.
func (p *Panes) Size() int {
	return 33*cap(p.flags) + 8*cap(p.state) + p.events.Size() + p.clock.Size()
}

// Watermark returns the watermark last given.
func (p *Panes) Watermark() int64 { return p.watermark }

// NextTimer returns the clock time at which AdvanceClock is next due, or MaxTime.
func (p *Panes) NextTimer() int64 { return p.clock.Next() }

// NextWatermark returns the watermark at which a group may next complete or expire, or MaxTime.
func (p *Panes) NextWatermark() int64 { return p.events.Next() }

// SetClock gives the time at which the next rows arrive. It fires nothing.
func (p *Panes) SetClock(now int64) { p.now = now }

// IsOpen reports whether the id is in use.
func (p *Panes) IsOpen(id uint32) bool { return int(id) < len(p.flags) && p.flags[id]&isOpen != 0 }

// IsQueued reports whether the group has a firing that has not been taken.
func (p *Panes) IsQueued(id uint32) bool { return int(id) < len(p.flags) && p.flags[id]&isQueued != 0 }

// Window returns a group's window.
func (p *Panes) Window(id uint32) Window { return p.windows[id] }

// HasEmitted reports whether the group has had a pane.
func (p *Panes) HasEmitted(id uint32) bool { return p.index[id] > 0 }

// Open starts a group without rows, in a window that has not expired.
func (p *Panes) Open(id uint32, w Window) {
	p.makeRoom(id)
	p.windows[id], p.flags[id], p.pending[id], p.index[id] = w, isOpen, 0, 0
	if p.watermark >= w.End {
		p.flags[id] |= isComplete
	}
	clear(p.group(id).state)
	p.arm(id)
	p.await(id, MinTime)
}

func (p *Panes) makeRoom(id uint32) {
	if n := int(id) + 1; n > len(p.flags) {
		p.windows, p.flags = vector.Grow(p.windows, n), vector.Grow(p.flags, n)
		p.pending, p.index, p.state = vector.Grow(p.pending, n), vector.Grow(p.index, n), vector.Grow(p.state, n*p.width)
	}
}

// Close forgets a group before it expires.
func (p *Panes) Close(id uint32) { p.flags[id] = 0 }

// Add counts one more row, or several that were combined, and fires the group if that makes it ready.
func (p *Panes) Add(id uint32, rows int64) {
	p.pending[id] += rows
	switch flags := p.flags[id]; {
	case p.strategy.Trigger.Kind == Changes:
		if flags&isTouched == 0 {
			p.flags[id] |= isTouched
			p.touched = append(p.touched, id)
		}
	case flags&isFinished == 0 && (p.width > 0 || flags&isComplete != 0 || p.guides != nil):
		g := p.group(id)
		p.onRows(0, &g, rows)
		p.poll(&g)
	}
}

// AddEach is Add for one row of each entry, where the order of rows does not matter.
func (p *Panes) AddEach(ids []uint32) {
	if p.width == 0 && p.strategy.Trigger.Kind != Changes {
		for _, id := range ids {
			p.pending[id]++
		}
		return
	}
	for _, id := range ids {
		p.Add(id, 1)
	}
}

// Reshape gives a session its new window after a row made it grow. If the row also joined it
// to another, that one is absorbed, and closed; otherwise pass None.
func (p *Panes) Reshape(id uint32, w Window, absorbed uint32) {
	formerEnd := p.windows[id].End
	p.windows[id] = w
	p.flags[id] &^= isFinished
	if p.flags[id]&isComplete != 0 && p.watermark < w.End {
		// The timer for its expiry is too far off for a window that must complete again.
		p.flags[id] &^= isComplete
		p.arm(id)
	}
	other := id
	if absorbed != None {
		other = absorbed
		p.pending[id] += p.pending[absorbed]
		p.index[id] = max(p.index[id], p.index[absorbed])
		p.Close(absorbed)
	}
	if p.width > 0 {
		g := p.group(id)
		p.former = append(append(p.former[:0], g.state...), p.group(other).state...)
		clear(g.state)
		p.restart(0, &g, p.former[:p.width], p.former[p.width:], p.pending[id])
	}
	p.await(id, formerEnd)
}

// AdvanceWatermark fires the groups that w completes or expires, in order of their ends.
// Global windows are not among them: see Finish.
func (p *Panes) AdvanceWatermark(w int64) {
	p.watermark = max(p.watermark, w)
	if p.events.Next() > w {
		return
	}
	for _, id := range p.takeDue(&p.events, w) {
		p.onWatermark(id)
	}
}

// Finish completes and expires every group, because the input has ended.
func (p *Panes) Finish() {
	p.AdvanceWatermark(MaxTime)
	for id, flags := range p.flags {
		if flags&isOpen != 0 {
			p.onWatermark(uint32(id))
		}
	}
}

// AdvanceClock fires the timers that are due.
func (p *Panes) AdvanceClock(now int64) {
	p.now = now
	for _, id := range p.takeDue(&p.clock, now) {
		if g := p.group(id); p.flags[id]&isFinished == 0 && p.timerIsDue(0, &g) {
			p.poll(&g)
		}
	}
}

// ObserveEventTime takes a row's event time after Add, for triggers that go by the disorder.
func (p *Panes) ObserveEventTime(t int64) {
	p.guess.Observe(t)
	for i := range p.guides {
		guide := &p.guides[i]
		guide.watermark = max(guide.watermark, p.guess.Estimate(guide.percentile))
		for _, id := range p.takeDue(&guide.waiting, guide.watermark) {
			if g := p.group(id); g.end > guide.watermark {
				guide.waiting.Set(g.end, id) // The session has grown since.
			} else {
				p.poll(&g)
			}
		}
	}
}

// EndStep fires the groups that changed, under the Changes trigger.
func (p *Panes) EndStep() {
	p.sortByEnd(p.touched)
	for _, id := range p.touched {
		if p.flags[id]&isTouched != 0 {
			p.flags[id] &^= isTouched
			p.emit(id, p.timing(id), false, false)
		}
	}
	p.touched = p.touched[:0]
}

// TakeFirings returns the firings so far, in order. They are valid until the next one is caused.
func (p *Panes) TakeFirings() []Firing {
	firings := p.firings
	for _, firing := range firings {
		p.flags[firing.Group] &^= isQueued
	}
	p.firings = p.firings[:0]
	return firings
}

func (p *Panes) group(id uint32) group {
	return group{
		id: id, end: p.windows[id].End, complete: p.flags[id]&isComplete != 0,
		state: p.state[int(id)*p.width:][:p.width],
	}
}

// arm sets the timer for what the watermark will next do to a group.
func (p *Panes) arm(id uint32) {
	end := p.windows[id].End
	if p.flags[id]&isComplete != 0 {
		end = Shift(end, p.strategy.Lateness)
	}
	if p.windows[id] != Global {
		p.events.Set(end, id)
	}
}

// await lists a group with the speculative watermarks, but for those that have yet to reach its former end.
func (p *Panes) await(id uint32, formerEnd int64) {
	for i := range p.guides {
		if guide := &p.guides[i]; guide.watermark >= formerEnd {
			guide.waiting.Set(p.windows[id].End, id)
		}
	}
}

// takeDue returns the open groups with a timer due, in order of their ends. One may repeat.
func (p *Panes) takeDue(timers *Timers, now int64) []uint32 {
	p.due = slices.DeleteFunc(timers.AppendDue(p.due[:0], now), func(id uint32) bool { return !p.IsOpen(id) })
	if p.sortByEnd(p.due); p.reportDue != nil {
		p.reportDue(p.due...)
	}
	return p.due
}

func (p *Panes) sortByEnd(ids []uint32) {
	byEnd := func(a, b uint32) int { return cmp.Compare(p.windows[a].End, p.windows[b].End) }
	if !slices.IsSortedFunc(ids, byEnd) {
		slices.SortStableFunc(ids, byEnd)
	}
}

// onWatermark completes or expires a group if its time has come. A stale timer does no harm.
func (p *Panes) onWatermark(id uint32) {
	if !p.IsOpen(id) {
		return
	}
	end := p.windows[id].End
	completes := p.flags[id]&isComplete == 0 && p.watermark >= end
	switch expires := Expired(end, p.watermark, p.strategy.Lateness); {
	case expires && completes:
		p.emit(id, OnTimePane, p.strategy.AlwaysOnTime, true)
	case expires:
		p.emit(id, Late, false, true)
	case completes:
		p.flags[id] |= isComplete
		g := p.group(id)
		if p.strategy.Trigger.Kind == AfterWatermark {
			p.reset(0, &g)
			p.emit(id, OnTimePane, p.strategy.AlwaysOnTime, false)
		} else if p.tryFire(&g) {
			p.emit(id, OnTimePane, p.strategy.AlwaysOnTime, false)
		} else if p.strategy.AlwaysOnTime {
			p.restartPace(&g)
			p.emit(id, OnTimePane, true, false)
		}
		p.arm(id)
	default:
		p.arm(id) // The session has grown since its timer was set.
	}
}

func (p *Panes) poll(g *group) {
	if p.tryFire(g) {
		p.emit(g.id, p.timing(g.id), false, false)
	}
}

// tryFire moves the group's trigger on if it is ready, and reports whether it was.
func (p *Panes) tryFire(g *group) bool {
	if p.flags[g.id]&isFinished != 0 || !p.ready(0, g) {
		return false
	}
	if p.fire(0, g) {
		p.flags[g.id] |= isFinished
	}
	return true
}

func (p *Panes) timing(id uint32) Timing {
	if p.flags[id]&isComplete != 0 {
		return Late
	}
	return Early
}

// emit queues a firing, which has a pane if there are new rows or evenIfEmpty is set.
func (p *Panes) emit(id uint32, timing Timing, evenIfEmpty, expired bool) {
	firing := Firing{
		Window: p.windows[id], Index: p.index[id], Group: id, Timing: timing,
		Emit: p.pending[id] > 0 || evenIfEmpty, Expired: expired,
	}
	if firing.Emit {
		p.pending[id] = 0
		p.index[id]++
	}
	if expired {
		p.flags[id] = 0
	}
	if firing.Emit || expired {
		p.flags[id] |= isQueued
		p.firings = append(p.firings, firing)
	}
}
