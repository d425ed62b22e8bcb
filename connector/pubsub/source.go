package pubsub

import (
	"context"
	"slices"

	api "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/format/message"
	"github.com/flowsql/flowsql/vector"
)

// The columns that are not read from a message's data.
const idColumn, publishTimeColumn, orderingKeyColumn, attributesColumn = "_id", "_publish_time", "_ordering_key", "_attributes"

var metadataKinds = map[string][]vector.Kind{
	idColumn: {vector.Text}, publishTimeColumn: {vector.TimestampTZ, vector.Timestamp}, orderingKeyColumn: {vector.Text}, attributesColumn: {vector.JSONB},
}

// source is a subscription. Its key is the message's id, so the engine drops what is delivered again.
type source struct {
	resource
	columns     []vector.Field
	payload     []vector.Field // Those that are read from the data.
	reader      *message.Reader
	idAttribute string
	// timeAttribute, unless it is "", fills timeColumn.
	timeAttribute, timeColumn string
}

func newSource(ctx context.Context, d connector.Definition) (connector.Source, error) {
	o := d.Options
	s := &source{resource: newResource(d, "subscription"), idAttribute: o.String("id_attribute", ""), timeAttribute: o.String("event_time_attribute", "")}
	if !d.IsStream {
		return nil, connector.Errorf(connector.NotSupported, "a table over a Pub/Sub subscription is not supported").WithHint("Use CREATE STREAM.")
	}
	format := o.Choice("format", message.Formats()...)
	if err := o.Err(); err == nil {
		o.Fail(s.setColumns(d, format))
	}
	s.reader = message.NewReader(format, o, s.payload)
	if err := o.Finish(); err != nil || !d.IsNew {
		return s, err
	}
	client, err := s.connect()
	if err != nil {
		return nil, err
	}
	return s, s.checkExists(ctx, client, func(ctx context.Context) error {
		_, err := client.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: s.name})
		return err
	})
}

func (s *source) setColumns(d connector.Definition, format string) (err error) {
	if s.columns = d.Columns; s.columns == nil {
		if s.columns, err = message.DefaultColumns(format); err != nil {
			return err
		}
	}
	if d.Key != nil && !slices.Equal(d.Key, s.Key()) {
		return connector.Errorf(connector.NotSupported, "a key other than _id is not supported for Pub/Sub").WithHint("To drop repeats by an attribute, use the option id_attribute.")
	}
	if codec.IndexOf(s.columns, idColumn) < 0 {
		s.columns = append(slices.Clip(s.columns), vector.Field{Name: idColumn, Type: vector.Text.Type()})
	}
	for _, field := range s.columns {
		switch kinds := metadataKinds[field.Name]; {
		case kinds != nil:
			if !slices.Contains(kinds, field.Type.Kind) || field.Type.Size != 0 {
				return connector.Errorf(connector.BadOption, "the column %s must have the type %s", field.Name, kinds[0])
			}
		case s.timeAttribute != "" && field.Name == d.EventTime && field.Type.Kind.IsTimestamp():
			s.timeColumn = field.Name
		default:
			s.payload = append(s.payload, field)
		}
	}
	if s.timeAttribute != "" && s.timeColumn == "" {
		return connector.Errorf(connector.BadOption, "event_time_attribute needs a column to fill").WithHint("Declare a timestamp, and a WATERMARK FOR it.")
	}
	return nil
}

func (s *source) connect() (*api.SubscriptionAdminClient, error) {
	client, err := connect(s.resource, api.NewSubscriptionAdminClient)
	if err == nil {
		client.CallOptions = &api.SubscriptionAdminCallOptions{} // The engine retries, and shows that it does.
	}
	return client, err
}

func (s *source) Columns() []vector.Field { return s.columns }
func (*source) Key() []string             { return []string{idColumn} }
func (*source) EstimateRows() int64       { return 0 }

// Release leaves the subscription, which is the user's.
func (*source) Release(context.Context) error { return nil }

func (*source) Open(connector.Scan) ([]connector.Split, error) {
	return nil, connector.Errorf(connector.NotSupported, "a Pub/Sub subscription can be read only once, into its stream")
}
