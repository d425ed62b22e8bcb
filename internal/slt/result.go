package slt

import (
	"crypto/md5"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/vector"
)

// maxValues stops a query that never ends before it fills the memory.
const maxValues = 10_000_000

var errTooManyValues = fmt.Errorf("the result has more than %d values", maxValues)

var (
	hashLine   = regexp.MustCompile(`^\d+ values hashing to [0-9a-f]{32}$`)
	lineBreaks = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)
)

// result holds, as text, the rows of the last statement that returned any. The lines of a COPY are rows of one value.
type result struct {
	client.Discard
	header client.Header
	rows   [][]string
}

func (r *result) Start(header client.Header) error {
	r.header, r.rows = header, nil
	return nil
}

func (r *result) Rows(batch *vector.Batch) error {
	if (len(r.rows)+batch.Rows)*max(len(batch.Columns), 1) > maxValues {
		return errTooManyValues
	}
	r.rows = append(r.rows, client.Texts(batch, r.header, "NULL")...)
	return nil
}

func (r *result) Copy(data []byte) error {
	r.header.Columns = []vector.Field{{Type: vector.Text.Type()}}
	for line := range strings.Lines(string(data)) {
		r.rows = append(r.rows, []string{strings.TrimSuffix(line, "\n")})
	}
	if len(r.rows) > maxValues {
		return errTooManyValues
	}
	return nil
}

// cells returns the rows as a record's types and sort mode have them, in one of the two formats.
func (r *result) cells(query *record, valuePerLine bool) [][]string {
	rows := make([][]string, len(r.rows))
	for i, row := range r.rows {
		rows[i] = make([]string, len(row))
		for j, value := range row {
			rows[i][j] = spell(value, r.header.Columns[j].Type.Kind, query.types[j], valuePerLine)
		}
	}
	if query.sortMode == "valuesort" {
		rows = slices.Collect(slices.Chunk(slices.Concat(rows...), 1))
	}
	if query.sortMode == "valuesort" || query.sortMode == "rowsort" {
		slices.SortFunc(rows, slices.Compare)
	}
	return rows
}

// values returns the result in SQLite's format, without hashing.
func (r *result) values(query *record) []string { return slices.Concat(r.cells(query, true)...) }

// joinedRows returns the result with a line for each row.
func (r *result) joinedRows(query *record, separator string) (lines []string) {
	for _, row := range r.cells(query, false) {
		lines = append(lines, strings.Join(row, separator))
	}
	return lines
}

// render returns the lines with which a script would state the result.
func (r *result) render(s *script, query *record) []string {
	wasHashed := len(query.result) == 1 && hashLine.MatchString(query.result[0])
	if !wasHashed && !s.valuePerLine {
		return r.joinedRows(query, s.separator)
	}
	values := r.values(query)
	if wasHashed || len(query.result) == 0 && 0 < query.hashThreshold && query.hashThreshold < len(values) {
		return []string{hash(values)}
	}
	return values
}

// matches compares the result with a record's. Where the record's shape shows its format, the script's doesn't matter.
func (r *result) matches(s *script, query *record) bool {
	want := query.result
	if len(want) == 1 && hashLine.MatchString(want[0]) {
		return want[0] == hash(r.values(query))
	}
	valuePerLine := s.valuePerLine
	if len(query.types) > 1 && query.sortMode != "valuesort" {
		valuePerLine = len(want) != len(r.rows)
	}
	if valuePerLine {
		return slices.Equal(want, r.values(query))
	}
	return slices.ContainsFunc([]string{"\t", " "}, func(separator string) bool {
		got := r.joinedRows(query, separator)
		if query.sortMode == "rowsort" { // Some writers sort by value and some by line.
			return slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
		}
		return slices.Equal(want, got)
	})
}

func hash(values []string) string {
	var text []byte
	for _, value := range values {
		text = append(append(text, value...), '\n')
	}
	return fmt.Sprintf("%d values hashing to %x", len(values), md5.Sum(text))
}

// spell converts a value's text for a column of type I, R or T. Only SQLite's format drops
// the fraction of an I and hides what is not ASCII; the other would conceal wrong answers by it.
func spell(value string, kind vector.Kind, letter byte, valuePerLine bool) string {
	if value == "" {
		return "(empty)"
	}
	if letter == 'R' || letter == 'I' && valuePerLine {
		if number, ok := spellNumber(value, kind, letter); ok {
			return number
		}
	}
	if !valuePerLine {
		return lineBreaks.Replace(value)
	}
	text := []byte(value)
	for i, c := range text {
		if c < ' ' || c > '~' {
			text[i] = '@'
		}
	}
	return string(text)
}

func spellNumber(value string, kind vector.Kind, letter byte) (string, bool) {
	if kind == vector.Bool {
		value = strings.NewReplacer("t", "1", "f", "0").Replace(value)
	}
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return "", false
	case letter == 'R':
		return strconv.FormatFloat(number, 'f', 3, 64), true
	case math.Abs(number) < 1:
		return "0", true
	case strings.ContainsAny(value, "eE"):
		return strconv.FormatFloat(math.Trunc(number), 'f', 0, 64), true
	}
	whole, _, _ := strings.Cut(value, ".") // A float would lose a bigint's last digits.
	return whole, true
}
