package exec

import (
	"slices"
	"sync/atomic"

	"github.com/paulmach/orb"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/geometry"
)

// lookupJoin is the join whose one side is static: the hash join. It indexes all of that side,
// and is then a transform of the other, whose rows it has no need to keep.
type lookupJoin struct {
	*joinShape
	indexed int // The side.
	rows    *vector.BatchBuilder
	early   []parcel // Rows of the other side that came before the index was built.

	// Once isBuilt is set, workers share these.
	isBuilt bool
	columns []*vector.Vector
	keys    keyIndex
	keyOf   []uint32 // By row; NoRow if it can match nothing.
	// The rows of key k are byKey[starts[k]:starts[k+1]].
	starts, byKey []uint32
	// polygons, which may be nil, indexes the rows in byKey. A point is in about polygonDepth of them at most.
	polygons     *geometry.Index
	polygonDepth int
	// isMatched is by row, or by key if there is no condition. It is nil unless that matters.
	isMatched []atomic.Bool
	// matchedBefore, where the rows are indexed in blocks, says which rows of each batch to be probed have had a match.
	matchedBefore map[*vector.Batch][]bool
	hasMoreBlocks bool
}

func newLookupJoin(shape *joinShape, indexed int) *lookupJoin {
	return &lookupJoin{joinShape: shape, indexed: indexed, rows: vector.NewBatchBuilder(shape.types[indexed])}
}

func (f *Flow) addLookupJoin(v *vertex, shape *joinShape) {
	indexed := 1
	if shape.Method == plan.IndexLeft {
		indexed = 0
	}
	j := newLookupJoin(shape, indexed)
	v.newTransform = func() (transform, error) {
		condition, besidesFence, err := shape.compile(f.Context)
		return (&prober{lookupJoin: j, condition: condition, besidesFence: besidesFence, flow: f}).probe, err
	}
	if !f.isContinuous {
		f.addSpillingJoin(v, j)
		return
	}
	v.setOperator(j)
	v.passes = func(port int) bool { return port != j.indexed && j.isBuilt }
	v.wants = func(port int) bool { return port == j.indexed || j.isBuilt }
}

func (j *lookupJoin) step(s *step) error {
	for _, p := range s.mail {
		if p.port == j.indexed {
			j.rows.Append(p.Batch)
		} else {
			j.early = append(j.early, p)
		}
	}
	if !j.isBuilt {
		if s.inputs[j.indexed].ended {
			j.build()
			s.again, j.early = j.early, nil
			s.isDone = j.givesNothing() && s.inputs[1-j.indexed].node.IsStatic()
			// Which indexed rows have a match is known only when the early ones have been joined.
			s.isBusy = j.isMatched != nil && s.ended && !s.isDone
		}
		return nil
	}
	if s.ended && j.isMatched != nil {
		s.emit(j.indexedAlone(0, len(j.keyOf)))
	}
	return nil
}

func (j *lookupJoin) build() {
	all := j.rows.Batch()
	rows, _ := j.matchable(j.indexed, all)
	if j.keys, j.keyOf = newKeyIndex(all.Select(j.joinShape.keys[j.indexed]).Filter(rows)); len(rows) < all.Rows {
		ids := j.keyOf
		j.keyOf = grown(nil, all.Rows, vector.NoRow)
		for i, row := range rows {
			j.keyOf[row] = ids[i]
		}
	}
	j.isBuilt, j.columns, j.starts = true, all.Columns, make([]uint32, j.keys.len()+1)
	for _, key := range j.keyOf {
		if key != vector.NoRow {
			j.starts[key]++
		}
	}
	for key := range j.keys.len() {
		j.starts[key+1] += j.starts[key]
	}
	j.byKey = make([]uint32, j.starts[j.keys.len()])
	for row, key := range slices.Backward(j.keyOf) {
		if key != vector.NoRow {
			j.starts[key]--
			j.byKey[j.starts[key]] = uint32(row)
		}
	}
	if j.buildFence(); j.watches(j.indexed) {
		j.isMatched = make([]atomic.Bool, len(j.keyOf))
	}
}

// givesNothing reports whether the index alone shows that the result is empty.
func (j *lookupJoin) givesNothing() bool {
	return j.keys.len() == 0 && !j.keepsAlone(0, false) && !j.keepsAlone(1, false)
}

// indexedAlone returns those of the indexed rows [from, to) that the result has by themselves.
func (j *lookupJoin) indexedAlone(from, to int) *vector.Batch {
	var rows []uint32
	var matched []bool
	keeps := [2]bool{j.keepsAlone(j.indexed, false), j.keepsAlone(j.indexed, true)}
	for row := from; row < to; row++ {
		key := j.keyOf[row]
		at := key
		if j.Condition != nil {
			at = uint32(row)
		}
		if isMatched := key != vector.NoRow && j.isMatched[at].Load(); isMatched && keeps[1] || !isMatched && keeps[0] {
			rows, matched = append(rows, uint32(row)), append(matched, isMatched)
		}
	}
	return j.alone(j.indexed, j.columns, rows, matched)
}

func (j *lookupJoin) size() int {
	if !j.isBuilt {
		return j.rows.Size()
	}
	return j.rows.Size() + j.keys.size() + j.polygons.Size() + 4*(cap(j.keyOf)+cap(j.starts)+cap(j.byKey)+cap(j.isMatched))
}

// prober is one worker's transform of the side that is not indexed.
type prober struct {
	*lookupJoin
	flow                    *Flow
	condition, besidesFence *expr.Program
	found                   pairs
	matched                 []bool      // By row of the batch in hand.
	hits                    []uint32    // Those of its rows whose key was found.
	points                  []orb.Point // Theirs, if the join has a fence.
}

func (p *prober) probe(side int, in *vector.Batch, emit emitter) error {
	columns := vector.Gather(in.Columns, p.joinShape.keys[side])
	keys := p.keys.find(columns, in.Rows)
	p.matched = vector.Grow(p.matched[:0], in.Rows)
	clear(p.matched)
	p.found.columns[side], p.found.columns[p.indexed], p.found.isWhole[side] = in.Columns, p.columns, true
	if p.condition == nil && (p.isMatched != nil || p.watches(side)) {
		for row, key := range keys {
			if p.matched[row] = key != vector.NoRow; p.matched[row] && p.isMatched != nil {
				set(&p.isMatched[key])
			}
		}
	}
	if p.condition != nil || p.Kind.GivesPairs() {
		if err := p.pairUp(side, in, keys, emit); err != nil {
			return err
		}
	}
	before := p.matchedBefore[in]
	for row := range before {
		before[row] = before[row] || p.matched[row]
	}
	if copy(p.matched, before); !p.watches(side) || p.hasMoreBlocks {
		return nil
	}
	rows, keeps := make([]uint32, 0, in.Rows), [2]bool{p.keepsAlone(side, false), p.keepsAlone(side, true)}
	for row, isMatched := range p.matched {
		if isMatched && keeps[1] || !isMatched && keeps[0] {
			rows = append(rows, uint32(row))
		}
	}
	return emit(weighted(p.alone(side, in.Columns, rows, vector.Gather(p.matched, rows)), in, rows))
}

func (p *prober) pairUp(side int, in *vector.Batch, keys []uint32, emit emitter) error {
	own, others, limit := p.found.rows[side][:0], p.found.rows[p.indexed][:0], max(p.flow.BatchSize, in.Rows)
	flush := func() error {
		p.found.rows[side], p.found.rows[p.indexed], own, others = own, others, own[:0], others[:0]
		return p.flush(side, in, p.condition, emit)
	}
	p.hits = vector.Grow(p.hits, len(keys)+1)
	hits, count := p.hits, 0
	for row, key := range keys {
		// Written without a branch, which could not be predicted.
		if hits[count] = uint32(row); key != vector.NoRow {
			count++
		}
	}
	if hits = hits[:count]; p.polygons != nil {
		areAll := false
		if p.points, areAll = p.pointsIn(in.Columns, hits, p.points); areAll {
			return p.pairUpPoints(side, in, hits, keys, emit)
		}
	}
	if len(p.byKey) == p.keys.len() { // Each key has one row.
		own, others = append(own, hits...), vector.Grow(others, count)
		for i, row := range hits {
			others[i] = p.byKey[keys[row]]
		}
		return flush()
	}
	for _, row := range hits {
		for _, other := range p.byKey[p.starts[keys[row]]:p.starts[keys[row]+1]] {
			if len(own) == limit {
				if err := flush(); err != nil {
					return err
				}
			}
			own, others = append(own, row), append(others, other)
		}
	}
	return flush()
}

func (p *prober) flush(side int, in *vector.Batch, condition *expr.Program, emit emitter) error {
	found := p.found
	if found.len() == 0 {
		return nil
	}
	if condition != nil {
		kept, err := p.passing(p.flow, condition, &found)
		if err != nil {
			return err
		}
		found.rows = [2][]uint32{vector.Gather(found.rows[0], kept), vector.Gather(found.rows[1], kept)}
	}
	if p.condition != nil {
		for i, row := range found.rows[side] {
			if p.matched[row] = true; p.isMatched != nil {
				set(&p.isMatched[found.rows[p.indexed][i]])
			}
		}
	}
	if !p.Kind.GivesPairs() || found.len() == 0 {
		return p.flow.checkCancelled()
	}
	return emit(weighted(p.gather(p.outputs, &found, nil), in, found.rows[side]))
}

// set reads before it writes, so that workers need not take the cache line from each other.
func set(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}

// weighted gives a new batch the weights of the rows that its own were made from.
func weighted(out, from *vector.Batch, rows []uint32) *vector.Batch {
	if from.Weights != nil {
		out.Weights = vector.Gather(from.Weights, rows)
	}
	return out
}
