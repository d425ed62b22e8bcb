package file

import (
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/cast"
)

// folderValues returns what the folders of a path say as key=value, innermost first.
func folderValues(path string) (keys, values []string) {
	levels := strings.Split(filepath.ToSlash(path), "/")
	for _, level := range slices.Backward(levels[:len(levels)-1]) {
		if key, value, isPair := strings.Cut(level, "="); isPair && key != "" {
			keys, values = append(keys, unescape(key)), append(values, unescape(value))
		}
	}
	return keys, values
}

// unescape leaves alone a name whose percent signs are not escapes.
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

// folderValue returns a column's value in a path, unless it is NULL.
func folderValue(path, column string) (value string, exists bool) {
	keys, values := folderValues(path)
	if i := codec.FindName(keys, column); i >= 0 && values[i] != "__HIVE_DEFAULT_PARTITION__" {
		return values[i], true
	}
	return "", false
}

// folderKeys returns the keys in any of the paths, outermost first.
func folderKeys(entries []entry) (all []string) {
	for _, e := range entries {
		keys, _ := folderValues(e.path)
		for _, key := range slices.Backward(keys) {
			if codec.FindName(all, key) < 0 {
				all = append(all, key)
			}
		}
	}
	return all
}

func inferFolderColumn(entries []entry, key string) vector.Field {
	var guess cell.Guess
	for _, e := range entries {
		if value, _ := folderValue(e.path, key); value != "" {
			if guess.Add([]byte(value), cell.Style{}); strings.IndexByte(value, '-') != len("2006") {
				guess.Exclude(vector.Date, vector.Timestamp, vector.TimestampTZ) // Its order of day and month would be a guess.
			}
		}
	}
	return vector.Field{Name: key, Type: guess.Kind().Type()}
}

// folderColumns returns the indexes of the columns that folders name, and that the files do not have themselves.
func (s *source) folderColumns(ctx context.Context, d *decoder, files opener, entries []entry) (columns []int) {
	if !s.readsFolders {
		return nil
	}
	keys := folderKeys(entries)
	for i, column := range s.columns {
		if codec.FindName(keys, column.Name) >= 0 && codec.FindName(s.namesInFiles(ctx, d, files, entries), column.Name) < 0 {
			columns = append(columns, i)
		}
	}
	return columns
}

// namesInFiles returns the columns of the first files. One that cannot be read says nothing, and fails the query that needs it.
func (s *source) namesInFiles(ctx context.Context, d *decoder, files opener, entries []entry) (names []string) {
	if known := s.storedNames.Load(); known != nil {
		return *known
	}
	for i := range min(len(entries), sampledFiles) {
		if fields, err := s.infer(ctx, d, files, entries[i:i+1]); err == nil {
			names = append(names, codec.Names(fields)...)
		}
	}
	if names != nil {
		s.storedNames.Store(&names)
	}
	return names
}

// fileScan is a scan of one file, whose folders may give some of the columns.
type fileScan struct {
	request codec.Request    // For the other columns.
	fixed   []*vector.Vector // For each column of the scan, its one value or nil. It is nil if no folder gives any.
}

// narrow returns the scan of a file, or nil if its folders rule out all its rows.
func (s *source) narrow(scan connector.Scan, fromFolders []int, path string) (*fileScan, error) {
	if len(fromFolders) == 0 {
		return &fileScan{request: codec.NewRequest(scan, s.columns, s.inferred)}, nil
	}
	values, places := make([]*vector.Vector, len(s.columns)), make([]int, len(s.columns))
	var stored []vector.Field
	for i, column := range s.columns {
		if !slices.Contains(fromFolders, i) {
			places[i], stored = len(stored), append(stored, column)
			continue
		}
		var err error
		if values[i], err = s.parseFolder(scan, path, column); err != nil {
			return nil, sqlerr.From(err).In("the folders of %s, column %s", path, column.Name)
		}
	}
	inner, narrowed := scan, &fileScan{}
	inner.Columns, inner.Bounds = nil, nil
	for _, bound := range scan.Bounds {
		if value := values[bound.Column]; value == nil {
			bound.Column = places[bound.Column]
			inner.Bounds = append(inner.Bounds, bound)
		} else if rulesOut(bound, value) {
			return nil, nil
		}
	}
	for _, column := range scan.Columns {
		if narrowed.fixed = append(narrowed.fixed, values[column]); values[column] == nil {
			inner.Columns = append(inner.Columns, places[column])
		}
	}
	narrowed.request = codec.NewRequest(inner, stored, s.inferred)
	return narrowed, nil
}

func (s *source) parseFolder(scan connector.Scan, path string, column vector.Field) (*vector.Vector, error) {
	text, exists := folderValue(path, column.Name)
	if !exists || text == "" && !column.Type.Kind.IsString() {
		return vector.Nulls(column.Type, 1), nil
	}
	if err := cell.CheckEncoding([]byte(text)); err != nil {
		return nil, err
	}
	if s.inferred && column.Type.Kind != vector.Text && !fitsInferred(path, column) {
		return nil, sqlerr.From(cell.Misfit(column.Type.Kind, []byte(text))).WithHint("Declare the columns to choose another type.")
	}
	context := &function.Context{Zone: codec.NewRequest(scan, nil, false).Zone}
	value, err := cast.New(vector.Text.Type(), column.Type, false)(context, []*vector.Vector{vector.OfStrings(vector.Text.Type(), text)}, 1)
	if err != nil {
		return nil, err
	}
	return value.Flatten(1), nil
}

// fitsInferred reports whether a type keeps all that a folder says, as it may not for one that came after the inference.
func fitsInferred(path string, column vector.Field) bool {
	own, kind := inferFolderColumn([]entry{{path: path}}, column.Name).Type.Kind, column.Type.Kind
	return own == kind || own == vector.Int8 && kind.IsNumber() || own == vector.Float8 && kind == vector.Numeric || own == vector.Date && kind == vector.Timestamp
}

func rulesOut(bound connector.Bound, value *vector.Vector) bool {
	if bound.Value.IsNull(0) || !bound.Value.Type().Equal(value.Type()) {
		return false
	}
	if value.IsNull(0) {
		return true
	}
	sign := "="
	if order := vector.Compare(value, bound.Value, vector.Order{})(0, 0); order < 0 {
		sign = "<"
	} else if order > 0 {
		sign = ">"
	}
	return !strings.Contains(bound.Operator, sign)
}

// read returns the morsels of a whole file, from an offset unless that is nil.
func (f *fileScan) read(reader codec.Opener, in codec.Input, offset []byte) (codec.Morsels, error) {
	morsels, err := reader.Open(in, f.request)
	if err == nil {
		err = resume(morsels, in.Name, offset)
	}
	return codec.MorselsFunc(func() (connector.Morsel, error) {
		morsel, err := morsels.Next()
		return f.widen(morsel), err
	}), err
}

// widen adds the folders' columns to the rows of a morsel, which may be nil.
func (f *fileScan) widen(morsel connector.Morsel) connector.Morsel {
	if f.fixed == nil || morsel == nil {
		return morsel
	}
	return codec.MorselFunc(func() (connector.Chunk, error) {
		chunk, err := morsel.Decode()
		for i, batch := range chunk.Batches {
			wide, stored := &vector.Batch{Rows: batch.Rows}, batch.Columns
			for _, value := range f.fixed {
				if value == nil {
					wide.Columns, stored = append(wide.Columns, stored[0]), stored[1:]
				} else {
					wide.Columns = append(wide.Columns, value.AsConstant().Flatten(batch.Rows))
				}
			}
			chunk.Batches[i] = wide
		}
		return chunk, err
	})
}
