package csv

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/flowsql/flowsql/connector/internal/cell"
)

// sampledRecords is how many records are looked at to find a file's delimiter and header.
const sampledRecords = 100

// sample is the start of a file, as one dialect reads it.
type sample struct {
	dialect
	text    []byte          // Whole records.
	final   bool            // They are all that the file has.
	from    int             // Where the lines that are to be skipped end.
	records []sampledRecord // The first few that are not blank.
	width   int             // Their most common number of fields.
	score   int             // How many have that number, if it is more than one.

	// These are set once the header is found.
	names     []string // Of the fields.
	positions []int    // The field of each column.
	dataStart int
}

type sampledRecord struct {
	record
	start, end int
}

func newSample(d dialect, head []byte, final bool, from int) *sample {
	length, _ := d.cutQuoted(head[from:], final)
	s := &sample{dialect: d, text: head[:from+length], final: final, from: from}
	counts := map[int]int{}
	for position := from; position < len(s.text) && len(s.records) < sampledRecords; {
		r := sampledRecord{start: position}
		position = d.split(s.text, position, &r.record)
		if r.end = position; r.filled() == 0 {
			continue
		}
		s.records = append(s.records, r)
		if width := len(r.fields); r.err == nil {
			if counts[width]++; counts[width] > counts[s.width] || counts[width] == counts[s.width] && len(s.records) > 2 {
				s.width = width
			}
		}
	}
	if s.width > 1 {
		s.score = counts[s.width]
	}
	return s
}

// rows yields the sound records after the header, each valid until the next.
func (s *sample) rows() iter.Seq[*record] {
	return func(yield func(*record) bool) {
		var r record
		for position := s.dataStart; position < len(s.text); {
			if position = s.split(s.text, position, &r); r.err == nil && len(r.fields) >= len(s.names) && !yield(&r) {
				return
			}
		}
	}
}

// quotesEverything reports whether the file leaves no field bare, so that "" is its only way to write NULL.
func (s *sample) quotesEverything() bool {
	return !slices.ContainsFunc(s.records, func(r sampledRecord) bool {
		return r.end >= s.dataStart && slices.ContainsFunc(r.fields, func(f field) bool { return !f.quoted })
	})
}

// fieldStyle is how one field spells its numbers and dates.
type fieldStyle struct {
	cell.Style
	clues cell.Clues
}

// styles settles each field's style: by the options, or else by its own values, or else by the other fields'.
func (s *sample) styles(given cell.Style) []fieldStyle {
	var all cell.Clues
	styles, count := make([]fieldStyle, len(s.names)), 0
	for r := range s.rows() {
		for i := range styles {
			styles[i].clues.Add(r.value(i))
			all.Merge(styles[i].clues)
		}
		if count++; count == sampledRecords && !all.Commas && !all.Dates && s.delimiter != ';' {
			break // A file that starts with nothing in question is not worth reading twice.
		}
	}
	common := all.Style()
	// Semicolons are what spreadsheets write where the comma is the decimal separator.
	pointsInDoubt := common.Decimal == "," || common.Decimal == "" && s.delimiter == ';'
	if s.delimiter == ',' && common.Decimal == "," {
		common.Decimal = "" // Too unusual to infer for one field from another.
	}
	for i := range styles {
		found := styles[i].clues.Style().Or(common)
		if !all.Commas {
			found.Decimal = ""
		}
		if pointsInDoubt && found.Decimal == "" && !styles[i].clues.Commas {
			found.Decimal = cell.EitherDecimal
		}
		styles[i].Style = given.Or(found)
	}
	return styles
}

// guess adds the sample's values to the guesses of the columns' types.
func (s *sample) guess(guesses []cell.Guess, styles []fieldStyle, givenOrder string, withTotals bool) {
	for r := range s.rows() {
		if !withTotals && r.isTotal() {
			continue
		}
		for column, i := range s.positions {
			style := styles[i].Style
			// Another field's dates are no reason to take the version 1.2.10 for one.
			style.DateOrder = cmp.Or(givenOrder, styles[i].clues.Style().DateOrder)
			if styles[i].clues.Commas {
				style.Decimal = cmp.Or(style.Decimal, ",") // 1,234 is a number either way.
			}
			if value := r.value(i); len(value) > 0 && !bytes.Equal(value, []byte(s.null)) {
				guesses[column].Add(value, style)
			}
		}
	}
}
