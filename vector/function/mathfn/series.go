package mathfn

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

var errZeroStep = sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")

func seriesFunctions() []function.Function {
	series := define("generate_series", "Returns the numbers from a start to a stop, a step apart. The default step is 1.")
	series.Class = function.SetReturning
	for _, args := range []int{2, 3} {
		series.Overloads = append(series.Overloads,
			seriesOf(vector.Int4, args, 1, fillIntegers[int32]),
			seriesOf(vector.Int8, args, 1, fillIntegers[int64]),
			seriesOf(vector.Numeric, args, whole(1), fillNumerics))
	}
	return []function.Function{series}
}

// series is what is left of one row's values.
type series[T any] struct{ next, stop, step T }

// filler moves as many values from a series to out as fit, and reports whether there may be more.
type filler[T any] func(s *series[T], out []T) (filled int, more bool, err error)

func seriesOf[T vector.Value](kind vector.Kind, args int, one T, fill filler[T]) function.Overload {
	overload := function.Signature(nil, kind, kind, kind, kind)
	overload.Args = overload.Args[:args]
	overload.Bind = func(call *function.Call) error {
		call.NewExpander = func() function.Expander { return expander(call.Result, one, fill) }
		return nil
	}
	return overload
}

func expander[T vector.Value](t vector.Type, one T, fill filler[T]) function.Expander {
	return func(_ *function.Context, args []*vector.Vector, n int, emit func([]uint32, *vector.Batch) error) error {
		out, valid := &seriesBatch[T]{typ: t, emit: emit}, vector.ValidInAll(n, args...)
		var s series[T]
		for row := range n {
			if !valid.IsValid(row) {
				continue
			}
			s = series[T]{vector.At[T](args[0], row), vector.At[T](args[1], row), one}
			if len(args) > 2 {
				s.step = vector.At[T](args[2], row)
			}
			if err := out.drain(&s, uint32(row), fill); err != nil {
				return err
			}
		}
		return out.flush()
	}
}

// seriesBatch gathers the values of many series into batches.
type seriesBatch[T vector.Value] struct {
	typ    vector.Type
	emit   func([]uint32, *vector.Batch) error
	values []T
	rows   []uint32
	used   int
}

func (b *seriesBatch[T]) drain(s *series[T], row uint32, fill filler[T]) error {
	for more := true; more; {
		if b.values == nil {
			b.values, b.rows = make([]T, vector.DefaultBatchSize), make([]uint32, vector.DefaultBatchSize)
		}
		filled, unfinished, err := fill(s, b.values[b.used:])
		if err != nil {
			return err
		}
		more = unfinished
		if row != 0 {
			for i := range filled {
				b.rows[b.used+i] = row
			}
		}
		if b.used += filled; b.used == len(b.values) {
			if err := b.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *seriesBatch[T]) flush() error {
	if b.used == 0 {
		return nil
	}
	rows, column := b.rows[:b.used], vector.Of(b.typ, b.values[:b.used], nil)
	b.values, b.rows, b.used = nil, nil, 0
	return b.emit(rows, &vector.Batch{Columns: []*vector.Vector{column}, Rows: len(rows)})
}

func fillIntegers[T int32 | int64](s *series[T], out []T) (filled int, more bool, err error) {
	if s.step == 0 {
		return 0, false, errZeroStep
	}
	// Unsigned differences hold any distance, so a series may end at its type's very limit.
	low, high, stride := int64(s.next), int64(s.stop), int64(s.step)
	if stride < 0 {
		low, high, stride = high, low, -stride
	}
	if low > high {
		return 0, false, nil
	}
	steps := uint64(high-low) / uint64(stride)
	if more = steps >= uint64(len(out)); !more {
		out = out[:steps+1]
	}
	next, step := s.next, s.step
	for i := range out {
		out[i], next = next, next+step
	}
	s.next = next
	return len(out), more, nil
}

func fillNumerics(s *series[decimal.Decimal], out []decimal.Decimal) (filled int, more bool, err error) {
	if s.step.Sign() == 0 {
		return 0, false, errZeroStep
	}
	for i := range out {
		if decimal.Compare(s.next, s.stop) == s.step.Sign() {
			return i, false, nil
		}
		out[i] = s.next
		next, err := decimal.Add(s.next, s.step)
		if err != nil { // A value that overflows is past any stop.
			return i + 1, false, nil
		}
		if decimal.Compare(next, s.next) == 0 { // The step is below the last of 38 digits.
			return 0, false, decimal.ErrOverflow
		}
		s.next = next
	}
	return len(out), true, nil
}
