package datetime

import (
	"encoding/binary"
	"math"
)

// This file reads the forms that programs write, eight bytes at a time. It never explains
// a failure: whatever it does not take goes to the general reader, which has the last word.

// The shapes of eight bytes, with the first in the lowest place. A text XORed with its shape has
// the digits' values, and zeros for the separators. Adding the limits then sets the top bit of
// any byte that is not what it should be.
const (
	yearMonthShape, yearMonthLimits = 0x2d30302d30303030, 0x7f76767f76767676 // 0000-00-
	clockShape, clockLimits         = 0x30303a30303a3030, 0x76767f76767f7676 // 00:00:00
	topBits                         = 0x8080808080808080

	isoDateLength      = len("2025-03-14")
	isoTimestampLength = len("2025-03-14 23:59:50")

	noOffset = math.MinInt64
)

// pairs returns, in each byte, the two-digit number that starts there.
func pairs(digits uint64) uint64 { return digits*10 + digits>>8 }

// isoDate reads the date at the start of a text that is long enough for one.
func isoDate(text []byte) (days int64, ok bool) {
	tens, ones := text[8]-'0', text[9]-'0'
	digits := binary.LittleEndian.Uint64(text) ^ yearMonthShape
	p := pairs(digits)
	year, month, day := int64(p&0xff*100+p>>16&0xff), int64(p>>40&0xff), int64(tens)*10+int64(ones)
	if (digits|(digits+yearMonthLimits))&topBits != 0 || ones > 9 || year == 0 || uint64(month-1) > 11 ||
		uint64(day-1) >= 28 && !IsValidDay(year, month, day) {
		return 0, false
	}
	return DaysOf(year, month, day), true
}

// isoTimestamp reads a date, a space or T, a time with any fraction, and any Z or offset.
func isoTimestamp(text []byte) (local, offset int64, ok bool) {
	if len(text) < isoTimestampLength {
		if len(text) != isoDateLength {
			return 0, 0, false
		}
		days, ok := isoDate(text)
		return days * MicrosPerDay, noOffset, ok
	}
	days, ok := isoDate(text)
	digits := binary.LittleEndian.Uint64(text[isoDateLength+1:]) ^ clockShape
	p := pairs(digits)
	hour, minute, second := int64(p&0xff), int64(p>>24&0xff), int64(p>>48&0xff)
	if !ok || (digits|(digits+clockLimits))&topBits != 0 || (23-hour)|(59-minute)|(59-second) < 0 ||
		text[isoDateLength] != ' ' && text[isoDateLength] != 'T' {
		return 0, 0, false
	}
	local = (((days*24+hour)*60+minute)*60 + second) * MicrosPerSecond
	rest := text[isoTimestampLength:]
	if len(rest) > 1 && rest[0] == '.' {
		fraction, n := int64(0), 1
		for ; n < len(rest) && n <= 9 && isDigit(rest[n]); n++ {
			fraction = fraction*10 + int64(rest[n]-'0')
		}
		if n <= 1+MaxPrecision {
			local += fraction * powersOfTen[1+MaxPrecision-n]
		} else if nanos := fraction * powersOfTen[10-n]; nanos%1000 != 500 {
			local += (nanos + 500) / 1000
		} else {
			return 0, 0, false // An exact half goes the way that floating point takes it.
		}
		rest = rest[n:]
	}
	if len(rest) == 0 {
		return local, noOffset, true
	}
	offset, ok = isoOffset(rest)
	return local, offset, ok
}

// isoOffset reads Z, +05, +0530 or +05:30.
func isoOffset(text []byte) (offset int64, ok bool) {
	var minutes int64
	switch {
	case len(text) == 1:
		return 0, text[0] == 'Z'
	case len(text) == 5, len(text) == 6 && text[3] == ':':
		minutes = twoDigits(text[len(text)-2:])
	case len(text) != 3:
		return 0, false
	}
	hours := twoDigits(text[1:])
	offset = (hours*60 + minutes) * MicrosPerMinute
	if text[0] == '-' {
		offset = -offset
	}
	return offset, hours <= maxOffsetHours && minutes < 60 && (text[0] == '+' || text[0] == '-')
}

// twoDigits returns a number above 99 if the text does not start with two digits.
func twoDigits(text []byte) int64 {
	if !isDigit(text[1]) {
		return 100
	}
	return int64(text[0]-'0')*10 + int64(text[1]-'0')
}
