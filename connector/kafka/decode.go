package kafka

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/format/avro"
	"github.com/flowsql/flowsql/connector/internal/format/message"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// metadataKinds has the columns that are a record's metadata, and the types that each may have. A key may have any.
var metadataKinds = map[string][]vector.Kind{
	"_key":       nil,
	"_topic":     {vector.Text, vector.Varchar},
	"_partition": {vector.Int4, vector.Int8},
	"_offset":    {vector.Int8},
	"_timestamp": {vector.TimestampTZ, vector.Timestamp},
	"_headers":   {vector.JSONB, vector.JSON},
}

func isMetadata(column vector.Field) bool {
	_, found := metadataKinds[column.Name]
	return found
}

func checkMetadata(columns []vector.Field) error {
	for _, column := range columns {
		t, kinds := column.Type, metadataKinds[column.Name]
		holdsMillis := t.Size == 0 || t.Kind.IsTimestamp() && t.Scale >= 3
		if kinds != nil && (!slices.Contains(kinds, t.Kind) || !holdsMillis) {
			return connector.Errorf(connector.BadOption, "column %q cannot have type %s", column.Name, t).WithHint("Declare it as %s.", kinds[0])
		}
	}
	return nil
}

// decoder turns records into the rows of a scan. It is safe for concurrent use.
type decoder struct {
	*source
	scan    connector.Scan
	zone    *time.Location
	values  message.Decoder
	schemas *schemas // Nil but for Avro.
	key     int      // The index of the column _key if keys have to be decoded, and else -1.
}

func (s *source) newDecoder(scan connector.Scan) *decoder {
	d := &decoder{source: s, scan: scan, zone: time.UTC, key: codec.IndexOf(s.columns, "_key")}
	if scan.Context != nil {
		d.zone = scan.Context.Zone
	}
	if s.registry != nil {
		d.schemas = &schemas{registry: s.registry, loadsKeys: !s.decodesToJSON, byID: map[uint32]writerSchema{}}
	}
	// Which rows are set aside must not depend on which columns a query uses.
	if !scan.SkipErrors && !slices.Contains(scan.Columns, d.key) {
		d.key = -1
	}
	scan.Columns = nil
	for _, i := range d.scan.Columns {
		if !isMetadata(s.columns[i]) {
			scan.Columns = append(scan.Columns, len(slices.DeleteFunc(slices.Clone(s.columns[:i]), isMetadata)))
		}
	}
	d.values = s.payload.Decoder(scan)
	return d
}

func placeOf(record *kgo.Record) string {
	return fmt.Sprintf("topic %s, partition %d, offset %d", record.Topic, record.Partition, record.Offset)
}

func (d *decoder) decode(records []*kgo.Record) (chunk connector.Chunk, err error) {
	if len(records) == 0 {
		return chunk, nil
	}
	values := make([][]byte, len(records))
	for i, record := range records {
		values[i] = record.Value
	}
	if d.decodesToJSON {
		if chunk.Rejected = d.toJSON(records, values); chunk.Rejected != nil && !d.scan.SkipErrors {
			return connector.Chunk{}, chunk.Rejected[0].Cause
		}
	}
	decoded, err := d.rows(records, values)
	if chunk.Rejected = append(chunk.Rejected, decoded.Rejected...); err == nil && decoded.Rows.Rows > 0 {
		chunk.Batches = []*vector.Batch{decoded.Rows}
	}
	return chunk, err
}

// toJSON replaces each Avro value with its JSON, or with nil if it is bad.
func (d *decoder) toJSON(records []*kgo.Record, values [][]byte) (rejected []connector.Rejection) {
	text := make([]byte, 0, 128*len(values))
	for i, value := range values {
		if len(value) == 0 {
			continue
		}
		if longer, err := d.schemas.appendJSON(text, value); err != nil {
			values[i], rejected = nil, append(rejected, message.Rejection(value, err, placeOf(records[i])))
		} else {
			values[i], text = longer[len(text):], longer
		}
	}
	return rejected
}

// rows decodes a value for each record, and adds the metadata.
func (d *decoder) rows(records []*kgo.Record, values [][]byte) (message.Decoded, error) {
	decoded, err := d.values(values, func(i int) string { return placeOf(records[i]) })
	if err != nil {
		return message.Decoded{}, err
	}
	if len(decoded.Messages) < len(records) {
		records = vector.Gather(records, decoded.Messages)
	}
	var keys *vector.Vector
	hasBadKeys := false
	if d.key >= 0 {
		raw := make([][]byte, len(records))
		for i, record := range records {
			raw[i] = record.Key
		}
		keys = message.Values(d.columns[d.key].Type, d.zone, raw, func(i int, cause error) {
			decoded.Rejected = append(decoded.Rejected, message.Rejection(raw[i], cause, placeOf(records[i])+", column _key"))
			decoded.Messages[i], hasBadKeys = vector.NoRow, true
		})
	}
	if hasBadKeys && !d.scan.SkipErrors {
		return message.Decoded{}, decoded.Rejected[0].Cause
	}
	rows, payload := &vector.Batch{Rows: len(records)}, decoded.Rows.Columns
	for _, i := range d.scan.Columns {
		switch {
		case i == d.key:
			rows.Columns = append(rows.Columns, keys)
		case isMetadata(d.columns[i]):
			rows.Columns = append(rows.Columns, metadata(d.columns[i], records))
		default:
			rows.Columns, payload = append(rows.Columns, payload[0]), payload[1:]
		}
	}
	if decoded.Rows = rows; hasBadKeys {
		good := slices.DeleteFunc(vector.Sequence(0, rows.Rows), func(row uint32) bool { return decoded.Messages[row] == vector.NoRow })
		decoded.Rows, decoded.Messages = rows.Filter(good), vector.Gather(decoded.Messages, good)
	}
	return decoded, nil
}

// metadata returns a column of the records of one partition.
func metadata(column vector.Field, records []*kgo.Record) *vector.Vector {
	t, n := column.Type, len(records)
	switch {
	case n == 0:
		return vector.Nulls(t, 0)
	case column.Name == "_topic":
		return vector.OfStrings(t, records[0].Topic).AsConstant().Flatten(n)
	case column.Name == "_partition" && t.Kind == vector.Int4:
		return vector.Scalar(t, records[0].Partition).Flatten(n)
	case column.Name == "_partition":
		return vector.Scalar(t, int64(records[0].Partition)).Flatten(n)
	case column.Name == "_headers":
		return headers(t, records)
	}
	values := make([]int64, n)
	if column.Name == "_offset" {
		for i, record := range records {
			values[i] = record.Offset
		}
		return vector.Of(t, values, nil)
	}
	const lastMilli = 1 << 52 // Far in the future, and short of what a timestamp holds.
	valid := vector.AllValid(n)
	for i, record := range records {
		if millis := record.Timestamp.UnixMilli(); millis >= 0 && millis < lastMilli {
			values[i] = millis * 1000
		} else {
			valid.SetNull(i) // The protocol has -1 for a record without a time.
		}
	}
	return vector.Of(t, values, valid)
}

// headers returns objects in which the last header of a name counts. Bytes that are not text are spelled as a bytea's.
func headers(t vector.Type, records []*kgo.Record) *vector.Vector {
	var object, normal []byte
	add := func(value []byte) {
		if utf8.Valid(value) && !slices.Contains(value, 0) {
			object = jsonb.AppendString(object, value)
		} else {
			object = avro.AppendBytes(object, value)
		}
	}
	out := vector.NewBuilder(t)
	for _, record := range records {
		object = append(object[:0], '{')
		for i, header := range record.Headers {
			if i > 0 {
				object = append(object, ',')
			}
			add([]byte(header.Key))
			if object = append(object, ':'); header.Value == nil {
				object = append(object, "null"...)
			} else {
				add(header.Value)
			}
		}
		normal, _ = jsonb.Normalize(normal[:0], append(object, '}')) // It was built valid.
		out.AppendBytes(normal)
	}
	return out.Borrow()
}
