package csv

import (
	"bytes"

	"github.com/flowsql/flowsql/connector/internal/block"
)

// endMarker ends the data of a COPY.
const endMarker = `\.`

func (d *dialect) framing() block.Framing {
	if d.flavor == CopyText {
		return block.Framing{LineBreak: d.lineBreak(), Cut: d.cutEscaped}
	}
	return block.Framing{LineBreak: d.lineBreak(), Cut: d.cutQuoted}
}

// cutQuoted finds the last line break that is outside quotes, by hopping from quote to quote.
func (d *dialect) cutQuoted(text []byte, final bool) (length int, stop bool) {
	var marker []byte
	if d.flavor == CopyCSV && bytes.Contains(text, []byte(endMarker)) {
		marker = append([]byte{d.lineBreak()}, endMarker+d.lineEnd...)
		if bytes.HasPrefix(text, marker[1:]) {
			return 0, true
		}
	}
	for position := 0; position < len(text); position++ {
		bare := text[position:]
		if quote := bytes.IndexByte(bare, d.quote); quote >= 0 {
			bare = bare[:quote]
		}
		if marker != nil {
			if i := bytes.Index(bare, marker); i >= 0 {
				return position + i + 1, true
			}
		}
		if bytes.IndexByte(bare, d.lineBreak()) >= 0 {
			length = position + len(bare) // Searching backwards is slow, so it is left to the end.
		}
		if position += len(bare); position < len(text) && d.opens(text[:position]) {
			position, _ = d.closingQuote(text, position)
		}
	}
	if final {
		return len(text), false
	}
	return bytes.LastIndexByte(text[:length], d.lineBreak()) + 1, false
}

// opens reports whether a quote is an opening one, given what precedes it outside quotes.
func (d *dialect) opens(before []byte) bool {
	if d.trim {
		before = bytes.TrimRight(before, " ")
	}
	return d.flavor == CopyCSV || len(before) == 0 || before[len(before)-1] == d.delimiter || before[len(before)-1] == d.lineBreak()
}

// closingQuote returns the position of the quote that closes the one at a position,
// or the text's length. It also reports whether anything between them is escaped.
func (d *dialect) closingQuote(text []byte, position int) (end int, escapes bool) {
	for end = position + 1; end < len(text); end++ {
		if d.escape == d.quote {
			i := bytes.IndexByte(text[end:], d.quote)
			if i < 0 {
				break
			}
			end += i
		}
		if d.isEscape(text, end) {
			end, escapes = end+1, true
		} else if text[end] == d.quote {
			return end, escapes
		}
	}
	return len(text), escapes
}

func (d *dialect) isEscape(text []byte, i int) bool {
	return text[i] == d.escape && i+1 < len(text) && (text[i+1] == d.quote || text[i+1] == d.escape)
}

// cutEscaped finds the last line break that no backslash escapes.
func (d *dialect) cutEscaped(text []byte, final bool) (length int, stop bool) {
	marker := []byte(endMarker + d.lineEnd)
	for from := 0; ; from += len(marker) {
		i := bytes.Index(text[from:], marker)
		if i < 0 {
			break
		}
		if from += i; !isEscaped(text, from) {
			return from, true
		}
	}
	if final {
		return len(text), false
	}
	for end := len(text); ; {
		if end = bytes.LastIndexByte(text[:end], d.lineBreak()); end < 0 || !isEscaped(text, end) {
			return end + 1, false
		}
	}
}

func isEscaped(text []byte, position int) bool {
	return (position-len(bytes.TrimRight(text[:position], `\`)))%2 == 1
}
