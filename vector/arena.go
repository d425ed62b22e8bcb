package vector

import "slices"

// Chunks double from the first size to the last, so that both tiny and huge vectors waste little.
const (
	firstChunkSize = 256
	lastChunkSize  = 1 << 20
)

// Arena holds the bytes of long strings. It never moves or rewrites them, so vectors
// that share its buffers stay valid while it grows. The zero value is ready for use.
type Arena struct {
	buffers [][]byte
	usage   []chunkUsage // By buffer.
	vacant  []int        // Buffers that have been dropped.
	current int
	room    []byte // What is left of the current buffer.
	size    int    // Bytes of all the strings in buffers that are kept.
	garbage int    // Bytes of those of them that have been released.
}

type chunkUsage struct{ added, released int }

// Reserve makes room for that many more bytes in one piece.
func (a *Arena) Reserve(size int) {
	if size <= len(a.room) {
		return
	}
	last := 0
	if len(a.buffers) > 0 {
		last = len(a.buffers[a.current])
	}
	former := a.current
	a.room = make([]byte, max(size, firstChunkSize, min(2*last, lastChunkSize)))
	mapPages(a.room)
	if n := len(a.vacant); n > 0 {
		a.current, a.vacant = a.vacant[n-1], a.vacant[:n-1]
		a.replace(a.current, a.room)
	} else {
		a.current, a.buffers, a.usage = len(a.buffers), append(a.buffers, a.room), append(a.usage, chunkUsage{})
	}
	a.dropIfSpent(former)
}

// Add copies value in and returns its view.
func (a *Arena) Add(value []byte) View {
	if len(value) <= MaxInline {
		return ViewOf(value, 0, 0)
	}
	view := ViewOf(value, 0, 0)
	a.move(&view, value)
	return view
}

// move copies in the bytes of a long string, and has its view refer to them.
func (a *Arena) move(view *View, value []byte) {
	if len(value) > len(a.room) {
		a.Reserve(len(value))
	}
	view.buffer, view.offset = uint32(a.current), uint32(len(a.buffers[a.current])-len(a.room))
	a.room = a.room[copy(a.room, value):]
	a.usage[a.current].added += len(value)
	a.size += len(value)
}

// release says that a long string is no longer needed. Strings that go in about the order
// in which they came, as those of a window do, free whole buffers and are never copied again.
func (a *Arena) release(view *View) {
	usage := &a.usage[view.buffer]
	usage.released += int(view.size)
	if a.garbage += int(view.size); usage.released == usage.added {
		a.dropIfSpent(int(view.buffer))
	}
}

func (a *Arena) dropIfSpent(buffer int) {
	if usage := a.usage[buffer]; usage.released == usage.added && buffer != a.current {
		a.size, a.garbage, a.usage[buffer] = a.size-usage.added, a.garbage-usage.added, chunkUsage{}
		a.replace(buffer, nil)
		a.vacant = append(a.vacant, buffer)
	}
}

// replace leaves the list that earlier vectors share as it is.
func (a *Arena) replace(buffer int, chunk []byte) {
	a.buffers = slices.Clone(a.buffers)
	a.buffers[buffer] = chunk
}

// Buffers returns what the views refer to.
func (a *Arena) Buffers() [][]byte { return slices.Clip(a.buffers) }
