package exec

import (
	"github.com/flowsql/flowsql/vector"
)

// indexBytesPerRow is about what it takes to index a row, besides a copy of its keys.
const indexBytesPerRow = 48

// spillingJoin is lookupJoin in a batch query. To spill, it splits both sides by key, and at the end joins one
// pair of parts after another, each of which may spill in turn. A part that splitting does not shrink is
// indexed a block at a time, and the other side's part is read once for each block.
//
// Where a key has many rows, the other side's rows queue here, and go on as fast as a step can carry their matches.
type spillingJoin struct {
	*lookupJoin
	*spillSpace
	isPaced    bool
	queue      []parcel
	queueBytes int
	emitted    int // The indexed rows that have had their turn to be given alone.

	isSpilled bool
	overflow  *[2]split // By side. Nil unless the pair in hand is being split.
	pair      joinParts // The one in hand.
	unread    [2]run
	waiting   []joinParts

	isBlockFull bool
	// everMatched has, for each row of the other side's part, whether a block so far had a match. Nil unless that matters.
	everMatched []bool
	probed      int // Those of its rows that this block has been given.
}

type joinParts struct {
	sides    [2]run
	level    int
	isSkewed bool
}

func (f *Flow) addSpillingJoin(v *vertex, lookup *lookupJoin) {
	j := &spillingJoin{lookupJoin: lookup, spillSpace: &spillSpace{flow: f, vertex: v}}
	v.setOperator(j)
	v.passes = func(port int) bool { return port != j.indexed && j.isBuilt && !j.isPaced }
	v.wants = func(port int) bool {
		return port == j.indexed || j.isBuilt && len(j.queue) == 0 || j.isSpilled && v.inputs[j.indexed].ended
	}
}

func (j *spillingJoin) step(s *step) error {
	if err := j.take(s.mail); err != nil || !s.ended && (j.isSpilled || !s.inputs[j.indexed].ended) {
		return err
	}
	s.isBusy = true
	left := j.allowance()
	for left.isLeft() && !j.isBuilt {
		var err error
		switch other := 1 - j.indexed; {
		case len(j.unread[j.indexed]) > 0 && !j.isBlockFull:
			err = j.load(j.indexed, left)
		case j.overflow != nil && len(j.unread[other]) > 0:
			err = j.load(other, left)
		case j.overflow != nil:
			if j.endSplit(); !j.nextPair() {
				s.isBusy = false
				return nil
			}
		case j.awaitsCheck(j):
			return nil
		default:
			if j.index(); !j.isSpilled && j.givesNothing() {
				s.isBusy, s.isDone = false, true
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
	if !j.isBuilt {
		return nil
	}
	return j.probe(s)
}

// probe does a step's part of the work on the rows that are indexed.
func (j *spillingJoin) probe(s *step) error {
	left := j.allowance()
	if len(j.queue) == 0 {
		if err := j.load(1-j.indexed, left); err != nil {
			return err
		}
	}
	if len(j.queue) > 0 {
		j.dequeue(s)
		s.isBusy = s.ended || len(j.queue) > 0
		return nil
	}
	if !s.ended {
		s.isBusy = false
		return nil
	}
	for j.isMatched != nil && j.emitted < len(j.keyOf) {
		if !left.isLeft() {
			return nil
		}
		from := j.emitted
		j.emitted = min(from+s.batchSize, len(j.keyOf))
		s.emit(left.spend(j.indexedAlone(from, j.emitted)))
	}
	if len(j.unread[j.indexed]) > 0 {
		j.unindex()
		j.unread[1-j.indexed] = j.pair.sides[1-j.indexed]
		return nil
	}
	s.isBusy = j.nextPair()
	return nil
}

func (j *spillingJoin) load(side int, left *allowance) error {
	parcels, err := j.readSome(&j.unread[side], left)
	if err != nil {
		return err
	}
	return j.take(parcels)
}

func (j *spillingJoin) take(parcels []parcel) error {
	if j.overflow != nil {
		parcels = joinedByPort(parcels)
	}
	for _, p := range parcels {
		switch j.isUnchecked = true; {
		case j.overflow != nil:
			if err := j.scatter(&j.overflow[p.port], p.Batch, p.port, j.joinShape.keys[p.port]); err != nil {
				return err
			}
		case p.port == j.indexed:
			j.rows.Append(p.Batch)
		default:
			j.queue, j.queueBytes = append(j.queue, p), j.queueBytes+bytesOf(p.Batch)
		}
	}
	return nil
}

func (j *spillingJoin) index() {
	j.build()
	if j.hasMoreBlocks = len(j.unread[j.indexed]) > 0; j.hasMoreBlocks && j.everMatched == nil && j.watches(1-j.indexed) {
		j.everMatched = make([]bool, j.pair.sides[1-j.indexed].rows())
	}
	most := 0
	for key := 0; key < j.keys.len() && len(j.byKey) > j.keys.len(); key++ {
		most = max(most, j.matchesOf(uint32(key)))
	}
	j.isPaced = j.Kind.GivesPairs() && most > max(j.pairsPerStep()/j.allowance().rows, 2)
}

func (j *spillingJoin) unindex() {
	*j.lookupJoin = *newLookupJoin(j.joinShape, j.indexed)
	j.isBlockFull, j.emitted, j.probed = false, 0, 0
}

// pairsPerStep returns how many of the result's rows a step has room for.
func (j *spillingJoin) pairsPerStep() int {
	const narrow = 32
	return max(j.share(stepShare)/max(j.flow.rowBytes, narrow), j.flow.BatchSize)
}

// dequeue has the workers probe with the rows in the queue, or if it is paced with a step's worth of them.
func (j *spillingJoin) dequeue(s *step) {
	pairs := min(j.pairsPerStep(), 16*batchesPerStep*s.batchSize)
	for left := pairs; len(j.queue) > 0 && left > 0; {
		first, rows := j.queue[0], 0
		if j.isPaced {
			keys := j.keys.find(vector.Gather(first.Columns, j.joinShape.keys[first.port]), first.Rows)
			// In pieces, so that the workers can share even a few rows.
			for row, piece := 0, 0; row < first.Rows && left > 0; row++ {
				if piece++; keys[row] != vector.NoRow {
					piece += j.matchesOf(keys[row])
				}
				if piece >= max(pairs/batchesPerStep, s.batchSize) || row+1 == first.Rows {
					s.again = append(s.again, parcel{Batch: first.Slice(rows, row+1), port: first.port})
					rows, left, piece = row+1, left-piece, 0
				}
			}
		} else {
			s.again, rows = append(s.again, first), first.Rows
		}
		if j.queueBytes -= bytesOf(first.Slice(0, rows)); rows < first.Rows {
			j.queue[0].Batch = first.Slice(rows, first.Rows)
		} else {
			j.queue[0], j.queue = parcel{}, j.queue[1:]
		}
	}
	if j.everMatched != nil {
		j.matchedBefore = map[*vector.Batch][]bool{}
		for _, p := range s.again {
			j.matchedBefore[p.Batch], j.probed = j.everMatched[j.probed:j.probed+p.Rows], j.probed+p.Rows
		}
	}
}

// endSplit adds the pairs that the one in hand was split into, but for those that can give nothing.
func (j *spillingJoin) endSplit() {
	total := 0
	for _, part := range j.overflow[j.indexed].parts {
		total += part.rows()
	}
	for i := range splitWays {
		pair := joinParts{sides: [2]run{j.overflow[0].parts[i], j.overflow[1].parts[i]}, level: j.pair.level + 1}
		pair.isSkewed = pair.level == splitLevels || 2*pair.sides[j.indexed].rows() > total
		gives := func(side int) bool {
			return len(pair.sides[side]) > 0 && (len(pair.sides[1-side]) > 0 || j.keepsAlone(side, false))
		}
		if gives(0) || gives(1) {
			j.waiting = append(j.waiting, pair)
		}
	}
	j.overflow = nil
}

// nextPair reports whether there was another pair of parts to begin.
func (j *spillingJoin) nextPair() bool {
	last := len(j.waiting) - 1
	if last < 0 {
		return false
	}
	j.unindex()
	j.pair, j.waiting, j.everMatched = j.waiting[last], j.waiting[:last], nil
	j.unread = j.pair.sides
	return true
}

func (j *spillingJoin) size() int {
	if j.isSpilled && j.isBuilt {
		return j.lookupJoin.size() + len(j.everMatched) // The queue is a step's rows.
	}
	return j.lookupJoin.size() + j.queueBytes + len(j.everMatched)
}

func (j *spillingJoin) spillable() int {
	if j.isBuilt || j.isBlockFull {
		return 0
	}
	bytes := j.rows.Size() + j.queueBytes + indexBytesPerRow*j.rows.Len()
	for _, key := range j.joinShape.keys[j.indexed] {
		bytes += j.rows.Columns[key].Size()
	}
	return bytes
}

func (j *spillingJoin) spill() error {
	if j.isBlockFull = j.pair.isSkewed; j.isBlockFull {
		return nil
	}
	j.isSpilled, j.overflow = true, &[2]split{{level: j.pair.level}, {level: j.pair.level}}
	rows, queue := j.rows.Batch(), j.queue
	j.unindex()
	j.queue, j.queueBytes = nil, 0
	if err := j.scatter(&j.overflow[j.indexed], rows, j.indexed, j.joinShape.keys[j.indexed]); err != nil {
		return err
	}
	return j.take(queue)
}
