package timefn

import (
	"strconv"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

var registry = function.NewRegistry(Functions())

// contextIn returns a context whose clock shows 2025-03-14 23:59:50.123456 UTC.
func contextIn(t testing.TB, zoneName string) *function.Context {
	t.Helper()
	zone, err := datetime.LoadZone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	return &function.Context{Zone: zone, Now: 1741996790123456}
}

// literal makes a constant of an argument written as "kind text", or as "kind" alone for NULL.
func literal(ctx *function.Context, arg string) (*vector.Vector, error) {
	name, text, given := strings.Cut(arg, " ")
	kind, _ := vector.KindNamed(name)
	if !given {
		return vector.Nulls(kind.Type(), 1).AsConstant(), nil
	}
	switch kind {
	case vector.Date:
		return constant[int32](kind)(datetime.ParseDate([]byte(text)))
	case vector.Time:
		return constant[int64](kind)(datetime.ParseTime([]byte(text)))
	case vector.Timestamp:
		return constant[int64](kind)(datetime.ParseTimestamp([]byte(text)))
	case vector.TimestampTZ:
		return constant[int64](kind)(datetime.ParseTimestampTZ([]byte(text), ctx.Zone))
	case vector.Interval:
		return constant[datetime.Interval](kind)(datetime.ParseInterval([]byte(text)))
	case vector.Float8:
		return constant[float64](kind)(strconv.ParseFloat(text, 64))
	case vector.Int4:
		n, err := strconv.ParseInt(text, 10, 32)
		return constant[int32](kind)(int32(n), err)
	}
	return vector.OfStrings(kind.Type(), text).AsConstant(), nil
}

func constant[T vector.Value](kind vector.Kind) func(T, error) (*vector.Vector, error) {
	return func(value T, err error) (*vector.Vector, error) { return vector.Scalar(kind.Type(), value), err }
}

func show(ctx *function.Context, v *vector.Vector, i int) string {
	if v.IsNull(i) {
		return "NULL"
	}
	switch v.Type().Kind {
	case vector.Date:
		return string(datetime.AppendDate(nil, vector.At[int32](v, i)))
	case vector.Time:
		return string(datetime.AppendTime(nil, vector.At[int64](v, i)))
	case vector.Timestamp:
		return string(datetime.AppendTimestamp(nil, vector.At[int64](v, i)))
	case vector.TimestampTZ:
		return string(datetime.AppendTimestampTZ(nil, vector.At[int64](v, i), ctx.Zone))
	case vector.Interval:
		return string(datetime.AppendInterval(nil, vector.At[datetime.Interval](v, i)))
	case vector.Float8:
		return strconv.FormatFloat(vector.At[float64](v, i), 'f', -1, 64)
	case vector.Int4:
		return strconv.Itoa(int(vector.At[int32](v, i)))
	case vector.Numeric:
		return vector.At[decimal.Decimal](v, i).String()
	case vector.Bool:
		return strconv.FormatBool(vector.At[bool](v, i))
	}
	return string(v.Bytes(i))
}

func resolve(name string, args []*vector.Vector) (*function.Call, error) {
	types := make([]vector.Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type()
	}
	return registry.Resolve(name, types)
}

// evaluate returns the text of a call's result, with commas between the rows of a set, or its SQLSTATE.
func evaluate(ctx *function.Context, name string, literals ...string) string {
	rows, err := run(ctx, name, literals)
	if err != nil {
		return "error " + string(sqlerr.From(err).Code)
	}
	return strings.Join(rows, ",")
}

func run(ctx *function.Context, name string, literals []string) (rows []string, err error) {
	args := make([]*vector.Vector, len(literals))
	for i, text := range literals {
		if args[i], err = literal(ctx, text); err != nil {
			return nil, err
		}
	}
	call, err := resolve(name, args)
	if err != nil {
		return nil, err
	}
	if call.NewExpander != nil {
		err = call.NewExpander()(ctx, args, 1, func(_ []uint32, out *vector.Batch) error {
			for i := range out.Rows {
				rows = append(rows, show(ctx, out.Columns[0], i))
			}
			return nil
		})
		return rows, err
	}
	out, err := call.NewKernel()(ctx, args, 1)
	if err != nil {
		return nil, err
	}
	if !out.Type().Equal(call.Result) {
		return nil, sqlerr.Bug("got %s for %s", out.Type(), call.Result)
	}
	return []string{show(ctx, out, 0)}, nil
}
