package pgtext

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

var (
	integers = vector.ArrayOf(vector.Int4.Type())
	texts    = vector.ArrayOf(vector.Text.Type())
	pair     = vector.RecordOf([]vector.Field{{Type: integers}, {Type: vector.Text.Type()}})
)

// literals map an input to its output, or to the SQLSTATE of its error.
var literals = []struct {
	typ   vector.Type
	cases map[string]string
}{
	{vector.Bool.Type(), map[string]string{" YE ": "t", "of": "f", "1": "t", "o": "22P02", "": "22P02"}},
	{vector.Int2.Type(), map[string]string{" +7\n": "7", "-32768": "-32768", "32768": "22003", "1.0": "22P02", "-": "22P02"}},
	{vector.Int8.Type(), map[string]string{
		"-9223372036854775808": "-9223372036854775808", "9223372036854775808": "22003", "18446744073709551617": "22003",
	}},
	{vector.Float4.Type(), map[string]string{
		"100000": "100000", "1e6": "1e+06", "0.0001": "0.0001", "16777217": "1.6777216e+07", "1e40": "22003",
	}},
	{vector.Float8.Type(), map[string]string{
		"1e14": "100000000000000", "1e15": "1e+15", ".00001": "1e-05", "-0": "-0", "1e23": "9.999999999999999e+22",
		" -inf": "-Infinity", "-nan": "NaN", "0x10": "16", "0e-400": "0", "1e-400": "22003", "1_0": "22P02", ".": "22P02",
	}},
	{vector.NumericOf(4, 2), map[string]string{"1.005": "1.01", "99.995": "22003"}},
	{vector.NumericOf(30, 2), map[string]string{"1e20": "100000000000000000000.00"}},
	{vector.Text.Type(), map[string]string{"é": "é", "a\x00": "22021", "\xc3(": "22021", "\xe2": "22021"}},
	{vector.Type{Kind: vector.Varchar, Size: 2}, map[string]string{"é€  ": "é€", "a": "a", "abc": "22001"}},
	{vector.Type{Kind: vector.Char, Size: 3}, map[string]string{"é": "é  "}},
	{vector.Bytea.Type(), map[string]string{`\x 01 fF`: `\x01ff`, `a\\\301`: `\x615cc1`, `\x1`: "22023", `\q`: "22P02"}},
	{vector.Type{Kind: vector.Time, Size: 1, Scale: 1}, map[string]string{"1:2:3.45": "01:02:03.5"}},
	{vector.TimestampTZ.Type(), map[string]string{"2024-05-06 07:08Z": "2024-05-06 08:08:00+01"}},
	{vector.UUID.Type(), map[string]string{
		"{A0EEBC99-9c0b4ef8-bb6d6bb9-bd380a11}": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0eebc99": "22P02",
	}},
	{vector.JSON.Type(), map[string]string{`{"b":1,"a":2}`: `{"b":1,"a":2}`, "{": "22P02"}},
	{vector.JSONB.Type(), map[string]string{`{"b":1,"a":2}`: `{"a": 2, "b": 1}`}},
	{integers, map[string]string{
		" { } ": "{}", "[1:2]={1,null}": "{1,NULL}", "[3]={1}": "22P02", "[0:0]={1}": "0A000", "{{1}}": "0A000",
		"{1,x}": "22P02", "{1,,2}": "22P02", "{1": "22P02", "{1}x": "22P02", "1": "22P02",
	}},
	{vector.ArrayOf(integers), map[string]string{"{{1, 2},{3,4}}": "{{1,2},{3,4}}", "{}": "{}", "{{1,2},{3}}": "22P02"}},
	{texts, map[string]string{
		`{ a b ,"",nUll,"null",\null,a\ ,"\"\\"}`: `{"a b","",NULL,"null","null","a ","\"\\"}`, `{a"b"}`: "22P02",
	}},
	{pair, map[string]string{
		`("{1,2}", a"b""\\")`: `("{1,2}"," ab""\\")`, `(,"")`: `(,"")`, "({1})": "22P02", "(,,)": "22P02", "({1},": "22P02",
	}},
}

// One builder takes all the cases of a type, which shows that a failure leaves nothing behind.
func TestParseAndFormat(t *testing.T) {
	zone := time.FixedZone("", 3600)
	for _, test := range literals {
		parse, out := NewParser(test.typ, zone), vector.NewBuilder(test.typ)
		for range 2 {
			for input, want := range test.cases {
				got, row := "", out.Len()
				if err := parse([]byte(input), out); err != nil {
					got = string(sqlerr.From(err).Code)
				} else {
					got = string(NewFormatter(out.Vector(), zone)(nil, row))
					row++
				}
				if got != want || out.Len() != row {
					t.Errorf("%s %q: got %s and %d rows, want %s and %d", test.typ, input, got, out.Len(), want, row)
				}
			}
		}
	}
}

func TestFormatDoesNotAllocate(t *testing.T) {
	dst := make([]byte, 0, 256)
	for _, test := range literals {
		for input := range test.cases {
			out := vector.NewBuilder(test.typ)
			if NewParser(test.typ, time.UTC)([]byte(input), out) != nil {
				continue
			}
			format := NewFormatter(out.Vector().AsConstant(), time.UTC)
			if allocations := testing.AllocsPerRun(10, func() { format(dst, 5) }); allocations > 0 {
				t.Errorf("%s %q: %v allocations", test.typ, input, allocations)
			}
		}
	}
}

func TestFloatsRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		short := strconv.FormatFloat(random.NormFloat64()*1e4, 'f', random.IntN(12), 64)
		want, err := strconv.ParseFloat(short, 64)
		if got, gotErr := ParseFloat([]byte(short), 64); got != want || err != nil || gotErr != nil {
			t.Fatalf("%s: got %v, %v", short, got, gotErr)
		}
		for bitSize, x := range map[int]float64{
			32: float64(math.Float32frombits(random.Uint32())), 64: math.Float64frombits(random.Uint64()),
		} {
			text := AppendFloat(nil, x, bitSize)
			if got, err := ParseFloat(text, bitSize); err != nil || vector.CompareFloats(got, x) != 0 {
				t.Fatalf("%v was written as %s and read as %v, %v", x, text, got, err)
			}
		}
	}
}
