package function

import (
	"fmt"
	"slices"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

type types = []vector.Type

var (
	unknown  = vector.Unknown.Type()
	boolean  = vector.Bool.Type()
	smallint = vector.Int2.Type()
	integer  = vector.Int4.Type()
	bigint   = vector.Int8.Type()
	double   = vector.Float8.Type()
	text     = vector.Text.Type()
	date     = vector.Date.Type()
	money    = vector.NumericOf(15, 2)
	varchar3 = vector.Type{Kind: vector.Varchar, Size: 3}
	integers = vector.ArrayOf(integer)
	texts    = vector.ArrayOf(text)
)

func record(fields ...vector.Type) vector.Type {
	t := vector.RecordOf(nil)
	for _, field := range fields {
		t.Fields = append(t.Fields, vector.Field{Type: field})
	}
	return t
}

// takes returns an overload whose result is like its first argument.
func takes(args ...Pattern) Overload {
	return Overload{Args: args, Result: args[0], Bind: func(*Call) error { return nil }}
}

func sampleRegistry() *Registry {
	int4, int8, numeric, float8, str := Is(vector.Int4), Is(vector.Int8), Is(vector.Numeric), Is(vector.Float8), Is(vector.Text)
	concat := takes(Any)
	concat.Variadic = true
	return NewRegistry([]Function{
		{Name: "+", Overloads: []Overload{takes(int4, int4), takes(int8, int8), takes(numeric, numeric), takes(float8, float8)}},
		{Name: "||", Overloads: []Overload{takes(str, str), takes(Any, str), takes(str, Any)}},
		{Name: "round", Overloads: []Overload{takes(numeric), takes(float8), takes(numeric, int4)}},
		{Name: "gcd", Overloads: []Overload{takes(int4), takes(int8)}},
		{Name: "length", Aliases: []string{"char_length"}, Overloads: []Overload{takes(Is(vector.Bytea)), takes(str)}},
		{Name: "concat", Overloads: []Overload{concat}},
	}, []Function{
		{Name: "+", Volatility: ReadsClock, Overloads: []Overload{takes(Is(vector.Date), int4), takes(int4, int4)}},
		{Name: "||", Overloads: []Overload{takes(AnyArray, AnyArray), takes(AnyArray, AnyElement), takes(AnyElement, AnyArray)}},
	})
}

func TestResolve(t *testing.T) {
	registry := sampleRegistry()
	for _, test := range []struct {
		name string
		args types
		want string // The types to cast to, or the error.
	}{
		{"+", types{smallint, integer}, "[integer integer]"},
		{"+", types{integer, bigint}, "[bigint bigint]"},
		{"+", types{money, integer}, "[numeric numeric]"},
		{"+", types{money, double}, "[double precision double precision]"},
		{"+", types{unknown, bigint}, "[bigint bigint]"},
		{"+", types{date, unknown}, "[date integer]"},
		{"+", types{unknown, unknown}, "operator is not unique: unknown + unknown (SQLSTATE 42725)"},
		{"+", types{boolean, money}, "operator does not exist: boolean + numeric (SQLSTATE 42883)"},
		{"+", types{text}, "operator does not exist: + text (SQLSTATE 42883)"},
		{"||", types{unknown, unknown}, "[text text]"},
		{"||", types{varchar3, varchar3}, "[text text]"},
		{"||", types{money, unknown}, "[numeric(15,2) text]"},
		{"||", types{texts, text}, "[text[] text]"},
		{"||", types{integers, unknown}, "[integer[] integer[]]"},
		{"||", types{bigint, integers}, "[bigint bigint[]]"},
		{"||", types{integers, text}, "operator does not exist: integer[] || text (SQLSTATE 42883)"},
		{"round", types{integer}, "[double precision]"},
		{"round", types{unknown}, "[double precision]"},
		{"round", types{integer, smallint}, "[numeric integer]"},
		{"round", types{double, integer}, "function round(double precision, integer) does not exist (SQLSTATE 42883)"},
		{"gcd", types{smallint}, "function gcd(smallint) is not unique (SQLSTATE 42725)"},
		{"char_length", types{unknown}, "[text]"},
		{"concat", types{unknown, integers, varchar3, date}, "[text integer[] character varying(3) date]"},
		{"concat", nil, "function concat() does not exist (SQLSTATE 42883)"},
	} {
		for range 2 { // The second time it comes from the cache.
			call, err := registry.Resolve(test.name, test.args)
			got := fmt.Sprint(err)
			if err == nil {
				got = fmt.Sprint(call.Args)
			}
			if got != test.want {
				t.Errorf("%s%v: got %s, want %s", test.name, test.args, got, test.want)
			}
		}
	}
}

func TestRegistryMergesFamilies(t *testing.T) {
	registry := sampleRegistry()
	var names []string
	for _, f := range registry.All() {
		names = append(names, f.Name)
	}
	if want := []string{"+", "concat", "gcd", "length", "round", "||"}; !slices.Equal(names, want) {
		t.Errorf("names are %v, want %v", names, want)
	}
	if plus := registry.Lookup("+"); len(plus.Overloads) != 6 || plus.Volatility != ReadsClock {
		t.Errorf("+ has %d overloads and volatility %d", len(plus.Overloads), plus.Volatility)
	}
	if call, err := registry.Resolve("+", types{integer, integer}); err != nil || call.Function.Volatility != Immutable {
		t.Errorf("a call should keep the volatility of its own family: %v, %v", call, err)
	}
	if _, err := registry.Resolve("lenght", types{text}); sqlerr.From(err).Hint != `Perhaps you meant "length".` {
		t.Errorf("hint is %q", sqlerr.From(err).Hint)
	}
}

func TestCoercion(t *testing.T) {
	for _, test := range []struct {
		from, to vector.Type
		want     Level
	}{
		{unknown, integers, Implicit},
		{bigint, money, Implicit},
		{money, vector.Float4.Type(), Implicit},
		{double, money, Assignment},
		{date, varchar3, Assignment},
		{text, date, Explicit},
		{boolean, integer, Explicit},
		{boolean, bigint, Never},
		{date, integer, Never},
		{integers, texts, Assignment},
		{vector.ArrayOf(integers), texts, Never},
		{record(unknown, bigint), record(date, integer), Assignment},
		{record(integer), record(integer, integer), Never},
	} {
		if got := Coercion(test.from, test.to); got != test.want {
			t.Errorf("%s to %s: got level %d, want %d", test.from, test.to, got, test.want)
		}
	}
}

func TestCommonType(t *testing.T) {
	for _, test := range []struct {
		types types
		want  vector.Type // Unknown if there is none.
	}{
		{types{unknown, unknown}, text},
		{types{smallint, unknown, bigint, integer}, bigint},
		{types{money, money}, money},
		{types{money, unknown}, vector.Numeric.Type()},
		{types{money, vector.NumericOf(15, 3)}, vector.Numeric.Type()},
		{types{varchar3, text}, vector.Varchar.Type()},
		{types{date, vector.TimestampTZ.Type()}, vector.TimestampTZ.Type()},
		{types{integers, unknown, vector.ArrayOf(double)}, vector.ArrayOf(double)},
		{types{record(unknown, bigint), record(unknown, integer)}, record(text, bigint)},
		{types{integer, text}, unknown},
		{types{date, vector.Time.Type()}, unknown},
		{types{integers, vector.ArrayOf(integers)}, unknown},
	} {
		if got, found := CommonType(test.types); !got.Equal(test.want) || found != (test.want.Kind != vector.Unknown) {
			t.Errorf("%v: got %s, %t, want %s", test.types, got, found, test.want)
		}
	}
}
