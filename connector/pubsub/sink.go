package pubsub

import (
	"context"
	"slices"
	"strconv"
	"time"

	api "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/changelog"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/format/message"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// idAttribute has the sink's ID and the row's position, and so is the same whenever a row is published again.
const idAttribute = "flowsql_id"

// The service's limits. A request's name of the topic counts too, hence the margin.
const maxRequestMessages, maxRequestBytes, maxOrderingKeyBytes = 1000, 10_000_000 - 1000, 1024

const (
	// A commit takes about this much at most, which is also what a failure can make the sink repeat.
	messagesPerCommit, bytesPerCommit = 20_000, 32 << 20
	requestsAtOnce                    = 64
)

// sink publishes in Prepare, as there is no transaction to commit. So the position that the engine records is one that the service has reached.
type sink struct {
	resource
	output      connector.Output
	encoder     *message.Encoder // The engine has one writer at a time.
	orderingKey int              // A column of the output, or -1.
}

func newSink(ctx context.Context, d connector.Definition, output connector.Output) (_ connector.Sink, err error) {
	o, columns := d.Options, output.Columns
	s := &sink{resource: newResource(d, "topic"), output: output, orderingKey: -1}
	if o.Has("ordering_key") {
		name := o.String("ordering_key", "")
		if s.orderingKey = codec.IndexOf(columns, name); s.orderingKey < 0 {
			o.Fail(connector.Errorf(connector.BadOption, "the ordering_key %q is not a column of the query", name))
		}
	}
	format := o.Choice("format", message.Formats()...)
	if s.output.ShowsOp = message.ShowsOp(format, output); s.output.ShowsOp {
		if columns, err = message.WithOpColumn(format, columns); err != nil {
			return nil, err
		}
	}
	s.encoder = message.NewEncoder(format, o, columns, output.Zone)
	if err := o.Finish(); err != nil || !d.IsNew {
		return s, err
	}
	client, err := s.connect()
	if err != nil {
		return nil, err
	}
	return s, s.checkExists(ctx, client, func(ctx context.Context) error {
		_, err := client.GetTopic(ctx, &pubsubpb.GetTopicRequest{Topic: s.name})
		return err
	})
}

func (s *sink) connect() (*api.TopicAdminClient, error) {
	client, err := connect(s.resource, api.NewTopicAdminClient)
	if err == nil {
		client.CallOptions = &api.TopicAdminCallOptions{} // The engine retries, and shows that it does.
	}
	return client, err
}

func (s *sink) Open(_ context.Context, last connector.Prepared) (connector.Writer, int64, error) {
	client, err := s.connect()
	if err != nil {
		return nil, 0, err
	}
	return &writer{sink: s, client: client, position: last.Position, requests: map[string][]*request{}}, last.Position, nil
}

type writer struct {
	*sink
	client   *api.TopicAdminClient
	position int64 // Of the next row.

	requests        map[string][]*request // By ordering key, since a request may have only one.
	messages, bytes int
}

type request struct {
	messages []*pubsubpb.PubsubMessage
	bytes    int
}

func (*writer) Patience() time.Duration      { return 0 }
func (*writer) Commit(context.Context) error { return nil }
func (w *writer) Close()                     { _ = w.client.Close() }

func (w *writer) Write(_ context.Context, rows *vector.Batch) (isFull bool, err error) {
	keyOf := func(int) string { return "" }
	if w.orderingKey >= 0 {
		column := rows.Columns[w.orderingKey]
		format := pgtext.NewFormatter(column, w.output.Zone)
		keyOf = func(row int) string {
			if column.IsNull(row) {
				return ""
			}
			return string(format(nil, row))
		}
	}
	if w.output.ShowsOp {
		rows = changelog.WithOp(rows)
	}
	for row, data := range w.encoder.Encode(rows) {
		id := w.output.ID + "-" + strconv.FormatInt(w.position, 10)
		if err := w.add(&pubsubpb.PubsubMessage{Data: data, OrderingKey: keyOf(row), Attributes: map[string]string{idAttribute: id}}); err != nil {
			return false, connector.Permanent{Cause: err}
		}
		w.position++
	}
	return w.messages >= messagesPerCommit || w.bytes >= bytesPerCommit, nil
}

func (w *writer) add(m *pubsubpb.PubsubMessage) error {
	const framing = 5 // A field's tag and length.
	size := proto.Size(m) + framing
	if size > maxRequestBytes {
		return connector.Errorf(connector.BadData, "a row takes %d bytes, and a Pub/Sub message may have 10 MB", size)
	}
	if len(m.OrderingKey) > maxOrderingKeyBytes {
		return connector.Errorf(connector.BadData, "an ordering key takes %d bytes, and Pub/Sub allows %d", len(m.OrderingKey), maxOrderingKeyBytes)
	}
	queue := w.requests[m.OrderingKey]
	if last := len(queue) - 1; last < 0 || len(queue[last].messages) == maxRequestMessages || queue[last].bytes+size > maxRequestBytes {
		queue = append(queue, &request{})
		w.requests[m.OrderingKey] = queue
	}
	last := queue[len(queue)-1]
	last.messages, last.bytes = append(last.messages, m), last.bytes+size
	w.messages, w.bytes = w.messages+1, w.bytes+size
	return nil
}

// Prepare returns once the service has taken every message.
func (w *writer) Prepare(ctx context.Context, _ int64) (token []byte, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for key, queue := range w.requests {
		inTurn := len(queue)
		if key == "" {
			inTurn = 1
		}
		for some := range slices.Chunk(queue, inTurn) {
			group.Go(func() error { return w.publish(ctx, some) })
		}
	}
	clear(w.requests)
	w.messages, w.bytes = 0, 0
	return nil, group.Wait()
}

func (w *writer) publish(ctx context.Context, inTurn []*request) error {
	for _, r := range inTurn {
		ctx, cancel := context.WithTimeout(ctx, patience)
		_, err := w.client.Publish(ctx, &pubsubpb.PublishRequest{Topic: w.name, Messages: r.messages})
		if cancel(); status.Code(err) == codes.InvalidArgument { // As when a message does not fit the topic's schema.
			return connector.Permanent{Cause: w.translate(err)}
		} else if err != nil {
			return w.translate(err)
		}
	}
	return nil
}
