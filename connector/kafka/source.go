package kafka

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/format/message"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

// The times in a request for offsets that stand for a partition's ends.
const (
	latest   = -1
	earliest = -2
)

// source is some topics as a table.
type source struct {
	*cluster
	topics        []string
	start         int64 // earliest, latest, or milliseconds since 1970.
	readsAborted  bool
	columns       []vector.Field
	payload       *message.Reader // Of the columns that are not metadata.
	registry      *registry       // Nil but for Avro.
	decodesToJSON bool            // Values are Avro records, and not envelopes.
}

// follower is a source that a continuous query follows.
type follower struct{ *source }

func newSource(ctx context.Context, d connector.Definition) (connector.Source, error) {
	o := d.Options
	s := &source{cluster: clusterFrom(d), topics: requiredList(o, "topic", "events"), start: startFrom(o), columns: d.Columns}
	s.readsAborted = o.Choice("isolation", "read_committed", "read_uncommitted") == "read_uncommitted"
	format := o.Choice("format", append(message.Formats(), "avro", "debezium-json", "debezium-avro")...)
	if strings.HasSuffix(format, "avro") {
		s.registry, s.decodesToJSON = registryFrom(o, s.cluster), format == "avro"
	}
	var made connector.Source = s
	if strings.HasPrefix(format, "debezium") {
		made = newMirror(s, d)
	} else if d.IsStream {
		made = follower{s}
	}
	if s.columns == nil && format != "avro" {
		var err error
		if s.columns, err = message.DefaultColumns(format); o.Err() == nil {
			o.Fail(err)
		}
	}
	o.Fail(checkMetadata(s.columns))
	if s.columns == nil && format == "avro" && o.Err() == nil {
		var err error
		if s.columns, err = s.registry.latestColumns(ctx, s.topics[0]+"-value"); err != nil {
			return nil, err
		}
	}
	if !slices.Contains(message.Formats(), format) {
		format = "json"
	}
	s.payload = message.NewReader(format, o, slices.DeleteFunc(slices.Clone(s.columns), isMetadata))
	if err := o.Finish(); err != nil || !d.IsNew {
		return made, err
	}
	if s.registry != nil {
		if err := s.registry.check(ctx); err != nil {
			return nil, err
		}
	}
	return made, s.check(ctx, s.topics)
}

func startFrom(o *connector.Options) int64 {
	switch value := strings.ToLower(o.String("start", "earliest")); value {
	case "earliest":
		return earliest
	case "latest":
		return latest
	default:
		micros, err := datetime.ParseTimestampTZ([]byte(value), time.UTC)
		if err != nil || !strings.ContainsAny(value, "0123456789") {
			o.Fail(connector.Errorf(connector.BadOption, "start %q not recognized", value).
				WithHint("Use 'earliest', 'latest' or a time such as '2024-01-31 12:00:00+00'."))
		}
		return (max(micros, 0) + 999) / 1000
	}
}

func (s *source) Columns() []vector.Field { return s.columns }

// EstimateRows takes a topic to be large, since planning must not wait for the brokers.
func (s *source) EstimateRows() int64 { return 1 << 20 }

func (s *source) Open(scan connector.Scan) ([]connector.Split, error) {
	r := s.newReader(scan, nil)
	if err := r.surveyFirst(); err != nil {
		r.Close()
		return nil, err
	}
	r.tasks.Go(r.supervise)
	return r.Splits()
}

func (s follower) Follow(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	r := s.newReader(scan, watcher)
	r.tasks.Go(r.supervise)
	return r, nil
}
