package pgtext

import (
	"bytes"
	"encoding/hex"
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

func invalidSyntax(kind vector.Kind, text []byte) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, kind, excerpt(text))
}

// excerpt makes input fit to be quoted in a message.
func excerpt(text []byte) []byte {
	const limit = 200
	if len(text) > limit {
		text = append(text[:limit:limit], "..."...)
	}
	return bytes.ToValidUTF8(bytes.ReplaceAll(text, []byte{0}, []byte("\uFFFD")), []byte("\uFFFD"))
}

func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

func skipSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

func trimSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return skipSpace(text)
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// abbreviates reports whether text is the start of a lower-case word, in any case.
func abbreviates(text []byte, word string) bool {
	if len(text) == 0 || len(text) > len(word) {
		return false
	}
	for i, c := range text {
		if c|0x20 != word[i] {
			return false
		}
	}
	return true
}

func spells(text []byte, word string) bool { return len(text) == len(word) && abbreviates(text, word) }

// ParseInt reads a smallint, integer or bigint: bitSize is 16, 32 or 64.
func ParseInt(text []byte, bitSize int) (int64, error) {
	digits, negative := cutSign(trimSpace(text))
	var magnitude uint64
	count := 0
	for ; count < len(digits) && digits[count]-'0' <= 9; count++ {
		if magnitude > math.MaxInt64/10 {
			return 0, intOutOfRange(text, bitSize)
		}
		magnitude = magnitude*10 + uint64(digits[count]-'0')
	}
	switch limit := uint64(1) << (bitSize - 1); {
	case magnitude > limit, magnitude == limit && !negative:
		return 0, intOutOfRange(text, bitSize)
	case count == 0 || count < len(digits):
		return 0, invalidSyntax(intKind(bitSize), text)
	case negative:
		return -int64(magnitude), nil
	}
	return int64(magnitude), nil
}

func intKind(bitSize int) vector.Kind {
	switch bitSize {
	case 16:
		return vector.Int2
	case 32:
		return vector.Int4
	}
	return vector.Int8
}

func intOutOfRange(text []byte, bitSize int) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange,
		`value "%s" is out of range for type %s`, excerpt(text), intKind(bitSize))
}

// ParseBool reads true, yes, on or 1, or their opposites, or any start of one that is not ambiguous.
func ParseBool(text []byte) (bool, error) {
	switch word := trimSpace(text); {
	case abbreviates(word, "true"), abbreviates(word, "yes"), spells(word, "on"), string(word) == "1":
		return true, nil
	case abbreviates(word, "false"), abbreviates(word, "no"), len(word) > 1 && abbreviates(word, "off"), string(word) == "0":
		return false, nil
	}
	return false, invalidSyntax(vector.Bool, text)
}

// ParseUUID reads 32 hexadecimal digits, perhaps in braces, with a hyphen allowed after any four.
func ParseUUID(text []byte) (id [16]byte, err error) {
	rest := text
	if len(rest) > 1 && rest[0] == '{' && rest[len(rest)-1] == '}' {
		rest = rest[1 : len(rest)-1]
	}
	for i := 0; i < len(id); i += 2 {
		if i > 0 && len(rest) > 0 && rest[0] == '-' {
			rest = rest[1:]
		}
		if n, _ := hex.Decode(id[i:], rest[:min(4, len(rest))]); n < 2 {
			return id, invalidSyntax(vector.UUID, text)
		}
		rest = rest[4:]
	}
	if len(rest) > 0 {
		return id, invalidSyntax(vector.UUID, text)
	}
	return id, nil
}

// AppendUUID appends id in lower case, in groups of 8, 4, 4, 4 and 12 digits.
func AppendUUID(dst []byte, id [16]byte) []byte {
	dst = hex.AppendEncode(dst, id[:4])
	for i := 4; i < 12; i += 2 {
		dst = hex.AppendEncode(append(dst, '-'), id[i:i+2])
	}
	return hex.AppendEncode(dst, id[12:])
}
