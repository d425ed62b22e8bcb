package arrayfn

import (
	"fmt"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

func measuring() []function.Function {
	length := func(row *function.Row) int32 { return firstShape(row).length(function.Arg[int32](row, 1)) }
	lowerBound := func(row *function.Row) int32 { return min(length(row), 1) }
	return []function.Function{
		define("cardinality", "The number of elements, in all dimensions.",
			overload(using(rowwise.Compute(vector.Int4, cardinality)), int4, someArray)),
		define("array_length", "The length of a dimension, or NULL for an empty array.", overload(nullIfZero(length), int4, someArray, int4)),
		define("array_upper", "The last subscript of a dimension.", overload(nullIfZero(length), int4, someArray, int4)),
		define("array_lower", "The first subscript of a dimension, which is 1.", overload(nullIfZero(lowerBound), int4, someArray, int4)),
		define("array_ndims", "The number of dimensions.", overload(nullIfZero(dimensionCount), int4, someArray)),
		define("array_dims", "The bounds of the dimensions, as text.", overload(using(rowwise.Append(vector.Text, 1, bounds)), text, someArray)),
	}
}

func firstShape(row *function.Row) shape { return shapeOf(row.Args[0], row.Index) }

func nullIfZero(measure func(row *function.Row) int32) binder {
	return using(function.PerRow(vector.Int4.Type(), func(row *function.Row, out *vector.Builder) error {
		if value := measure(row); value == 0 {
			out.AppendNull()
		} else {
			vector.Append(out, value)
		}
		return nil
	}))
}

func cardinality(row *function.Row) (int32, error) {
	s := firstShape(row)
	count := s[0]
	for _, length := range s[1:] {
		count *= max(length, 1)
	}
	return count, nil
}

func dimensionCount(row *function.Row) int32 {
	s := firstShape(row)
	return int32(len(s.lengths()))
}

func bounds(dst []byte, row *function.Row) ([]byte, error) {
	s := firstShape(row)
	if s[0] == 0 {
		return nil, nil
	}
	for _, length := range s.lengths() {
		dst = fmt.Appendf(dst, "[1:%d]", length)
	}
	return dst, nil
}
