// Package ipc reads and writes Arrow's IPC format, in both its file and its stream layout.
// A reader is immutable and safe for concurrent use. A writer belongs to one goroutine.
package ipc

import (
	"bufio"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/columnar"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio/checked"
)

const (
	formatName = "Arrow"
	// fileMagic starts the file layout, which is a stream between this and an index.
	fileMagic = "ARROW1\x00\x00"
)

type reader struct{}

// NewReader returns the reader, which tells the layout by itself.
func NewReader(options *connector.Options) codec.Reader {
	layoutFrom(options)
	return reader{}
}

func layoutFrom(options *connector.Options) string { return options.Choice("layout", "file", "stream") }

// batches is an open input.
type batches struct {
	in     codec.Input
	stored []columnar.Stored
	// Either file is set, whose batches can be read in any order, or stream.
	file   *checked.File
	stream *ipc.Reader
}

func open(in codec.Input) (*batches, error) {
	if in.File == nil {
		return openWithin(in, checked.MaxBuffer)
	}
	return openWithin(in, in.File.Size())
}

// openWithin opens an input, no part of which has more than size bytes.
func openWithin(in codec.Input, size int64) (b *batches, err error) {
	defer columnar.GuardRead(&err, formatName, in.Name)
	b = &batches{in: in}
	from := bufio.NewReader(in.FromStart())
	head, _ := from.Peek(len(fileMagic)) // The next read meets any error again.
	var schema *arrow.Schema
	if string(head) == fileMagic && in.File != nil {
		if b.file, err = checked.OpenFile(in.File); err != nil {
			return nil, err
		}
		schema = b.file.Schema()
	} else {
		if string(head) == fileMagic {
			_, _ = from.Discard(len(fileMagic)) // It is in the buffer.
		}
		if b.stream, err = checked.OpenStream(from, size); err != nil {
			return nil, err
		}
		schema = b.stream.Schema()
	}
	b.stored = columnar.Describe(schema.Fields())
	return b, nil
}

// next returns what reads batch i, or nil after the last. A stream is read here and now.
func (b *batches) next(i int) (read func() (arrow.RecordBatch, error), err error) {
	defer columnar.GuardRead(&err, formatName, b.in.Name)
	switch {
	case b.file != nil && i < b.file.Batches():
		return func() (_ arrow.RecordBatch, err error) {
			defer columnar.GuardRead(&err, formatName, b.in.Name)
			return b.file.Batch(i)
		}, nil
	case b.file != nil:
		return nil, nil
	case !b.stream.Next():
		return nil, b.stream.Err()
	}
	record := b.stream.RecordBatch()
	record.Retain()
	return func() (arrow.RecordBatch, error) { return record, nil }, nil
}

func (reader) Infer(files []codec.Input) ([]vector.Field, error) {
	return columnar.Infer(files, func(in codec.Input) ([]columnar.Stored, error) {
		b, err := open(in)
		if err != nil {
			return nil, err
		}
		return b.stored, nil
	})
}

// EstimateRows takes all batches to be like the first, since the format has no count of rows.
func (reader) EstimateRows(file codec.Input) int64 {
	start := io.NewSectionReader(file.File, 0, file.File.Size())
	b, err := openWithin(codec.Input{Name: file.Name, Stream: start}, start.Size())
	if err != nil {
		return 0
	}
	read, err := b.next(0)
	if read == nil || err != nil {
		return 0
	}
	record, _ := read()                      // A stream's batch has been read already.
	used, _ := start.Seek(0, io.SeekCurrent) // Asking for the position cannot fail.
	return int64(float64(record.NumRows()) * float64(file.File.Size()) / float64(used))
}

func (reader) Open(in codec.Input, request codec.Request) (codec.Morsels, error) {
	b, err := open(in)
	if err != nil {
		return nil, err
	}
	plan, err := columnar.NewPlan(in.Name, b.stored, request)
	if err != nil {
		return nil, err
	}
	count := 0
	return codec.MorselsFunc(func() (connector.Morsel, error) {
		read, err := b.next(count)
		if err != nil {
			return nil, err
		}
		if read == nil {
			return nil, io.EOF
		}
		count++
		place := fmt.Sprintf("%s, batch %d", in.Name, count)
		return codec.MorselFunc(func() (connector.Chunk, error) { return b.decode(read, plan, place) }), nil
	}), nil
}

func (b *batches) decode(read func() (arrow.RecordBatch, error), plan *columnar.Plan, place string) (_ connector.Chunk, err error) {
	defer columnar.GuardRead(&err, formatName, b.in.Name)
	record, err := read()
	if err != nil {
		return connector.Chunk{}, err
	}
	if record.NumRows() < 0 || record.NumRows() > columnar.MaxRows {
		return connector.Chunk{}, fmt.Errorf("a batch has %d rows, and the limit is %d", record.NumRows(), columnar.MaxRows)
	}
	piece := columnar.Piece{Place: place, Rows: int(record.NumRows())}
	for _, column := range plan.Columns {
		// Memory is taken for the rows only once the buffers are known to be that long.
		values := array.MakeFromData(withNullBuffers(record.Column(column.Index).Data()))
		if err := array.Validate(values); err != nil {
			return connector.Chunk{}, fmt.Errorf("column %s: %w", column.Name, err)
		}
		piece.Values = append(piece.Values, columnar.Values{Array: values})
	}
	return plan.Convert(piece)
}

// withNullBuffers gives arrays of the null type the empty buffer that arrow-go's check wants and its reader omits.
func withNullBuffers(data arrow.ArrayData) arrow.ArrayData {
	if data.DataType().ID() == arrow.NULL {
		return array.NewNull(data.Len()).Data()
	}
	if len(data.Children()) == 0 {
		return data
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = withNullBuffers(child)
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
