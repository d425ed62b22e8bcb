package textfn

import (
	"bytes"
	"unicode/utf8"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

func measuring() []function.Function {
	return []function.Function{
		define("length", "The number of characters in a string, or of bytes in a bytea.",
			length(characters, text, 1), length(octets, bytea, 1)),
		alias(define("char_length", "The number of characters in a string.", length(characters, text, 1)), "character_length"),
		define("octet_length", "The number of bytes in a string.",
			length(octets, text, 1), length(octets, vector.Char, 1), length(octets, bytea, 1)),
		define("bit_length", "The number of bits in a string.", length(octets, text, 8), length(octets, bytea, 8)),
		alias(define("strpos", "The position of the second string in the first, from 1, or 0 if it is not there.",
			position(characters), position(octets)), "position"),
		define("starts_with", "Whether the first string starts with the second.", startsWith()),
		define("^@", "Whether the first string starts with the second.", startsWith()),
		define("ascii", "The code point of a string's first character.", function.Signature(firstCodePoint, int4, text)),
	}
}

func length(u unit, arg vector.Kind, factor int) function.Overload {
	return function.Signature(func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		in, out := columnOf(args[0]), make([]int32, n)
		for i := range out {
			out[i] = int32(u.count(in.at(i)) * factor)
		}
		return vector.Of(int4.Type(), out, vector.ValidInAll(n, args...)), nil
	}, int4, arg)
}

func position(u unit) function.Overload {
	return function.Signature(func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		in, sought, out := columnOf(args[0]), columnOf(args[1]), make([]int32, n)
		for i := range out {
			s := in.at(i)
			if at := bytes.Index(s, sought.at(i)); at >= 0 {
				out[i] = int32(u.count(s[:at]) + 1)
			}
		}
		return vector.Of(int4.Type(), out, vector.ValidInAll(n, args...)), nil
	}, int4, u.kind(), u.kind())
}

func startsWith() function.Overload {
	return function.Signature(func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		in, prefixes, out := columnOf(args[0]), columnOf(args[1]), make([]bool, n)
		for i := range out {
			out[i] = bytes.HasPrefix(in.at(i), prefixes.at(i))
		}
		return vector.Of(boolean.Type(), out, vector.ValidInAll(n, args...)), nil
	}, boolean, text, text)
}

func firstCodePoint(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	in, out := columnOf(args[0]), make([]int32, n)
	for i := range out {
		if s := in.at(i); len(s) > 0 {
			out[i], _ = utf8.DecodeRune(s)
		}
	}
	return vector.Of(int4.Type(), out, vector.ValidInAll(n, args...)), nil
}
