package jsonfn

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/jsonb"
)

func expanding(kind vector.Kind) []function.Function {
	key := vector.Field{Name: "key", Type: vector.Text.Type()}
	value, textValue := vector.Field{Name: "value", Type: kind.Type()}, vector.Field{Name: "value", Type: vector.Text.Type()}
	record := func(fields ...vector.Field) vector.Type { return vector.RecordOf(fields) }
	return []function.Function{
		defineSet(kind, "_each", "A row for each key and value of an object.", jsonb.Object, record(key, value)),
		defineSet(kind, "_each_text", "A row for each key and value of an object, as text.", jsonb.Object, record(key, textValue)),
		defineSet(kind, "_object_keys", "A row for each key of an object.", jsonb.Object, vector.Text.Type()),
		defineSet(kind, "_array_elements", "A row for each element of an array.", jsonb.Array, record(value)),
		defineSet(kind, "_array_elements_text", "A row for each element of an array, as text.", jsonb.Array, record(textValue)),
	}
}

// defineSet defines a function that makes a row of each item: its key if it has one, and then,
// if the result has room, its value.
func defineSet(kind vector.Kind, suffix, summary string, container jsonb.Kind, result vector.Type) function.Function {
	name := kind.String() + suffix
	bind := func(call *function.Call) error {
		call.Result = result
		call.NewExpander = func() function.Expander {
			e := &expander{function: name, container: container}
			return rowwise.Expand(result, 1, e.expand)
		}
		return nil
	}
	return function.Function{Name: name, Summary: summary, Class: function.SetReturning, Overloads: []function.Overload{
		{Args: []function.Pattern{function.Is(kind)}, Result: function.Is(result.Kind), Bind: bind},
	}}
}

type expander struct {
	function  string
	container jsonb.Kind
	scratch   []byte
}

func (e *expander) expand(row *function.Row, out *rowwise.Set) error {
	if kind := jsonb.KindOf(row.Bytes(0)); kind != e.container {
		return e.wrongKind(kind)
	}
	for key, value := range jsonb.Items(row.Bytes(0)) {
		parts := [][]byte{key, value}
		if key == nil {
			parts = parts[1:]
		}
		for i, column := range out.Columns {
			if err := e.appendPart(column, parts[i]); err != nil {
				return err
			}
		}
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

func (e *expander) wrongKind(kind jsonb.Kind) error {
	what := "an " + kind.String()
	if kind.IsScalar() {
		what = "a scalar"
	}
	if e.container == jsonb.Array {
		return invalidParameter("cannot extract elements from %s", what)
	}
	return invalidParameter("cannot call %s on %s", e.function, what)
}

func (e *expander) appendPart(column *vector.Builder, part []byte) (err error) {
	switch kind := jsonb.KindOf(part); {
	case column.Type().Kind != vector.Text:
	case kind == jsonb.Null:
		column.AppendNull()
		return nil
	case kind == jsonb.String:
		e.scratch, err = jsonb.AppendUnquoted(e.scratch[:0], part)
		part = e.scratch
	}
	column.AppendBytes(part)
	return err
}
