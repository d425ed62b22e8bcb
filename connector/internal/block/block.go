// Package block cuts text into blocks of whole records, which can then be decoded in parallel.
// Where a block ends depends only on the bytes of the input.
//
// Blocks come from a pool. One belongs to whoever holds it until Release, after which
// nothing may refer to its text. A Cutter belongs to one goroutine.
package block

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync"
	"unsafe"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	// Size is about how many bytes a block has.
	Size = 512 << 10
	// MaxRecord is the most bytes that a line or a record may have.
	MaxRecord = 64 << 20
	// Margin is the number of bytes on each side of the records, which lets a decoder load
	// whole words without asking whether they reach over an end.
	Margin = 32
)

const byteOrderMark = "\uFEFF"

// Block is some whole records.
type Block struct {
	Name string // The input's name.
	// Text has the records at [Start, End), with the margins around them. Text[End] is a line feed.
	// A decoder may append to it.
	Text       []byte
	Start, End int

	lineBreak   byte
	linesBefore func() int64
	place       func(position int) string // Nil but for messages.
	// Line counts on from where it last stopped.
	counted int
	line    int64
}

var pool = sync.Pool{New: func() any { return &Block{Text: make([]byte, 0, Size+Size/8)} }}

func newBlock(name string, lineBreak byte) *Block {
	b := pool.Get().(*Block)
	*b = Block{Name: name, Text: b.Text[:Margin], Start: Margin, lineBreak: lineBreak}
	return b
}

// Release gives the block back.
func (b *Block) Release() {
	if b.linesBefore, b.place = nil, nil; cap(b.Text) <= 4*Size {
		pool.Put(b)
	}
}

// Records returns the text without its margins.
func (b *Block) Records() []byte { return b.Text[b.Start:b.End] }

// Line returns the line of the input, from 1, on which a position lies. It is meant for errors,
// as it may have to read the input up to there. Positions must come in ascending order.
func (b *Block) Line(position int) int64 {
	if b.line == 0 {
		b.counted, b.line = b.Start, b.linesBefore()+1
	}
	b.line += count(b.Text[b.counted:position], b.lineBreak)
	b.counted = position
	return b.line
}

// fill appends up to n bytes, and reports whether the input ended first.
func (b *Block) fill(r io.Reader, n int) (ended bool, err error) {
	b.Text = slices.Grow(b.Text, n+Margin)
	// io.ReadFull would hide the difference between an input that ends and one that breaks off.
	for full := len(b.Text) + n; len(b.Text) < full && err == nil; {
		n, err = r.Read(b.Text[len(b.Text):full])
		b.Text = b.Text[:len(b.Text)+n]
	}
	if err == io.EOF {
		return true, nil
	}
	return false, err
}

func (b *Block) skipByteOrderMark() {
	if bytes.HasPrefix(b.Text[b.Start:], []byte(byteOrderMark)) {
		b.Start += len(byteOrderMark)
	}
}

func (b *Block) seal(end int, linesBefore func() int64) {
	b.End, b.linesBefore = end, linesBefore
	b.Text = append(b.Text[:end], make([]byte, Margin)...)
	b.Text[end] = '\n'
}

// Word returns the eight bytes at a position of a block's text, the first in the lowest place.
// It checks no bounds: the position must be within the records, or 24 bytes of them.
func Word(text []byte, position int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(text)), position))[:])
}

func count(text []byte, c byte) int64 { return int64(bytes.Count(text, []byte{c})) }

func tooLong(name string, line int64) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "row is longer than the limit of %d MB", MaxRecord>>20).
		WithHint("Check the format, and look for a quote that is never closed.").In("%s, line %d", name, line)
}
