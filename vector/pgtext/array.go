package pgtext

import (
	"bytes"
	"slices"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// MaxDimensions is the greatest number of dimensions of an array.
const MaxDimensions = 6

// Dimensions returns the number of dimensions of an array literal, which is at least 1.
// A type states its dimensions, so one that is to hold the literal must be nested that deep.
func Dimensions(text []byte) int {
	_, text = cutBounds(text)
	count := 0
	for text = skipSpace(text); len(text) > 0 && text[0] == '{'; text = skipSpace(text[1:]) {
		count++
	}
	return min(max(count, 1), MaxDimensions)
}

// cutBounds separates the [1:2][1:3]= that may open an array literal.
func cutBounds(text []byte) (bounds, rest []byte) {
	if text = skipSpace(text); len(text) > 0 && text[0] == '[' {
		if bounds, rest, found := bytes.Cut(text, []byte("=")); found {
			return bounds, rest
		}
	}
	return nil, text
}

// arrayReader parses array literals of one type.
type arrayReader struct {
	element    Parser
	dimensions int

	text, rest []byte
	lengths    []int // Of each dimension; 0 until its first sub-array has ended.
	unescaped  []byte
}

func newArrayParser(t vector.Type, zone *time.Location) Parser {
	r := &arrayReader{}
	for ; t.Kind == vector.Array; t = t.Element() {
		r.dimensions++
	}
	r.element, r.lengths = newParser(t, zone), make([]int, r.dimensions)
	return r.parse
}

func (r *arrayReader) malformed(detail string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, excerpt(r.text)).
		WithDetail(detail, args...)
}

// unexpected reports whatever comes next.
func (r *arrayReader) unexpected() error {
	switch {
	case len(r.rest) == 0:
		return r.malformed("Unexpected end of input.")
	case bytes.ContainsAny(r.rest[:1], `{},`):
		return r.malformed(`Unexpected "%c" character.`, r.rest[0])
	}
	return r.malformed("Unexpected array element.")
}

// take passes over space, and then over c if that comes next.
func (r *arrayReader) take(c byte) (found bool) {
	r.rest, found = bytes.CutPrefix(skipSpace(r.rest), []byte{c})
	return found
}

func (r *arrayReader) parse(text []byte, out *vector.Builder) error {
	bounds, rest := cutBounds(text)
	r.text, r.rest = text, rest
	clear(r.lengths)
	if !r.take('{') {
		return r.malformed(`Array value must start with "{" or dimension information.`)
	}
	if r.take('}') {
		out.EndNested()
	} else if found := Dimensions(text); found != r.dimensions {
		return sqlerr.Unsupported("a %d-dimensional array as a value of a %d-dimensional type", found, r.dimensions).
			WithHint("Declare the type with a pair of brackets for each dimension.")
	} else if err := r.readItems(0, out); err != nil {
		return err
	}
	if len(skipSpace(r.rest)) > 0 {
		return r.malformed("Junk after closing right brace.")
	}
	return r.checkBounds(bounds)
}

// readItems reads from after an opening brace to after its closing one.
func (r *arrayReader) readItems(depth int, out *vector.Builder) (err error) {
	count := 0
	for more := true; more; more = r.take(',') {
		switch count++; {
		case depth == r.dimensions-1:
			err = r.readElement(out.Child(0))
		case r.take('{'):
			err = r.readItems(depth+1, out.Child(0))
		default:
			err = r.unexpected()
		}
		if err != nil {
			return err
		}
	}
	if !r.take('}') {
		return r.unexpected()
	}
	if r.lengths[depth] != 0 && r.lengths[depth] != count {
		return r.malformed("Multidimensional arrays must have sub-arrays with matching dimensions.")
	}
	r.lengths[depth] = count
	out.EndNested()
	return nil
}

func (r *arrayReader) readElement(out *vector.Builder) error {
	quoted := r.take('"')
	value, escaped, significant := r.unescaped[:0], false, 0
	for ; len(r.rest) > 0; r.rest = r.rest[1:] {
		c := r.rest[0]
		if c == '"' || !quoted && (c == ',' || c == '{' || c == '}') {
			break
		}
		if c == '\\' && len(r.rest) > 1 {
			r.rest, escaped = r.rest[1:], true
		}
		if value = append(value, r.rest[0]); quoted || !isSpace(c) {
			significant = len(value)
		}
	}
	r.unescaped, value = value, value[:significant]
	switch {
	case quoted && !r.take('"'), !quoted && len(value) == 0:
		return r.unexpected()
	case !quoted && !escaped && spells(value, "null"):
		out.AppendNull()
		return nil
	}
	return r.element(value, out)
}

// checkBounds compares the stated bounds, if any, with the lengths that were read.
func (r *arrayReader) checkBounds(bounds []byte) error {
	if bounds == nil {
		return nil
	}
	var stated []int
	for bounds = skipSpace(bounds); len(bounds) > 0; bounds = skipSpace(bounds) {
		pair, rest, closed := bytes.Cut(bounds[1:], []byte("]"))
		lower, upper, hasLower := bytes.Cut(pair, []byte(":"))
		if !hasLower {
			lower, upper = []byte("1"), pair
		}
		first, lowerErr := ParseInt(lower, 32)
		last, upperErr := ParseInt(upper, 32)
		if bounds[0] != '[' || !closed || lowerErr != nil || upperErr != nil {
			return r.malformed("Array dimensions must be written as [lower:upper].")
		}
		if first != 1 {
			return sqlerr.Unsupported("an array with a lower bound other than 1")
		}
		stated, bounds = append(stated, int(last)), rest
	}
	if !slices.Equal(stated, r.lengths) {
		return r.malformed("Specified array dimensions do not match array contents.")
	}
	return nil
}

func newArrayFormatter(v *vector.Vector, zone *time.Location) Formatter {
	elements := v.Child(0)
	format := NewFormatter(elements, zone)
	if elements.Type().Kind != vector.Array {
		format = arrayQuoting.around(format)
	}
	return func(dst []byte, row int) []byte {
		span := vector.At[vector.Span](v, row)
		dst = append(dst, '{')
		for i := int(span.Start); i < int(span.Start+span.Len); i++ {
			if i > int(span.Start) {
				dst = append(dst, ',')
			}
			if elements.IsNull(i) {
				dst = append(dst, "NULL"...)
			} else {
				dst = format(dst, i)
			}
		}
		return append(dst, '}')
	}
}
