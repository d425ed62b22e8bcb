package cell

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/pgtext"
)

const inferredHint = "The column's type was inferred from the first rows. Declare the columns to choose another."

// Guess is the types that can hold, without loss, every value seen so far. The zero value has seen none.
type Guess struct {
	seen     bool
	fraction bool   // Without one, numbers too long for a bigint are identifiers, and so text.
	excluded uint32 // A bit for each vector.Kind.
}

// inferable has the types that are inferred, the most specific first.
var inferable = []vector.Kind{vector.Bool, vector.Int8, vector.Float8, vector.Numeric, vector.Date, vector.Timestamp, vector.TimestampTZ}

// Add looks at a value that is not NULL. A date or a number that would need an option to be read
// still counts as one, so that reading it fails with a hint in place of giving text.
func (g *Guess) Add(text []byte, style Style) {
	text = bytes.TrimSpace(text)
	if date, ok := splitDate(text); ok && date.isLikelyDate(style.DateOrder) {
		text, _ = date.appendISO(nil, cmp.Or(style.DateOrder, either(valueOf(date.parts[1]) > 12, "mdy", false, ""), "dmy"))
	} else if style.Decimal != "" && style.Decimal != EitherDecimal {
		if plain, ok := plainNumber(nil, text, style.Decimal[0]); ok {
			text = plain
		} else if bytes.ContainsAny(text, ".,") {
			g.Exclude(vector.Float8, vector.Numeric)
		}
	}
	g.seen, g.fraction = true, g.fraction || bytes.IndexByte(text, '.') >= 0
	for _, kind := range inferable {
		if g.allows(kind) && (!fits(kind, text) || !parses(kind, text)) {
			g.Exclude(kind)
		}
	}
}

// Exclude rules types out.
func (g *Guess) Exclude(kinds ...vector.Kind) {
	for _, kind := range kinds {
		g.excluded |= 1 << kind
	}
}

func (g *Guess) allows(kind vector.Kind) bool { return g.excluded&(1<<kind) == 0 }

// Kind returns the most specific type left, or text.
func (g *Guess) Kind() vector.Kind {
	for _, kind := range inferable {
		if g.seen && g.allows(kind) && (kind != vector.Numeric || g.fraction) {
			return kind
		}
	}
	return vector.Text
}

func parses(kind vector.Kind, text []byte) bool {
	var err error
	switch kind {
	case vector.Int8:
		_, err = pgtext.ParseInt(text, 64)
	case vector.Float8:
		_, err = pgtext.ParseFloat(text, 64)
	case vector.Date, vector.Timestamp, vector.TimestampTZ:
		_, err = datetime.ParseTimestamp(text)
	}
	return err == nil
}

// fits reports whether a type would keep all that a text says. PostgreSQL's input functions take
// more: they drop the zeros of 007, the time from a date, and the zone from a timestamp.
func fits(kind vector.Kind, text []byte) bool {
	text = bytes.TrimSpace(text)
	switch kind {
	case vector.Bool:
		return bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false"))
	case vector.Int8, vector.Float8, vector.Numeric:
		return fitsNumber(kind, text)
	}
	rest, found := cutDate(text)
	if !found {
		return false
	}
	if len(rest) == 0 || kind == vector.Date {
		return len(rest) == 0 && kind != vector.TimestampTZ
	}
	zone := rest[1:]
	for len(zone) > 0 && (zone[0]-'0' <= ':'-'0' || zone[0] == '.' || zone[0] == ' ') {
		zone = zone[1:]
	}
	if len(zone) >= 2 && zone[1]|0x20 == 'm' && (zone[0]|0x20 == 'a' || zone[0]|0x20 == 'p') {
		zone = zone[2:]
	}
	return (rest[0] == ' ' || rest[0] == 'T') && bytes.IndexByte(rest, ':') > 0 && (len(zone) > 0) == (kind == vector.TimestampTZ)
}

// namedMonthDate matches 15 Jan 2024, 15-Jan-2024, January 15, 2024, and Excel's 15-Jan-24.
var namedMonthDate = func() *regexp.Regexp {
	const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`
	return regexp.MustCompile(`(?i)^((\d\d?[ -]` + month + `[ -]|` + month + ` \d\d?,? )\d{4}|\d\d?-` + month + `-\d\d)`)
}()

// cutDate returns what follows a date that has its year first or names its month, and so has one reading.
func cutDate(text []byte) (rest []byte, found bool) {
	year, rest := cutDigits(text)
	if len(year) != 4 {
		date := namedMonthDate.Find(text)
		return text[len(date):], date != nil
	}
	for range 2 {
		if len(rest) < 2 || rest[0] != '-' && rest[0] != '/' || !isDigit(rest[1]) {
			return nil, false
		}
		_, rest = cutDigits(rest[1:])
	}
	return rest, true
}

// floatWords are what PostgreSQL, Python and R write for the floats that have no digits.
var floatWords = []string{"NaN", "Infinity", "nan", "inf", "Inf"}

func fitsNumber(kind vector.Kind, text []byte) bool {
	unsigned := bytes.TrimPrefix(text, []byte("-"))
	whole, rest := cutDigits(unsigned)
	switch {
	case len(whole) > 1 && whole[0] == '0':
		return false
	case kind == vector.Int8:
		return len(whole) > 0 && len(rest) == 0
	case kind == vector.Float8 && len(rest) == 0:
		return len(whole) > 0 && len(whole) <= exactDigits
	}
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	switch size := len(whole) + len(fraction); {
	case size == 0:
		return kind == vector.Float8 && slices.Contains(floatWords, string(unsigned))
	case kind == vector.Numeric:
		return len(rest) == 0 && size <= numericDigits
	}
	return (len(rest) == 0 || isExponent(rest)) && floatKeeps(unsigned, whole, fraction)
}

// checkInferred fails the values that an inferred type would change.
func (t *Table) checkInferred(column int, cells []Cell) {
	kind := t.Columns[column].Type.Kind
	if kind == vector.Text || kind == vector.JSONB || kind == vector.Geometry {
		return
	}
	for row, c := range cells {
		if !c.IsNull() && !t.plainlyFits(kind, c) && !fits(kind, t.Bytes(c)) && !t.failToParse(row, column, c, Misfit(kind, t.Bytes(c))) {
			return
		}
	}
}

// plainlyFits recognizes the usual spellings at a glance. It leaves it to the parser to refuse nonsense.
func (t *Table) plainlyFits(kind vector.Kind, c Cell) bool {
	text := t.Bytes(c)
	switch kind {
	case vector.Float8:
		return len(text) > 0 && len(text) <= exactDigits && isDigit(text[len(text)-1]) &&
			(text[0]-'1' < 9 || len(text) > 2 && text[1] == '.' && text[0] == '0')
	case vector.Date:
		return len(text) == len("2025-03-14") && text[4] == '-' && text[7] == '-' && isDigit(text[0]) && isDigit(text[5]) && isDigit(text[9])
	case vector.Timestamp:
		_, ok := secondsOf(t.Text, int(c.Start), int(c.End))
		return ok && startsWithMinute(text)
	}
	return false
}

// Misfit is the error for a value that does not fit an inferred type.
func Misfit(kind vector.Kind, text []byte) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "value %q does not fit the inferred type %s", Excerpt(text), kind)
}
