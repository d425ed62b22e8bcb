// Package cast converts vectors from one type to another, with PostgreSQL's results and errors.
//
// A result may share memory with its argument. The kernels keep no state between calls.
package cast

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// conversion turns a flat vector into one of another type.
type conversion func(ctx *function.Context, v *vector.Vector) (*vector.Vector, error)

// New returns the kernel that casts its one argument. A constant gives a constant. An explicit cast
// cuts a string that is too long, where any other fails. If function.Coercion allows no cast between
// the types, the kernel fails with Impossible.
func New(from, to vector.Type, explicit bool) function.Kernel {
	if function.Coercion(from, to) == function.Never {
		return func(*function.Context, []*vector.Vector, int) (*vector.Vector, error) {
			return nil, Impossible(from, to)
		}
	}
	convert := newConversion(from, to, explicit)
	return func(ctx *function.Context, args []*vector.Vector, _ int) (*vector.Vector, error) {
		if !args[0].IsConstant() {
			return convert(ctx, args[0])
		}
		out, err := convert(ctx, args[0].Slice(0, 1))
		if err != nil {
			return nil, err
		}
		return out.AsConstant(), nil
	}
}

// Impossible returns the error for a cast that does not exist.
func Impossible(from, to vector.Type) *sqlerr.Error {
	err := sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", from.Name(), to.Name())
	if from.Kind == vector.Array && to.Kind == vector.Array && from.OID() == to.OID() {
		return err.WithDetail("The arrays have different numbers of dimensions.")
	}
	return err
}

func newConversion(from, to vector.Type, explicit bool) conversion {
	switch {
	case from.Equal(to):
		return relabel(to)
	case to.Alias != vector.NoAlias && to.Kind != vector.Array && (!from.Alias.IsOID() || !to.Alias.IsOID()):
		return throughText(from, to)
	case from.Alias != vector.NoAlias && from.Kind == to.Kind && from.Kind != vector.Array && to.Size == 0:
		return relabel(to)
	case to.Kind.IsString():
		return toString(from, to, explicit)
	case from.Kind.IsString(), from.Kind == vector.Unknown:
		return fromString(to, explicit)
	case from.Kind == vector.JSON, from.Kind == vector.JSONB:
		return fromJSON(to)
	case from.Kind == vector.Geometry:
		return relabel(to)
	case to.Kind == vector.Geometry:
		return fromWKB
	case from.Kind == vector.Array:
		return betweenArrays(newConversion(from.Element(), to.Element(), explicit)).then(relabel(to))
	case from.Kind == vector.Record:
		return betweenRecords(from, to, explicit)
	case from.Kind == vector.Bool:
		return each(to, boolToInt)
	case to.Kind == vector.Bool:
		return each(to, func(x int32) (bool, error) { return x != 0, nil })
	case from.Kind.IsNumber():
		return betweenNumbers(from, to)
	}
	return betweenTimes(from, to)
}

// throughText lets an alias's parser cut or wrap a value.
func throughText(from, to vector.Type) conversion {
	return toString(from, vector.Text.Type(), false).then(parse(to))
}

func boolToInt(truth bool) (int32, error) {
	if truth {
		return 1, nil
	}
	return 0, nil
}

// relabel is the conversion that changes no value.
func relabel(to vector.Type) conversion {
	return func(_ *function.Context, v *vector.Vector) (*vector.Vector, error) { return v.WithType(to), nil }
}

func (first conversion) then(second conversion) conversion {
	return func(ctx *function.Context, v *vector.Vector) (*vector.Vector, error) {
		v, err := first(ctx, v)
		if err != nil {
			return nil, err
		}
		return second(ctx, v)
	}
}

// each calls convert for every value that is not NULL. It suits work that outweighs a call.
func each[From, To vector.Value](to vector.Type, convert func(From) (To, error)) conversion {
	return func(_ *function.Context, v *vector.Vector) (_ *vector.Vector, err error) {
		out, valid := make([]To, v.Len()), v.Validity()
		for i, value := range vector.Values[From](v) {
			if !valid.IsValid(i) {
				continue
			}
			if out[i], err = convert(value); err != nil {
				return nil, err
			}
		}
		return vector.Of(to, out, valid), nil
	}
}

// bulk runs one loop over all values, even those under a NULL. It suits what cannot fail.
func bulk[From, To vector.Value](to vector.Type, loop func(out []To, in []From)) conversion {
	return func(_ *function.Context, v *vector.Vector) (*vector.Vector, error) {
		out := make([]To, v.Len())
		loop(out, vector.Values[From](v))
		return vector.Of(to, out, v.Validity()), nil
	}
}
