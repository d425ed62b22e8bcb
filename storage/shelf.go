package storage

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/flowsql/flowsql/storage/disk"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
)

// block is the rows of a sealed segment, in memory or on disk or both. They never change.
type block struct {
	rows, payload int
	bytes         int                          // About what it takes in memory, or zero if it was made before the store was opened.
	shelf         *shelf                       // Nil in a store without a directory.
	batch         atomic.Pointer[vector.Batch] // Nil while it is only on disk.
	isUsed        atomic.Bool                  // Since the shelf last thought of evicting it.

	saving sync.Mutex
	id     uint64 // Zero until it is saved.
}

// shelf keeps the blocks in memory within a budget, and knows which of those on disk are still needed.
// It refers to blocks weakly, so the collector tells it when no snapshot or transaction has one any more.
type shelf struct {
	dir    *disk.Dir
	budget int

	mutex    sync.Mutex
	resident []shelved // Oldest first.
	bytes    int       // Of those.
	saved    map[uint64]shelved
	lastID   uint64
}

type shelved struct {
	block weak.Pointer[block]
	bytes int
}

func (s *shelf) newBlock(batch *vector.Batch) *block {
	b := &block{rows: batch.Rows, payload: payloadOf(batch), shelf: s}
	b.bytes = b.sizeOf(batch)
	if b.batch.Store(batch); s != nil {
		s.admit(b, batch)
	}
	return b
}

func (b *block) sizeOf(batch *vector.Batch) int {
	return b.payload + valueBytes*b.rows*len(batch.Columns)
}

// load returns the rows. It panics if they cannot be read, which fails the statement.
func (b *block) load() *vector.Batch {
	batch := b.batch.Load()
	if batch != nil {
		if b.shelf != nil && !b.isUsed.Load() {
			b.isUsed.Store(true)
		}
		return batch
	}
	if err := b.shelf.dir.Read(blockSpace.key(b.id), func(value []byte) { batch = new(packed.Reader(value)).Batch() }); err != nil {
		panic(err)
	}
	if b.batch.CompareAndSwap(nil, batch) {
		b.shelf.admit(b, batch)
	}
	return batch
}

// admit counts a block that has come into memory, and evicts those that have gone longest without use.
func (s *shelf) admit(b *block, batch *vector.Batch) {
	var evicted []*block
	size := b.sizeOf(batch)
	s.mutex.Lock()
	s.resident, s.bytes = append(s.resident, shelved{weak.Make(b), size}), s.bytes+size
	for s.bytes > s.budget {
		oldest := s.resident[0]
		s.resident = s.resident[1:]
		old := oldest.block.Value()
		if old != nil && old.isUsed.Swap(false) {
			s.resident = append(s.resident, oldest)
		} else if s.bytes -= oldest.bytes; old != nil {
			evicted = append(evicted, old)
		}
	}
	s.mutex.Unlock()
	for _, old := range evicted {
		// One that cannot be saved stays. The directory is then frozen, which stops every writer.
		if old.save() == nil {
			old.batch.Store(nil)
		}
	}
}

var scratch = sync.Pool{New: func() any { return new(packed.Writer) }}

// save writes the block, unless that has been done. The next sync makes it last.
func (b *block) save() error {
	b.saving.Lock()
	defer b.saving.Unlock()
	if b.id != 0 {
		return nil
	}
	s, rows := b.shelf, scratch.Get().(*packed.Writer)
	defer scratch.Put(rows)
	*rows = (*rows)[:0]
	rows.Batch(b.batch.Load())

	s.mutex.Lock()
	s.lastID++
	id := s.lastID
	s.saved[id] = shelved{weak.Make(b), len(*rows)}
	s.mutex.Unlock()

	var size packed.Writer
	size.Count(len(*rows))
	var batch disk.Batch
	batch.Set(blockSpace.key(id), *rows)
	batch.Set(blockSizeSpace.key(id), size)
	err := s.dir.Write(&batch, false)
	if err == nil {
		b.id = id
	}
	return err
}

// writeReference names a saved block.
func (b *block) writeReference(w *packed.Writer) {
	w.Uint(b.id)
	w.Count(b.rows)
	w.Uint(uint64(b.payload))
}

func (s *shelf) readReference(r *packed.Reader) *block {
	b := &block{id: r.Uint(), rows: r.Count(), payload: int(r.Uint()), shelf: s}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	saved, found := s.saved[b.id]
	if !found {
		panic(disk.Damaged(s.dir.Path(), "block %d is missing", b.id))
	}
	if known := saved.block.Value(); known != nil {
		return known
	}
	s.saved[b.id] = shelved{weak.Make(b), saved.bytes}
	return b
}

// takeUnreachable forgets and returns the blocks on disk that nothing refers to, with their bytes and those of the rest.
// A checkpoint that is taken afterwards cannot need them, and nor can the log that follows it.
func (s *shelf) takeUnreachable(collects bool) (ids []uint64, freed, kept int) {
	if collects {
		runtime.GC()
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for id, saved := range s.saved {
		if saved.block.Value() != nil {
			kept += saved.bytes
			continue
		}
		ids, freed = append(ids, id), freed+saved.bytes
		delete(s.saved, id)
	}
	slices.Sort(ids)
	return ids, freed, kept
}

func (s *shelf) savedCount() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.saved)
}
