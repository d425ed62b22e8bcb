package storage

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/flowsql/flowsql/vector"
)

// index finds rows by key, for every copy of a rowSet at once.
//
// It is a flat table with a slot for each distinct hash, which starts a chain through the rows
// with that hash, newest first. Deleted rows stay in it until the table is compacted. A unique
// key is only added again once it has been deleted, so a search stops at the newest row with
// the key that its snapshot has, however often the key was updated before.
//
// One writer and any number of readers need no lock: a row is linked in by one atomic store,
// and a full index is left as it is to the snapshots that have it.
type index struct {
	key   *key
	slots []slot
	older []link // By position: the next row in its chain.
	used  int    // Slots that are not vacant. Only the writer looks at it.
}

// slot has the hash in halves, which saves four bytes of padding.
type slot struct {
	low, high uint32
	newest    link
}

// link is vacant, endOfChain, or firstRow plus a row's position.
type link = uint32

const (
	vacant link = iota
	endOfChain
	firstRow
)

func (x *index) hasRoom(end uint32, n int) bool { return max(int(end), x.used)+n <= len(x.older) }

// grown returns a copy, of the rows before end, that has room for n more and is at most three quarters full.
func (x *index) grown(end uint32, n int) *index {
	rows := int(end) + max(n, int(end)/4)
	size := 1 << bits.Len(uint(rows+rows/3)|2)
	grown := &index{key: x.key, slots: make([]slot, size), older: make([]link, size/4*3)}
	clear(grown.slots) // Fresh memory that is read before it is written costs two page faults, not one.
	copy(grown.older, x.older)
	for _, old := range x.slots {
		if old.newest >= firstRow {
			s, _ := grown.probe(uint64(old.high)<<32 | uint64(old.low))
			*s = old
			grown.used++
		}
	}
	return grown
}

// probe returns the hash's slot, or the vacant one where it belongs, and the link in it.
func (x *index) probe(hash uint64) (*slot, link) {
	mask := uint64(len(x.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		s := &x.slots[at]
		newest := atomic.LoadUint32(&s.newest)
		if newest == vacant || s.low == uint32(hash) && s.high == uint32(hash>>32) {
			return s, newest
		}
	}
}

// warm reads the slots of many hashes, so that their cache misses overlap and do not come one by one.
func (x *index) warm(hashes []uint64) {
	mask := uint64(len(x.slots) - 1)
	for _, hash := range hashes {
		atomic.LoadUint32(&x.slots[hash&mask].newest)
	}
}

// add links in the segment's rows, but for those to skip and those whose key cannot collide.
func (x *index) add(g segment, skip deletions) {
	keys := x.key.of(g.batch)
	hashes, complete := x.key.hash(keys, g.batch.Rows), x.key.complete(keys, g.batch.Rows)
	x.warm(hashes)
	for i, hash := range hashes {
		row := g.from + uint32(i)
		if !complete.IsValid(i) || skip.has(row) {
			x.older[row] = endOfChain
			continue
		}
		s, newest := x.probe(hash)
		if newest == vacant {
			s.low, s.high, newest = uint32(hash), uint32(hash>>32), endOfChain
			x.used++
		}
		x.older[row] = newest
		atomic.StoreUint32(&s.newest, firstRow+row)
	}
}

// forget unlinks the batch's rows, which lie at or past end. The index must have no readers.
func (x *index) forget(batch *vector.Batch, end uint32) {
	if x.used == 0 {
		return
	}
	for _, hash := range x.key.hash(x.key.of(batch), batch.Rows) {
		s, _ := x.probe(hash)
		for s.newest >= firstRow+end {
			s.newest = x.older[s.newest-firstRow]
		}
	}
}

// search compares the keys of some rows with those in a rowSet.
type search struct {
	*index
	set  *rowSet
	keys []*vector.Vector
	near segment // Of the last row compared, as the next is often there too.
}

func (s *rowSet) search(index int, keys []*vector.Vector) search {
	return search{index: s.indexes[index], set: s, keys: keys}
}

// matches reports whether the stored row has key i.
func (s *search) matches(i int, row uint32) bool {
	if !s.near.holds(row) {
		s.near = s.set.segment(s.set.locate(row))
	}
	for c, column := range s.key.columns {
		if !s.key.equal[c](s.keys[c], i, s.near.batch.Columns[column], int(row-s.near.from)) {
			return false
		}
	}
	return true
}

// follow returns the live row that has unique key i in the chain from next, or NoRow.
func (s *search) follow(i int, next link) uint32 {
	for ; next >= firstRow; next = s.older[next-firstRow] {
		if row := next - firstRow; row < s.set.end && s.matches(i, row) {
			if s.set.deleted.has(row) {
				break
			}
			return row
		}
	}
	return vector.NoRow
}

// find calls found with each of n unique keys that a live row has, in order, until it returns false.
func (s *rowSet) find(index int, keys []*vector.Vector, n int, found func(i int, row uint32) bool) {
	if s.count() == 0 {
		return
	}
	search := s.search(index, keys)
	hashes, complete := search.key.hash(keys, n), search.key.complete(keys, n)
	search.warm(hashes)
	for i, hash := range hashes {
		if _, newest := search.probe(hash); complete.IsValid(i) {
			if row := search.follow(i, newest); row != vector.NoRow && !found(i, row) {
				return
			}
		}
	}
}

// firstHeld returns the first of n unique keys that a live row has, or n.
func (s *rowSet) firstHeld(index int, keys []*vector.Vector, n int) int {
	first := n
	s.find(index, keys, n, func(i int, _ uint32) bool {
		first = i
		return false
	})
	return first
}

// firstRepeat returns the first of n rows, stored from a position on, whose unique key an earlier live row has, or n.
func (s *rowSet) firstRepeat(index int, keys []*vector.Vector, from uint32, n int) int {
	search := s.search(index, keys)
	for i, older := range search.older[from:][:n] {
		if search.follow(i, older) != vector.NoRow {
			return i
		}
	}
	return n
}

// addIndex indexes the live rows by a unique key. If two have the same, it returns that key.
func (s *rowSet) addIndex(k *key) (duplicate *vector.Batch) {
	x := k.empty.grown(0, int(s.end))
	s.indexes = append(slices.Clip(s.indexes), x)
	for g := range s.between(0, s.end) {
		x.add(g, s.deleted)
		if i := s.firstRepeat(len(s.indexes)-1, k.of(g.batch), g.from, g.batch.Rows); i < g.batch.Rows {
			return k.at(g.batch, i)
		}
	}
	return nil
}

// unlinked records links that were overwritten, so that they can be put back.
type unlinked []overwrittenLink

type overwrittenLink struct {
	at  *link
	was link
}

func (u unlinked) restore() {
	for _, old := range slices.Backward(u) {
		*old.at = old.was
	}
}

// claim returns a live row with the values of row i, or NoRow, and takes it out of its chain.
// So the next of many equal rows is found at once. Only the sequencer looks at an index by
// value, and only at its latest state, which is why no snapshot misses the row.
func (s *search) claim(i int, hash uint64, undo *unlinked) uint32 {
	if s.set.count() == 0 {
		return vector.NoRow
	}
	slot, _ := s.probe(hash)
	for at := &slot.newest; *at >= firstRow; {
		row := *at - firstRow
		deleted := s.set.deleted.has(row)
		if !deleted && !s.matches(i, row) {
			at = &s.older[row]
			continue
		}
		*undo = append(*undo, overwrittenLink{at, *at})
		*at = s.older[row]
		if !deleted {
			return row
		}
	}
	return vector.NoRow
}
