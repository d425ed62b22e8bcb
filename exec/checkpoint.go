package exec

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/packed"
)

// A checkpoint is a head, and all the pieces since the start of the last full one. Pieces hold the rows of
// state that changed, and are made while the flow goes on. The head holds the small rest, and says which
// pieces it stands on. Data directories keep both, so their layout (docs/format.md) changes only with stateVersion.
const stateVersion = 1

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// pieceChain tells a list of pieces from one with a piece missing, added or out of order.
type pieceChain struct {
	pieces int
	digest uint32 // Of their checksums.
}

func (c *pieceChain) add(piece []byte) {
	c.pieces, c.digest = c.pieces+1, crc32.Update(c.digest, castagnoli, piece[len(piece)-crc32.Size:])
}

// savedSoFar is what has been saved since the start of the last full checkpoint.
type savedSoFar struct {
	pieceChain
	rows, bytes int64
	hasHead     bool // The last checkpoint was finished, and the next may stand on it.
	turn        int  // The table with which the next piece starts, so that a busy one starves no other.
}

// placedTable is a table with its place in the flow.
type placedTable struct {
	*stateTable
	vertex, shard, index int
}

func (t placedTable) savePlace(w *packed.Writer) {
	w.Count(t.vertex)
	w.Count(t.shard)
	w.Count(t.index)
}

func (f *Flow) trackChanges() {
	for _, v := range f.vertices {
		for _, s := range v.shards {
			if operator, ok := s.operator.(savable); ok {
				s.tables = operator.stateTables()
			}
		}
	}
}

// isRunning reports whether a vertex's state can still matter, as of the last markWanted.
func (v *vertex) isRunning() bool { return v.isNeeded && !v.ended }

// runningTables returns the tables that can still matter, with all their changes marked.
func (f *Flow) runningTables() (tables []placedTable) {
	f.markWanted()
	for _, v := range f.vertices {
		for i := 0; i < len(v.shards) && (v.isRunning() || f.holdsCopy(v)); i++ {
			for index, table := range v.shards[i].tables {
				if tables = append(tables, placedTable{table, v.index, i, index}); table.findChanges != nil {
					table.findChanges()
				}
			}
		}
	}
	return tables
}

// CanCheckpoint reports whether SaveHead may be called now. It is false while there is a backlog, and until all that
// the flow reads before its streams has gone through it. It is true once Step has returned Idle or Done.
func (f *Flow) CanCheckpoint() bool {
	root := f.vertices[len(f.vertices)-1]
	if root.ended || !f.Checkpoints || root.shards == nil {
		return root.ended && f.Checkpoints
	}
	// Operators hold rows and changes back until the first step after the flow has settled.
	if f.markWanted(); f.HasBacklog() || !root.shards[0].last.isSettled {
		return false
	}
	return !slices.ContainsFunc(f.vertices, func(v *vertex) bool { return v.isRunning() && f.isUnderWay(v) })
}

// isUnderWay reports whether a vertex is in the midst of work that a checkpoint cannot hold.
func (f *Flow) isUnderWay(v *vertex) bool {
	if s := v.source; s != nil {
		return s.stored != nil && !s.stored.follows
	}
	return slices.ContainsFunc(f.lanes, func(l *lane) bool {
		return l != nil && l.combiners[v.index] != nil && !l.combiners[v.index].isEmpty()
	}) || slices.ContainsFunc(v.shards, func(s *shard) bool {
		switch operator := s.operator.(type) {
		case *lookupJoin:
			return !operator.isBuilt || operator.isMatched != nil
		case *sorter:
			return !operator.eachStep
		case *asOfJoin:
			return len(operator.waiting) > 0
		}
		_, isSavable := s.operator.(savable)
		return !isSavable
	})
}

// BeginCheckpoint starts a checkpoint. A full one stands on no earlier piece. That is the first, one after a checkpoint
// that got no head or was discarded, and one that is due because most of what the pieces hold is out of date.
func (f *Flow) BeginCheckpoint() (isFull bool) {
	const spareRows, rowsPerPiece, spareBytes = 10_000, 20, 1 << 20
	tables := f.runningTables()
	var rows, bytes int64
	for _, table := range tables {
		rows += int64(table.savedRows)
	}
	for _, v := range f.vertices {
		bytes += v.stateSize()
	}
	// Bytes count too, since one row may be a group with a great many values.
	isFull = !f.saved.hasHead || f.saved.rows+int64(f.saved.pieces)*rowsPerPiece > 2*rows+spareRows || f.saved.bytes > 3*bytes+spareBytes
	if f.saved.hasHead = false; isFull {
		f.saved = savedSoFar{}
		for _, table := range tables {
			table.startOver()
		}
	}
	return isFull
}

// SaveChanges packs up to so many of the rows of state that have changed, or returns nil if none has.
// It may be called between any steps of a checkpoint. It also returns about how many are left.
func (f *Flow) SaveChanges(mostRows int) (piece []byte, rowsLeft int) {
	w, tables, rows := packed.Writer{stateVersion}, f.runningTables(), 0
	for i := range tables {
		table := tables[(f.saved.turn+i)%len(tables)]
		for rows < mostRows && len(table.changed.queue) > 0 {
			if live, gone := table.takeChanges(min(mostRows-rows, sectionRows)); len(live)+len(gone) > 0 {
				table.savePlace(&w)
				table.section(live, gone).save(&w)
				rows += len(live) + len(gone)
			}
		}
		rowsLeft += table.changed.count()
	}
	if f.saved.turn++; rows == 0 {
		return nil, rowsLeft
	}
	piece = sealed(w)
	f.saved.add(piece)
	f.saved.rows, f.saved.bytes = f.saved.rows+int64(rows), f.saved.bytes+int64(len(piece))
	return piece, rowsLeft
}

// SaveHead finishes a checkpoint. CanCheckpoint must hold, and no step may have run since a SaveChanges that left nothing.
func (f *Flow) SaveHead() []byte {
	f.markWanted()
	f.saved.hasHead = true
	w := packed.Writer{stateVersion}
	w.Count(f.saved.pieces)
	w.Uint(uint64(f.saved.digest))
	w.Int(f.Context.Now)
	w.Int(f.clock)
	w.Bool(f.isDue)
	w.Count(len(f.vertices))
	for _, v := range f.vertices {
		w.Bytes(v.outline())
		v.save(&w)
		w.Int(v.rowsIn.Load())
		w.Int(v.rowsOut.Load())
		w.Bool(v.isRunning())
		var own packed.Writer
		if v.source != nil {
			v.source.saveHead(&own)
		} else if v.isRunning() && v.shards != nil {
			v.shards[0].last.save(&own)
			if operator, ok := v.shards[0].operator.(headed); ok {
				operator.saveHead(&own)
			}
		}
		w.Bytes(own)
	}
	return sealed(w)
}

// outline tells a vertex from most of those that could stand in its place in another plan.
func (v *vertex) outline() []byte {
	var w packed.Writer
	w.Count(len(v.inputs))
	for _, input := range v.inputs {
		w.Count(input.index)
	}
	types := typesOf(v.node)
	w.Count(len(types))
	for _, t := range types {
		w.Type(t)
	}
	if op, ok := v.node.Op.(*plan.GroupByKey); ok {
		for _, aggregate := range op.Aggregates {
			w.Text(aggregate.Name)
		}
	}
	return w
}

func (p progress) save(w *packed.Writer) {
	w.Int(p.watermark)
	w.Bool(p.rises)
	w.Bool(p.loaded)
	w.Bool(p.ended)
}

func readProgress(r *packed.Reader) progress {
	return progress{watermark: r.Int(), rises: r.Bool(), loaded: r.Bool(), ended: r.Bool()}
}

func sealed(w packed.Writer) []byte {
	return binary.LittleEndian.AppendUint32(w, crc32.Checksum(w, castagnoli))
}
