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
	return s.width > 1 && 2*r.filled() <= s.width && len(r.value(0)) > 0 || len(r.fields) < s.width
}

// isPlainlyHeader reports whether a record is all names, and either stands
// above numbers or dates, or is set off from what precedes it by a blank row.
func (s *sample) isPlainlyHeader(record int) bool {
	r := &s.records[record]
	if r.filled() < s.width {
		return false
	}
	typed, alike := s.compareWithRows(record)
	return alike == 0 && (typed > 0 || s.records[record-1].end < r.start)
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
