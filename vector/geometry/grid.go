package geometry

import (
	"math"
	"slices"

	"github.com/paulmach/orb"
)

// grid lists the pieces that reach each cell of the box around them all. Most cells are wholly inside a polygon
// or outside them all, and so give a point's answer at once. The zero value has no cells.
type grid struct {
	box     orb.Bound
	perUnit orb.Point // Cells, along each axis.
	side    int
	cells   []uint32 // By row and then column: the first link of a list. Lists share their ends.
	links   []link
}

type link struct {
	piece, next uint32
	isCovering  bool  // The whole cell is inside the piece.
	doubts      uint8 // The links from this one on that are not covering.
}

const (
	noLink  = 0
	crowded = 1 // In place of a list that would be slower than the tree.

	mostDoubts                = 8
	cellsPerCorner, mostCells = 32, 1 << 20
	// mostLayers bounds the work of filling the grid, where the pieces' boxes overlap, by a multiple of its cells.
	mostLayers = 4
	// slack, in cells, is far more than rounding can move a point.
	slack = 1e-6
)

// place returns p in units of cells.
func (g *grid) place(p orb.Point) orb.Point {
	return orb.Point{(p[0] - g.box.Min[0]) * g.perUnit[0], (p[1] - g.box.Min[1]) * g.perUnit[1]}
}

// line returns the row or column that has a place, or the nearest one.
func (g *grid) line(at float64) int { return max(0, min(int(at), g.side-1)) }

func (g *grid) cellOf(p orb.Point) int {
	at := g.place(p)
	return g.line(at[1])*g.side + g.line(at[0])
}

// listAt returns the first link of the pieces that may contain p.
func (g *grid) listAt(p orb.Point) uint32 {
	switch {
	case g.cells == nil:
		return crowded
	case !(p[0] >= g.box.Min[0] && p[0] <= g.box.Max[0] && p[1] >= g.box.Min[1] && p[1] <= g.box.Max[1]): // Or it is NaN.
		return noLink
	}
	return g.cells[g.cellOf(p)]
}

func (x *Index) addGrid(box orb.Bound) {
	width, height, layers := box.Right()-box.Left(), box.Top()-box.Bottom(), 0.0
	if min(width, height) < 1e-100 || max(width, height) > 1e100 {
		return
	}
	for _, p := range x.pieces {
		layers += (p.box.Right() - p.box.Left()) / width * (p.box.Top() - p.box.Bottom()) / height
	}
	cells := float64(min(cellsPerCorner*(len(x.corners)+len(x.pieces)), mostCells))
	side := 1 + int(math.Sqrt(cells/max(1, layers/mostLayers)))
	x.grid = grid{
		box: box, perUnit: orb.Point{float64(side) / width, float64(side) / height}, side: side,
		cells: make([]uint32, side*side), links: make([]link, crowded+1),
	}
	isTouched := make([]bool, side*side)
	for id := range slices.Backward(x.pieces) { // So that lists ascend.
		x.addToGrid(uint32(id), isTouched)
	}
}

// addToGrid puts a piece in the cells that it reaches. It finds isTouched clear, and leaves it so.
func (x *Index) addToGrid(id uint32, isTouched []bool) {
	g, p := &x.grid, &x.pieces[id]
	low, high := g.place(p.box.Min), g.place(p.box.Max)
	if p.bands == 0 {
		g.touch(low, low, isTouched)
	}
	for band := p.firstBand; band < p.firstBand+p.bands; band++ {
		for _, edge := range x.edges[x.starts[band]:x.starts[band+1]] {
			if lowest, _ := x.bandsOf(p, edge); p.firstBand+lowest == band {
				g.touch(g.place(x.corners[edge]), g.place(x.corners[edge+1]), isTouched)
			}
		}
	}
	extend := g.extender(id)
	for row := g.line(low[1] - slack); row <= g.line(high[1]+slack); row++ {
		// Cells with no edge in them or between them are all inside, or all outside.
		isKnown, isCovering := false, false
		for column := g.line(low[0] - slack); column <= g.line(high[0]+slack); column++ {
			cell := row*g.side + column
			if isTouched[cell] {
				isTouched[cell], isKnown, isCovering = false, false, false
			} else if !isKnown {
				middle := orb.Point{g.box.Min[0] + (float64(column)+0.5)/g.perUnit[0], g.box.Min[1] + (float64(row)+0.5)/g.perUnit[1]}
				isKnown = g.cellOf(middle) == cell // Floats may be coarser than cells.
				isCovering = isKnown && x.contains(p, middle)
			}
			if isCovering || !isKnown {
				g.cells[cell] = extend(g.cells[cell], isCovering)
			}
		}
	}
}

// touch marks the cells that a segment between two places meets, or nearly does.
func (g *grid) touch(a, b orb.Point, isTouched []bool) {
	if a[1] > b[1] {
		a, b = b, a
	}
	left, right := min(a[0], b[0]), max(a[0], b[0])
	xAt := func(y float64) float64 {
		switch {
		case y <= a[1]:
			return a[0]
		case y >= b[1]:
			return b[0]
		}
		return max(left, min(a[0]+(y-a[1])/(b[1]-a[1])*(b[0]-a[0]), right))
	}
	for row := g.line(a[1] - slack); row <= g.line(b[1]+slack); row++ {
		from, to := xAt(float64(row)-2*slack), xAt(float64(row+1)+2*slack)
		for column := g.line(min(from, to) - slack); column <= g.line(max(from, to)+slack); column++ {
			isTouched[row*g.side+column] = true
		}
	}
}

// extender returns the function that puts a piece before a list. It makes each different list once.
func (g *grid) extender(piece uint32) func(list uint32, isCovering bool) uint32 {
	made := map[link]uint32{}
	var last link
	var lastID uint32
	return func(list uint32, isCovering bool) uint32 {
		l := link{piece, list, isCovering, g.links[list].doubts + uint8(bit(!isCovering))}
		if list == crowded || l.doubts > mostDoubts {
			return crowded
		}
		if l != last {
			if made[l] == noLink {
				made[l], g.links = uint32(len(g.links)), append(g.links, l)
			}
			last, lastID = l, made[l]
		}
		return lastID
	}
}
