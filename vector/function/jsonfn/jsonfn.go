// Package jsonfn has PostgreSQL's functions and operators on json and jsonb.
//
// Both types are held as text, so most functions serve both. One that makes a jsonb writes
// any valid JSON, and has package jsonb put it in order. Results are copies, within the size
// limits of package rowwise.
package jsonfn

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// Short names keep a signature on one line.
var (
	text      = function.Is(vector.Text)
	textArray = function.ArrayOf(vector.Text)
	int4      = function.Is(vector.Int4)
	boolean   = function.Is(vector.Bool)
	isJSON    = function.Is(vector.JSON)
	isJSONB   = function.Is(vector.JSONB)
)

// Functions returns the family.
func Functions() []function.Function {
	functions := slices.Concat(extractingOperators(), containing(), editing(), converting(), querying())
	for _, kind := range []vector.Kind{vector.JSON, vector.JSONB} {
		functions = slices.Concat(functions, extracting(kind), building(kind), expanding(kind), populating(kind), printing(kind))
	}
	for i := range functions {
		functions[i].Category = "JSON"
	}
	return functions
}

func define(name, summary string, overloads ...function.Overload) function.Function {
	return function.Function{Name: name, Summary: summary, Overloads: overloads}
}

func overload(kernel function.Kernel, result function.Pattern, args ...function.Pattern) function.Overload {
	o := function.Signature(kernel, vector.Unknown)
	o.Result, o.Args = result, args
	return o
}

// appending returns the overload of an Appender that is NULL if any argument is.
func appending(compute rowwise.Appender, result function.Pattern, args ...function.Pattern) function.Overload {
	return overload(rowwise.Append(result.Kind(), rowwise.AllArguments, compute), result, args...)
}

// producing adapts an Appender of any valid JSON to the kind of its result.
func producing(kind vector.Kind, compute rowwise.Appender) rowwise.Appender {
	if kind == vector.JSON {
		return compute
	}
	return func(dst []byte, row *function.Row) ([]byte, error) {
		draft, err := compute(dst, row)
		if err != nil || draft == nil {
			return nil, err
		}
		// The jsonb is written after the draft, and then moved over it.
		both, err := jsonb.Normalize(draft, draft)
		return append(both[:0], both[len(draft):]...), err
	}
}

func invalidParameter(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// textList is a one-dimensional text[] value, such as a path.
type textList struct {
	elements *vector.Vector
	span     vector.Span
}

func listArg(row *function.Row, arg int) textList {
	return textList{row.Args[arg].Child(0), function.Arg[vector.Span](row, arg)}
}

func (l textList) len() int { return int(l.span.Len) }

// at returns nil for NULL.
func (l textList) at(i int) []byte {
	if i += int(l.span.Start); !l.elements.IsNull(i) {
		return l.elements.Bytes(i)
	}
	return nil
}

// appendSeparator appends what comes before an item of the array or object that dst has open.
func appendSeparator(dst []byte, separator string) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, separator...)
}

// startItem appends all that comes before a value: any comma, and the quoted key if there is one.
func startItem(dst, key []byte) []byte {
	if dst = appendSeparator(dst, ","); key == nil {
		return dst
	}
	return append(append(dst, key...), ':')
}

func appendItem(dst, key, value []byte) []byte { return append(startItem(dst, key), value...) }

// bracketsOf returns the bytes that open and close an array or an object.
func bracketsOf(kind jsonb.Kind) (opening, closing byte) {
	if kind == jsonb.Object {
		return '{', '}'
	}
	return '[', ']'
}
