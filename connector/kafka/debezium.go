package kafka

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// event is what one of Debezium's messages does. Rows are JSON objects whose values are spelled as SQL reads them.
type event struct {
	removed, added []byte // The key of a row that goes, and the row that comes. Either may be nil.
	unchanged      []int  // The columns whose values the added row is to take from the one it replaces.
	truncates      bool
}

// connectSchema is the schema that Kafka Connect may wrap around a JSON message.
type connectSchema struct {
	Type, Name, Field string
	Parameters        struct{ Scale json.Number }
	Fields            []*connectSchema
	Items             *connectSchema
}

// field returns nil if the schema is nil or lacks the field.
func (s *connectSchema) field(name []byte) *connectSchema {
	for i := 0; s != nil && i < len(s.Fields); i++ {
		if f := s.Fields[i]; f != nil && f.Field == string(name) {
			return f
		}
	}
	return nil
}

// keptSchemas bounds how many parsed wrappers are remembered.
const keptSchemas = 1000

// envelopes reads Debezium's messages, for one goroutine.
type envelopes struct {
	*mirror
	schemas *schemas // Nil but for Avro.
	isKey   []bool
	byName  map[string]int // The columns, also by their names in lower case.
	wrapped map[string]*connectSchema

	text             []byte // The rows of the events since the last reset.
	decoded, scratch []byte
	members          []member // By column.
}

type member struct{ name, value []byte }

func (m *mirror) newEnvelopes(s *schemas) *envelopes {
	e := &envelopes{mirror: m, schemas: s, byName: map[string]int{}, wrapped: map[string]*connectSchema{}, members: make([]member, len(m.columns))}
	for i, column := range m.columns {
		if e.isKey = append(e.isKey, slices.Contains(m.key, column.Name) && !isMetadata(column)); !isMetadata(column) {
			e.byName[column.Name] = i
			if _, isTaken := e.byName[strings.ToLower(column.Name)]; !isTaken {
				e.byName[strings.ToLower(column.Name)] = i
			}
		}
	}
	return e
}

func (e *envelopes) reset() { e.text = e.text[:0] }

func errEnvelope(why string) *connector.Error {
	return connector.Errorf(connector.BadData, "the message is not one of Debezium's changes: %s", why)
}

func isNull(value []byte) bool { return value == nil || string(value) == "null" }

// unwrap returns the JSON of a message's key or value, and its schema if it comes with one.
func (e *envelopes) unwrap(message []byte) (payload []byte, schema *connectSchema, err error) {
	if e.schemas != nil {
		if e.decoded, err = e.schemas.appendJSON(e.decoded[:0], message); err != nil {
			return nil, nil, err
		}
		message = e.decoded
	}
	if err := jsonb.Validate(message); err != nil {
		return nil, nil, err
	}
	message = jsonb.Trim(message)
	var text []byte
	for items := jsonb.Open(message); jsonb.KindOf(message) == jsonb.Object && items.Next(); {
		switch string(items.Key) {
		case `"schema"`:
			text = items.Value
		case `"payload"`:
			payload = items.Value
		default:
			return message, nil, nil
		}
	}
	if text == nil || payload == nil {
		return message, nil, nil
	}
	schema, isKnown := e.wrapped[string(text)]
	if !isKnown {
		if err := json.Unmarshal(text, &schema); err != nil {
			return nil, nil, errEnvelope("its schema is malformed")
		}
		if len(e.wrapped) >= keptSchemas {
			clear(e.wrapped)
		}
		e.wrapped[string(text)] = schema
	}
	return payload, schema, nil
}

func (e *envelopes) read(record *kgo.Record) (made event, err error) {
	if len(record.Value) == 0 {
		return e.readTombstone(record.Key), nil
	}
	payload, schema, err := e.unwrap(record.Value)
	if err != nil {
		return made, err
	} else if isNull(payload) {
		return e.readTombstone(record.Key), nil
	}
	var before, after, op []byte
	for items := jsonb.Open(payload); jsonb.KindOf(payload) == jsonb.Object && items.Next(); {
		switch string(items.Key) {
		case `"before"`:
			before = items.Value
		case `"after"`:
			after = items.Value
		case `"op"`:
			op = items.Value
		}
	}
	switch string(op) {
	case `"c"`, `"r"`, `"u"`:
		if made.added, made.unchanged, err = e.row(after, schema.field([]byte("after")), false); err == nil && !isNull(before) {
			// The key may have changed. Where the old row is not told in full, it has not.
			made.removed, _, _ = e.row(before, schema.field([]byte("before")), true)
		}
	case `"d"`:
		made.removed, _, err = e.row(before, schema.field([]byte("before")), true)
	case `"t"`:
		made.truncates = true
	case `"m"`: // A message that an application put in the database's log.
	default:
		err = errEnvelope("its op is none of c, r, u, d and t").WithHint("For messages that are plain rows, use the format json or avro.")
	}
	return made, err
}

// readTombstone removes the row again, as compaction may have left nothing else of its deletion.
// A key that does not have the table's is no fault, since the tombstone then tells nothing.
func (e *envelopes) readTombstone(key []byte) (made event) {
	if payload, schema, err := e.unwrap(key); err == nil {
		made.removed, _, _ = e.row(payload, schema, true)
	}
	return made
}

// row respells the members of an object that are columns, or only those of the key.
func (e *envelopes) row(object []byte, schema *connectSchema, isOnlyKey bool) (row []byte, unchanged []int, err error) {
	if object == nil || jsonb.KindOf(object) != jsonb.Object {
		return nil, nil, errEnvelope("it lacks the row")
	}
	clear(e.members)
	for items := jsonb.Open(object); items.Next(); {
		name := items.Key[1 : len(items.Key)-1]
		if bytes.IndexByte(name, '\\') >= 0 {
			if name, err = jsonb.AppendUnquoted(nil, items.Key); err != nil {
				return nil, nil, err
			}
		}
		i, found := e.byName[string(name)]
		if !found {
			e.scratch = appendLower(e.scratch[:0], name)
			i, found = e.byName[string(e.scratch)]
		}
		if found && (e.members[i].value == nil || e.columns[i].Name == string(name)) {
			e.members[i] = member{name, items.Value}
		}
	}
	text := append(e.text, '{')
	for i, m := range e.members {
		column := e.columns[i]
		switch {
		case e.isKey[i] && (isNull(m.value) || isUnavailable(m.value)):
			return nil, nil, connector.Errorf(connector.BadData, "the change has no value for column %q of the primary key", column.Name)
		case isNull(m.value) || isOnlyKey && !e.isKey[i]:
		case isUnavailable(m.value):
			unchanged = append(unchanged, i)
		default:
			if len(text) > len(e.text)+1 {
				text = append(text, ',')
			}
			text = append(jsonb.AppendString(text, column.Name), ':')
			if text, err = e.appendValue(text, m.value, column.Type, schema.field(m.name)); err != nil {
				return nil, nil, inColumn(column, err)
			}
		}
	}
	text = append(text, '}')
	row, e.text = text[len(e.text):], text
	return row, unchanged, nil
}

func inColumn(column vector.Field, err error) error {
	cause := *connector.Describe(err)
	cause.Message = "column " + column.Name + ": " + cause.Message
	return &cause
}

func appendLower(dst, name []byte) []byte {
	for _, c := range name {
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
