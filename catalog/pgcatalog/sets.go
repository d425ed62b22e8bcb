package pgcatalog

import (
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

func keywordsFunction() function.Function {
	text := vector.Text.Type()
	result := vector.RecordOf([]vector.Field{{Name: "word", Type: text}, {Name: "catcode", Type: vector.OneChar.Type()}})
	return setFunction("pg_get_keywords", "Lists the keywords, with `R` for those that are reserved and `U` for the others.", nil,
		func([]vector.Type) vector.Type { return result },
		func(_ *function.Row, out *rowwise.Set) error {
			for _, word := range sql.Keywords() {
				code := "U"
				if sql.QuoteName(word) != word {
					code = "R"
				}
				out.Columns[0].AppendString(word)
				out.Columns[1].AppendString(code)
				if err := out.EndRow(); err != nil {
					return err
				}
			}
			return nil
		})
}

func expandArrayFunction() function.Function {
	return setFunction("_pg_expandarray", "Gives an array's elements `x` with their positions `n`. It is in `information_schema`.", []function.Pattern{function.AnyArray},
		func(args []vector.Type) vector.Type {
			return vector.RecordOf([]vector.Field{{Name: "x", Type: args[0].Element()}, {Name: "n", Type: vector.Int4.Type()}})
		},
		func(r *function.Row, out *rowwise.Set) error {
			span := function.Arg[vector.Span](r, 0)
			for i := range int(span.Len) {
				out.Columns[0].AppendRow(r.Args[0].Child(0), int(span.Start)+i)
				vector.Append(out.Columns[1], int32(i+1))
				if err := out.EndRow(); err != nil {
					return err
				}
			}
			return nil
		})
}

func setFunction(name, summary string, args []function.Pattern, result func([]vector.Type) vector.Type, expand func(*function.Row, *rowwise.Set) error) function.Function {
	bind := func(bound *function.Call) error {
		bound.Result = result(bound.Args)
		bound.NewExpander = func() function.Expander { return rowwise.Expand(bound.Result, len(args), expand) }
		return nil
	}
	return function.Function{
		Name: name, Summary: summary, Category: "Catalog", Class: function.SetReturning,
		Overloads: []function.Overload{{Args: args, Result: function.Is(vector.Record), Bind: bind}},
	}
}
