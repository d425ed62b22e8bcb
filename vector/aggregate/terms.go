package aggregate

import "github.com/flowsql/flowsql/vector"

// terms is an accumulator that keeps exact sums, each as a short list of terms. A row that is
// withdrawn cancels its own terms, so that it leaves no trace in the precision or the scale of
// the result. A term is made of 64-bit words. Rows with a NULL argument are passed over.
type terms[T any] struct {
	sums int // Lists for each group.
	// absorb adds a term to a list, which it may change in place.
	absorb func(list []T, term T) ([]T, error)
	add    func(groups []uint32, args []*vector.Vector, weights []int8) error
	finish func(groups []uint32) (*vector.Vector, error)

	// The lists are linked through a pool. Links are an index plus one, so that zero ends a list.
	heads   []uint32
	pool    []T
	next    []uint32
	free    uint32
	scratch []T
}

// load appends the terms of one of a group's sums.
func (t *terms[T]) load(list []T, group uint32, sum int) []T {
	for at := t.heads[int(group)*t.sums+sum]; at != 0; at = t.next[at-1] {
		list = append(list, t.pool[at-1])
	}
	return list
}

// store replaces the terms of one of a group's sums.
func (t *terms[T]) store(list []T, group uint32, sum int) {
	head := &t.heads[int(group)*t.sums+sum]
	for *head != 0 {
		at := *head
		*head, t.next[at-1], t.free = t.next[at-1], t.free, at
	}
	for i := len(list) - 1; i >= 0; i-- {
		if t.free == 0 {
			t.pool, t.next = vector.Grow(t.pool, len(t.pool)+1), vector.Grow(t.next, len(t.next)+1)
			t.free = uint32(len(t.pool))
		}
		at := t.free
		t.pool[at-1] = list[i]
		t.free, t.next[at-1], *head = t.next[at-1], *head, at
	}
}

// include adds terms to one of a group's sums.
func (t *terms[T]) include(group uint32, sum int, more ...T) (err error) {
	t.scratch = t.load(t.scratch[:0], group, sum)
	for _, term := range more {
		if t.scratch, err = t.absorb(t.scratch, term); err != nil {
			return err
		}
	}
	t.store(t.scratch, group, sum)
	return nil
}

func (t *terms[T]) Grow(n int) { t.heads = vector.Grow(t.heads, n*t.sums) }

func (t *terms[T]) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	return t.add(dropNulls(len(args), groups, args, weights))
}

// State returns, for each sum, an array for each word of its terms.
func (t *terms[T]) State(groups []uint32) (state []*vector.Vector) {
	for sum := range t.sums {
		var all []T
		spans := make([]vector.Span, len(groups))
		for i, group := range groups {
			start := len(all)
			all = t.load(all, group, sum)
			spans[i] = vector.Span{Start: uint32(start), Len: uint32(len(all) - start)}
		}
		state = append(state, arraysOf(spans, toWords(all, vector.Sequence(0, len(all))))...)
	}
	return state
}

func (t *terms[T]) Merge(groups []uint32, state []*vector.Vector) error {
	width := len(state) / t.sums
	for sum := range t.sums {
		owners, words := elementsOf(groups, state[sum*width:][:width])
		for i, term := range fromWords[T](words) {
			if err := t.include(owners[i], sum, term); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *terms[T]) Combine(into, from []uint32) error {
	var list []T
	for i, group := range into {
		for sum := range t.sums {
			list = t.load(list[:0], from[i], sum)
			if err := t.include(group, sum, list...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *terms[T]) Result(groups []uint32) (*vector.Vector, error) { return t.finish(groups) }

func (t *terms[T]) Reset(groups []uint32) {
	for _, group := range groups {
		for sum := range t.sums {
			t.store(nil, group, sum)
		}
	}
}

func (t *terms[T]) Size() int { return sizeOf(t.heads) + sizeOf(t.pool) + sizeOf(t.next) }

// arraysOf cuts each column into arrays at the same spans.
func arraysOf(spans []vector.Span, columns []*vector.Vector) []*vector.Vector {
	arrays := make([]*vector.Vector, len(columns))
	for i, column := range columns {
		arrays[i] = vector.OfArrays(spans, column, nil)
	}
	return arrays
}

// elementsOf is the inverse of arraysOf. It also returns the group that each element belongs to.
func elementsOf(groups []uint32, arrays []*vector.Vector) (owners []uint32, columns []*vector.Vector) {
	for _, array := range arrays {
		var rows []uint32
		owners, rows = unnest(groups, vector.Values[vector.Span](array))
		columns = append(columns, array.Child(0).Take(rows))
	}
	return owners, columns
}

// unnest returns the rows of all the spans, and for each the entry of groups that its span has.
func unnest(groups []uint32, spans []vector.Span) (owners, rows []uint32) {
	n := 0
	for _, span := range spans {
		n += int(span.Len)
	}
	owners, rows = make([]uint32, 0, n), make([]uint32, 0, n)
	for i, span := range spans {
		for k := range span.Len {
			owners, rows = append(owners, groups[i]), append(rows, span.Start+k)
		}
	}
	return owners, rows
}
