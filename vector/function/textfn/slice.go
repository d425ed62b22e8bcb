package textfn

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

var errNegativeLength = sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")

func slicing() []function.Function {
	byPosition := slices.Concat(substring(characters), substring(octets))
	return []function.Function{
		define("substr", "The part of a string from a position, counted from 1, and of at most a length.", byPosition...),
		define("substring", "The part of a string at a position, or that a regular expression or SIMILAR pattern picks out.",
			slices.Concat(byPosition, substringByPattern())...),
		define("left", "The first n characters, or all but the last -n.", function.Signature(left, text, text, int4)),
		define("right", "The last n characters, or all but the first -n.", function.Signature(right, text, text, int4)),
		define("btrim", "Removes spaces, or the given characters, from both ends.", trimming(true, true)...),
		define("ltrim", "Removes spaces, or the given characters, from the start.", trimming(true, false)...),
		define("rtrim", "Removes spaces, or the given characters, from the end.", trimming(false, true)...),
		define("split_part", "The n-th field of a delimited string, counted from the end if n is negative.",
			function.Signature(splitPart, text, text, text, int4)),
	}
}

// parts is a column in the making, whose rows are parts of the first argument's.
type parts struct {
	column
	kind  vector.Kind
	out   []vector.View
	valid vector.Bitmap
}

func partsOf(kind vector.Kind, args []*vector.Vector, n int) parts {
	return parts{columnOf(args[0]), kind, make([]vector.View, n), vector.ValidInAll(n, args...)}
}

func (p *parts) keep(i, from, to int) { p.out[i] = p.views[i&p.mask].Substring(p.buffers, from, to) }

func (p *parts) vector() *vector.Vector {
	return vector.OfViews(p.kind.Type(), p.out, p.buffers, p.valid)
}

func substring(u unit) []function.Overload {
	kernel := func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		p, starts, bounded := partsOf(u.kind(), args, n), integersOf(args[1]), len(args) > 2
		lengths := integersOf(args[len(args)-1])
		for i := range n {
			s, skip, length := p.at(i), starts.at(i)-1, math.MaxInt32
			if bounded {
				if length = lengths.at(i); length < 0 && p.valid.IsValid(i) {
					return nil, errNegativeLength
				}
				length += min(skip, 0)
			}
			from := u.prefix(s, skip)
			p.keep(i, from, from+u.prefix(s[from:], length))
		}
		return p.vector(), nil
	}
	return []function.Overload{
		function.Signature(kernel, u.kind(), u.kind(), int4),
		function.Signature(kernel, u.kind(), u.kind(), int4, int4),
	}
}

func left(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	p, counts := partsOf(text, args, n), integersOf(args[1])
	for i := range n {
		if s, count := p.at(i), counts.at(i); count >= 0 {
			p.keep(i, 0, characters.prefix(s, count))
		} else {
			p.keep(i, 0, len(s)-characters.suffix(s, -count))
		}
	}
	return p.vector(), nil
}

func right(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	p, counts := partsOf(text, args, n), integersOf(args[1])
	for i := range n {
		if s, count := p.at(i), counts.at(i); count >= 0 {
			p.keep(i, len(s)-characters.suffix(s, count), len(s))
		} else {
			p.keep(i, characters.prefix(s, -count), len(s))
		}
	}
	return p.vector(), nil
}

func trimming(start, end bool) []function.Overload {
	return append(rowwise.WithDefaults(trim(characters, start, end), constant(" ")), trim(octets, start, end))
}

func trim(u unit, start, end bool) function.Overload {
	return function.Signature(func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		p, sets := partsOf(u.kind(), args, n), columnOf(args[1])
		for i := range n {
			s, set := p.at(i), sets.at(i)
			from, to := 0, len(s)
			for start && from < to {
				size := u.prefix(s[from:], 1)
				if !bytes.Contains(set, s[from:from+size]) {
					break
				}
				from += size
			}
			for end && from < to {
				size := u.suffix(s[from:to], 1)
				if !bytes.Contains(set, s[to-size:to]) {
					break
				}
				to -= size
			}
			p.keep(i, from, to)
		}
		return p.vector(), nil
	}, u.kind(), u.kind(), u.kind())
}

func splitPart(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	p, delimiters, positions := partsOf(text, args, n), columnOf(args[1]), integersOf(args[2])
	for i := range n {
		s, delimiter, position := p.at(i), delimiters.at(i), positions.at(i)
		switch {
		case position == 0 && p.valid.IsValid(i):
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
		case len(delimiter) == 0 && (position == 1 || position == -1):
			p.keep(i, 0, len(s))
		case len(delimiter) > 0:
			if position < 0 {
				position += bytes.Count(s, delimiter) + 2
			}
			from, to := field(s, delimiter, position)
			p.keep(i, from, to)
		}
	}
	return p.vector(), nil
}

// field returns the bytes [from, to) of the field at a position, or none if there is no such field.
func field(s, delimiter []byte, position int) (from, to int) {
	if len(delimiter) == 1 {
		from, position = skipFields(s, delimiter[0], position)
	}
	for ; position > 0; position-- {
		size := bytes.Index(s[from:], delimiter)
		switch {
		case position == 1 && size < 0:
			return from, len(s)
		case position == 1:
			return from, from + size
		case size < 0:
			return 0, 0
		}
		from += size + len(delimiter)
	}
	return 0, 0
}

// skipFields moves towards the field at a position a word at a time, since fields are mostly too short to be worth a search each.
// It returns the start of a field that is not past that one, and the position as counted from there.
func skipFields(s []byte, delimiter byte, position int) (from, left int) {
	const ones = 0x0101010101010101
	for at := 0; position > 1 && at+8 <= len(s); at += 8 {
		word := binary.LittleEndian.Uint64(s[at:]) ^ ones*uint64(delimiter)
		for found := ^(word&^highBits + ^uint64(highBits) | word) & highBits; found != 0 && position > 1; found &= found - 1 {
			from, position = at+bits.TrailingZeros64(found)/8+1, position-1
		}
	}
	return from, position
}
