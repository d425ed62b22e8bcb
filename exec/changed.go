package exec

import (
	"math/bits"
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// changedIDs is the ids whose rows differ from what the pieces of checkpoints hold. A nil one tracks nothing.
type changedIDs struct {
	words []uint64
	// queue has the words that are not zero, oldest first, so that a few changes to a large state are found at once.
	queue []uint32
}

func (c *changedIDs) mark(ids ...uint32) {
	if c == nil {
		return
	}
	words := c.words
	for _, id := range ids {
		at := id / 64
		if int(at) >= len(words) {
			words = vector.Grow(words, int(at)+1)
		}
		if words[at] == 0 {
			c.queue = append(c.queue, at)
		}
		words[at] |= 1 << (id % 64)
	}
	c.words = words
}

// markRange marks the ids [from, to).
func (c *changedIDs) markRange(from, to int) {
	for ; from < to; from += vector.DefaultBatchSize {
		c.mark(vector.Sequence(from, min(from+vector.DefaultBatchSize, to))...)
	}
}

func (c *changedIDs) count() (n int) {
	for _, at := range c.queue {
		n += bits.OnesCount64(c.words[at])
	}
	return n
}

// take unmarks up to n of the ids that have waited longest, and returns them in ascending order.
func (c *changedIDs) take(n int) []uint32 {
	var ids []uint32
	for len(c.queue) > 0 && len(ids) < n {
		at := c.queue[0]
		word := c.words[at]
		for ; word != 0 && len(ids) < n; word &= word - 1 {
			ids = append(ids, at*64+uint32(bits.TrailingZeros64(word)))
		}
		if c.words[at] = word; word == 0 {
			c.queue = c.queue[1:]
		}
	}
	slices.Sort(ids)
	return ids
}
