package cell

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
)

// EitherDecimal is the Decimal of a file in which a point, too, may well group thousands.
const EitherDecimal = "?"

// Style is how a file spells numbers and dates. What is empty is not known.
type Style struct {
	Decimal   string // "." or ","; the other may then group the thousands.
	DateOrder string // "dmy", "mdy" or "ymd".
	EpochUnit string // What a number in the place of a date or timestamp counts since 1970: "s", "ms", "us" or "ns".
}

// StyleFrom reads the option decimal_separator, and those of TimeStyleFrom.
func StyleFrom(options *connector.Options) Style {
	return Style{Decimal: options.Choice("decimal_separator", ".", ",")}.Or(TimeStyleFrom(options))
}

// TimeStyleFrom reads the options date_order and epoch_unit.
func TimeStyleFrom(options *connector.Options) Style {
	return Style{DateOrder: options.Choice("date_order", "dmy", "mdy", "ymd"), EpochUnit: options.Choice("epoch_unit", "s", "ms", "us", "ns")}
}

// Or fills in what s leaves open from another style.
func (s Style) Or(other Style) Style {
	return Style{cmp.Or(s.Decimal, other.Decimal), cmp.Or(s.DateOrder, other.DateOrder), cmp.Or(s.EpochUnit, other.EpochUnit)}
}

// Clues collects what values give away about their style: 31/01/2024 does, and 03/04/2024 does not.
type Clues struct {
	point, comma, spaced, dayFirst, monthFirst bool
	// Commas is set if any number has a comma or a no-break space. Without one there is nothing to respell.
	Commas bool
	// Points is set if any number has a point that could group thousands.
	Points bool
	// Dates is set if any date has its year last.
	Dates bool
}

// Add looks at a value.
func (c *Clues) Add(text []byte) {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || !isDigit(text[len(text)-1]) && !isDigit(text[0]) {
		return
	}
	if date, ok := splitDate(text); ok {
		order := date.evidentOrder()
		c.Dates = true
		c.dayFirst, c.monthFirst = c.dayFirst || order == "dmy", c.monthFirst || order == "mdy"
		return
	}
	var scratch [32]byte
	_, withPoint := plainNumber(scratch[:0], text, '.')
	_, withComma := plainNumber(scratch[:0], text, ',')
	hasComma := bytes.IndexByte(text, ',') >= 0
	c.point = c.point || withPoint && !withComma
	c.comma = c.comma || withComma && !withPoint && hasComma
	c.spaced = c.spaced || (withPoint || withComma) && hasNoBreakSpace(text)
	c.Commas = c.Commas || c.spaced || hasComma && (withPoint || withComma)
	c.Points = c.Points || withComma && bytes.IndexByte(text, '.') >= 0
}

// Merge adds the clues of other values.
func (c *Clues) Merge(o Clues) {
	*c = Clues{
		c.point || o.point, c.comma || o.comma, c.spaced || o.spaced, c.dayFirst || o.dayFirst, c.monthFirst || o.monthFirst,
		c.Commas || o.Commas, c.Points || o.Points, c.Dates || o.Dates,
	}
}

// Style returns what the clues agree on.
func (c Clues) Style() Style {
	return Style{Decimal: either(c.point, ".", c.comma || c.spaced && !c.point, ","), DateOrder: either(c.dayFirst, "dmy", c.monthFirst, "mdy")}
}

func either(isA bool, a string, isB bool, b string) string {
	switch {
	case isA == isB:
		return ""
	case isA:
		return a
	}
	return b
}

// respell rewrites a column's numbers or dates as PostgreSQL spells them.
func (t *Table) respell(column int, cells []Cell) {
	var scratch []byte
	switch kind, style := t.Columns[column].Type.Kind, t.Columns[column].Style; {
	case kind.IsInteger() && style.Decimal == EitherDecimal: // No point gets past the parser.
	case kind.IsNumber() && style.Decimal == EitherDecimal:
		for row, c := range cells {
			if bytes.IndexByte(t.Bytes(c), '.') < 0 {
				continue
			}
			var clues Clues
			if clues.Add(t.Bytes(c)); clues.Points && !t.Fail(row, column, ambiguousNumber(t.Bytes(c))) {
				return
			}
		}
	case kind.IsNumber() && style.Decimal != "":
		for row, c := range cells {
			var ok bool
			text := bytes.TrimSpace(t.Bytes(c))
			if c.IsNull() || bytes.IndexByte(text, ',') < 0 && (style.Decimal == "." || bytes.IndexByte(text, '.') < 0) && !hasNoBreakSpace(text) {
				continue
			}
			if scratch, ok = plainNumber(scratch[:0], text, style.Decimal[0]); ok {
				cells[row] = t.Keep(scratch)
			} else if !t.Fail(row, column, invalid(kind, text).WithHint("The decimal separator here is %q; the option decimal_separator sets it.", style.Decimal)) {
				return
			}
		}
	case kind == vector.Date || kind.IsTimestamp():
		if style.EpochUnit != "" {
			t.respellEpochs(column, cells, style.EpochUnit)
		}
		for row, c := range cells {
			if c.IsNull() || c.End-c.Start > 4 && t.Text[c.Start+4] == '-' && isDigit(t.Text[c.Start+1]) && isDigit(t.Text[c.Start+2]) {
				continue
			}
			date, ok := splitDate(bytes.TrimSpace(t.Bytes(c)))
			if !ok {
				if isLikelyEpoch(t.Bytes(c)) && !t.Fail(row, column, epochWithoutUnit(t.Bytes(c))) {
					return
				}
				continue
			}
			if scratch, ok = date.appendISO(scratch[:0], style.DateOrder); ok {
				cells[row] = t.Keep(scratch)
			} else if !t.Fail(row, column, ambiguousDate(t.Bytes(c), date)) {
				return
			}
		}
	}
}

// plainNumber appends a number without its groups of thousands, and with a decimal point.
// It reports whether the text is a number with that decimal separator.
func plainNumber(dst, text []byte, decimal byte) (plain []byte, ok bool) {
	unsigned := trimSign(text)
	dst = append(dst, text[:len(text)-len(unsigned)]...)
	first, rest := cutDigits(unsigned)
	dst = append(dst, first...)
	for grouper := grouperAt(rest, decimal); grouper != "" && bytes.HasPrefix(rest, []byte(grouper)); {
		var group []byte
		if group, rest = cutDigits(rest[len(grouper):]); len(group) != 3 || len(first) == 0 || len(first) > 3 || first[0] == '0' {
			return dst, false
		}
		dst = append(dst, group...)
	}
	var fraction []byte
	if len(rest) > 0 && rest[0] == decimal {
		fraction, rest = cutDigits(rest[1:])
		dst = append(append(dst, '.'), fraction...)
	}
	return append(dst, rest...), len(first)+len(fraction) > 0 && (len(rest) == 0 || isExponent(rest))
}

// groupers may stand between thousands. A plain space is not among them, since telephone numbers have those.
var groupers = [...]string{",", ".", "\u00a0", "\u202f"}

func grouperAt(text []byte, decimal byte) string {
	for _, grouper := range groupers {
		if grouper[0] != decimal && bytes.HasPrefix(text, []byte(grouper)) {
			return grouper
		}
	}
	return ""
}

func hasNoBreakSpace(text []byte) bool {
	return bytes.Contains(text, []byte("\u00a0")) || bytes.Contains(text, []byte("\u202f"))
}

// Number returns the value of a text, if it is a number in this style.
func (s Style) Number(text []byte) (value float64, ok bool) {
	decimal := byte('.')
	if s.Decimal == "," {
		decimal = ','
	}
	plain, ok := plainNumber(nil, bytes.TrimSpace(text), decimal)
	value, err := strconv.ParseFloat(string(plain), 64)
	return value, ok && err == nil
}

// shortDate is three numbers of which the first is short, so that their order is in question.
type shortDate struct {
	parts     [3][]byte
	separator byte
	rest      []byte // The time, with what separates it from the date.
}

func splitDate(text []byte) (date shortDate, ok bool) {
	for i := range date.parts {
		if i > 0 {
			if len(text) == 0 || text[0] != '/' && text[0] != '.' && text[0] != '-' || i == 2 && text[0] != date.separator {
				return date, false
			}
			date.separator, text = text[0], text[1:]
		}
		date.parts[i], text = cutDigits(text)
		if size := len(date.parts[i]); size == 0 || size > 2 && (i < 2 || size != 4) {
			return date, false
		}
	}
	date.rest = text
	return date, len(text) == 0 || text[0] == ' ' || text[0] == 'T' || text[0] == ','
}

// isLikelyDate tells 1/31/24 and 31.01.24 from the version 1.2.10, given what is known of the order.
func (d shortDate) isLikelyDate(order string) bool {
	isPadded := len(d.parts[0]) == 2 && len(d.parts[1]) == 2
	return len(d.parts[2]) == 4 || order == "ymd" ||
		len(d.parts[2]) == 2 && (order != "" || d.separator == '/' || d.separator == '.' && isPadded)
}

// evidentOrder returns the only order in which the date can be read, if there is just one.
func (d shortDate) evidentOrder() string {
	if len(d.parts[2]) != 4 {
		return "" // Any of the three could be the year.
	}
	return either(valueOf(d.parts[0]) > 12, "dmy", valueOf(d.parts[1]) > 12, "mdy")
}

// appendISO appends the date with its year first. It fails if the order is unknown and matters.
func (d shortDate) appendISO(dst []byte, order string) (iso []byte, ok bool) {
	day, month, year := d.parts[0], d.parts[1], d.parts[2]
	switch cmp.Or(order, d.evidentOrder()) {
	case "mdy":
		day, month = month, day
	case "ymd":
		day, year = year, day
	case "":
		if len(year) != 4 || valueOf(day) != valueOf(month) {
			return dst, false
		}
	}
	if len(year) < 4 { // As in PostgreSQL, a short year is the one nearest to 2020.
		dst = appendPair(append(dst, either(valueOf(year) < 70, "20", valueOf(year) >= 70, "19")...), year)
	} else {
		dst = append(dst, year...)
	}
	dst = appendPair(append(appendPair(append(dst, '-'), month), '-'), day)
	return append(dst, bytes.TrimPrefix(d.rest, []byte(","))...), true
}

func appendPair(dst, digits []byte) []byte {
	if len(digits) == 1 {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

func valueOf(digits []byte) (n int) {
	for _, digit := range digits {
		n = 10*n + int(digit-'0')
	}
	return n
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func trimSign(text []byte) []byte {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func isExponent(text []byte) bool {
	digits, rest := cutDigits(trimSign(text[1:]))
	return text[0]|0x20 == 'e' && len(digits) > 0 && len(rest) == 0
}
