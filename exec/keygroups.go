package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
)

// KeyGroups is the number of parts into which keys are hashed. A shard, or a worker of a stage, has a range of them.
const KeyGroups = 256

// CommonGroup stands for a key group, for the state that every worker of a stage needs.
const CommonGroup = KeyGroups

func keyGroupOf(hash uint64) byte { return byte(hash >> 56) }

// keyGroupsOf returns the range [first, next) of one of several owners. They are the ranges that Flink gives its subtasks.
func keyGroupsOf(owner, owners int) (first, next int) {
	return (owner*KeyGroups + owners - 1) / owners, ((owner+1)*KeyGroups + owners - 1) / owners
}

// isKeyed reports whether rows come to the flow by key. Otherwise it is its stage's only worker, or has no state but copies of tables.
func (f *Flow) isKeyed() bool {
	return slices.ContainsFunc(f.vertices, func(v *vertex) bool { return v.inbox != nil })
}

// holdsCopy reports whether a vertex has a table that every worker of the stage has too.
// That outlives the vertex, since the first worker saves it for all, and may be the first to end.
func (f *Flow) holdsCopy(v *vertex) bool {
	if !f.Place.isStage() || !f.Checkpoints || v.shards == nil || v.node.IsStatic() {
		return false
	}
	_, isLookup := v.shards[0].operator.(*lookupJoin)
	return isLookup
}

// SaveKeyGroups is a whole checkpoint of one worker of a stage, for which CanCheckpoint must hold. It gives save the state that
// has changed, in pieces that each belong to one key group. A full checkpoint replaces all earlier pieces, and others add to them.
func (f *Flow) SaveKeyGroups(save func(group int, piece []byte)) (head []byte, isFull bool) {
	const rowsAtOnce = 1 << 16
	isFull = f.BeginCheckpoint()
	for _, table := range f.runningTables() {
		isCommon := !f.isKeyed() || f.holdsCopy(f.vertices[table.vertex])
		for len(table.changed.queue) > 0 {
			live, gone := table.takeChanges(rowsAtOnce)
			if isCommon && f.Place.Worker > 0 {
				continue
			}
			f.saved.rows += int64(len(live) + len(gone))
			sections := map[int]section{CommonGroup: table.section(live, gone)}
			if !isCommon {
				sections = table.byKeyGroup(sections[CommonGroup])
			}
			for group, s := range sections {
				w := packed.Writer{stateVersion}
				table.savePlace(&w)
				s.save(&w)
				f.saved.bytes += int64(len(w))
				save(group, sealed(w))
			}
		}
	}
	return f.SaveHead(), isFull
}

// byKeyGroup splits a section. An id that has gone to a key of another group is gone from its former one.
func (t *stateTable) byKeyGroup(all section) map[int]section {
	const noGroup = -1
	var gone, rows [KeyGroups][]uint32
	for _, id := range all.gone {
		gone[t.groupOf[id]], t.groupOf[id] = append(gone[t.groupOf[id]], id), noGroup
	}
	t.groupOf = grown(t.groupOf, len(t.isSaved), noGroup)
	for row, id := range all.live {
		group := int16(all.groups[row])
		if former := t.groupOf[id]; former != group && former != noGroup {
			gone[former] = append(gone[former], id)
		}
		t.groupOf[id], rows[group] = group, append(rows[group], uint32(row))
	}
	sections := map[int]section{}
	for group := range KeyGroups {
		s := section{gone: gone[group], live: vector.Gather(all.live, rows[group])}
		if len(s.live) > 0 {
			if s.groups, s.rows = vector.Gather(all.groups, rows[group]), all.rows.Take(rows[group]); all.arrivals != nil {
				s.arrivals = vector.Gather(all.arrivals, rows[group])
			}
		}
		if len(s.gone)+len(s.live) > 0 {
			sections[group] = s
		}
	}
	return sections
}

// RestoreKeyGroups is Restore for one worker of a stage, which may have had any number. It takes the
// heads of them all, and in order the pieces of each key group that is now this one's, and of CommonGroup.
func RestoreKeyGroups(root *plan.Node, env Env, heads [][]byte, pieces map[int][][]byte) (*Flow, error) {
	return restored(root, env, heads, func(f *Flow, _ pieceChain) error {
		f.isDue = true // It may have other partitions than before, or none.
		for group := range CommonGroup + 1 {
			for _, piece := range pieces[group] {
				f.readPiece(piece, true)
			}
			if err := f.restoreTables(); err != nil {
				return err
			}
		}
		return nil
	})
}

// renumbered returns a section with ids that count from 0, since one key group has few of its former owner's.
func (t *savedTable) renumbered(s section) section {
	if t.ids == nil {
		t.ids = map[uint32]uint32{}
	}
	gone := s.gone[:0]
	for _, former := range s.gone {
		if id, isKnown := t.ids[former]; isKnown {
			gone = append(gone, id)
		}
	}
	for i, former := range s.live {
		id, isKnown := t.ids[former]
		if !isKnown {
			id = uint32(len(t.ids))
			t.ids[former] = id
		}
		s.live[i] = id
	}
	s.gone = gone
	return s
}
