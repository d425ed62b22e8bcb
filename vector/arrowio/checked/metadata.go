package checked

import (
	"encoding/binary"
	"errors"
)

// arrow-go takes memory for as many fields, keys or buffers as the metadata claims. Running out of
// memory ends the process and cannot be recovered from, so those counts are checked here first.
// An offset that leads outside the metadata panics, which the caller reports as damage.

var errCounts = errors.New("its metadata has an impossible count")

const maxNesting = 64

// The places of fields in the tables of Arrow's flatbuffers.
const (
	messageKind, messageHeader, messageBodySize, messageKeys = 1, 2, 3, 4
	footerSchema, footerDictionaries, footerBatches          = 1, 2, 3
	schemaFields, schemaKeys                                 = 1, 2
	fieldType, fieldDictionary, fieldChildren, fieldKeys     = 2, 4, 5, 6
	dictionaryID, dictionaryBatch                            = 0, 1
	batchBuffers, batchViewBuffers                           = 2, 4
)

// The tags of Arrow's unions.
const (
	schemaMessage, dictionaryMessage, batchMessage = 1, 2, 3
	binaryViewType, stringViewType                 = 23, 24
)

// flatbuffer is metadata. A table or a list is known by its position, and is absent if that is 0.
type flatbuffer struct {
	data   []byte
	fields int // Seen so far. Tables can be shared, so their number has no other bound.
}

func (f *flatbuffer) uint32(at uint32) uint32 { return binary.LittleEndian.Uint32(f.data[at:]) }
func (f *flatbuffer) int64(at uint32) int64   { return int64(binary.LittleEndian.Uint64(f.data[at:])) }
func (f *flatbuffer) root() uint32            { return f.uint32(0) }

// place returns the position of a table's field.
func (f *flatbuffer) place(table, field uint32) uint32 {
	if table == 0 {
		return 0
	}
	layout, entry := f.data[table-f.uint32(table):], 4+2*field
	if entry >= uint32(binary.LittleEndian.Uint16(layout)) || binary.LittleEndian.Uint16(layout[entry:]) == 0 {
		return 0
	}
	return table + uint32(binary.LittleEndian.Uint16(layout[entry:]))
}

// follow returns the position of what a table's field refers to.
func (f *flatbuffer) follow(table, field uint32) uint32 {
	at := f.place(table, field)
	if at == 0 {
		return 0
	}
	return at + f.uint32(at)
}

// list returns the position of the first element of a table's field, and the number of elements.
func (f *flatbuffer) list(table, field uint32) (first, count uint32) {
	at := f.follow(table, field)
	if at == 0 {
		return 0, 0
	}
	if count = f.uint32(at); int(count) > len(f.data)/4 {
		panic(errCounts)
	}
	return at + 4, count
}

// number returns a table's field of 64 bits.
func (f *flatbuffer) number(table, field uint32) int64 {
	if at := f.place(table, field); at != 0 {
		return f.int64(at)
	}
	return 0
}

// tag returns a table's field of 8 bits.
func (f *flatbuffer) tag(table, field uint32) byte {
	if at := f.place(table, field); at != 0 {
		return f.data[at]
	}
	return 0
}

// viewCounts has the number of arrays of views in each dictionary, and under noDictionary in each batch.
type viewCounts map[int64]uint32

const noDictionary = -1

func (f *flatbuffer) checkSchema(schema uint32) viewCounts {
	views := viewCounts{}
	f.list(schema, schemaKeys)
	views[noDictionary] = f.checkFields(schema, schemaFields, views, 0)
	return views
}

// checkFields returns the number of arrays of views that are outside dictionaries.
func (f *flatbuffer) checkFields(table, list uint32, views viewCounts, depth int) (outside uint32) {
	first, count := f.list(table, list)
	if f.fields += int(count); f.fields > len(f.data) || depth > maxNesting {
		panic(errCounts)
	}
	for at := first; at < first+4*count; at += 4 {
		field := at + f.uint32(at)
		f.list(field, fieldKeys)
		own := f.checkFields(field, fieldChildren, views, depth+1)
		if t := f.tag(field, fieldType); t == binaryViewType || t == stringViewType {
			own = 1
		}
		if dictionary := f.follow(field, fieldDictionary); dictionary != 0 {
			views[f.number(dictionary, dictionaryID)] = own
		} else {
			outside += own
		}
	}
	return outside
}

// checkBatch checks how many buffers each array of views is said to have.
func (f *flatbuffer) checkBatch(batch, views uint32) {
	_, buffers := f.list(batch, batchBuffers)
	first, _ := f.list(batch, batchViewBuffers)
	for i := range views {
		if first != 0 && uint64(f.int64(first+8*i)) > uint64(buffers) {
			panic(errCounts)
		}
	}
}

// checker checks the metadata of one input. Once it has seen a schema it is immutable.
type checker struct{ views viewCounts }

// checkMessage returns the size of the body that follows a message's metadata.
func (c *checker) checkMessage(metadata []byte) (bodySize int64) {
	f := &flatbuffer{data: metadata}
	f.list(f.root(), messageKeys)
	switch header, kind := f.follow(f.root(), messageHeader), f.tag(f.root(), messageKind); {
	case kind == schemaMessage && c.views == nil:
		c.views = f.checkSchema(header)
	case kind == dictionaryMessage:
		f.checkBatch(f.follow(header, dictionaryBatch), c.views[f.number(header, dictionaryID)])
	case kind == batchMessage:
		f.checkBatch(header, c.views[noDictionary])
	default:
		panic("it has a message of an unexpected kind")
	}
	return f.number(f.root(), messageBodySize)
}

// checkFooter returns where in the file the messages are that a footer lists.
func (c *checker) checkFooter(footer []byte) (dictionaries, batches []int64) {
	const blockSize = 24
	f := &flatbuffer{data: footer}
	c.views = f.checkSchema(f.follow(f.root(), footerSchema))
	offsets := func(list uint32) (all []int64) {
		first, count := f.list(f.root(), list)
		for i := range count {
			all = append(all, f.int64(first+blockSize*i))
		}
		return all
	}
	return offsets(footerDictionaries), offsets(footerBatches)
}
