package cast

import (
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/pgtext"
)

var testContext = &function.Context{Zone: time.FixedZone("", -5*3600)}

func column(t *testing.T, typ vector.Type, texts ...string) *vector.Vector {
	t.Helper()
	out := vector.NewBuilder(typ)
	for _, text := range texts {
		if err := pgtext.NewParser(typ, testContext.Zone)([]byte(text), out); err != nil {
			t.Fatal(err)
		}
	}
	return out.Vector()
}

// outcome returns the first row of a cast as text, or the SQLSTATE of its error.
func outcome(t *testing.T, v *vector.Vector, to vector.Type, explicit bool) string {
	t.Helper()
	out, err := New(v.Type(), to, explicit)(testContext, []*vector.Vector{v}, v.Len())
	switch {
	case err != nil:
		return string(sqlerr.From(err).Code)
	case !out.Type().Equal(to) || out.IsConstant() != v.IsConstant():
		t.Errorf("%s to %s gave a %s, constant %t", v.Type(), to, out.Type(), out.IsConstant())
	case out.IsNull(0):
		return "NULL"
	}
	return string(pgtext.NewFormatter(out, testContext.Zone)(nil, 0))
}

func TestCasts(t *testing.T) {
	var (
		unknown, text, boolean = vector.Unknown.Type(), vector.Text.Type(), vector.Bool.Type()
		smallint, integer      = vector.Int2.Type(), vector.Int4.Type()
		single, money          = vector.Float4.Type(), vector.NumericOf(15, 2)
		date, instant, binary  = vector.Date.Type(), vector.TimestampTZ.Type(), vector.JSONB.Type()
		varchar2, char4        = vector.Type{Kind: vector.Varchar, Size: 2}, vector.Type{Kind: vector.Char, Size: 4}
	)
	record := func(field vector.Type) vector.Type { return vector.RecordOf([]vector.Field{{Type: field}}) }
	for _, test := range []struct {
		from  vector.Type
		input string
		to    vector.Type
		want  string
	}{
		{integer, "32768", smallint, "22003"},
		{integer, "-5", boolean, "t"},
		{integer, "7", money, "7.00"},
		{bigint, "10000000000000", money, "22003"},
		{bigint, "-9223372036854775808", wide, "-9223372036854775808"},
		{money, "-2.5", integer, "-3"},
		{money, "9.95", vector.NumericOf(3, 1), "10.0"},
		{money, "9.95", vector.NumericOf(2, 1), "22003"},
		{money, "0.1", vector.NumericOf(30, 3), "0.100"},
		{money, "0.1", single, "0.1"},
		{vector.NumericOf(18, 2), "9007199254740993.01", double, "9.007199254740994e+15"},
		{wide, "1.005", money, "1.01"},
		{wide, "1e19", bigint, "22003"},
		{double, "2.5", integer, "2"},
		{double, "9223372036854775807", bigint, "22003"},
		{double, "NaN", smallint, "22003"},
		{double, "1e-60", single, "22003"},
		{single, "0.1", wide, "0.1"},
		{boolean, "t", integer, "1"},
		{boolean, "t", text, "true"},
		{boolean, "t", bigint, "42846"},
		{integer, "12345", varchar2, "12"},
		{text, "é", char4, "é   "},
		{char4, "a", varchar2, "a"},
		{text, "x", integer, "22P02"},
		{text, "15", vector.NumericOf(3, -1), "0A000"},
		{unknown, "today", date, "1969-12-31"},
		{unknown, "{abc}", vector.ArrayOf(varchar2), "{ab}"},
		{date, "2024-05-06", instant, "2024-05-06 00:00:00-05"},
		{date, "infinity", timestamp, "infinity"},
		{date, "300000-01-01", timestamp, "22008"},
		{instant, "2024-05-06 01:00Z", date, "2024-05-05"},
		{timestamp, "infinity", vector.Time.Type(), "NULL"},
		{timestamp, "2024-05-06 01:02:03.5", vector.Type{Kind: vector.Timestamp, Size: 1}, "2024-05-06 01:02:04"},
		{vector.Interval.Type(), "-1 hour", vector.Time.Type(), "23:00:00"},
		{vector.JSON.Type(), `{"a":1}`, binary, `{"a": 1}`},
		{binary, "1.5", integer, "2"},
		{binary, `"1"`, integer, "22023"},
		{vector.ArrayOf(vector.ArrayOf(double)), "{{1.5},{NULL}}", vector.ArrayOf(vector.ArrayOf(integer)), "{{2},{NULL}}"},
		{vector.ArrayOf(integer), "{70000}", vector.ArrayOf(smallint), "22003"},
		{record(text), "(x)", record(integer), "22P02"},
		{record(integer), "(1)", record(money), "(1.00)"},
	} {
		v := column(t, test.from, test.input)
		for _, v := range []*vector.Vector{v, v.AsConstant()} {
			if got := outcome(t, v, test.to, true); got != test.want {
				t.Errorf("%s %q to %s: got %s, want %s", test.from, test.input, test.to, got, test.want)
			}
		}
		if got := outcome(t, v.WithValidity(vector.NoneValid(1)), test.to, true); got != "NULL" && test.want != "42846" {
			t.Errorf("%s %q under a NULL to %s: got %s", test.from, test.input, test.to, got)
		}
	}
}

func TestAssignmentRefusesLongStrings(t *testing.T) {
	for input, want := range map[string]string{"abc": "22001", "ab  ": "ab"} {
		v := column(t, vector.Text.Type(), input)
		if got := outcome(t, v, vector.Type{Kind: vector.Varchar, Size: 2}, false); got != want {
			t.Errorf("%q: got %s, want %s", input, got, want)
		}
	}
}

func TestElementsOfOtherRowsAreLeftAlone(t *testing.T) {
	v := column(t, vector.ArrayOf(vector.Text.Type()), "{x}", "{1}").Take([]uint32{1})
	if got := outcome(t, v, vector.ArrayOf(bigint), true); got != "{1}" {
		t.Errorf("got %s", got)
	}
}
