package geometry

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/paulmach/orb"
)

// Index finds the values that contain a point, with the very answers of Contains.
//
// A grid answers most points at once, and leaves a few polygons to test for most others. Where many crowd into
// one of its cells, a packed R-tree leads to those whose boxes hold the point. Each polygon is cut into horizontal
// bands that list the edges which reach them, so a point meets a few edges however many there are.
type Index struct {
	grid   grid
	nodes  []node // The leaves first, and the root last.
	leaves uint32
	pieces []piece
	// The edges of band i are edges[starts[i]:starts[i+1]]. Each is the first of two neighbours in corners.
	starts, edges []uint32
	corners       []orb.Point
}

const fanOut = 8

// node has the boxes of its children, which are pieces if it is a leaf. An unused box is NaNs, and holds nothing.
type node struct {
	boxes    [fanOut]orb.Bound
	children [fanOut]uint32
}

// piece is one polygon of a value, or one point, which has no bands.
type piece struct {
	value, firstBand, bands uint32
	box                     orb.Bound
	bandsPerUnit            float64
}

// entry is a piece or a node that has yet to be given a parent.
type entry struct {
	box orb.Bound
	id  uint32
}

// NewIndex indexes n values, of which a nil one contains nothing. It keeps none of them.
// It returns nil if Contains would refuse to look for a point in one.
func NewIndex(n int, valueAt func(i int) Value) *Index {
	x := &Index{starts: []uint32{0}}
	var entries []entry
	for i := range n {
		v := valueAt(i)
		if v == nil || v.IsEmpty() {
			continue
		}
		if !v.placesPoints() {
			return nil
		}
		for part := range v.parts {
			if !part.IsEmpty() {
				entries = append(entries, entry{x.addPiece(uint32(i), part), uint32(len(entries))})
			}
		}
	}
	entries = x.addLevel(entries)
	for x.leaves = uint32(len(x.nodes)); len(entries) > 1; {
		entries = x.addLevel(entries)
	}
	if len(entries) > 0 {
		x.addGrid(entries[0].box)
	}
	return x
}

func (x *Index) addPiece(value uint32, part Value) orb.Bound {
	if p, isPoint := part.Point(); isPoint {
		x.pieces = append(x.pieces, piece{value: value, box: p.Bound()})
		return p.Bound()
	}
	var edges []uint32
	first := len(x.corners)
	for ring := range part.paths {
		for ; len(ring) > 0; ring = ring[pairSize:] {
			if len(ring) > pairSize {
				edges = append(edges, uint32(len(x.corners)))
			}
			x.corners = append(x.corners, pairAt(ring))
		}
	}
	box := orb.MultiPoint(x.corners[first:]).Bound()
	p := piece{value: value, firstBand: uint32(len(x.starts) - 1), box: box}
	// Tall edges are listed in many bands. Fewer bands keep the lists within a multiple of the edges.
	const mostBandsPerEdge = 6
	for p.bands = uint32(len(edges)); ; p.bands /= 2 {
		p.bandsPerUnit = float64(p.bands) / (box.Top() - box.Bottom())
		listed := 0
		for _, edge := range edges {
			low, high := x.bandsOf(&p, edge)
			listed += int(high-low) + 1
		}
		if listed <= mostBandsPerEdge*len(edges) {
			break
		}
	}
	x.addBands(&p, edges)
	x.pieces = append(x.pieces, p)
	return box
}

// bandAt never falls as y rises, whatever the rounding, so an edge is in the band of every height that it reaches.
func (p *piece) bandAt(y float64) uint32 {
	if band := (y - p.box.Bottom()) * p.bandsPerUnit; band < float64(p.bands) {
		return uint32(band)
	} else if y == p.box.Bottom() {
		return 0
	}
	return p.bands - 1
}

func (x *Index) bandsOf(p *piece, edge uint32) (low, high uint32) {
	from, to := p.bandAt(x.corners[edge][1]), p.bandAt(x.corners[edge+1][1])
	return min(from, to), max(from, to)
}

// addBands lists the edges by band, with a counting sort.
func (x *Index) addBands(p *piece, edges []uint32) {
	next := make([]uint32, p.bands)
	for _, edge := range edges {
		for band, high := x.bandsOf(p, edge); band <= high; band++ {
			next[band]++
		}
	}
	end := uint32(len(x.edges))
	for band, count := range next {
		next[band], end = end, end+count
		x.starts = append(x.starts, end)
	}
	x.edges = append(x.edges, make([]uint32, int(end)-len(x.edges))...)
	for _, edge := range edges {
		for band, high := x.bandsOf(p, edge); band <= high; band++ {
			x.edges[next[band]] = edge
			next[band]++
		}
	}
}

// addLevel gives the entries parents, and returns those. It sorts them into vertical strips, and each strip from the bottom up.
func (x *Index) addLevel(entries []entry) (parents []entry) {
	sortAlong := func(axis int, entries []entry) {
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.box.Center()[axis], b.box.Center()[axis]) })
	}
	sortAlong(0, entries)
	for strip := range slices.Chunk(entries, fanOut*int(1+math.Sqrt(float64(len(entries))/fanOut))) {
		sortAlong(1, strip)
		for children := range slices.Chunk(strip, fanOut) {
			var n node
			parent := entry{children[0].box, uint32(len(x.nodes))}
			for i := range n.boxes {
				if n.boxes[i] = (orb.Point{math.NaN(), math.NaN()}).Bound(); i < len(children) {
					n.boxes[i], n.children[i] = children[i].box, children[i].id
					parent.box = parent.box.Extend(n.boxes[i].Min).Extend(n.boxes[i].Max)
				}
			}
			x.nodes, parents = append(x.nodes, n), append(parents, parent)
		}
	}
	return parents
}

// AppendContaining appends the numbers of the values that contain p, in ascending order. None contains NaN.
func (x *Index) AppendContaining(dst []uint32, p orb.Point) []uint32 {
	return x.appendListed(dst, x.grid.listAt(p), p)
}

// Containing yields the place of each point, and what AppendContaining gives for it, which is valid until the next.
func (x *Index) Containing(points []orb.Point) iter.Seq2[int, []uint32] {
	return func(yield func(int, []uint32) bool) {
		var lists [128]uint32
		var found []uint32
		for first := 0; first < len(points); first += len(lists) {
			some := points[first:min(first+len(lists), len(points))]
			for i, p := range some {
				lists[i] = x.grid.listAt(p) // In a loop of their own, the cache's misses overlap.
			}
			for i, p := range some {
				if found = x.appendListed(found[:0], lists[i], p); !yield(first+i, found) {
					return
				}
			}
		}
	}
}

func (x *Index) appendListed(dst []uint32, list uint32, p orb.Point) []uint32 {
	if len(x.nodes) == 0 {
		return dst
	}
	start := len(dst)
	if list == crowded {
		dst = x.search(dst, uint32(len(x.nodes)-1), p)
	} else {
		for ; list != noLink; list = x.grid.links[list].next {
			if l := x.grid.links[list]; l.isCovering || x.contains(&x.pieces[l.piece], p) {
				dst = append(dst, x.pieces[l.piece].value)
			}
		}
	}
	if len(dst) > start+1 {
		slices.Sort(dst[start:])
		dst = dst[:start+len(slices.Compact(dst[start:]))]
	}
	return dst
}

func (x *Index) search(dst []uint32, id uint32, p orb.Point) []uint32 {
	n, holding := &x.nodes[id], uint(0)
	for i := range n.boxes {
		// Written without a branch, which could not be predicted.
		box := &n.boxes[i]
		holding |= (bit(p[0] >= box.Min[0]) & bit(p[0] <= box.Max[0]) & bit(p[1] >= box.Min[1]) & bit(p[1] <= box.Max[1])) << i
	}
	for ; holding != 0; holding &= holding - 1 {
		if child := n.children[bits.TrailingZeros(holding)]; id >= x.leaves {
			dst = x.search(dst, child, p)
		} else if found := &x.pieces[child]; x.contains(found, p) {
			dst = append(dst, found.value)
		}
	}
	return dst
}

func bit(truth bool) uint {
	if truth {
		return 1
	}
	return 0
}

func (x *Index) contains(own *piece, p orb.Point) bool {
	return own.box.Contains(p) && (own.bands == 0 || x.locate(own, p) == inside)
}

func (x *Index) locate(polygon *piece, p orb.Point) (where place) {
	band := polygon.firstBand + polygon.bandAt(p[1])
	for _, edge := range x.edges[x.starts[band]:x.starts[band+1]] {
		if from, to := x.corners[edge], x.corners[edge+1]; mayCross(from, to, p) {
			met := crossing(from, to, p)
			if met == onBoundary {
				return onBoundary
			}
			where ^= met
		}
	}
	return where
}

// Depth estimates the most values that contain any one point, from the middles of some of their boxes.
func (x *Index) Depth() (depth int) {
	const samples = 64
	var found []uint32
	for leaf := uint32(0); leaf < x.leaves; leaf += 1 + x.leaves/samples {
		for _, box := range x.nodes[leaf].boxes {
			found = x.AppendContaining(found[:0], box.Center())
			depth = max(depth, len(found))
		}
	}
	return depth
}

// Size returns the bytes of memory in use. A nil Index has none.
func (x *Index) Size() int {
	if x == nil {
		return 0
	}
	return cap(x.nodes)*int(unsafe.Sizeof(node{})) + cap(x.pieces)*int(unsafe.Sizeof(piece{})) + cap(x.grid.links)*int(unsafe.Sizeof(link{})) +
		4*(cap(x.starts)+cap(x.edges)+cap(x.grid.cells)) + pairSize*cap(x.corners)
}
