package textfn

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

func rewriting() []function.Function {
	return []function.Function{
		define("lower", "Turns ASCII letters to lower case.", changeCase('A')),
		define("upper", "Turns ASCII letters to upper case.", changeCase('a')),
		define("initcap", "Starts each word with a capital, and turns its other letters to lower case.",
			rowwise.Appending(initcap, text, text)),
		define("replace", "Replaces each occurrence of the second string with the third.",
			function.Signature(replace, text, text, text, text)),
		define("translate", "Replaces each character of the second string with its counterpart in the third, or with nothing.",
			rowwise.Appending(translate, text, text, text, text)),
		define("overlay", "Puts the second string in place of the characters from a position on.",
			slices.Concat(overlay(characters), overlay(octets))...),
		define("lpad", "Fills a string on the left, or cuts it on the right, to a length.", pad(true)...),
		define("rpad", "Fills or cuts a string on the right to a length.", pad(false)...),
		define("repeat", "A string that many times over.", rowwise.Appending(repeat, text, text, int4)),
		define("reverse", "The characters in reverse order.", rowwise.Appending(reverse, text, text)),
		define("chr", "The character with a code point.", rowwise.Appending(chr, text, int4)),
	}
}

// appendCaseChanged appends s with the other case for the 26 letters from first on.
func appendCaseChanged(dst, s []byte, first byte) []byte {
	for ; len(s) >= 8; s = s[8:] {
		// Adding to the low seven bits of each byte carries into its high bit if it is past a bound.
		word := binary.LittleEndian.Uint64(s)
		low := word &^ highBits
		fromFirst, pastLast := low+lowBits*uint64(0x80-first), low+lowBits*uint64(0x80-first-26)
		dst = binary.LittleEndian.AppendUint64(dst, word^(fromFirst&^pastLast&^word&highBits)>>2)
	}
	for _, c := range s {
		if c-first < 26 {
			c ^= 0x20
		}
		dst = append(dst, c)
	}
	return dst
}

func appendLower(dst, s []byte) []byte { return appendCaseChanged(dst, s, 'A') }

func changeCase(first byte) function.Overload {
	return function.Signature(func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		in, out := columnOf(args[0]), rowwise.NewStrings(n)
		var value []byte
		for i := range n {
			value = appendCaseChanged(value[:0], in.at(i), first)
			if err := out.Set(i, value); err != nil {
				return nil, err
			}
		}
		return out.Vector(text, vector.ValidInAll(n, args...)), nil
	}, text, text)
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func isDigit(c byte) bool { return c-'0' < 10 }

func initcap(dst []byte, row *function.Row) ([]byte, error) {
	dst = appendLower(dst, row.Bytes(0))
	for i, c := range dst {
		if isLetter(c) && (i == 0 || !isLetter(dst[i-1]) && !isDigit(dst[i-1])) {
			dst[i] ^= 0x20
		}
	}
	return dst, nil
}

func replace(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	in, olds, news := columnOf(args[0]), columnOf(args[1]), columnOf(args[2])
	out, valid := rowwise.NewStrings(n), vector.ValidInAll(n, args...)
	var value []byte
	for i := range n {
		if !valid.IsValid(i) {
			continue
		}
		value = appendReplaced(value[:0], in.at(i), olds.at(i), news.at(i))
		if err := out.Set(i, value); err != nil {
			return nil, err
		}
	}
	return out.Vector(text, valid), nil
}

// appendReplaced gives up once dst is too large to be a result.
func appendReplaced(dst, s, old, replacement []byte) []byte {
	for len(old) > 0 && len(dst) <= rowwise.MaxValueSize {
		at := bytes.Index(s, old)
		if at < 0 {
			break
		}
		dst, s = append(append(dst, s[:at]...), replacement...), s[at+len(old):]
	}
	return append(dst, s...)
}

func translate(dst []byte, row *function.Row) ([]byte, error) {
	from, to := row.Bytes(1), row.Bytes(2)
	for s := row.Bytes(0); len(s) > 0; {
		character := s[:characters.prefix(s, 1)]
		s = s[len(character):]
		if at := bytes.Index(from, character); at >= 0 {
			rest := to[characters.prefix(to, characters.count(from[:at])):]
			character = rest[:characters.prefix(rest, 1)]
		}
		dst = append(dst, character...)
	}
	return dst, nil
}

func overlay(u unit) []function.Overload {
	compute := func(dst []byte, row *function.Row) ([]byte, error) {
		s, inserted, start := row.Bytes(0), row.Bytes(1), intArg(row, 2)
		replaced := u.count(inserted)
		if len(row.Args) > 3 {
			replaced = intArg(row, 3)
		}
		switch {
		case start <= 0:
			return nil, errNegativeLength
		case start+replaced > math.MaxInt32:
			return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, "integer out of range")
		}
		dst = append(append(dst, s[:u.prefix(s, start-1)]...), inserted...)
		return append(dst, s[u.prefix(s, start-1+replaced):]...), nil
	}
	kind := u.kind()
	return []function.Overload{
		rowwise.Appending(compute, kind, kind, kind, int4),
		rowwise.Appending(compute, kind, kind, kind, int4, int4),
	}
}

func pad(onLeft bool) []function.Overload {
	return rowwise.WithDefaults(rowwise.Appending(func(dst []byte, row *function.Row) ([]byte, error) {
		s, length, fill := row.Bytes(0), intArg(row, 1), row.Bytes(2)
		missing, fillLength := length-characters.count(s), characters.count(fill)
		if missing <= 0 || fillLength == 0 {
			return append(dst, s[:characters.prefix(s, length)]...), nil
		}
		before, after := s, s[:0]
		if onLeft {
			before, after = after, before
		}
		dst, err := appendRepeated(append(dst, before...), fill, missing/fillLength)
		return append(append(dst, fill[:characters.prefix(fill, missing%fillLength)]...), after...), err
	}, text, text, int4, text), constant(" "))
}

func appendRepeated(dst, s []byte, count int) ([]byte, error) {
	start, size := len(dst), len(s)*max(count, 0)
	if start+size > rowwise.MaxValueSize {
		return nil, rowwise.ErrTooLarge
	}
	dst = slices.Grow(dst, size)[:start+size]
	for done := copy(dst[start:], s); done < size; {
		done += copy(dst[start+done:], dst[start:start+done])
	}
	return dst, nil
}

func repeat(dst []byte, row *function.Row) ([]byte, error) {
	return appendRepeated(dst, row.Bytes(0), intArg(row, 1))
}

func reverse(dst []byte, row *function.Row) ([]byte, error) {
	for s := row.Bytes(0); len(s) > 0; {
		last := len(s) - characters.suffix(s, 1)
		dst, s = append(dst, s[last:]...), s[:last]
	}
	return dst, nil
}

func chr(dst []byte, row *function.Row) ([]byte, error) {
	switch r := function.Arg[int32](row, 0); {
	case r < 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case r == 0:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case r > utf8.MaxRune:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character too large for encoding: %d", r)
	case !utf8.ValidRune(r):
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", r)
	default:
		return utf8.AppendRune(dst, r), nil
	}
}
