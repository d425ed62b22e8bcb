// Package geometry reads, writes and relates the values of the type geometry, as PostGIS does.
//
// A Value is checked once, when it is made, and is then read in place: nothing that relates two of them
// allocates, unless a point is so near an edge that floats cannot tell its side.
// Functions that make a Value append it to dst. An Index is immutable, and so is safe for concurrent use.
package geometry

import (
	"encoding/binary"
	"math"

	"github.com/paulmach/orb"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Value is well-known binary (WKB): little-endian, in two dimensions and without an SRID.
// Its coordinates are finite and never -0, so equal geometries have equal bytes.
//
//	value = 0x01 kind:uint32 body
//	body  = x:float64 y:float64    a point, with two NaNs if it is empty
//	      | n:uint32 body...       a line's points, or a polygon's rings, which are closed lines
//	      | n:uint32 value...      the members of any other kind
type Value []byte

// Kind is WKB's number for a kind of geometry.
type Kind uint32

// The kinds.
const (
	Point Kind = iota + 1
	LineString
	Polygon
	MultiPoint
	MultiLineString
	MultiPolygon
	Collection
)

var kindNames = [...]string{"", "Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"}

// String returns the kind's name in GeoJSON.
func (k Kind) String() string { return kindNames[k] }

// single returns the kind of a multiple kind's members, and any other kind as it is.
func (k Kind) single() Kind {
	if k >= MultiPoint && k <= MultiPolygon {
		return k - MultiPoint + Point
	}
	return k
}

const (
	headerSize, countSize, pairSize = 5, 4, 16
	// PointSize is the length of a Value that is a point.
	PointSize = headerSize + pairSize
	// maxDepth is how deeply collections may nest.
	maxDepth = 32
)

var errTooDeep = sqlerr.New(sqlerr.ProgramLimitExceeded, "geometry is nested more than %d deep", maxDepth)

// Kind returns the value's kind.
func (v Value) Kind() Kind { return Kind(v[1]) }

// Point returns the coordinates of a point. It reports false for an empty one, and for any other kind.
func (v Value) Point() (orb.Point, bool) {
	if v.Kind() != Point {
		return orb.Point{}, false
	}
	p := pairAt(v[headerSize:])
	return p, !math.IsNaN(p[0])
}

// IsEmpty reports whether the value has no point at all.
func (v Value) IsEmpty() bool {
	switch kind := v.Kind(); {
	case kind == Point:
		_, isThere := v.Point()
		return !isThere
	case kind < MultiPoint:
		return countAt(v[headerSize:]) == 0
	}
	for member := range v.parts {
		if !member.IsEmpty() {
			return false
		}
	}
	return true
}

// parts yields the members of a multiple kind or a collection, and otherwise the value itself.
func (v Value) parts(yield func(Value) bool) {
	if v.Kind() < MultiPoint {
		yield(v)
		return
	}
	for rest := v[headerSize+countSize:]; len(rest) > 0; {
		size := rest.firstSize()
		if !yield(rest[:size]) {
			return
		}
		rest = rest[size:]
	}
}

// firstSize returns the length of the value with which v starts.
func (v Value) firstSize() int {
	size := headerSize + countSize
	switch n := countAt(v[headerSize:]); v.Kind() {
	case Point:
		return PointSize
	case LineString:
		return size + n*pairSize
	case Polygon:
		for range n {
			size += countSize + countAt(v[size:])*pairSize
		}
	default:
		for range n {
			size += v[size:].firstSize()
		}
	}
	return size
}

// paths yields the coordinates of a line, or of each ring of a polygon.
func (v Value) paths(yield func(pairs []byte) bool) {
	rest := v[headerSize:]
	if v.Kind() == Polygon {
		rest = rest[countSize:]
	}
	for len(rest) > 0 {
		end := countSize + countAt(rest)*pairSize
		if !yield(rest[countSize:end]) {
			return
		}
		rest = rest[end:]
	}
}

func countAt(data []byte) int { return int(binary.LittleEndian.Uint32(data)) }

func pairAt(data []byte) orb.Point {
	data = data[:pairSize]
	return orb.Point{math.Float64frombits(binary.LittleEndian.Uint64(data)), math.Float64frombits(binary.LittleEndian.Uint64(data[8:]))}
}

// AppendPoint appends the point (x, y).
func AppendPoint(dst []byte, x, y float64) ([]byte, error) {
	return appendPair(appendHeader(dst, Point), x, y)
}

func appendEmptyPoint(dst []byte) []byte {
	const nan = 0x7ff8 << 48
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(appendHeader(dst, Point), nan), nan)
}

func appendHeader(dst []byte, kind Kind) []byte { return append(dst, 1, byte(kind), 0, 0, 0) }

func appendCount(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint32(dst, uint32(n)) }

var errNotFinite = sqlerr.New(sqlerr.InvalidParameterValue, "the coordinates of a geometry must be finite")

func appendPair(dst []byte, x, y float64) ([]byte, error) {
	if !(math.Abs(x) <= math.MaxFloat64 && math.Abs(y) <= math.MaxFloat64) {
		return dst, errNotFinite
	}
	// Adding 0 turns -0 into 0.
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, math.Float64bits(x+0)), math.Float64bits(y+0)), nil
}

// checkPath checks the coordinates of a line, or of a polygon's ring.
func checkPath(of Kind, pairs []byte) error {
	switch n := len(pairs) / pairSize; {
	case of == LineString && n == 1:
		return sqlerr.New(sqlerr.InvalidParameterValue, "geometry requires more points").WithDetail("A line needs at least 2.")
	case of == LineString:
	case n > 0 && pairAt(pairs) != pairAt(pairs[len(pairs)-pairSize:]):
		return sqlerr.New(sqlerr.InvalidParameterValue, "geometry contains non-closed rings").WithHint("End each ring with its first point.")
	case n < 4:
		return sqlerr.New(sqlerr.InvalidParameterValue, "geometry requires more points").WithDetail("A ring needs at least 4.")
	}
	return nil
}

// CheckSRID allows the two reference systems that no function here tells apart: none, and longitude and latitude.
func CheckSRID(srid int) error {
	if srid == 0 || srid == 4326 {
		return nil
	}
	return sqlerr.Unsupported("the SRID %d", srid).
		WithHint("A geometry keeps no SRID. Transform it to 4326, or leave the SRID out to use its coordinates as they are.")
}

var errDimensions = sqlerr.Unsupported("a geometry with Z or M coordinates").WithHint("Give only X and Y.")
