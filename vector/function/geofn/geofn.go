// Package geofn has the functions of the type geometry, under PostGIS's names.
package geofn

import (
	"bytes"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/geometry"
)

const (
	shape  = vector.Geometry
	float8 = vector.Float8
	text   = vector.Text
)

// Functions returns the family.
func Functions() []function.Function {
	point := define("st_point", "Returns the point (x, y), or (longitude, latitude).", withSRID(function.Signature(points, shape, float8, float8))...)
	return []function.Function{
		point,
		define("st_makepoint", "Is `st_point`, without an SRID.", point.Overloads[0]),
		define("st_setsrid", "Returns the geometry as it is, given the SRID 0 or 4326.", withSRID(function.Signature(unchanged, shape, shape))[1]),
		define("st_geomfromtext", "Reads well-known text (WKT).", withSRID(reading(geometry.FromWKT, text))...),
		define("st_geomfromgeojson", "Reads a GeoJSON geometry.",
			reading(geometry.FromGeoJSON, text), reading(geometry.FromGeoJSON, vector.JSON), reading(geometry.FromGeoJSON, vector.JSONB)),
		define("st_astext", "Returns well-known text (WKT).", writing(geometry.AppendWKT)),
		define("st_asgeojson", "Returns a GeoJSON geometry.", writing(geometry.AppendGeoJSON)),
		define("st_geometrytype", "Returns the kind of a geometry, such as `ST_MultiPolygon`.",
			writing(func(dst []byte, v geometry.Value) []byte { return append(append(dst, "ST_"...), v.Kind().String()...) })),
		define("st_x", "Returns a point's x, or longitude.", coordinate(0, "ST_X")),
		define("st_y", "Returns a point's y, or latitude.", coordinate(1, "ST_Y")),
		define("st_contains", "Whether the second geometry lies in the first, and not only on its boundary.", containment(0)),
		define("st_within", "Whether the first geometry lies in the second, and not only on its boundary.", containment(1)),
		define("st_distancesphere", "Returns the meters between two points of longitude and latitude, over a sphere.",
			function.Signature(function.PerRow(float8.Type(), distanceSphere), float8, shape, shape)),
	}
}

func define(name, summary string, overloads ...function.Overload) function.Function {
	return function.Function{Name: name, Category: "Geometry", Summary: summary, Overloads: overloads}
}

// withSRID returns an overload, and one that also takes an SRID and checks it.
func withSRID(plain function.Overload) []function.Overload {
	last, checked := len(plain.Args), plain
	checked.Args = append(plain.Args[:last:last], function.Is(vector.Int4))
	checked.Bind = func(call *function.Call) error {
		err := plain.Bind(call)
		kernel := call.NewKernel()
		call.NewKernel = func() function.Kernel {
			return func(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
				valid := vector.ValidInAll(n, args...)
				for row := range n {
					if err := geometry.CheckSRID(int(vector.At[int32](args[last], row))); valid.IsValid(row) && err != nil {
						return nil, err
					}
				}
				return kernel(ctx, args, n)
			}
		}
		return err
	}
	return []function.Overload{plain, checked}
}

func unchanged(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	return args[0].Flatten(n).WithValidity(vector.ValidInAll(n, args...)), nil
}

func points(_ *function.Context, args []*vector.Vector, n int) (_ *vector.Vector, err error) {
	xs, xMask := vector.Values[float64](args[0]), args[0].Mask()
	ys, yMask := vector.Values[float64](args[1]), args[1].Mask()
	views, all, valid := make([]vector.View, n), make([]byte, 0, n*geometry.PointSize), vector.ValidInAll(n, args...)
	for row := range views {
		if start := len(all); valid.IsValid(row) {
			if all, err = geometry.AppendPoint(all, xs[row&xMask], ys[row&yMask]); err != nil {
				return nil, err
			}
			views[row] = vector.ViewOf(all[start:], 0, start)
		}
	}
	return vector.OfViews(shape.Type(), views, [][]byte{all}, valid), nil
}

func reading(read func(dst, text []byte) ([]byte, error), from vector.Kind) function.Overload {
	return function.Signature(rowwise.Append(shape, rowwise.AllArguments,
		func(dst []byte, row *function.Row) ([]byte, error) { return read(dst, row.Bytes(0)) }), shape, from)
}

func writing(write func(dst []byte, v geometry.Value) []byte) function.Overload {
	return rowwise.Appending(func(dst []byte, row *function.Row) ([]byte, error) { return write(dst, row.Bytes(0)), nil }, text, shape)
}

func coordinate(axis int, name string) function.Overload {
	return function.Signature(function.PerRow(float8.Type(), func(row *function.Row, out *vector.Builder) error {
		v := geometry.Value(row.Bytes(0))
		if v.Kind() != geometry.Point {
			return sqlerr.New(sqlerr.InvalidParameterValue, "argument to %s() must have type POINT", name)
		}
		p, isThere := v.Point()
		appendIf(isThere, out, p[axis])
		return nil
	}), float8, shape)
}

func distanceSphere(row *function.Row, out *vector.Builder) error {
	meters, isKnown, err := geometry.DistanceSphere(row.Bytes(0), row.Bytes(1))
	appendIf(isKnown, out, meters)
	return err
}

func appendIf(isKnown bool, out *vector.Builder, value float64) {
	if isKnown {
		vector.Append(out, value)
	} else {
		out.AppendNull()
	}
}

// containment returns the overload that asks whether one of its arguments contains the other.
func containment(outer int) function.Overload {
	return function.Stateful(func() function.Kernel { return (&container{outer: outer}).contains }, vector.Bool, shape, shape)
}

// container indexes a geometry that is the same in every row.
type container struct {
	outer   int
	indexed []byte
	index   *geometry.Index
	found   []uint32
}

func (c *container) indexOf(outer *vector.Vector) *geometry.Index {
	if !outer.IsConstant() || outer.IsNull(0) {
		return nil
	}
	if value := outer.Bytes(0); !bytes.Equal(value, c.indexed) {
		c.indexed, c.index = value, geometry.NewIndex(1, func(int) geometry.Value { return value })
	}
	return c.index
}

func (c *container) contains(_ *function.Context, args []*vector.Vector, n int) (_ *vector.Vector, err error) {
	outer, inner := args[c.outer], args[1-c.outer]
	out, valid, index := make([]bool, n), vector.ValidInAll(n, args...), c.indexOf(outer)
	for row := 0; row < n && err == nil; row++ {
		if !valid.IsValid(row) {
			continue
		}
		if p, isPoint := geometry.Value(inner.Bytes(row)).Point(); isPoint && index != nil {
			c.found = index.AppendContaining(c.found[:0], p)
			out[row] = len(c.found) > 0
		} else {
			out[row], err = geometry.Contains(outer.Bytes(row), inner.Bytes(row))
		}
	}
	return vector.Of(vector.Bool.Type(), out, valid), err
}
