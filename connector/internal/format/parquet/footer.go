package parquet

import (
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/columnar"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio/checked"
)

// maxPage is the most bytes that a page may have once it is decompressed.
const maxPage = 1 << 30

// footer is what a file says of itself. It is immutable.
type footer struct {
	in     codec.Input
	meta   *metadata.FileMetaData
	fields []pqarrow.SchemaField
	stored []columnar.Stored // One for each field.
	groups []rowGroup        // Those that have rows.
	rows   int64
}

type rowGroup struct {
	index, rows int
	rowsBefore  int64
}

func readFooter(in codec.Input) (f *footer, err error) {
	defer columnar.GuardRead(&err, formatName, in.Name)
	if in.File == nil {
		return nil, sqlerr.Unsupported("reading Parquet from a stream").WithHint("Read it from a file, or use the arrow format.")
	}
	f = &footer{in: in}
	pages, err := f.open(nil)
	if err != nil {
		return nil, err
	}
	f.meta = pages.MetaData()
	f.meta.WriterVersion() // The first call stores the answer, so it must not be left to the morsels.
	if err := f.checkArrowSchema(); err != nil {
		return nil, err
	}
	manifest, err := pqarrow.NewSchemaManifest(f.meta.Schema, f.meta.KeyValueMetadata(), nil)
	if err != nil {
		return nil, err
	}
	f.fields = manifest.Fields
	fields := make([]arrow.Field, len(f.fields))
	for i, field := range f.fields {
		fields[i] = *field.Field
	}
	f.stored = columnar.Describe(fields)
	for i, field := range f.fields {
		f.refine(&f.stored[i].Type, field)
	}
	return f, f.listGroups()
}

// checkArrowSchema reads the schema that many writers add, before arrow-go takes memory by its counts.
func (f *footer) checkArrowSchema() error {
	text := f.meta.KeyValueMetadata().FindValue("ARROW:schema")
	if text == nil {
		return nil
	}
	stream := base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(strings.TrimRight(*text, "=")))
	_, err := checked.OpenStream(stream, int64(len(*text)))
	return err
}

// open returns a reader for one goroutine.
func (f *footer) open(mem memory.Allocator) (*file.Reader, error) {
	properties := parquet.NewReaderProperties(mem)
	properties.BufferedStreamEnabled = !f.in.IsRemote
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = f.in.File.Size(), maxPage
	return file.NewParquetReader(io.NewSectionReader(f.in.File, 0, f.in.File.Size()), file.WithReadProps(properties), file.WithMetadata(f.meta))
}

// refine puts in the types that Parquet has and arrow-go leaves as bytes.
func (f *footer) refine(t *vector.Type, field pqarrow.SchemaField) {
	if len(field.Children) > 0 {
		for i := range min(len(t.Fields), len(field.Children)) {
			f.refine(&t.Fields[i].Type, field.Children[i])
		}
		return
	}
	leaf := f.meta.Schema.Column(field.ColIndex)
	switch leaf.LogicalType().(type) {
	case schema.JSONLogicalType:
		t.Kind = vector.JSON
	case schema.EnumLogicalType:
		t.Kind = vector.Text
	case schema.IntervalLogicalType:
		t.Kind = vector.Interval
	}
	if leaf.PhysicalType() == parquet.Types.Int96 {
		t.Kind = vector.Timestamp // Its writers do not agree on a zone.
	}
}

// listGroups checks the counts of rows, since memory is taken by them.
func (f *footer) listGroups() error {
	for i := range f.meta.RowGroups {
		group := f.meta.RowGroup(i)
		rows := group.NumRows()
		for column := range group.NumColumns() {
			chunk := f.meta.RowGroups[i].Columns[column].GetMetaData()
			if chunk != nil && (chunk.NumValues < rows || chunk.NumValues > rows && f.meta.Schema.Column(column).MaxRepetitionLevel() == 0) {
				return fmt.Errorf("row group %d has %d rows, and a column of it has %d values", i+1, rows, chunk.NumValues)
			}
		}
		if rows > columnar.MaxRows {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a row group has %d rows, and the limit is %d", rows, columnar.MaxRows).In("%s", f.in.Name)
		}
		if rows < 0 {
			return fmt.Errorf("row group %d has %d rows", i+1, rows)
		}
		if rows > 0 {
			f.groups = append(f.groups, rowGroup{i, int(rows), f.rows})
			f.rows += rows
		}
	}
	return nil
}

// flatLeaf returns the description of a column that has one value for each row, or nil.
func (f *footer) flatLeaf(index int) *schema.Column {
	if field := f.fields[index]; len(field.Children) == 0 {
		return f.meta.Schema.Column(field.ColIndex)
	}
	return nil
}
