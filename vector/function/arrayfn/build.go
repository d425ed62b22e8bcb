package arrayfn

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/pgtext"
)

const (
	maxDimensions = pgtext.MaxDimensions
	maxElements   = 1 << 25 // That array_fill makes for a batch of rows.
)

var errTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed").
	WithDetail("A function can make %d elements, or %d MB, for a batch of rows.", maxElements, rowwise.MaxBatchSize>>20)

func building() []function.Function {
	appending := seeingNulls(overload(bindConcatenate, anyArray, anyArray, anyElement))
	prepending := seeingNulls(overload(bindConcatenate, anyArray, anyElement, anyArray))
	return []function.Function{
		define("array_of", "ARRAY[...]: an array of the arguments.", variadic(seeingNulls(overload(bindArrayOf, anyArray, anyElement)))),
		define("array_append", "Adds an element at the end.", appending),
		define("array_prepend", "Adds an element at the start.", prepending),
		define("array_cat", "Joins two arrays.", seeingNulls(overload(bindArrayCat, anyArray, someArray, someArray))),
		define("||", "Joins two arrays, or an array and an element.",
			seeingNulls(overload(bindConcatenate, anyArray, anyArray, anyArray)), appending, prepending),
		define("array_fill", "An array of copies of a value, whose one dimension is given as an array. A lower bound must be 1.",
			seeingNulls(overload(using(fill), anyArray, anyElement, function.ArrayOf(vector.Int4))),
			seeingNulls(overload(using(fill), anyArray, anyElement, function.ArrayOf(vector.Int4), function.ArrayOf(vector.Int4)))),
	}
}

func bindArrayOf(call *function.Call) error {
	if depth := depthOf(call.Result); depth > maxDimensions {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", depth, maxDimensions)
	}
	return using(arrayOf)(call)
}

// arrayOf lays the arguments end to end, and then deals their rows out.
func arrayOf(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	pool, rows := vector.NewBuilder(args[0].Type()), make([]uint32, n*len(args))
	for a, arg := range args {
		start, mask := pool.Len(), arg.Mask()
		for i := range n {
			rows[i*len(args)+a] = uint32(start + i&mask)
		}
		pool.AppendVector(arg.Slice(0, arg.Len()))
	}
	elements, spans := pool.Vector().Take(rows), make([]vector.Span, n)
	for i := range spans {
		spans[i] = vector.Span{Start: uint32(i * len(args)), Len: uint32(len(args))}
	}
	for i := 0; i < n && elements.Type().Kind == vector.Array; i++ {
		if !haveOneShape(elements, spans[i]) {
			return nil, sqlerr.New(sqlerr.ArraySubscriptError, "multidimensional arrays must have array expressions with matching dimensions")
		}
		if shapeOf(elements, int(spans[i].Start)) == (shape{}) {
			spans[i].Len = 0
		}
	}
	return vector.OfArrays(spans, elements, nil), nil
}

func haveOneShape(arrays *vector.Vector, span vector.Span) bool {
	for i := uint32(1); i < span.Len; i++ {
		if shapeOf(arrays, int(span.Start+i)) != shapeOf(arrays, int(span.Start)) {
			return false
		}
	}
	return true
}

var errIncompatible = sqlerr.New(sqlerr.ArraySubscriptError, "cannot concatenate incompatible arrays")

func bindArrayCat(call *function.Call) error {
	if err := unifyLeaves(call, 2); err != nil {
		return err
	}
	difference := depthOf(call.Args[0]) - depthOf(call.Args[1])
	if call.Result = call.Args[0]; difference < 0 {
		call.Result = call.Args[1]
	}
	if difference < -1 || difference > 1 {
		return errIncompatible
	}
	return bindConcatenate(call)
}

// bindConcatenate takes arguments of the result's type, or of its elements' type.
func bindConcatenate(call *function.Call) error {
	result, depth := call.Result, depthOf(call.Result)
	call.NewKernel = func() function.Kernel {
		var rows []uint32
		return function.PerRowWithNulls(result, func(row *function.Row, out *vector.Builder) error {
			elements, present := out.Child(0), false
			for _, arg := range row.Args {
				switch argDepth := depthOf(arg.Type()); {
				case argDepth > 0 && arg.IsNull(row.Index):
					continue
				case argDepth == depth:
					rows = appendRange(rows[:0], spanAt(arg, row.Index))
					elements.AppendRows(arg.Child(0), rows)
				case argDepth == 0 || spanAt(arg, row.Index).Len > 0:
					elements.AppendRow(arg, row.Index)
				}
				present = true
			}
			switch {
			case depth > 1 && !elementsMatch(row, depth):
				return errIncompatible
			case elements.Size() > rowwise.MaxBatchSize:
				return errTooLarge
			case present:
				out.EndNested()
			default:
				out.AppendNull()
			}
			return nil
		})
	}
	return nil
}

// elementsMatch reports whether the sub-arrays that the two arguments bring to a result have one shape.
func elementsMatch(row *function.Row, depth int) bool {
	shapes := [2]shape{shapeOf(row.Args[0], row.Index), shapeOf(row.Args[1], row.Index)}
	inner := func(i int) []int32 { return shapes[i][depthOf(row.Args[i].Type())-depth+1:][:depth-1] }
	return shapes[0][0] == 0 || shapes[1][0] == 0 || slices.Equal(inner(0), inner(1))
}

var (
	errNullDimensions = sqlerr.New(sqlerr.NullValueNotAllowed, "dimension array or low bound array cannot be null")
	errNullDimension  = sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
)

func fill(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	spans, total := make([]vector.Span, n), 0
	for i := range spans {
		length, err := fillLength(args[1], i)
		if err == nil && len(args) > 2 {
			err = checkLowerBound(args[1], args[2], i)
		}
		if err != nil {
			return nil, err
		}
		if args[0].Type().Kind == vector.Array && shapeOf(args[0], i) == (shape{}) {
			length = 0
		}
		spans[i] = vector.Span{Start: uint32(total), Len: uint32(length)}
		if total += length; total > maxElements {
			return nil, errTooLarge
		}
	}
	rows := make([]uint32, 0, total)
	for i, span := range spans {
		for range span.Len {
			rows = append(rows, uint32(i))
		}
	}
	return vector.OfArrays(spans, args[0].Flatten(n).Take(rows), nil), nil
}

func checkLowerBound(lengths, bounds *vector.Vector, row int) error {
	switch span := spanAt(bounds, row); {
	case bounds.IsNull(row):
		return errNullDimensions
	case hasNull(bounds.Child(0), span):
		return errNullDimension
	case span.Len != spanAt(lengths, row).Len:
		return sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
	case span.Len > 0 && vector.At[int32](bounds.Child(0), int(span.Start)) != 1:
		return sqlerr.Unsupported("an array with a lower bound other than 1")
	}
	return nil
}

func hasNull(elements *vector.Vector, span vector.Span) bool {
	for i := range span.Len {
		if elements.IsNull(int(span.Start + i)) {
			return true
		}
	}
	return false
}

func fillLength(lengths *vector.Vector, row int) (int, error) {
	switch span := spanAt(lengths, row); {
	case lengths.IsNull(row):
		return 0, errNullDimensions
	case span.Len == 0:
		return 0, nil
	case span.Len > 1:
		return 0, sqlerr.Unsupported("array_fill with several dimensions").
			WithHint("Nest the calls: array_fill(array_fill(x, ARRAY[columns]), ARRAY[rows]).")
	case lengths.Child(0).IsNull(int(span.Start)):
		return 0, errNullDimension
	case vector.At[int32](lengths.Child(0), int(span.Start)) < 0:
		return 0, errTooLarge
	default:
		return int(vector.At[int32](lengths.Child(0), int(span.Start))), nil
	}
}
