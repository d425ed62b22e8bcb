package kafka

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/format/avro"
	"github.com/flowsql/flowsql/connector/internal/format/message"
	"github.com/flowsql/flowsql/vector"
)

// namePrefix starts the name of a sink's transactional id and of its group.
const namePrefix = "flowsql-"

var compressions = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// sink is a topic that takes a query's rows. It serves one writer at a time.
type sink struct {
	*cluster
	topic, name string
	registry    *registry // Nil but for Avro.
	key, value  *part     // The key may be nil.
	showsOp     bool
	upserts     bool
	options     []kgo.Opt
}

// part is how the key or the value of messages is made.
type part struct {
	columns []int
	plain   *message.Encoder
	avro    *avro.Encoder // In place of that.
	subject string
	prefix  []byte // Names the Avro schema.
}

func (p *part) encode(rows *vector.Batch) [][]byte {
	if p.avro != nil {
		return p.avro.Encode(p.prefix, rows.Select(p.columns))
	}
	return p.plain.Encode(rows.Select(p.columns))
}

func newSink(ctx context.Context, d connector.Definition, output connector.Output) (connector.Sink, error) {
	o, columns := d.Options, output.Columns
	s := &sink{cluster: clusterFrom(d), topic: strings.TrimSpace(o.Required("topic", "events")), name: namePrefix + output.ID}
	if strings.Contains(s.topic, ",") {
		o.Fail(connector.Errorf(connector.BadOption, "a sink writes to one topic"))
	}
	formats, key := append(message.Formats(), "avro"), keyFrom(o, columns)
	format, keyFormat := o.Choice("format", formats...), ""
	if s.showsOp, s.upserts = message.ShowsOp(format, output) && key == nil, output.Retracts && key != nil; s.showsOp {
		withOp, err := message.WithOpColumn(format, columns)
		if err != nil {
			return nil, err
		}
		columns = withOp
	}
	newPart := func(role, format string, o *connector.Options, picked []int) *part {
		p, fields := &part{columns: picked, subject: s.topic + "-" + role}, vector.Gather(columns, picked)
		if format != "avro" {
			p.plain = message.NewEncoder(format, o, fields, output.Zone)
			return p
		}
		var err error
		p.avro, err = avro.NewEncoder(strings.ToUpper(role[:1])+role[1:], fields, output.Zone)
		o.Fail(err)
		return p
	}
	if key != nil {
		if keyFormat = o.Choice("key_format", formats...); keyFormat == "" && len(key) == 1 {
			keyFormat = "text"
		}
		none := connector.NewOptions(nil) // The options of a format are the value's.
		s.key = newPart("key", keyFormat, none, key)
		o.Fail(none.Err())
	}
	var values []int
	for i := range columns {
		if isWhole := format == "text" || format == "raw"; !isWhole || len(columns) == 1 || !slices.Contains(key, i) {
			values = append(values, i)
		}
	}
	if s.value = newPart("value", format, o, values); format == "avro" || keyFormat == "avro" {
		s.registry = registryFrom(o, s.cluster)
	}
	s.options = s.producerOptions(o, output)
	if err := o.Finish(); err != nil || !d.IsNew {
		return s, err
	}
	if err := s.check(ctx, []string{s.topic}, s.options...); err != nil {
		return nil, err
	}
	return s, s.registerSchemas(ctx)
}

func keyFrom(o *connector.Options, columns []vector.Field) (key []int) {
	if !o.Has("key") {
		return nil
	}
	names := codec.Names(columns)
	for _, name := range requiredList(o, "key", "id") {
		i := slices.Index(names, name)
		if i < 0 {
			i = slices.Index(names, strings.ToLower(name))
		}
		if i < 0 {
			o.Fail(connector.Errorf(connector.BadOption, "the key's column %q is not one of the query's", name).Suggest(name, names))
			return nil
		}
		key = append(key, i)
	}
	return key
}

func (s *sink) producerOptions(o *connector.Options, output connector.Output) []kgo.Opt {
	const brokersDefault, greatest = 1_000_000, 1 << 30
	options := []kgo.Opt{
		kgo.TransactionalID(s.name), kgo.TransactionTimeout(transactionTimeout), kgo.MaxBufferedRecords(greatest),
		kgo.ProducerBatchCompression(compressions[cmp.Or(o.Choice("compression", "none", "gzip", "snappy", "lz4", "zstd"), "snappy")]),
		kgo.ProducerBatchMaxBytes(int32(min(o.Count("max_message_bytes", brokersDefault), greatest))),
	}
	if output.Retracts && s.key == nil {
		// Only within one partition does a withdrawal follow its row.
		options = append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	return options
}

func (s *sink) registerSchemas(ctx context.Context) (err error) {
	for _, p := range []*part{s.key, s.value} {
		if p != nil && p.avro != nil && err == nil {
			p.prefix, err = s.registry.register(ctx, p.subject, p.avro.Schema)
		}
	}
	return err
}

func (s *sink) Open(ctx context.Context, last connector.Prepared) (connector.Writer, int64, error) {
	if err := s.registerSchemas(ctx); err != nil {
		return nil, 0, err
	}
	client, err := s.newClient(s.options...)
	if err != nil {
		return nil, 0, err
	}
	w := &writer{sink: s, client: client}
	if w.committed, err = w.recover(ctx, last); err != nil {
		w.Close()
		return nil, 0, s.translate(err)
	}
	return w, w.committed, nil
}
