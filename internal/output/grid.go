package output

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/vector"
)

type alignment uint8

const (
	left alignment = iota
	right
	centre
)

// column is what is known of a column from the values so far.
type column struct {
	name  string
	align alignment
	width int // Of its widest line.
	// isWhole says that a value is of no use, or misleads, without its end.
	isWhole    bool
	isInterval bool
}

func columnsOf(fields []vector.Field, clean func(string) string) []column {
	columns := make([]column, len(fields))
	for i, field := range fields {
		kind := field.Type.Kind
		columns[i].isInterval = kind == vector.Interval
		columns[i].isWhole = kind.IsNumber() || kind == vector.Timestamp || kind == vector.TimestampTZ
		if columns[i].name = columns[i].hold(clean(field.Name)); kind.IsNumber() {
			columns[i].align = right
		}
	}
	return columns
}

// hold widens the column for a cell, and returns the cell.
func (c *column) hold(cell string) string {
	for line := range strings.SplitSeq(cell, "\n") {
		c.width = max(c.width, width(line))
	}
	return cell
}

// slot is the place of a column in a grid.
type slot struct{ column, width int }

// gap stands for the columns that are left out.
var gap = slot{column: -1, width: 1}

// grid draws psql's aligned format.
type grid struct {
	columns []column
	slots   []slot
	wraps   bool // A line that is too wide goes on below, and is not cut.
	style   style
}

// hidden returns how many columns are left out.
func (g *grid) hidden() int {
	if slices.Contains(g.slots, gap) {
		return len(g.columns) - len(g.slots) + 1
	}
	return 0
}

func (g *grid) isCut() bool {
	return !g.wraps && slices.ContainsFunc(g.slots, func(s slot) bool { return s != gap && s.width < g.columns[s.column].width })
}

// losses says what the grid leaves out.
func (g *grid) losses() (notes []string) {
	if hidden := g.hidden(); hidden > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d columns hidden", hidden, len(g.columns)))
	}
	if g.isCut() {
		notes = append(notes, "values cut")
	}
	return notes
}

func (g *grid) appendHeading(text []byte) []byte {
	names, rules := make([]string, len(g.columns)), make([]string, len(g.slots))
	for i, c := range g.columns {
		names[i] = c.name
	}
	for i, s := range g.slots {
		rules[i] = strings.Repeat("-", s.width)
	}
	for line := range strings.Lines(string(g.appendCells(nil, names, true))) {
		text = append(append(text, g.style.apply(bold, strings.TrimSuffix(line, "\n"))...), '\n')
	}
	return fmt.Appendf(text, "-%s-\n", strings.Join(rules, "-+-"))
}

func (g *grid) appendRow(text []byte, cells []string) []byte {
	return g.appendCells(text, cells, false)
}

// appendOmission stands for the rows that are left out.
func (g *grid) appendOmission(text []byte) []byte {
	return g.appendRow(text, slices.Repeat([]string{ellipsis}, len(g.columns)))
}

// appendCells writes a line at a time. A plus marks a value that goes on below, and a dot a line that does.
func (g *grid) appendCells(text []byte, cells []string, isHeading bool) []byte {
	var few [16]string
	unwritten := few[:0]
	for _, s := range g.slots {
		if s == gap {
			unwritten = append(unwritten, ellipsis)
		} else {
			unwritten = append(unwritten, cells[s.column])
		}
	}
	for unfinished := len(unwritten) > 0; unfinished; {
		unfinished = false
		for i, s := range g.slots {
			if i > 0 {
				text = append(text, '|')
			}
			align := centre
			if s != gap && !isHeading {
				align = g.columns[s.column].align
			}
			line, rest, mark := g.firstLine(unwritten[i], s)
			text = append(appendPadded(text, line, s.width, align), mark)
			unwritten[i], unfinished = rest, unfinished || mark != ' '
		}
		text = append(bytes.TrimRight(text, " "), '\n')
	}
	return text
}

func (g *grid) firstLine(cell string, s slot) (line, rest string, mark byte) {
	line, rest, continues := strings.Cut(cell, "\n")
	if mark = ' '; continues {
		mark = '+'
	}
	switch {
	case s == gap || s.width == g.columns[s.column].width || width(line) <= s.width:
		return line, rest, mark
	case !g.wraps:
		return shorten(line, s.width), rest, mark
	}
	line = prefix(line, s.width)
	if space := strings.LastIndexByte(cell[:len(line)+1], ' '); space > 0 && strings.TrimSpace(cell[:space]) != "" {
		return cell[:space], cell[space+1:], '.'
	}
	return line, cell[len(line):], '.'
}

func appendPadded(text []byte, line string, columnWidth int, align alignment) []byte {
	spare, before := columnWidth-width(line), 0
	switch align {
	case right:
		before = spare
	case centre:
		before = spare / 2
	}
	return appendSpaces(append(appendSpaces(text, 1+before), line...), spare-before)
}

func appendSpaces(text []byte, n int) []byte {
	for range n {
		text = append(text, ' ')
	}
	return text
}
