package window

import (
	"maps"
	"slices"
	"testing"
)

func TestTimersFireByDeadlineThenAsSet(t *testing.T) {
	r, model := seeded(0), map[int64][]uint32{}
	var timers Timers
	for id := range uint32(5000) {
		at := r.Int64N(20) - 10
		if r.IntN(5) > 0 {
			timers.Set(at, id)
			model[at] = append(model[at], id)
			continue
		}
		var want []uint32
		next := int64(MaxTime)
		for _, deadline := range slices.Sorted(maps.Keys(model)) {
			if deadline > at {
				next = deadline
				break
			}
			want = append(want, model[deadline]...)
			delete(model, deadline)
		}
		if got := timers.AppendDue(nil, at); !slices.Equal(got, want) || timers.Next() != next {
			t.Fatalf("at %d: got %v and then %d, want %v and then %d", at, got, timers.Next(), want, next)
		}
	}
}
