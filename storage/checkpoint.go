package storage

import (
	"context"
	"iter"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage/disk"
	"github.com/flowsql/flowsql/vector/packed"
)

// checkpoints is what the last checkpoint holds, so that the next writes only what differs.
// It belongs to the one goroutine at a time that calls SaveState and Checkpoint.
type checkpoints struct {
	entries tree[string, *entry]
	tables  map[TableID]savedTable
	flows   map[TableID]*savedFlow
	// hasStrays says that some blocks on disk are not in it, and may by now be of no use to anyone.
	hasStrays bool
	// freed is the bytes of blocks and of state that have been deleted and not yet compacted away.
	freed, kept int
	freedFrom   uint64
	freedTo     uint64
}

// savedTable tells a version of a table without keeping its rows alive.
type savedTable struct {
	commits uint64
	purged  int64
	deleted int
	events  int
}

func (t *table) version() savedTable {
	return savedTable{t.commits, t.purged, t.deleted.count, len(t.timeline.events)}
}

// savedFlow is the state of the query that fills a table: the pieces numbered [first, end), and a head.
type savedFlow struct {
	first, end uint64
	obsolete   uint64 // The pieces from here to first go with the next checkpoint.
}

// SaveState adds a piece to the state that the next checkpoint holds for the query that fills a table.
// With restarts, that checkpoint has none of the earlier pieces. The piece may be nil.
func (s *Store) SaveState(id TableID, piece []byte, restarts bool) error {
	flow := s.saved.flows[id]
	if flow == nil {
		flow = &savedFlow{}
		s.saved.flows[id] = flow
	}
	if restarts {
		flow.first = flow.end
	}
	if piece == nil {
		return nil
	}
	var batch disk.Batch
	batch.Set(stateSpace.key(uint64(id), flow.end), piece)
	flow.end++
	return s.dir.Write(&batch, false)
}

// Checkpoint is the end of a checkpoint: a commit, whose result it holds, and the last of the queries' state.
type Checkpoint struct {
	*Commit
	flows []lastOfFlow
}

type lastOfFlow struct {
	id       TableID
	head     []byte
	pieces   [][]byte
	restarts bool
}

// SaveState is Store.SaveState, with the head that goes with all the pieces so far. Every query must be given.
func (k *Checkpoint) SaveState(id TableID, head []byte, pieces [][]byte, restarts bool) {
	k.flows = append(k.flows, lastOfFlow{id, head, pieces, restarts})
}

// Checkpoint stores the database as of a commit without writes, and drops the log up to there. Writers
// wait only for derive. It returns that commit's snapshot, and whether another checkpoint may free more space.
func (s *Store) Checkpoint(clock func() int64, derive func(*Checkpoint) error) (saved *Txn, mayFreeMore bool, err error) {
	defer sqlerr.Recover(&err)
	unreachable, freed, kept := s.shelf.takeUnreachable(s.saved.hasStrays)
	k := &Checkpoint{}
	err = s.Begin().Commit(CommitOptions{Clock: clock, Derive: func(c *Commit) error {
		k.Commit = c
		return derive(k)
	}})
	if err != nil {
		return nil, false, err
	}
	var batch disk.Batch
	for _, add := range []func(*disk.Batch, *Checkpoint) error{s.saveFlows, s.saveEntries, s.saveTables} {
		if err := add(&batch, k); err != nil {
			return nil, false, err
		}
	}
	var header packed.Writer
	header.Uint(k.logEnd)
	header.Uint(s.lastID.Load())
	header.Int(k.now)
	batch.Set(checkpointSpace.key(), header)
	batch.DeleteRange(logSpace.key(), logSpace.key(k.logEnd))
	s.saved.deleteBlocks(&batch, unreachable, freed, kept)
	if err := s.dir.Write(&batch, true); err != nil {
		return nil, false, err
	}
	blocks := 0
	for _, t := range k.result.tables.all() {
		blocks += len(t.segments)
	}
	s.saved.hasStrays = s.shelf.savedCount() > blocks
	return s.beginAt(k.result), s.saved.hasStrays, nil
}

func (s *Store) saveFlows(batch *disk.Batch, k *Checkpoint) error {
	for _, last := range k.flows {
		err := s.SaveState(last.id, nil, last.restarts)
		for i := 0; i < len(last.pieces) && err == nil; i++ {
			err = s.SaveState(last.id, last.pieces[i], false)
		}
		if err != nil {
			return err
		}
		flow, id := s.saved.flows[last.id], uint64(last.id)
		var w packed.Writer
		w.Uint(flow.first)
		w.Uint(flow.end)
		batch.Set(flowSpace.key(id), append(w, last.head...))
		if flow.obsolete < flow.first {
			batch.DeleteRange(stateSpace.key(id, flow.obsolete), stateSpace.key(id, flow.first))
			flow.obsolete = flow.first
		}
	}
	for id := range s.saved.flows {
		if !slices.ContainsFunc(k.flows, func(last lastOfFlow) bool { return last.id == id }) {
			batch.Set(flowSpace.key(uint64(id)), nil)
			batch.DeleteRange(stateSpace.key(uint64(id)), stateSpace.key(uint64(id)+1))
			delete(s.saved.flows, id)
		}
	}
	return nil
}

func (s *Store) saveEntries(batch *disk.Batch, k *Checkpoint) error {
	before, now := s.saved.entries, k.result.entries
	if before == now {
		return nil
	}
	for key, e := range now.all() {
		if before.get(key) != e {
			value, err := s.codec.Encode(e.value)
			if err != nil {
				return err
			}
			batch.Set(entrySpace.named(key), value)
		}
	}
	for key := range before.all() {
		if now.get(key) == nil {
			batch.Set(entrySpace.named(key), nil)
		}
	}
	s.saved.entries = now
	return nil
}

func (s *Store) saveTables(batch *disk.Batch, k *Checkpoint) error {
	for id, t := range k.result.tables.all() {
		if before, isSaved := s.saved.tables[id]; !isSaved || before != t.version() {
			manifest, err := t.manifest()
			if err != nil {
				return err
			}
			batch.Set(tableSpace.key(uint64(id)), manifest)
			s.saved.tables[id] = t.version()
		}
	}
	for id := range s.saved.tables {
		if k.result.tables.get(id) == nil {
			batch.Set(tableSpace.key(uint64(id)), nil)
			delete(s.saved.tables, id)
		}
	}
	return nil
}

// deleteBlocks takes ids in ascending order.
func (c *checkpoints) deleteBlocks(batch *disk.Batch, ids []uint64, freed, kept int) {
	if c.kept = kept; len(ids) == 0 {
		return
	}
	if c.freed == 0 {
		c.freedFrom = ids[0]
	}
	c.freed, c.freedFrom, c.freedTo = c.freed+freed, min(c.freedFrom, ids[0]), max(c.freedTo, ids[len(ids)-1]+1)
	for len(ids) > 0 {
		run := 1
		for run < len(ids) && ids[run] == ids[0]+uint64(run) {
			run++
		}
		for _, space := range []space{blockSpace, blockSizeSpace} {
			batch.DeleteRange(space.key(ids[0]), space.key(ids[0]+uint64(run)))
		}
		ids = ids[run:]
	}
}

// Reclaimer returns a function that gives the space of deleted rows back to the file system, or nil if there
// is too little to be worth rewriting their neighbours. That function may run beside anything but Close.
func (s *Store) Reclaimer() func(context.Context) error {
	c := &s.saved
	if c.freed < max(c.kept/8, 256<<10) {
		return nil
	}
	from, to := blockSpace.key(c.freedFrom), blockSpace.key(c.freedTo)
	c.freed, c.freedTo = 0, 0
	return func(ctx context.Context) error { return s.dir.Compact(ctx, from, to) }
}

// SavedState returns what the last checkpoint holds for the query that fills a table. It is for use before the next.
func (s *Store) SavedState(id TableID) (head []byte, pieces iter.Seq2[[]byte, error], err error) {
	var first, end uint64
	err = s.dir.Read(flowSpace.key(uint64(id)), func(value []byte) {
		r := packed.Reader(value)
		first, end = r.Uint(), r.Uint()
		head = slices.Clone(r)
	})
	return head, func(yield func([]byte, error) bool) {
		for number := first; number < end; number++ {
			var piece []byte
			err := s.dir.Read(stateSpace.key(uint64(id), number), func(value []byte) { piece = slices.Clone(value) })
			if !yield(piece, err) || err != nil {
				return
			}
		}
	}, err
}
