package geometry

import (
	"math"
	"math/big"

	"github.com/paulmach/orb"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// place is where a point lies with respect to a geometry. A point's one point is its interior.
type place uint8

const (
	outside place = iota
	onBoundary
	inside
)

// Contains reports whether no point of b is outside a, and some point of b is inside it and not on its boundary.
// It refuses the pairs of kinds for which that takes more than placing points.
func Contains(a, b Value) (bool, error) {
	outer, inner := a.Kind().single(), b.Kind().single()
	switch {
	case a.IsEmpty() || b.IsEmpty():
		return false, nil
	case inner == Polygon && outer < Polygon:
		return false, nil
	case inner != Point || !a.placesPoints():
		return false, sqlerr.Unsupported("testing whether a %s contains a %s", a.Kind(), b.Kind()).
			WithHint("ST_Contains and ST_Within find points in polygons. Leave other kinds out with ST_GeometryType.")
	}
	isInside := false
	for member := range b.parts {
		if p, isThere := member.Point(); isThere {
			where := a.locate(p)
			if where == outside {
				return false, nil
			}
			isInside = isInside || where == inside
		}
	}
	return isInside, nil
}

// placesPoints reports whether locate can be called.
func (v Value) placesPoints() bool { return v.Kind().single() == Point || v.Kind().single() == Polygon }

func (v Value) locate(p orb.Point) (where place) {
	for part := range v.parts {
		if part.Kind() == Polygon {
			where = max(where, part.locateInPolygon(p))
		} else if own, _ := part.Point(); own == p {
			where = inside
		}
	}
	return where
}

// locateInPolygon counts the edges that a ray from p crosses. Those of holes count like any other.
func (v Value) locateInPolygon(p orb.Point) (where place) {
	for ring := range v.paths {
		from := pairAt(ring)
		for ring = ring[pairSize:]; len(ring) > 0; ring = ring[pairSize:] {
			to := pairAt(ring)
			if mayCross(from, to, p) {
				met := crossing(from, to, p)
				if met == onBoundary {
					return onBoundary
				}
				where ^= met
			}
			from = to
		}
	}
	return where
}

// mayCross reports whether an edge reaches the height of p.
func mayCross(a, b, p orb.Point) bool {
	return (a[1] <= p[1] || b[1] <= p[1]) && (a[1] >= p[1] || b[1] >= p[1])
}

// crossing says of an edge that mayCross whether p is on it, or else gives inside if the ray to the right of p crosses it.
// An edge has its lower end but not its upper one, so a ray through a corner crosses the right number.
func crossing(a, b, p orb.Point) place {
	if a[1] > b[1] {
		a, b = b, a
	}
	switch {
	case p[0] > a[0] && p[0] > b[0]:
		return outside
	case p[0] < a[0] && p[0] < b[0]:
	case a[0] == b[0] || a[1] == b[1] || p == a || p == b:
		return onBoundary
	default:
		if turn := side(a, b, p); turn == 0 {
			return onBoundary
		} else if turn < 0 {
			return outside
		}
	}
	if p[1] == b[1] {
		return outside
	}
	return inside
}

// side is positive if p is left of the line from a to b, and zero if it is on it.
// It is exact, so polygons that share an edge never both contain a point.
func side(a, b, p orb.Point) int {
	// Rounding errs by less than this share of the terms, and underflow by less than this amount.
	const roundoff, underflow = 0x1p-50, 0x1p-1000
	left, right := (b[0]-a[0])*(p[1]-a[1]), (b[1]-a[1])*(p[0]-a[0])
	if doubt := roundoff*(math.Abs(left)+math.Abs(right)) + underflow; left-right > doubt {
		return 1
	} else if right-left > doubt {
		return -1
	}
	term := func(along, across int) *big.Rat {
		first := exactDifference(b[along], a[along])
		return first.Mul(first, exactDifference(p[across], a[across]))
	}
	return term(0, 1).Cmp(term(1, 0))
}

func exactDifference(x, y float64) *big.Rat {
	difference := new(big.Rat).SetFloat64(x)
	return difference.Sub(difference, new(big.Rat).SetFloat64(y))
}
