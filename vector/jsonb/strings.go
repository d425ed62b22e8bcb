package jsonb

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// A backslash and one of escapeLetters stands for the byte at the same place in escapedBytes.
const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

// AppendString appends s as a JSON string, with the escapes that PostgreSQL would choose.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, start = append(dst, s[start:i]...), i+1
		if short := strings.IndexByte(escapedBytes, c); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(append(dst, s[start:]...), '"')
}

// AppendUnquoted appends the text of a JSON string. It fails on escapes that json allows but
// text cannot hold, which jsonb never has: \u0000 and a lone surrogate.
func AppendUnquoted(dst, quoted []byte) ([]byte, error) {
	rest := inside(quoted)
	for {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 || i == len(rest)-1 {
			return append(dst, rest...), nil
		}
		dst, rest = append(dst, rest[:i]...), rest[i:]
		if short := strings.IndexByte(escapeLetters, rest[1]); short >= 0 {
			dst, rest = append(dst, escapedBytes[short]), rest[2:]
			continue
		}
		r, size, err := decodeUnicodeEscape(rest)
		if err != nil {
			return dst, err
		}
		dst, rest = utf8.AppendRune(dst, r), rest[size:]
	}
}

// StringEquals reports whether a JSON string stands for the text.
func StringEquals(quoted, text []byte) bool {
	// Escapes only make a string longer.
	if len(quoted)-2 < len(text) {
		return false
	}
	var scratch [64]byte
	return bytes.Equal(unquote(scratch[:0], quoted), text)
}

// CompareKeys orders two quoted keys as a jsonb object does: by length, and then by bytes.
func CompareKeys(a, b []byte) int {
	var aScratch, bScratch [64]byte
	a, b = unquote(aScratch[:0], a), unquote(bScratch[:0], b)
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return bytes.Compare(a, b)
}

// unquote returns the text of a string, and uses scratch only if it has escapes.
// A string that has no text is returned as it is.
func unquote(scratch, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return inside(quoted)
	}
	text, err := AppendUnquoted(scratch, quoted)
	if err != nil {
		return quoted
	}
	return text
}

func inside(quoted []byte) []byte {
	if len(quoted) < 2 {
		return nil
	}
	return quoted[1 : len(quoted)-1]
}

const codeUnitSize = len(`\u0000`)

// codeUnit reads the \uXXXX at the start of text.
func codeUnit(text []byte) (unit rune, ok bool) {
	if len(text) < codeUnitSize || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var pair [2]byte
	_, err := hex.Decode(pair[:], text[2:codeUnitSize])
	return rune(pair[0])<<8 | rune(pair[1]), err == nil
}

func decodeUnicodeEscape(text []byte) (r rune, size int, err error) {
	first, ok := codeUnit(text)
	switch {
	case !ok:
		return 0, 0, syntaxError(`"\u" must be followed by four hexadecimal digits.`)
	case first == 0:
		return 0, 0, sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	case !utf16.IsSurrogate(first):
		return first, codeUnitSize, nil
	}
	second, _ := codeUnit(text[codeUnitSize:])
	if r = utf16.DecodeRune(first, second); r == utf8.RuneError {
		return 0, 0, syntaxError("Unicode low surrogate must follow a high surrogate.")
	}
	return r, 2 * codeUnitSize, nil
}
