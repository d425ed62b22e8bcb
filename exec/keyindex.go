package exec

import (
	"math"
	"math/bits"
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// keyIndex numbers the distinct keys of some rows from 0. Once made, goroutines may share it.
type keyIndex interface {
	// find returns the number of each row's key, or NoRow. A key with a NULL may be found, if an indexed row had it.
	find(keys []*vector.Vector, rows int) []uint32
	len() int
	size() int
}

// newKeyIndex indexes the keys, and returns the number of each.
func newKeyIndex(keys *vector.Batch) (keyIndex, []uint32) {
	if len(keys.Columns) == 1 && keys.Rows > 0 && keys.Columns[0].Validity() == nil {
		var index keyIndex
		switch column := keys.Columns[0]; column.Type().Layout() {
		case vector.Int32s:
			index = newRangeIndex(vector.Values[int32](column))
		case vector.Int64s:
			index = newRangeIndex(vector.Values[int64](column))
		}
		if index != nil {
			return index, index.find(keys.Columns, keys.Rows)
		}
	}
	table, ids := vector.NewKeyTable(keys.Types()), make([]uint32, 0, keys.Rows)
	for _, part := range appendSlices(nil, keys, vector.DefaultBatchSize) {
		found, _ := table.Insert(part.Columns, vector.Hash(part.Columns, part.Rows))
		ids = append(ids, found...)
	}
	return hashIndex{table}, ids
}

type hashIndex struct{ *vector.KeyTable }

func (h hashIndex) find(keys []*vector.Vector, rows int) []uint32 {
	return h.Find(keys, vector.Hash(keys, rows))
}
func (h hashIndex) len() int  { return h.Len() }
func (h hashIndex) size() int { return h.Size() }

// rangeIndex serves integers that lie close together, as ids do. It has a bit for each value in their range, and a
// key's number is the count of bits before its own. That needs no hash and no comparison, and is small enough to stay in the cache.
type rangeIndex[T int32 | int64] struct {
	least T
	words []rankedWord // The last is empty, and stands for all that is out of range.
}

type rankedWord struct{ bits, before uint32 }

// newRangeIndex returns nil if the values are too far apart.
func newRangeIndex[T int32 | int64](values []T) keyIndex {
	const mostPerValue = 256
	r := &rangeIndex[T]{least: slices.Min(values)}
	span := r.offset(slices.Max(values))
	if span > min(mostPerValue*uint64(len(values)), math.MaxUint32) {
		return nil
	}
	r.words = make([]rankedWord, span/32+2)
	for _, value := range values {
		offset := r.offset(value)
		r.words[offset/32].bits |= 1 << (offset % 32)
	}
	for i, word := range r.words[:len(r.words)-1] {
		r.words[i+1].before = word.before + uint32(bits.OnesCount32(word.bits))
	}
	return r
}

func (r *rangeIndex[T]) offset(value T) uint64 { return uint64(int64(value) - int64(r.least)) }

func (r *rangeIndex[T]) find(keys []*vector.Vector, rows int) []uint32 {
	ids, words, least := make([]uint32, rows), r.words, int64(r.least)
	for i, value := range vector.Values[T](keys[0])[:rows] {
		offset := uint64(int64(value) - least)
		word := words[min(offset/32, uint64(len(words)-1))]
		// The key's own bit ends up on top. If it is clear, the mask is NoRow.
		upTo := word.bits << (31 - offset%32)
		ids[i] = (word.before + uint32(bits.OnesCount32(upTo)) - 1) | (upTo>>31 - 1)
	}
	if valid := keys[0].Validity(); valid != nil {
		for i := range ids {
			if !valid.IsValid(i) {
				ids[i] = vector.NoRow
			}
		}
	}
	return ids
}

func (r *rangeIndex[T]) len() int  { return int(r.words[len(r.words)-1].before) }
func (r *rangeIndex[T]) size() int { return 8 * len(r.words) }
