package aggregate

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/jsonfn"
	"github.com/flowsql/flowsql/vector/jsonb"
)

func jsonFunctions() (functions []function.Function) {
	for _, kind := range []vector.Kind{vector.JSON, vector.JSONB} {
		functions = append(functions,
			define(kind.String()+"_agg", "Gathers the values, NULLs included, into a JSON array.",
				overload(patterns(function.Any), function.Is(kind), listOf(0, gatherJSON(kind, jsonArrays)), orderMatters, holistic)),
			define(kind.String()+"_object_agg", "Gathers keys and values into a JSON object.",
				overload(patterns(function.Any, function.Any), function.Is(kind), listOf(0, gatherJSON(kind, jsonObjects)), orderMatters, holistic)))
	}
	return functions
}

// spanWriter appends the text that rows [from, to) make.
type spanWriter = func(dst []byte, from, to int) ([]byte, error)

func gatherJSON(kind vector.Kind, newWriter func(*function.Context, []*vector.Vector) spanWriter) lister {
	return func(ctx *function.Context, columns []*vector.Vector, spans []vector.Span) (*vector.Vector, error) {
		write := newWriter(ctx, columns)
		if kind == vector.JSON {
			return eachText(kind.Type(), spans, write)
		}
		var draft []byte
		return eachText(kind.Type(), spans, func(dst []byte, from, to int) (_ []byte, err error) {
			if draft, err = write(draft[:0], from, to); err != nil || len(draft) > maxJoined {
				return draft, err
			}
			return jsonb.Normalize(dst, draft)
		})
	}
}

// jsonArrays and jsonObjects put white space where PostgreSQL does.
func jsonArrays(ctx *function.Context, columns []*vector.Vector) spanWriter {
	values := columns[0]
	encode, isNested := jsonfn.NewEncoder(values, ctx.Zone), values.Type().Kind.IsNested()
	return func(dst []byte, from, to int) ([]byte, error) {
		dst = encode(append(dst, '['), from)
		for row := from + 1; row < to && len(dst) <= maxJoined; row++ {
			if dst = append(dst, ", "...); isNested && !values.IsNull(row) {
				dst = append(dst, "\n "...)
			}
			dst = encode(dst, row)
		}
		return append(dst, ']'), nil
	}
}

func jsonObjects(ctx *function.Context, columns []*vector.Vector) spanWriter {
	keys := columns[0]
	encodeKey, encodeValue := jsonfn.NewEncoder(keys, ctx.Zone), jsonfn.NewEncoder(columns[1], ctx.Zone)
	return func(dst []byte, from, to int) ([]byte, error) {
		if err := jsonfn.CheckKeyType(keys.Type()); err != nil {
			return nil, err
		}
		for row, before := from, "{ "; row < to && len(dst) <= maxJoined; row, before = row+1, ", " {
			if keys.IsNull(row) {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "field name must not be null")
			}
			dst = jsonfn.AppendKey(append(dst, before...), encodeKey, row)
			dst = encodeValue(append(dst, " : "...), row)
		}
		return append(dst, " }"...), nil
	}
}
