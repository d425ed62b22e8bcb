package aggregate

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/cast"
	"github.com/flowsql/flowsql/vector/internal/vectortest"
	"github.com/flowsql/flowsql/vector/pgtext"
)

var (
	registry    = function.NewRegistry(Functions())
	testContext = &function.Context{Zone: time.UTC}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bind resolves a call, and casts the columns to suit it.
func bind(t *testing.T, name string, columns ...*vector.Vector) (*function.Call, []*vector.Vector) {
	t.Helper()
	call, err := registry.Resolve(name, (&vector.Batch{Columns: columns}).Types())
	check(t, err)
	args := make([]*vector.Vector, len(columns))
	for i, column := range columns {
		args[i], err = cast.New(column.Type(), call.Args[i], false)(testContext, columns[i:i+1], column.Len())
		check(t, err)
	}
	return call, args
}

// fold returns the aggregate of n rows.
func fold(call *function.Call, options function.AccumulatorOptions, args []*vector.Vector, n int) (*vector.Vector, error) {
	a := New(call, options)
	a.Grow(1)
	if err := a.Add(make([]uint32, n), args, nil); err != nil {
		return nil, err
	}
	return a.Result([]uint32{0})
}

// parseColumn reads a type's name and an array of its rows.
func parseColumn(t *testing.T, text string) *vector.Vector {
	name, rows, _ := strings.Cut(text, " ")
	kind, _ := vector.KindNamed(name)
	b := vector.NewBuilder(vector.ArrayOf(kind.Type()))
	check(t, pgtext.NewParser(b.Type(), time.UTC)([]byte(rows), b))
	return b.Vector().Child(0)
}

// alike allows floats to round differently.
func alike(t vector.Type, a, b string) bool {
	x, xErr := strconv.ParseFloat(a, 64)
	y, yErr := strconv.ParseFloat(b, 64)
	isFloat := t.Kind == vector.Float4 || t.Kind == vector.Float8
	return a == b || isFloat && xErr == nil && yErr == nil && math.Abs(x-y) <= 1e-12*max(min(math.Abs(x), math.Abs(y)), 1)
}

func TestAnswersArePostgreSQLs(t *testing.T) {
	file, err := os.ReadFile("testdata/postgres.txt")
	check(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(file)), "\n")[1:] {
		fields := strings.Split(line, "|")
		var columns []*vector.Vector
		for _, field := range fields[2:] {
			columns = append(columns, parseColumn(t, field))
		}
		call, args := bind(t, fields[0], columns...)
		for _, retracts := range []bool{false, true} {
			if retracts && call.OrderMatters {
				continue
			}
			result, err := fold(call, function.AccumulatorOptions{Context: testContext, Retracts: retracts}, args, args[0].Len())
			if err != nil {
				t.Errorf("%s: %v", line, err)
			} else if got := vectortest.Print(result)[0]; !alike(call.Result, got, fields[1]) {
				t.Errorf("%s: got %s (retracts: %t)", line, got, retracts)
			}
		}
	}
}

func TestFailures(t *testing.T) {
	for _, test := range []struct {
		name, column string
		code         sqlerr.Code
	}{
		{"sum", "float8 {1e308,1e308}", sqlerr.NumericValueOutOfRange},
		{"sum", "numeric {9e37,9e37}", sqlerr.NumericValueOutOfRange},
		{"sum", `interval {"2147483647 days","1 day"}`, sqlerr.DatetimeFieldOverflow},
		{"single_value", "int4 {1,NULL}", sqlerr.CardinalityViolation},
	} {
		call, args := bind(t, test.name, parseColumn(t, test.column))
		for _, retracts := range []bool{false, true} {
			if _, err := fold(call, function.AccumulatorOptions{Retracts: retracts}, args, 2); !sqlerr.Is(err, test.code) {
				t.Errorf("%+v: got %v (retracts: %t)", test, err, retracts)
			}
		}
	}
}

func TestFailuresOfPairs(t *testing.T) {
	const values = "float8 {1,2}"
	for _, test := range []struct {
		name, first, second string
		code                sqlerr.Code
	}{
		{"percentile_cont", "float8 {0.1,0.9}", values, sqlerr.GroupingError},
		{"percentile_cont", "float8 {NULL,0.9}", values, sqlerr.GroupingError},
		{"percentile_disc", "float8 {0.1,0.9}", values, sqlerr.GroupingError},
		{"approx_percentile", values, "float8 {0.1,0.9}", sqlerr.GroupingError},
		{"approx_percentile", values, "float8 {0.1,NULL}", sqlerr.GroupingError},
		{"json_object_agg", "text {a,NULL}", values, sqlerr.InvalidParameterValue},
		{"jsonb_object_agg", "jsonb {1,2}", values, sqlerr.InvalidParameterValue},
	} {
		call, args := bind(t, test.name, parseColumn(t, test.first), parseColumn(t, test.second))
		for _, retracts := range []bool{false, true} {
			if _, err := fold(call, function.AccumulatorOptions{Context: testContext, Retracts: retracts}, args, 2); !sqlerr.Is(err, test.code) {
				t.Errorf("%+v: got %v (retracts: %t)", test, err, retracts)
			}
		}
	}
}

func TestJSONAggStartsALineForEachNestedValue(t *testing.T) {
	arrays := vector.OfArrays([]vector.Span{{Len: 2}, {}, {Len: 1}}, parseColumn(t, "int4 {1,2}"), vector.Bitmap{0b101})
	call, args := bind(t, "json_agg", arrays)
	result, err := fold(call, function.AccumulatorOptions{Context: testContext}, args, 3)
	check(t, err)
	if got := string(result.Bytes(0)); got != "[[1,2], null, \n [1]]" {
		t.Errorf("got %q", got)
	}
}

func TestWithdrawnRowsLeaveNoTrace(t *testing.T) {
	for column, want := range map[string]string{
		"float8 {0.1,1e300,1e300}": "0.1", "float8 {0.1,NaN,NaN}": "0.1", "numeric {1.5,0.001,0.001}": "1.5",
	} {
		call, args := bind(t, "sum", parseColumn(t, column))
		a := New(call, function.AccumulatorOptions{Retracts: true})
		a.Grow(1)
		check(t, a.Add(make([]uint32, 3), args, []int8{1, 1, -1}))
		result, err := a.Result([]uint32{0})
		check(t, err)
		if got := vectortest.Print(result)[0]; got != want {
			t.Errorf("%s: got %s, want %s", column, got, want)
		}
	}
}

func TestDistinctEstimatesAreClose(t *testing.T) {
	for _, n := range []int{maxHashes, maxHashes + 1, 800, 5000, 200_000} {
		column, values := vector.Make[int64](vector.Int8.Type(), 2*n)
		groups := make([]uint32, len(values))
		for i := range values {
			values[i], groups[i] = int64(i%n), uint32(min(i/300, 1))
		}
		call, args := bind(t, "approx_count_distinct", column)
		a := New(call, function.AccumulatorOptions{})
		a.Grow(3)
		check(t, a.Add(groups, args, nil))
		check(t, a.Merge([]uint32{2, 2}, a.State([]uint32{0, 1})))
		result, err := a.Result([]uint32{2})
		check(t, err)
		if got := vector.At[int64](result, 0); math.Abs(float64(got)/float64(n)-1) > 0.025 {
			t.Errorf("estimated %d values as %d", n, got)
		}
	}
}
