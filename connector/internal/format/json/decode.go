package json

import (
	"math/bits"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/marks"
)

// Rows mostly have the keys of the row before, in the same order and with the same spacing. So a line
// is taken as values with glue between them, such as `{"id":` or `, "name": ` or "}\n", and each piece
// of glue remembers which one followed it last time. While that guess holds, a key costs a comparison
// of two words, and a string one look at the marks. Only a wrong guess parses anything (see glue.go).

// explicitNull is a NULL that, unlike the zero cell, shows that its key was there.
var explicitNull = cell.Cell{End: 1}

// decoder decodes one block.
type decoder struct {
	*schema
	table *cell.Table
	text  []byte // The table's text as it was at first, with the margin.
	start glue   // What precedes a line; only its next matters.
	known map[string]*glue
	// loose is set once a key has matched a column in another case.
	loose   bool
	scratch []byte
}

func (s *schema) decode(b *block.Block) (connector.Chunk, error) {
	t := s.plan.NewTable(b, s.slots(), '"', '\\')
	d := &decoder{schema: s, table: t, text: t.Text, start: glue{next: unknownGlue}, known: map[string]*glue{}}
	for position := t.Start; position < t.End && !t.Failed(); {
		next, isRow, err := d.line(position)
		if err != nil {
			next = d.reject(position, err)
		} else if isRow && t.EndRow(d.skipSpace(position), min(next, t.End)) {
			t.Flush(d.convert)
		}
		position = next
	}
	return t.Finish(d.convert)
}

// line sets the cells of the line at a position, and returns where the next starts.
func (d *decoder) line(position int) (next int, isRow bool, err error) {
	text, found, cells := d.text, d.table.Marks, d.table.Cells[d.table.Rows:]
	for g := &d.start; ; {
		if guess := g.next; guess.startsAt(text, position) && (guess.size <= 16 || guess.endsAt(text, position)) {
			g = guess
		} else if g, err = d.learn(g, position); err != nil {
			return 0, false, err
		}
		position += g.size
		if g.cell < 0 {
			return position, g.cell == endOfRow, nil
		}
		word := block.Word(text, position)
		if byte(word) == '"' {
			if end := found.Near(position + 1); byte(block.Word(text, end)) == '"' {
				cells[g.cell] = cell.At(position+1-g.quotes, end+g.quotes)
				position = end + 1
				continue
			}
		} else if end := position + leadingDigits(word); byte(word)-'1' < 9 && endsValue(byte(block.Word(text, end))) {
			cells[g.cell] = cell.At(position, end)
			position = end
			continue
		}
		if cells[g.cell], position, err = d.value(g, position); err != nil {
			return 0, false, err
		}
	}
}

// leadingDigits counts the digits with which a word starts.
func leadingDigits(word uint64) int {
	word ^= 0x3030303030303030
	return bits.TrailingZeros64((word|(word+0x7676767676767676))&0x8080808080808080) >> 3
}

func endsValue(c byte) bool { return c == ',' || c == '}' }

// reject sets the line at a position aside, and returns where the next starts.
func (d *decoder) reject(position int, cause error) (next int) {
	end, column := position, ""
	for d.text[end] != '\n' {
		end = d.table.Marks.Next(end + 1)
	}
	if inValue, ok := cause.(valueError); ok {
		column, cause = inValue.key, inValue.error
	}
	d.table.Reject(d.skipSpace(position), end, column, cause)
	return end + 1
}

// valueError is an error in the value of a key.
type valueError struct {
	error
	key string
}

// stringEnd returns the position after the string whose quote is at a position, or -1 if
// its line ends first. A plain string has no escape or control character, so it is valid.
func stringEnd(text []byte, found marks.Bitmap, position int) (end int, plain bool) {
	for plain = true; ; plain = false {
		switch position = found.Next(position + 1); {
		case text[position] == '"':
			return position + 1, plain
		case text[position] == '\n':
			return -1, false
		case text[position] == '\\' && text[position+1] != '\n':
			position++
		}
	}
}
