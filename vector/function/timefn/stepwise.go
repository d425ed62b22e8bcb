package timefn

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

// Most functions here have one argument that differs from row to row, the subject, and others
// that hardly ever do: a field, a template, a zone. Those are compiled into a step, once.
//
// Seen over time, the result is then a staircase: the hour stays the same for an hour.
// A step says how far its result reaches, and since neighbouring rows are close in time,
// most of them cost one comparison and a copy.

// A step returns the result for x, and the values around x that have the same one.
type step[R any] func(x int64) (R, stretch, error)

// A stretch is the values from first to last. It is never empty.
type stretch struct{ first, last int64 }

func only(x int64) stretch { return stretch{x, x} }

// errNull is how a step says that its result is NULL.
var errNull = errors.New("the result is NULL")

// localize returns the local time of a finite instant, and the instants around it
// that have the same offset and lie in the same grain of local time, such as the same hour.
func localize(offsets *datetime.Offsets, utc, grain int64) (local int64, same stretch) {
	local = utc + offsets.At(utc)
	if grain == 1 {
		return local, only(utc)
	}
	first, last := offsets.Stretch(utc)
	start := utc - datetime.FloorMod(local, grain)
	return local, stretch{max(first, start), min(last, start+grain-1)}
}

// site is what a step is compiled from.
type site struct {
	function.Row
	arena vector.Arena // For the strings of the batch at hand.
}

// stepwise describes a function of a subject of Go type X.
type stepwise[X int32 | int64, R vector.Value] struct {
	subject  int
	optional int // How many arguments at the end may be NULL.
	compile  func(*site) (step[R], error)
}

func (f stepwise[X, R]) overload(result vector.Kind, args ...vector.Kind) function.Overload {
	overload := function.Stateful(func() function.Kernel {
		return (&stepper[X, R]{stepwise: f, result: result.Type()}).run
	}, result, args...)
	overload.SeesNulls = f.optional > 0
	return overload
}

// sparingInfinity puts off the errors of the other arguments until a subject is finite, as PostgreSQL does.
func sparingInfinity(compile func(*site) (step[int64], error)) func(*site) (step[int64], error) {
	return func(s *site) (step[int64], error) {
		compute, err := compile(s)
		if err == nil {
			return compute, nil
		}
		return func(x int64) (int64, stretch, error) {
			if datetime.IsFinite(x) {
				return 0, only(x), err
			}
			return x, only(x), nil
		}, nil
	}
}

// stepper is one worker's kernel of a stepwise function.
type stepper[X int32 | int64, R vector.Value] struct {
	stepwise[X, R]
	result vector.Type
	site   site
	zone   *time.Location // That the steps were compiled in.
	steps  cache[step[R]]
	key    []byte
	valid  vector.Bitmap
}

func (s *stepper[X, R]) run(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	if ctx.Zone != s.zone {
		s.zone, s.steps = ctx.Zone, nil
	}
	s.site = site{Row: function.Row{Context: ctx, Args: args}}
	s.valid = vector.ValidInAll(n, args[:len(args)-s.optional]...)
	rowsPerStep := n
	for i, arg := range args {
		if i != s.subject && !arg.IsConstant() {
			rowsPerStep = 1
		}
	}
	out := make([]R, n)
	for from := 0; from < n; from++ {
		if s.valid.IsValid(from) {
			to := min(from+rowsPerStep, n)
			if err := s.fill(out, from, to); err != nil {
				return nil, err
			}
			from = to - 1
		}
	}
	if views, ok := any(out).([]vector.View); ok {
		return vector.OfViews(s.result, views, s.site.arena.Buffers(), s.valid), nil
	}
	return vector.Of(s.result, out, s.valid), nil
}

// fill computes rows that differ only in their subject, and of which the first is not NULL.
func (s *stepper[X, R]) fill(out []R, from, to int) error {
	compute, err := s.stepAt(from)
	if err != nil {
		return err
	}
	subject := s.site.Args[s.subject]
	values, mask := vector.Values[X](subject), subject.Mask()
	for i := from; i < to; {
		if !s.valid.IsValid(i) {
			i++
			continue
		}
		result, same, err := compute(int64(values[i&mask]))
		if err != nil {
			if !errors.Is(err, errNull) {
				return err
			}
			if s.valid == nil {
				s.valid = vector.AllValid(len(out))
			}
			s.valid.SetNull(i)
			i++
			continue
		}
		out[i] = result
		first, width := same.first, uint64(same.last-same.first)
		for i++; i < to && uint64(int64(values[i&mask])-first) <= width; i++ {
			out[i] = result
		}
	}
	return nil
}

func (s *stepper[X, R]) stepAt(row int) (step[R], error) {
	s.key, s.site.Index = s.key[:0], row
	for i, arg := range s.site.Args {
		if i != s.subject {
			s.key = appendKey(s.key, arg, row)
		}
	}
	return s.steps.get(s.key, func() (step[R], error) { return s.compile(&s.site) })
}

// appendKey appends bytes that tell an argument's value from any other.
func appendKey(key []byte, arg *vector.Vector, row int) []byte {
	if arg.IsNull(row) {
		return append(key, 0)
	}
	key = append(key, 1)
	switch arg.Type().Kind {
	case vector.Text:
		return append(binary.AppendUvarint(key, uint64(len(arg.Bytes(row)))), arg.Bytes(row)...)
	case vector.Date:
		return binary.AppendVarint(key, int64(vector.At[int32](arg, row)))
	case vector.Interval:
		v := vector.At[datetime.Interval](arg, row)
		return binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(key, int64(v.Months)), int64(v.Days)), v.Micros)
	}
	return binary.AppendVarint(key, vector.At[int64](arg, row))
}

// cache keeps what was compiled from a few different arguments, and starts anew when there are many.
type cache[T any] map[string]T

func (c *cache[T]) get(key []byte, compile func() (T, error)) (T, error) {
	const maxEntries, maxKeyLength = 512, 1024
	value, found := (*c)[string(key)]
	if found {
		return value, nil
	}
	value, err := compile()
	if err == nil {
		if *c == nil || len(*c) == maxEntries || len(key) > maxKeyLength {
			*c = cache[T]{}
		}
		(*c)[string(key)] = value
	}
	return value, err
}
