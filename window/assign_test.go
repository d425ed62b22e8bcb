package window

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"
)

const hour = day / 24

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func byEndThenStart(a, b Window) int {
	return cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(a.Start, b.Start))
}

// expectWindows checks a time's windows, and that its slice has no others, against all the windows nearby.
func expectWindows(t *testing.T, a *Assigner, at int64, nearby []Window) {
	t.Helper()
	got, slice := a.Assign(at), a.Slice()
	for _, probe := range []int64{at, slice.Start, slice.End - 1} {
		want := slices.DeleteFunc(slices.Clone(nearby), func(w Window) bool { return probe < w.Start || probe >= w.End })
		slices.SortFunc(want, byEndThenStart)
		if !slices.Equal(got, slices.Compact(want)) || at < slice.Start || at >= slice.End {
			t.Fatalf("%+v in %v at %d, in slice %v:\n got %v\nwant %v", a.spec, a.zone, probe, slice, got, want)
		}
	}
}

func TestFixedWindows(t *testing.T) {
	for seed := range 300 {
		r := seeded(seed)
		kind, size, slide, offset := Kind(r.IntN(3)), 1+r.Int64N(12), 1+r.Int64N(12), r.Int64N(41)-20
		if kind == Tumble {
			slide = size
		}
		var all []Window
		for i := int64(-100); i < 100; i++ {
			if kind != Cumulate {
				all = append(all, Window{offset + i*slide, offset + i*slide + size})
				continue
			}
			for length := slide; length < size+slide; length += slide {
				all = append(all, Window{offset + i*size, offset + i*size + min(length, size)})
			}
		}
		a := NewAssigner(Spec{kind, Length{Micros: size}, Length{Micros: slide}, offset}, nil)
		for range 40 {
			at := r.Int64N(60) - 30
			expectWindows(t, a, at, all)
			if n := int64(len(a.Assign(at))); n > a.spec.WindowsPerRow() {
				t.Fatalf("%+v gives a row %d windows", a.spec, n)
			}
		}
	}
}

// startOfDay searches for the first half hour at which a zone's calendar shows the date, or a later one.
func startOfDay(zone *time.Location, year, month, dayOfMonth int) int64 {
	date := time.Date(year, time.Month(month), dayOfMonth, 0, 0, 0, 0, time.UTC)
	for at := date.Add(-15 * time.Hour); ; at = at.Add(30 * time.Minute) {
		if y, m, d := at.In(zone).Date(); !time.Date(y, m, d, 0, 0, 0, 0, time.UTC).Before(date) {
			return at.UnixMicro()
		}
	}
}

func TestCalendarWindows(t *testing.T) {
	// Sao Paulo skipped midnights, Havana repeats them, and Apia skipped a day of 2011.
	for _, name := range []string{"America/New_York", "America/Sao_Paulo", "America/Havana", "Pacific/Apia", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, year := range []int{2011, 2024, 2040} {
			var days, hops, quarters, monthToDate []Window
			for d := -5; d < 400; d++ {
				start, date := startOfDay(zone, year, 1, d), time.Date(year, 1, d, 0, 0, 0, 0, time.UTC)
				days = append(days, Window{start, startOfDay(zone, year, 1, d+1)})
				if exists := func(d int) bool { return startOfDay(zone, year, 1, d) < startOfDay(zone, year, 1, d+1) }; exists(d) && exists(d+3) {
					hops = append(hops, Window{start, startOfDay(zone, year, 1, d+3)})
				}
				monthToDate = append(monthToDate, Window{startOfDay(zone, date.Year(), int(date.Month()), 1), days[len(days)-1].End})
			}
			for month := 1; month <= 13; month += 3 {
				quarters = append(quarters, Window{startOfDay(zone, year, month, 1), startOfDay(zone, year, month+3, 1)})
			}
			oneDay := Length{Micros: day}
			for spec, all := range map[Spec][]Window{
				{Kind: Tumble, Size: oneDay, Slide: oneDay}:                       days,
				{Kind: Hop, Size: Length{Micros: 3 * day}, Slide: oneDay}:         hops,
				{Kind: Tumble, Size: Length{Months: 3}, Slide: Length{Months: 3}}: quarters,
				{Kind: Cumulate, Size: Length{Months: 1}, Slide: oneDay}:          monthToDate,
			} {
				a := NewAssigner(spec, zone)
				for at := startOfDay(zone, year, 1, 1); at < startOfDay(zone, year+1, 1, 3); at += 23 * hour {
					expectWindows(t, a, at, all)
				}
			}
		}
	}
}

func TestMonthsThatEndEarly(t *testing.T) {
	// The windows that start on January 28 to 31 all end on February 28, each at its own time of day.
	var all []Window
	for start := int64(0); start < 70*day; start += 6 * hour {
		end := time.UnixMicro(start).UTC().AddDate(0, 1, 0).UnixMicro()
		if start >= 28*day && start < 31*day {
			end = 58*day + start%day
		}
		all = append(all, Window{start, end})
	}
	a := NewAssigner(Spec{Kind: Hop, Size: Length{Months: 1}, Slide: Length{Micros: 6 * hour}}, nil)
	for at := int64(55 * day); at < 62*day; at += 5 * hour {
		expectWindows(t, a, at, all)
	}
}
