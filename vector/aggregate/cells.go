package aggregate

import (
	"unsafe"

	"github.com/flowsql/flowsql/vector"
)

// cells is an accumulator with a cell of fixed size for each group. A cell is made of 64-bit
// words and is empty when they are all zero. Rows with a NULL argument are passed over.
type cells[C any] struct {
	cells   []C
	add     adder[C]
	combine func(into, from *C) error
	finish  finisher[C]
}

// adder is the loop that adds rows without NULLs to their groups' cells.
type adder[C any] func(cells []C, groups []uint32, args []*vector.Vector, weights []int8) error

// finisher returns the results of some groups.
type finisher[C any] func(cells []C, groups []uint32) (*vector.Vector, error)

func (c *cells[C]) Grow(n int) { c.cells = vector.Grow(c.cells, n) }

func (c *cells[C]) Add(groups []uint32, args []*vector.Vector, weights []int8) error {
	groups, args, weights = dropNulls(len(args), groups, args, weights)
	return c.add(c.cells, groups, args, weights)
}

func (c *cells[C]) State(groups []uint32) []*vector.Vector { return toWords(c.cells, groups) }

func (c *cells[C]) Merge(groups []uint32, state []*vector.Vector) error {
	from := fromWords[C](state)
	for i, group := range groups {
		if err := c.combine(&c.cells[group], &from[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *cells[C]) Combine(into, from []uint32) error {
	for i, group := range into {
		if err := c.combine(&c.cells[group], &c.cells[from[i]]); err != nil {
			return err
		}
	}
	return nil
}

func (c *cells[C]) Result(groups []uint32) (*vector.Vector, error) { return c.finish(c.cells, groups) }

func (c *cells[C]) Reset(groups []uint32) {
	var empty C
	for _, group := range groups {
		c.cells[group] = empty
	}
}

func (c *cells[C]) Size() int { return sizeOf(c.cells) }

// eachCell makes a finisher of a function that gives one cell's value, or false for NULL.
func eachCell[C any, R vector.Value](t vector.Type, value func(*C) (R, bool, error)) finisher[C] {
	return func(cells []C, groups []uint32) (*vector.Vector, error) {
		return tabulate(t, len(groups), func(i int) (R, bool, error) { return value(&cells[groups[i]]) })
	}
}

// tabulate returns n rows made by a function that gives a value, or false for NULL.
func tabulate[R vector.Value](t vector.Type, n int, row func(i int) (R, bool, error)) (*vector.Vector, error) {
	out := make([]R, n)
	var valid vector.Bitmap
	for i := range out {
		value, ok, err := row(i)
		switch {
		case err != nil:
			return nil, err
		case ok:
			out[i] = value
		case valid == nil:
			valid = vector.AllValid(n)
			fallthrough
		default:
			valid.SetNull(i)
		}
	}
	return vector.Of(t, out, valid), nil
}

// toWords returns the given cells as a bigint column for each of their words.
func toWords[C any](cells []C, rows []uint32) []*vector.Vector {
	words, width := wordsOf(cells)
	columns := make([]*vector.Vector, width)
	for w := range columns {
		column, values := vector.Make[int64](vector.Int8.Type(), len(rows))
		for i, row := range rows {
			values[i] = words[int(row)*width+w]
		}
		columns[w] = column
	}
	return columns
}

// fromWords is the inverse of toWords.
func fromWords[C any](columns []*vector.Vector) []C {
	cells := make([]C, columns[0].Len())
	words, width := wordsOf(cells)
	for w, column := range columns {
		for i, value := range vector.Values[int64](column) {
			words[i*width+w] = value
		}
	}
	return cells
}

func wordsOf[C any](cells []C) (words []int64, width int) {
	var cell C
	width = int(unsafe.Sizeof(cell)) / 8
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells)*width), width
}

func sizeOf[T any](column []T) int {
	var element T
	return cap(column) * int(unsafe.Sizeof(element))
}
