package jsonfn

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/jsonfn/jsonpath"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// querying has the functions of a document, a SQL/JSON path, its variables, and whether to pass over mismatches.
func querying() []function.Function {
	noVariables := vector.OfStrings(vector.JSONB.Type(), "{}").AsConstant()
	flag := func(silent bool) *vector.Vector { return vector.Scalar(vector.Bool.Type(), silent) }
	all := func(o function.Overload) []function.Overload {
		return rowwise.WithDefaults(o, noVariables, flag(false))
	}
	operator := func(o function.Overload) function.Overload {
		return rowwise.WithDefaults(o, noVariables, flag(true))[0]
	}
	exists, match := pathOverload(vector.Bool, (*pathRunner).exists), pathOverload(vector.Bool, (*pathRunner).match)
	each := exists
	each.Result, each.Bind = isJSONB, func(call *function.Call) error {
		call.NewExpander = func() function.Expander {
			return rowwise.Expand(call.Result, rowwise.AllArguments, new(pathRunner).each)
		}
		return nil
	}
	return []function.Function{
		{
			Name: "jsonb_path_query", Class: function.SetReturning, Overloads: all(each),
			Summary: "The items at a SQL/JSON path, which is given as text, and lacks the methods datetime and keyvalue. " +
				"An object may supply variables, and true silences errors in the document's structure.",
		},
		define("jsonb_path_query_array", "As jsonb_path_query, as one array.", all(pathOverload(vector.JSONB, (*pathRunner).array))...),
		define("jsonb_path_query_first", "The first item of jsonb_path_query.", all(pathOverload(vector.JSONB, (*pathRunner).first))...),
		define("jsonb_path_exists", "Whether jsonb_path_query has any item.", all(exists)...),
		define("jsonb_path_match", "The result of a SQL/JSON path that is a condition.", all(match)...),
		define("@?", "A silent jsonb_path_exists.", operator(exists)),
		define("@@", "A silent jsonb_path_match.", operator(match)),
	}
}

func pathOverload(result vector.Kind, compute func(*pathRunner, *function.Row, *vector.Builder) error) function.Overload {
	return function.Stateful(func() function.Kernel {
		r := new(pathRunner)
		return function.PerRow(result.Type(), func(row *function.Row, out *vector.Builder) error { return compute(r, row, out) })
	}, result, vector.JSONB, vector.Text, vector.JSONB, vector.Bool)
}

// pathRunner keeps the path of the last row, which is mostly that of the next.
type pathRunner struct {
	text    string
	path    *jsonpath.Path
	scratch []byte
}

func (r *pathRunner) compile(row *function.Row) (err error) {
	if r.path == nil || r.text != string(row.Bytes(1)) {
		r.text = string(row.Bytes(1))
		r.path, err = jsonpath.Compile(r.text)
	}
	return err
}

func isSilent(row *function.Row) bool { return function.Arg[bool](row, 3) }

func (r *pathRunner) query(row *function.Row) ([][]byte, error) {
	if err := r.compile(row); err != nil {
		return nil, err
	}
	items, err := r.path.Query(row.Bytes(0), row.Bytes(2))
	if err != nil && (!isSilent(row) || !jsonpath.IsMismatch(err)) {
		return nil, err
	}
	return items, nil
}

func (r *pathRunner) each(row *function.Row, out *rowwise.Set) error {
	items, err := r.query(row)
	for i := 0; i < len(items) && err == nil; i++ {
		out.Columns[0].AppendBytes(items[i])
		err = out.EndRow()
	}
	return err
}

func (r *pathRunner) first(row *function.Row, out *vector.Builder) error {
	items, err := r.query(row)
	if len(items) == 0 {
		out.AppendNull()
	} else {
		out.AppendBytes(items[0])
	}
	return err
}

func (r *pathRunner) array(row *function.Row, out *vector.Builder) error {
	items, err := r.query(row)
	r.scratch = append(r.scratch[:0], '[')
	for _, item := range items {
		if r.scratch = append(appendSeparator(r.scratch, ", "), item...); len(r.scratch) > rowwise.MaxValueSize {
			return rowwise.ErrTooLarge
		}
	}
	out.AppendBytes(append(r.scratch, ']'))
	return err
}

func (r *pathRunner) exists(row *function.Row, out *vector.Builder) error {
	if err := r.compile(row); err != nil {
		return err
	}
	found, err := r.path.Exists(row.Bytes(0), row.Bytes(2))
	if err != nil && isSilent(row) && jsonpath.IsMismatch(err) {
		out.AppendNull()
		return nil
	}
	vector.Append(out, found)
	return err
}

func (r *pathRunner) match(row *function.Row, out *vector.Builder) error {
	if err := r.compile(row); err != nil {
		return err
	}
	result, err := r.path.Match(row.Bytes(0), row.Bytes(2), isSilent(row))
	if err != nil || jsonb.KindOf(result) == jsonb.Null {
		out.AppendNull()
	} else {
		vector.Append(out, string(result) == "true")
	}
	return err
}
