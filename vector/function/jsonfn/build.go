package jsonfn

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/jsonb"
)

func converting() []function.Function {
	from := func(kind vector.Kind) []function.Overload {
		return rowwise.WithDefaults(overload(convert(vector.JSON), isJSON, function.Is(kind), boolean), vector.Scalar(vector.Bool.Type(), false))
	}
	return []function.Function{
		define("row_to_json", "A record as an object, with true one field on each line.", from(vector.Record)...),
		define("array_to_json", "An array as a JSON array, with true one element on each line.", from(vector.Array)...),
	}
}

func building(kind vector.Kind) []function.Function {
	name, result := kind.String(), function.Is(kind)
	return []function.Function{
		define("to_"+name, "Any value as JSON: a record becomes an object, and an array an array.", overload(convert(kind), result, function.Any)),
		define(name+"_build_array", "An array of the arguments.", ofAnyArguments(kind, buildArray)...),
		define(name+"_build_object", "An object of the arguments, which are keys and values in turn.", ofAnyArguments(kind, buildObject)...),
		define(name+"_object", "An object of strings, from an array of keys and values in turn, or an array of each.",
			objectOfPairs(kind), appending(producing(kind, objectOfLists), result, textArray, textArray)),
	}
}

func convert(kind vector.Kind) function.Kernel {
	return func(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		plain, pretty := newValueEncoder(args[0], ctx.Zone, ","), newValueEncoder(args[0], ctx.Zone, ",\n ")
		return rowwise.Append(kind, rowwise.AllArguments, producing(kind, func(dst []byte, row *function.Row) ([]byte, error) {
			if len(args) > 1 && function.Arg[bool](row, 1) {
				return pretty(dst, row.Index), nil
			}
			return plain(dst, row.Index), nil
		}))(ctx, args, n)
	}
}

// ofAnyArguments returns the overloads of a function of any number of arguments, each with its encoder.
func ofAnyArguments(kind vector.Kind, build func(vector.Kind, []encoder) rowwise.Appender) []function.Overload {
	none := overload(func(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		encoders := make([]encoder, len(args))
		for i, arg := range args {
			encoders[i] = NewEncoder(arg, ctx.Zone)
		}
		return rowwise.Append(kind, 0, producing(kind, build(kind, encoders)))(ctx, args, n)
	}, function.Is(kind))
	some := none
	some.Args, some.Variadic, some.SeesNulls = []function.Pattern{function.Any}, true, true
	return []function.Overload{none, some}
}

func buildArray(_ vector.Kind, encoders []encoder) rowwise.Appender {
	return func(dst []byte, row *function.Row) ([]byte, error) {
		dst = append(dst, '[')
		for _, encode := range encoders {
			dst = encode(appendSeparator(dst, ", "), row.Index)
		}
		return append(dst, ']'), nil
	}
}

var errNullKey = sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")

func buildObject(kind vector.Kind, encoders []encoder) rowwise.Appender {
	return func(dst []byte, row *function.Row) ([]byte, error) {
		if len(encoders)%2 != 0 {
			return nil, invalidParameter("argument list must have even number of elements").
				WithHint("The arguments of %s_build_object() must consist of alternating keys and values.", kind)
		}
		dst = append(dst, '{')
		for i := 0; i < len(encoders); i += 2 {
			if row.IsNull(i) {
				return nil, invalidParameter("argument %d: key must not be null", i+1)
			}
			if err := CheckKeyType(row.Args[i].Type()); err != nil {
				return nil, err
			}
			dst = AppendKey(appendSeparator(dst, ", "), encoders[i], row.Index)
			dst = encoders[i+1](append(dst, " : "...), row.Index)
		}
		return append(dst, '}'), nil
	}
}

// CheckKeyType refuses a type whose values cannot be the keys of an object.
func CheckKeyType(t vector.Type) error {
	if t.Kind >= vector.JSON {
		return invalidParameter("key value must be scalar, not array, composite, or json")
	}
	return nil
}

// AppendKey appends what an encoder makes of a row, in quotes even if that is a number or a boolean.
func AppendKey(dst []byte, encode func(dst []byte, row int) []byte, row int) []byte {
	start := len(dst)
	if dst = encode(dst, row); dst[start] != '"' {
		return append(slices.Insert(dst, start, '"'), '"')
	}
	return dst
}

// appendStringMember appends a member of an object of strings. It takes nil for NULL.
func appendStringMember(dst, key, value []byte) ([]byte, error) {
	if key == nil {
		return nil, errNullKey
	}
	if dst = append(jsonb.AppendString(appendSeparator(dst, ", "), key), " : "...); value == nil {
		return append(dst, "null"...), nil
	}
	return jsonb.AppendString(dst, value), nil
}

func objectOfLists(dst []byte, row *function.Row) (_ []byte, err error) {
	keys, values := listArg(row, 0), listArg(row, 1)
	if keys.len() != values.len() {
		return nil, sqlerr.New(sqlerr.ArraySubscriptError, "mismatched array dimensions")
	}
	dst = append(dst, '{')
	for i := 0; i < keys.len() && err == nil; i++ {
		dst, err = appendStringMember(dst, keys.at(i), values.at(i))
	}
	return append(dst, '}'), err
}

// objectOfPairs takes a text[] of one dimension, or of two with a pair in each row.
func objectOfPairs(kind vector.Kind) function.Overload {
	o := appending(producing(kind, func(dst []byte, row *function.Row) ([]byte, error) {
		dst, err := appendPairs(append(dst, '{'), row.Args[0], row.Index, false)
		return append(dst, '}'), err
	}), function.Is(kind), function.Is(vector.Array))
	bind := o.Bind
	o.Bind = func(call *function.Call) error {
		flat := vector.ArrayOf(vector.Text.Type())
		for _, t := range []vector.Type{flat, vector.ArrayOf(flat)} {
			if function.Coercion(call.Args[0], t) == function.Implicit {
				call.Args[0] = t
				return bind(call)
			}
		}
		return function.Undefined(call.Function.Name, call.Given)
	}
	return o
}

func appendPairs(dst []byte, v *vector.Vector, row int, inner bool) (_ []byte, err error) {
	list := textList{v.Child(0), vector.At[vector.Span](v, row)}
	switch {
	case list.elements.Type().Kind == vector.Array:
		for i := 0; i < list.len() && err == nil; i++ {
			dst, err = appendPairs(dst, list.elements, int(list.span.Start)+i, true)
		}
		return dst, err
	case inner && list.len() != 2:
		err = sqlerr.New(sqlerr.ArraySubscriptError, "array must have two columns")
	case list.len()%2 != 0:
		err = sqlerr.New(sqlerr.ArraySubscriptError, "array must have even number of elements")
	}
	for i := 0; i < list.len() && err == nil; i += 2 {
		dst, err = appendStringMember(dst, list.at(i), list.at(i+1))
	}
	return dst, err
}
