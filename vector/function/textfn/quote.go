package textfn

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

func quoting() []function.Function {
	literal := rowwise.Appending(quoteLiteral, text, text)
	nullable := seeingNulls(function.Signature(rowwise.Append(text, 0, quoteLiteral), text, text))
	parse := binding(func(call *function.Call) {
		call.NewKernel = func() function.Kernel { return function.PerRow(textArray, parseIdent) }
	}, function.ArrayOf(text), text, boolean)
	return []function.Function{
		define("quote_ident", "A name as SQL must spell it, in double quotes if it needs them.", rowwise.Appending(quoteIdent, text, text)),
		define("quote_literal", "A value as a SQL string literal.", literal, castingToText(literal, function.Any)),
		define("quote_nullable", "As quote_literal, but NULL becomes the word NULL.", nullable, castingToText(nullable, function.Any)),
		define("parse_ident", "The parts of a qualified name. With false, other text may follow it.",
			rowwise.WithDefaults(parse, vector.Scalar(boolean.Type(), true))...),
	}
}

// keywords are the words, in order, that are not allowed everywhere that a name is.
var keywords = strings.Fields(`
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case
	cast char character check coalesce collate collation column concurrently constraint create cross
	current_catalog current_date current_role current_schema current_time current_timestamp current_user dec
	decimal default deferrable desc distinct do else end except exists extract false fetch float for foreign
	freeze from full grant greatest group grouping having ilike in initially inner inout int integer intersect
	interval into is isnull join lateral leading least left like limit localtime localtimestamp national natural
	nchar none normalize not notnull null nullif numeric offset on only or order out outer overlaps overlay
	placing position precision primary real references returning right row select session_user setof similar
	smallint some substring symmetric table tablesample then time timestamp to trailing treat trim true union
	unique user using values varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement
	xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`)

func quoteIdent(dst []byte, row *function.Row) ([]byte, error) {
	return appendIdentifier(dst, row.Bytes(0)), nil
}

func quoteLiteral(dst []byte, row *function.Row) ([]byte, error) {
	if row.IsNull(0) {
		return appendLiteral(dst, nil), nil
	}
	return appendLiteral(dst, row.Bytes(0)), nil
}

func appendIdentifier(dst, name []byte) []byte {
	_, isKeyword := slices.BinarySearch(keywords, string(name))
	needsQuotes := func(c byte) bool { return c-'a' >= 26 && c != '_' && !isDigit(c) }
	if isKeyword || len(name) == 0 || isDigit(name[0]) || slices.ContainsFunc(name, needsQuotes) {
		return appendQuoted(dst, name, `"`)
	}
	return append(dst, name...)
}

// appendLiteral takes nil for NULL.
func appendLiteral(dst, value []byte) []byte {
	switch {
	case value == nil:
		return append(dst, "NULL"...)
	case bytes.IndexByte(value, '\\') >= 0:
		dst = append(dst, 'E')
	}
	return appendQuoted(dst, value, `'\`)
}

// appendQuoted doubles each of the special bytes, of which the first is the quote.
func appendQuoted(dst, value []byte, special string) []byte {
	dst = append(dst, special[0])
	for _, c := range value {
		if dst = append(dst, c); strings.IndexByte(special, c) >= 0 {
			dst = append(dst, c)
		}
	}
	return append(dst, special[0])
}

func parseIdent(row *function.Row, out *vector.Builder) error {
	const space = " \t\n\r\f"
	invalid := func() error {
		return sqlerr.New(sqlerr.InvalidParameterValue, `string is not a valid identifier: "%s"`, row.Bytes(0))
	}
	rest := row.Bytes(0)
	for more := true; more; {
		name, after := cutIdentifier(bytes.TrimLeft(rest, space))
		if len(name) == 0 {
			return invalid()
		}
		out.Child(0).AppendBytes(name)
		rest, more = bytes.CutPrefix(bytes.TrimLeft(after, space), []byte("."))
	}
	if len(rest) > 0 && function.Arg[bool](row, 1) {
		return invalid()
	}
	out.EndNested()
	return nil
}

// cutIdentifier reads the name at the start of s, which is empty if there is none.
func cutIdentifier(s []byte) (name, rest []byte) {
	if !bytes.HasPrefix(s, []byte(`"`)) {
		size := 0
		for _, c := range s {
			if !isLetter(c) && c != '_' && c < utf8.RuneSelf && (size == 0 || !isDigit(c) && c != '$') {
				break
			}
			size++
		}
		return appendLower(nil, s[:size]), s[size:]
	}
	for rest = s; ; name = append(name, '"') {
		part, after, closed := bytes.Cut(rest[1:], []byte(`"`))
		if !closed {
			return nil, nil
		}
		if name, rest = append(name, part...), after; !bytes.HasPrefix(rest, []byte(`"`)) {
			return name, rest
		}
	}
}
