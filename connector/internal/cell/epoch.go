package cell

import (
	"bytes"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// isEpoch reports whether a text is a plain number, which may have a fraction and an exponent.
func isEpoch(text []byte) bool {
	whole, rest := cutDigits(trimSign(bytes.TrimSpace(text)))
	if len(rest) > 0 && rest[0] == '.' {
		_, rest = cutDigits(rest[1:])
	}
	return len(whole) > 0 && (len(rest) == 0 || isExponent(rest))
}

// isLikelyEpoch recognizes a number too long to be a date such as 20240131. PostgreSQL would take 1700000101 for a day of the year 170000.
func isLikelyEpoch(text []byte) bool {
	digits, _ := cutDigits(bytes.TrimSpace(text))
	return len(digits) > len("20240131") && isEpoch(text)
}

// respellEpochs rewrites a column's counts since 1970 as times in UTC.
func (t *Table) respellEpochs(column int, cells []Cell, unit string) {
	var scratch []byte
	for row, c := range cells {
		if !isEpoch(t.Bytes(c)) {
			continue
		}
		if at, err := parseEpoch(t.Bytes(c), unit); err == nil && at.Year() >= 1 && at.Year() <= 9999 {
			scratch = at.AppendFormat(scratch[:0], time.RFC3339Nano)
			cells[row] = t.Keep(scratch)
		} else if !t.Fail(row, column, epochOutOfRange(t.Bytes(c), unit)) {
			return
		}
	}
}

func parseEpoch(text []byte, unit string) (time.Time, error) {
	digitsToMicros := 0
	switch unit {
	case "s":
		digitsToMicros = 6
	case "ms":
		digitsToMicros = 3
	case "ns": // Today's counts have more digits than a narrow decimal.
		nanos, err := pgtext.ParseInt(text, 64)
		return time.Unix(0, nanos).UTC(), err
	}
	micros, err := decimal.ParseNarrow(text, 18, digitsToMicros)
	return time.UnixMicro(micros).UTC(), err
}

func epochWithoutUnit(text []byte) error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "number %q is not a time", Excerpt(text)).
		WithHint("If it counts from 1970, set the option epoch_unit to 's', 'ms', 'us' or 'ns'.")
}

func epochOutOfRange(text []byte, unit string) error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s %s from 1970 is not a time within the years 1 to 9999", Excerpt(text), unit).
		WithHint("Check the option epoch_unit. Nanoseconds must be written as integers.")
}
