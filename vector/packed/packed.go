// Package packed turns batches, and the numbers and strings around them, into bytes and back.
//
// Every value comes back exactly, which Arrow's types cannot promise for a numeric or an infinite
// time, and a batch of one row takes tens of bytes, not hundreds. docs/format.md gives the layout.
// Data directories hold these bytes, so the layout, like the numbers of kinds, may only be added to.
//
// What a Reader returns shares no memory with its input, but for the result of Bytes.
package packed

import (
	"encoding/binary"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Writer is bytes that are added to.
type Writer []byte

// Uint adds a number.
func (w *Writer) Uint(n uint64) { *w = binary.AppendUvarint(*w, n) }

// Count adds a length or an index.
func (w *Writer) Count(n int) { w.Uint(uint64(n)) }

// Int adds a number that may be negative.
func (w *Writer) Int(n int64) { *w = binary.AppendVarint(*w, n) }

// Bool adds a flag, and returns it.
func (w *Writer) Bool(flag bool) bool {
	if *w = append(*w, 0); flag {
		(*w)[len(*w)-1] = 1
	}
	return flag
}

// Bytes adds a string of bytes, with its length.
func (w *Writer) Bytes(value []byte) {
	w.Count(len(value))
	*w = append(*w, value...)
}

// Text is Bytes for a string.
func (w *Writer) Text(value string) { w.Bytes([]byte(value)) }

// Reader reads what a Writer wrote. On anything else its methods panic with ErrDamaged,
// which the caller turns into an error by deferring sqlerr.Recover.
type Reader []byte

// ErrDamaged is the error for bytes that no Writer wrote.
var ErrDamaged = sqlerr.New(sqlerr.DataCorrupted, "stored data is damaged: it cannot be decoded")

func require(holds bool) {
	if !holds {
		panic(ErrDamaged)
	}
}

// Uint reads a number.
func (r *Reader) Uint() uint64 {
	n, size := binary.Uvarint(*r)
	require(size > 0)
	*r = (*r)[size:]
	return n
}

// Count reads an index, or any number that fits in 32 bits.
func (r *Reader) Count() int {
	n := r.Uint()
	require(n < 1<<32)
	return int(n)
}

// Len reads the length of a list whose elements take a byte or more.
func (r *Reader) Len() int {
	n := r.Count()
	require(n <= len(*r))
	return n
}

// Int reads a number that may be negative.
func (r *Reader) Int() int64 {
	n, size := binary.Varint(*r)
	require(size > 0)
	*r = (*r)[size:]
	return n
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.take(1)[0] != 0 }

// Bytes reads a string of bytes, without copying it.
func (r *Reader) Bytes() []byte { return r.take(r.Count()) }

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

func (r *Reader) take(n int) (taken []byte) {
	require(n <= len(*r))
	taken, *r = (*r)[:n:n], (*r)[n:]
	return taken
}
