package vector

import (
	"encoding/binary"
	"unsafe"
)

// MaxInline is the length up to which a string lies inside its View.
const MaxInline = 12

// View is a string in Arrow's view layout. A short one lies in the view itself, padded
// with zeros, so equal short strings have equal views. A long one names its place in a buffer.
type View struct {
	size   uint32
	prefix uint32
	buffer uint32
	offset uint32
}

// ViewOf returns the view of value. If value is long, it must lie at that offset of that buffer.
func ViewOf(value []byte, buffer, offset int) View {
	view := View{size: uint32(len(value))}
	if len(value) <= MaxInline {
		copy(view.inline()[:], value)
		return view
	}
	view.prefix = binary.NativeEndian.Uint32(value)
	view.buffer, view.offset = uint32(buffer), uint32(offset)
	return view
}

// Len returns the string's length in bytes.
func (v *View) Len() int { return int(v.size) }

// Bytes returns the string, given its vector's buffers. The result may point into the view.
func (v *View) Bytes(buffers [][]byte) []byte {
	if v.size <= MaxInline {
		return v.inline()[:v.size:v.size]
	}
	end := v.offset + v.size
	return buffers[v.buffer][v.offset:end:end]
}

// Substring returns the view of bytes [from, to), which is valid with the same buffers.
func (v *View) Substring(buffers [][]byte, from, to int) View {
	return ViewOf(v.Bytes(buffers)[from:to], int(v.buffer), int(v.offset)+from)
}

func (v *View) inline() *[MaxInline]byte { return (*[MaxInline]byte)(unsafe.Pointer(&v.prefix)) }
