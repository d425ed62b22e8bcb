package textfn

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

func unicodeFunctions() []function.Function {
	return []function.Function{
		define("normalize", "A string in the Unicode normal form NFC, NFD, NFKC or NFKD.",
			rowwise.WithDefaults(rowwise.Appending(normalize, text, text, text), constant("NFC"))...),
		define("is_normalized", "Whether a string is in a Unicode normal form. Also written IS NORMALIZED.",
			rowwise.WithDefaults(function.Signature(rowwise.Compute(boolean, isNormalized), boolean, text, text), constant("NFC"))...),
		define("unistr", "Replaces the escapes `\\XXXX`, `\\uXXXX`, `\\+XXXXXX` and `\\UXXXXXXXX` with the characters at those code points.",
			rowwise.Appending(unescapeUnicode, text, text)),
	}
}

var normalForms = map[string]norm.Form{"nfc": norm.NFC, "nfd": norm.NFD, "nfkc": norm.NFKC, "nfkd": norm.NFKD}

func normalForm(name []byte) (norm.Form, error) {
	var scratch [8]byte
	form, found := normalForms[string(appendLower(scratch[:0], name))]
	if !found {
		return form, sqlerr.New(sqlerr.InvalidParameterValue, "invalid normalization form: %s", name)
	}
	return form, nil
}

func normalize(dst []byte, row *function.Row) ([]byte, error) {
	form, err := normalForm(row.Bytes(1))
	return form.Append(dst, row.Bytes(0)...), err
}

func isNormalized(row *function.Row) (bool, error) {
	form, err := normalForm(row.Bytes(1))
	return form.IsNormal(row.Bytes(0)), err
}

var errSurrogates = sqlerr.New(sqlerr.SyntaxError, "invalid Unicode surrogate pair")

func unescapeUnicode(dst []byte, row *function.Row) ([]byte, error) {
	for s := row.Bytes(0); ; {
		plain, rest, found := bytes.Cut(s, []byte(`\`))
		if dst = append(dst, plain...); !found {
			return dst, nil
		}
		if s, found = bytes.CutPrefix(rest, []byte(`\`)); found {
			dst = append(dst, '\\')
			continue
		}
		r, rest, err := cutCodePoint(rest)
		if err == nil && utf16.IsSurrogate(r) {
			r, rest, err = completePair(r, rest)
		}
		if err != nil {
			return nil, err
		}
		dst, s = utf8.AppendRune(dst, r), rest
	}
}

// cutCodePoint reads what follows the backslash of an escape.
func cutCodePoint(s []byte) (r rune, rest []byte, err error) {
	digits := 4
	if i := bytes.IndexAny(s[:min(len(s), 1)], "u+U"); i == 0 {
		digits, s = 4+2*bytes.IndexByte([]byte("u+U"), s[0]), s[1:]
	}
	code, err := strconv.ParseUint(string(s[:min(len(s), digits)]), 16, 32)
	switch {
	case err != nil || len(s) < digits:
		return 0, nil, sqlerr.New(sqlerr.SyntaxError, "invalid Unicode escape").
			WithHint(`Unicode escapes must be \XXXX, \+XXXXXX, \uXXXX, or \UXXXXXXXX.`)
	case code == 0 || code > utf8.MaxRune:
		return 0, nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid Unicode code point: %04X", code)
	}
	return rune(code), s[digits:], nil
}

func completePair(first rune, s []byte) (r rune, rest []byte, err error) {
	rest, found := bytes.CutPrefix(s, []byte(`\`))
	if !found {
		return 0, nil, errSurrogates
	}
	second, rest, err := cutCodePoint(rest)
	if r = utf16.DecodeRune(first, second); err == nil && r == utf8.RuneError {
		err = errSurrogates
	}
	return r, rest, err
}
