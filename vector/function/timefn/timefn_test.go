package timefn

import (
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

func checkCases(t *testing.T, cases string) {
	t.Helper()
	for line := range strings.SplitSeq(strings.TrimSpace(cases), "\n") {
		call, want, found := strings.Cut(strings.TrimLeft(line, "\t"), " => ")
		if !found {
			continue
		}
		words := strings.Split(call, "|")
		if got := evaluate(contextIn(t, words[0]), words[1], words[2:]...); got != want {
			t.Errorf("%s: got %q, want %q", call, got, want)
		}
	}
}

func TestAnswersOfPostgreSQL(t *testing.T) {
	data, err := os.ReadFile("testdata/postgres.txt")
	if err != nil {
		t.Fatal(err)
	}
	_, cases, _ := strings.Cut(string(data), "\n")
	checkCases(t, cases)
}

func TestClock(t *testing.T) {
	checkCases(t, `
		Asia/Tokyo|now => 2025-03-15 08:59:50.123456+09
		UTC|statement_timestamp => 2025-03-14 23:59:50.123456+00
		UTC|current_timestamp|int4 2 => 2025-03-14 23:59:50.12+00
		Asia/Tokyo|current_date => 2025-03-15
		Asia/Tokyo|localtimestamp|int4 0 => 2025-03-15 08:59:50
		Asia/Tokyo|localtime|int4 9 => 08:59:50.123456
		UTC|localtime|int4 -1 => error 22023
		Asia/Tokyo|age|timestamp 2000-01-01 => 25 years 2 mons 14 days`)
}

func TestTimeBucket(t *testing.T) {
	checkCases(t, `
		UTC|time_bucket|interval 300.000s|timestamp 2024-08-15 13:47:29 => 2024-08-15 13:45:00
		UTC|time_bucket|interval 1 week|timestamp 1999-12-31 => 1999-12-27 00:00:00
		UTC|time_bucket|interval 1 week|date 2024-08-15|date 2017-12-31 => 2024-08-11
		UTC|time_bucket|interval 3 months|date 2024-08-15 => 2024-07-01
		UTC|time_bucket|interval 1 year|timestamp 2024-02-15|timestamp 2000-04-01 => 2023-04-01 00:00:00
		UTC|time_bucket|interval 5 min|timestamp 2024-08-15 13:47:29|interval -2.5 min => 2024-08-15 13:42:30
		Asia/Tokyo|time_bucket|interval 1 day|timestamptz 2024-08-15 03:00 => 2024-08-14 09:00:00+09
		UTC|time_bucket|interval 1 day|timestamptz 2024-03-31 12:00|text Europe/Berlin => 2024-03-30 23:00:00+00
		UTC|time_bucket|interval 1 day|timestamptz 2024-08-15 12:00|text Europe/Berlin|timestamptz|interval 6h => 2024-08-15 04:00:00+00
		UTC|time_bucket|interval 1 day|timestamp infinity => infinity
		UTC|time_bucket|interval 1 day|timestamp 2024-08-15|timestamp => NULL
		UTC|time_bucket|int4 10|int4 -3 => -10
		UTC|time_bucket|int4 10|int4 21|int4 2 => 12
		UTC|time_bucket|int4 10|int4 -2147483648 => error 22008
		UTC|time_bucket|interval 100000000 days|timestamp 1999-01-01 => error 22008
		UTC|time_bucket|interval 0|timestamp 2024-08-15 => error 22023
		UTC|time_bucket|interval 1 hour|date 2024-08-15 => error 22023
		UTC|time_bucket|interval 1 month 1 day|timestamp 2024-08-15 => error 0A000`)
}

func TestInfinitiesAndLimits(t *testing.T) {
	checkCases(t, `
		UTC|extract|text year|timestamp infinity => error 0A000
		UTC|date_part|text year|date -infinity => -Inf
		UTC|extract|text hour|timestamp infinity => NULL
		UTC|extract|text hour|interval 2200000000 hours => 2200000000
		UTC|age|timestamp infinity|timestamp 2024-01-01 => error 22008
		UTC|+|timestamp 294246-12-31|interval 1 day => error 22008
		UTC|-|timestamp 294246-12-31|timestamp 4000-01-01 BC => error 22008
		UTC|date_trunc|text millennium|timestamp 4714-12-01 BC => error 22008
		UTC|to_char|timestamp 2024-01-01|text  => NULL`)
}

// wander returns instants that drift back and forth across a change of the clocks in New York and
// Lord Howe. With oddities it has infinities too, and NULLs over values that no kernel could take.
func wander(random *rand.Rand, n int, oddities bool) *vector.Vector {
	changes := []int64{1710054000, 1730613600, 1712415600, 1728142200}
	values, valid := make([]int64, n), vector.AllValid(n)
	ts := changes[random.IntN(len(changes))]*datetime.MicrosPerSecond - datetime.MicrosPerHour
	for i := range values {
		ts += (random.Int64N(5) - 1) * []int64{1, datetime.MicrosPerSecond, 5 * datetime.MicrosPerMinute}[random.IntN(3)]
		switch values[i] = ts; {
		case oddities && random.IntN(20) == 0:
			values[i] = datetime.TimestampInfinity
		case oddities && random.IntN(20) == 0:
			values[i] = datetime.TimestampMinusInfinity + 1
			valid.SetNull(i)
		}
	}
	return vector.Of(vector.TimestampTZ.Type(), values, valid)
}

// prepare binds a call whose arguments are literals, ? for the subject, or "column" and words to cycle through.
func prepare(t testing.TB, ctx *function.Context, text string, subject *vector.Vector) (*function.Call, []*vector.Vector) {
	t.Helper()
	words := strings.Split(text, "|")
	args := make([]*vector.Vector, len(words)-1)
	for i, word := range words[1:] {
		var err error
		if word == "?" {
			args[i] = subject
		} else if choices := strings.Fields(word); choices[0] == "column" {
			column := vector.NewBuilder(vector.Text.Type())
			for row := range subject.Len() {
				column.AppendString(choices[1+row%(len(choices)-1)])
			}
			args[i] = column.Vector()
		} else if args[i], err = literal(ctx, word); err != nil {
			t.Fatal(err)
		}
	}
	call, err := resolve(words[0], args)
	if err != nil {
		t.Fatal(err)
	}
	return call, args
}

func TestBatchesAgreeWithSingleRows(t *testing.T) {
	const n = 150
	random := rand.New(rand.NewPCG(1, 2))
	for _, text := range []string{
		"extract|text hour|?", "extract|text day|?", "extract|text second|?", "date_part|text julian|?",
		"extract|text timezone|?", "extract|column minute dow|?",
		"date_trunc|text hour|?", "date_trunc|text day|?", "date_trunc|text month|?|column Asia/Tokyo EST5EDT",
		"date_bin|interval 7 min|?|timestamptz 2030-01-01", "time_bucket|interval 2 hours|?|text America/New_York",
		"to_char|?|text YYYY-MM-DD TZ", "to_char|?|text Day HH24:MI OF", "to_char|?|text DD HH SS MI TZ", "to_char|?|column SS.US AM",
		"timezone|column UTC Australia/Lord_Howe|?", "+|?|interval 90 min", "-|?|interval 1 day", "+|interval 1 month|?",
	} {
		var kernel function.Kernel // One serves every zone, as when a prepared statement outlives a SET.
		for round, zone := range strings.Fields(strings.Repeat("UTC America/New_York Australia/Lord_Howe ", 6)) {
			ctx := contextIn(t, zone)
			call, args := prepare(t, ctx, text, wander(random, n, round%2 == 0))
			if kernel == nil {
				kernel = call.NewKernel()
			}
			batch, err := kernel(ctx, args, n)
			if err != nil {
				t.Fatalf("%s in %s: %v", text, zone, err)
			}
			for i := range n {
				var row []*vector.Vector
				for _, arg := range args {
					row = append(row, arg.Slice(i&arg.Mask(), i&arg.Mask()+1))
				}
				single, err := call.NewKernel()(ctx, row, 1)
				if err != nil || show(ctx, single, 0) != show(ctx, batch, i) {
					t.Fatalf("%s in %s, round %d, row %d: %s differs from the row alone (%v)", text, zone, round, i, show(ctx, batch, i), err)
				}
			}
		}
	}
}

func TestTemplatesOfAnyShapeGiveAValueOrAnError(t *testing.T) {
	random, ctx := rand.New(rand.NewPCG(3, 4)), contextIn(t, "UTC")
	jumble := func(pieces ...string) (text string) {
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		return "text " + text
	}
	keywords := strings.Fields(`FM FX TM th " \ é - YYYY Y,YYY IYYY CC J DDD IDDD IW WW W ID MM Mon RM DD HH AM BC SSSS US FF1 TZH TZM`)
	for range 5000 {
		template := jumble(append(keywords, " ")...)
		for _, got := range []string{
			evaluate(ctx, "to_timestamp", jumble("1", "20", "2147483647", "-", "+", " ", ",", "é", "may", "x"), template),
			evaluate(ctx, "to_char", "interval -178956970 years -8 mons -2147483648 days -2562047788:00:00", template),
		} {
			if strings.HasPrefix(got, "error") && !strings.HasPrefix(got, "error 22") {
				t.Fatalf("%s: %s", template, got)
			}
		}
	}
}

func TestEndlessSeriesStops(t *testing.T) {
	ctx, done, errEnough := contextIn(t, "UTC"), make(chan struct{}), errors.New("enough")
	call, args := prepare(t, ctx, "generate_series|timestamp 2024-01-01|timestamp infinity|interval 1 us", nil)
	if err := call.NewExpander()(ctx, args, 1, func([]uint32, *vector.Batch) error { return errEnough }); !errors.Is(err, errEnough) {
		t.Errorf("when its reader fails: got %v", err)
	}
	ctx.Done = done
	close(done)
	if err := call.NewExpander()(ctx, args, 1, func([]uint32, *vector.Batch) error { return nil }); !sqlerr.Is(err, sqlerr.QueryCanceled) {
		t.Errorf("when cancelled: got %v", err)
	}
}

func BenchmarkKernels(b *testing.B) {
	const n = vector.DefaultBatchSize
	ctx, values := contextIn(b, "America/New_York"), make([]int64, n)
	for i := range values {
		values[i] = ctx.Now + int64(i)*100*datetime.MicrosPerMilli
	}
	for _, text := range []string{
		"extract|text hour|?", "extract|text epoch|?", "date_trunc|text minute|?", "+|?|interval 5 s",
		"to_char|?|text YYYY-MM-DD", "to_char|?|text YYYY-MM-DD HH24:MI:SS.MS",
	} {
		b.Run(text, func(b *testing.B) {
			call, args := prepare(b, ctx, text, vector.Of(vector.TimestampTZ.Type(), values, nil))
			kernel := call.NewKernel()
			for b.Loop() {
				if _, err := kernel(ctx, args, n); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/row")
		})
	}
}
