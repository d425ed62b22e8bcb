package window

import (
	"slices"
	"testing"
)

func TestARowsMarkComesFromTheRowsBeforeIt(t *testing.T) {
	for _, spec := range []WatermarkSpec{{Kind: Delayed, Delay: 7}, {Kind: Percentile, Percentile: 90}, {Kind: Manual}} {
		r, tracker := seeded(0), NewTracker(spec)
		times, marks := make([]int64, 2*DisorderSample), make([]int64, 2*DisorderSample)
		for i := range times {
			if times[i] = int64(i) - r.Int64N(int64(200-i/11)); r.IntN(20) == 0 {
				times[i] = MinTime
			}
		}
		for from, to := 0, 0; from < len(times); from = to {
			to = min(from+r.IntN(50), len(times))
			tracker.Observe(times[from:to], marks[from:to])
		}

		var lags []int64
		want, largest := int64(MinTime), int64(MinTime)
		for i, at := range times {
			if marks[i] != want {
				t.Fatalf("%+v: row %d has mark %d, want %d", spec, i, marks[i], want)
			}
			if at == MinTime || spec.Kind == Manual {
				continue
			}
			largest = max(largest, at)
			delay := spec.Delay
			if spec.Kind == Percentile {
				lags = append(lags, largest-at)
				recent := slices.Sorted(slices.Values(lags[max(len(lags)-DisorderSample, 0):]))
				delay = recent[(len(recent)*9+9)/10-1]
			}
			want = max(want, largest-delay)
		}
	}
}

func TestShiftStopsAtTheEndsOfTime(t *testing.T) {
	for _, test := range [][3]int64{
		{5, -7, -2}, {MaxTime - 1, 2, MaxTime}, {MinTime + 1, -2, MinTime}, {MaxTime, -2, MaxTime}, {MinTime, 2, MinTime},
	} {
		if got := Shift(test[0], test[1]); got != test[2] {
			t.Errorf("Shift(%d, %d) = %d, want %d", test[0], test[1], got, test[2])
		}
	}
}
