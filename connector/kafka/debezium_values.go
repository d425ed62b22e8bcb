package kafka

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/format/avro"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/jsonb"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// placeholder stands for a large value that an update left alone, and PostgreSQL therefore did not log.
const placeholder = "__debezium_unavailable_value"

// placeholders has its spellings: as text, and as bytes in JSON and in Avro.
var placeholders = []string{
	placeholder, base64.StdEncoding.EncodeToString([]byte(placeholder)), `\\x` + hex.EncodeToString([]byte(placeholder)),
}

// isUnavailable reports whether a value is the placeholder. An array has it as its one element, or as a number for each letter.
func isUnavailable(value []byte) bool {
	if len(value) < len(placeholder) {
		return false
	}
	if value[0] == '[' && jsonb.Len(value) == len(placeholder) {
		for i := range len(placeholder) {
			if n, err := pgtext.ParseInt(jsonb.Element(value, i), 64); err != nil || n != int64(placeholder[i]) {
				return false
			}
		}
		return true
	} else if value[0] == '[' && jsonb.Len(value) == 1 {
		value = jsonb.Element(value, 0)
	}
	return value[0] == '"' && slices.ContainsFunc(placeholders, func(p string) bool { return string(value[1:len(value)-1]) == p })
}

// appendValue appends a value as a column of the type reads it. The schema is nil if the message has none.
func (e *envelopes) appendValue(dst, value []byte, t vector.Type, schema *connectSchema) (_ []byte, err error) {
	kind := jsonb.KindOf(value)
	switch {
	case kind == jsonb.String && (t.Kind == vector.JSON || t.Kind == vector.JSONB): // It comes as its text.
		start := len(dst)
		if dst, err = jsonb.AppendUnquoted(dst, value); err != nil {
			return dst, err
		}
		return dst, jsonb.Validate(dst[start:])
	case kind == jsonb.Array && t.Kind == vector.Array:
		if dst = append(dst, '['); schema != nil {
			schema = schema.Items
		}
		for items, isFirst := jsonb.Open(value), true; err == nil && items.Next(); isFirst = false {
			if !isFirst {
				dst = append(dst, ',')
			}
			dst, err = e.appendValue(dst, items.Value, t.Element(), schema)
		}
		return append(dst, ']'), err
	case e.schemas != nil: // Avro's schema has already spelled it.
	case kind == jsonb.Number:
		return appendNumber(dst, value, t, schema)
	case kind == jsonb.Object && t.Kind.IsNumber(): // A decimal with a scale of its own.
		return e.appendDecimal(dst, jsonb.Field(value, []byte("value")), jsonb.Field(value, []byte("scale")))
	case kind != jsonb.String:
	case schema != nil && schema.Name == "org.apache.kafka.connect.data.Decimal":
		return e.appendDecimal(dst, value, []byte(schema.Parameters.Scale))
	case schema != nil && schema.Type == "bytes", schema == nil && t.Kind == vector.Bytea:
		content, err := e.fromBase64(value)
		return avro.AppendBytes(dst, content), err
	case schema == nil && t.Kind.IsNumber():
		return e.appendBareDecimal(dst, value, t)
	}
	return append(dst, value...), nil
}

// appendNumber spells an integer that stands for a date or a time.
func appendNumber(dst, value []byte, t vector.Type, schema *connectSchema) ([]byte, error) {
	clock, isClock := avro.Clock{Kind: t.Kind, Nanos: avro.Microsecond}, t.Kind == vector.Date || t.Kind == vector.Interval
	switch {
	case schema != nil:
		clock, isClock = avro.ClockNamed(schema.Name)
	case t.Kind != vector.Time && !t.Kind.IsTimestamp():
	case t.Size == 0:
		return dst, connector.Errorf(connector.BadData, "the message does not say in what unit it counts the time %s", value).
			WithHint("Declare the column with the precision (3) for milliseconds or (6) for microseconds, as in timestamp(6).")
	default:
		if isClock = true; t.Scale <= 3 {
			clock.Nanos = avro.Millisecond
		}
	}
	if !isClock || t.Kind.IsNumber() {
		return append(dst, value...), nil
	}
	n, err := pgtext.ParseInt(value, 64)
	if err != nil {
		return dst, err
	}
	return clock.AppendJSON(dst, n)
}

// fromBase64 returns bytes that are valid until the next call.
func (e *envelopes) fromBase64(quoted []byte) (content []byte, err error) {
	if len(quoted) > 0 && quoted[0] == '"' {
		if e.scratch, err = jsonb.AppendUnquoted(e.scratch[:0], quoted); err != nil {
			return nil, err
		}
		size := len(e.scratch)
		if e.scratch, err = base64.StdEncoding.AppendDecode(e.scratch, e.scratch); err == nil {
			return e.scratch[size:], nil
		}
	}
	return nil, connector.Errorf(connector.BadData, "the value is not in base64")
}

func (e *envelopes) appendDecimal(dst, quoted, scale []byte) ([]byte, error) {
	unscaled, err := e.fromBase64(quoted)
	if err != nil {
		return dst, err
	}
	digits, err := pgtext.ParseInt(scale, 32)
	if err != nil {
		return dst, err
	}
	return avro.AppendDecimal(dst, unscaled, int(digits))
}

// appendBareDecimal spells a string without a schema, which may be a number's digits or its bytes.
func (e *envelopes) appendBareDecimal(dst, quoted []byte, t vector.Type) ([]byte, error) {
	text := quoted[1 : len(quoted)-1]
	if _, err := e.fromBase64(quoted); e.decimals == "string" || e.decimals == "" && (err != nil || bytes.HasSuffix(text, []byte("Infinity"))) {
		return append(dst, quoted...), nil
	}
	if e.decimals == "" {
		if _, err := decimal.Parse(text); err == nil {
			return dst, connector.Errorf(connector.BadData, "%s may be a number's digits or its bytes in base64", quoted).
				WithHint("Set decimals = 'string' if Debezium's decimal.handling.mode is string, and else decimals = 'base64'.")
		}
	}
	if t.Kind == vector.Numeric && t.Size == 0 || t.Kind == vector.Float4 || t.Kind == vector.Float8 {
		return dst, connector.Errorf(connector.BadData, "the message does not say what scale the decimal %s has", quoted).
			WithHint("Declare the column as the source database does, as in numeric(10, 2).")
	}
	var scale [12]byte
	return e.appendDecimal(dst, quoted, strconv.AppendInt(scale[:0], int64(t.Scale), 10))
}
