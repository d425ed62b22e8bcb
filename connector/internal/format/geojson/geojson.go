// Package geojson reads and writes a FeatureCollection as rows: each feature's properties, and its geometry.
//
// It reads by turning features into JSON Lines, so properties get their types as in that format.
// A reader is immutable and safe for concurrent use.
package geojson

import (
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/format/json"
	"github.com/flowsql/flowsql/vector"
)

// defaultColumn is the name of an inferred table's geometry.
const defaultColumn = "geometry"

type reader struct{ lines codec.Reader }

// NewReader returns the reader with the given options.
func NewReader(options *connector.Options) codec.Reader { return reader{json.NewReader(options)} }

func (reader) EstimateRows(file codec.Input) int64 {
	const objectsInFeature = 3
	return block.EstimateRecords(file.File, '}') / objectsInFeature
}

// Infer leaves the geometries out of the sample, which so has many more features.
func (r reader) Infer(files []codec.Input) ([]vector.Field, error) {
	lines := make([]codec.Input, len(files))
	for i, file := range files {
		lines[i] = asLines(file, defaultColumn, false)
	}
	fields, err := r.lines.Infer(lines)
	fields = slices.DeleteFunc(fields, func(f vector.Field) bool { return f.Name == defaultColumn })
	return append(fields, vector.Field{Name: defaultColumn, Type: vector.Geometry.Type()}), err
}

func (r reader) Open(in codec.Input, request codec.Request) (codec.Morsels, error) {
	name := defaultColumn
	if i := geometryColumn(request.Fields); i >= 0 {
		name = request.Fields[i].Name
	}
	return r.lines.Open(asLines(in, name, true), request)
}

// geometryColumn finds the column with the usual name, or else the first of the type. It returns -1 if there is neither.
func geometryColumn(fields []vector.Field) int {
	if i := codec.FindName(codec.Names(fields), defaultColumn); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f vector.Field) bool { return f.Type.Kind == vector.Geometry })
}
