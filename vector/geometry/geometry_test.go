package geometry

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/wkb"
	"github.com/paulmach/orb/planar"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

func valueOf(t testing.TB, g orb.Geometry) Value {
	t.Helper()
	v, err := FromWKB(nil, wkb.MustMarshal(g))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// star returns a ring around a center, whose corners are between a half and the whole of the radius away.
func star(random *rand.Rand, center orb.Point, radius float64, corners int) (ring orb.Ring) {
	for i := range corners {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(corners))
		reach := radius * (1 + random.Float64()) / 2
		ring = append(ring, orb.Point{center[0] + reach*cos, center[1] + reach*sin})
	}
	return append(ring, ring[0])
}

func TestContainsAgreesWithOrbAwayFromBoundaries(t *testing.T) {
	random, inside := rand.New(rand.NewPCG(1, 1)), 0
	for range 100 {
		shape := orb.MultiPolygon{
			{star(random, orb.Point{0, 0}, 1, 8+random.IntN(40)), star(random, orb.Point{0, 0}, 0.4, 3+random.IntN(9))},
			{star(random, orb.Point{2, 0}, 1, 3+random.IntN(9))},
		}
		v := valueOf(t, shape)
		index := NewIndex(1, func(int) Value { return v })
		for range 200 {
			p := orb.Point{4*random.Float64() - 1, 2*random.Float64() - 1}
			got, err := Contains(v, valueOf(t, p))
			if err != nil || got != planar.MultiPolygonContains(shape, p) || got != (index.AppendContaining(nil, p) != nil) {
				t.Fatalf("%s contains %v: got %v, %v", AppendWKT(nil, v), p, got, err)
			}
			inside += int(bit(got))
		}
	}
	if inside < 1000 {
		t.Errorf("only %d points were inside", inside)
	}
}

// The corners and the points are on one lattice, so that many points are on edges.
// The scales make floats underflow and overflow, and the offset makes them coarser than the index's cells.
func TestIndexAgreesWithContains(t *testing.T) {
	for seed, lattice := range []struct{ scale, offset, fineness float64 }{
		{1, 0, 1}, {0.1, 0, 1}, {5e-324, 0, 1}, {8e306, 0, 1}, {1, 0x1p52 + 100, 1}, {1, 0, 4}, {1e-3, -74, 1e6},
	} {
		scale := lattice.scale
		random, matches := rand.New(rand.NewPCG(uint64(seed), 2)), 0
		onLattice := func(p orb.Point) orb.Point {
			round := func(x float64) float64 { return math.Round(x*lattice.fineness)/lattice.fineness*scale + lattice.offset }
			return orb.Point{round(p[0]), round(p[1])}
		}
		place := func() orb.Point { return orb.Point{24*random.Float64() - 12, 24*random.Float64() - 12} }
		polygon := func() orb.Polygon {
			ring := star(random, place(), 1+8*random.Float64(), 3+random.IntN(20))
			for i := range ring {
				ring[i] = onLattice(ring[i])
			}
			return orb.Polygon{ring}
		}
		values := []Value{nil, valueOf(t, orb.Polygon{}), valueOf(t, orb.MultiPoint{onLattice(place()), onLattice(place())})}
		for range 30 * (seed % 2) { // A crowd.
			values = append(values, valueOf(t, orb.Polygon{{onLattice(orb.Point{}), onLattice(place()), onLattice(place()), onLattice(orb.Point{})}}))
		}
		for range 30 {
			values = append(values, valueOf(t, polygon()), valueOf(t, orb.MultiPolygon{polygon(), {}, polygon()}), valueOf(t, onLattice(place())))
		}
		index := NewIndex(len(values), func(i int) Value { return values[i] })
		for range 300 {
			p := onLattice(place())
			var want []uint32
			for i, v := range values[1:] {
				if contains, _ := Contains(v, valueOf(t, p)); contains {
					want = append(want, uint32(1+i))
				}
			}
			if got := index.AppendContaining(nil, p); !slices.Equal(got, want) {
				t.Fatalf("at the scale %g, %v is in %v, want %v", scale, p, got, want)
			}
			matches += len(want)
		}
		if matches < 300 {
			t.Errorf("at the scale %g there were only %d matches", scale, matches)
		}
	}
}

// The diagonal is y = x. Floats alone misplace points that are this near to it.
func TestPointsNextToAnEdge(t *testing.T) {
	below := valueOf(t, orb.Polygon{{{-12, -12}, {24, -12}, {24, 24}, {-12, -12}}})
	for i := range 16 {
		for j := range 16 {
			p := orb.Point{0.5 + float64(i)*0x1p-53, 0.5 + float64(j)*0x1p-53}
			if got, _ := Contains(below, valueOf(t, p)); got != (i > j) {
				t.Errorf("%v: got %v", p, got)
			}
		}
	}
}

func TestPointsAreReadAndPlacedWithoutAllocating(t *testing.T) {
	polygon := valueOf(t, orb.MultiPolygon{{star(rand.New(rand.NewPCG(3, 3)), orb.Point{}, 1, 50)}})
	index, point, found := NewIndex(1, func(int) Value { return polygon }), make([]byte, 0, 64), make([]uint32, 0, 1)
	for _, text := range [][]byte{[]byte("POINT(0.125 0.25)"), AppendHex(nil, valueOf(t, orb.Point{0.125, 0.25}))} {
		allocations := testing.AllocsPerRun(10, func() {
			point, _ = Parse(point[:0], text)
			p, _ := Value(point).Point()
			if contains, _ := Contains(polygon, point); !contains || len(index.AppendContaining(found, p)) != 1 {
				t.Fatalf("%s was not found inside", text)
			}
		})
		if allocations > 0 {
			t.Errorf("%s took %v allocations", text, allocations)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("GEOMETRYCOLLECTION(", 100_000),
		strings.Repeat("010700000001000000", 100_000),
		strings.Repeat(`{"type":"GeometryCollection","geometries":[`, 40) + strings.Repeat("]}", 40),
	} {
		if _, err := Parse(nil, []byte(text)); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
}

// FuzzParse demands that whatever is accepted can be used, and reads back the same from what is written.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"POINT(-0 1e-9)", "SRID=4326;MULTIPOINT(1 2, 3 4)", "POLYGON((0 0,4 0,4 4,0 0),(2 1,3 1,3 2,2 1))",
		"GEOMETRYCOLLECTION(POINT EMPTY,MULTILINESTRING((0 0,1 1)),MULTIPOLYGON(((0 0,1 0,1 1,0 0))))",
		`{"type":"MultiPolygon","coordinates":[[],[[[0,0],[1,0],[1,1],[0,0]]]]}`,
		"0104000020E61000000100000000000000013FF00000000000004000000000000000",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := Parse(nil, text)
		if err != nil {
			return
		}
		forms := [][]byte{AppendHex(nil, v), AppendGeoJSON(nil, v)}
		if wkt := AppendWKT(nil, v); !bytes.Contains(wkt, []byte("(EMPTY")) && !bytes.Contains(wkt, []byte(",EMPTY")) { // Orb reads no such member.
			forms = append(forms, wkt)
		}
		for _, form := range forms {
			if again, err := Parse(nil, form); err != nil || !bytes.Equal(again, v) {
				t.Fatalf("%s reads back as %x, %v", form, again, err)
			}
		}
		contains, _ := Contains(v, valueOf(t, orb.Point{1, 2}))
		if index := NewIndex(1, func(int) Value { return v }); index != nil && contains != (len(index.AppendContaining(nil, orb.Point{1, 2})) == 1) {
			t.Fatal("the index disagrees")
		}
	})
}
