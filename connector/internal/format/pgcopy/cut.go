package pgcopy

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgbinary"
)

type reader struct{}

// NewReader returns what opens the input of a COPY FROM, whose fields are the columns in order.
func NewReader(options *connector.Options, _ []vector.Field) codec.Opener {
	refuseTextOptions(options)
	return reader{}
}

func (reader) Open(in codec.Input, request codec.Request) (codec.Morsels, error) {
	c := &cutter{name: in.Name, from: in.FromStart(), request: request}
	if err := c.skipHeader(); err != nil {
		return nil, sqlerr.From(err).In("%s", in.Name)
	}
	return c, nil
}

// cutter finds where the rows start, and hands them out in blocks. After a fault in that framing
// no later row can be found, so it ends the read even where bad rows are set aside.
type cutter struct {
	name    string
	from    io.Reader
	request codec.Request

	data      []byte // Read, and not yet handed out.
	isDrained bool
	rows      int64 // Handed out so far.
}

func malformed(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...)
}

// errPartial ends a read only if no more data comes.
var errPartial = malformed("unexpected EOF in COPY data")

// fill reads until there are size bytes in hand, or the input ends. Blocks that were handed out keep their memory.
func (c *cutter) fill(size int) error {
	if c.isDrained || len(c.data) >= size {
		return nil
	}
	c.data = slices.Grow(c.data, size-len(c.data))
	for len(c.data) < size && !c.isDrained {
		n, err := c.from.Read(c.data[len(c.data):size])
		if c.data, c.isDrained = c.data[:len(c.data)+n], errors.Is(err, io.EOF); err != nil && !c.isDrained {
			return err
		}
	}
	return nil
}

func (c *cutter) skipHeader() error {
	const withOIDs, critical = 1 << 16, 0xffff << 16
	if err := c.fill(len(header)); err != nil {
		return err
	}
	switch {
	case len(c.data) < len(signature) || string(c.data[:len(signature)]) != signature:
		return malformed("COPY file signature not recognized").WithHint("The data is not in the binary format. Check the option format.")
	case len(c.data) < len(header):
		return malformed("invalid COPY file header (cut short)")
	}
	flags, extension := binary.BigEndian.Uint32(c.data[len(signature):]), lengthAt(c.data[len(header)-lengthBytes:])
	switch {
	case flags&withOIDs != 0:
		return malformed("invalid COPY file header (WITH OIDS)")
	case flags&critical != 0:
		return malformed("unrecognized critical flags in COPY file header")
	case extension < 0 || extension > block.MaxRecord:
		return malformed("invalid COPY file header (wrong length)")
	}
	if err := c.fill(len(header) + extension); err != nil {
		return err
	}
	if len(c.data) < len(header)+extension {
		return malformed("invalid COPY file header (wrong length)")
	}
	c.data = c.data[len(header)+extension:]
	return nil
}

func (c *cutter) Next() (connector.Morsel, error) {
	for size := block.Size; ; size *= 2 {
		if err := c.fill(size); err != nil {
			return nil, err
		}
		starts, end, stop := c.findRows()
		switch {
		case len(starts) > 0: // What stopped the search is met again, after these rows.
			m := &morsel{name: c.name, request: c.request, data: c.data[:end], starts: starts, rowsBefore: c.rows}
			c.data, c.rows = c.data[end:], c.rows+int64(len(starts))
			return m, nil
		case errors.Is(stop, io.EOF) && len(c.data) > len(trailer):
			stop = malformed("received copy data after EOF marker")
		case !c.isDrained && (errors.Is(stop, io.EOF) || errors.Is(stop, errPartial)):
			continue
		case errors.Is(stop, io.EOF), len(c.data) == 0: // Some drivers send no trailer.
			return nil, io.EOF
		}
		return nil, sqlerr.From(stop).In("%s, line %d", c.name, c.rows+1)
	}
}

// findRows returns the whole rows in hand, and why there are no more. That is io.EOF at the trailer.
func (c *cutter) findRows() (starts []uint32, end int, stop error) {
	for {
		size, err := rowSize(c.data[end:], len(c.request.Fields))
		if err != nil {
			return starts, end, err
		}
		starts, end = append(starts, uint32(end)), end+size
	}
}

func rowSize(data []byte, fields int) (int, error) {
	if len(data) < countBytes {
		return 0, errPartial
	}
	if count := int(int16(binary.BigEndian.Uint16(data))); count == -1 {
		return 0, io.EOF
	} else if count != fields {
		return 0, malformed("row field count is %d, expected %d", count, fields)
	}
	size := countBytes
	for range fields {
		if size+lengthBytes > len(data) {
			return 0, errPartial
		}
		length := lengthAt(data[size:])
		if length < pgbinary.NullLength {
			return 0, malformed("invalid field size")
		}
		if length > block.MaxRecord-size {
			return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "row is longer than the limit of %d MB", block.MaxRecord>>20)
		}
		size += lengthBytes + max(length, 0)
	}
	if size > len(data) {
		return 0, errPartial
	}
	return size, nil
}

func lengthAt(data []byte) int { return int(int32(binary.BigEndian.Uint32(data))) }
