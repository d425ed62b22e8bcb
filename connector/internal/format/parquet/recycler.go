package parquet

import (
	"math/bits"
	"sync"
)

// recycler is an allocator for the pages that are only passed through. It does not clear what it hands out.
type recycler struct{}

// recycled has at index n the free buffers of 2^n bytes. Larger ones are left to the collector.
var recycled [25]sync.Pool

func (recycler) Allocate(size int) []byte {
	class := bits.Len(uint(max(size, 1) - 1))
	if class >= len(recycled) {
		return make([]byte, size)
	}
	if free, ok := recycled[class].Get().(*[]byte); ok {
		return (*free)[:size]
	}
	return make([]byte, size, 1<<class)
}

func (r recycler) Reallocate(size int, old []byte) []byte {
	if size <= cap(old) {
		return old[:size]
	}
	grown := r.Allocate(size)
	copy(grown, old)
	r.Free(old)
	return grown
}

func (recycler) Free(buffer []byte) {
	if class := bits.TrailingZeros(uint(cap(buffer))); class < len(recycled) && cap(buffer) == 1<<class {
		recycled[class].Put(&buffer)
	}
}
