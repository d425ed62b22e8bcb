package exec

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"iter"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/packed"
)

// savedVertex is a vertex's part of a head.
type savedVertex struct {
	outline []byte
	progress
	rowsIn, rowsOut int64
	isRunning       bool
	own             packed.Reader // Its source's part, or its shards'.
	// tables is by table, and then by former shard.
	tables [][]*savedTable
}

// Restore returns the flow of a checkpoint, given its plan, its head, and in order all the pieces from the start of
// the last full checkpoint up to that head. The pool and the batch size may differ from what they were.
//
// The flow's clock is the checkpoint's, so that Feed can replay later commits at their own times, among the timers.
// Context.Now is the time of the restore. A flow that goes by the clock reads external streams once Feed has come to that.
func Restore(root *plan.Node, env Env, head []byte, pieces iter.Seq2[[]byte, error]) (*Flow, error) {
	env.Checkpoints, env.SkipsHistory = true, false
	f := newFlow(env, &tables{})
	if err := f.restore(root, head, pieces); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Flow) restore(root *plan.Node, head []byte, pieces iter.Seq2[[]byte, error]) (err error) {
	defer sqlerr.Recover(&err)
	r := unsealed(head)
	chain := pieceChain{pieces: r.Count(), digest: uint32(r.Uint())}
	now, clock, isDue := r.Int(), r.Int(), r.Bool()
	f.restoring = make([]savedVertex, r.Len())
	for i := range f.restoring {
		f.restoring[i] = savedVertex{outline: r.Bytes(), progress: readProgress(r), rowsIn: r.Int(), rowsOut: r.Int(), isRunning: r.Bool(), own: r.Bytes()}
	}
	if _, err := f.add(root, map[*plan.Subplan]*vertex{}); err != nil {
		return err
	}
	mustFit(len(f.vertices) == len(f.restoring))
	for i, v := range f.vertices {
		saved := &f.restoring[i]
		mustFit(bytes.Equal(v.outline(), saved.outline))
		v.progress = saved.progress
		v.rowsIn.Store(saved.rowsIn)
		v.rowsOut.Store(saved.rowsOut)
		if !saved.isRunning {
			v.shards = nil
		}
	}
	for _, s := range f.sources {
		if s.stored == nil && f.watchesClock && f.Context.Now > now {
			s.isPaused, s.resumesAt = true, f.Context.Now
		}
	}
	f.Context.Now, f.clock, f.isDue, f.isSettled = now, clock, isDue, true
	f.markWanted()
	f.startTrace()
	f.trackChanges()
	if err := f.readPieces(pieces, chain); err != nil {
		return err
	}
	for i, v := range f.vertices {
		if err := f.Pool.each(len(v.shards), func(_, shard int) error { return f.restoreShard(v, shard) }); err != nil {
			return err
		}
		f.restoring[i].tables = nil
	}
	f.restoring = nil
	return nil
}

func (f *Flow) readPieces(pieces iter.Seq2[[]byte, error], expected pieceChain) error {
	var chain pieceChain
	errOtherPieces := sqlerr.New(sqlerr.DataCorrupted, "a checkpoint is damaged: its pieces are not the %d that its head stands on", expected.pieces)
	for piece, err := range pieces {
		if err != nil {
			return err
		}
		for r := unsealed(piece); len(*r) > 0; {
			vertex, shard, index, section := r.Count(), r.Count(), r.Count(), readSection(r)
			if mustFit(vertex < len(f.vertices) && shard < keyGroups); f.restoring[vertex].isRunning {
				f.restoring[vertex].table(f.vertices[vertex], shard, index).apply(section)
			}
		}
		chain.add(piece)
	}
	if chain != expected {
		return errOtherPieces
	}
	return nil
}

func (s *savedVertex) table(v *vertex, shard, index int) *savedTable {
	mustFit(v.shards != nil && index < len(v.shards[0].tables))
	s.tables = grown(s.tables, index+1, nil)
	if s.tables[index] = grown(s.tables[index], shard+1, nil); s.tables[index][shard] == nil {
		s.tables[index][shard] = newSavedTable(v.shards[0].tables[index])
	}
	return s.tables[index][shard]
}

func (f *Flow) restoreShard(v *vertex, i int) error {
	saved, s := &f.restoring[v.index], v.shards[i]
	own := saved.own
	s.last = step{progress: readProgress(&own), now: f.Context.Now, isSettled: true}
	if operator, ok := s.operator.(headed); ok {
		operator.restoreHead(&own)
	}
	mustFit(len(own) == 0)
	for index, formerShards := range saved.tables {
		for _, table := range formerShards {
			if table == nil {
				continue
			}
			if err := table.restoreInto(s.tables[index], i*keyGroups/len(v.shards), (i+1)*keyGroups/len(v.shards)); err != nil {
				return err
			}
		}
	}
	if operator, ok := s.operator.(finishing); ok {
		operator.finishRestore(&s.last)
	}
	return nil
}

// unsealed checks a head or a piece, and returns what lies between its version and its checksum.
func unsealed(data []byte) *packed.Reader {
	end := len(data) - crc32.Size
	if end < 1 || binary.LittleEndian.Uint32(data[end:]) != crc32.Checksum(data[:end], castagnoli) {
		panic(sqlerr.New(sqlerr.DataCorrupted, "a checkpoint is damaged: its checksum is wrong"))
	}
	r := packed.Reader(data[:end])
	if version := r.Uint(); version != stateVersion {
		panic(sqlerr.New(sqlerr.FeatureNotSupported, "a checkpoint has format version %d, and this build reads version %d", version, stateVersion).
			WithHint("Use the newer FlowSQL that wrote it."))
	}
	return &r
}

func mustFit(fits bool) {
	if !fits {
		panic(sqlerr.New(sqlerr.DataCorrupted, "a checkpoint does not fit its query's plan"))
	}
}
