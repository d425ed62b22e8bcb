package window

import (
	"slices"
	"testing"
)

func TestSessionsAreRunsOfRows(t *testing.T) {
	const gap = 5
	for seed := range 100 {
		r, s := seeded(seed), NewSessions(gap)
		rows, live := map[uint32][]int64{}, map[uint32]bool{}
		for range 150 {
			key, at := uint32(r.IntN(3)), r.Int64N(120)-60
			session, absorbed := s.Add(key, at)
			rows[key], live[session] = append(rows[key], at), true
			if absorbed != None {
				s.Free(absorbed)
				delete(live, absorbed)
			}
			if w := s.Window(session); at < w.Start || at+gap > w.End || s.Key(session) != key {
				t.Fatalf("seed %d: a row at %d went to %v", seed, at, w)
			} else if r.IntN(10) == 0 {
				s.Close(session)
				s.Free(session)
				delete(live, session)
				rows[key] = slices.DeleteFunc(rows[key], func(at int64) bool { return at >= w.Start && at < w.End })
			}

			var got, want []Window
			for session := range live {
				if s.Key(session) == key {
					got = append(got, s.Window(session))
				}
			}
			for _, at := range slices.Sorted(slices.Values(rows[key])) {
				if len(want) == 0 || want[len(want)-1].End <= at {
					want = append(want, Window{Start: at})
				}
				want[len(want)-1].End = at + gap
			}
			if slices.SortFunc(got, byEndThenStart); !slices.Equal(got, want) || s.HasAny(key) != (want != nil) {
				t.Fatalf("seed %d: got %v, want %v", seed, got, want)
			}
		}
		if s.HasAny(99) {
			t.Fatal("a key without rows has a session")
		}
	}
}
