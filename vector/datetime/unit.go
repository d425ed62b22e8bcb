package datetime

import "strings"

// Unit is a unit of time, or another field that can be extracted from a date or time.
type Unit uint8

// The units, from Microsecond to Millennium in order of length, and then the other fields.
const (
	NoUnit Unit = iota
	Microsecond
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
	ZoneOffset
	ZoneHour
	ZoneMinute
	Epoch
	Julian
	DayOfWeek
	ISODayOfWeek
	DayInYear
	ISOYear
)

// significantLetters is how much of a unit's name PostgreSQL looks at.
const significantLetters = 10

var unitsByName = indexWords(map[Unit]string{
	Microsecond:  "microsecon us usec usecs usecond useconds",
	Millisecond:  "millisecon ms msec msecs msecond mseconds",
	Second:       "second seconds s sec secs",
	Minute:       "minute minutes m min mins",
	Hour:         "hour hours h hr hrs",
	Day:          "day days d",
	Week:         "week weeks w",
	Month:        "month months mon mons",
	Quarter:      "quarter qtr",
	Year:         "year years y yr yrs",
	Decade:       "decade decades dec decs",
	Century:      "century centuries c cent",
	Millennium:   "millennium millennia mil mils",
	ZoneOffset:   "timezone",
	ZoneHour:     "timezone_h",
	ZoneMinute:   "timezone_m",
	Epoch:        "epoch",
	Julian:       "julian j jd",
	DayOfWeek:    "dow",
	ISODayOfWeek: "isodow",
	DayInYear:    "doy",
	ISOYear:      "isoyear",
})

// indexWords maps each of the words in the values to its key.
func indexWords[K comparable](lists map[K]string) map[string]K {
	index := map[string]K{}
	for key, words := range lists {
		for word := range strings.FieldsSeq(words) {
			index[word] = key
		}
	}
	return index
}

// UnitNamed returns the unit with that name or abbreviation, in any case, or NoUnit.
func UnitNamed(name string) Unit {
	return unitsByName[strings.ToLower(name[:min(len(name), significantLetters)])]
}

var (
	unitMicros = [ISOYear + 1]int64{
		Microsecond: 1, Millisecond: MicrosPerMilli, Second: MicrosPerSecond, Minute: MicrosPerMinute,
		Hour: MicrosPerHour, Day: MicrosPerDay, Week: 7 * MicrosPerDay,
	}
	unitMonths = [ISOYear + 1]int64{Month: 1, Quarter: 3, Year: 12, Decade: 120, Century: 1200, Millennium: 12000}
)

// Micros returns the length of the units up to Week, and 0 for the others.
func (u Unit) Micros() int64 { return unitMicros[u] }

// Months returns the length of the units from Month to Millennium, and 0 for the others.
func (u Unit) Months() int64 { return unitMonths[u] }
