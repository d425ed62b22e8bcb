package window

import (
	"cmp"
	"slices"
	"time"
)

// Kind is a way of assigning rows to windows.
type Kind uint8

// The kinds.
const (
	Tumble   Kind = iota // Windows of Size, end to end.
	Hop                  // Windows of Size, one starting every Slide.
	Cumulate             // Windows that share a start every Size, and end at every Slide after it.
	Session              // Runs of rows less than Size apart; see Sessions.
)

func (k Kind) String() string { return [...]string{"TUMBLE", "HOP", "CUMULATE", "SESSION"}[k] }

// Limits that keep window arithmetic from overflowing, and a row's windows few enough to list.
const (
	MaxEventTime     = 1 << 62
	MaxLength        = 1 << 58 // About 9,000 years.
	MaxWindowsPerRow = 100_000
)

const day = 24 * 3600 * 1_000_000

// Length is a positive number of months or of microseconds, but not both.
type Length struct{ Months, Micros int64 }

// Spec defines windows. Fixed ones are aligned to the start of 1970 plus Offset.
type Spec struct {
	Kind        Kind
	Size, Slide Length // A Tumble's Slide is its Size.
	Offset      int64
}

// WindowsPerRow returns the most windows that one row can be in.
func (s Spec) WindowsPerRow() int64 {
	size, slide := s.Size.Micros+s.Size.Months*31*day, s.Slide.Micros+s.Slide.Months*28*day
	if s.Size.Months > 0 && s.Slide.Months > 0 {
		size, slide = s.Size.Months, s.Slide.Months
	}
	return (size + slide - 1) / slide
}

// Assigner finds the fixed windows of an event time.
//
// It counts in wall-clock time, and turns a boundary into an instant only to compare or
// return it. So with a zone, a day runs from midnight to midnight however long that takes.
type Assigner struct {
	spec    Spec
	zone    *time.Location
	windows []Window
	slice   Window // The times that have just those windows.
}

// NewAssigner returns the assigner of a spec other than Session. A nil zone means no calendar shifts.
func NewAssigner(spec Spec, zone *time.Location) *Assigner { return &Assigner{spec: spec, zone: zone} }

// Assign returns the windows of a time within ±MaxEventTime, in order of their ends.
// The result is valid until the next call.
func (a *Assigner) Assign(t int64) []Window {
	if t < a.slice.Start || t >= a.slice.End {
		a.compute(t)
	}
	return a.windows
}

// Slice returns the times that have the same windows as the one last assigned.
func (a *Assigner) Slice() Window { return a.slice }

func (a *Assigner) compute(t int64) {
	a.windows = a.windows[:0]
	if a.spec.Kind == Cumulate {
		a.cumulate(t)
		return
	}
	start := a.lastBoundary(t, a.spec.Slide)
	a.slice = Window{a.instant(start), a.instant(a.add(start, a.spec.Slide, 1))}
	// Windows from a long month's last days all end on a short month's last day, and so out of order.
	var overlap int64
	if a.spec.Size.Months > 0 && a.spec.Slide.Micros%day != 0 {
		overlap = 2 * day
	}
	for ; ; start = a.add(start, a.spec.Slide, -1) {
		if w := a.startingAt(start); w.End > t {
			if a.slice.End = min(a.slice.End, w.End); !a.yieldsToNext(start, w) {
				a.windows = append(a.windows, w)
			}
		} else if a.slice.Start = max(a.slice.Start, w.End); w.End <= t-overlap {
			break
		}
	}
	slices.Reverse(a.windows)
	if overlap > 0 {
		slices.SortStableFunc(a.windows, func(x, y Window) int { return cmp.Compare(x.End, y.End) })
	}
}

func (a *Assigner) startingAt(wall int64) Window {
	return Window{a.instant(wall), a.instant(a.add(wall, a.spec.Size, 1))}
}

// yieldsToNext reports whether a skipped hour has moved a window's bound onto that of the next.
// A query that groups by that bound alone would count the rows of both.
func (a *Assigner) yieldsToNext(wall int64, w Window) bool {
	if a.zone == nil {
		return false
	}
	next := a.startingAt(a.add(wall, a.spec.Slide, 1))
	return next.Start < next.End && (next.Start == w.Start || next.End == w.End && a.spec.Size.Months == 0)
}

func (a *Assigner) cumulate(t int64) {
	start := a.lastBoundary(t, a.spec.Size)
	last := a.add(start, a.spec.Size, 1)
	a.slice.Start = a.instant(start)
	for end := start; end < last; {
		end = min(a.add(end, a.spec.Slide, 1), last)
		if w := (Window{a.instant(start), a.instant(end)}); w.End > t {
			a.keep(w)
		} else {
			a.slice.Start = w.End
		}
	}
	a.slice.End = a.windows[0].End
}

// keep adds a window, unless a skipped hour has made it the same as the one before.
func (a *Assigner) keep(w Window) {
	if len(a.windows) == 0 || a.windows[len(a.windows)-1] != w {
		a.windows = append(a.windows, w)
	}
}

// lastBoundary returns the latest multiple of every that is not after the instant t.
func (a *Assigner) lastBoundary(t int64, every Length) int64 {
	wall := t - a.spec.Offset
	if a.zone != nil {
		wall += utcOffset(time.UnixMicro(t).In(a.zone))
	}
	if every.Months == 0 {
		wall = floorDivide(wall, every.Micros) * every.Micros
	} else {
		year, month, _ := time.UnixMicro(wall).UTC().Date()
		months := floorDivide(int64(year-1970)*12+int64(month-1), every.Months) * every.Months
		wall = time.Date(1970, time.Month(months+1), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	}
	// Where the clocks go back, the wall clock alone may point at a neighbour.
	for a.instant(wall) > t {
		wall = a.add(wall, every, -1)
	}
	for a.instant(a.add(wall, every, 1)) <= t {
		wall = a.add(wall, every, 1)
	}
	return wall
}

func (a *Assigner) add(wall int64, length Length, times int64) int64 {
	if length.Months == 0 {
		return wall + times*length.Micros
	}
	from := time.UnixMicro(wall).UTC()
	to := from.AddDate(0, int(times*length.Months), 0)
	if to.Day() != from.Day() {
		to = to.AddDate(0, 0, -to.Day()) // The month is too short, so stop at its last day.
	}
	return to.UnixMicro()
}

// instant returns the first moment at which the zone's clocks show wall plus the offset, or later.
func (a *Assigner) instant(wall int64) int64 {
	wall += a.spec.Offset
	if a.zone == nil {
		return wall
	}
	const beyondAnyOffset = 26 * time.Hour
	for at := time.UnixMicro(wall).Add(-beyondAnyOffset).In(a.zone); ; {
		_, change := at.ZoneBounds()
		if !change.IsZero() && !change.After(at) {
			change = at.Add(time.Hour) // Where a rule stands in for listed changes, the bounds miss a leap year's last day.
		}
		if t := wall - utcOffset(at); change.IsZero() || t < change.UnixMicro() {
			return max(t, at.UnixMicro())
		}
		at = change
	}
}

func utcOffset(t time.Time) int64 {
	_, seconds := t.Zone()
	return int64(seconds) * 1_000_000
}
