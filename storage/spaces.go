package storage

import "encoding/binary"

// space is the first byte of the keys of one kind of entry in a data directory. docs/format.md describes their values.
type space byte

const (
	blockSpace      space = 'b'
	checkpointSpace space = 'c'
	blockSizeSpace  space = 'd' // Lists the blocks without reading them.
	entrySpace      space = 'e'
	flowSpace       space = 'f'
	logSpace        space = 'l'
	noteSpace       space = 'n'
	stateSpace      space = 's'
	tableSpace      space = 't'
)

// key returns one that sorts by its numbers. Without any it is the start of the space.
func (s space) key(numbers ...uint64) []byte {
	key := []byte{byte(s)}
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

func (s space) named(name string) []byte { return append(s.key(), name...) }
func (s space) end() []byte              { return (s + 1).key() }

// numberIn returns a key's first number.
func numberIn(key []byte) uint64 { return binary.BigEndian.Uint64(key[1:]) }
