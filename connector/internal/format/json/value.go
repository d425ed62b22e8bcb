package json

import (
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// value checks any value, and returns its cell and its end.
func (d *decoder) value(g *glue, position int) (c cell.Cell, end int, err error) {
	const null, yes, no = 0x6c6c756e, 0x65757274, 0x65736c6166 // The three keywords, as words.
	position = d.skipSpace(position)
	switch word := block.Word(d.text, position); {
	case uint32(word) == null:
		return explicitNull, position + len("null"), nil
	case uint32(word) == yes:
		end = position + len("true")
	case word&(1<<40-1) == no:
		end = position + len("false")
	case byte(word) == '"':
		c, end, err = d.stringValue(g, position)
	case byte(word) == '{' || byte(word) == '[':
		end = d.nestedEnd(position)
		err = jsonb.Validate(d.text[position:end])
	default:
		end, err = d.parseNumber(position)
	}
	if err != nil {
		return c, 0, valueError{err, g.key}
	}
	if c.IsNull() {
		c = cell.At(position, end)
	}
	return c, end, nil
}

func (d *decoder) stringValue(g *glue, position int) (c cell.Cell, end int, err error) {
	end, plain, err := d.parseString(position)
	if err != nil || plain || !g.wanted || g.quotes == 1 {
		return cell.At(position+1-g.quotes, end-1+g.quotes), end, err
	}
	d.scratch, err = jsonb.AppendUnquoted(d.scratch[:0], d.text[position:end])
	return d.table.Keep(d.scratch), end, err
}

func (d *decoder) parseString(position int) (end int, plain bool, err error) {
	switch end, plain = stringEnd(d.text, d.table.Marks, position); {
	case end < 0:
		return 0, false, syntaxError("The line ended inside a string.")
	case !plain:
		err = jsonb.Validate(d.text[position:end])
	}
	return end, plain, err
}

// nestedEnd returns the position after the bracket that closes the one at a position.
// Where there is none, it stops on the same line, and checking the text up to there tells why.
func (d *decoder) nestedEnd(position int) int {
	for depth := 0; ; position++ {
		switch d.text[position] {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return position + 1
			}
		case '"':
			end, _ := stringEnd(d.text, d.table.Marks, position)
			if end < 0 {
				return position + 1
			}
			position = end - 1
		case '\n':
			return position
		}
	}
}

func (d *decoder) parseNumber(position int) (end int, err error) {
	if d.text[position] == '-' {
		position++
	}
	switch end = d.skipDigits(position); {
	case end == position:
		return 0, d.expected("a value", position)
	case d.text[position] == '0' && end > position+1:
		return 0, syntaxError("A number cannot have a leading zero.")
	}
	if position = end; d.text[position] == '.' {
		position++
		if end = d.skipDigits(position); end == position {
			return 0, d.expected("a digit", position)
		}
	}
	if position = end; d.text[position]|0x20 == 'e' {
		if position++; d.text[position] == '+' || d.text[position] == '-' {
			position++
		}
		if end = d.skipDigits(position); end == position {
			return 0, d.expected("a digit", position)
		}
	}
	return end, nil
}

func (d *decoder) skipDigits(position int) int {
	for {
		n := leadingDigits(block.Word(d.text, position))
		if position += n; n < 8 {
			return position
		}
	}
}
