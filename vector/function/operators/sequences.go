package operators

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

func sequences() []function.Function {
	define := func(name, summary string, signatures ...[]vector.Kind) function.Function {
		f := function.Function{Name: name, Category: "Sequences", Summary: summary, Volatility: function.Volatile}
		for _, args := range signatures {
			f.Overloads = append(f.Overloads, function.Stateful(sequenceKernels(name), vector.Int8, args...))
		}
		return f
	}
	return []function.Function{
		define("nextval", "Advances the named sequence, and returns its new value.", []vector.Kind{vector.Text}),
		define("currval", "Returns the value that the connection last got from the named sequence.", []vector.Kind{vector.Text}),
		define("lastval", "Returns the value that the connection last got from any sequence.", nil),
		define("setval", "Sets the named sequence's last value or, if the flag is false, its next.",
			[]vector.Kind{vector.Text, vector.Int8}, []vector.Kind{vector.Text, vector.Int8, vector.Bool}),
	}
}

func sequenceKernels(operation string) func() function.Kernel {
	return func() function.Kernel {
		var name string // Kept between rows, which nearly always name the same sequence.
		return function.PerRow(vector.Int8.Type(), func(row *function.Row, out *vector.Builder) error {
			if row.Sequence == nil {
				return sqlerr.Unsupported("%s in a continuous query or a materialized view", operation)
			}
			if len(row.Args) > 0 && name != string(row.Bytes(0)) {
				name = string(row.Bytes(0))
			}
			var value int64
			if len(row.Args) > 1 {
				value = function.Arg[int64](row, 1)
			}
			value, err := row.Sequence(operation, name, value, len(row.Args) < 3 || function.Arg[bool](row, 2))
			vector.Append(out, value)
			return err
		})
	}
}
