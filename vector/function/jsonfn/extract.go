package jsonfn

import (
	"bytes"
	"strconv"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// finder returns a part of the row's first argument, or nil if that has no such part.
type finder func(row *function.Row) []byte

func extractingOperators() []function.Function {
	var step, stepText, path, pathText []function.Overload
	for _, doc := range []function.Pattern{isJSON, isJSONB} {
		step = append(step, appending(asJSON(byKey), doc, doc, text), appending(asJSON(byIndex), doc, doc, int4))
		stepText = append(stepText, appending(asText(byKey), text, doc, text), appending(asText(byIndex), text, doc, int4))
		path = append(path, appending(asJSON(byPath), doc, doc, textArray))
		pathText = append(pathText, appending(asText(byPath), text, doc, textArray))
	}
	return []function.Function{
		define("->", "An object's field, or an array's element, counted from 0 or back from -1.", step...),
		define("->>", "As ->, as text.", stepText...),
		define("#>", "The part at a path of keys and indexes.", path...),
		define("#>>", "As #>, as text.", pathText...),
	}
}

func extracting(kind vector.Kind) []function.Function {
	name, doc := kind.String(), function.Is(kind)
	path, pathText := appending(asJSON(byArguments), doc, doc, text), appending(asText(byArguments), text, doc, text)
	path.Variadic, pathText.Variadic = true, true
	return []function.Function{
		define(name+"_extract_path", "The part at a path of keys and indexes.", path),
		define(name+"_extract_path_text", "The part at a path of keys and indexes, as text.", pathText),
		define(name+"_typeof", "One of object, array, string, number, boolean and null.", appending(typeOf, text, doc)),
		define(name+"_array_length", "The number of an array's elements.", overload(rowwise.Compute(vector.Int4, arrayLength), int4, doc)),
	}
}

func asJSON(find finder) rowwise.Appender {
	return func(dst []byte, row *function.Row) ([]byte, error) {
		if value := find(row); value != nil {
			return append(dst, value...), nil
		}
		return nil, nil
	}
}

func asText(find finder) rowwise.Appender {
	return func(dst []byte, row *function.Row) ([]byte, error) { return appendText(dst, find(row)) }
}

// appendText appends a string without its quotes, and any other value as it is. For null it returns nil.
func appendText(dst, value []byte) ([]byte, error) {
	switch jsonb.KindOf(value) {
	case jsonb.Null:
		return nil, nil
	case jsonb.String:
		return jsonb.AppendUnquoted(dst, value)
	}
	return append(dst, value...), nil
}

func isBinary(row *function.Row) bool { return row.Args[0].Type().Kind == vector.JSONB }

func field(row *function.Row, object, key []byte) []byte {
	if isBinary(row) {
		return jsonb.UniqueField(object, key)
	}
	return jsonb.Field(object, key)
}

func byKey(row *function.Row) []byte { return field(row, row.Bytes(0), row.Bytes(1)) }

func byIndex(row *function.Row) []byte {
	value, index := row.Bytes(0), int(function.Arg[int32](row, 1))
	// To this operator, PostgreSQL's jsonb scalars look like arrays of one element.
	if (index == 0 || index == -1) && isBinary(row) && jsonb.KindOf(value).IsScalar() {
		return value
	}
	return jsonb.Element(value, index)
}

func byPath(row *function.Row) []byte {
	value, path := jsonb.Trim(row.Bytes(0)), listArg(row, 1)
	for i := range path.len() {
		value = descend(row, value, path.at(i))
	}
	return value
}

func byArguments(row *function.Row) []byte {
	value := row.Bytes(0)
	for arg := 1; arg < len(row.Args); arg++ {
		value = descend(row, value, row.Bytes(arg))
	}
	return value
}

// descend takes one step of a path, which is a key or an index according to what it meets.
func descend(row *function.Row, value, step []byte) []byte {
	if step == nil {
		return nil
	}
	if jsonb.KindOf(value) != jsonb.Array {
		return field(row, value, step)
	}
	if index, ok := parseIndex(step); ok {
		return jsonb.Element(value, index)
	}
	return nil
}

func parseIndex(step []byte) (index int, ok bool) {
	parsed, err := strconv.ParseInt(string(bytes.TrimLeft(step, " \t\r\n")), 10, 32)
	return int(parsed), err == nil
}

func typeOf(dst []byte, row *function.Row) ([]byte, error) {
	return append(dst, jsonb.KindOf(row.Bytes(0)).String()...), nil
}

func arrayLength(row *function.Row) (int32, error) {
	switch jsonb.KindOf(row.Bytes(0)) {
	case jsonb.Array:
		return int32(jsonb.Len(row.Bytes(0))), nil
	case jsonb.Object:
		return 0, invalidParameter("cannot get array length of a non-array")
	}
	return 0, invalidParameter("cannot get array length of a scalar")
}
