package analytic

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

const (
	integer = function.Pattern(vector.Int4)
	bigint  = function.Pattern(vector.Int8)
	float   = function.Pattern(vector.Float8)
	element = function.AnyElement
)

type definition struct {
	name, summary string
	result        function.Pattern
	args          []function.Pattern
	optional      int // Arguments at the end that may be left out.
	compute       func(*window) (*vector.Vector, error)
}

var definitions = []definition{
	{"row_number", "Numbers the rows of each partition from 1.", bigint, nil, 0, rowNumber},
	{"rank", "Returns the row number of the first of the row's peers.", bigint, nil, 0,
		ranking(vector.Int8, func(peers []uint32, i int) int64 { return int64(peers[i]-peers[0]) + 1 })},
	{"dense_rank", "Numbers the groups of peers in each partition from 1.", bigint, nil, 0,
		ranking(vector.Int8, func(_ []uint32, i int) int64 { return int64(i) + 1 })},
	{"percent_rank", "Returns the share of the partition's other rows that come before the row's peers.", float, nil, 0,
		ranking(vector.Float8, func(peers []uint32, i int) float64 {
			return float64(peers[i]-peers[0]) / float64(max(peers[len(peers)-1]-peers[0]-1, 1))
		})},
	{"cume_dist", "Returns the share of the partition's rows up to the last of the row's peers.", float, nil, 0,
		ranking(vector.Float8, func(peers []uint32, i int) float64 {
			return float64(peers[i+1]-peers[0]) / float64(peers[len(peers)-1]-peers[0])
		})},
	{"ntile", "Divides each partition into that many buckets of nearly equal size, numbered from 1.",
		integer, []function.Pattern{integer}, 0, ntile},
	{"lag", "Returns the value an offset before the row in its partition, or else a default.",
		element, []function.Pattern{element, integer, element}, 2, neighbor(-1)},
	{"lead", "Returns the value an offset after the row in its partition, or else a default.",
		element, []function.Pattern{element, integer, element}, 2, neighbor(1)},
	{"first_value", "Returns the value in the first row of the frame.", element, []function.Pattern{element}, 0, nthValue},
	{"last_value", "Returns the value in the last row of the frame.", element, []function.Pattern{element}, 0, lastValue},
	{"nth_value", "Returns the value in the n-th row of the frame, counted from 1.",
		element, []function.Pattern{element, integer}, 0, nthValue},
}

// Functions returns the functions that can be called only with OVER.
func Functions() []function.Function {
	var functions []function.Function
	for _, d := range definitions {
		f := function.Function{Name: d.name, Category: "Window functions", Summary: d.summary, Class: function.Analytic}
		for n := len(d.args) - d.optional; n <= len(d.args); n++ {
			f.Overloads = append(f.Overloads, function.Overload{
				Args: d.args[:n], Result: d.result, SeesNulls: true,
				Bind: func(*function.Call) error { return nil }, // Evaluate needs only the name.
			})
		}
		functions = append(functions, f)
	}
	return functions
}

func rowNumber(w *window) (*vector.Vector, error) {
	out, numbers := vector.Make[int64](vector.Int8.Type(), w.n)
	for from, to := range runs(w.partitions) {
		for row := from; row < to; row++ {
			numbers[row] = int64(row-from) + 1
		}
	}
	return out, nil
}

// ranking gives all of the i-th peers of a partition one value.
func ranking[T int64 | float64](kind vector.Kind, value func(peers []uint32, i int) T) func(*window) (*vector.Vector, error) {
	return func(w *window) (*vector.Vector, error) {
		out, values := vector.Make[T](kind.Type(), w.n)
		for peers := range w.peersByPartition() {
			for i := range len(peers) - 1 {
				fill(values[peers[i]:peers[i+1]], value(peers, i))
			}
		}
		return out, nil
	}
}

// ntile reads its argument in the first row of each partition. The larger buckets come first.
func ntile(w *window) (*vector.Vector, error) {
	tiles, valid := make([]int32, w.n), vector.AllValid(w.n)
	for from, to := range runs(w.partitions) {
		buckets := int(vector.At[int32](w.args[0], from))
		if w.args[0].IsNull(from) {
			for row := from; row < to; row++ {
				valid.SetNull(row)
			}
			continue
		}
		if buckets <= 0 {
			return nil, sqlerr.New(sqlerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
		}
		for row, tile := from, 0; row < to; tile++ {
			size := (to - from + buckets - 1 - tile) / buckets
			fill(tiles[row:row+size], int32(tile+1))
			row += size
		}
	}
	if w.args[0].Validity() == nil {
		valid = nil
	}
	return vector.Of(vector.Int4.Type(), tiles, valid), nil
}

// distances returns the second argument, which is 1 if it was left out. Row i is at i & mask.
func (w *window) distances() (values []int32, mask int, valid vector.Bitmap) {
	if len(w.args) < 2 {
		return []int32{1}, 0, nil
	}
	return vector.Values[int32](w.args[1]), -1, w.args[1].Validity()
}

// neighbor is lag or lead. The defaults are put after the values, so that one gather serves both.
func neighbor(direction int) func(*window) (*vector.Vector, error) {
	return func(w *window) (*vector.Vector, error) {
		values, hasDefault := w.args[0], len(w.args) == 3
		if hasDefault {
			both := vector.NewBuilder(values.Type())
			both.AppendVector(values)
			both.AppendVector(w.args[2])
			values = both.Vector()
		}
		offsets, mask, valid := w.distances()
		sources := make([]uint32, w.n)
		for from, to := range runs(w.partitions) {
			for row := from; row < to; row++ {
				source := row + direction*int(offsets[row&mask])
				switch inside := source >= from && source < to; {
				case !valid.IsValid(row), !inside && !hasDefault:
					sources[row] = vector.NoRow
				case inside:
					sources[row] = uint32(source)
				default:
					sources[row] = uint32(w.n + row)
				}
			}
		}
		return values.TakeOrNull(sources), nil
	}
}

func nthValue(w *window) (*vector.Vector, error) {
	positions, mask, valid := w.distances()
	frames, sources := w.frames(), make([]uint32, w.n)
	fill(sources, vector.NoRow)
	for row := range sources {
		if !valid.IsValid(row) {
			continue
		}
		if positions[row&mask] <= 0 {
			return nil, sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
		}
		skip := uint32(positions[row&mask] - 1)
		for _, s := range frames {
			size := s.ends[row] - s.starts[row]
			if skip < size {
				sources[row] = s.starts[row] + skip
				break
			}
			skip -= size
		}
	}
	return w.args[0].TakeOrNull(sources), nil
}

func lastValue(w *window) (*vector.Vector, error) {
	sources := slices.Repeat([]uint32{vector.NoRow}, w.n)
	for _, s := range w.frames() {
		for row, end := range s.ends {
			if end > s.starts[row] {
				sources[row] = end - 1
			}
		}
	}
	return w.args[0].TakeOrNull(sources), nil
}
