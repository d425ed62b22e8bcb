package pubsub

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/format/message"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func (s *source) newDecoder() message.Decoder {
	return s.reader.Decoder(connector.Scan{Context: &function.Context{Zone: time.UTC}, Columns: codec.AllColumns(s.payload), SkipErrors: true})
}

// add gives the copy a row for each message. Unless ordering keys fix their order it sorts them by publish time, so that fewer are late.
func (s *source) add(to connector.Copy, decode message.Decoder, messages []*pubsubpb.PubsubMessage) error {
	if !slices.ContainsFunc(messages, func(m *pubsubpb.PubsubMessage) bool { return m.OrderingKey != "" }) {
		slices.SortStableFunc(messages, func(a, b *pubsubpb.PubsubMessage) int { return cmp.Compare(publishTime(a), publishTime(b)) })
	}
	place := func(i int) string { return s.name + ", message " + messages[i].MessageId }
	data := make([][]byte, len(messages))
	for i, m := range messages {
		data[i] = m.Data
	}
	decoded, err := decode(data, place)
	if err != nil {
		return connector.Permanent{Cause: err}
	}
	rows, payload, isBad := &vector.Batch{Rows: decoded.Rows.Rows}, decoded.Rows.Columns, make([]bool, decoded.Rows.Rows)
	for _, field := range s.columns {
		fill := s.filler(field)
		if fill == nil {
			rows.Columns, payload = append(rows.Columns, payload[0]), payload[1:]
			continue
		}
		column := vector.NewBuilder(field.Type)
		for row, i := range decoded.Messages {
			if err := fill(messages[i], column); err != nil {
				if column.AppendNull(); !isBad[row] {
					isBad[row], decoded.Rejected = true, append(decoded.Rejected, message.Rejection(data[i], err, place(int(i))))
				}
			}
		}
		rows.Columns = append(rows.Columns, column.Vector())
	}
	for _, rejection := range decoded.Rejected {
		if err := to.Reject(rejection); err != nil {
			return err
		}
	}
	return to.Add(rows.Filter(slices.DeleteFunc(vector.Sequence(0, rows.Rows), func(row uint32) bool { return isBad[row] })))
}

func publishTime(m *pubsubpb.PubsubMessage) int64 { return m.PublishTime.AsTime().UnixMicro() }

// filler returns what appends a message's value of a column, or nil if that is in its data.
func (s *source) filler(field vector.Field) func(*pubsubpb.PubsubMessage, *vector.Builder) error {
	parse := pgtext.NewParser(field.Type, time.UTC)
	var text []byte
	switch field.Name {
	case idColumn:
		return func(m *pubsubpb.PubsubMessage, out *vector.Builder) error {
			text = append(text[:0], cmp.Or(m.Attributes[s.idAttribute], m.MessageId)...)
			return parse(text, out)
		}
	case publishTimeColumn:
		return func(m *pubsubpb.PubsubMessage, out *vector.Builder) error {
			vector.Append(out, publishTime(m))
			return nil
		}
	case orderingKeyColumn:
		return func(m *pubsubpb.PubsubMessage, out *vector.Builder) error {
			if text = append(text[:0], m.OrderingKey...); len(text) > 0 {
				return parse(text, out)
			}
			out.AppendNull()
			return nil
		}
	case attributesColumn:
		return func(m *pubsubpb.PubsubMessage, out *vector.Builder) (err error) {
			if len(m.Attributes) == 0 {
				text = append(text[:0], "{}"...)
			} else if text, err = json.Marshal(m.Attributes); err != nil {
				return err
			}
			return parse(text, out)
		}
	case s.timeColumn:
		return func(m *pubsubpb.PubsubMessage, out *vector.Builder) error {
			at, err := s.eventTime(m)
			if err != nil {
				return err
			}
			text = at.UTC().AppendFormat(text[:0], time.RFC3339Nano) // The parser rounds it to the column's precision.
			return parse(text, out)
		}
	}
	return nil
}

func (s *source) eventTime(m *pubsubpb.PubsubMessage) (time.Time, error) {
	const year10000 = 253402300800000
	value, isThere := m.Attributes[s.timeAttribute]
	if !isThere {
		return time.Time{}, connector.Errorf(connector.BadData, "the message has no attribute %q", s.timeAttribute)
	}
	if at, err := time.Parse(time.RFC3339, value); err == nil {
		return at, nil
	}
	if millis, err := strconv.ParseInt(value, 10, 64); err == nil && millis >= 0 && millis < year10000 {
		return time.UnixMilli(millis), nil
	}
	return time.Time{}, connector.Errorf(connector.BadData, "the attribute %q is not a time: %q", s.timeAttribute, value).
		WithHint("It must be as in RFC 3339, such as 2024-05-01T12:00:00Z, or milliseconds since 1970.")
}
