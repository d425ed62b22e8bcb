package cast

import (
	"bytes"
	"strconv"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/geometry"
	"github.com/flowsql/flowsql/vector/jsonb"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func toString(from, to vector.Type, explicit bool) conversion {
	var asText conversion
	switch {
	case from.Kind == vector.Unknown:
		asText = parse(to.Kind.Type())
	case from.Kind == vector.Char && to.Kind != vector.Char:
		asText = trimPadding(to.Kind.Type())
	case from.Layout() == vector.Views && from.Kind != vector.Bytea && from.Kind != vector.Geometry:
		asText = relabel(to.Kind.Type())
	default:
		asText = format(to.Kind.Type())
	}
	if to.Size == 0 {
		return asText
	}
	return asText.then(func(_ *function.Context, v *vector.Vector) (*vector.Vector, error) {
		return buildStrings(to, v, func(dst []byte, row int) ([]byte, error) {
			return pgtext.AppendFitted(dst, v.Bytes(row), to, explicit)
		})
	})
}

// buildStrings returns what write appends for each row of v that is not NULL.
func buildStrings(to vector.Type, v *vector.Vector, write func(dst []byte, row int) ([]byte, error)) (_ *vector.Vector, err error) {
	var (
		arena   vector.Arena
		scratch []byte
	)
	views := make([]vector.View, v.Len())
	for row := range views {
		if v.IsNull(row) {
			continue
		}
		if scratch, err = write(scratch[:0], row); err != nil {
			return nil, err
		}
		views[row] = arena.Add(scratch)
	}
	return vector.OfViews(to, views, arena.Buffers(), v.Validity()), nil
}

func format(to vector.Type) conversion {
	return func(ctx *function.Context, v *vector.Vector) (*vector.Vector, error) {
		write := pgtext.NewFormatter(v, ctx.Zone)
		if v.Type().Kind == vector.Bool { // The one type whose cast differs from its output.
			write = func(dst []byte, row int) []byte { return strconv.AppendBool(dst, vector.At[bool](v, row)) }
		}
		return buildStrings(to, v, func(dst []byte, row int) ([]byte, error) { return write(dst, row), nil })
	}
}

func trimPadding(to vector.Type) conversion {
	return func(_ *function.Context, v *vector.Vector) (*vector.Vector, error) {
		in, buffers := vector.Values[vector.View](v), v.Buffers()
		out := make([]vector.View, len(in))
		for i := range in {
			out[i] = in[i].Substring(buffers, 0, len(bytes.TrimRight(in[i].Bytes(buffers), " ")))
		}
		return vector.OfViews(to, out, buffers, v.Validity()), nil
	}
}

func fromString(to vector.Type, explicit bool) conversion {
	if plain := to.Unconstrained(); explicit && to.Kind == vector.Array && !plain.Equal(to) {
		return parse(plain).then(newConversion(plain, to, explicit)) // The parser would refuse long elements.
	}
	return parse(to)
}

func parse(to vector.Type) conversion {
	readsClock := to.Kind == vector.Date || to.Kind == vector.Time || to.Kind.IsTimestamp()
	return func(ctx *function.Context, v *vector.Vector) (*vector.Vector, error) {
		out, read := vector.NewBuilder(to), pgtext.NewParser(to, ctx.Zone)
		for row := range v.Len() {
			if v.IsNull(row) {
				out.AppendNull()
				continue
			}
			err := read(v.Bytes(row), out)
			if err != nil && readsClock {
				if text, relative := datetime.ResolveRelative(string(v.Bytes(row)), ctx.Now, ctx.Zone); relative {
					err = read([]byte(text), out)
				}
			}
			if err != nil {
				return nil, err
			}
		}
		return out.Vector(), nil
	}
}

func fromWKB(_ *function.Context, v *vector.Vector) (*vector.Vector, error) {
	return buildStrings(vector.Geometry.Type(), v, func(dst []byte, row int) ([]byte, error) { return geometry.FromWKB(dst, v.Bytes(row)) })
}

func fromJSON(to vector.Type) conversion {
	switch to.Kind {
	case vector.JSON:
		return relabel(to)
	case vector.JSONB:
		return parse(to)
	case vector.Bool:
		return requireJSON(jsonb.Boolean, to).then(parse(to))
	case vector.Float4, vector.Float8:
		return requireJSON(jsonb.Number, to).then(parse(to))
	}
	return requireJSON(jsonb.Number, to).then(parse(wide)).then(newConversion(wide, to, true))
}

// requireJSON passes on jsonb values if they are all of one kind.
func requireJSON(kind jsonb.Kind, to vector.Type) conversion {
	return func(_ *function.Context, v *vector.Vector) (*vector.Vector, error) {
		for row := range v.Len() {
			if v.IsNull(row) || jsonb.KindOf(v.Bytes(row)) == kind {
				continue
			}
			found := jsonb.KindOf(v.Bytes(row)).String()
			if found == jsonb.Number.String() {
				found = vector.Numeric.String()
			}
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", found, to.Name())
		}
		return v, nil
	}
}
