package analytic

import "github.com/flowsql/flowsql/vector"

// stretch gives each row i the rows [starts[i], ends[i]). Neither ever moves back from one
// row to the next, which is what lets a frame of any size cost constant time for each row.
type stretch struct{ starts, ends []uint32 }

// side tells the two ends of a frame apart. It is also what to add to a unit to get its edge.
type side int

const (
	startSide side = 0
	endSide   side = 1
)

// frames returns each row's frame, in up to three stretches that EXCLUDE has left of it.
func (w *window) frames() []stretch {
	f := w.frame
	whole := stretch{w.edges(f.Unit, f.Start, f.StartOffset, startSide), w.edges(f.Unit, f.End, f.EndOffset, endSide)}
	for i, start := range whole.starts {
		whole.ends[i] = max(whole.ends[i], start)
	}
	current := func(unit Unit, s side) []uint32 { return whole.clamp(w.edges(unit, CurrentRow, 0, s)) }
	switch f.Exclude {
	case ExcludeCurrentRow:
		return []stretch{{whole.starts, current(ByRows, startSide)}, {current(ByRows, endSide), whole.ends}}
	case ExcludeGroup:
		return []stretch{{whole.starts, current(ByGroups, startSide)}, {current(ByGroups, endSide), whole.ends}}
	case ExcludeTies:
		return []stretch{
			{whole.starts, current(ByGroups, startSide)},
			{current(ByRows, startSide), current(ByRows, endSide)},
			{current(ByGroups, endSide), whole.ends},
		}
	}
	return []stretch{whole}
}

// clamp moves each row's edge into its stretch.
func (s stretch) clamp(edges []uint32) []uint32 {
	for i, edge := range edges {
		edges[i] = min(max(edge, s.starts[i]), s.ends[i])
	}
	return edges
}

// edges returns, for each row, where one side of its frame lies.
func (w *window) edges(unit Unit, bound Bound, offset int64, s side) []uint32 {
	edges, distance := make([]uint32, w.n), int(min(offset, int64(w.n)))
	switch bound {
	case UnboundedPreceding:
		unit, distance = ByRows, -w.n-1
	case Preceding:
		distance = -distance
	case CurrentRow:
		distance = 0
	case UnboundedFollowing:
		unit, distance = ByRows, w.n
	}
	switch {
	case unit == ByRows:
		for from, to := range runs(w.partitions) {
			for row := from; row < to; row++ {
				edges[row] = uint32(min(max(row+distance+int(s), from), to))
			}
		}
	case unit == ByRange && bound.HasOffset():
		w.rangeEdges(edges, bound, s)
	default:
		for peers := range w.peersByPartition() {
			last := len(peers) - 1
			for i := range last {
				fill(edges[peers[i]:peers[i+1]], peers[min(max(i+distance+int(s), 0), last)])
			}
		}
	}
	return edges
}

// rangeEdges walks an edge forward through each partition, past the keys before each row's bound.
func (w *window) rangeEdges(edges []uint32, bound Bound, s side) {
	key, limits := w.bounds.Key.Flatten(w.n), w.bounds.Start
	if s == endSide {
		limits = w.bounds.End
	}
	limits = limits.Flatten(w.n)
	compare := vector.Compare(key, limits, w.bounds.Order)
	for from, to := range runs(w.partitions) {
		// Rows without a key are at no distance from each other, and out of the others' reach.
		first, end := from, to
		for first < to && key.IsNull(first) {
			first++
		}
		for end > first && key.IsNull(end-1) {
			end--
		}
		fill(edges[from:first], uint32([...]int{from, first}[s]))
		fill(edges[end:to], uint32([...]int{end, to}[s]))

		for row, edge := first, first; row < end; row++ {
			overflowed := limits.IsNull(row)
			if overflowed && bound == Following {
				edge = end
			}
			for !overflowed && edge < end && compare(edge, row) < int(s) {
				edge++
			}
			edges[row] = uint32(edge)
		}
	}
}
