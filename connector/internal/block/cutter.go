package block

import (
	"bytes"
	"io"
)

// Framing says where a format's records end.
type Framing struct {
	// LineBreak is the byte by which lines are numbered.
	LineBreak byte
	// Cut is given text that starts with a record, and whether the input ends with it. It returns the
	// length of the whole records in it, and whether a marker says that no more are to be read.
	Cut func(text []byte, final bool) (length int, stop bool)
}

// Lines is the framing in which each line is a record.
var Lines = Framing{LineBreak: '\n', Cut: func(text []byte, final bool) (int, bool) {
	if final {
		return len(text), false
	}
	return bytes.LastIndexByte(text, '\n') + 1, false
}}

// Cutter reads blocks one after another, for an input in which a record's
// start can be found only by reading all that comes before it.
type Cutter struct {
	name    string
	from    io.Reader
	ended   bool
	pending *Block // What has been read and not handed out, if it is more than the carry.
	carry   []byte // The start of a record that the last block had no room for.
	lines   int64
	offset  int64 // The bytes that have been skipped or handed out.
}

// NewCutter reads the first block's worth of an input, without any byte-order mark.
func NewCutter(name string, from io.Reader) (*Cutter, error) {
	c := &Cutter{name: name, from: from, pending: newBlock(name, '\n')}
	if err := c.fill(Size); err != nil {
		return nil, err
	}
	c.pending.skipByteOrderMark()
	return c, nil
}

// Head returns the start of the input, and whether that is all of it. It is valid until Next.
func (c *Cutter) Head() (text []byte, final bool) { return c.pending.Text[c.pending.Start:], c.ended }

// Extend doubles the head, for a caller that finds no whole record in it.
func (c *Cutter) Extend() error {
	size := len(c.pending.Text) - c.pending.Start
	if size > MaxRecord {
		return tooLong(c.name, c.lines+1)
	}
	return c.fill(min(size, MaxRecord-size) + 1)
}

// Skip leaves out the first n bytes of the head.
func (c *Cutter) Skip(n int, framing Framing) {
	c.lines += count(c.pending.Text[c.pending.Start:][:n], framing.LineBreak)
	c.pending.Start, c.offset = c.pending.Start+n, c.offset+int64(n)
}

func (c *Cutter) skipTo(offset int64, framing Framing) (isWithin bool, err error) {
	for ; err == nil; err = c.fill(Size) {
		head, final := c.Head()
		if c.Skip(int(min(int64(len(head)), max(offset-c.offset, 0))), framing); c.offset >= offset || final {
			break
		}
		c.pending.Text, c.pending.Start = c.pending.Text[:Margin], Margin
	}
	return c.offset >= offset, err
}

// Next returns the next block, or io.EOF.
func (c *Cutter) Next(framing Framing) (*Block, error) {
	if c.pending == nil {
		if c.ended {
			return nil, io.EOF
		}
		c.pending = newBlock(c.name, '\n')
		c.pending.Text = append(c.pending.Text, c.carry...)
		if err := c.fill(Size); err != nil {
			return nil, err
		}
	}
	length, stop := framing.Cut(c.Head())
	for length == 0 && !stop && !c.ended {
		if err := c.Extend(); err != nil {
			return nil, err
		}
		length, stop = framing.Cut(c.Head())
	}
	if stop && !c.ended {
		// Whoever sends the input expects all of it to be taken.
		if _, err := io.Copy(io.Discard, c.from); err != nil {
			return nil, err
		}
		c.ended = true
	}
	b, lines := c.pending, c.lines
	c.pending, c.carry = nil, append(c.carry[:0], b.Text[b.Start+length:]...)
	b.lineBreak = framing.LineBreak
	b.seal(b.Start+length, func() int64 { return lines })
	c.lines, c.offset = c.lines+count(b.Records(), b.lineBreak), c.offset+int64(length)
	return b, nil
}

func (c *Cutter) fill(n int) (err error) {
	c.ended, err = c.pending.fill(c.from, n)
	return err
}
