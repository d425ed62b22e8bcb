package operators

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/cast"
	"github.com/flowsql/flowsql/vector/pgtext"
)

var (
	registry    = function.NewRegistry(Functions())
	testContext = &function.Context{Zone: time.UTC, Setting: func(name string) (string, bool) {
		return "42", name == "backend_pid"
	}}

	unknown, text              = vector.Unknown.Type(), vector.Text.Type()
	smallint, int4, bigint     = vector.Int2.Type(), vector.Int4.Type(), vector.Int8.Type()
	single, double             = vector.Float4.Type(), vector.Float8.Type()
	money, fraction, unbounded = vector.NumericOf(15, 2), vector.NumericOf(3, 3), vector.Numeric.Type()
	pair                       = vector.RecordOf([]vector.Field{{Type: int4}, {Type: int4}})
)

func column(typ vector.Type, texts ...string) *vector.Vector {
	out := vector.NewBuilder(typ)
	for _, text := range texts {
		if text == "NULL" {
			out.AppendNull()
		} else if err := pgtext.NewParser(typ, time.UTC)([]byte(text), out); err != nil {
			panic(err)
		}
	}
	return out.Vector()
}

// prepare resolves a call and casts its arguments, as the planner does.
func prepare(name string, n int, args []*vector.Vector) (*function.Call, []*vector.Vector, error) {
	var types []vector.Type
	for _, arg := range args {
		types = append(types, arg.Type())
	}
	call, err := registry.Resolve(name, types)
	args = slices.Clone(args)
	for i := 0; err == nil && i < len(args); i++ {
		args[i], err = cast.New(types[i], call.Args[i], false)(testContext, args[i:i+1], n)
	}
	if err != nil {
		return nil, nil, err
	}
	again, err := registry.Resolve(name, call.Args)
	if err == nil && (!slices.EqualFunc(again.Args, call.Args, vector.Type.Equal) || !again.Result.Equal(call.Result)) {
		err = sqlerr.Bug("%v resolves again as %v", call.Args, again.Args)
	}
	return again, args, err
}

// evaluate returns the type and the rows of a call's result, or the SQLSTATE of its error.
func evaluate(name string, n int, args ...*vector.Vector) string {
	var out *vector.Vector
	call, args, err := prepare(name, n, args)
	if err == nil {
		out, err = call.NewKernel()(testContext, args, n)
	}
	if err != nil {
		return string(sqlerr.From(err).Code)
	}
	shown := []byte(out.Type().String() + ":")
	for i := range n {
		if shown = append(shown, ' '); out.IsNull(i) {
			shown = append(shown, "NULL"...)
		} else {
			shown = pgtext.NewFormatter(out, time.UTC)(shown, i)
		}
	}
	return string(shown)
}

func TestResults(t *testing.T) {
	type args = []*vector.Vector
	for _, test := range []struct {
		name string
		args args
		want string
	}{
		{"+", args{column(smallint, "1"), column(int4, "2")}, "integer: 3"},
		{"+", args{column(int4, "1"), column(single, "0.5")}, "double precision: 1.5"},
		{"+", args{column(money, "1.5"), column(money, "2")}, "numeric(16,2): 3.50"},
		{"+", args{column(bigint, "1"), column(fraction, "0.5")}, "numeric: 1.500"},
		{"-", args{column(int4, "1"), column(money, "0.05")}, "numeric(16,2): 0.95"},
		{"-", args{column(fraction, "0.5"), column(money, "1")}, "numeric(17,3): -0.500"},
		{"-", args{column(unbounded, "1.5", "-9e18"), column(unbounded, "2.5", "9e18")}, "numeric: -1.0 -18000000000000000000"},
		{"-", args{column(money, "1")}, "numeric(15,2): -1.00"},
		{"-", args{column(int4, "-2147483648")}, "22003"},
		{"-", args{column(double, "Infinity"), column(double, "Infinity")}, "double precision: NaN"},
		{"@", args{column(smallint, "-32768")}, "22003"},
		{"@", args{column(unbounded, "-1.50")}, "numeric: 1.50"},
		{"*", args{column(money, "-2"), column(fraction, "0.5")}, "numeric(18,5): -1.00000"},
		{"*", args{column(bigint, "9223372036854775807"), column(fraction, "-0.908")}, "numeric: -8374821809464136432.756"},
		{"*", args{column(money, "2", "1"), column(unbounded, "1.5", "1e20")}, "numeric: 3.000 100000000000000000000.00"},
		{"*", args{column(unbounded, "1e37"), column(int4, "10")}, "22003"},
		{"*", args{column(single, "1e30"), column(single, "1e30")}, "22003"},
		{"*", args{column(double, "1e-300"), column(double, "1e-300")}, "22003"},
		{"/", args{column(money, "1"), column(int4, "3")}, "numeric: 0.33333333333333333333"},
		{"/", args{column(double, "1"), column(int4, "0")}, "22012"},
		{"/", args{column(int4, "6", "7", "8"), column(int4, "2", "NULL", "4")}, "integer: 3 NULL 2"},
		{"/", args{column(int4, "6", "7"), column(int4, "NULL", "0")}, "22012"},
		{"%", args{column(money, "-10.5"), column(int4, "3")}, "numeric: -1.50"},
		{"%", args{column(double, "1"), column(int4, "3")}, "42883"},
		{"#", args{column(int4, "5"), column(bigint, "3")}, "bigint: 6"},
		{"~", args{column(int4, "5")}, "integer: -6"},
		{"<<", args{column(smallint, "1", "1", "1"), column(int4, "15", "17", "33")}, "smallint: -32768 0 2"},
		{">>", args{column(bigint, "-8"), column(int4, "2")}, "bigint: -2"},
		{"=", args{column(single, "0.1"), column(fraction, "0.1")}, "boolean: f"},
		{"=", args{column(bigint, "2"), column(money, "2")}, "boolean: t"},
		{"<", args{column(bigint, "9223372036854775807", "0"), column(fraction, "0.5", "0.5")}, "boolean: f t"},
		{"=", args{column(vector.JSON.Type(), "1"), column(unknown, "1")}, "42883"},
		{"=", args{column(pair, "(,1)", "(,1)", "(1,1)"), column(pair, "(1,1)", "(1,2)", "(1,1)")}, "boolean: f f t"},
		{"<", args{column(pair, "(,1)", "(1,)", "NULL"), column(pair, "(1,2)", "(2,0)", "(1,1)")}, "boolean: f t NULL"},
		{"not", args{column(vector.Bool.Type(), "t", "NULL")}, "boolean: f NULL"},
		{"greatest", args{column(int4, "1", "5"), column(bigint, "3", "-3")}, "bigint: 3 5"},
		{"least", args{column(text, "NULL", "b", "NULL"), column(text, "c", "a", "NULL")}, "text: c a NULL"},
		{"least", args{column(int4, "1"), column(text, "a")}, "42804"},
		{"num_nulls", args{column(int4, "NULL", "1"), column(text, "NULL", "a")}, "integer: 2 0"},
		{"pg_typeof", args{column(money, "NULL")}, "text: numeric"},
		{"pg_backend_pid", nil, "integer: 42"},
		{"current_schema", nil, "text: NULL"},
		{"current_setting", args{column(text, "Backend_PID")}, "text: 42"},
		{"current_setting", args{column(text, "x")}, "42704"},
		{"current_setting", args{column(text, "x"), column(unknown, "t")}, "text: NULL"},
	} {
		n := 1
		if test.args != nil {
			n = test.args[0].Len()
		}
		if got := evaluate(test.name, n, test.args...); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestIntegersAgreeWithBigIntegers(t *testing.T) {
	exact := map[string]func(z, x, y *big.Int) *big.Int{
		"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "/": (*big.Int).Quo, "%": (*big.Int).Rem,
	}
	random := rand.New(rand.NewPCG(1, 2))
	for size, typ := range map[int]vector.Type{16: smallint, 32: int4, 64: bigint} {
		edges := []int64{math.MinInt64 >> (64 - size), math.MaxInt64 >> (64 - size), -1, 1, 2, 1 << (size - 2)}
		draw := func() *big.Int {
			if x := int64(random.Uint64()) >> (63 - random.IntN(size)); x != 0 && random.IntN(3) > 0 {
				return big.NewInt(x)
			}
			return big.NewInt(edges[random.IntN(len(edges))])
		}
		for range 1000 {
			x, y := draw(), draw()
			for symbol, compute := range exact {
				result := compute(new(big.Int), x, y)
				want := fmt.Sprintf("%s: %s", typ, result)
				if !result.IsInt64() || result.Int64() < edges[0] || result.Int64() > edges[1] {
					want = "22003"
				}
				a, b := column(typ, x.String()), column(typ, y.String())
				if flat, constant := evaluate(symbol, 1, a, b), evaluate(symbol, 1, a, b.AsConstant()); flat != want || constant != want {
					t.Fatalf("%s %s %s: got %s, and %s by a constant, want %s", x, symbol, y, flat, constant, want)
				}
			}
		}
	}
}

func TestComparisonsAgreeWithSortOrder(t *testing.T) {
	orders := map[string][]int{"=": {0}, "<>": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
	strs := strings.Split("|a|a |a\t|b|abcd|abcde|abcdf|abcdefghijklm|abcdefghijkln|é", "|")
	for _, values := range []*vector.Vector{
		column(int4, "-2147483648", "0", "2147483647"),
		column(double, "-Infinity", "-0", "0", "1.5", "Infinity", "NaN"),
		column(unbounded, "1.50", "1.5", "-1.50", "2", "0.001", "1e30", "-1e30"),
		column(text, strs...),
		column(vector.Type{Kind: vector.Char, Size: 13}, strs...),
		column(vector.Bytea.Type(), `\x`, `\x00`, `\x0000000000`, `\xff`),
		column(vector.ArrayOf(int4), "{}", "{1}", "{1,NULL}", "{2}"),
	} {
		compare, n := vector.Compare(values, values, vector.Order{}), values.Len()
		for symbol, accepted := range orders {
			for j := range n {
				want, mirrored := "boolean:", "boolean:"
				for i := range n {
					want += fmt.Sprintf(" %t", slices.Contains(accepted, compare(i, j)))[:2]
					mirrored += fmt.Sprintf(" %t", slices.Contains(accepted, compare(j, i)))[:2]
				}
				constant := values.Slice(j, j+1).AsConstant()
				got := []string{
					evaluate(symbol, n, values, constant), evaluate(symbol, n, values, constant.Flatten(n)), evaluate(symbol, n, constant, values),
				}
				if !slices.Equal(got, []string{want, want, mirrored}) {
					t.Errorf("%s %s row %d: got %q, want %s and mirrored %s", values.Type(), symbol, j, got, want, mirrored)
				}
			}
		}
	}
}

func TestKernelFollowsItsConstant(t *testing.T) {
	kernel := loopOf(addIntegers[int64]).kernels(bigint)()
	one, two := vector.Scalar[int64](bigint, 1), vector.Scalar[int64](bigint, 2)
	for i, constant := range []*vector.Vector{one, one, two} {
		zeros, _ := vector.Make[int64](bigint, i+1)
		out, err := kernel(testContext, []*vector.Vector{zeros, constant}, i+1)
		if err != nil || vector.At[int64](out, i) != vector.At[int64](constant, 0) {
			t.Errorf("batch %d: got %v, %v", i, out, err)
		}
	}
}

func TestSleepEndsOnCancel(t *testing.T) {
	done := make(chan struct{})
	close(done)
	_, err := function.PerRow(text, sleep)(&function.Context{Done: done}, []*vector.Vector{column(double, "Infinity")}, 1)
	if !sqlerr.Is(err, sqlerr.QueryCanceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkOperators(b *testing.B) {
	const n = vector.DefaultBatchSize
	random := rand.New(rand.NewPCG(1, 2))
	flat := func(typ vector.Type) *vector.Vector {
		texts := make([]string, n)
		for i := range texts {
			texts[i] = fmt.Sprint(random.IntN(2000000))
		}
		return column(typ, texts...)
	}
	constant := func(typ vector.Type, text string) *vector.Vector { return column(typ, text).AsConstant() }
	for _, test := range []struct {
		symbol string
		a, b   *vector.Vector
	}{
		{"+", flat(bigint), flat(bigint)},
		{"*", flat(bigint), flat(bigint)},
		{"%", flat(bigint), constant(int4, "123")},
		{"*", flat(double), flat(double)},
		{"*", flat(bigint), constant(fraction, "0.908")},
		{"-", constant(int4, "1"), flat(money)},
		{"*", flat(unbounded), flat(money)},
		{"-", flat(unbounded), flat(unbounded)},
		{"<", flat(bigint), flat(bigint)},
		{"<", flat(double), flat(double)},
		{"<=", flat(money), constant(int4, "1000000")},
		{">", flat(unbounded), constant(int4, "1000000")},
		{"=", flat(text), constant(text, "1000000")},
		{"<", flat(text), flat(text)},
	} {
		b.Run(fmt.Sprint(test.a.Type(), test.symbol, test.b.Type()), func(b *testing.B) {
			call, args, err := prepare(test.symbol, n, []*vector.Vector{test.a, test.b})
			if err != nil {
				b.Fatal(err)
			}
			for kernel := call.NewKernel(); b.Loop(); {
				if _, err := kernel(testContext, args, n); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/row")
		})
	}
}
