package jsonfn

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/jsonb"
)

func printing(kind vector.Kind) []function.Function {
	doc := function.Is(kind)
	strip := func(dst []byte, row *function.Row) ([]byte, error) {
		return appendStripped(dst, jsonb.Trim(row.Bytes(0)))
	}
	pretty := func(dst []byte, row *function.Row) ([]byte, error) { return appendPretty(dst, row.Bytes(0), 0), nil }
	functions := []function.Function{
		define(kind.String()+"_strip_nulls", "Removes the fields that are null, at any depth.", appending(producing(kind, strip), doc, doc)),
	}
	if kind == vector.JSONB {
		functions = append(functions, define("jsonb_pretty", "The value as indented text.", appending(pretty, text, doc)))
	}
	return functions
}

func appendStripped(dst, value []byte) (_ []byte, err error) {
	kind := jsonb.KindOf(value)
	switch {
	case kind == jsonb.String:
		return jsonb.Normalize(dst, value)
	case kind.IsScalar():
		return append(dst, value...), nil
	}
	dst = append(dst, value[0])
	for items := jsonb.Open(value); err == nil && items.Next(); {
		if items.Key != nil && jsonb.KindOf(items.Value) == jsonb.Null {
			continue
		}
		if dst = startItem(dst, nil); items.Key != nil {
			dst, err = jsonb.Normalize(dst, items.Key)
			dst = append(dst, ':')
		}
		if err == nil {
			dst, err = appendStripped(dst, items.Value)
		}
	}
	return append(dst, value[len(value)-1]), err
}

// appendPretty gives up once dst is too large to be a result.
func appendPretty(dst, value []byte, depth int) []byte {
	if jsonb.KindOf(value).IsScalar() {
		return append(dst, value...)
	}
	dst = append(dst, value[0])
	for items := jsonb.Open(value); len(dst) <= rowwise.MaxValueSize && items.Next(); {
		if dst = appendNewLine(appendSeparator(dst, ","), depth+1); items.Key != nil {
			dst = append(append(dst, items.Key...), ": "...)
		}
		dst = appendPretty(dst, items.Value, depth+1)
	}
	return append(appendNewLine(dst, depth), value[len(value)-1])
}

func appendNewLine(dst []byte, depth int) []byte {
	dst = append(dst, '\n')
	for range depth {
		dst = append(dst, "    "...)
	}
	return dst
}
