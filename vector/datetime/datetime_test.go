package datetime

import (
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var newYork = must(LoadZone("America/New_York"))

// reprint reads a text as a type, or as an interval with the given fields, and returns its output or SQLSTATE.
func reprint(kind, text string) string {
	switch input := []byte(text); kind {
	case "date":
		return printed(AppendDate)(ParseDate(input))
	case "time":
		return printed(AppendTime)(ParseTime(input))
	case "timestamp":
		return printed(AppendTimestamp)(ParseTimestamp(input))
	case "timestamptz":
		offsets := OffsetsOf(newYork)
		return printed(offsets.AppendTimestampTZ)(ParseTimestampTZ(input, newYork))
	case "interval":
		return printed(AppendInterval)(ParseInterval(input))
	default:
		from, to, _ := strings.Cut(kind, " to ")
		return printed(AppendInterval)(ParseIntervalFields(input, from, to))
	}
}

func printed[T any](write func([]byte, T) []byte) func(T, error) string {
	return func(value T, err error) string {
		if err != nil {
			return "error " + string(sqlerr.From(err).Code)
		}
		return string(write(nil, value))
	}
}

func TestInputAsInPostgreSQL(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile("testdata/input.txt")))), "\n")
	for _, line := range lines[1:] {
		input, want, _ := strings.Cut(line, " => ")
		kind, text, _ := strings.Cut(input, "|")
		if got := reprint(kind, text); got != want {
			t.Errorf("%s %q: got %s, want %s", kind, text, got, want)
		}
	}
}

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range int64(200_000) {
		days := i - 50_000
		if i >= daysPer400Years {
			days = MinDate + random.Int64N(MaxDate-MinDate)
		}
		want := time.Unix(days*86400, 0).UTC()
		year, month, day := Civil(days)
		isoYear, week := ISOWeek(days)
		wantISOYear, wantWeek := want.ISOWeek()
		got := [...]int64{year, month, day, Weekday(days), DayOfYear(days), isoYear, week, DaysOf(year, month, day)}
		for j, n := range [...]int{want.Year(), int(want.Month()), want.Day(), int(want.Weekday()), want.YearDay(), wantISOYear, wantWeek, int(days)} {
			if got[j] != int64(n) || !IsValidDay(year, month, day) {
				t.Fatalf("%s: got %v", want, got)
			}
		}
	}
}

// A leading space keeps a text from the fast reader, and means nothing to the general one.
func TestFastReaderAgreesWithGeneralOne(t *testing.T) {
	const noise = "0123456789012345-+:. TZ/\xff"
	random := rand.New(rand.NewPCG(3, 4))
	layouts := []string{time.DateOnly, time.DateTime, time.RFC3339Nano, "2006-01-02 15:04:05.000-07", "2006-01-02T15:04:05.0000000-0700"}
	for range 20_000 {
		text := time.Unix(0, random.Int64()).In(newYork).AppendFormat(nil, layouts[random.IntN(len(layouts))])
		for range random.IntN(3) {
			text[random.IntN(len(text))] = noise[random.IntN(len(noise))]
		}
		for _, kind := range []string{"date", "timestamp", "timestamptz"} {
			if fast, general := reprint(kind, string(text)), reprint(kind, " "+string(text)); fast != general {
				t.Fatalf("%s %q: %s, but %s after a space", kind, text, fast, general)
			}
		}
	}
}

func TestOutputReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		ts := random.Int64N(MaxTimestamp) >> random.IntN(20)
		if random.IntN(2) == 0 {
			ts = -(ts % -MinTimestamp)
		}
		text := AppendTimestampTZ(nil, ts, newYork)
		if back, err := ParseTimestampTZ(text, time.UTC); back != ts {
			t.Fatalf("%d is written %s and read as %d (%v)", ts, text, back, err)
		}
		v := Interval{int32(random.Uint32()) >> random.IntN(33), int32(random.Uint32()) >> random.IntN(33), int64(random.Uint64()) >> random.IntN(65)}
		text = AppendInterval(nil, v)
		if back, err := ParseInterval(text); back != v {
			t.Fatalf("%v is written %s and read as %v (%v)", v, text, back, err)
		}
	}
}

func TestJumbledInputGivesAValueOrADataError(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	pieces := append(strings.Fields("1 12 2024 20240101 99999999999999999999 2147483647 - + : . / , T j P Y may pm bc ago day utc é"), " ", " ")
	for range 20_000 {
		var text string
		for range random.IntN(9) {
			text += pieces[random.IntN(len(pieces))]
		}
		for _, kind := range []string{"date", "time", "timestamptz", "interval", "minute to second"} {
			if got := reprint(kind, text); strings.HasPrefix(got, "error") && !strings.HasPrefix(got, "error 22") {
				t.Fatalf("%s %q: %s", kind, text, got)
			}
		}
	}
}

func TestResolveRelative(t *testing.T) {
	now := must(ParseTimestampTZ([]byte("2025-03-15 01:02:03.5Z"), time.UTC))
	for _, c := range []struct{ kind, text, want string }{
		{"timestamptz", "now", "2025-03-14 21:02:03.5-04"},
		{"time", " NOW ", "21:02:03.5"},
		{"date", "yesterday", "2025-03-13"},
		{"timestamp", "today", "2025-03-14 00:00:00"},
		{"timestamptz", "tomorrow 13:00 +02", "2025-03-15 07:00:00-04"},
	} {
		if got := reprint(c.kind, c.text); got != "error 0A000" {
			t.Errorf("%q without a clock: got %s", c.text, got)
		}
		if text, ok := ResolveRelative(c.text, now, newYork); !ok || reprint(c.kind, text) != c.want {
			t.Errorf("%q: got %q, want %s", c.text, text, c.want)
		}
	}
	if text, ok := ResolveRelative("Nowhere", now, newYork); ok || text != "Nowhere" {
		t.Errorf("a text without such a word became %q", text)
	}
}

func TestZones(t *testing.T) {
	july := must(ParseTimestamp([]byte("2024-07-01")))
	describe := printed(func(dst []byte, zone *time.Location) []byte {
		return AppendOffset(append(dst, zone.String()+" "...), ToLocal(july, zone)-july)
	})
	for _, c := range []struct{ name, set, at string }{
		{"utc", "UTC +00", "UTC +00"},
		{"america/port-au-prince", "America/Port-au-Prince -04", "America/Port-au-Prince -04"},
		{"CET", "CET +02", "CET +01"},
		{"pst", "error 22023", "PST -08"},
		{"-7", "<-07>+07 -07", "-7 +07"},
		{"5.5", "<+05:30>-05:30 +05:30", "error 22023"},
		{"+03:30", "+03:30 -03:30", "+03:30 -03:30"},
		{"gmt-05:00", "GMT-05:00 +05", "GMT-05:00 +05"},
		{"A3B,M3.2.0,M11.1.0", "A3B,M3.2.0,M11.1.0 -02", "A3B,M3.2.0,M11.1.0 -02"},
		{"Local", "error 22023", "error 22023"},
		{"", "error 22023", "error 22023"},
	} {
		if set, at := describe(LoadZone(c.name)), describe(LookupZone(c.name)); set != c.set || at != c.at {
			t.Errorf("%q: got %s and %s, want %s and %s", c.name, set, at, c.set, c.at)
		}
	}
	for _, name := range ZoneNames() {
		if _, err := LoadZone(name); err != nil {
			t.Error(err)
		}
	}
}

func TestCachedOffsetsAgreeWithPackageTime(t *testing.T) {
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "CET-1CEST,M3.5.0,M10.5.0/3"} {
		zone := must(LoadZone(name))
		for _, stride := range []int64{7 * MicrosPerHour, -7 * MicrosPerHour} {
			offsets := OffsetsOf(zone)
			for i := range int64(50_000) {
				utc := DaysOf(2025, 1, 1)*MicrosPerDay + i*stride
				if _, want := time.UnixMicro(utc).In(zone).Zone(); offsets.At(utc) != int64(want)*MicrosPerSecond {
					t.Fatalf("%s at %s: got %d", name, AppendTimestamp(nil, utc), offsets.At(utc))
				}
			}
		}
	}
}

func TestRounding(t *testing.T) {
	for text, want := range map[string]string{
		"2024-01-01 23:59:59.95": "2024-01-02 00:00:00",
		"1999-01-01 00:00:00.25": "1999-01-01 00:00:00.2",
		"1960-01-01 00:00:00.26": "1960-01-01 00:00:00.3",
		"infinity":               "infinity",
	} {
		if got := AppendTimestamp(nil, RoundTimestamp(must(ParseTimestamp([]byte(text))), 1)); string(got) != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	for micros, want := range map[int64]string{-1_500_000: "-00:00:02", 499_999: "00:00:00", math.MaxInt64: "error 22008"} {
		if got := printed(AppendInterval)(RoundInterval(Interval{Micros: micros}, 0)); got != want {
			t.Errorf("%d microseconds: got %s, want %s", micros, got, want)
		}
	}
}

func TestIntervalOrder(t *testing.T) {
	for _, c := range []struct {
		a, b Interval
		want int
	}{
		{Interval{Months: 1}, Interval{Days: 29, Micros: MicrosPerDay}, 0},
		{Interval{Days: 1, Micros: -1}, Interval{Micros: MicrosPerDay - 1}, 0},
		{Interval{Months: math.MaxInt32}, Interval{Micros: math.MaxInt64}, 1},
		{Interval{Micros: math.MinInt64}, Interval{Micros: 1}, -1},
	} {
		if got := CompareIntervals(c.a, c.b); got != c.want || (c.a.Hash() == c.b.Hash()) != (c.want == 0) {
			t.Errorf("%v and %v: compare as %d and hash to %d and %d", c.a, c.b, got, c.a.Hash(), c.b.Hash())
		}
	}
}

func TestRowByRowWorkAllocatesNothing(t *testing.T) {
	text, buffer := []byte("2025-03-14 23:59:50.123"), make([]byte, 0, 128)
	if allocations := testing.AllocsPerRun(10, func() {
		ts := must(ParseTimestampTZ(text, newYork))
		buffer = AppendInterval(AppendTimestampTZ(buffer[:0], ts, newYork), Interval{14, -3, ts})
	}); allocations != 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

func BenchmarkParseTimestamp(b *testing.B) {
	text := []byte("2025-03-14 23:59:50.123")
	for b.Loop() {
		must(ParseTimestamp(text))
	}
}
