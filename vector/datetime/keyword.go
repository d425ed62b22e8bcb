package datetime

import (
	"strings"
	"time"
)

// A part is something that a date or time may say only once.
type part uint16

const (
	yearPart part = 1 << iota
	monthPart
	dayPart
	clockPart
	zonePart
	weekdayPart
	eraPart
	meridiemPart
	specialPart

	dateParts = yearPart | monthPart | dayPart
)

// A keyword is a word that gives a part, or that changes how the next field is read.
type keyword struct {
	part  part
	value int64
}

var keywords = func() map[string]keyword {
	words := indexWords(map[keyword]string{
		{}:                 "at on t j jd julian",
		{weekdayPart, 0}:   "tues weds thur thurs",
		{monthPart, 9}:     "sept",
		{eraPart, 0}:       "ad",
		{eraPart, 1}:       "bc",
		{meridiemPart, 0}:  "am",
		{meridiemPart, 12}: "pm",
		{clockPart, 0}:     "allballs",
		{specialPart, 0}:   "epoch",

		{specialPart, TimestampInfinity}:      "infinity +infinity",
		{specialPart, TimestampMinusInfinity}: "-infinity",
	})
	add := func(name string, k keyword) { words[strings.ToLower(name)], words[strings.ToLower(name[:3])] = k, k }
	for month := time.January; month <= time.December; month++ {
		add(month.String(), keyword{monthPart, int64(month)})
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		add(day.String(), keyword{weekdayPart, 0})
	}
	return words
}()
