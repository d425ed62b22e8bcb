package parquet

import (
	"encoding/binary"
	"errors"
)

var errBadDeltas = errors.New("a page's deltas are malformed")

// deltaPage is what is left of a page in the DELTA_BINARY_PACKED encoding.
type deltaPage struct {
	data    []byte
	isShort bool
}

func (p *deltaPage) unsigned() uint64 {
	value, size := binary.Uvarint(p.data)
	p.data, p.isShort = p.data[max(size, 0):], p.isShort || size <= 0
	return value
}

// signed undoes the zigzag, and returns the two's complement.
func (p *deltaPage) signed() uint64 {
	value := p.unsigned()
	return value>>1 ^ -(value & 1)
}

// decodeDeltas fills out from such a page. It adds in 64 bits and truncates, because DuckDB writes
// 32-bit columns with deltas of 33 bits, which arrow-go refuses.
func decodeDeltas[T int32 | int64](out []T, data []byte) error {
	if len(out) == 0 {
		return nil
	}
	const maxBlock = 1 << 32
	page := deltaPage{data: data}
	blockSize, groups, count, value := page.unsigned(), page.unsigned(), page.unsigned(), page.signed()
	if page.isShort || count != uint64(len(out)) || groups == 0 || blockSize == 0 || blockSize > maxBlock ||
		blockSize%groups != 0 || blockSize/groups%8 != 0 {
		return errBadDeltas
	}
	groupSize := int(blockSize / groups)
	out[0], out = T(value), out[1:]
	for len(out) > 0 {
		least := page.signed()
		if page.isShort || groups > uint64(len(page.data)) {
			return errShortPage
		}
		widths := page.data[:groups]
		page.data = page.data[groups:]
		for i := 0; i < len(widths) && len(out) > 0; i++ {
			width, n := int(widths[i]), min(groupSize, len(out))
			if width > 64 {
				return errBadDeltas
			}
			if n*width > 8*len(page.data) {
				return errShortPage
			}
			for row := range out[:n] {
				value += least + bitsAt(page.data, row*width, width)
				out[row] = T(value)
			}
			out, page.data = out[n:], page.data[min(groupSize/8*width, len(page.data)):]
		}
	}
	return nil
}

// bitsAt returns up to 64 bits from an offset in bits, the lowest first.
func bitsAt(data []byte, offset, width int) uint64 {
	data, shift := data[offset/8:], offset%8
	if len(data) <= 8 {
		var padded [9]byte
		copy(padded[:], data)
		data = padded[:]
	}
	return (binary.LittleEndian.Uint64(data)>>shift | uint64(data[8])<<(64-shift)) & (1<<width - 1)
}
