package datetime

import (
	"strconv"
	"time"
)

// AppendDate appends a date as 2025-03-14.
func AppendDate(dst []byte, date int32) []byte {
	if !IsFiniteDate(date) {
		return appendInfinity(dst, date < 0)
	}
	dst, bc := appendDay(dst, int64(date))
	return appendEra(dst, bc)
}

// AppendTime appends a time of day as 23:59:50.123.
func AppendTime(dst []byte, clock int64) []byte { return appendClock(dst, uint64(clock)) }

// AppendTimestamp appends a timestamp as 2025-03-14 23:59:50.123.
func AppendTimestamp(dst []byte, ts int64) []byte {
	if !IsFinite(ts) {
		return appendInfinity(dst, ts < 0)
	}
	return appendEra(appendMoment(dst, ts))
}

// AppendTimestampTZ appends an instant in a zone's local time, as 2025-03-14 23:59:50.123+05:30.
func AppendTimestampTZ(dst []byte, utc int64, zone *time.Location) []byte {
	offsets := OffsetsOf(zone)
	return offsets.AppendTimestampTZ(dst, utc)
}

// AppendTimestampTZ is the function of that name, in o's zone.
func (o *Offsets) AppendTimestampTZ(dst []byte, utc int64) []byte {
	if !IsFinite(utc) {
		return appendInfinity(dst, utc < 0)
	}
	offset := o.At(utc)
	dst, bc := appendMoment(dst, utc+offset)
	return appendEra(AppendOffset(dst, offset), bc)
}

// AppendOffset appends microseconds east of Greenwich as +05, with minutes and seconds if it has any.
func AppendOffset(dst []byte, offset int64) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	seconds := uint64(offset / MicrosPerSecond)
	dst = appendTwoOrMore(append(dst, sign), seconds/3600)
	if seconds%3600 != 0 {
		dst = appendTwo(append(dst, ':'), seconds/60%60)
	}
	if seconds%60 != 0 {
		dst = appendTwo(append(dst, ':'), seconds%60)
	}
	return dst
}

// AppendInterval appends an interval as 1 year 2 mons -3 days +04:05:06.
func AppendInterval(dst []byte, v Interval) []byte {
	start, afterNegative := len(dst), false
	begin := func(value int64) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if value < 0 {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = value < 0
	}
	units := [...]string{" year", " mon", " day"}
	for i, count := range [...]int64{int64(v.Months / 12), int64(v.Months % 12), int64(v.Days)} {
		if count == 0 {
			continue
		}
		begin(count)
		dst = append(strconv.AppendUint(dst, magnitude(count), 10), units[i]...)
		if count != 1 {
			dst = append(dst, 's')
		}
	}
	if v.Micros != 0 || len(dst) == start {
		begin(v.Micros)
		dst = appendClock(dst, magnitude(v.Micros))
	}
	return dst
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

func appendInfinity(dst []byte, negative bool) []byte {
	if negative {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendEra(dst []byte, bc bool) []byte {
	if bc {
		return append(dst, " BC"...)
	}
	return dst
}

func appendMoment(dst []byte, ts int64) (_ []byte, bc bool) {
	days, clock := Split(ts)
	dst, bc = appendDay(dst, days)
	return appendClock(append(dst, ' '), uint64(clock)), bc
}

func appendDay(dst []byte, days int64) (_ []byte, bc bool) {
	year, month, day := Civil(days)
	year, bc = YearOfEra(year)
	dst = appendTwo(appendTwoOrMore(dst, uint64(year)/100), uint64(year)%100)
	dst = appendTwo(append(dst, '-'), uint64(month))
	return appendTwo(append(dst, '-'), uint64(day)), bc
}

func appendClock(dst []byte, clock uint64) []byte {
	seconds, micros := clock/MicrosPerSecond, clock%MicrosPerSecond
	dst = appendTwoOrMore(dst, seconds/3600)
	dst = appendTwo(append(dst, ':'), seconds/60%60)
	dst = appendTwo(append(dst, ':'), seconds%60)
	if micros == 0 {
		return dst
	}
	dst = append(dst, '.')
	for ; micros != 0; micros = micros % 1e5 * 10 {
		dst = append(dst, byte('0'+micros/1e5))
	}
	return dst
}

func appendTwo(dst []byte, n uint64) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func appendTwoOrMore(dst []byte, n uint64) []byte {
	if n < 100 {
		return appendTwo(dst, n)
	}
	return strconv.AppendUint(dst, n, 10)
}
