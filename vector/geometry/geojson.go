package geometry

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// FromGeoJSON appends the geometry of a GeoJSON object, without its altitudes.
// It does not use orb's reader, which takes the position [1] for the point (1, 0).
func FromGeoJSON(dst, text []byte) ([]byte, error) {
	if err := jsonb.Validate(text); err != nil {
		return dst, err
	}
	return appendObject(dst, text, 0)
}

func invalidGeoJSON(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid GeoJSON geometry").WithDetail(format, args...)
}

func appendObject(dst, object []byte, depth int) ([]byte, error) {
	name := strings.Trim(string(jsonb.Field(object, []byte("type"))), `"`)
	kind := Kind(1 + slices.IndexFunc(kindNames[Point:], func(known string) bool { return strings.EqualFold(known, name) }))
	switch {
	case depth > maxDepth:
		return dst, errTooDeep
	case name == "Feature" || name == "FeatureCollection":
		return dst, invalidGeoJSON("It is a feature, or a collection of them.").
			WithHint(`Pass a feature's member "geometry", or read the file with the format geojson.`)
	case kind == 0:
		return dst, invalidGeoJSON(`It must be an object whose "type" is one of %s.`, strings.Join(kindNames[Point:], ", "))
	case kind == Collection:
		return appendList(appendHeader(dst, kind), jsonb.Field(object, []byte("geometries")),
			func(dst, member []byte) ([]byte, error) { return appendObject(dst, member, depth+1) })
	}
	return appendCoordinates(dst, kind, jsonb.Field(object, []byte("coordinates")))
}

func isArray(value []byte) bool { return value != nil && jsonb.KindOf(value) == jsonb.Array }

func appendCoordinates(dst []byte, kind Kind, list []byte) ([]byte, error) {
	switch {
	case kind == Point && isArray(list) && jsonb.Len(list) == 0:
		return appendEmptyPoint(dst), nil
	case kind == Point:
		return appendPosition(appendHeader(dst, kind), list)
	case kind == LineString:
		return appendPositions(appendHeader(dst, kind), kind, list)
	}
	return appendList(appendHeader(dst, kind), list, func(dst, item []byte) ([]byte, error) {
		if kind == Polygon {
			return appendPositions(dst, kind, item)
		}
		return appendCoordinates(dst, kind.single(), item)
	})
}

// appendList appends the number of an array's elements, and then each of them.
func appendList(dst, list []byte, appendItem func(dst, item []byte) ([]byte, error)) (_ []byte, err error) {
	if !isArray(list) {
		return dst, invalidGeoJSON("Its coordinates are missing, or are not nested as its type requires.")
	}
	start, n := len(dst), uint32(0)
	dst = appendCount(dst, 0)
	for items := jsonb.Open(list); err == nil && items.Next(); n++ {
		dst, err = appendItem(dst, items.Value)
	}
	binary.LittleEndian.PutUint32(dst[start:], n)
	return dst, err
}

func appendPositions(dst []byte, of Kind, list []byte) ([]byte, error) {
	start := len(dst) + countSize
	dst, err := appendList(dst, list, appendPosition)
	if err != nil {
		return dst, err
	}
	return dst, checkPath(of, dst[start:])
}

func appendPosition(dst, position []byte) ([]byte, error) {
	var pair [2]float64
	var numbers jsonb.Cursor
	if isArray(position) {
		numbers = jsonb.Open(position)
	}
	for i := range pair {
		if !numbers.Next() || jsonb.KindOf(numbers.Value) != jsonb.Number {
			return dst, invalidGeoJSON("A position must be an array of two numbers or more.")
		}
		pair[i], _ = strconv.ParseFloat(string(numbers.Value), 64) // One that is out of range is infinite.
	}
	return appendPair(dst, pair[0], pair[1])
}

// AppendGeoJSON appends a value as a GeoJSON object.
func AppendGeoJSON(dst []byte, v Value) []byte {
	if dst = append(append(dst, `{"type":"`...), v.Kind().String()...); v.Kind() != Collection {
		return append(geoJSONNotation.appendBody(append(dst, `","coordinates":`...), v), '}')
	}
	dst = append(dst, `","geometries":[`...)
	for member := range v.parts {
		dst = append(AppendGeoJSON(dst, member), ',')
	}
	return append(closed(dst, ']'), '}')
}
