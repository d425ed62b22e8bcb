// Package parquet reads and writes Parquet files. A row group is a morsel, of which only the
// columns in use are read, and none if its statistics show that no row of it is wanted.
//
// arrow-go reads the footer and the pages. The values of flat columns in the plain and dictionary
// encodings, and integers as deltas, are decoded here, straight into vectors; any other column comes
// through Arrow arrays.
//
// A reader is immutable and safe for concurrent use. A writer belongs to one goroutine.
package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/columnar"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

const formatName = "Parquet"

type reader struct{}

// NewReader returns the reader, which has no options.
func NewReader(*connector.Options) codec.Reader { return reader{} }

func (reader) Infer(files []codec.Input) ([]vector.Field, error) {
	return columnar.Infer(files, func(in codec.Input) ([]columnar.Stored, error) {
		f, err := readFooter(in)
		if err != nil {
			return nil, err
		}
		return f.stored, nil
	})
}

func (reader) EstimateRows(in codec.Input) int64 {
	f, err := readFooter(in)
	if err != nil {
		return 0
	}
	return f.rows
}

func (reader) Open(in codec.Input, request codec.Request) (codec.Morsels, error) {
	f, err := readFooter(in)
	if err != nil {
		return nil, err
	}
	plan, err := columnar.NewPlan(in.Name, f.stored, request)
	if err != nil {
		return nil, err
	}
	groups, err := f.groupsWithin(request)
	if err != nil {
		return nil, err
	}
	return codec.MorselsFunc(func() (connector.Morsel, error) {
		if len(groups) == 0 {
			return nil, io.EOF
		}
		group := groups[0]
		groups = groups[1:]
		return codec.MorselFunc(func() (connector.Chunk, error) { return f.decode(group, plan) }), nil
	}), nil
}

func (f *footer) decode(group rowGroup, plan *columnar.Plan) (_ connector.Chunk, err error) {
	defer columnar.GuardRead(&err, formatName, f.in.Name)
	piece := columnar.Piece{Place: f.in.Name, RowsBefore: group.rowsBefore, Rows: group.rows}
	for _, column := range plan.Columns {
		values, err := f.readFlat(group, column)
		if errors.Is(err, errUnusual) {
			values, err = f.readThroughArrow(group, column)
		}
		if err != nil {
			return connector.Chunk{}, fmt.Errorf("column %s of row group %d: %w", column.Name, group.index+1, err)
		}
		piece.Values = append(piece.Values, values)
	}
	return plan.Convert(piece)
}

// readThroughArrow reads a column of any type and encoding.
func (f *footer) readThroughArrow(group rowGroup, column columnar.Column) (values columnar.Values, err error) {
	mem := memory.NewGoAllocator()
	pages, err := f.open(mem)
	if err != nil {
		return values, err
	}
	arrays, err := pqarrow.NewFileReader(pages, pqarrow.ArrowReadProperties{}, mem)
	if err != nil {
		return values, err
	}
	leaves := map[int]bool{}
	addLeaves(leaves, f.fields[column.Index])
	for leaf := range leaves {
		if err := f.checkEncodings(group, leaf); err != nil {
			return values, err.In("%s, column %s", f.in.Name, column.Name)
		}
	}
	field, err := arrays.GetFieldReader(context.Background(), column.Index, leaves, []int{group.index})
	if err != nil {
		return values, err
	}
	chunks, err := field.NextBatch(int64(group.rows))
	switch {
	case err != nil:
		return values, err
	case chunks.Len() != group.rows:
		return values, fmt.Errorf("it has %d rows, not %d", chunks.Len(), group.rows)
	case len(chunks.Chunks()) == 1:
		values.Array = chunks.Chunk(0)
	default:
		values.Array, err = array.Concatenate(chunks.Chunks(), mem)
	}
	return values, err
}

// checkEncodings refuses the one encoding that arrow-go lacks, so that the file is not called damaged.
func (f *footer) checkEncodings(group rowGroup, leaf int) *sqlerr.Error {
	meta, err := f.meta.RowGroup(group.index).ColumnChunk(leaf)
	if err == nil && meta.Type() == parquet.Types.FixedLenByteArray && slices.Contains(meta.Encodings(), parquet.Encodings.DeltaByteArray) {
		return sqlerr.Unsupported("Parquet's DELTA_BYTE_ARRAY encoding for values of a fixed length").
			WithHint("Leave the column out, or write the file with version 1 of the format.")
	}
	return nil
}

func addLeaves(leaves map[int]bool, field pqarrow.SchemaField) {
	if len(field.Children) == 0 {
		leaves[field.ColIndex] = true
	}
	for _, child := range field.Children {
		addLeaves(leaves, child)
	}
}
