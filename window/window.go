// Package window is the Dataflow model, without SQL or I/O. It answers three questions:
//
//   - Where in event time does a row belong? An Assigner, or Sessions, says.
//   - How complete is the input? A Tracker makes a partition's watermark.
//   - When does a result appear? Panes runs a Trigger for each key and window.
//
// Times are microseconds since 1970. Nothing here reads a clock or starts a goroutine:
// callers pass the time in. Each value belongs to one goroutine at a time.
package window

import "math"

// The ends of time. A watermark starts at the first and reaches the second when its input ends.
const (
	MinTime = math.MinInt64
	MaxTime = math.MaxInt64
)

// Window is the event times [Start, End).
type Window struct{ Start, End int64 }

// Global is the one window of an aggregation that names none.
var Global = Window{MinTime, MaxTime}

// Shift returns t+by, stopping at the ends of time, which themselves do not move.
func Shift(t, by int64) int64 {
	switch sum := t + by; {
	case t == MinTime || t == MaxTime:
		return t
	case by > 0 && sum < t:
		return MaxTime
	case by < 0 && sum > t:
		return MinTime
	default:
		return sum
	}
}

// Expired reports whether a window that ends at end can no longer change.
// A row is too late for a fixed or sliding window that has expired.
func Expired(end, watermark, lateness int64) bool { return watermark >= Shift(end, lateness) }

// TooLateForSession reports whether a row could overlap a session that has expired.
func TooLateForSession(eventTime, watermark, lateness int64) bool {
	return watermark > Shift(eventTime, lateness)
}

func floorDivide(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
