// Package jsonb reads, checks, orders and rewrites JSON text.
//
// A json value is the text as it was given. A jsonb value is the text that PostgreSQL would
// print for it: keys ordered by length and then by bytes, the last of duplicate keys kept,
// numbers in numeric's form, and one space after each comma and colon. Normalize makes that form.
//
// Only Validate and Normalize accept unchecked text. The other functions expect valid JSON;
// given anything else they return nonsense, but do not panic. The values they return are parts
// of their arguments. The package has no state, so everything may be called concurrently.
package jsonb

import (
	"bytes"
	"iter"
)

// Kind is the type of a JSON value. The kinds are declared in jsonb's sort order.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

// String returns the kind's name, as jsonb_typeof gives it.
func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// IsScalar reports whether k is neither an array nor an object.
func (k Kind) IsScalar() bool { return k < Array }

// KindOf returns the kind of a value.
func KindOf(value []byte) Kind {
	start := skipSpace(value, 0)
	if start == len(value) {
		return Null
	}
	switch value[start] {
	case 'n':
		return Null
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

// Trim returns a value without the white space around it.
func Trim(value []byte) []byte { return bytes.Trim(value, " \t\r\n") }

// Cursor steps through the elements of an array or the members of an object.
type Cursor struct {
	Key   []byte // The member's key, still quoted. Nil in an array.
	Value []byte // The element, or the member's value, without white space around it.

	text     []byte
	position int
	inObject bool
}

// Open returns a cursor before the first item of a value. A scalar has no items.
func Open(value []byte) Cursor {
	kind := KindOf(value)
	if kind.IsScalar() {
		return Cursor{}
	}
	return Cursor{text: value, position: skipSpace(value, 0) + 1, inObject: kind == Object}
}

// Next moves to the next item, and reports whether there is one.
func (c *Cursor) Next() bool {
	start := skipSpace(c.text, c.position)
	if start >= len(c.text) || c.text[start] == ']' || c.text[start] == '}' {
		return false
	}
	if c.inObject {
		end := stringEnd(c.text, start)
		c.Key, start = c.text[start:end], skipSpace(c.text, skipPunctuation(c.text, end))
	}
	end := valueEnd(c.text, start)
	c.Value, c.position = c.text[start:end], skipPunctuation(c.text, end)
	return true
}

// Items yields the quoted key and the value of each member of an object, or nil and each
// element of an array.
func Items(value []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		c := Open(value)
		for c.Next() {
			if !yield(c.Key, c.Value) {
				return
			}
		}
	}
}

// Len returns the number of elements or members.
func Len(value []byte) int {
	count, c := 0, Open(value)
	for c.Next() {
		count++
	}
	return count
}

// Field returns the value of the last member with that key, which is not quoted.
// It returns nil if there is none, or if the value is not an object.
func Field(object, key []byte) (value []byte) {
	for c := Open(object); c.inObject && c.Next(); {
		if StringEquals(c.Key, key) {
			value = c.Value
		}
	}
	return value
}

// UniqueField is Field for jsonb, where the search can stop at the first match.
func UniqueField(object, key []byte) []byte {
	for c := Open(object); c.inObject && c.Next(); {
		if StringEquals(c.Key, key) {
			return c.Value
		}
	}
	return nil
}

// Element returns the element at an index, which counts from 0, or back from -1.
// It returns nil if there is none, or if the value is not an array.
func Element(array []byte, index int) []byte {
	if index < 0 {
		index += Len(array)
	}
	for c := Open(array); !c.inObject && index >= 0 && c.Next(); index-- {
		if index == 0 {
			return c.Value
		}
	}
	return nil
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func skipSpace(text []byte, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

// skipPunctuation passes the colon, comma or closing bracket that follows a key or a value.
func skipPunctuation(text []byte, i int) int {
	if i = skipSpace(text, i); i < len(text) && text[i] != ']' && text[i] != '}' {
		i++
	}
	return i
}

// stringEnd returns the index after the string whose opening quote is at i.
func stringEnd(text []byte, i int) int {
	for i++; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}

// valueEnd returns the index after the value that starts at i.
func valueEnd(text []byte, i int) int {
	for depth := 0; i < len(text); {
		switch c := text[i]; c {
		case '"':
			if i = stringEnd(text, i); depth == 0 {
				return i
			}
			continue
		case '[', '{':
			depth++
		case ']', '}':
			if depth <= 1 {
				return i + depth
			}
			depth--
		default:
			if depth == 0 && (c == ',' || c <= ' ') {
				return i
			}
		}
		i++
	}
	return i
}
