package cell

import (
	"bytes"
	"unicode"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

func ambiguousDate(text []byte, date shortDate) error {
	hint := "Set the option date_order to 'dmy' if the day comes first, or to 'mdy' if the month does."
	if len(date.parts[2]) < 4 {
		hint = "Set the option date_order to 'dmy', 'mdy' or 'ymd', as the day, the month or the year comes first."
	}
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, "date %q is ambiguous", Excerpt(text)).WithHint("%s", hint)
}

func ambiguousNumber(text []byte) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "number %q is ambiguous", Excerpt(text)).
		WithHint("Set the option decimal_separator to '.' if the point starts the fraction, or to ',' if it groups thousands.")
}

func invalid(kind vector.Kind, text []byte) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type %s: %q", kind, Excerpt(text))
}

// failToParse is Fail, with a hint if the value is spelled in a way that people and spreadsheets have.
func (t *Table) failToParse(row, column int, c Cell, cause error) (goOn bool) {
	var hint string
	switch target := t.Columns[column]; {
	case target.Style == nil || sqlerr.From(cause).Hint != "":
	case target.Type.Kind.IsNumber():
		hint = t.numberHint(bytes.TrimSpace(t.Bytes(c)))
	case (target.Type.Kind == vector.Date || target.Type.Kind.IsTimestamp()) && isSerialDate(t.Bytes(c)):
		hint = "If that is a spreadsheet's count of days, format the cells as dates before saving, " +
			"or declare the column as a number and add that many days to 1899-12-30."
	}
	if hint != "" {
		if t.Inferred {
			hint += " " + inferredHint
		}
		cause = sqlerr.From(cause).WithHint("%s", hint)
	}
	return t.Fail(row, column, cause)
}

func (t *Table) numberHint(text []byte) string {
	var clues Clues
	clues.Add(text)
	switch _, isNumber := (Style{}).Number(text); {
	case !bytes.ContainsFunc(text, unicode.IsDigit) || text[0] == '#':
		return "If that stands for a missing value, give it as the option null. If the row holds units, set header_rows = 2."
	case clues.Commas:
		return "Set the option decimal_separator to ',' if the comma starts the fraction, or to '.' if it groups thousands."
	case t.Inferred:
	case clues.Points:
		return "If the point groups thousands, set the option decimal_separator to ','."
	case !isNumber:
		return "A number has only the digits 0 to 9, with no currency sign or unit. Declare the column as text, and convert it in the query."
	}
	return ""
}

// isSerialDate recognizes the numbers that spreadsheets keep for the days from 1927 to 2173.
func isSerialDate(text []byte) bool {
	days, ok := Style{}.Number(text)
	return ok && days >= 1e4 && days < 1e5
}
