package output

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// These bound the memory of a table. Past either, rows are written as they come.
const (
	maxHeldRows  = 50_000
	maxHeldBytes = 32 << 20
)

type alignment uint8

const (
	left alignment = iota
	right
	centre
)

// table is psql's aligned format. When rows written later need wider columns, the heading is repeated.
type table struct {
	to       io.Writer
	header   client.Header
	names    []string
	widths   []int
	held     [][]string // Cells as they will be shown, with a newline between the lines of one.
	holdRows int        // How many to gather before writing.
	bytes    int        // Of the cells so far.
	stale    bool       // No heading has been written for these widths.
	text     []byte
}

func newTable(w io.Writer, header client.Header) (layout, error) {
	t := &table{to: w, header: header, widths: make([]int, len(header.Columns)), holdRows: maxHeldRows, stale: true}
	if header.Continuous {
		t.holdRows = 0
	}
	for i, column := range header.Columns {
		t.names = append(t.names, t.fit(i, column.Name))
	}
	return t, nil
}

// fit returns a value as it is shown, and widens its column to hold it.
func (t *table) fit(column int, value string) string {
	shown := visible(value)
	for line := range strings.SplitSeq(shown, "\n") {
		if w := width(line); w > t.widths[column] {
			t.widths[column], t.stale = w, true
		}
	}
	return shown
}

func (t *table) add(batch *vector.Batch) error {
	first := len(t.held)
	for range batch.Rows {
		t.held = append(t.held, make([]string, len(batch.Columns)))
	}
	for i, column := range batch.Columns {
		format := pgtext.NewFormatter(column, t.header.Zone)
		for row, cells := range t.held[first:] {
			if !column.IsNull(row) {
				t.text = format(t.text[:0], row)
				cells[i] = t.fit(i, string(t.text))
				t.bytes += len(t.text)
			}
		}
	}
	if len(t.held) < t.holdRows && t.bytes < maxHeldBytes {
		return nil
	}
	t.holdRows = 0
	return t.flush()
}

func (t *table) finish(rows int64) error {
	if err := t.flush(); err != nil {
		return err
	}
	noun := "rows"
	if rows == 1 {
		noun = "row"
	}
	_, err := fmt.Fprintf(t.to, "(%d %s)\n\n", rows, noun)
	return err
}

func (t *table) flush() error {
	// One long value pads every row, so the text is not gathered whole.
	const chunkBytes = 64 << 10
	t.text = t.text[:0]
	if t.stale {
		t.stale = false
		t.appendHeading()
	}
	for _, cells := range t.held {
		if t.appendRow(cells, t.alignmentOf); len(t.text) >= chunkBytes {
			if _, err := t.to.Write(t.text); err != nil {
				return err
			}
			t.text = t.text[:0]
		}
	}
	t.held = nil
	_, err := t.to.Write(t.text)
	return err
}

func (t *table) alignmentOf(column int) alignment {
	if t.header.Columns[column].Type.Kind.IsNumber() {
		return right
	}
	return left
}

func (t *table) appendHeading() {
	t.appendRow(append([]string(nil), t.names...), func(int) alignment { return centre })
	rules := make([]string, len(t.widths))
	for i, w := range t.widths {
		rules[i] = strings.Repeat("-", w)
	}
	t.text = fmt.Appendf(t.text, "-%s-\n", strings.Join(rules, "-+-"))
}

// appendRow uses up the cells a line at a time. A plus marks a value that goes on below.
func (t *table) appendRow(cells []string, align func(column int) alignment) {
	for unfinished := len(cells) > 0; unfinished; {
		unfinished = false
		for i := range cells {
			if i > 0 {
				t.text = append(t.text, '|')
			}
			line, rest, continues := strings.Cut(cells[i], "\n")
			t.appendPadded(line, t.widths[i], align(i))
			if cells[i] = rest; continues {
				t.text, unfinished = append(t.text, '+'), true
			} else {
				t.text = append(t.text, ' ')
			}
		}
		t.text = append(bytes.TrimRight(t.text, " "), '\n')
	}
}

func (t *table) appendPadded(line string, columnWidth int, align alignment) {
	spare, before := columnWidth-width(line), 0
	switch align {
	case right:
		before = spare
	case centre:
		before = spare / 2
	}
	t.text = appendSpaces(append(appendSpaces(t.text, 1+before), line...), spare-before)
}

func appendSpaces(text []byte, n int) []byte {
	for range n {
		text = append(text, ' ')
	}
	return text
}
