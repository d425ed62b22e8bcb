package arrayfn

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

func searching() []function.Function {
	const anything = function.Any
	return []function.Function{
		define("@>", "Whether the first array has every element of the second.", overload(membership(0, 1, true), boolean, someArray, someArray)),
		define("<@", "Whether every element of the first array is in the second.", overload(membership(1, 0, true), boolean, someArray, someArray)),
		define("&&", "Whether two arrays have an element in common.", overload(membership(0, 1, false), boolean, someArray, someArray)),
		define("array_position", "The subscript of the first element equal to a value, from a subscript on.",
			rowwise.WithDefaults(seeingNulls(overload(search(2, 1, position), int4, someArray, anything, int4)),
				vector.Scalar(vector.Int4.Type(), int32(1)))...),
		define("array_positions", "The subscripts of the elements equal to a value.",
			seeingNulls(overload(search(2, 1, positions), function.ArrayOf(vector.Int4), someArray, anything))),
		define("array_remove", "Removes the elements equal to a value.",
			seeingNulls(overload(search(2, 1, remove), anyArray, someArray, anything))),
		define("array_replace", "Replaces the elements equal to the second argument with the third.",
			seeingNulls(overload(search(3, maxDimensions, replace), anyArray, someArray, anything, anything))),
	}
}

// compareLeaves prepares the first count arguments for comparing their leaves.
func compareLeaves(call *function.Call, count int) error {
	if err := unifyLeaves(call, count); err != nil {
		return err
	}
	if _, leaf := dimensions(call.Args[0]); !leaf.IsOrdered() {
		return sqlerr.New(sqlerr.UndefinedFunction, "could not identify an equality operator for type %s", leaf.Name())
	}
	return nil
}

// membership tests whether all, or any, of one argument's leaves are among another's. A NULL never is.
func membership(haystackArg, needlesArg int, all bool) binder {
	kernel := func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		needles := leavesOf(args[needlesArg])
		compare := vector.Compare(leavesOf(args[haystackArg]), needles, vector.Order{})
		out, valid := make([]bool, n), vector.ValidInAll(n, args...)
		var haystack, sought []uint32
		decides := func(needle uint32) bool {
			equal := func(row uint32) bool { return compare(int(row), int(needle)) == 0 }
			return all != (!needles.IsNull(int(needle)) && slices.ContainsFunc(haystack, equal))
		}
		for i := range out {
			if valid.IsValid(i) {
				haystack, sought = appendLeaves(haystack[:0], args[haystackArg], i), appendLeaves(sought[:0], args[needlesArg], i)
				out[i] = all != slices.ContainsFunc(sought, decides)
			}
		}
		return vector.Of(vector.Bool.Type(), out, valid), nil
	}
	return func(call *function.Call) error {
		call.NewKernel = func() function.Kernel { return kernel }
		return compareLeaves(call, 2)
	}
}

// seeker is a row whose first argument, an array, is searched for its second. NULL equals NULL.
type seeker struct {
	function.Row
	compare vector.Comparer
	rows    []uint32 // Scratch space.
}

func (s *seeker) finds(leaf uint32) bool { return s.compare(int(leaf), s.Index&s.Args[1].Mask()) == 0 }

func (s *seeker) span() vector.Span { return spanAt(s.Args[0], s.Index) }

// search returns the binder of a function whose first arguments are an array and values like its leaves.
func search(likeArgs, mostDimensions int, compute func(s *seeker, out *vector.Builder) error) binder {
	return func(call *function.Call) error {
		if slices.ContainsFunc(call.Args[1:], func(t vector.Type) bool { return t.Kind == vector.Array }) {
			return function.Undefined(call.Function.Name, call.Given)
		}
		if depthOf(call.Args[0]) > mostDimensions {
			return sqlerr.Unsupported("%s on a multidimensional array", call.Function.Name)
		}
		if err := compareLeaves(call, likeArgs); err != nil {
			return err
		}
		if call.Overload.Result == anyArray {
			call.Result = call.Args[0]
		}
		return using(searchKernel(call.Result, compute))(call)
	}
}

func searchKernel(result vector.Type, compute func(*seeker, *vector.Builder) error) function.Kernel {
	return func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		s := &seeker{Row: function.Row{Args: args}, compare: vector.Compare(leavesOf(args[0]), args[1], vector.Order{})}
		out := vector.NewBuilder(result)
		for s.Index = range n {
			if s.IsNull(0) {
				out.AppendNull()
			} else if err := compute(s, out); err != nil {
				return nil, err
			}
		}
		return out.Vector(), nil
	}
}

func position(s *seeker, out *vector.Builder) error {
	span := s.span()
	if s.IsNull(2) && span.Len > 0 {
		return sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
	}
	for i := uint32(max(function.Arg[int32](&s.Row, 2), 1) - 1); i < span.Len; i++ {
		if s.finds(span.Start + i) {
			vector.Append(out, int32(i+1))
			return nil
		}
	}
	out.AppendNull()
	return nil
}

func positions(s *seeker, out *vector.Builder) error {
	span := s.span()
	for i := range span.Len {
		if s.finds(span.Start + i) {
			vector.Append(out.Child(0), int32(i+1))
		}
	}
	out.EndNested()
	return nil
}

func remove(s *seeker, out *vector.Builder) error {
	s.rows = slices.DeleteFunc(appendRange(s.rows[:0], s.span()), s.finds)
	out.Child(0).AppendRows(s.Args[0].Child(0), s.rows)
	out.EndNested()
	return nil
}

func replace(s *seeker, out *vector.Builder) error { return s.appendReplaced(out, s.Args[0], s.Index) }

func (s *seeker) appendReplaced(out *vector.Builder, v *vector.Vector, row int) error {
	switch {
	case v.Type().Kind == vector.Array:
		span := spanAt(v, row)
		for i := range span.Len {
			if err := s.appendReplaced(out.Child(0), v.Child(0), int(span.Start+i)); err != nil {
				return err
			}
		}
		out.EndNested()
	case out.Size() > rowwise.MaxBatchSize:
		return errTooLarge
	case s.finds(uint32(row)):
		out.AppendRow(s.Args[2], s.Index)
	default:
		out.AppendRow(v, row)
	}
	return nil
}
