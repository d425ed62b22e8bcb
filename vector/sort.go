package vector

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// Sort returns the n rows of the flat columns in order, with equal rows in their first order.
// Nil orders are all ascending.
//
// It sorts by one column at a time, on integers that stand for the values, and goes on
// to the next column only within runs of ties.
func Sort(columns []*Vector, orders []Order, n int) []uint32 {
	if orders == nil {
		orders = make([]Order, len(columns))
	}
	rows := Sequence(0, n)
	s := sorter{entries: make([]sortEntry, n)}
	ties := []Span{{Len: uint32(n)}}
	for c, column := range columns {
		if n < 2 || len(ties) == 0 {
			break
		}
		s.column, s.order, s.ties = column, orders[c], nil
		s.compare = Compare(column, column, orders[c])
		s.ranks, s.exact = ranks(column)
		for _, run := range ties {
			s.sortRun(rows, run)
		}
		ties = s.ties
	}
	return rows
}

type sortEntry struct {
	rank uint64
	row  uint32
}

type sorter struct {
	column         *Vector
	order          Order
	compare        Comparer
	ranks          []uint64
	exact          bool // Whether equal ranks mean equal values.
	entries, spare []sortEntry
	ties           []Span // Runs of rows that the columns so far do not tell apart.
}

func (s *sorter) sortRun(all []uint32, run Span) {
	rows := all[run.Start:][:run.Len]
	entries, nulls := s.entries[:0], 0
	var flip uint64
	if s.order.Descending {
		flip = ^flip
	}
	for _, row := range rows {
		if s.column.valid.IsValid(int(row)) {
			entries = append(entries, sortEntry{s.ranks[row] ^ flip, row})
		} else {
			rows[nulls] = row
			nulls++
		}
	}
	valuesAt, nullsAt := nulls, 0
	if !s.order.NullsFirst {
		valuesAt, nullsAt = 0, len(entries)
		copy(rows[nullsAt:], rows[:nulls])
	}
	s.tie(int(run.Start)+nullsAt, nulls)

	s.sortByRank(entries)
	for from, to := 0, 0; from < len(entries); from = to {
		for to = from + 1; to < len(entries) && entries[to].rank == entries[from].rank; {
			to++
		}
		s.settle(entries[from:to], int(run.Start)+valuesAt+from)
	}
	for i, entry := range entries {
		rows[valuesAt+i] = entry.row
	}
}

// settle orders entries of equal rank by their whole values, and notes the ties that remain.
func (s *sorter) settle(entries []sortEntry, start int) {
	if s.exact || len(entries) == 1 {
		s.tie(start, len(entries))
		return
	}
	slices.SortFunc(entries, func(a, b sortEntry) int {
		return cmp.Or(s.compare(int(a.row), int(b.row)), cmp.Compare(a.row, b.row))
	})
	for from, to := 0, 0; from < len(entries); from = to {
		for to = from + 1; to < len(entries) && s.compare(int(entries[from].row), int(entries[to].row)) == 0; {
			to++
		}
		s.tie(start+from, to-from)
	}
}

func (s *sorter) tie(start, n int) {
	if n > 1 {
		s.ties = append(s.ties, Span{uint32(start), uint32(n)})
	}
}

// sortByRank is a radix sort that skips the bytes in which all ranks agree.
func (s *sorter) sortByRank(entries []sortEntry) {
	const fewEntries = 64
	if len(entries) < fewEntries {
		slices.SortStableFunc(entries, func(a, b sortEntry) int { return cmp.Compare(a.rank, b.rank) })
		return
	}
	var varying uint64
	for _, entry := range entries {
		varying |= entry.rank ^ entries[0].rank
	}
	s.spare = slices.Grow(s.spare[:0], len(entries))
	from, to := entries, s.spare[:len(entries)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, entry := range from {
			next[byte(entry.rank>>shift)]++
		}
		total := 0
		for digit, count := range next {
			next[digit], total = total, total+count
		}
		for _, entry := range from {
			digit := byte(entry.rank >> shift)
			to[next[digit]] = entry
			next[digit]++
		}
		from, to = to, from
	}
	copy(entries, from)
}

// ranks maps each value to an integer, such that a lower rank means a lower value.
func ranks(v *Vector) (ranks []uint64, exact bool) {
	ranks = make([]uint64, v.rows)
	switch layout := v.typ.Layout(); {
	case layout == Bools:
		rankIntegers(v.data, ranks)
	case layout == Int16s:
		rankIntegers(Values[int16](v), ranks)
	case layout == Int32s:
		rankIntegers(Values[int32](v), ranks)
	case layout == Int64s:
		rankIntegers(Values[int64](v), ranks)
	case layout == Float32s:
		rankFloats(Values[float32](v), ranks)
	case layout == Float64s:
		rankFloats(Values[float64](v), ranks)
	case layout == Views && v.typ.Kind != Char && v.typ.Kind != JSONB:
		for i := range ranks {
			var prefix [8]byte
			copy(prefix[:], v.Bytes(i))
			ranks[i] = binary.BigEndian.Uint64(prefix[:])
		}
		return ranks, false
	default:
		return ranks, false
	}
	return ranks, true
}

func rankIntegers[T uint8 | int16 | int32 | int64](values []T, ranks []uint64) {
	for i, value := range values {
		ranks[i] = uint64(value) ^ 1<<63
	}
}

func rankFloats[T float32 | float64](values []T, ranks []uint64) {
	for i, value := range values {
		ranks[i] = orderedBits(float64(value))
	}
}
