package pgtext

import (
	"bytes"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// recordReader parses record literals of one type.
type recordReader struct {
	fields     []Parser
	text, rest []byte
	unescaped  []byte
}

func newRecordParser(t vector.Type, zone *time.Location) Parser {
	r := &recordReader{}
	for _, field := range t.Fields {
		r.fields = append(r.fields, newParser(field.Type, zone))
	}
	return r.parse
}

func (r *recordReader) malformed(detail string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed record literal: "%s"`, excerpt(r.text)).
		WithDetail("%s", detail)
}

func (r *recordReader) take(c byte) (found bool) {
	r.rest, found = bytes.CutPrefix(r.rest, []byte{c})
	return found
}

func (r *recordReader) parse(text []byte, out *vector.Builder) error {
	r.text, r.rest = text, skipSpace(text)
	if !r.take('(') {
		return r.malformed("Missing left parenthesis.")
	}
	for i, parse := range r.fields {
		if i > 0 && !r.take(',') {
			return r.malformed("Too few columns.")
		}
		if err := r.readField(parse, out.Child(i)); err != nil {
			return err
		}
	}
	switch {
	case !r.take(')'):
		return r.malformed("Too many columns.")
	case len(skipSpace(r.rest)) > 0:
		return r.malformed("Junk after right parenthesis.")
	}
	out.EndNested()
	return nil
}

// readField reads up to the next comma or closing parenthesis. Quotes may open and close anywhere.
func (r *recordReader) readField(parse Parser, out *vector.Builder) error {
	r.unescaped = r.unescaped[:0]
	for i, quoted := 0, false; i < len(r.rest); i++ {
		switch c, more := r.rest[i], i+1 < len(r.rest); {
		case more && (c == '\\' || quoted && c == '"' && r.rest[i+1] == '"'):
			i++
			r.unescaped = append(r.unescaped, r.rest[i])
		case c == '"':
			quoted = !quoted
		case quoted || c != ',' && c != ')':
			r.unescaped = append(r.unescaped, c)
		case i == 0:
			out.AppendNull()
			return nil
		default:
			r.rest = r.rest[i:]
			return parse(r.unescaped, out)
		}
	}
	return r.malformed("Unexpected end of input.")
}

func newRecordFormatter(v *vector.Vector, zone *time.Location) Formatter {
	fields, mask := make([]Formatter, len(v.Type().Fields)), v.Mask()
	for i := range fields {
		fields[i] = recordQuoting.around(NewFormatter(v.Child(i), zone))
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '(')
		for i, format := range fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			if !v.Child(i).IsNull(row & mask) {
				dst = format(dst, row&mask)
			}
		}
		return append(dst, ')')
	}
}
