// Package checked opens Arrow IPC data that may be damaged, without letting a false count or length exhaust memory.
// Damage gives an error or a panic, here or in a later read, so callers must recover.
package checked

import (
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	// MaxBuffer is the most bytes that a message or a decompressed buffer may have.
	MaxBuffer = 2 << 30
	// maxExpansion is the best ratio of Zstandard, which is far above that of LZ4.
	maxExpansion = 1 << 15
)

// OpenStream reads the schema of the stream layout, no part of which has more than size bytes.
func OpenStream(from io.Reader, size int64) (*ipc.Reader, error) {
	size = min(size, MaxBuffer)
	return ipc.NewReaderFromMessageReader(messages{&checker{}, from, size}, within(size)...)
}

// File is the file layout, whose batches can be read in any order and at once.
type File struct {
	checker checker
	data    *io.SectionReader
	reader  *ipc.FileReader
	offsets []int64 // Of the batches.
}

// OpenFile reads the index, the schema and the dictionaries.
func OpenFile(data *io.SectionReader) (f *File, err error) {
	f = &File{data: data}
	if f.offsets, err = f.checker.checkIndex(data); err != nil {
		return nil, err
	}
	if f.reader, err = ipc.NewFileReader(io.NewSectionReader(data, 0, data.Size()), within(min(data.Size(), MaxBuffer))...); err != nil {
		return nil, err
	}
	return f, nil
}

// Schema returns that of every batch.
func (f *File) Schema() *arrow.Schema { return f.reader.Schema() }

// Batches returns how many there are.
func (f *File) Batches() int { return f.reader.NumRecords() }

// Batch reads batch i.
func (f *File) Batch(i int) (arrow.RecordBatch, error) {
	if err := f.checker.checkMessageAt(f.data, f.offsets[i]); err != nil {
		return nil, err
	}
	return f.reader.RecordBatchAt(i)
}

func within(size int64) []ipc.Option {
	allocator := boundedAllocator{memory.NewGoAllocator(), min(size*maxExpansion, MaxBuffer)}
	return []ipc.Option{ipc.WithAllocator(allocator), ipc.WithBodySizeLimit(MaxBuffer)}
}

// boundedAllocator is Go's, so that batches outlive their reader.
type boundedAllocator struct {
	*memory.GoAllocator
	limit int64
}

func (a boundedAllocator) Allocate(size int) []byte {
	if int64(size) > a.limit {
		panic(fmt.Sprintf("a buffer has %d bytes, and the limit is %d", size, a.limit))
	}
	return a.GoAllocator.Allocate(size)
}
