package window

// AppendIncomplete appends windows that have rows and wait for the watermark, in no order and perhaps more than once.
// It looks only at the timers nearest to firing, so that its cost does not grow with the state.
func (p *Panes) AppendIncomplete(windows []Window) []Window {
	const mostDeadlines = 512
	t, entries := &p.events, 1<<16
	for _, deadline := range t.deadlines[:min(len(t.deadlines), mostDeadlines)] {
		at := t.lists[deadline]
		if t.recentList != 0 && t.recent == deadline {
			at = t.recentList
		}
		// A list also has the groups that have been closed, and those that expire at its deadline.
		for ; at != 0; at = t.entries[at-1].next {
			if id := t.entries[at-1].id; p.flags[id]&(isOpen|isComplete) == isOpen {
				windows = append(windows, p.windows[id])
				break
			}
			if entries--; entries < 0 {
				break
			}
		}
	}
	return windows
}
