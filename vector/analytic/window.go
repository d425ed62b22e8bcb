package analytic

import (
	"iter"
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// window is the input of one evaluation.
type window struct {
	n int
	// partitions and peers have the first row of each, and then n.
	partitions, peers []uint32
	frame             Frame
	bounds            *RangeBounds
	args              []*vector.Vector // Flat.
}

func newWindow(rows Rows, frame Frame, bounds *RangeBounds) *window {
	w := &window{n: rows.Len, frame: frame, bounds: bounds, partitions: []uint32{0, uint32(rows.Len)}}
	if len(rows.PartitionStarts) > 0 {
		w.partitions = append(slices.Clip(rows.PartitionStarts), uint32(w.n))
	}
	if w.peers = w.partitions; len(rows.PeerStarts) > 0 {
		w.peers = append(slices.Clip(rows.PeerStarts), uint32(w.n))
	}
	return w
}

// runs yields the rows [from, to) between each two edges.
func runs(edges []uint32) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for i := 1; i < len(edges) && yield(int(edges[i-1]), int(edges[i])); i++ {
		}
	}
}

// peersByPartition yields the edges of the peers in each partition, its own two included.
func (w *window) peersByPartition() iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		first := 0
		for _, end := range w.partitions[1:] {
			last := first + 1
			for w.peers[last] < end {
				last++
			}
			if !yield(w.peers[first : last+1]) {
				return
			}
			first = last
		}
	}
}

func fill[T any](values []T, value T) {
	for i := range values {
		values[i] = value
	}
}
