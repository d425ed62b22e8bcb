package datetime

import (
	"math"
	"time"
)

// Offsets converts between UTC and the local time of a zone. It remembers the last stretch
// of time with one offset, so a run of nearby values costs two comparisons each.
// It belongs to one goroutine.
type Offsets struct {
	zone         *time.Location
	first, last  int64 // The instants at which the rest is known to hold.
	offset       int64
	abbreviation string
}

// OffsetsOf returns the offsets of a zone.
func OffsetsOf(zone *time.Location) Offsets {
	if zone == time.UTC {
		return Offsets{zone: zone, first: math.MinInt64, last: math.MaxInt64, abbreviation: "UTC"}
	}
	return Offsets{zone: zone, first: 1}
}

// Zone returns the zone that o was made of.
func (o *Offsets) Zone() *time.Location { return o.zone }

// At returns the microseconds by which local time is ahead of UTC at an instant.
func (o *Offsets) At(utc int64) int64 {
	if utc < o.first || utc > o.last {
		o.seek(utc)
	}
	return o.offset
}

// Abbreviation returns what local time is called at an instant, such as "CEST".
func (o *Offsets) Abbreviation(utc int64) string {
	o.At(utc)
	return o.abbreviation
}

// Stretch returns the first and last of some instants around utc that all have its offset.
func (o *Offsets) Stretch(utc int64) (first, last int64) {
	o.At(utc)
	return o.first, o.last
}

func (o *Offsets) seek(utc int64) {
	at := time.UnixMicro(utc).In(o.zone)
	abbreviation, seconds := at.Zone()
	o.abbreviation, o.offset = abbreviation, int64(seconds)*MicrosPerSecond
	o.first, o.last = math.MinInt64, math.MaxInt64
	start, end := at.ZoneBounds()
	if !start.IsZero() {
		o.first = start.UnixMicro()
	}
	if !end.IsZero() {
		o.last = end.UnixMicro() - 1
	}
	// Where a rule stands in for listed changes, the bounds can miss the last day of a leap year.
	if utc < o.first || utc > o.last {
		o.first, o.last = utc, utc
	}
}

// ToLocal returns what the zone's clocks show at an instant.
func (o *Offsets) ToLocal(utc int64) int64 {
	if !IsFinite(utc) {
		return utc
	}
	return utc + o.At(utc)
}

// FromLocal returns the instant at which the zone's clocks show a time. As in PostgreSQL, a time
// that they skip has the offset from before the change, and one that they repeat that from after.
func (o *Offsets) FromLocal(local int64) int64 {
	if !IsFinite(local) {
		return local
	}
	before := o.At(local - MicrosPerDay)
	if after := o.At(local + MicrosPerDay); after != before && o.At(local-after) == after {
		return local - after
	}
	return local - before
}

// ToLocal is Offsets.ToLocal for a single value.
func ToLocal(utc int64, zone *time.Location) int64 {
	offsets := OffsetsOf(zone)
	return offsets.ToLocal(utc)
}

// FromLocal is Offsets.FromLocal for a single value.
func FromLocal(local int64, zone *time.Location) int64 {
	offsets := OffsetsOf(zone)
	return offsets.FromLocal(local)
}
