package output

import "slices"

const (
	// A column is left out rather than made narrower than these.
	leastCutWidth     = 12
	leastWholeWidth   = 40
	leastWrappedWidth = 4
)

// span returns the width of a grid's lines.
func span(slots []slot) int {
	total := -1
	for _, s := range slots {
		total += s.width + len(" | ")
	}
	return total
}

// fit arranges the columns within a width, or at their own if that is zero.
// It narrows the widest first, and then leaves out those in the middle.
func (g *grid) fit(room int) {
	g.slots = make([]slot, len(g.columns))
	for i, c := range g.columns {
		g.slots[i] = slot{i, c.width}
	}
	if room == 0 || span(g.slots) <= room {
		return
	}
	for i, c := range g.columns {
		switch {
		case g.wraps:
			g.slots[i].width = min(c.width, leastWrappedWidth)
		case c.isWhole:
			g.slots[i].width = min(c.width, leastWholeWidth)
		default:
			g.slots[i].width = min(c.width, leastCutWidth)
		}
	}
	if !g.wraps && span(g.slots) > room {
		g.slots = outermost(g.slots, room)
	}
	for spare := room - span(g.slots); spare > 0; spare-- {
		narrowest := -1
		for i, s := range g.slots {
			if s != gap && s.width < g.columns[s.column].width && (narrowest < 0 || s.width < g.slots[narrowest].width) {
				narrowest = i
			}
		}
		if narrowest < 0 {
			return
		}
		g.slots[narrowest].width++
	}
}

// outermost takes slots from each end in turn while they fit, and always the first.
func outermost(slots []slot, room int) []slot {
	keep := func(first, last int) []slot {
		if first+last == len(slots) {
			return slots
		}
		return slices.Concat(slots[:first], []slot{gap}, slots[len(slots)-last:])
	}
	for first, last := 1, 0; ; {
		fitsFirst := first+last < len(slots) && span(keep(first+1, last)) <= room
		fitsLast := first+last < len(slots) && span(keep(first, last+1)) <= room
		switch {
		case fitsLast && (last < first || !fitsFirst):
			last++
		case fitsFirst:
			first++
		default:
			kept := keep(first, last)
			kept[0].width = max(kept[0].width-max(span(kept)-room, 0), 1)
			return kept
		}
	}
}
