package datetime

import (
	"strings"
	"time"
)

// maxOffsetHours is the most that a written offset may have.
const maxOffsetHours = 15

// moment reads any form of date and time. Fields may come in nearly any order, and what
// a number means depends on what is already known.
type moment struct {
	timeOnly bool
	seen     part
	repeated bool   // Some part was given twice.
	prefix   string // The t or j before this field.

	year, month, day int64
	dayOfYear        int64
	shortYear        bool
	namedMonth       bool
	bc               bool
	counted          bool // The date came as a count of days, not as a year, month and day.
	meridiem         int64

	// The results.
	days int64
	clockFields
	offset   int64
	zone     *time.Location
	infinity int64
}

func (m *moment) has(parts part) bool { return m.seen&parts == parts }

func (m *moment) mark(parts part) {
	m.repeated = m.repeated || m.seen&parts != 0
	m.seen |= parts
}

func (m *moment) read(text []byte) error {
	var space [maxTokens]token
	tokens, err := tokenize(space[:0], string(text))
	if err != nil {
		return err
	}
	for i, t := range tokens {
		prefix := m.prefix
		m.prefix = ""
		switch {
		case prefix == "t":
			err = m.readAfterT(t)
		case prefix != "":
			err = m.readJulian(t)
		case t.kind == numberToken:
			err = m.readNumber(t.text)
		case t.kind == clockToken:
			err = m.readClock(t.text)
		case t.kind == signedToken:
			err = m.readOffset(t.text)
		case t.kind == wordToken:
			err = m.readWord(t.text)
		case m.has(monthPart|dayPart) || m.timeOnly && (i > 0 || !startsWithDate(tokens)):
			err = m.readClockOrZone(t.text)
		default:
			err = m.readDate(t.text)
		}
		if err != nil {
			return err
		}
		if m.repeated {
			return errSyntax
		}
	}
	return m.finish()
}

// startsWithDate reports whether the compound field that a time of day starts with is a date.
func startsWithDate(tokens []token) bool {
	return len(tokens) > 1 && (tokens[1].kind == clockToken || tokens[len(tokens)-1].kind == compoundToken)
}

// finish checks the parts against each other.
func (m *moment) finish() error {
	if err := m.finishDate(); err != nil {
		return err
	}
	if m.has(meridiemPart) {
		if m.hour > 12 {
			return errField
		}
		m.hour = m.hour%12 + m.meridiem
	}
	switch {
	case m.prefix != "", m.timeOnly && !m.has(clockPart):
		return errSyntax
	case m.timeOnly:
		return m.checkClock()
	case m.has(specialPart):
		*m = moment{infinity: m.infinity, seen: zonePart}
	case !m.has(dateParts):
		return errSyntax
	}
	return nil
}

func (m *moment) finishDate() error {
	if m.counted {
		return nil
	}
	switch {
	case !m.has(yearPart):
	case m.shortYear && !m.bc && m.year < 70:
		m.year += 2000
	case m.shortYear && !m.bc:
		m.year += 1900
	case m.year <= 0:
		return errField
	case m.bc:
		m.year = 1 - m.year
	}
	switch {
	case m.dayOfYear != 0:
		m.days = DaysOf(m.year, 1, m.dayOfYear)
	case m.has(monthPart) && (m.month < 1 || m.month > 12), m.has(dayPart) && (m.day < 1 || m.day > 31),
		m.has(dateParts) && !IsValidDay(m.year, m.month, m.day):
		return errField
	case m.has(dateParts):
		m.days = DaysOf(m.year, m.month, m.day)
	}
	return nil
}

func (m *moment) readWord(word string) error {
	k, found := keywords[word]
	if _, relative := relativeDays[word]; relative || word == "now" {
		return errRelative
	}
	if !found {
		if m.zone = zoneAbbreviated(word); m.zone == nil {
			m.zone = zoneNamed(word)
		}
		if m.mark(zonePart); m.zone == nil {
			return errSyntax
		}
		return nil
	}
	if m.timeOnly && k.part&(monthPart|weekdayPart|specialPart) != 0 {
		return errSyntax
	}
	switch k.part {
	case 0:
		if word != "at" && word != "on" {
			m.prefix = word
		}
	case monthPart:
		// In 6 May, the number that was taken for a month turns out to be the day.
		if m.seen&(monthPart|dayPart) == monthPart && !m.namedMonth && m.month >= 1 && m.month <= 31 {
			m.day, k.part = m.month, dayPart
		}
		m.month, m.namedMonth = k.value, true
	case eraPart:
		m.bc = k.value == 1
	case meridiemPart:
		m.meridiem = k.value
	case clockPart:
		k.part |= zonePart
	case specialPart:
		m.infinity = k.value
	}
	m.mark(k.part)
	return nil
}

func (m *moment) readAfterT(t token) error {
	switch {
	case !m.timeOnly && !m.has(dateParts), t.kind == wordToken, t.kind == signedToken, isLetter(t.text[0]):
		return errSyntax
	case t.kind == clockToken:
		return m.readClock(t.text)
	case t.kind == numberToken:
		return m.readPackedClock(t.text)
	}
	return m.readClockOrZone(t.text)
}

// readJulian reads a Julian day, with a fraction or a negative offset.
func (m *moment) readJulian(t token) error {
	if m.timeOnly || !isDigit(t.text[0]) {
		return errSyntax
	}
	day, rest, err := cutInteger(t.text, 32)
	m.days, m.counted = day+MinDate, true
	m.mark(dateParts)
	if err != nil || rest == "" {
		return err
	}
	m.mark(clockPart)
	if rest[0] == '-' {
		return m.readOffset(rest)
	}
	fraction, err := parseFraction(rest)
	m.micros = int64(fraction * MicrosPerDay)
	return err
}

func (m *moment) readClock(text string) (err error) {
	m.mark(clockPart)
	if m.clockFields, err = parseClock(text, false); err != nil {
		return err
	}
	return m.checkClock()
}

func (m *moment) checkClock() error {
	if m.hour > 24 || m.minute > 59 || m.second > 60 || m.clock() > MicrosPerDay {
		return errField
	}
	return nil
}

// readPackedClock reads hhmm or hhmmss, with any fraction.
func (m *moment) readPackedClock(text string) (err error) {
	m.mark(clockPart)
	end := skip(text, 0, digits)
	if end != 4 && end != 6 {
		return errSyntax
	}
	packed, fraction, _ := cutInteger(text, 32) // Six digits always fit.
	packed *= powersOfTen[6-end]
	m.hour, m.minute, m.second = packed/10000, packed/100%100, packed%100
	m.micros, err = parseMicros(fraction)
	return err
}

// readClockOrZone reads a compound field that cannot be a date: 120000-05, or the name of a zone.
func (m *moment) readClockOrZone(text string) error {
	if !isDigit(text[0]) {
		if m.zone = zoneNamed(text); m.zone == nil {
			return unknownZone(text)
		}
		m.mark(zonePart)
		return nil
	}
	sign := strings.IndexByte(text, '-')
	if sign < 0 || m.has(clockPart) {
		return errSyntax
	}
	if err := m.readOffset(text[sign:]); err != nil {
		return err
	}
	return m.readPackedClock(text[:sign])
}

// readOffset reads +h, +hmm, +hhmm, +h:m or +h:m:s.
func (m *moment) readOffset(text string) error {
	m.mark(zonePart)
	var fields [3]int64
	rest, count := text, 0
	for ; count == 0 || count < len(fields) && at(rest, 0) == ':'; count++ {
		var err error
		if fields[count], rest, err = cutInteger(rest[1:], 32); err != nil {
			return errOffsetRange
		}
	}
	if count == 1 && rest == "" && len(text) > len("+hh") {
		fields[0], fields[1] = fields[0]/100, fields[0]%100
	}
	if uint64(fields[0]) > maxOffsetHours || uint64(fields[1]) > 59 || uint64(fields[2]) > 59 {
		return errOffsetRange
	}
	if rest != "" {
		return errSyntax
	}
	if m.offset = ((fields[0]*60+fields[1])*60 + fields[2]) * MicrosPerSecond; text[0] == '-' {
		m.offset = -m.offset
	}
	return nil
}

// readDate reads a whole date with separators. A month's name is taken first, as it settles the rest.
func (m *moment) readDate(text string) error {
	var space [4]string
	numbers := space[:0]
	for text != "" {
		end := max(skip(text, 0, digits), skip(text, 0, letters))
		if k := keywords[text[:end]]; k.part == monthPart {
			m.month, m.namedMonth = k.value, true
			m.mark(monthPart)
		} else if isLetter(text[0]) {
			return errSyntax
		} else if end > 0 {
			numbers = append(numbers, text[:end])
		}
		text = text[max(end, 1):]
	}
	for _, number := range numbers {
		if err := m.readDateField(number); err != nil {
			return err
		}
	}
	if m.seen&^zonePart != dateParts {
		return errSyntax
	}
	return nil
}

// readNumber reads a number that stands alone.
func (m *moment) readNumber(text string) error {
	whole, noDateYet := skip(text, 0, digits), m.seen&dateParts == 0
	switch {
	case m.timeOnly:
		return m.readPackedClock(text)
	case whole < len(text) && noDateYet:
		return m.readDate(text)
	case whole < len(text), m.has(dateParts):
		return m.readPackedClock(text)
	case whole >= 6 && (noDateYet || !m.has(clockPart)):
		packed, _, err := cutInteger(text, 44)
		m.year, m.month, m.day, m.shortYear = packed/10000, packed/100%100, packed%100, whole == 6
		m.mark(dateParts)
		return err
	}
	return m.readDateField(text)
}

// readDateField takes digits for the year, month or day: in that order after a long year,
// and otherwise as month, day, year.
func (m *moment) readDateField(text string) error {
	n, _, err := cutInteger(text, 32)
	if err != nil {
		return err
	}
	known, long := m.seen&dateParts, len(text) > 2
	switch {
	case known == dateParts:
		return m.readPackedClock(text)
	case known == yearPart && len(text) == 3 && n >= 1 && n <= 366:
		m.dayOfYear = n
		m.mark(monthPart | dayPart)
	case known == monthPart|dayPart, long && (known == 0 || known == monthPart && m.namedMonth):
		m.year, m.shortYear = n, !long
		m.mark(yearPart)
	case known&monthPart == 0:
		m.month = n
		m.mark(monthPart)
	default:
		m.day = n
		m.mark(dayPart)
	}
	return nil
}
