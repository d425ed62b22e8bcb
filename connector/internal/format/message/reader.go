// Package message is the formats of systems that carry one row in each message, such as Kafka and Pub/Sub.
// It decodes many messages at once, and encodes a batch as messages.
//
//	json       one object, whose keys name columns; it may span lines
//	csv        one record, whose fields are the columns in order
//	text, raw  the whole message as one column: its bytes for bytea, and else the value's text
//
// A Reader and a Decoder are immutable and safe for concurrent use, and their batches share
// no memory with the messages. An Encoder belongs to one goroutine.
package message

import (
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/format/csv"
	"github.com/flowsql/flowsql/connector/internal/format/json"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Formats returns the names of the formats, for Options.Choice. The empty name stands for the first.
func Formats() []string { return []string{"json", "csv", "text", "raw"} }

func isWhole(format string) bool { return format == "text" || format == "raw" }

// DefaultColumns returns the columns of a source that declares none. Only text and raw have any: one, named value.
func DefaultColumns(format string) ([]vector.Field, error) {
	switch format {
	case "text":
		return []vector.Field{{Name: "value", Type: vector.Text.Type()}}, nil
	case "raw":
		return []vector.Field{{Name: "value", Type: vector.Bytea.Type()}}, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot infer the columns of messages").
		WithHint("Declare the columns. To see what the messages hold, use format = 'text'.")
}

// Reader is a format with its options and its columns.
type Reader struct {
	columns []vector.Field
	// delimited is nil for text and raw.
	delimited func(codec.Request) block.MessageDecoder
	// emptyIsRow is set for CSV of one column, in which an empty message is a NULL.
	emptyIsRow bool
	isJSON     bool
}

// NewReader returns the reader of one of Formats, and reports bad options through them.
// The columns are those that messages hold, without any that the connector fills itself.
func NewReader(format string, options *connector.Options, columns []vector.Field) *Reader {
	r := &Reader{columns: columns}
	switch {
	case isWhole(format):
		if len(columns) > 1 {
			options.Fail(errNotOneColumn(format, columns))
		}
	case format == "csv":
		refuseHeader(options)
		if len(columns) == 0 {
			options.Fail(sqlerr.New(sqlerr.InvalidTableDefinition, "the csv format needs a column for each field"))
		}
		r.delimited, r.emptyIsRow = csv.NewMessageReader(options), len(columns) == 1
	default:
		r.delimited, r.isJSON = json.NewMessageReader(options), true
	}
	return r
}

func errNotOneColumn(format string, columns []vector.Field) error {
	return sqlerr.New(sqlerr.InvalidTableDefinition, "the %s format has one column, not %d", format, len(columns)).
		WithHint("For more, use format = 'json' or 'csv'.")
}

func refuseHeader(options *connector.Options) {
	if options.Bool("header", false) {
		options.Fail(sqlerr.Unsupported("a header in a CSV message").WithHint("A message is one record, with the columns in order."))
	}
}

// Decoded is the rows of some messages.
type Decoded struct {
	Rows *vector.Batch // Never nil.
	// Messages has the index of the message that gave each row, in ascending order.
	Messages []uint32
	Rejected []connector.Rejection
}

// Decoder decodes messages, best some thousands at a time. Place names a message in an error, given its index.
//
// A message gives one row or is bad, which is an error unless the scan skips errors. But one that is nil or
// blank gives neither in JSON and CSV. In text and raw, a nil message is a NULL.
type Decoder func(messages [][]byte, place func(message int) string) (Decoded, error)

// Decoder returns the decoder for a scan, whose Columns are indexes into those of the reader.
func (r *Reader) Decoder(scan connector.Scan) Decoder {
	request := codec.NewRequest(scan, r.columns, false)
	if r.delimited == nil {
		return wholeDecoder(request)
	}
	decode, none := r.delimited(request), vector.EmptyBatch(vector.Gather(vector.TypesOf(r.columns), scan.Columns))
	return func(messages [][]byte, place func(int) string) (Decoded, error) {
		texts, indexes := r.trim(messages)
		var bad []int
		chunk, err := decode(block.OfMessages(texts, func(text int) string {
			bad = append(bad, text)
			return place(int(indexes[text]))
		}))
		if err != nil {
			return Decoded{}, err
		}
		for _, text := range bad {
			indexes[text] = vector.NoRow
		}
		decoded := Decoded{Rows: none, Messages: indexes, Rejected: chunk.Rejected}
		if bad != nil {
			decoded.Messages = slices.DeleteFunc(indexes, func(i uint32) bool { return i == vector.NoRow })
		}
		if len(chunk.Batches) > 0 {
			decoded.Rows = vector.Concat(chunk.Batches)
		}
		if decoded.Rows.Rows != len(decoded.Messages) {
			return Decoded{}, sqlerr.Bug("%d messages gave %d rows", len(decoded.Messages), decoded.Rows.Rows)
		}
		return decoded, nil
	}
}

// trim returns the messages that are not blank, without the line ends that may close them, and their indexes.
func (r *Reader) trim(messages [][]byte) (texts [][]byte, indexes []uint32) {
	texts, indexes = make([][]byte, 0, len(messages)), make([]uint32, 0, len(messages))
	for i, text := range messages {
		for len(text) > 0 && r.isPadding(text[len(text)-1]) {
			text = text[:len(text)-1]
		}
		if len(text) > 0 || r.emptyIsRow && text != nil {
			texts, indexes = append(texts, text), append(indexes, uint32(i))
		}
	}
	return texts, indexes
}

func (r *Reader) isPadding(c byte) bool {
	return c == '\n' || c == '\r' || r.isJSON && (c == ' ' || c == '\t')
}

// Rejection returns a bad message as one that is set aside. The cause gets the place.
func Rejection(message []byte, cause error, place string) connector.Rejection {
	return connector.Rejection{Cause: sqlerr.From(cause).In("%s", place), Row: cell.Excerpt(message)}
}
