package window

import (
	"slices"

	"github.com/flowsql/flowsql/vector/packed"
)

// Checkpoints keep what this file writes, so its layout, like the values of savedFlags, must not change.
const savedFlags = isOpen | isComplete | isFinished

// Save writes the tracker's state.
func (t *Tracker) Save(w *packed.Writer) {
	w.Int(t.largest)
	w.Int(t.watermark)
	t.disorder.save(w)
}

// Restore reads what Save wrote.
func (t *Tracker) Restore(r *packed.Reader) {
	t.largest, t.watermark = r.Int(), r.Int()
	t.disorder.restore(r)
}

func (d *Disorder) save(w *packed.Writer) {
	w.Int(d.largest)
	w.Integers(slices.Concat(d.lags[d.oldest:], d.lags[:d.oldest]))
}

func (d *Disorder) restore(r *packed.Reader) {
	*d = Disorder{largest: r.Int(), lags: r.Integers()}
	d.sorted = slices.Sorted(slices.Values(d.lags))
}

// OnDue has the groups reported whose timers come due, since that may change them without a firing.
func (p *Panes) OnDue(report func(ids ...uint32)) { p.reportDue = report }

// Save writes the state that belongs to no group. The firings must have been taken, after EndStep.
func (p *Panes) Save(w *packed.Writer) {
	w.Int(p.watermark)
	w.Int(p.now)
	p.guess.save(w)
	for _, guide := range p.guides {
		w.Int(guide.watermark)
	}
}

// Restore reads what Save wrote. It comes before RestoreGroups.
func (p *Panes) Restore(r *packed.Reader) {
	p.watermark, p.now = r.Int(), r.Int()
	p.guess.restore(r)
	for i := range p.guides {
		p.guides[i].watermark = r.Int()
	}
}

// The columns of a group's state. The trigger's integers follow.
const (
	startColumn = iota
	endColumn
	flagsColumn
	pendingColumn
	indexColumn
	triggerColumns
)

// SavedGroups is the state of some groups, as columns.
type SavedGroups [][]int64

// Window returns the window of the i-th group.
func (s SavedGroups) Window(i int) Window { return Window{s[startColumn][i], s[endColumn][i]} }

// IsOpen reports whether the i-th group was open.
func (s SavedGroups) IsOpen(i int) bool { return s[flagsColumn][i]&isOpen != 0 }

// SaveGroups returns the state of groups that are, or were, open.
func (p *Panes) SaveGroups(ids []uint32) SavedGroups {
	s := make(SavedGroups, triggerColumns+p.width)
	for column := range s {
		s[column] = make([]int64, len(ids))
	}
	for i, id := range ids {
		s[startColumn][i], s[endColumn][i] = p.windows[id].Start, p.windows[id].End
		s[flagsColumn][i], s[pendingColumn][i], s[indexColumn][i] = int64(p.flags[id]&savedFlags), p.pending[id], p.index[id]
		for slot := range p.width {
			s[triggerColumns+slot][i] = p.state[int(id)*p.width+slot]
		}
	}
	return s
}

// RestoreGroups gives ids the state that SaveGroups returned, and sets the timers that had yet to come due.
func (p *Panes) RestoreGroups(ids []uint32, s SavedGroups) {
	for i, id := range ids {
		p.makeRoom(id)
		p.windows[id], p.flags[id], p.pending[id], p.index[id] = s.Window(i), uint8(s[flagsColumn][i]), s[pendingColumn][i], s[indexColumn][i]
		if !p.IsOpen(id) {
			continue
		}
		g := p.group(id)
		for slot := range g.state {
			g.state[slot] = s[triggerColumns+slot][i]
		}
		p.arm(id)
		for at := range p.steps {
			if step := &p.steps[at]; step.kind.isTimer() && loadDeadline(g.state[step.slot]) > p.now {
				p.clock.Set(loadDeadline(g.state[step.slot]), id)
			}
		}
		for at := range p.guides {
			if guide := &p.guides[at]; g.end > guide.watermark {
				guide.waiting.Set(g.end, id)
			}
		}
	}
}

// Restore returns a session with the given window. One that is not open stands as it would after Close.
func (s *Sessions) Restore(key uint32, w Window, isOpen bool) uint32 {
	if s.makeRoom(key); isOpen {
		return s.open(key, w)
	}
	s.windows, s.keys = append(s.windows, w), append(s.keys, key)
	return uint32(len(s.windows) - 1)
}

// Holder returns the open session that has absorbed a closed one.
func (s *Sessions) Holder(absorbed uint32) uint32 {
	start := s.windows[absorbed].Start
	return s.forest.Last(s.roots[s.keys[absorbed]], func(other uint32) bool { return s.windows[other].Start <= start })
}
