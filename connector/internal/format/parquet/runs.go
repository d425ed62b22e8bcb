package parquet

import (
	"encoding/binary"
	"errors"
)

var errBadIndex = errors.New("a value is not in the dictionary")

// run is a piece of Parquet's hybrid encoding: numbers of a few bits each, either packed or all alike.
type run struct {
	count  int
	packed []byte // From the first of them to the end of the page.
	value  uint32 // If packed is nil.
}

// nextRun reads a run of up to limit numbers, and returns what follows it.
func nextRun(data []byte, width, limit int) (r run, rest []byte, err error) {
	header, size := binary.Uvarint(data)
	if size <= 0 || header>>32 != 0 {
		return r, nil, errShortPage
	}
	data, r.count = data[size:], int(header>>1)
	if header&1 == 1 {
		size = min(r.count*width, len(data)) // Some writers leave out the last run's padding.
		if r.count, r.packed = min(8*r.count, limit), data; r.count*width > 8*size {
			return r, nil, errShortPage
		}
		return r, data[size:], nil
	}
	if size = (width + 7) / 8; size > len(data) {
		return r, nil, errShortPage
	}
	for i, b := range data[:size] {
		r.value |= uint32(b) << (8 * i)
	}
	r.count = min(r.count, limit)
	return r, data[size:], nil
}

// lookUp fills out with the values of a dictionary, given their width in bits and the runs of their indexes.
func lookUp[T any](out, dictionary []T, data []byte) (err error) {
	if len(out) == 0 {
		return nil
	}
	if len(data) == 0 || data[0] > 32 {
		return errShortPage
	}
	width, data := int(data[0]), data[1:]
	for len(out) > 0 {
		var r run
		if r, data, err = nextRun(data, width, len(out)); err != nil {
			return err
		}
		switch {
		case r.packed != nil:
			if !unpack(out[:r.count], dictionary, r.packed, uint(width)) {
				return errBadIndex
			}
		case int(r.value) < len(dictionary):
			value := dictionary[r.value]
			for i := range out[:r.count] {
				out[i] = value
			}
		default:
			return errBadIndex
		}
		out = out[r.count:]
	}
	return nil
}

// unpack looks up packed indexes, and reports whether all were in the dictionary.
func unpack[T any](out, dictionary []T, packed []byte, width uint) bool {
	mask, size, bit := uint64(1)<<width-1, uint64(len(dictionary)), uint(0)
	// Four indexes start at a multiple of four bits, so one load has them all.
	for ; width <= 16 && len(out) >= 4 && int(bit>>3)+8 <= len(packed); out, bit = out[4:], bit+4*width {
		word := binary.LittleEndian.Uint64(packed[bit>>3:]) >> (bit & 7)
		a := word & mask
		word >>= width & 63
		b := word & mask
		word >>= width & 63
		c, d := word&mask, word>>(width&63)&mask
		if a >= size || b >= size || c >= size || d >= size {
			return false
		}
		out[0], out[1], out[2], out[3] = dictionary[a], dictionary[b], dictionary[c], dictionary[d]
	}
	for i := range out {
		index := wordAt(packed[bit>>3:]) >> (bit & 7) & mask
		if index >= size {
			return false
		}
		out[i], bit = dictionary[index], bit+width
	}
	return true
}

// wordAt returns up to eight bytes, the first in the lowest place.
func wordAt(data []byte) (word uint64) {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data)
	}
	for i, b := range data {
		word |= uint64(b) << (8 * i)
	}
	return word
}
