package message

import (
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// wholeDecoder returns the decoder of messages that are one value each.
func wholeDecoder(request codec.Request) Decoder {
	fields, _ := request.Decoded()
	return func(messages [][]byte, place func(int) string) (Decoded, error) {
		decoded := Decoded{Rows: &vector.Batch{Rows: len(messages)}, Messages: vector.Sequence(0, len(messages))}
		if len(fields) == 0 {
			return decoded, nil
		}
		values := Values(request.Fields[0].Type, request.Zone, messages, func(i int, cause error) {
			decoded.Messages[i] = vector.NoRow
			decoded.Rejected = append(decoded.Rejected, Rejection(messages[i], cause, place(i)))
		})
		decoded.Rows.Columns = slices.Repeat([]*vector.Vector{values}, len(request.Columns))
		if decoded.Rejected == nil {
			return decoded, nil
		}
		if !request.SkipErrors {
			return Decoded{}, decoded.Rejected[0].Cause
		}
		decoded.Messages = slices.DeleteFunc(decoded.Messages, func(i uint32) bool { return i == vector.NoRow })
		decoded.Rows = decoded.Rows.Take(decoded.Messages)
		return decoded, nil
	}
}

// Values reads each message as the formats text and raw do. A bad one gives a NULL, and a call of fail.
func Values(t vector.Type, zone *time.Location, messages [][]byte, fail func(message int, cause error)) *vector.Vector {
	out, parse := vector.NewBuilder(t), pgtext.NewParser(t, zone)
	for i, message := range messages {
		switch {
		case message == nil:
		case t.Kind == vector.Bytea:
			out.AppendBytes(message)
		default:
			if err := pgtext.ValidateText(message); err != nil {
				fail(i, sqlerr.From(err).WithHint("For bytes that are not text, declare the column as bytea."))
			} else if err := parse(message, out); err != nil {
				fail(i, err)
			}
		}
		out.Grow(i + 1)
	}
	return out.Borrow()
}

// bindWhole returns the function that appends a row's value, which is not NULL.
func bindWhole(column *vector.Vector, zone *time.Location) func(dst []byte, row int) []byte {
	if column.Type().Kind == vector.Bytea {
		return func(dst []byte, row int) []byte { return append(dst, column.Bytes(row)...) }
	}
	return pgtext.NewFormatter(column, zone)
}
