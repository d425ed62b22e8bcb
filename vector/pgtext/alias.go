package pgtext

import (
	"bytes"
	"math"
	"time"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// newAliasParser reads a reference such as a regclass only as a number, since names need the catalog.
func newAliasParser(t vector.Type) Parser {
	if t.Alias.IsOID() {
		return fixedWidth(parseOID)
	}
	if t.Alias.CountsFromZero() {
		parse := newParser(t.Element(), time.UTC)
		return func(text []byte, out *vector.Builder) error {
			for word := range bytes.FieldsSeq(text) {
				if err := parse(word, out.Child(0)); err != nil {
					return err
				}
			}
			out.EndNested()
			return nil
		}
	}
	parse, limit := newStringParser(vector.Text.Type()), max(int(t.Length())-1, 1)
	return func(text []byte, out *vector.Builder) error {
		end := min(len(text), limit)
		for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		if end == 0 && len(text) > 0 {
			return sqlerr.Unsupported(`a "char" that is not ASCII`)
		}
		return parse(text[:end], out)
	}
}

// parseOID takes a negative number for the unsigned one with the same bits.
func parseOID(text []byte) (int64, error) {
	n, err := ParseInt(text, 64)
	switch {
	case sqlerr.Is(err, sqlerr.InvalidTextRepresentation):
		return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type oid: "%s"`, text)
	case err != nil || n < math.MinInt32 || n > math.MaxUint32:
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type oid`, text)
	}
	return int64(uint32(n)), nil
}

// newListFormatter prints an int2vector or an oidvector.
func newListFormatter(v *vector.Vector) Formatter {
	element := NewFormatter(v.Child(0), time.UTC)
	return func(dst []byte, row int) []byte {
		span := vector.At[vector.Span](v, row)
		for i := range int(span.Len) {
			if i > 0 {
				dst = append(dst, ' ')
			}
			dst = element(dst, int(span.Start)+i)
		}
		return dst
	}
}
