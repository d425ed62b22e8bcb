package block

import (
	"bytes"
	"io"
	"sync"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
)

// Decoder decodes a block, and releases it.
type Decoder func(*Block) (connector.Chunk, error)

// Morsels returns a morsel for each of the cutter's blocks, as Records.
func (c *Cutter) Morsels(framing Framing, decode Decoder) codec.Morsels {
	return &Records{
		name: c.name, Layout: Layout{framing, decode, c.lines},
		seek: func(offset int64) (bool, error) { return c.skipTo(offset, framing) },
		MorselsFunc: func() (connector.Morsel, error) {
			b, err := c.Next(framing)
			if err != nil {
				return nil, err
			}
			offset, isLast := c.offset, c.ended
			return codec.MorselFunc(func() (connector.Chunk, error) { return decode.withOffset(b, offset, isLast) }), nil
		},
	}
}

// LineMorsels returns the morsels of an input in which each line is a record.
// Those of a file in UTF-8 are mere ranges, and whoever decodes one also reads it.
func LineMorsels(in codec.Input, encoding Encoding, decode Decoder) (codec.Morsels, error) {
	if in.File != nil && encoding.isUTF8() {
		r := &ranges{name: in.Name, file: in.File, decode: decode, lines: []int64{0}}
		return &Records{name: in.Name, Layout: Layout{Lines, decode, 0}, seek: r.skipTo, MorselsFunc: r.Next}, nil
	}
	c, err := NewCutter(in.Name, encoding.Decode(in.FromStart()))
	if err != nil {
		return nil, err
	}
	return c.Morsels(Lines, decode), nil
}

// ranges cuts a file at the multiples of Size. A line belongs to the range in which it starts.
type ranges struct {
	name   string
	file   *io.SectionReader
	decode Decoder
	next   int64

	mutex sync.Mutex
	lines []int64 // The line feeds before each range, as far as errors have asked.
}

func (r *ranges) skipTo(offset int64) (isWithin bool, err error) {
	r.next = offset
	return offset <= r.file.Size(), nil
}

func (r *ranges) Next() (connector.Morsel, error) {
	offset := r.next
	if offset >= r.file.Size() {
		return nil, io.EOF
	}
	r.next += Size
	return codec.MorselFunc(func() (connector.Chunk, error) {
		b, err := r.read(offset)
		if err != nil {
			return connector.Chunk{}, err
		}
		return r.decode.withOffset(b, offset+Size, offset+Size >= r.file.Size())
	}), nil
}

func (r *ranges) read(offset int64) (*Block, error) {
	const overhang = 4 << 10 // Mostly enough for the last line to end in the same read.
	// The byte before the range tells whether a line starts with it.
	from := max(offset-1, 0)
	rest, b := io.NewSectionReader(r.file, from, r.file.Size()-from), newBlock(r.name, '\n')
	ended, err := b.fill(rest, Size+overhang)
	if err != nil {
		return nil, err
	}
	last := min(Margin+int(offset-from)+Size, len(b.Text)) - 1
	if offset == 0 {
		b.skipByteOrderMark()
	} else if skip := bytes.IndexByte(b.Text[Margin:last], '\n'); skip >= 0 {
		b.Start += skip + 1
	} else {
		b.seal(b.Start, nil) // The range lies inside one line.
		return b, nil
	}
	start := from + int64(b.Start-Margin)
	linesBefore := func() int64 { return r.linesBefore(start) }
	lineStart := b.Start + bytes.LastIndexByte(b.Text[b.Start:max(last, b.Start)], '\n') + 1
	for {
		end := len(b.Text)
		more := bytes.IndexByte(b.Text[last:], '\n')
		if more >= 0 {
			end = last + more + 1
		}
		if end-lineStart > MaxRecord {
			return nil, tooLong(r.name, linesBefore()+count(b.Text[b.Start:lineStart], '\n')+1)
		}
		if more >= 0 || ended {
			b.seal(end, linesBefore)
			return b, nil
		}
		last = end
		if ended, err = b.fill(rest, min(end, MaxRecord/8)); err != nil {
			return nil, err
		}
	}
}

// linesBefore counts the line feeds before an offset. It remembers the
// counts, so that a file full of bad rows is not read over and over.
func (r *ranges) linesBefore(offset int64) int64 {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	whole := offset / Size
	for i := int64(len(r.lines)) - 1; i < whole; i++ {
		r.lines = append(r.lines, r.lines[i]+r.countLines(i*Size, Size))
	}
	return r.lines[whole] + r.countLines(whole*Size, offset%Size)
}

func (r *ranges) countLines(offset, size int64) int64 {
	b := newBlock(r.name, '\n')
	defer b.Release()
	// If the file cannot be read, the morsel that holds these lines reports it.
	_, _ = b.fill(io.NewSectionReader(r.file, offset, size), int(size))
	return count(b.Text[b.Start:], '\n')
}

// EstimateRecords guesses how often a byte occurs in a file, from its start.
func EstimateRecords(file *io.SectionReader, ending byte) int64 {
	head := make([]byte, min(file.Size(), 64<<10))
	n, _ := file.ReadAt(head, 0)
	if n == 0 {
		return 0
	}
	return max(count(head[:n], ending), 1) * file.Size() / int64(n)
}
