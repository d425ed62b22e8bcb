package json

import (
	"encoding/binary"
	"fmt"

	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// glue is checked text that leads from the start of a line or the end of a value, to the next of either.
type glue struct {
	words, masks [2]uint64 // Its first 16 bytes.
	size         int
	next         *glue // The glue that last came after this one's value.
	cell         int   // Where the value's slot starts in the table, or one of the constants below.
	quotes       int   // 1 if the cell of a string is to include its quotes, and else 0.
	wanted       bool
	text, key    string
}

// Glue that no value follows.
const (
	endOfRow  = -1
	blankLine = -2
)

// unknownGlue matches nothing.
var unknownGlue = &glue{words: [2]uint64{1}}

func (g *glue) startsAt(text []byte, position int) bool {
	return (block.Word(text, position)&g.masks[0]^g.words[0])|(block.Word(text, position+8)&g.masks[1]^g.words[1]) == 0
}

func (g *glue) endsAt(text []byte, position int) bool {
	return position+g.size <= len(text) && string(text[position+16:position+g.size]) == g.text[16:]
}

// learn reads the glue at a position, and makes it the guess after previous.
func (d *decoder) learn(previous *glue, position int) (*glue, error) {
	quotedKey, end, err := d.parseGlue(position, previous == &d.start)
	if err != nil {
		return nil, err
	}
	g := d.known[string(d.text[position:end])]
	if g == nil {
		g = d.newGlue(string(d.text[position:end]), quotedKey)
		if quotedKey == nil && previous == &d.start && d.text[d.skipSpace(position)] == '\n' {
			g.cell = blankLine
		}
		d.known[g.text] = g
	}
	if !d.loses(g) {
		previous.next = g
	} else if d.text[end] != 'n' { // A null is no loss, but the next value may be, so this glue is never the guess.
		return nil, lateKey(g.key)
	}
	return g, nil
}

// parseGlue returns the end of the glue at a position, and its key unless it ends the line.
func (d *decoder) parseGlue(position int, startsLine bool) (quotedKey []byte, end int, err error) {
	switch position = d.skipSpace(position); {
	case startsLine && d.text[position] == '\n':
		return nil, position + 1, nil
	case startsLine && d.text[position] != '{':
		return nil, 0, d.expected("an object", position)
	case startsLine:
		if position = d.skipSpace(position + 1); d.text[position] != '}' {
			return d.parseKey(position)
		}
	case d.text[position] == ',':
		return d.parseKey(d.skipSpace(position + 1))
	case d.text[position] != '}':
		return nil, 0, d.expected(`"," or "}"`, position)
	}
	if position = d.skipSpace(position + 1); d.text[position] != '\n' {
		return nil, 0, d.expected("the end of the line", position)
	}
	return nil, position + 1, nil
}

func (d *decoder) parseKey(position int) (quotedKey []byte, end int, err error) {
	if d.text[position] != '"' {
		return nil, 0, d.expected("a key in double quotes", position)
	}
	if end, _, err = d.parseString(position); err != nil {
		return nil, 0, err
	}
	colon := d.skipSpace(end)
	if d.text[colon] != ':' {
		return nil, 0, d.expected(`":"`, colon)
	}
	return d.text[position:end], d.skipSpace(colon + 1), nil
}

func (d *decoder) newGlue(text string, quotedKey []byte) *glue {
	g := &glue{size: len(text), next: unknownGlue, cell: endOfRow, text: text}
	var head, mask [16]byte
	for i := range copy(head[:], text) {
		mask[i] = 0xff
	}
	for i := range g.words {
		g.words[i], g.masks[i] = binary.LittleEndian.Uint64(head[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
	if quotedKey == nil {
		return g
	}
	g.key = keyName(quotedKey)
	column, exact := d.columnOf(g.key)
	slot := d.unwantedSlot()
	if g.wanted = column >= 0; g.wanted {
		if slot = column; !exact {
			slot, d.loose = d.looseSlot(column), true
		}
		if takesJSON(d.plan.Columns[column].Type) {
			g.quotes = 1
		}
	}
	g.cell = slot * d.table.Capacity
	return g
}

// keyName returns the text of a key. One that has none, such as half a surrogate pair, keeps its escapes.
func keyName(quoted []byte) string {
	name, err := jsonb.AppendUnquoted(nil, quoted)
	if err != nil {
		name = quoted[1 : len(quoted)-1]
	}
	return string(name)
}

// skipSpace stays on the line.
func (d *decoder) skipSpace(position int) int {
	for d.text[position] == ' ' || d.text[position] == '\t' || d.text[position] == '\r' {
		position++
	}
	return position
}

func (d *decoder) expected(what string, position int) error {
	if d.text[position] == '\n' {
		return syntaxError(fmt.Sprintf("Expected %s, but the line ended.", what)).
			WithHint("Put each object on a line of its own, or all of them in one array.")
	}
	found := []rune(string(d.text[position : position+4]))[0]
	return syntaxError(fmt.Sprintf("Expected %s, but found %q.", what, found))
}
