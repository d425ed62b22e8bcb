package kafkatest

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Client is a producer and an admin for a test, of a real broker or a fake one. An error ends the test.
type Client struct {
	*kgo.Client
	Admin *kadm.Client
	t     testing.TB
}

// Connect returns a client that lasts until the test ends. A record goes to the partition that it names.
func Connect(t testing.TB, address string, options ...kgo.Opt) *Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(address), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	must(t, err)
	t.Cleanup(client.Close)
	return &Client{client, kadm.NewClient(client), t}
}

// Create makes topics.
func (c *Client) Create(partitions int32, topics ...string) {
	c.t.Helper()
	created, err := c.Admin.CreateTopics(c.t.Context(), partitions, 1, nil, topics...)
	must(c.t, err)
	must(c.t, created.Error())
}

// Send writes a record for each value.
func (c *Client) Send(topic string, partition int32, values ...string) {
	c.t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}
	}
	c.SendRecords(records...)
}

// SendRecords returns once the broker has them.
func (c *Client) SendRecords(records ...*kgo.Record) {
	c.t.Helper()
	must(c.t, c.ProduceSync(c.t.Context(), records...).FirstErr())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
