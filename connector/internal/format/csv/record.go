package csv

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/vector/pgtext"
)

// record is a record split into its fields. It is the general and slower way
// to read one: for headers, for samples, and for rows that the decoder's loop gives up on.
type record struct {
	fields []field
	values []byte // The fields' text, one after another.
	err    error  // The first thing wrong with it.
}

type field struct {
	start, end   int // In record.values.
	quoted, null bool
}

func (r *record) value(i int) []byte { return r.values[r.fields[i].start:r.fields[i].end] }

func (r *record) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// filled counts the fields that have more than spaces.
func (r *record) filled() (n int) {
	for i := range r.fields {
		if len(bytes.TrimSpace(r.value(i))) > 0 {
			n++
		}
	}
	return n
}

// split reads the record at a position into r, and returns where the next starts. Even after
// an error, that is the place that the framing would give. It settles an open lineEnd.
func (d *dialect) split(text []byte, position int, r *record) (next int) {
	*r = record{fields: r.fields[:0], values: r.values[:0]}
	for {
		f := field{start: len(r.values)}
		switch d.flavor {
		case CopyText:
			position = d.escapedField(text, position, r, &f)
		case CopyCSV:
			position = d.copyField(text, position, r, &f)
		default:
			position = d.tableField(text, position, r, &f)
		}
		f.end = len(r.values)
		r.fields = append(r.fields, f)
		if position == len(text) || text[position] != d.delimiter {
			break
		}
		position++
	}
	if position == len(text) {
		return position
	}
	if d.flavor == tableCSV {
		return position + 1
	}
	return position + len(d.lineEnd)
}

// endsCopyField reports whether a bare field ends at a position, and notes a line break of the wrong kind.
func (d *dialect) endsCopyField(text []byte, position int, r *record) bool {
	if position == len(text) {
		return true
	}
	c := text[position]
	if c != '\n' && c != '\r' {
		return c == d.delimiter
	}
	if d.lineEnd == "" {
		if d.lineEnd = string(rune(c)); bytes.HasPrefix(text[position:], []byte("\r\n")) {
			d.lineEnd = "\r\n"
		}
	}
	if bytes.HasPrefix(text[position:], []byte(d.lineEnd)) {
		return true
	}
	name, escape := "newline", `\n`
	if c == '\r' {
		name, escape = "carriage return", `\r`
	}
	if d.flavor == CopyText {
		r.fail(malformed("literal %s found in data", name).WithHint(`Use "%s" to represent %s.`, escape, name))
	} else {
		r.fail(malformed("unquoted %s found in data", name).WithHint("Use quoted CSV field to represent %s.", name))
	}
	return false
}

func (d *dialect) copyField(text []byte, position int, r *record, f *field) (end int) {
	for ; !d.endsCopyField(text, position, r); position = min(position+1, len(text)) {
		if text[position] == d.quote {
			position, f.quoted = d.quotedPart(text, position, r), true
		} else {
			r.values = append(r.values, text[position])
		}
	}
	f.null = !f.quoted && string(r.values[f.start:]) == d.null
	return position
}

// quotedPart appends what the quote at a position encloses, and returns the position of the closing one.
func (d *dialect) quotedPart(text []byte, position int, r *record) (end int) {
	end, escapes := d.closingQuote(text, position)
	if end == len(text) {
		extent := ""
		if lines := bytes.Count(bytes.TrimRight(text[position:], "\r\n"), []byte{d.lineBreak()}); lines > 0 {
			extent = fmt.Sprintf(", which takes in the last %d lines", lines+1) // One bad row, to on_error.
		}
		r.fail(malformed("unterminated CSV quoted field%s", extent))
	}
	inside := text[position+1 : end]
	for escapes {
		i := bytes.IndexByte(inside, d.escape)
		if i < 0 {
			break
		}
		r.values = append(r.values, inside[:i]...)
		if d.isEscape(inside, i) {
			i++
		}
		r.values, inside = append(r.values, inside[i]), inside[i+1:]
	}
	r.values = append(r.values, inside...)
	return end
}

func (d *dialect) tableField(text []byte, position int, r *record, f *field) (end int) {
	for d.trim && position < len(text) && text[position] == ' ' {
		position++
	}
	if f.quoted = position < len(text) && text[position] == d.quote; f.quoted {
		position = min(d.quotedPart(text, position, r)+1, len(text))
	}
	lineBreak := d.lineBreak()
	for end = position; end < len(text) && text[end] != d.delimiter && text[end] != lineBreak; {
		end++
	}
	bare := text[position:end]
	if end == len(text) || text[end] == lineBreak {
		bare = bytes.TrimRight(bare, "\r")
	}
	if d.trim || f.quoted {
		bare = bytes.TrimRight(bare, " ")
	}
	if f.quoted && len(bare) > 0 {
		r.fail(malformed("text follows the closing quote of a CSV field").
			WithHint(`Inside quotes, write a quote twice. If the file puts a backslash before it, set escape = '\'.`))
	}
	r.values = append(r.values, bare...)
	f.null = !f.quoted && (len(bare) == 0 || string(bare) == d.null)
	return end
}

func (d *dialect) escapedField(text []byte, start int, r *record, f *field) (end int) {
	madeByte := false
	for end = start; !d.endsCopyField(text, end, r); end++ {
		c := text[end]
		if c == '\\' {
			if end++; end == len(text) {
				break
			}
			if text[end] == '.' {
				r.fail(malformed("end-of-copy marker corrupt"))
			}
			var size int
			c, size = unescape(text[end:])
			end, madeByte = end+size-1, madeByte || c == 0 || c >= 0x80
		}
		r.values = append(r.values, c)
	}
	if f.null = string(text[start:end]) == d.null; madeByte && !f.null {
		r.fail(pgtext.ValidateText(r.values[f.start:]))
	}
	return end
}

// The letters that may follow a backslash, and the characters that they stand for.
const escapeLetters, escapedControls = "bfnrtv", "\b\f\n\r\t\v"

// unescape returns the byte that the text after a backslash stands for, and how much of it that took.
func unescape(text []byte) (c byte, size int) {
	if i := strings.IndexByte(escapeLetters, text[0]); i >= 0 {
		return escapedControls[i], 1
	}
	from, base, digits := 0, 8, "01234567"
	if text[0] == 'x' {
		from, base, digits = 1, 16, "0123456789abcdefABCDEF"
	}
	for size = from; size < min(3, len(text)) && strings.IndexByte(digits, text[size]) >= 0; {
		size++
	}
	if size == from {
		return text[0], 1
	}
	value, _ := strconv.ParseUint(string(text[from:size]), base, 16) // At most three digits, all checked.
	return byte(value), size
}
