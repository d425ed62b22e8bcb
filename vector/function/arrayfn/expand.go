package arrayfn

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func expanding() []function.Function {
	return []function.Function{
		define("array_to_string", "Joins the elements with a delimiter. NULLs are left out, or shown as the third argument.",
			rowwise.WithDefaults(seeingNulls(overload(using(join), text, someArray, text, text)), vector.Nulls(vector.Text.Type(), 1).AsConstant())...),
		{
			Name: "unnest", Summary: "A row for each element, in all dimensions.", Class: function.SetReturning,
			Overloads: []function.Overload{overload(bindUnnest, anyElement, anyArray)},
		},
		{
			Name: "generate_subscripts", Summary: "A row for each subscript of a dimension, with true in reverse order.", Class: function.SetReturning,
			Overloads: rowwise.WithDefaults(overload(bindSubscripts, int4, someArray, int4, boolean), vector.Scalar(vector.Bool.Type(), false)),
		},
	}
}

func join(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	leaves := leavesOf(args[0])
	format := pgtext.NewFormatter(leaves, ctx.Zone)
	var rows []uint32
	return rowwise.Append(vector.Text, 2, func(dst []byte, row *function.Row) ([]byte, error) {
		var delimiter []byte
		rows = appendLeaves(rows[:0], args[0], row.Index)
		for _, leaf := range rows {
			switch {
			case len(dst) > rowwise.MaxValueSize:
				return nil, rowwise.ErrTooLarge
			case !leaves.IsNull(int(leaf)):
				dst, delimiter = format(append(dst, delimiter...), int(leaf)), row.Bytes(1)
			case !row.IsNull(2):
				dst, delimiter = append(append(dst, delimiter...), row.Bytes(2)...), row.Bytes(1)
			}
		}
		return dst, nil
	})(ctx, args, n)
}

func bindUnnest(call *function.Call) error {
	_, call.Result = dimensions(call.Args[0])
	call.NewExpander = func() function.Expander { return unnest }
	return nil
}

func unnest(_ *function.Context, args []*vector.Vector, n int, emit func([]uint32, *vector.Batch) error) error {
	var rows, sources []uint32
	for i := range n {
		if !args[0].IsNull(i) {
			for rows = appendLeaves(rows, args[0], i); len(sources) < len(rows); {
				sources = append(sources, uint32(i))
			}
		}
		for len(rows) >= vector.DefaultBatchSize || len(rows) > 0 && i == n-1 {
			size := min(len(rows), vector.DefaultBatchSize)
			batch := &vector.Batch{Columns: asColumns(leavesOf(args[0]).Take(rows[:size])), Rows: size}
			if err := emit(sources[:size:size], batch); err != nil {
				return err
			}
			rows, sources = rows[size:], sources[size:]
		}
	}
	return nil
}

// asColumns makes a column of each field of a record, and one column of anything else.
func asColumns(v *vector.Vector) []*vector.Vector {
	if v.Type().Kind != vector.Record {
		return []*vector.Vector{v}
	}
	columns := make([]*vector.Vector, len(v.Type().Fields))
	for i := range columns {
		columns[i] = v.Child(i).WithValidity(vector.ValidInAll(v.Len(), v, v.Child(i)))
	}
	return columns
}

func bindSubscripts(call *function.Call) error {
	call.NewExpander = func() function.Expander { return rowwise.Expand(vector.Int4.Type(), rowwise.AllArguments, subscripts) }
	return nil
}

func subscripts(row *function.Row, out *rowwise.Set) (err error) {
	length := firstShape(row).length(function.Arg[int32](row, 1))
	first := int32(1)
	if row.Args[0].Type().Alias.CountsFromZero() {
		first = 0
	}
	for i := int32(0); i < length && err == nil; i++ {
		if function.Arg[bool](row, 2) {
			vector.Append(out.Columns[0], first+length-1-i)
		} else {
			vector.Append(out.Columns[0], first+i)
		}
		err = out.EndRow()
	}
	return err
}
