package aggregate

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// maxJoined is the greatest size in bytes of a value made by joining others, as in PostgreSQL.
const maxJoined = 1<<30 - 1

func listFunctions() []function.Function {
	joined := func(kind vector.Kind) function.Overload {
		return overload(kinds(kind, kind), function.Is(kind), listOf(1, joinStrings), orderMatters, holistic)
	}
	return []function.Function{
		define("string_agg", "Joins the values that are not NULL, with a delimiter between them.",
			joined(vector.Text), joined(vector.Bytea)),
		define("array_agg", "Gathers the values, NULLs included, into an array.",
			overload(patterns(function.AnyElement), function.AnyArray, listOf(0, gatherArrays), orderMatters, holistic)),
	}
}

// lister returns a result for each span of the rows, which are in the order in which they came.
type lister func(ctx *function.Context, columns []*vector.Vector, spans []vector.Span) (*vector.Vector, error)

// listOf passes over rows with a NULL among the first strict arguments.
func listOf(strict int, list lister) maker {
	return func(call *function.Call, options function.AccumulatorOptions) function.Accumulator {
		return &collector{bag: bagOfRows(call.Args, options.Retracts), strict: strict,
			finish: func(columns []*vector.Vector, spans []vector.Span) (*vector.Vector, error) {
				return list(options.Context, columns, spans)
			}}
	}
}

// eachText returns what write makes of each span of rows, or NULL for an empty one.
func eachText(t vector.Type, spans []vector.Span, write spanWriter) (*vector.Vector, error) {
	out := vector.NewBuilder(t)
	var text []byte
	for _, span := range spans {
		if span.Len == 0 {
			out.AppendNull()
			continue
		}
		var err error
		if text, err = write(text[:0], int(span.Start), int(span.Start+span.Len)); err != nil {
			return nil, err
		}
		if len(text) > maxJoined {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the result of an aggregate is larger than 1 GB")
		}
		out.AppendBytes(text)
	}
	return out.Vector(), nil
}

func joinStrings(_ *function.Context, columns []*vector.Vector, spans []vector.Span) (*vector.Vector, error) {
	values, delimiters := columns[0], columns[1]
	return eachText(values.Type(), spans, func(dst []byte, from, to int) ([]byte, error) {
		for row := from; row < to && len(dst) <= maxJoined; row++ {
			if row > from && !delimiters.IsNull(row) {
				dst = append(dst, delimiters.Bytes(row)...)
			}
			dst = append(dst, values.Bytes(row)...)
		}
		return dst, nil
	})
}

func gatherArrays(_ *function.Context, columns []*vector.Vector, spans []vector.Span) (*vector.Vector, error) {
	if columns[0].Type().Kind == vector.Array {
		if err := checkRectangular(columns[0], spans); err != nil {
			return nil, err
		}
	}
	return vector.OfArrays(spans, columns[0], nonEmpty(spans)), nil
}

// nonEmpty returns the validity of results that are NULL for a group without rows.
func nonEmpty(spans []vector.Span) (valid vector.Bitmap) {
	for i, span := range spans {
		if span.Len == 0 {
			if valid == nil {
				valid = vector.AllValid(len(spans))
			}
			valid.SetNull(i)
		}
	}
	return valid
}

// checkRectangular refuses arrays that cannot be the rows of an array with one more dimension.
func checkRectangular(arrays *vector.Vector, spans []vector.Span) error {
	var first, shape []uint32
	for _, span := range spans {
		for row := span.Start; row < span.Start+span.Len; row++ {
			if arrays.IsNull(int(row)) {
				return sqlerr.New(sqlerr.NullValueNotAllowed, "cannot accumulate null arrays")
			}
			switch shape = appendShape(shape[:0], arrays, row); {
			case row == span.Start && shape[0] == 0:
				return sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate empty arrays")
			case row == span.Start:
				first = append(first[:0], shape...)
			case !slices.Equal(shape, first):
				return sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate arrays of different dimensionality")
			}
		}
	}
	return nil
}

// appendShape appends the length of each dimension of an array.
func appendShape(shape []uint32, v *vector.Vector, row uint32) []uint32 {
	for v.Type().Kind == vector.Array {
		span := vector.At[vector.Span](v, int(row))
		if shape = append(shape, span.Len); span.Len == 0 {
			break
		}
		v, row = v.Child(0), span.Start
	}
	return shape
}
