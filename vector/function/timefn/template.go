package timefn

import (
	"strings"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

func templateFunctions() []function.Function {
	const text = vector.Text
	write := stepwise[int64, vector.View]{compile: compileToChar}
	return []function.Function{
		define("to_char", "Writes a timestamp or interval by a template, such as 'YYYY-MM-DD HH24:MI'.",
			write.overload(text, vector.Timestamp, text), write.overload(text, vector.TimestampTZ, text),
			function.Stateful(newIntervalWriter, text, vector.Interval, text)),
		define("to_timestamp", "Reads a timestamp by a template, or makes one of seconds since 1970.",
			scanning((*scanner).timestamp, vector.TimestampTZ), function.Unary(vector.Float8, vector.TimestampTZ, fromEpoch)),
		define("to_date", "Reads a date by a template.", scanning((*scanner).date, vector.Date)),
	}
}

// A quantity is what a pattern of a template stands for.
type quantity uint8

// The quantities, in groups by how long they keep one value.
const (
	fraction quantity = iota
	second
	secondOfDay
	minute
	hour24
	hour12
	meridiem

	day
	dayOfYear
	isoDayOfYear
	weekOfMonth
	weekOfYear
	isoWeek
	month
	romanMonth
	quarter
	year
	yearWithComma
	isoYear
	century
	julianDay
	fixedFormat // FX, which is a switch.

	// An interval has none of the rest.
	monthName
	dayName
	weekday
	isoWeekday
	era
	zoneName
	zoneHours
	zoneMinutes
	zoneOffset

	quantityCount
)

func (q quantity) grain() int64 {
	switch q {
	case fraction:
		return 1
	case second, secondOfDay:
		return datetime.MicrosPerSecond
	case minute:
		return datetime.MicrosPerMinute
	case hour24, hour12, meridiem:
		return datetime.MicrosPerHour
	}
	return datetime.MicrosPerDay
}

// A pattern is a keyword of templates. It stands for a number, or for one of some words.
type pattern struct {
	name     string
	quantity quantity
	width    int      // The digits of a number, or the columns that a word is padded to.
	words    []string // In the case of the name.
}

func (p *pattern) isNumber() bool {
	return p.words == nil && p.quantity != fixedFormat && p.quantity != zoneName && p.quantity != zoneHours && p.quantity != zoneOffset
}

// patterns are keyed by name. Each is known in upper and in lower case, and some capitalized too.
var patterns = func() map[string]*pattern {
	months := strings.Fields("January February March April May June July August September October November December")
	days := strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	short := func(word string) string { return word[:3] }
	all := map[string]*pattern{}
	for _, p := range []pattern{
		{"FF1", fraction, 1, nil}, {"FF2", fraction, 2, nil}, {"FF3", fraction, 3, nil}, {"FF4", fraction, 4, nil},
		{"FF5", fraction, 5, nil}, {"FF6", fraction, 6, nil}, {"MS", fraction, 3, nil}, {"US", fraction, 6, nil},
		{"SS", second, 2, nil}, {"SSSS", secondOfDay, 4, nil}, {"SSSSS", secondOfDay, 5, nil}, {"MI", minute, 2, nil},
		{"HH24", hour24, 2, nil}, {"HH12", hour12, 2, nil}, {"HH", hour12, 2, nil},
		{"AM", meridiem, 0, []string{"AM", "PM"}}, {"A.M.", meridiem, 0, []string{"A.M.", "P.M."}},
		{"PM", meridiem, 0, []string{"AM", "PM"}}, {"P.M.", meridiem, 0, []string{"A.M.", "P.M."}},
		{"DD", day, 2, nil}, {"DDD", dayOfYear, 3, nil}, {"IDDD", isoDayOfYear, 3, nil},
		{"D", weekday, 1, nil}, {"ID", isoWeekday, 1, nil}, {"Day", dayName, 9, days}, {"Dy", dayName, 0, mapWords(days, short)},
		{"W", weekOfMonth, 1, nil}, {"WW", weekOfYear, 2, nil}, {"IW", isoWeek, 2, nil},
		{"MM", month, 2, nil}, {"Month", monthName, 9, months}, {"Mon", monthName, 0, mapWords(months, short)},
		{"RM", romanMonth, 4, strings.Fields("I II III IV V VI VII VIII IX X XI XII")}, {"Q", quarter, 1, nil},
		{"Y", year, 1, nil}, {"YY", year, 2, nil}, {"YYY", year, 3, nil}, {"YYYY", year, 4, nil}, {"Y,YYY", yearWithComma, 3, nil},
		{"I", isoYear, 1, nil}, {"IY", isoYear, 2, nil}, {"IYY", isoYear, 3, nil}, {"IYYY", isoYear, 4, nil},
		{"CC", century, 2, nil}, {"J", julianDay, 1, nil}, {"FX", fixedFormat, 0, nil},
		{"AD", era, 0, []string{"AD", "BC"}}, {"A.D.", era, 0, []string{"A.D.", "B.C."}},
		{"BC", era, 0, []string{"AD", "BC"}}, {"B.C.", era, 0, []string{"A.D.", "B.C."}},
		{"TZ", zoneName, 0, nil}, {"TZH", zoneHours, 2, nil}, {"TZM", zoneMinutes, 2, nil}, {"OF", zoneOffset, 2, nil},
	} {
		all[p.name] = &p
		for _, toCase := range []func(string) string{strings.ToUpper, strings.ToLower} {
			all[toCase(p.name)] = &pattern{toCase(p.name), p.quantity, p.width, mapWords(p.words, toCase)}
		}
	}
	return all
}()

func mapWords(words []string, change func(string) string) (changed []string) {
	for _, word := range words {
		changed = append(changed, change(word))
	}
	return changed
}

// An element of a template is a pattern with its modifiers, or else one character.
type element struct {
	*pattern
	character  string
	quoted     bool
	fill       bool   // FM: no padding.
	translated bool   // TM: words are not padded. They are English in any case.
	ordinal    string // TH or th, or empty.
}

type template []element

// maxTemplateLength bounds the memory of a compiled template, which is many times its text.
const maxTemplateLength = 1 << 16

func parseTemplate(source []byte) (template, error) {
	if len(source) > maxTemplateLength {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a date or time template may have at most %d bytes", maxTemplateLength)
	}
	var t template
	for text, quoted := string(source), false; text != ""; {
		var e element
		if !quoted {
			e, text = cutPattern(text)
		}
		switch {
		case e.pattern != nil:
			t = append(t, e)
		case text == "":
		case text[0] == '"':
			text, quoted = text[1:], !quoted
		default:
			if text[0] == '\\' && len(text) > 1 && (quoted || text[1] == '"') {
				text = text[1:]
			}
			_, size := utf8.DecodeRuneInString(text)
			t, text = append(t, element{character: text[:size], quoted: quoted}), text[size:]
		}
	}
	return t, nil
}

// cutPattern takes any prefix, and then the longest pattern with any suffix if there is one.
func cutPattern(text string) (e element, rest string) {
	switch text[:min(2, len(text))] {
	case "FM", "fm":
		e.fill, text = true, text[2:]
	case "TM", "tm":
		e.translated, text = true, text[2:]
	}
	for size := min(len("Y,YYY"), len(text)); size > 0 && e.pattern == nil; size-- {
		e.pattern = patterns[text[:size]]
	}
	if e.pattern == nil {
		return e, text
	}
	text = text[len(e.name):]
	switch suffix := text[:min(2, len(text))]; suffix {
	case "TH", "th":
		e.ordinal, text = suffix, text[2:]
	case "SP": // Spelling out is accepted and ignored, as in PostgreSQL.
		text = text[2:]
	}
	return e, text
}

// grain returns how long the template's text stays the same.
func (t template) grain() int64 {
	grain := int64(datetime.MicrosPerDay)
	for _, e := range t {
		if e.pattern != nil {
			grain = min(grain, e.quantity.grain())
		}
	}
	return grain
}

// templateArg returns the second argument, compiled.
func templateArg(templates *cache[template], row *function.Row) (template, error) {
	return templates.get(row.Bytes(1), func() (template, error) { return parseTemplate(row.Bytes(1)) })
}
