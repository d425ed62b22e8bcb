package csv

import (
	"bytes"

	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/vector"
)

// findHeader finds the header of a file whose columns are not declared. It passes over a
// title only where the record below is plainly a header, and otherwise asks for an option.
func (r *tableReader) findHeader(s *sample) error {
	record := 0
	for record < min(len(s.records)-1, r.headerCandidates()-1) && s.mayBeTitle(record) {
		record++
	}
	if record > 0 && !s.isPlainlyHeader(record) {
		if fields := len(s.records[0].fields); fields < s.width && !s.isEmptyBelow(0, fields) {
			return malformed("the first row has fewer fields (%d) than the rows below it (%d)", fields, s.width).
				WithHint("If the header is on line %d, set skip_rows = %d. If the delimiter is not %q, set the option delimiter.",
					s.lineOf(record), s.lineOf(record)-1, s.delimiter)
		}
		record = 0
	}
	if typed, alike := s.compareWithRows(record); !r.headerGiven && typed > 0 && alike == typed {
		return malformed("the first row looks like data, not like a header").
			WithHint("Set header = false if it is data, or header = true if it names the columns.")
	}
	if !r.skipRowsGiven && r.headerRows == 0 && s.mayNameGroups(record) {
		upper, lower := s.lineOf(record), s.lineOf(record+1)
		return malformed("the header could be on line %d or on line %d", upper, lower).
			WithHint("Set skip_rows = %d if line %d names the columns, or skip_rows = %d if it is data.", lower-1, lower, upper-1)
	}
	if r.headerRows == 0 && s.holdsUnits(record+1) {
		return malformed("line %d looks like a row of units, not like data", s.lineOf(record+1)).
			WithHint("Set header_rows = 2 to leave it out, or header_rows = 1 if it is data.")
	}
	s.useHeader(record)
	s.useEveryField()
	return s.records[record].err
}

func (s *sample) mayBeTitle(record int) bool {
	r := &s.records[record]
	if s.width == 1 {
		return record == 0 && r.end < s.records[1].start
	}
	return 2*r.filled() <= s.width && len(r.value(0)) > 0 || len(r.fields) < s.width
}

// isPlainlyHeader reports whether a record is all names, and either stands
// above numbers or dates, or follows a blank row or a comment.
func (s *sample) isPlainlyHeader(record int) bool {
	above := &s.records[record-1]
	isSetOff := above.end < s.records[record].start || len(above.fields) < s.width && s.text[above.start] == '#'
	names, typed := s.isAllNames(record)
	return names && (typed > 0 || isSetOff && s.width > 1)
}

// mayNameGroups reports whether a record has the gaps that merged cells leave, and stands above one that is all names.
func (s *sample) mayNameGroups(record int) bool {
	if record+2 >= len(s.records) {
		return false
	}
	r := &s.records[record]
	for i := len(r.fields) - 1; i >= 0; i-- {
		if len(r.value(i)) == 0 && !s.isEmptyBelow(record, i) {
			names, typed := s.isAllNames(record + 1)
			return names && (typed > 0 || i > 0) // The labels of rows often have no name.
		}
	}
	return false
}

// isAllNames reports whether a record is full, and unlike the rows below it in each of their typed fields, which it counts.
func (s *sample) isAllNames(record int) (names bool, typed int) {
	r := &s.records[record]
	for i := range r.fields {
		if s.meansMissing(r.value(i)) {
			return false, 0
		}
	}
	typed, alike := s.compareWithRows(record)
	return r.filled() >= s.width && alike == 0, typed
}

// compareWithRows counts the fields that are not text in the rows below a
// record, and those of them in which the record has the same kind of value.
func (s *sample) compareWithRows(record int) (typed, alike int) {
	for i := range s.records[record].fields {
		guess, style := s.guessBelow(record, i)
		if guess.Kind() == vector.Text {
			continue
		}
		typed++
		value := bytes.TrimSpace(s.records[record].value(i))
		if guess.Add(value, style); guess.Kind() != vector.Text && (i == 0 || !isYear(value)) {
			alike++
		}
	}
	return typed, alike
}

// guessBelow looks at one field of the rows below a record.
func (s *sample) guessBelow(record, field int) (guess cell.Guess, style cell.Style) {
	var clues cell.Clues
	for _, r := range s.records[record+1:] {
		if field < len(r.fields) && len(r.value(field)) > 0 {
			clues.Add(r.value(field))
			guess.Add(r.value(field), clues.Style())
		}
	}
	return guess, clues.Style()
}

// isYear recognizes the numbers that commonly head columns.
func isYear(value []byte) bool {
	return len(value) == 4 && (bytes.HasPrefix(value, []byte("19")) || bytes.HasPrefix(value, []byte("20"))) && !bytes.ContainsAny(value, ".,")
}
