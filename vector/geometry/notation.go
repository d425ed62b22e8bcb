package geometry

import (
	"bytes"
	"math"
	"strconv"
)

// notation is how WKT or GeoJSON writes nested lists of coordinates.
type notation struct {
	open, shut, betweenXAndY byte
	empty                    string
	bracketsEachPair         bool
}

var (
	wktNotation     = notation{open: '(', shut: ')', betweenXAndY: ' ', empty: "EMPTY"}
	geoJSONNotation = notation{open: '[', shut: ']', betweenXAndY: ',', empty: "[]", bracketsEachPair: true}
)

// hasNoItems is IsEmpty, but for a value whose members are empty.
func (v Value) hasNoItems() bool {
	return len(v) == headerSize+countSize || v.Kind() == Point && v.IsEmpty()
}

// appendBody appends the coordinates of any value but a collection that has members.
func (n *notation) appendBody(dst []byte, v Value) []byte {
	switch {
	case v.hasNoItems():
		return append(dst, n.empty...)
	case v.Kind() == Point:
		return n.appendPair(dst, v[headerSize:], true)
	case v.Kind() == LineString:
		return n.appendPath(dst, v[headerSize+countSize:])
	}
	if dst = append(dst, n.open); v.Kind() == Polygon {
		for ring := range v.paths {
			dst = append(n.appendPath(dst, ring), ',')
		}
	} else {
		for member := range v.parts {
			dst = append(n.appendBody(dst, member), ',')
		}
	}
	return closed(dst, n.shut)
}

func (n *notation) appendPath(dst, pairs []byte) []byte {
	for dst = append(dst, n.open); len(pairs) > 0; pairs = pairs[pairSize:] {
		dst = append(n.appendPair(dst, pairs, n.bracketsEachPair), ',')
	}
	return closed(dst, n.shut)
}

func (n *notation) appendPair(dst, pair []byte, inBrackets bool) []byte {
	if inBrackets {
		return append(n.appendPair(append(dst, n.open), pair, false), n.shut)
	}
	p := pairAt(pair)
	return appendCoordinate(append(appendCoordinate(dst, p[0]), n.betweenXAndY), p[1])
}

// appendCoordinate writes the fewest digits that read back as x, with an exponent where PostGIS has one.
func appendCoordinate(dst []byte, x float64) []byte {
	if size := math.Abs(x); size == 0 || size > 1e-8 && size < 1e15 {
		return strconv.AppendFloat(dst, x, 'f', -1, 64)
	}
	dst = strconv.AppendFloat(dst, x, 'e', -1, 64)
	if last := len(dst) - 1; bytes.HasSuffix(dst[:last], []byte("e-0")) {
		return append(dst[:last-1], dst[last])
	}
	return dst
}

// closed ends a list, in place of the comma after its last item.
func closed(dst []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(dst, []byte(",")), bracket)
}
