package aggregate

import (
	"math"
	"math/bits"

	"github.com/flowsql/flowsql/vector"
)

const (
	registerBits  = 14 // For a standard error of 0.8%.
	registerCount = 1 << registerBits
	// maxHashes is where a group's set of hashes comes to take more room than registers.
	maxHashes = 512
)

// registers is a HyperLogLog sketch: the longest run of zeros, plus one, in each share of the hashes.
type registers [registerCount]uint8

// sketches estimates the number of distinct values over appends. A group keeps their hashes
// while they are few, and then changes to registers.
type sketches struct {
	hashes *bag
	counts []int64  // By group: of its hashes.
	slots  []uint32 // By group: its place in pool, or NoRow.
	pool   []registers
	free   []uint32
	full   []uint32 // The groups that now have too many hashes.
}

func newSketches() *sketches {
	s := &sketches{hashes: newBag(valueSet, []vector.Type{vector.Int8.Type()})}
	s.hashes.watch = func(groups, _ []uint32, _ []int8) error {
		for _, group := range groups {
			if s.counts[group]++; s.counts[group] == maxHashes+1 {
				s.full = append(s.full, group)
			}
		}
		return nil
	}
	return s
}

func (s *sketches) Grow(n int) {
	s.hashes.Grow(n)
	s.counts, s.slots = vector.Grow(s.counts, n), growLinks(s.slots, n)
}

func (s *sketches) Add(groups []uint32, args []*vector.Vector, _ []int8) error {
	groups, args, _ = dropNulls(1, groups, args, nil)
	return addHashes(s, groups, vector.Hash(args, len(groups)))
}

func addHashes[H int64 | uint64](s *sketches, groups []uint32, hashes []H) error {
	var owners []uint32
	var kept []int64
	for i, group := range groups {
		if slot := s.slots[group]; slot != vector.NoRow {
			s.pool[slot].add(uint64(hashes[i]))
		} else {
			owners, kept = append(owners, group), append(kept, int64(hashes[i]))
		}
	}
	err := put[int8](s.hashes, owners, []*vector.Vector{vector.Of(vector.Int8.Type(), kept, nil)}, nil)
	for _, group := range s.full {
		s.registersOf(group)
	}
	s.full = s.full[:0]
	return err
}

// registersOf returns a group's registers, into which it first turns its hashes if it has none.
func (s *sketches) registersOf(group uint32) *registers {
	if s.slots[group] != vector.NoRow {
		return &s.pool[s.slots[group]]
	}
	if len(s.free) == 0 {
		s.pool, s.free = vector.Grow(s.pool, len(s.pool)+1), append(s.free, uint32(len(s.pool)))
	}
	last := len(s.free) - 1
	s.slots[group], s.free = s.free[last], s.free[:last]
	r, hashes := &s.pool[s.slots[group]], vector.Values[int64](s.hashes.rows().Columns[0])
	entries, _ := s.hashes.present([]uint32{group})
	for _, entry := range entries {
		r.add(uint64(hashes[entry]))
	}
	s.hashes.Reset([]uint32{group})
	return r
}

// State returns the registers, or none, as a bytea, and an array of the hashes.
func (s *sketches) State(groups []uint32) []*vector.Vector {
	dense := vector.NewBuilder(vector.Bytea.Type())
	for _, group := range groups {
		if slot := s.slots[group]; slot != vector.NoRow {
			dense.AppendBytes(s.pool[slot][:])
		} else {
			dense.AppendBytes(nil)
		}
	}
	return append([]*vector.Vector{dense.Vector()}, s.hashes.State(groups)...)
}

func (s *sketches) Merge(groups []uint32, state []*vector.Vector) error {
	for i, group := range groups {
		if from := state[0].Bytes(i); len(from) > 0 {
			into := s.registersOf(group)
			for k, run := range from {
				into[k] = max(into[k], run)
			}
		}
	}
	owners, columns := elementsOf(groups, state[1:])
	return addHashes(s, owners, vector.Values[int64](columns[0]))
}

func (s *sketches) Result(groups []uint32) (*vector.Vector, error) {
	return tabulate(vector.Int8.Type(), len(groups), func(i int) (int64, bool, error) {
		if slot := s.slots[groups[i]]; slot != vector.NoRow {
			return s.pool[slot].estimate(), true, nil
		}
		return s.counts[groups[i]], true, nil
	})
}

func (s *sketches) Reset(groups []uint32) {
	s.hashes.Reset(groups)
	for _, group := range groups {
		if slot := s.slots[group]; slot != vector.NoRow {
			s.pool[slot], s.free = registers{}, append(s.free, slot)
		}
		s.counts[group], s.slots[group] = 0, vector.NoRow
	}
}

func (s *sketches) Size() int {
	return s.hashes.Size() + sizeOf(s.counts) + sizeOf(s.slots) + sizeOf(s.pool)
}

// add picks a register by the low bits of a hash, and measures the zeros above them.
func (r *registers) add(hash uint64) {
	register := &r[hash%registerCount]
	*register = max(*register, uint8(bits.TrailingZeros64(hash>>registerBits|1<<(64-registerBits))+1))
}

// estimate needs no table of biases. It follows Ertl, "New cardinality estimation algorithms
// for HyperLogLog sketches" (2017), without the correction for nearly 2^64 values.
func (r *registers) estimate() int64 {
	var histogram [256]float64
	for _, run := range r {
		histogram[run]++
	}
	var sum float64
	for run := 64; run > 0; run-- {
		sum = (sum + histogram[run]) / 2
	}
	empty := histogram[0] / registerCount
	correction := empty
	for weight := 1.0; empty > 1e-20 && empty < 1; weight *= 2 {
		empty *= empty
		correction += empty * weight
	}
	return int64(math.Round(registerCount * registerCount / (2 * math.Ln2) / (sum + registerCount*correction)))
}
