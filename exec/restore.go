package exec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/packed"
)

// savedHead is a decoded head.
type savedHead struct {
	chain      pieceChain
	now, clock int64
	isDue      bool
	vertices   []savedVertex
}

// savedVertex is a vertex's part of a head.
type savedVertex struct {
	outline []byte
	progress
	rowsIn, rowsOut int64
	isRunning       bool
	// own is its source's part, or its shards', from each worker. If any was running, the first was.
	own []packed.Reader
	// tables is by table, and then by former shard.
	tables [][]*savedTable
}

func readHead(data []byte) *savedHead {
	r := unsealed(data)
	h := &savedHead{chain: pieceChain{pieces: r.Count(), digest: uint32(r.Uint())}, now: r.Int(), clock: r.Int(), isDue: r.Bool()}
	for range r.Len() {
		h.vertices = append(h.vertices, savedVertex{
			outline: r.Bytes(), progress: readProgress(r), rowsIn: r.Int(), rowsOut: r.Int(), isRunning: r.Bool(), own: []packed.Reader{r.Bytes()},
		})
	}
	return h
}

// merge adds the head of another worker of the same stage. Each vertex has come as far as it has in both.
func (h *savedHead) merge(other *savedHead) {
	h.now, h.clock = max(h.now, other.now), max(h.clock, other.clock)
	mustFit(len(h.vertices) == len(other.vertices))
	for i, theirs := range other.vertices {
		v := &h.vertices[i]
		if v.own = append(v.own, theirs.own...); theirs.isRunning && !v.isRunning {
			last := len(v.own) - 1
			v.isRunning, v.own[0], v.own[last] = true, v.own[last], v.own[0]
		}
		v.progress = progress{watermark: min(v.watermark, theirs.watermark), loaded: v.loaded && theirs.loaded, ended: v.ended && theirs.ended}
	}
}

// Restore returns the flow of a checkpoint, given its plan, its head, and in order all the pieces from the start of
// the last full checkpoint up to that head. The pool and the batch size may differ from what they were.
//
// The flow's clock is the checkpoint's, so that Feed can replay later commits at their own times, among the timers.
// Context.Now is the time of the restore. A flow that goes by the clock reads external streams once Feed has come to that.
func Restore(root *plan.Node, env Env, head []byte, pieces iter.Seq2[[]byte, error]) (*Flow, error) {
	return restored(root, env, [][]byte{head}, func(f *Flow, expected pieceChain) error {
		var chain pieceChain
		for piece, err := range pieces {
			if err != nil {
				return err
			}
			f.readPiece(piece, false)
			chain.add(piece)
		}
		if chain != expected {
			return sqlerr.New(sqlerr.DataCorrupted, "a checkpoint is damaged: its pieces are not the %d that its head stands on", expected.pieces)
		}
		return f.restoreTables()
	})
}

// restored returns the flow of some heads, to which fill gives the rows of its state.
func restored(root *plan.Node, env Env, heads [][]byte, fill func(*Flow, pieceChain) error) (*Flow, error) {
	env.Checkpoints, env.SkipsHistory = true, false
	f := newFlow(env, &tables{})
	if err := f.restore(root, heads, fill); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Flow) restore(root *plan.Node, heads [][]byte, fill func(*Flow, pieceChain) error) (err error) {
	defer sqlerr.Recover(&err)
	var all []*savedHead
	for _, head := range heads {
		all = append(all, readHead(head))
	}
	// Operators take the earliest worker's clock, so that they set every timer that some worker had yet to reach.
	slices.SortFunc(all, func(a, b *savedHead) int { return cmp.Compare(a.now, b.now) })
	head := all[0]
	for _, other := range all[1:] {
		head.merge(other)
	}
	f.restoring = head.vertices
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
		if s.stored == nil && f.watchesClock && f.Context.Now > head.now {
			s.isPaused, s.resumesAt = true, f.Context.Now
		}
	}
	f.Context.Now, f.clock, f.isDue, f.isSettled = head.now, head.clock, head.isDue, true
	f.markWanted()
	f.startTrace()
	f.trackChanges()
	for _, v := range f.vertices {
		for _, s := range v.shards {
			f.restoreHead(s, f.restoring[v.index].own[0])
		}
	}
	if err := fill(f, head.chain); err != nil {
		return err
	}
	f.restoring = nil
	return f.eachShard(func(v *vertex, i int) error {
		if operator, ok := v.shards[i].operator.(finishing); ok {
			operator.finishRestore(&v.shards[i].last)
		}
		return nil
	})
}

func (f *Flow) eachShard(do func(v *vertex, shard int) error) error {
	for _, v := range f.vertices {
		if err := f.Pool.each(len(v.shards), func(_, shard int) error { return do(v, shard) }); err != nil {
			return err
		}
	}
	return nil
}

func (f *Flow) restoreHead(s *shard, own packed.Reader) {
	s.last = step{progress: readProgress(&own), now: f.Context.Now, isSettled: true}
	if operator, ok := s.operator.(headed); ok {
		operator.restoreHead(&own)
	}
	mustFit(len(own) == 0)
}

// readPiece applies a piece to the saved tables. A sparse one has only some of its shard's ids.
func (f *Flow) readPiece(piece []byte, isSparse bool) {
	for r := unsealed(piece); len(*r) > 0; {
		vertex, shard, index, section := r.Count(), r.Count(), r.Count(), readSection(r)
		if mustFit(vertex < len(f.vertices) && shard < KeyGroups); !f.restoring[vertex].isRunning {
			continue
		}
		table := f.restoring[vertex].table(f.vertices[vertex], shard, index)
		if isSparse {
			section = table.renumbered(section)
		}
		table.apply(section)
	}
}

func (s *savedVertex) table(v *vertex, shard, index int) *savedTable {
	mustFit(v.shards != nil && index < len(v.shards[0].tables))
	s.tables = grown(s.tables, index+1, nil)
	if s.tables[index] = grown(s.tables[index], shard+1, nil); s.tables[index][shard] == nil {
		s.tables[index][shard] = newSavedTable(v.shards[0].tables[index])
	}
	return s.tables[index][shard]
}

// restoreTables moves the rows of the saved tables into the operators.
func (f *Flow) restoreTables() error {
	for _, v := range f.vertices {
		saved := f.restoring[v.index].tables
		f.restoring[v.index].tables = nil
		if saved == nil {
			continue
		}
		if err := f.Pool.each(len(v.shards), func(_, i int) error { return restoreShard(v, i, saved) }); err != nil {
			return err
		}
	}
	return nil
}

func restoreShard(v *vertex, i int, saved [][]*savedTable) error {
	first, next := keyGroupsOf(i, len(v.shards))
	for index, formerShards := range saved {
		for _, table := range formerShards {
			if table == nil {
				continue
			}
			if err := table.restoreInto(v.shards[i].tables[index], first, next); err != nil {
				return err
			}
		}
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
