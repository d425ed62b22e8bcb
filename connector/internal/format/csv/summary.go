package csv

import (
	"bytes"
	"io"
	"math"
	"regexp"

	"github.com/flowsql/flowsql/connector/internal/codec"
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

// tailSize is how much of a long file's end is searched for a total.
const tailSize = 8 << 10

// tail returns the end of a file, or nothing if only reading it all would get there.
func (r *tableReader) tail(in codec.Input, s *sample) ([]byte, error) {
	switch {
	case s.final:
		return s.text, nil
	case in.File == nil:
		return nil, nil
	}
	return io.ReadAll(r.encoding.Decode(io.NewSectionReader(in.File, max(in.File.Size()-tailSize, 0), tailSize)))
}

// lastAboveFooter returns the last record, passing over a few lines without numbers, such as the date of a report.
func (s *sample) lastAboveFooter(tail []byte, styles []fieldStyle) (last record) {
	const footerLines = 3
	for range footerLines + 1 {
		tail = bytes.TrimRight(tail, " \r\n"+string(rune(s.delimiter)))
		start := bytes.LastIndexByte(tail, s.lineBreak()) + 1
		s.split(tail, start, &last)
		for i := range min(len(styles), len(last.fields)) {
			if _, isNumber := styles[i].Number(last.value(i)); isNumber {
				return last
			}
		}
		tail = tail[:start]
	}
	return last
}

// endsInTotal reports whether a file's last row is called a total, and has the sum of
// a field. If the sample is only the file's start, it must have more than the sum so far.
func (s *sample) endsInTotal(tail []byte, styles []fieldStyle) bool {
	last := s.lastAboveFooter(tail, styles)
	if !last.isTotal() {
		return false
	}
	sums, terms := make([]float64, len(styles)), make([]int, len(styles))
	for r := range s.rows() {
		if r.isTotal() {
			continue
		}
		for i := range sums {
			if n, ok := styles[i].Number(r.value(i)); ok {
				sums[i], terms[i] = sums[i]+n, terms[i]+1
			}
		}
	}
	for i := range min(len(sums), len(last.fields)) {
		const rounding = 1e-3 // A spreadsheet adds more digits than it shows.
		n, ok := styles[i].Number(last.value(i))
		if ok && terms[i] > 1 && (math.Abs(n-sums[i]) < rounding*math.Abs(n) || !s.final && math.Abs(n) > math.Abs(sums[i])) {
			return true
		}
	}
	return false
}

var (
	startsLikeNumber = regexp.MustCompile(`^\PL*\pN`)
	wordForMissing   = regexp.MustCompile(`(?i)^\s*(#?n/?a|nan|null|none)\s*$`)
)

func (s *sample) meansMissing(value []byte) bool {
	return wordForMissing.Match(value) || len(value) > 0 && string(value) == s.null
}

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
		guess, style := s.guessBelow(record, i)
		if guess.Kind() == vector.Text || guess.Kind() == vector.Bool || startsLikeNumber.Match(value) || s.meansMissing(value) {
			return false
		}
		if guess.Add(value, style); guess.Kind() != vector.Text {
			return false
		}
	}
	return s.width > 1
}
