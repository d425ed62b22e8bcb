// Package pgtext reads and writes values of every type in PostgreSQL's text format.
//
// Nothing keeps or changes the text it is given. A Parser or Formatter has scratch space and
// caches, so it belongs to one goroutine; the plain functions are safe for concurrent use.
package pgtext

import (
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/geometry"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// Parser appends the value that text stands for to out. On an error it appends nothing.
type Parser func(text []byte, out *vector.Builder) error

// NewParser returns the parser of a type, which applies its modifiers as an assignment does.
// A timestamptz that names no zone is in the given one.
func NewParser(t vector.Type, zone *time.Location) Parser {
	if t.Kind == vector.Array || t.Kind == vector.Record {
		return allOrNothing(t, newParser(t, zone))
	}
	return newParser(t, zone)
}

// allOrNothing parses a nested value aside, so that one that fails halfway leaves no parts in out.
func allOrNothing(t vector.Type, parse Parser) Parser {
	const keptRows = 64
	aside := vector.NewBuilder(t)
	return func(text []byte, out *vector.Builder) error {
		err := parse(text, aside)
		if err == nil {
			out.AppendRow(aside.Borrow(), aside.Len()-1)
		}
		if err != nil || aside.Len() == keptRows {
			aside = vector.NewBuilder(t)
		}
		return err
	}
}

func newParser(t vector.Type, zone *time.Location) Parser {
	if t.Alias != vector.NoAlias {
		return newAliasParser(t)
	}
	switch t.Kind {
	case vector.Bool:
		return fixedWidth(ParseBool)
	case vector.Int2:
		return number[int16](ParseInt, 16)
	case vector.Int4:
		return number[int32](ParseInt, 32)
	case vector.Int8:
		return number[int64](ParseInt, 64)
	case vector.Float4:
		return number[float32](ParseFloat, 32)
	case vector.Float8:
		return number[float64](ParseFloat, 64)
	case vector.Numeric:
		return newNumericParser(t)
	case vector.Date, vector.Time, vector.Timestamp, vector.TimestampTZ, vector.Interval:
		return newTimeParser(t, zone)
	case vector.UUID:
		return fixedWidth(ParseUUID)
	case vector.Array:
		return newArrayParser(t, zone)
	case vector.Record:
		if len(t.Fields) == 0 {
			return failing(sqlerr.Unsupported("input of anonymous composite types"))
		}
		return newRecordParser(t, zone)
	}
	return newStringParser(t)
}

func fixedWidth[T vector.Value](parse func([]byte) (T, error)) Parser {
	return func(text []byte, out *vector.Builder) error {
		value, err := parse(text)
		if err == nil {
			vector.Append(out, value)
		}
		return err
	}
}

func number[T int16 | int32 | int64 | float32 | float64, Wide int64 | float64](
	parse func([]byte, int) (Wide, error), bitSize int,
) Parser {
	return func(text []byte, out *vector.Builder) error {
		value, err := parse(text, bitSize)
		if err == nil {
			vector.Append(out, T(value))
		}
		return err
	}
}

// constrained is fixedWidth for a type whose modifiers, if it has any, are applied by fit.
func constrained[T vector.Value](t vector.Type, parse func([]byte) (T, error), fit func(T, int) (T, error)) Parser {
	if t.Size == 0 {
		return fixedWidth(parse)
	}
	return fixedWidth(func(text []byte) (T, error) {
		value, err := parse(text)
		if err != nil {
			return value, err
		}
		return fit(value, int(t.Scale))
	})
}

// ErrNegativeScale refuses a numeric type that rounds to tens or more.
var ErrNegativeScale error = sqlerr.Unsupported("a numeric type with a negative scale").
	WithHint("Use round() with a negative number of digits.")

func failing(err error) Parser {
	return func([]byte, *vector.Builder) error { return err }
}

func newNumericParser(t vector.Type) Parser {
	if t.Scale < 0 {
		return failing(ErrNegativeScale)
	}
	if t.IsNarrow() {
		return fixedWidth(func(text []byte) (int64, error) { return decimal.ParseNarrow(text, int(t.Size), int(t.Scale)) })
	}
	return constrained(t, decimal.Parse, func(d decimal.Decimal, scale int) (decimal.Decimal, error) {
		return d.Fit(int(t.Size), scale)
	})
}

func newTimeParser(t vector.Type, zone *time.Location) Parser {
	parse, round := datetime.ParseTimestamp, datetime.RoundTimestamp
	switch t.Kind {
	case vector.Date:
		return fixedWidth(datetime.ParseDate)
	case vector.Interval:
		return constrained(t, datetime.ParseInterval, datetime.RoundInterval)
	case vector.Time:
		parse, round = datetime.ParseTime, datetime.RoundTime
	case vector.TimestampTZ:
		offsets := datetime.OffsetsOf(zone)
		parse = offsets.ParseTimestampTZ
	}
	return constrained(t, parse, func(micros int64, digits int) (int64, error) { return round(micros, digits), nil })
}

// newStringParser serves the types that are held as strings.
func newStringParser(t vector.Type) Parser {
	var rewrite func(dst, text []byte) ([]byte, error)
	switch {
	case t.Kind == vector.Bytea:
		rewrite = decodeBytea
	case t.Kind == vector.Geometry:
		rewrite = geometry.Parse
	case t.Kind == vector.JSONB:
		rewrite = jsonb.Normalize
	case t.Kind == vector.JSON:
		rewrite = func(dst, text []byte) ([]byte, error) { return append(dst, text...), jsonb.Validate(text) }
	case t.Size > 0:
		rewrite = func(dst, text []byte) ([]byte, error) { return AppendFitted(dst, text, t, false) }
	}
	var scratch []byte
	return func(text []byte, out *vector.Builder) error {
		err := ValidateText(text)
		if err == nil && rewrite != nil {
			scratch, err = rewrite(scratch[:0], text)
			text = scratch
		}
		if err == nil {
			out.AppendBytes(text)
		}
		return err
	}
}
