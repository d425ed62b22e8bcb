package disk

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
)

// Pebble takes a bad chunk of a log for a write that a crash cut short, unless a later block proves that it was
// synced. It does not look in the same block, where the last few hundred commits are. This check does,
// and also holds the log to syncedFile.
const (
	logBlock = 32 << 10
	// A chunk's header is its checksum, its length, its type, its log's number, and an offset up to which that had been synced.
	chunkHeader = 4 + 2 + 1 + 4 + 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (d *Dir) checkLog(name string) error {
	content, err := d.readFile(d.fs.PathJoin(d.name(storeDir), name))
	if err != nil {
		return describe(d.path, "read", err)
	}
	number, marked := logNumber(name), d.syncedPlace()
	if marked.log > number {
		return Damaged(d.path, "its newest write-ahead log is missing")
	}
	errFaultAt := func(at int) error {
		return Damaged(d.path, "the log %s/%s has a fault at byte %d, among writes that were acknowledged", storeDir, name, at)
	}
	firstBad, laterSyncs := -1, map[uint64]bool{}
	for at := 0; at+chunkHeader <= len(content); {
		room := logBlock - at%logBlock
		if room < chunkHeader {
			at += room
			continue
		}
		size, synced := readChunk(content[at:min(at+room, len(content))], uint32(number))
		if size == 0 && firstBad < 0 {
			firstBad = at
		}
		if at += max(size, 1); size == 0 || firstBad < 0 {
			continue
		}
		// The offset may lag. But of three, the last is from a sync that began after the first was written.
		if laterSyncs[synced] = true; synced > uint64(firstBad) || len(laterSyncs) == 3 {
			return errFaultAt(firstBad)
		}
	}
	if firstBad < 0 {
		firstBad = len(content)
	}
	// A log that was closed ends in a header without a chunk.
	if marked.log == number && marked.offset > uint64(firstBad+chunkHeader) {
		return errFaultAt(firstBad)
	}
	return nil
}

// readChunk returns a size of 0 unless the bytes start with a whole chunk of the log.
func readChunk(bytes []byte, log uint32) (size int, synced uint64) {
	const checksumMask = 0xa282ead8
	order := binary.LittleEndian
	if size = chunkHeader + int(order.Uint16(bytes[4:])); order.Uint32(bytes[7:]) != log || size > len(bytes) {
		return 0, 0
	}
	if bits.RotateLeft32(crc32.Checksum(bytes[6:size], castagnoli), 17)+checksumMask != order.Uint32(bytes) {
		return 0, 0
	}
	return size, order.Uint64(bytes[11:])
}
