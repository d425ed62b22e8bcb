package window

import (
	"math"
	"slices"
)

// machine runs a Trigger for many groups. The tree is flat, in preorder, so a subtree is a
// range of steps. A group's state is one integer for each step that needs any.
type machine struct {
	steps  []step
	width  int // Integers for each group.
	state  []int64
	clock  Timers
	now    int64
	guess  Disorder
	guides []guide
}

type step struct {
	kind     TriggerKind
	amount   int64 // For MostlyInTime, an index into guides.
	children []int
	slot     int // This step's integer, if it has one.
	slotsEnd int // The subtree's integers are [slot, slotsEnd).
}

// guide is the speculative watermark of one MostlyInTime step, with the windows that wait for it.
type guide struct {
	percentile float64
	watermark  int64
	waiting    Timers
}

// A Count holds its rows so far, a Sequence its current child, and a timer its deadline.
// All start at zero, so deadlines are stored with their sign bit flipped: zero is no timer.
func storeDeadline(t int64) int64   { return t ^ math.MinInt64 }
func loadDeadline(s int64) int64    { return s ^ math.MinInt64 }
func (k TriggerKind) isTimer() bool { return k == Period || k == Delay }

// group is one key and window, as the steps see it.
type group struct {
	id       uint32
	end      int64
	complete bool
	state    []int64
}

func (m *machine) compile(t Trigger) int {
	at := len(m.steps)
	s := step{kind: t.Kind, amount: t.Amount, slot: m.width}
	m.steps = append(m.steps, s)
	if t.Kind.isTimer() || t.Kind == Count || t.Kind == Sequence {
		m.width++
	}
	if t.Kind == MostlyInTime {
		s.amount = int64(len(m.guides))
		m.guides = append(m.guides, guide{percentile: t.Percentile, watermark: MinTime})
	}
	for _, child := range t.Children {
		s.children = append(s.children, m.compile(child))
	}
	s.slotsEnd = m.width
	m.steps[at] = s
	return at
}

// active returns the children that see rows now.
func (s *step) active(g *group) []int {
	switch {
	case s.kind == Sequence:
		return s.children[g.state[s.slot]:][:1]
	case s.kind == AfterWatermark && g.complete:
		return s.children[1:]
	case s.kind == AfterWatermark:
		return s.children[:1]
	}
	return s.children
}

// onRows counts rows, and starts the timers that are not running yet.
func (m *machine) onRows(at int, g *group, rows int64) {
	s := &m.steps[at]
	switch {
	case s.kind == Count:
		g.state[s.slot] += rows
	case s.kind.isTimer() && g.state[s.slot] == 0:
		deadline := Shift(m.now, s.amount)
		if s.kind == Period {
			deadline = Shift(floorDivide(m.now, s.amount)*s.amount, s.amount)
		}
		g.state[s.slot] = storeDeadline(deadline)
		m.clock.Set(deadline, g.id)
	}
	for _, child := range s.active(g) {
		m.onRows(child, g, rows)
	}
}

// ready reports whether a step would fire now.
func (m *machine) ready(at int, g *group) bool {
	s := &m.steps[at]
	switch s.kind {
	case Watermark:
		return g.complete
	case MostlyInTime:
		return g.complete || m.guides[s.amount].watermark >= g.end
	case Period, Delay:
		return g.state[s.slot] != 0 && loadDeadline(g.state[s.slot]) <= m.now
	case Count:
		return g.state[s.slot] >= s.amount
	}
	for _, child := range s.active(g) {
		if ready := m.ready(child, g); ready != (s.kind == All) {
			return ready
		}
	}
	return s.kind == All
}

// timerIsDue tells a timer that still applies from a stale one.
func (m *machine) timerIsDue(at int, g *group) bool {
	s := &m.steps[at]
	if s.kind.isTimer() {
		return m.ready(at, g)
	}
	return slices.ContainsFunc(s.active(g), func(child int) bool { return m.timerIsDue(child, g) })
}

// fire moves a ready step on, and reports whether it has finished.
func (m *machine) fire(at int, g *group) (finished bool) {
	s := &m.steps[at]
	switch s.kind {
	case AfterWatermark:
		m.reset(at, g)
		return false
	case Repeat:
		if m.ready(s.children[1], g) {
			return true
		}
		if m.fire(s.children[0], g) {
			m.reset(s.children[0], g)
		}
		return false
	case Sequence:
		if m.fire(s.active(g)[0], g) {
			g.state[s.slot]++
		}
		return int(g.state[s.slot]) == len(s.children)
	}
	return true
}

func (m *machine) reset(at int, g *group) { clear(g.state[m.steps[at].slot:m.steps[at].slotsEnd]) }

// restartPace is for a pane that the trigger did not cause, since a pace counts from the last pane.
func (m *machine) restartPace(g *group) {
	if root := &m.steps[0]; root.kind == Repeat && m.steps[root.children[0]].children == nil {
		m.reset(root.children[0], g)
	}
}

// restart puts a session that grew or merged back at the trigger's first step, with its rows
// that are not yet emitted. Each step that applies now keeps the earlier of its timers in the
// two former states.
func (m *machine) restart(at int, g *group, a, b []int64, pending int64) {
	s := &m.steps[at]
	switch {
	case s.kind == Count:
		g.state[s.slot] = pending
	case s.kind.isTimer():
		own, other := a[s.slot], b[s.slot]
		if other != 0 && (own == 0 || loadDeadline(other) < loadDeadline(own)) {
			own = other
			m.clock.Set(loadDeadline(own), g.id)
		}
		g.state[s.slot] = own
	}
	for _, child := range s.active(g) {
		m.restart(child, g, a, b, pending)
	}
}
