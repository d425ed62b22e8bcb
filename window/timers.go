package window

import (
	"container/heap"
	"slices"
)

// Timers holds ids until a time comes. It is a heap of the distinct deadlines, each with a
// list of ids, since a window's keys share one. A timer cannot be cancelled: its owner checks
// on firing whether it still applies. The zero value is ready for use.
type Timers struct {
	deadlines deadlineHeap
	lists     map[int64]uint32 // A deadline's newest entry, counted from 1.
	entries   []timerEntry
	free      uint32
	// The list of the deadline set last is kept out of the map, which most calls then skip.
	recent     int64
	recentList uint32
}

type timerEntry struct{ id, next uint32 }

// Next returns the earliest deadline, or MaxTime.
func (t *Timers) Next() int64 {
	if len(t.deadlines) == 0 {
		return MaxTime
	}
	return t.deadlines[0]
}

// Size returns the bytes of memory in use.
func (t *Timers) Size() int { return 8*cap(t.entries) + 32*len(t.deadlines) }

// Set adds a timer.
func (t *Timers) Set(deadline int64, id uint32) {
	if t.recentList == 0 || t.recent != deadline {
		t.shelveRecent()
		t.recent, t.recentList = deadline, t.lists[deadline]
		if t.recentList == 0 {
			t.deadlines = append(t.deadlines, deadline)
			heap.Fix(&t.deadlines, len(t.deadlines)-1)
		}
	}
	entry := timerEntry{id: id, next: t.recentList}
	if t.free == 0 {
		t.entries = append(t.entries, entry)
		t.recentList = uint32(len(t.entries))
		return
	}
	t.recentList, t.free = t.free, t.entries[t.free-1].next
	t.entries[t.recentList-1] = entry
}

func (t *Timers) shelveRecent() {
	if t.recentList != 0 {
		if t.lists == nil {
			t.lists = map[int64]uint32{}
		}
		t.lists[t.recent], t.recentList = t.recentList, 0
	}
}

// AppendDue removes the timers due by now and appends their ids, by deadline and then as they were set.
func (t *Timers) AppendDue(ids []uint32, now int64) []uint32 {
	for len(t.deadlines) > 0 && t.deadlines[0] <= now {
		t.shelveRecent()
		deadline, start := t.deadlines[0], len(ids)
		heap.Pop(&t.deadlines)
		for at := t.lists[deadline]; at != 0; {
			entry := &t.entries[at-1]
			ids = append(ids, entry.id)
			at, entry.next, t.free = entry.next, t.free, at
		}
		delete(t.lists, deadline)
		slices.Reverse(ids[start:])
	}
	return ids
}

// deadlineHeap passes no deadline through an interface, which would allocate.
type deadlineHeap []int64

func (h deadlineHeap) Len() int           { return len(h) }
func (h deadlineHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h deadlineHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *deadlineHeap) Push(x any)        { *h = append(*h, x.(int64)) }

func (h *deadlineHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
