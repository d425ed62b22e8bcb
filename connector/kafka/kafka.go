// Package kafka is the connector for Apache Kafka. docs/kafka.md has its options and guarantees.
//
// A source fetches by partition and offset, with no consumer group: a query's checkpoints hold its offsets.
// A sink writes in transactions, each of which also stores how many rows the topic then has from it.
//
// Sources are immutable, and each read or writer has a client of its own.
package kafka

import (
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
)

// Connector reads and writes topics.
var Connector = connector.Connector{Source: newSource, Sink: newSink}

// patience is how long brokers or a registry may take over a small request.
const patience = 10 * time.Second

// list returns the distinct items between the commas of an option.
func list(value string) (items []string) {
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

func requiredList(o *connector.Options, name, example string) []string {
	items := list(o.Required(name, example))
	if len(items) == 0 && o.Has(name) {
		o.Fail(connector.Errorf(connector.BadOption, "the option %q is empty", name).WithHint("Give %s = '%s', say.", name, example))
	}
	return items
}
