package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
)

// spillingGroups is GroupByKey in a batch query. To spill, it splits its groups' states by key, and from
// then on the rows that come. At the end it aggregates one part after another, each of which may spill in turn.
//
// That cannot shrink a few groups with many DISTINCT values. Those groups stay, only their values
// go to disk, and the split takes the rows of any other key.
type spillingGroups struct {
	*groups
	*spillSpace
	level    int    // Of the split that the part in hand would make.
	overflow *split // Nil until the part in hand has spilled.
	values   []*spilledValues

	unread     run // Of the part in hand.
	waiting    []groupsPart
	isComplete bool // The groups in memory have had all their rows.
	unsent     []uint32
}

type groupsPart struct {
	rows  run
	level int
}

func (f *Flow) newSpillingGroups(v *vertex, op *plan.GroupByKey) *spillingGroups {
	return &spillingGroups{groups: newGroups(f.Context, op, v.node.Input()), spillSpace: &spillSpace{flow: f, vertex: v}}
}

func (g *spillingGroups) step(s *step) error {
	err := g.take(s.mail)
	s.isBusy = s.ended
	for left := g.allowance(); s.isBusy && left.isLeft() && err == nil; {
		switch {
		case len(g.unread) > 0:
			var parcels []parcel
			if parcels, err = g.readSome(&g.unread, left); err == nil {
				err = g.take(parcels)
			}
		case g.awaitsCheck(g):
			return nil
		case !g.isComplete:
			err = g.complete()
		case len(g.unsent) > 0:
			ids := g.unsent[:min(s.batchSize, len(g.unsent))]
			var results []*vector.Vector
			if results, err = g.results(ids); err == nil {
				s.emit(left.spend(beside(g.table.Keys().Take(ids), results...)))
			}
			g.unsent = g.unsent[len(ids):]
		default:
			s.isBusy = g.nextPart()
		}
	}
	return err
}

func (g *spillingGroups) take(parcels []parcel) error {
	if g.overflow != nil || g.values != nil {
		parcels = joinedByPort(parcels)
	}
	for _, p := range parcels {
		var err error
		if g.isUnchecked = true; g.overflow == nil {
			err = g.add(p)
		} else {
			err = g.addOrScatter(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addOrScatter adds rows to the groups that have stayed in memory, and splits the others.
func (g *spillingGroups) addOrScatter(p parcel) error {
	if g.table.Len() > 0 {
		keys := g.keysOf(p)
		ids := g.table.Find(keys, vector.Hash(keys, p.Rows))
		var known, others []uint32
		for row, id := range ids {
			if id == vector.NoRow {
				others = append(others, uint32(row))
			} else {
				known = append(known, uint32(row))
			}
		}
		if err := g.accumulate(vector.Gather(ids, known), p.Filter(known), p.port); err != nil {
			return err
		}
		p.Batch = p.Filter(others)
	}
	return g.scatter(g.overflow, p.Batch, p.port, g.vertex.keys[p.port])
}

func (g *spillingGroups) complete() error {
	for _, values := range g.values {
		if err := values.finish(); err != nil {
			return err
		}
	}
	g.isComplete, g.unsent = true, g.table.IDs()
	return nil
}

// nextPart reports whether there was another part to begin.
func (g *spillingGroups) nextPart() bool {
	for i := 0; g.overflow != nil && i < splitWays; i++ {
		if rows := g.overflow.parts[i]; len(rows) > 0 {
			g.waiting = append(g.waiting, groupsPart{rows, g.level + 1})
		}
	}
	if g.overflow = nil; len(g.waiting) == 0 {
		return false
	}
	last := len(g.waiting) - 1
	g.unread, g.level, g.waiting = g.waiting[last].rows, g.waiting[last].level, g.waiting[:last]
	g.forget()
	return true
}

func (g *spillingGroups) forget() {
	g.groups, g.values, g.isComplete = newGroups(g.flow.Context, g.op, g.vertex.node.Input()), nil, false
}

// valueBytes returns the size of the sets of DISTINCT values.
func (g *spillingGroups) valueBytes() (bytes int) {
	for i := range g.op.Aggregates {
		if g.op.Aggregates[i].NeedsOnlyValues() {
			bytes += g.accumulators[i].Size()
		}
	}
	return bytes
}

func (g *spillingGroups) canSplit() bool { return g.table.Len() > 1 && g.level < splitLevels }

func (g *spillingGroups) spillable() int {
	switch {
	case g.isComplete || g.overflow != nil || g.values != nil:
		return 0
	case g.canSplit():
		return g.size()
	}
	return g.valueBytes()
}

func (g *spillingGroups) spill() error {
	staysSmall := g.size()-g.valueBytes() < min(g.size()/4, g.share(stepShare)) && !slices.ContainsFunc(g.op.Aggregates, keepsRows)
	if !g.op.IsScalar() && g.level < splitLevels {
		g.overflow = &split{level: g.level}
	}
	if staysSmall || !g.canSplit() {
		return g.spillValues()
	}
	keys := g.table.Keys()
	for from, most := 0, splitWays*g.flow.BatchSize; from < keys.Rows; from += most {
		piece := keys.Slice(from, min(from+most, keys.Rows))
		for part, ids := range g.overflow.sortOut(piece.Columns, piece.Rows) {
			if len(ids) == 0 {
				continue
			}
			for i := range ids {
				ids[i] += uint32(from)
			}
			if err := g.write(&g.overflow.parts[part], g.partials(ids), partialsPort); err != nil {
				return err
			}
		}
	}
	g.forget()
	return nil
}

// keepsRows reports whether a group's state would grow with its rows even with the DISTINCT values on disk.
func keepsRows(a plan.Aggregate) bool {
	call := a.Resolve()
	return call.Holistic || call.OrderMatters
}

func (g *spillingGroups) spillValues() error {
	all := g.table.IDs()
	for i, call := range g.op.Aggregates {
		if !call.NeedsOnlyValues() {
			continue
		}
		values := newSpilledValues(g.spillSpace, call)
		values.Grow(g.table.Limit())
		for ids := range slices.Chunk(all, g.flow.BatchSize) {
			if err := values.Merge(ids, g.accumulators[i].State(ids)); err != nil {
				return err
			}
		}
		g.accumulators[i], g.values = values, append(g.values, values)
	}
	return nil
}
