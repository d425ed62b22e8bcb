package datetime

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// ParseInterval reads an interval in PostgreSQL's, SQL's or ISO 8601's form.
func ParseInterval(text []byte) (Interval, error) { return ParseIntervalFields(text, "", "") }

// ParseIntervalFields reads the text of INTERVAL 'text' from [TO to]. The fields are year, month,
// day, hour, minute or second in any case, or empty if absent. The last one is the unit of a
// bare number, and what is finer than it is dropped.
func ParseIntervalFields(text []byte, from, to string) (Interval, error) {
	last := lastField(from, to)
	var sum intervalSum
	err := sum.readFields(string(text), last, last == Second && UnitNamed(from) == Minute)
	if errors.Is(err, errSyntax) {
		sum = intervalSum{}
		err = sum.readISO(string(text))
	}
	if err == nil && sum.overflowed {
		err = errField
	}
	if err != nil {
		return Interval{}, explain(err, "interval", text)
	}
	v, err := MakeInterval(sum.years*12+sum.months, sum.days, sum.micros)
	return TruncateInterval(v, from, to), err
}

func lastField(from, to string) Unit {
	if unit := UnitNamed(cmp.Or(to, from)); unit >= Second && unit <= Year && unit != Week {
		return unit
	}
	return Second
}

// intervalSum adds up the quantities in an interval's text.
type intervalSum struct {
	years, months, days, micros int64
	overflowed                  bool
	seen                        uint32 // A bit for each Unit.
	repeated                    bool
}

const (
	secondUnits = 1<<Microsecond | 1<<Millisecond | 1<<Second
	clockUnits  = secondUnits | 1<<Minute | 1<<Hour
)

func (s *intervalSum) mark(units uint32) {
	s.repeated = s.repeated || s.seen&units != 0
	s.seen |= units
}

func (s *intervalSum) addTo(total *int64, count, scale int64) {
	sum, ok := addScaled(*total, count, scale)
	*total, s.overflowed = sum, s.overflowed || !ok || total != &s.micros && sum != int64(int32(sum))
}

// add adds a quantity. A fraction of a year is rounded to months; other fractions pass down.
func (s *intervalSum) add(unit Unit, whole int64, fraction float64) {
	switch {
	case unit >= Year:
		s.addTo(&s.years, whole, unit.Months()/12)
		s.addTo(&s.months, int64(math.RoundToEven(fraction*float64(unit.Months()/12)*12)), 1)
	case unit == Month:
		s.addTo(&s.months, whole, 1)
		s.addDays(fraction * DaysPerMonth)
	case unit == Week:
		s.addTo(&s.days, whole, 7)
		s.addDays(fraction * 7)
	case unit == Day:
		s.addTo(&s.days, whole, 1)
		s.addMicros(fraction * MicrosPerDay)
	default:
		s.addTo(&s.micros, whole, unit.Micros())
		s.addMicros(fraction * float64(unit.Micros()))
	}
}

func (s *intervalSum) addDays(days float64) {
	whole, fraction := math.Modf(days)
	s.add(Day, int64(whole), fraction)
}

func (s *intervalSum) addMicros(micros float64) {
	whole, fraction := math.Modf(micros)
	s.addTo(&s.micros, int64(whole+math.RoundToEven(fraction)), 1)
}

// readFields reads from the right, so that each number finds its unit already known.
func (s *intervalSum) readFields(text string, unit Unit, minutesFirst bool) error {
	var space [maxTokens]token
	tokens, err := tokenize(space[:0], text)
	if err != nil {
		return err
	}
	ago := false
	for _, t := range slices.Backward(tokens) {
		switch {
		case t.text == "ago":
			ago, unit = true, NoUnit
		case t.kind == wordToken:
			if unit = UnitNamed(t.text); unit == NoUnit || unit > Millennium {
				return errSyntax
			}
		case strings.Contains(t.text, ":"):
			unit, err = Day, s.readClock(t.text, minutesFirst)
		default:
			unit, err = s.readQuantity(t.text, unit)
		}
		switch {
		case err != nil:
			return err
		case s.overflowed:
			return errField
		case s.repeated:
			return errSyntax
		}
	}
	if s.seen == 0 {
		return errSyntax
	}
	if ago {
		s.overflowed = s.micros == math.MinInt64 || min(s.years, s.months, s.days) == math.MinInt32
		s.years, s.months, s.days, s.micros = -s.years, -s.months, -s.days, -s.micros
	}
	return nil
}

func signOf(text string) int64 {
	if text[0] == '-' {
		return -1
	}
	return 1
}

func (s *intervalSum) readClock(text string, minutesFirst bool) error {
	c, err := parseClock(strings.TrimLeft(text, "+-"), minutesFirst)
	if err != nil && !isDigit(text[0]) {
		return errSyntax
	}
	s.mark(clockUnits)
	s.add(Hour, signOf(text)*c.hour, 0)
	c.hour = 0
	s.add(Microsecond, signOf(text)*c.clock(), 0)
	return err
}

// readQuantity reads a number, or years-months. It returns the unit of a bare number to its left.
func (s *intervalSum) readQuantity(text string, unit Unit) (Unit, error) {
	whole, rest, err := cutInteger(text, 64)
	if err != nil {
		return unit, err
	}
	if at(rest, 0) == '-' {
		months, rest, err := cutInteger(rest[1:], 32)
		if err != nil || uint64(months) > 11 {
			return unit, errField
		}
		if rest != "" {
			return unit, errSyntax
		}
		s.mark(1 << Month)
		s.addTo(&s.months, whole, 12)
		s.addTo(&s.months, months*signOf(text), 1)
		return Month, nil
	}
	fraction, err := parseFraction(rest)
	if err != nil || unit == NoUnit || unit == Quarter {
		return unit, errSyntax
	}
	if unit == Second && fraction != 0 {
		s.mark(secondUnits)
	} else {
		s.mark(1 << unit)
	}
	s.add(unit, whole, fraction*float64(signOf(text)))
	if unit == Hour {
		return Day, nil
	}
	return unit, nil
}

// isoSection describes the half of an ISO 8601 duration before the T, or the one after it.
type isoSection struct {
	designators string
	units       []Unit // Of the designators; the first three are also those of the other forms.
	separator   string
	packedWidth int
}

var (
	isoDateSection  = isoSection{"YMDW", []Unit{Year, Month, Day, Week}, "-", len("YYYYMMDD")}
	isoClockSection = isoSection{"HMS", []Unit{Hour, Minute, Second}, ":", len("hhmmss")}
)

// readISO reads P1Y2M3DT4H5M6S, P0001-02-03T04:05:06 or P00010203T040506.
func (s *intervalSum) readISO(text string) error {
	text, found := strings.CutPrefix(text, "P")
	if !found || text == "" {
		return errSyntax
	}
	date, clock, _ := strings.Cut(text, "T")
	if err := s.readISOSection(date, isoDateSection); err != nil {
		return err
	}
	return s.readISOSection(clock, isoClockSection)
}

func (s *intervalSum) readISOSection(text string, section isoSection) error {
	if text != "" && !strings.ContainsAny(text, section.designators) {
		return s.readISOPositions(text, section)
	}
	for text != "" {
		whole, fraction, rest, err := cutISONumber(text)
		if err != nil {
			return err
		}
		which := strings.IndexByte(section.designators, at(rest, 0))
		if which < 0 {
			return errSyntax
		}
		s.add(section.units[which], whole, fraction)
		text = rest[1:]
	}
	return nil
}

// readISOPositions reads up to three numbers whose places give their units.
func (s *intervalSum) readISOPositions(text string, section isoSection) error {
	for i, unit := range section.units[:3] {
		whole, fraction, rest, err := cutISONumber(text)
		if err != nil {
			return err
		}
		if i == 0 && rest == "" && skip(strings.TrimPrefix(text, "-"), 0, digits) == section.packedWidth {
			s.add(unit, whole/10000, 0)
			s.add(section.units[1], whole/100%100, 0)
			s.add(section.units[2], whole%100, fraction)
			return nil
		}
		s.add(unit, whole, fraction)
		if rest == "" {
			return nil
		}
		var found bool
		if text, found = strings.CutPrefix(rest, section.separator); !found {
			break
		}
	}
	return errSyntax
}

func cutISONumber(text string) (whole int64, fraction float64, rest string, err error) {
	end := skip(text, skip(text, 0, "-"), digits+".")
	if c := at(text, end); c == 'e' || c == 'E' {
		end = skip(text, skip(text, end+1, "+-"), digits)
	}
	number, err := strconv.ParseFloat(text[:end], 64)
	if err != nil {
		return 0, 0, "", errSyntax
	}
	if math.Abs(number) > 1e15 {
		return 0, 0, "", errField
	}
	integer, fraction := math.Modf(number)
	return int64(integer), fraction, text[end:], nil
}
