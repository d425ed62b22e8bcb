// Package vectortest makes random vectors of every layout, each with a plain model of its rows
// against which a test can check a kernel.
package vectortest

import (
	"math/rand/v2"
	"strings"
	"time"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Value is the model of one row. Values of one Rank are equal, though they may print differently.
type Value struct {
	Text string
	Rank int
}

// Null ranks above every other value.
var Null = Value{"NULL", 1 << 20}

// Domain is a type and a few of its values.
type Domain struct {
	Type   vector.Type
	Values []Value
}

// NewDomain takes literals as they print, in ascending order. A bar separates equal ones.
func NewDomain(t vector.Type, literals ...string) Domain {
	d := Domain{Type: t}
	for rank, equals := range literals {
		for text := range strings.SplitSeq(equals, "|") {
			d.Values = append(d.Values, Value{text, rank})
		}
	}
	return d
}

// Domains returns a domain for each layout, and for each kind that compares in a way of its own.
func Domains() []Domain {
	const long = "a_string_too_long_for_a_view"
	text, numeric := vector.Text.Type(), vector.Numeric.Type()
	pair := vector.RecordOf([]vector.Field{{Name: "n", Type: numeric}, {Name: "s", Type: text}})
	return []Domain{
		NewDomain(vector.Bool.Type(), "f", "t"),
		NewDomain(vector.Int2.Type(), "-32768", "-1", "0", "256", "32767"),
		NewDomain(vector.Int4.Type(), "-2147483648", "-1", "0", "1", "65536", "2147483647"),
		NewDomain(vector.Int8.Type(), "-9223372036854775808", "-1", "0", "4294967296", "9223372036854775807"),
		NewDomain(vector.Float4.Type(), "-Infinity", "-1.5", "-0|0", "2", "Infinity", "NaN"),
		NewDomain(vector.Float8.Type(), "-Infinity", "-1.5", "-0|0", "1e-300", "Infinity", "NaN"),
		NewDomain(vector.NumericOf(9, 2), "-1.50", "0.00", "0.01", "1000.00"),
		NewDomain(numeric, "-1.5|-1.50", "0|0.000", "1|1.0|1.00", "100000000000000000000|100000000000000000000.0"),
		NewDomain(vector.Interval.Type(), "-01:00:00", "00:00:00", "1 day|24:00:00", "1 mon|30 days"),
		NewDomain(vector.UUID.Type(), "00000000-0000-0000-0000-0000000000ff", "01000000-0000-0000-0000-000000000000"),
		NewDomain(text, "", "a", "a_string", "a_string_too", "a_string_too_", long, long+"!", "b", "é"),
		NewDomain(vector.Char.Type(), "| ", "a|a |a               ", long+"|"+long+" "),
		NewDomain(vector.JSONB.Type(), "null", `"a"`, "2|2.0", "10", "true", `{"key": [1, 2, 3]}|{"key": [1.0, 2, 3]}`),
		NewDomain(vector.ArrayOf(numeric), "{}", "{1}|{1.0}", "{1,2}|{1,2.00}", "{1,NULL}", "{NULL}"),
		NewDomain(vector.ArrayOf(vector.ArrayOf(text)), "{}", "{{a},{"+long+"}}", "{{b,c}}", "{{b,NULL}}"),
		NewDomain(pair, "(1,a)|(1.0,a)", "(1,"+long+")", "(1,)", "(,a)", "(,)"),
		NewDomain(vector.ArrayOf(pair), "{}", `{"(1,a)"}|{"(1.0,a)"}`, `{"(1,a)",NULL}`, `{"(,)"}`, "{NULL}"),
		NewDomain(vector.RecordOf([]vector.Field{{Name: "a", Type: vector.ArrayOf(text)}}), "({})", "({"+long+"})", "()"),
	}
}

// Draw returns n values. Half of the time some are NULL.
func (d Domain) Draw(r *rand.Rand, n int) []Value {
	values, nullable := make([]Value, n), r.IntN(2) == 0
	for i := range values {
		if values[i] = d.Values[r.IntN(len(d.Values))]; nullable && r.IntN(4) == 0 {
			values[i] = Null
		}
	}
	return values
}

// Vector returns the values in an awkward form: cut from a longer vector, with other values under the NULLs.
func (d Domain) Vector(r *rand.Rand, values []Value) *vector.Vector {
	b, parse := vector.NewBuilder(d.Type), pgtext.NewParser(d.Type, time.UTC)
	skip := r.IntN(3)
	var valid vector.Bitmap
	for i := range skip + len(values) {
		value := d.Values[r.IntN(len(d.Values))]
		switch {
		case i < skip:
		case values[i-skip] != Null:
			value = values[i-skip]
		case valid == nil:
			valid = vector.AllValid(skip + len(values))
			fallthrough
		default:
			valid.SetNull(i)
		}
		if err := parse([]byte(value.Text), b); err != nil {
			panic(err)
		}
	}
	return b.Vector().WithValidity(valid).Slice(skip, b.Len())
}

// Column returns n random rows and their model.
func (d Domain) Column(r *rand.Rand, n int) (*vector.Vector, []Value) {
	values := d.Draw(r, n)
	return d.Vector(r, values), values
}

// Print returns the text of each row.
func Print(v *vector.Vector) []string {
	texts, format := make([]string, v.Len()), pgtext.NewFormatter(v, time.UTC)
	for i := range texts {
		if texts[i] = Null.Text; !v.IsNull(i) {
			texts[i] = string(format(nil, i))
		}
	}
	return texts
}

// Texts returns what Print should give for the values.
func Texts(values []Value) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.Text
	}
	return texts
}

// Rows returns n random numbers below limit.
func Rows(r *rand.Rand, n, limit int) []uint32 {
	rows := make([]uint32, n)
	for i := range rows {
		rows[i] = uint32(r.IntN(limit))
	}
	return rows
}

// Seeded returns a generator that gives the same numbers in every run.
func Seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }
