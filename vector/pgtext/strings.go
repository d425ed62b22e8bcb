package pgtext

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// ValidateText checks that text is UTF-8 without a NUL.
func ValidateText(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		text = text[size:]
	}
	promised := bits.LeadingZeros8(^text[0])
	if promised < 2 || promised > utf8.UTFMax {
		promised = 1
	}
	sequence := fmt.Sprintf("% #x", text[:min(promised, len(text))])
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": %s`, sequence)
}

// AppendFitted appends valid text as a value of the string type t. A char(n) is padded.
// Text that is too long loses its end if that is all spaces or truncate is set, and is otherwise an error.
func AppendFitted(dst, text []byte, t vector.Type, truncate bool) ([]byte, error) {
	if t.Size == 0 {
		return append(dst, text...), nil
	}
	end, room := 0, t.Size
	for ; end < len(text) && room > 0; room-- {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	if !truncate && len(bytes.TrimLeft(text[end:], " ")) > 0 {
		return dst, sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t)
	}
	for dst = append(dst, text[:end]...); t.Kind == vector.Char && room > 0; room-- {
		dst = append(dst, ' ')
	}
	return dst, nil
}

// decodeBytea appends the bytes that text stands for, in the hex format or the escape format.
func decodeBytea(dst, text []byte) ([]byte, error) {
	if digits, isHex := bytes.CutPrefix(text, []byte(`\x`)); isHex {
		return decodeHex(dst, digits)
	}
	for len(text) > 0 {
		switch {
		case text[0] != '\\':
			dst, text = append(dst, text[0]), text[1:]
		case len(text) > 1 && text[1] == '\\':
			dst, text = append(dst, '\\'), text[2:]
		case len(text) > 3 && text[1]-'0' <= 3 && text[2]-'0' <= 7 && text[3]-'0' <= 7:
			dst, text = append(dst, text[1]&7<<6|text[2]&7<<3|text[3]&7), text[4:]
		default:
			return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
	}
	return dst, nil
}

func decodeHex(dst, digits []byte) (_ []byte, err error) {
	for pairs := range bytes.FieldsSeq(digits) {
		if dst, err = hex.AppendDecode(dst, pairs); err == nil {
			continue
		}
		if c, found := err.(hex.InvalidByteError); found {
			return dst, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%s"`, excerpt([]byte{byte(c)}))
		}
		return dst, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
	}
	return dst, nil
}
