package output

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/vector"
)

const (
	// These bound the memory of a table. Past either, rows are written as they come.
	maxHeldRows  = 50_000
	maxHeldBytes = 32 << 20
	// maxScreenRows is the most rows that a batch result shows on a screen. Of more it shows the first and last few.
	maxScreenRows = 100
)

// table is psql's aligned format, or its expanded one. When rows written later need wider columns, the heading is repeated.
type table struct {
	to     io.Writer
	header client.Header
	hints  Hints
	expand Expansion
	clean  func(string) string
	screen *Screen // Nil unless the table is fitted to it.

	grid     grid
	headed   []slot     // Those of the last heading.
	held     [][]string // Cells as they will be shown, with a newline between the lines of one.
	holdRows int        // How many to gather before writing.
	bytes    int        // Of the cells so far.
	written  int64      // Rows that have been written or left out.
	omitted  int64
	text     []byte
}

func (p *Printer) newTable(header client.Header) *table {
	t := &table{to: p.results, header: header, hints: p.hints, expand: p.Expand, clean: visible, holdRows: maxHeldRows}
	if p.isOnTerminal {
		t.clean = inert
	}
	t.grid = grid{columns: columnsOf(header.Columns, t.clean), wraps: p.hints.IsWhole, style: p.resultScreen.style()}
	if p.Fits {
		t.screen = p.resultScreen
	}
	if header.Continuous {
		t.holdRows = 0
	}
	return t
}

func (t *table) abridges() bool { return t.screen != nil && !t.header.Continuous && !t.hints.IsWhole }

func (t *table) add(batch *vector.Batch) error {
	if t.abridges() && batch.Rows > 2*maxScreenRows {
		// Only its ends can be shown, so the rest is not even formatted.
		t.hold(client.Texts(batch.Slice(0, maxScreenRows), t.header, ""))
		t.omitted += int64(batch.Rows - 2*maxScreenRows)
		batch = batch.Slice(batch.Rows-maxScreenRows, batch.Rows)
	}
	if t.hold(client.Texts(batch, t.header, "")); t.abridges() || len(t.held) < t.holdRows && t.bytes < maxHeldBytes {
		return nil
	}
	t.holdRows = 0
	return t.flush()
}

func (t *table) hold(rows [][]string) {
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i], t.bytes = t.clean(cell), t.bytes+len(cell)
		}
	}
	if t.held = append(t.held, rows...); t.abridges() && len(t.held) > maxScreenRows {
		t.keepEnds(maxScreenRows / 2)
	}
}

func (t *table) keepEnds(each int) {
	t.omitted += int64(len(t.held) - 2*each)
	t.held = slices.Delete(t.held, each, len(t.held)-each)
}

func (t *table) finish(rows int64) error {
	const otherLines = 7 // The statement, heading, omission, footer and prompt.
	if t.omitted > 0 {
		_, height := t.screen.size()
		t.keepEnds(min(max((height-otherLines)/2, 3), maxScreenRows/2))
	}
	shown := len(t.held)
	if err := t.flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(t.to, "%s\n", t.footer(rows, shown))
	return err
}

func (t *table) footer(rows int64, shown int) string {
	if t.hints.Footer != nil {
		var text strings.Builder
		for _, line := range t.hints.Footer {
			text.WriteString(t.clean(line) + "\n")
		}
		return text.String()
	}
	count, notes, remedy := counted(rows, "row"), []string(nil), `\fit off`
	if t.omitted > 0 {
		count += fmt.Sprintf(", %d shown", shown)
	} else if t.expand == Expanded && rows > 0 {
		return ""
	}
	if t.expand != Expanded {
		if notes = t.grid.losses(); t.omitted == 0 {
			remedy = `\x`
		}
	}
	if len(notes) > 0 || t.omitted > 0 {
		notes = append(notes, remedy+" shows all")
	}
	return "(" + strings.Join(append([]string{count}, notes...), "; ") + ")\n"
}

func (t *table) flush() error {
	// One long value pads every row, so the text is not gathered whole.
	const chunkBytes = 64 << 10
	room := t.arrange()
	head := len(t.held) / 2
	for i, cells := range t.held {
		if i == head && t.omitted > 0 {
			if t.written += t.omitted; t.expand == Expanded {
				t.text = append(t.text, ellipsis+"\n"...)
			} else {
				t.text = t.grid.appendOmission(t.text)
			}
		}
		if t.written++; t.expand == Expanded {
			t.appendRecord(cells, room)
		} else {
			t.text = t.grid.appendRow(t.text, cells)
		}
		if len(t.text) >= chunkBytes {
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

// arrange fits the columns to the held rows, and starts the text with a heading if they have moved. It returns the width that there is.
func (t *table) arrange() (room int) {
	for _, cells := range t.held {
		for i, cell := range cells {
			t.grid.columns[i].hold(cell)
		}
	}
	if t.screen != nil {
		room, _ = t.screen.size()
	}
	if t.grid.fit(0); t.expand == ExpandedIfWide && t.written == 0 && room > 0 && span(t.grid.slots) > room && !t.hints.IsWhole {
		t.expand = Expanded
	}
	t.grid.fit(room)
	if t.text = t.text[:0]; t.hints.Title != "" {
		t.text = append(t.text, t.grid.style.apply(bold, t.clean(t.hints.Title))+"\n"...)
		t.hints.Title = ""
	}
	if t.expand == Expanded || t.headed != nil && slices.Equal(t.headed, t.grid.slots) || t.hints.Footer != nil && len(t.grid.slots) == 0 {
		return room
	}
	if losses := t.grid.losses(); t.header.Continuous && t.grid.hidden() > 0 {
		t.text = fmt.Appendf(t.text, "(%s; \\x shows all)\n", strings.Join(losses, "; "))
	}
	t.headed, t.text = t.grid.slots, t.grid.appendHeading(t.text)
	return room
}

// appendRecord writes a row with a line for each column. Nothing is cut.
func (t *table) appendRecord(cells []string, room int) {
	nameWidth, valueWidth := 0, 0
	for _, c := range t.grid.columns {
		nameWidth = max(nameWidth, width(oneLine(c.name)))
	}
	for _, cell := range cells {
		for line := range strings.SplitSeq(cell, "\n") {
			valueWidth = max(valueWidth, width(line))
		}
	}
	title, length := fmt.Sprintf("-[ RECORD %d ]", t.written), nameWidth+len(" | ")+valueWidth
	if len(title) <= nameWidth+1 {
		title += strings.Repeat("-", nameWidth+1-len(title)) + "+"
	}
	if room > 0 {
		length = min(length, room)
	}
	t.text = append(t.text, title+strings.Repeat("-", max(length-len(title), 0))+"\n"...)
	for i, cell := range cells {
		name := oneLine(t.grid.columns[i].name)
		for line := range strings.SplitSeq(cell, "\n") {
			t.text = append(appendSpaces(append(t.text, name...), nameWidth-width(name)), " | "+line...)
			t.text, name = append(bytes.TrimRight(t.text, " "), '\n'), ""
		}
	}
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
