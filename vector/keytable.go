package vector

import "slices"

// KeyTable gives each distinct key a small integer id, by which its owner indexes
// columns of state. NULL is a key like any other. The ids of deleted keys are used again.
//
// It is a flat table with linear probing. A batch is looked up in two passes: the first
// trusts the hashes, and the second checks the keys a column at a time.
type KeyTable struct {
	slots   []uint64 // The low half of a key's hash, then its id plus one; 0 when empty.
	salts   []uint32 // The low half of the hash, by id.
	keys    *BatchBuilder
	free    []uint32
	bitwise bool
}

// NewKeyTable returns a table in which keys that compare as equal are one key.
func NewKeyTable(types []Type) *KeyTable { return &KeyTable{keys: NewBatchBuilder(types)} }

// NewRowTable returns a table that also keeps apart equal values that print differently,
// such as 1.0 and 1.00. Withdrawing a row needs that, to find the very row that was added.
func NewRowTable(types []Type) *KeyTable {
	return &KeyTable{keys: NewBatchBuilder(types), bitwise: true}
}

// Len returns the number of keys.
func (t *KeyTable) Len() int { return len(t.salts) - len(t.free) }

// Limit returns a number above every id in use.
func (t *KeyTable) Limit() int { return len(t.salts) }

// Size returns the bytes of memory in use.
func (t *KeyTable) Size() int { return 8*len(t.slots) + 4*cap(t.salts) + t.keys.Size() }

// Keys returns the keys by id, as Builder.Borrow does.
func (t *KeyTable) Keys() *Batch { return t.keys.Borrow() }

// IDs returns the ids in use, in ascending order.
func (t *KeyTable) IDs() []uint32 {
	ids := Sequence(0, len(t.salts))
	for _, id := range t.free {
		ids[id] = NoRow
	}
	return slices.DeleteFunc(ids, func(id uint32) bool { return id == NoRow })
}

// Insert returns the id of each row's key, given the rows' Hash, and the rows that brought a new key.
func (t *KeyTable) Insert(keys []*Vector, hashes []uint64) (ids, created []uint32) {
	t.reserve(len(hashes))
	ids = make([]uint32, len(hashes))
	slots, mask := t.slots, uint32(len(t.slots)-1)
	t.warm(hashes)
	for row, hash := range hashes {
		salt := uint32(hash)
		at := salt & mask
		for slots[at] != 0 && uint32(slots[at]>>32) != salt {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			t.claim(at, salt)
			created = append(created, uint32(row))
		}
		ids[row] = uint32(slots[at]) - 1
	}
	t.keys.Put(Gather(ids, created), keys, created)
	for _, row := range t.mismatches(keys, ids) {
		at := t.search(keys, row, uint32(hashes[row]))
		if t.slots[at] == 0 {
			t.keys.Put([]uint32{t.claim(at, uint32(hashes[row]))}, keys, []uint32{row})
			created = append(created, row)
		}
		ids[row] = uint32(t.slots[at]) - 1
	}
	return ids, created
}

// Find returns the id of each row's key, or NoRow. It changes nothing, so goroutines may share it.
func (t *KeyTable) Find(keys []*Vector, hashes []uint64) []uint32 {
	ids := make([]uint32, len(hashes))
	if t.Len() == 0 {
		for row := range ids {
			ids[row] = NoRow
		}
		return ids
	}
	slots, mask := t.slots, uint32(len(t.slots)-1)
	t.warm(hashes)
	for row, hash := range hashes {
		salt := uint32(hash)
		at := salt & mask
		for slots[at] != 0 && uint32(slots[at]>>32) != salt {
			at = (at + 1) & mask
		}
		ids[row] = uint32(slots[at]) - 1
	}
	for _, row := range t.mismatches(keys, ids) {
		ids[row] = uint32(t.slots[t.search(keys, row, uint32(hashes[row]))]) - 1
	}
	return ids
}

// warm reads the rows' first slots into the cache. Since no read here waits for a
// branch, many are under way at once; the loops that probe would take them in turn.
//
//go:noinline
func (t *KeyTable) warm(hashes []uint64) (ignored uint64) {
	const slotsInCache = 1 << 15
	if slots := t.slots; len(slots) > slotsInCache {
		for _, hash := range hashes {
			ignored += slots[uint32(hash)&uint32(len(slots)-1)]
		}
	}
	return ignored
}

// Delete removes keys, given their ids without repeats.
func (t *KeyTable) Delete(ids []uint32) {
	slots, mask := t.slots, uint32(len(t.slots)-1)
	for _, id := range ids {
		hole := t.salts[id] & mask
		for uint32(slots[hole]) != id+1 {
			hole = (hole + 1) & mask
		}
		// Pull back the entries that probed past the hole, so that no tombstone is needed.
		for at := (hole + 1) & mask; slots[at] != 0; at = (at + 1) & mask {
			if home := uint32(slots[at] >> 32); (at-home)&mask >= (at-hole)&mask {
				slots[hole], hole = slots[at], at
			}
		}
		slots[hole] = 0
	}
	t.free = append(t.free, ids...)
}

// claim gives an empty slot a fresh id.
func (t *KeyTable) claim(at, salt uint32) uint32 {
	id := uint32(len(t.salts))
	if last := len(t.free) - 1; last >= 0 {
		id, t.free = t.free[last], t.free[:last]
		t.salts[id] = salt
	} else {
		t.salts = append(t.salts, salt) // Within the capacity that reserve made.
	}
	t.slots[at] = uint64(salt)<<32 | uint64(id+1)
	return id
}

// reserve keeps the table at most half full, even if all of n more keys are new.
func (t *KeyTable) reserve(n int) {
	size := max(len(t.slots), 8)
	for size < 2*(t.Len()+n) {
		size *= 2
	}
	if size == len(t.slots) {
		return
	}
	t.salts = slices.Grow(t.salts, max(size/2-len(t.salts), 0))
	slots, mask := make([]uint64, size), uint32(size-1)
	mapPages(reinterpret[byte](slots))
	for _, slot := range t.slots {
		if slot != 0 {
			at := uint32(slot>>32) & mask
			for slots[at] != 0 {
				at = (at + 1) & mask
			}
			slots[at] = slot
		}
	}
	t.slots = slots
}

// search returns the slot of one row's key, or the empty slot where it belongs.
// It is for the rare row whose salt also belongs to another key.
func (t *KeyTable) search(keys []*Vector, row, salt uint32) uint32 {
	key := (&Batch{Columns: keys}).Take([]uint32{row}).Columns
	mask := uint32(len(t.slots) - 1)
	for at := salt & mask; ; at = (at + 1) & mask {
		slot := t.slots[at]
		if slot == 0 || uint32(slot>>32) == salt && len(t.mismatches(key, []uint32{uint32(slot) - 1})) == 0 {
			return at
		}
	}
}

// mismatches returns the rows whose key is not the one stored under their id.
func (t *KeyTable) mismatches(keys []*Vector, ids []uint32) []uint32 {
	return unequalRows(keys, t.Keys().Columns, ids, t.bitwise)
}
