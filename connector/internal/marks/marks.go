// Package marks finds the few bytes of a text that a decoder must look at, so that it can
// jump from one to the next. It has no state; a Bitmap belongs to its caller.
package marks

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// groupSize is the number of bytes that are searched at a time.
const groupSize = 64

// Bitmap has a bit for each byte of a text, and is followed by set bits, at which any search ends.
type Bitmap []byte

// Find marks each a, each b and each control character, reusing the memory of old.
// It also reports whether the text is all ASCII.
func Find(old Bitmap, text []byte, a, b byte) (found Bitmap, ascii bool) {
	whole := len(text) / groupSize * groupSize
	size := (whole + 3*groupSize) / 8
	found = slices.Grow(old[:0], size)[:size]
	ascii = whole == 0 || findGroups(found, text[:whole], a, b)
	var tail [3 * groupSize]byte // Its zeros are control characters, which makes the closing bits.
	copy(tail[:], text[whole:])
	return found, findPortably(found[whole/8:], tail[:], a, b) && ascii
}

// Next returns the first mark at or after a position, which must not exceed
// the text's length. If there is none, it returns the length.
func (m Bitmap) Next(position int) int {
	for {
		// A load from any byte has at least 56 useful bits, so a short field takes no second turn.
		window := (*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(m)), position>>3))
		if word := binary.LittleEndian.Uint64(window[:]) >> (position & 7); word != 0 {
			return position + bits.TrailingZeros64(word)
		}
		position += 56
	}
}

// Near is Next within the following 120 bytes or so. If there is no mark in them, it returns a position
// that is at most the next mark's. It has no branch, since the lengths of strings cannot be predicted.
func (m Bitmap) Near(position int) int {
	window := (*[16]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(m)), position>>3))
	first := bits.TrailingZeros64(binary.LittleEndian.Uint64(window[:]) >> (position & 7))
	second := bits.TrailingZeros64(binary.LittleEndian.Uint64(window[8:])) - position&7
	// The mask is set if the first word has no mark. The compiler would turn an if into a branch.
	return position + first + second&-(first>>6)
}

// findPortably is findGroups for any processor, a word at a time.
func findPortably(found, text []byte, a, b byte) (ascii bool) {
	const (
		ones, low, high = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
		gather          = 0x0002040810204081 // Moves the top bit of each byte into the top byte.
	)
	var seen uint64
	for i := range found[:len(text)/8] {
		word := binary.LittleEndian.Uint64(text[8*i:])
		notA, notB := word^ones*uint64(a), word^ones*uint64(b)
		plain := (notA&low + low | notA) & (notB&low + low | notB) & (word&low + ones*(0x80-' ') | word)
		found[i] = byte((^plain & high) * gather >> 56)
		seen |= word
	}
	return seen&high == 0
}
