package datetime

import (
	"errors"
	"strings"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// The faults that the readers find. Function explain adds the type and the text.
var (
	errSyntax      = errors.New("bad syntax")
	errField       = errors.New("field out of range")
	errOffsetRange = errors.New("offset out of range")
	errRelative    = errors.New("relative to the clock")
)

func explain(err error, typeName string, text []byte) error {
	quoted := `"` + string(text) + `"`
	switch {
	case errors.Is(err, errSyntax):
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid input syntax for type %s: %s", typeName, quoted)
	case errors.Is(err, errField) && typeName == "interval":
		return sqlerr.New(sqlerr.IntervalFieldOverflow, "interval field value out of range: %s", quoted)
	case errors.Is(err, errField):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "date/time field value out of range: %s", quoted)
	case errors.Is(err, errOffsetRange):
		return sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, "time zone displacement out of range: %s", quoted)
	case errors.Is(err, errRelative):
		return sqlerr.Unsupported("reading %s as %s anywhere but in a literal", quoted, typeName).
			WithHint("Use now() or current_date.")
	case errors.Is(err, ErrDateRange), errors.Is(err, ErrTimestampRange):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s: %s", sqlerr.From(err).Message, quoted)
	}
	return err
}

// ParseDate reads a date. A time and a zone are checked and ignored.
func ParseDate(text []byte) (int32, error) {
	if len(text) == isoDateLength {
		if days, ok := isoDate(text); ok {
			return int32(days), nil
		}
	}
	var m moment
	if err := m.read(text); err != nil {
		return 0, explain(err, "date", text)
	}
	if m.infinity != 0 {
		return TimestampToDate(m.infinity), nil
	}
	date, err := CheckDate(m.days)
	if err != nil {
		return 0, explain(err, "date", text)
	}
	return date, nil
}

// ParseTime reads a time of day, up to 24:00:00. A date and a zone are checked and ignored.
func ParseTime(text []byte) (int64, error) {
	m := moment{timeOnly: true}
	if err := m.read(text); err != nil {
		return 0, explain(err, "time", text)
	}
	return m.clock(), nil
}

// ParseTimestamp reads a timestamp without time zone. A zone is checked and ignored.
func ParseTimestamp(text []byte) (int64, error) {
	if local, _, ok := isoTimestamp(text); ok {
		return local, nil
	}
	return readTimestamp(text, "timestamp", func(_ *moment, local int64) int64 { return local })
}

// ParseTimestampTZ reads an instant. It is in the given zone unless the text has one.
func ParseTimestampTZ(text []byte, zone *time.Location) (int64, error) {
	offsets := OffsetsOf(zone)
	return offsets.ParseTimestampTZ(text)
}

// ParseTimestampTZ is the function of that name, in o's zone.
func (o *Offsets) ParseTimestampTZ(text []byte) (int64, error) {
	switch local, offset, ok := isoTimestamp(text); {
	case ok && offset == noOffset:
		return o.FromLocal(local), nil
	case ok:
		return local - offset, nil
	}
	return readTimestamp(text, "timestamp with time zone", func(m *moment, local int64) int64 {
		switch {
		case m.zone != nil:
			return FromLocal(local, m.zone)
		case m.has(zonePart):
			return local - m.offset
		}
		return o.FromLocal(local)
	})
}

func readTimestamp(text []byte, typeName string, place func(m *moment, local int64) int64) (int64, error) {
	var m moment
	if err := m.read(text); err != nil {
		return 0, explain(err, typeName, text)
	}
	if m.infinity != 0 {
		return m.infinity, nil
	}
	// A day to either side may still be in range once it is placed in its zone.
	if m.days < MinDate-1 || m.days > endOfTimestamps {
		return 0, explain(ErrTimestampRange, typeName, text)
	}
	ts, err := CheckTimestamp(place(&m, m.days*MicrosPerDay+m.clock()))
	if err != nil {
		return 0, explain(err, typeName, text)
	}
	return ts, nil
}

// relativeDays are the words for days near today.
var relativeDays = map[string]int64{"yesterday": -1, "today": 0, "tomorrow": 1}

// ResolveRelative rewrites a date or time literal that has now, today, tomorrow or yesterday in it
// into one that the Parse functions take. It returns any other text as it is, with false.
func ResolveRelative(text string, now int64, zone *time.Location) (string, bool) {
	tokens, err := tokenize(nil, text)
	if err != nil {
		return text, false
	}
	words, resolved := make([]string, len(tokens)), false
	for i, t := range tokens {
		words[i] = t.text
		if days, found := relativeDays[t.text]; found {
			words[i], resolved = string(AppendDate(nil, TimestampToDate(ToLocal(now, zone))+int32(days))), true
		} else if t.text == "now" {
			words[i], resolved = string(AppendTimestampTZ(nil, now, zone)), true
		}
	}
	if !resolved {
		return text, false
	}
	return strings.Join(words, " "), true
}
