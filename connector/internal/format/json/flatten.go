package json

import (
	"io"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// originalLineBreak stands for the file's line feeds in flattened text, so that errors can still name its lines.
// To the decoder it is white space.
const originalLineBreak = '\r'

// flattener turns an array of objects, or objects spread over lines, into JSON Lines.
// It checks what lies between the objects, and leaves their insides to the decoder.
type flattener struct {
	name              string
	from              io.Reader
	lines             int64
	depth             int // Brackets open within the current object.
	inString, escaped bool
	place             place
	buffer, unread    []byte
	err               error
}

// place is where the flattener is among the top-level values.
type place uint8

const (
	outsideArray place = iota
	afterBracket
	afterComma
	afterElement
)

func (f *flattener) Read(p []byte) (int, error) {
	for len(f.unread) == 0 && f.err == nil {
		var n int
		n, f.err = f.from.Read(p)
		f.buffer = f.buffer[:0]
		if err := f.flatten(p[:n]); err != nil {
			f.err = err
		} else if f.err == io.EOF && f.place != outsideArray {
			f.err = f.fail("The input ended before the array did.")
		}
		f.unread = f.buffer
	}
	if len(f.unread) == 0 {
		return 0, f.err
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *flattener) flatten(text []byte) (err error) {
	for _, c := range text {
		ends := false
		switch {
		case c == '\n':
			c = originalLineBreak
			f.lines++
		case c == '\r':
			c = '\t' // Still white space, and still not allowed in a string.
		case f.inString:
			f.inString = f.escaped || c != '"'
			f.escaped = !f.escaped && c == '\\'
		case f.depth == 0:
			if c, err = f.between(c); err != nil {
				return err
			}
		case c == '"':
			f.inString = true
		case c == '{' || c == '[':
			f.depth++
		case c == '}' || c == ']':
			f.depth--
			ends = f.depth == 0
		}
		if f.buffer = append(f.buffer, c); ends {
			f.buffer = append(f.buffer, '\n')
		}
	}
	return nil
}

// between takes a byte that is outside any object, and returns what to put in its place.
func (f *flattener) between(c byte) (byte, error) {
	switch {
	case c == ' ' || c == '\t':
	case c >= 0x80 && f.place == outsideArray:
		return c, nil // A byte-order mark is dropped later, and anything else is the decoder's to report.
	case c == '{' && f.place != afterElement:
		if f.depth = 1; f.place != outsideArray {
			f.place = afterElement
		}
		return c, nil
	case c == '[' && f.place == outsideArray:
		f.place = afterBracket
	case c == ',' && f.place == afterElement:
		f.place = afterComma
	case c == ']' && (f.place == afterElement || f.place == afterBracket):
		f.place = outsideArray
	case f.place == afterElement:
		return c, f.fail(`Expected "," or "]" after an object.`)
	default:
		return c, f.fail("Expected an object, since each row must be one.")
	}
	return ' ', nil
}

func (f *flattener) fail(detail string) error {
	return syntaxError(detail).In("%s, line %d", f.name, f.lines+1)
}

func syntaxError(detail string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail("%s", detail)
}
