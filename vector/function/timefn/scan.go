package timefn

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

// scanning returns the overload of a function that reads its first argument by its second.
func scanning[R vector.Value](assemble func(*scanner, *datetime.Offsets) (R, error), result vector.Kind) function.Overload {
	return function.Stateful(func() function.Kernel {
		var templates cache[template]
		var offsets datetime.Offsets
		var s scanner
		return function.PerRow(result.Type(), appending(func(row *function.Row) (value R, err error) {
			t, err := templateArg(&templates, row)
			if err != nil {
				return value, err
			}
			if offsets.Zone() != row.Zone {
				offsets = datetime.OffsetsOf(row.Zone)
			}
			s = scanner{text: row.Bytes(0)}
			if err := s.scan(t); err != nil {
				return value, err
			}
			return assemble(&s, &offsets)
		}))
	}, result, vector.Text, vector.Text)
}

// scanner reads a text by a template. As in PostgreSQL, a quantity that is 0 counts as not given.
type scanner struct {
	text   []byte
	at     int
	strict bool // FX is in force.
	spare  int  // Spaces skipped beyond what the template had; they stand in for its next characters.

	values           [quantityCount]int64
	millis           int64
	precision        int // From FF1 to FF6, or 0.
	yearWidth        int
	twelveHour       bool
	isISO, gregorian bool
	zoneSign         int64
}

func badFormat(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, format, args...)
}

func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }
func isDigit(c byte) bool { return c-'0' <= 9 }

// isSeparator reports whether c is a space or ASCII punctuation.
func isSeparator(c byte) bool {
	return isSpace(c) || c > ' ' && c <= '~' && !isDigit(c) && (c|0x20)-'a' > 'z'-'a'
}

func (s *scanner) peek() byte {
	if s.at < len(s.text) {
		return s.text[s.at]
	}
	return 0
}

func (s *scanner) skipSpaces() (count int) {
	for ; isSpace(s.peek()); count++ {
		s.at++
	}
	return count
}

func (s *scanner) skipCharacter() {
	_, size := utf8.DecodeRune(s.text[s.at:])
	s.at += size
}

func (s *scanner) scan(t template) error {
	for i := 0; i < len(t) && s.at < len(s.text); i++ {
		e := &t[i]
		if e.pattern != nil && e.quantity == fixedFormat {
			s.strict = true
			continue
		}
		if !s.strict && (e.pattern != nil || i == 0) {
			s.spare += s.skipSpaces()
		}
		if e.pattern == nil {
			s.match(e)
			continue
		}
		if err := s.read(e, e.fill || e.ordinal != "" || !t.startsWithDigit(i+1)); err != nil {
			return err
		}
		if !s.strict {
			s.spare = s.skipSpaces()
		}
	}
	return nil
}

func (t template) startsWithDigit(i int) bool {
	return i < len(t) && (t[i].pattern != nil && t[i].isNumber() || t[i].pattern == nil && isDigit(t[i].character[0]))
}

// match passes over what stands for a character of the template, which need not be the same one.
func (s *scanner) match(e *element) {
	separates := !e.quoted && isSeparator(e.character[0])
	if !s.strict && (separates && !isSeparator(s.peek()) || !separates && s.spare > 0) {
		s.spare--
		return
	}
	s.skipCharacter()
}

// read reads a pattern. A greedy number takes all the digits there are; others take their width.
func (s *scanner) read(e *element, greedy bool) error {
	if err := s.noteCalendar(e.quantity); err != nil {
		return err
	}
	switch e.quantity {
	case zoneName, zoneOffset:
		return sqlerr.New(sqlerr.FeatureNotSupported, "formatting field \"%s\" is only supported in to_char", e.name)
	case zoneHours:
		s.readZoneSign()
	}
	start := s.at
	value, err := s.readValue(e, greedy)
	if err != nil {
		return err
	}
	if err := s.store(e, value, s.at-start); err != nil {
		return err
	}
	if e.ordinal != "" && e.isNumber() {
		s.skipCharacter()
		s.skipCharacter()
	}
	return nil
}

func (s *scanner) noteCalendar(q quantity) error {
	switch q {
	case isoDayOfYear, isoWeek, isoWeekday, isoYear:
		s.isISO = true
	case day, dayOfYear, weekday, weekOfMonth, weekOfYear, month, monthName, romanMonth, year, yearWithComma:
		s.gregorian = true
	}
	if s.isISO && s.gregorian {
		return badFormat("invalid combination of date conventions").
			WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	}
	return nil
}

func (s *scanner) readZoneSign() {
	c := s.peek()
	signed := c == '+' || c == '-' || c == ' '
	// A minus may already have been taken for a separator.
	if s.zoneSign = 1; c == '-' || !signed && s.spare > 0 && s.text[s.at-1] == '-' {
		s.zoneSign = -1
	}
	if signed {
		s.at++
	}
}

func (s *scanner) readValue(e *element, greedy bool) (int64, error) {
	switch {
	case e.words != nil:
		return s.readWord(e)
	case e.quantity != yearWithComma:
		return s.readNumber(e, greedy)
	}
	thousands, found := s.readInteger(len(s.text))
	if found && s.peek() == ',' {
		s.at++
		if units, found := s.readInteger(s.at + e.width); found && max(thousands, -thousands) <= math.MaxInt32/1000 {
			return thousands*1000 + units, nil
		}
	}
	return 0, badFormat("invalid input string for \"Y,YYY\"")
}

// readWord returns the place, from 0, of the longest of the pattern's words that the text has next.
func (s *scanner) readWord(e *element) (int64, error) {
	rest, best, size := s.text[s.at:], 0, 0
	for i, word := range e.words {
		if len(word) > size && len(word) <= len(rest) && bytes.EqualFold(rest[:len(word)], []byte(word)) {
			best, size = i, len(word)
		}
	}
	if size == 0 {
		word, _, _ := bytes.Cut(rest, []byte(" "))
		return 0, badFormat("invalid value \"%s\" for \"%s\"", word, e.name).
			WithDetail("The given value did not match any of the allowed values for this field.")
	}
	s.at += size
	return int64(best), nil
}

func (s *scanner) readNumber(e *element, greedy bool) (int64, error) {
	s.skipSpaces()
	start, end := s.at, s.at+e.width
	if greedy {
		end = len(s.text)
	} else if end > len(s.text) {
		return 0, badFormat("source string too short for \"%s\" formatting field", e.name).
			WithHint("If your source string is not fixed-width, try using the \"FM\" modifier.")
	}
	value, found := s.readInteger(end)
	if !found || !greedy && s.at < end {
		shown := bytes.ToValidUTF8(s.text[start:min(start+e.width, len(s.text))], nil)
		return 0, badFormat("invalid value \"%s\" for \"%s\"", shown, e.name)
	}
	if value != int64(int32(value)) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "value for \"%s\" in source string is out of range", e.name)
	}
	return value, nil
}

// readInteger reads a sign and digits up to end. A value too large for an int32 stays too large.
func (s *scanner) readInteger(end int) (value int64, found bool) {
	sign := int64(1)
	if c := s.peek(); c == '-' {
		s.at, sign = s.at+1, -1
	} else if c == '+' {
		s.at++
	}
	for ; s.at < end && isDigit(s.peek()); s.at++ {
		value, found = min(value*10+int64(s.peek()-'0'), math.MaxUint32), true
	}
	return sign * value, found
}

// store keeps a value that was read from size bytes, under the plainest quantity that can hold it.
func (s *scanner) store(e *element, value int64, size int) error {
	slot := &s.values[e.quantity]
	switch e.quantity {
	case fraction:
		digits := datetime.MaxPrecision
		if e.name == "MS" || e.name == "ms" {
			slot, digits = &s.millis, e.width
		} else if len(e.name) == len("FF1") {
			s.precision = e.width
		}
		value *= powersOfTen[max(digits-size, 0)]
	case meridiem:
		s.twelveHour = true
	case hour12:
		slot, s.twelveHour = &s.values[hour24], true
	case monthName, romanMonth:
		slot, value = &s.values[month], value+1
	case dayName:
		slot, value = &s.values[weekday], value+1
	case isoWeekday:
		slot, value = &s.values[weekday], min(value, 7)%7+1
	case year, isoYear:
		if slot, s.yearWidth = &s.values[year], e.width; e.width < len("YYYY") && size < len("YYYY") {
			value = nearTo2020(value)
		}
	case yearWithComma:
		slot, s.yearWidth = &s.values[year], len("YYYY")
	case quarter:
		return nil
	}
	if *slot != 0 && *slot != value {
		return badFormat("conflicting values for \"%s\" field in formatting string", e.name)
	}
	*slot = value
	return nil
}

// nearTo2020 completes a year of up to three digits.
func nearTo2020(year int64) int64 {
	switch {
	case year >= 70 && year < 100:
		return year + 1900
	case year < 520:
		return year + 2000
	}
	return year + 1000
}
