package timefn

import (
	"cmp"
	"context"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

func periodFunctions() []function.Function {
	finite := func(ts int64) (bool, error) { return datetime.IsFinite(ts), nil }
	series := define("generate_series", "Returns the timestamps from a start to a stop, a step apart.",
		seriesOverload(vector.Timestamp), seriesOverload(vector.TimestampTZ))
	series.Class = function.SetReturning
	return []function.Function{
		define("isfinite", "Reports whether a value is neither of the infinities.",
			function.Unary(vector.Date, vector.Bool, func(date int32) (bool, error) { return datetime.IsFiniteDate(date), nil }),
			function.Unary(vector.Timestamp, vector.Bool, finite),
			function.Unary(vector.TimestampTZ, vector.Bool, finite),
			function.Unary(vector.Interval, vector.Bool, func(datetime.Interval) (bool, error) { return true, nil })),
		define("overlaps", "Is OVERLAPS: reports whether two periods, each a start and an end or length, share any time.",
			overlapsOverloads()...),
		series,
	}
}

func overlapsOverloads() []function.Overload {
	var overloads []function.Overload
	kernel := function.PerRowWithNulls(vector.Bool.Type(), overlaps)
	for _, kind := range []vector.Kind{vector.Time, vector.Timestamp, vector.TimestampTZ} {
		for _, firstEnd := range []vector.Kind{kind, vector.Interval} {
			for _, secondEnd := range []vector.Kind{kind, vector.Interval} {
				overload := function.Signature(kernel, vector.Bool, kind, firstEnd, kind, secondEnd)
				overload.SeesNulls = true
				overloads = append(overloads, overload)
			}
		}
	}
	return overloads
}

// A period has its ends in order. If only one is known, that is the start.
type period struct {
	start, end int64
	known      int
}

func readPeriod(row *function.Row, i int) (p period, err error) {
	kind, byLength := row.Args[i].Type().Kind, row.Args[i+1].Type().Kind == vector.Interval
	switch {
	case row.IsNull(i) && (byLength || row.IsNull(i+1)):
		return period{}, nil
	case row.IsNull(i):
		return period{start: function.Arg[int64](row, i+1), known: 1}, nil
	case row.IsNull(i + 1):
		return period{start: function.Arg[int64](row, i), known: 1}, nil
	}
	var end int64
	start := function.Arg[int64](row, i)
	switch {
	case !byLength:
		end = function.Arg[int64](row, i+1)
	case kind == vector.Time:
		end, err = addToTime(start, function.Arg[datetime.Interval](row, i+1))
	default:
		end, err = offsetsFor(kind, row.Context).AddInterval(start, function.Arg[datetime.Interval](row, i+1))
	}
	return period{min(start, end), max(start, end), 2}, err
}

func overlaps(row *function.Row, out *vector.Builder) error {
	first, firstErr := readPeriod(row, 0)
	second, secondErr := readPeriod(row, 2)
	if second.start < first.start {
		first, second = second, first
	}
	switch {
	case first.known == 2 && second.known > 0 && first.start < second.start && second.start < first.end:
		vector.Append(out, true)
	case first.known == 2 && second.known == 2:
		vector.Append(out, first.start == second.start)
	default:
		out.AppendNull()
	}
	return cmp.Or(firstErr, secondErr)
}

func seriesOverload(kind vector.Kind) function.Overload {
	return function.Overload{
		Args:   []function.Pattern{function.Is(kind), function.Is(kind), function.Is(vector.Interval)},
		Result: function.Is(kind),
		Bind: func(call *function.Call) error {
			call.NewExpander = func() function.Expander { return generateSeries }
			return nil
		},
	}
}

func generateSeries(ctx *function.Context, args []*vector.Vector, n int, emit func([]uint32, *vector.Batch) error) error {
	kind := args[0].Type().Kind
	out := seriesBuffer{ctx: ctx, kind: kind, emit: emit}
	offsets, valid := offsetsFor(kind, ctx), vector.ValidInAll(n, args...)
	for row := range n {
		if !valid.IsValid(row) {
			continue
		}
		ts, stop, by := vector.At[int64](args[0], row), vector.At[int64](args[1], row), vector.At[datetime.Interval](args[2], row)
		direction := by.Sign()
		if direction == 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")
		}
		for cmp.Compare(ts, stop) != direction {
			err := out.add(row, ts)
			if err == nil {
				ts, err = offsets.AddInterval(ts, by)
			}
			if err != nil {
				return err
			}
		}
	}
	return out.flush()
}

// seriesBuffer gathers a series into batches.
type seriesBuffer struct {
	ctx    *function.Context
	kind   vector.Kind
	emit   func([]uint32, *vector.Batch) error
	rows   []uint32
	values []int64
}

func (b *seriesBuffer) add(row int, ts int64) error {
	b.rows, b.values = append(b.rows, uint32(row)), append(b.values, ts)
	if len(b.rows) < vector.DefaultBatchSize {
		return nil
	}
	select {
	case <-b.ctx.Done:
		return sqlerr.From(context.Canceled)
	default:
		return b.flush()
	}
}

func (b *seriesBuffer) flush() error {
	rows, values := b.rows, b.values
	if len(rows) == 0 {
		return nil
	}
	b.rows, b.values = nil, nil
	return b.emit(rows, &vector.Batch{Columns: []*vector.Vector{vector.Of(b.kind.Type(), values, nil)}, Rows: len(rows)})
}
