package window

import (
	"math"
	"slices"
)

// WatermarkKind says what moves a stream's watermark.
type WatermarkKind uint8

// The kinds.
const (
	Delayed    WatermarkKind = iota // The largest event time seen, less Delay.
	Percentile                      // The same, less a percentile of the recent disorder.
	Manual                          // Only Tracker.Advance.
	Clock                           // The clock, which the caller passes to Tracker.Advance.
)

// WatermarkSpec defines a stream's watermark.
type WatermarkSpec struct {
	Kind       WatermarkKind
	Delay      int64
	Percentile float64 // Above 0, and at most 100.
}

// Tracker makes one partition's watermark from its rows, taken in order.
type Tracker struct {
	spec      WatermarkSpec
	largest   int64
	watermark int64
	disorder  Disorder
}

// NewTracker returns a tracker whose watermark is MinTime.
func NewTracker(spec WatermarkSpec) *Tracker {
	return &Tracker{spec: spec, largest: MinTime, watermark: MinTime}
}

// Watermark returns the time before which no more rows are expected.
func (t *Tracker) Watermark() int64 { return t.watermark }

// Advance moves the watermark to w, unless that is back.
func (t *Tracker) Advance(w int64) { t.watermark = max(t.watermark, w) }

// Observe takes rows' event times, of which MinTime stands for NULL. It sets marks[i] to the
// watermark that the rows before row i made. A row is judged by its mark, and since that
// depends on nothing but the partition's order, neither do results.
func (t *Tracker) Observe(times, marks []int64) {
	marks = marks[:len(times)]
	for i, eventTime := range times {
		marks[i] = t.watermark
		switch {
		case t.spec.Kind == Delayed && eventTime > t.largest:
			t.largest = eventTime
			t.Advance(Shift(eventTime, -t.spec.Delay))
		case t.spec.Kind == Percentile && eventTime != MinTime:
			t.disorder.Observe(eventTime)
			t.Advance(t.disorder.Estimate(t.spec.Percentile))
		}
	}
}

// DisorderSample is the number of recent rows from which disorder is measured.
const DisorderSample = 1000

// Disorder measures how far behind the largest event time the recent rows were.
// The zero value is ready for use.
type Disorder struct {
	largest int64
	lags    []int64 // A ring, in order of arrival.
	oldest  int
	sorted  []int64 // The same lags.
}

// Observe takes the next row's event time.
func (d *Disorder) Observe(eventTime int64) {
	eventTime = min(max(eventTime, -MaxEventTime+1), MaxEventTime)
	if len(d.lags) == 0 || eventTime > d.largest {
		d.largest = eventTime
	}
	lag := d.largest - eventTime
	if len(d.lags) < DisorderSample {
		d.lags = append(d.lags, lag)
	} else {
		dropped := d.lags[d.oldest]
		d.lags[d.oldest], d.oldest = lag, (d.oldest+1)%DisorderSample
		if dropped == lag {
			return
		}
		at, _ := slices.BinarySearch(d.sorted, dropped)
		d.sorted = slices.Delete(d.sorted, at, at+1)
	}
	at, _ := slices.BinarySearch(d.sorted, lag)
	d.sorted = slices.Insert(d.sorted, at, lag)
}

// Estimate returns the time before which that percentage of rows should have arrived.
func (d *Disorder) Estimate(percentile float64) int64 {
	if len(d.sorted) == 0 {
		return MinTime
	}
	rank := int(math.Ceil(percentile * float64(len(d.sorted)) / 100))
	return Shift(d.largest, -d.sorted[max(rank, 1)-1])
}
