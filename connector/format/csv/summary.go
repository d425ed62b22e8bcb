package csv

import (
	"bytes"
	"math"
	"regexp"

	"github.com/flowsql/flowsql/vector"
)

// Spreadsheets put rows among the data that only describe it: units at the top, and totals at the bottom.
// Read as data, the first makes text of every number and the second doubles every sum.

// The values of the option total_rows, and what takes its place if it is missing and a file ends in a total.
const (
	keepTotals   = "keep"
	skipTotals   = "skip"
	rejectTotals = "reject"
)

var totalLabel = regexp.MustCompile(`(?i)^(grand |sub-?)?(total[es]?|totaal|sum|summe|gesamt):?$`)

// isTotal reports whether the first thing in a record is a word for a total.
func (r *record) isTotal() bool {
	for i := range r.fields {
		if value := bytes.TrimSpace(r.value(i)); len(value) > 0 {
			return totalLabel.Match(value)
		}
	}
	return false
}

func totalRowError() error {
	return malformed("the row looks like a total of the rows above it").
		WithHint("Set total_rows = 'skip' to leave it out, or total_rows = 'keep' if it is data.")
}

// endsInTotal reports whether the sample is a whole file, whose last row is called a total and has the sum of a field.
func (s *sample) endsInTotal(styles []fieldStyle) bool {
	if !s.final {
		return false
	}
	var last record
	text := bytes.TrimRight(s.text, " \r\n"+string(rune(s.delimiter)))
	if s.split(text, bytes.LastIndexByte(text, s.lineBreak())+1, &last); !last.isTotal() {
		return false
	}
	sums, terms := make([]float64, len(styles)), make([]int, len(styles))
	for r := range s.rows() {
		for i := range sums {
			if n, ok := styles[i].Number(r.value(i)); ok && !r.isTotal() {
				sums[i], terms[i] = sums[i]+n, terms[i]+1
			}
		}
	}
	for i := range min(len(sums), len(last.fields)) {
		const rounding = 1e-3 // A spreadsheet adds more digits than it shows.
		if n, ok := styles[i].Number(last.value(i)); ok && terms[i] > 1 && math.Abs(n-sums[i]) < rounding*math.Abs(n) {
			return true
		}
	}
	return false
}

// mayBeData matches what starts like a number, and the usual ways to say that there is none.
var mayBeData = regexp.MustCompile(`(?i)^[^\pL]*\d|^(n/?a|nan|null|none|-?infinity)$`)

// holdsUnits reports whether all that a record has is words above numbers or dates.
func (s *sample) holdsUnits(record int) bool {
	if record+2 >= len(s.records) {
		return false
	}
	r := &s.records[record]
	for i := range r.fields {
		value := bytes.TrimSpace(r.value(i))
		if len(value) == 0 {
			continue
		}
		if guess, _ := s.guessBelow(record, i); guess.Kind() == vector.Text || guess.Kind() == vector.Bool ||
			mayBeData.Match(value) || string(value) == s.null {
			return false
		}
	}
	return s.width > 1
}
