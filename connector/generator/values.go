package generator

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// maker returns a column's values in some rows, given the number of the first.
type maker func(first int64, rows int) *vector.Vector

// dice gives each row a random number of its own, by SplitMix64.
type dice uint64

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (d dice) roll(row int64) uint64 { return mix(uint64(d) + uint64(row+1)*0x9e3779b97f4a7c15) }

// upTo returns a number from 0 to most.
func (d dice) upTo(row int64, most uint64) uint64 {
	if most == math.MaxUint64 {
		return d.roll(row)
	}
	n, _ := bits.Mul64(d.roll(row), most+1)
	return n
}

func (d dice) fraction(row int64) float64 { return float64(d.roll(row)>>11) / (1 << 53) }
func (d dice) other() dice                { return dice(mix(uint64(d) + 1)) }

// timing says when rows come, and how far their event times are behind. Times are microseconds.
type timing struct {
	createdAt, start int64
	rate             float64 // Rows a second.
	disorder, lateBy int64
	late             float64
}

func readTiming(o *connector.Options, createdAt int64) timing {
	t := timing{
		createdAt: createdAt, start: createdAt, rate: number(o, "rate", defaultRate, 0.001, 1e9), late: number(o, "late", 0, 0, 1),
		disorder: o.Duration("disorder", 0).Microseconds(), lateBy: o.Duration("late_by", time.Minute).Microseconds(),
	}
	if o.Has("start") {
		t.start = vector.At[int64](parse(o, "start", vector.TimestampTZ.Type(), o.String("start", "")), 0)
	}
	return t
}

func (t timing) sinceStart(row int64) int64 { return int64(float64(row) * 1e6 / t.rate) }
func (t timing) timeOf(row int64) int64     { return t.createdAt + t.sinceStart(row) + 1 }

func (t timing) rowsBy(now int64) int64 {
	return max(int64(math.Ceil(float64(now-t.createdAt)*t.rate/1e6)), 0)
}

func (t timing) eventTimes(of vector.Type, d dice) maker {
	lateness := d.other()
	return func(first int64, rows int) *vector.Vector {
		column, times := vector.Make[int64](of, rows)
		for i := range times {
			row := first + int64(i)
			if times[i] = t.start + t.sinceStart(row) - int64(d.upTo(row, uint64(t.disorder))); lateness.fraction(row) < t.late {
				times[i] -= t.lateBy
			}
		}
		return column
	}
}

func number(o *connector.Options, name string, fallback, least, most float64) float64 {
	if !o.Has(name) {
		return fallback
	}
	value, err := strconv.ParseFloat(o.String(name, ""), 64)
	if err != nil || !(value >= least && value <= most) {
		o.Fail(connector.Errorf(connector.BadOption, "%s requires a number from %g to %g", name, least, most))
		return fallback
	}
	return value
}

// parse returns the values of an option. One that does not parse is NULL, and fails the options.
func parse(o *connector.Options, name string, t vector.Type, texts ...string) *vector.Vector {
	values, parser := vector.NewBuilder(t), pgtext.NewParser(t, time.UTC)
	for _, text := range texts {
		if err := parser([]byte(strings.TrimSpace(text)), values); err != nil {
			o.Fail(connector.Errorf(connector.BadOption, "%s: %s", name, connector.Describe(err).Message))
			values.AppendNull()
		}
	}
	return values.Vector()
}

func (s *source) newMaker(o *connector.Options, column vector.Field, d dice) maker {
	prefix := strings.ToLower(column.Name) + "."
	values, nulls := s.plainMaker(o, prefix, column, d), number(o, prefix+"nulls", 0, 0, 1)
	if nulls == 0 {
		return values
	}
	d = d.other().other()
	return func(first int64, rows int) *vector.Vector {
		valid := vector.AllValid(rows)
		for i := range rows {
			if d.fraction(first+int64(i)) < nulls {
				valid.SetNull(i)
			}
		}
		return values(first, rows).WithValidity(valid)
	}
}

func (s *source) plainMaker(o *connector.Options, prefix string, column vector.Field, d dice) maker {
	t, name := column.Type, prefix+"values"
	switch {
	case o.Has(name):
		return oneOf(parse(o, name, t, strings.Split(o.String(name, ""), ",")...), d)
	case t.Kind.IsTimestamp():
		return s.eventTimes(t, d)
	case t.Kind == vector.Bool:
		return oneOf(parse(o, name, t, "true", "false"), d)
	case t.Kind == vector.Text:
		words := make([]string, 100)
		for i := range words {
			words[i] = column.Name + "_" + strconv.Itoa(i+1)
		}
		return oneOf(vector.OfStrings(t, words...), d)
	case t.Kind == vector.Int8 && o.Bool(prefix+"sequence", false):
		return sequence(t)
	case t.Kind == vector.Int2:
		return between[int16](o, prefix, t, d)
	case t.Kind == vector.Int4:
		return between[int32](o, prefix, t, d)
	case t.Kind == vector.Int8, t.IsNarrow():
		return between[int64](o, prefix, t, d)
	case t.Kind == vector.Float4:
		return between[float32](o, prefix, t, d)
	case t.Kind == vector.Float8:
		return between[float64](o, prefix, t, d)
	}
	o.Fail(connector.Errorf(connector.BadOption, "a generator cannot make up values of type %s", t).WithHint("List some in the option %s.", name))
	return nil
}

func oneOf(values *vector.Vector, d dice) maker {
	return func(first int64, rows int) *vector.Vector {
		picks := make([]uint32, rows)
		for i := range picks {
			picks[i] = uint32(d.upTo(first+int64(i), uint64(values.Len()-1)))
		}
		return values.Take(picks)
	}
}

func sequence(t vector.Type) maker {
	return func(first int64, rows int) *vector.Vector {
		column, values := vector.Make[int64](t, rows)
		for i := range values {
			values[i] = first + int64(i) + 1
		}
		return column
	}
}

func between[T int16 | int32 | int64 | float32 | float64](o *connector.Options, prefix string, t vector.Type, d dice) maker {
	bound := func(name, fallback string) T {
		return vector.At[T](parse(o, prefix+name, t, o.String(prefix+name, fallback)), 0)
	}
	least, most := bound("min", "0"), bound("max", "100")
	if isOrdered := least <= most; !isOrdered { // NaN is not.
		o.Fail(connector.Errorf(connector.BadOption, "%smin must not be above %smax, which is 100 unless it is given", prefix, prefix))
	}
	isFloat := t.Kind == vector.Float4 || t.Kind == vector.Float8
	return func(first int64, rows int) *vector.Vector {
		column, values := vector.Make[T](t, rows)
		for i := range values {
			if row := first + int64(i); isFloat {
				values[i] = least + T(d.fraction(row)*float64(most-least))
			} else {
				values[i] = T(int64(least) + int64(d.upTo(row, uint64(int64(most)-int64(least)))))
			}
		}
		return column
	}
}
