package kafka

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/wait"
)

const (
	// readAhead is the memory that the partitions of a read share evenly. One that has its share is left out of fetches.
	readAhead     = 128 << 20
	greatestShare = 8 << 20
	// longWait is how long a broker holds a fetch for which it has nothing.
	// It is shortWait if a partition was left out, which may be wanted at any moment.
	longWait, shortWait = 500 * time.Millisecond, 20 * time.Millisecond
)

var decompressor = kgo.DefaultDecompressor()

// fetchFrom reads the partitions that a broker leads, until the read is closed.
func (r *reader) fetchFrom(broker int32, nudge <-chan struct{}) {
	var backoff connector.Backoff
	for round, failures := int64(1), 0; r.ctx.Err() == nil; round++ {
		request, asked := r.plan(broker)
		if len(asked) == 0 {
			r.report(broker, nil)
			select {
			case <-nudge:
			case <-r.ctx.Done():
			}
			continue
		}
		hasMoved, err := r.fetch(broker, request, asked, round)
		r.mutex.Lock()
		for _, p := range asked {
			if p.isFetching = false; p.leader.id != broker {
				wait.Wake(r.fetchers[p.leader.id])
			}
		}
		r.mutex.Unlock()
		if failures++; err == nil {
			failures = 0
			backoff.Reset()
		}
		if failures != 1 || !kerr.IsRetriable(err) { // A leader that moves once is no trouble.
			r.report(broker, err)
		}
		if err != nil {
			if wait.Wake(r.isStale); !hasMoved {
				backoff.Wait(r.ctx)
			}
		}
	}
}

// plan returns the request for the broker's partitions that have room, and those.
func (r *reader) plan(broker int32) (request *kmsg.FetchRequest, asked []*partition) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	share, hold := min(readAhead/max(len(r.partitions), 1), greatestShare), longWait
	for _, p := range r.partitions {
		switch {
		case p.leader.id != broker || p.isFetched():
		case p.queued >= share || p.isFetching:
			hold = shortWait
		default:
			asked, p.isFetching = append(asked, p), true
		}
	}
	// A broker fills its response in this order, and sends a batch that is over the limit only for the first that has any.
	slices.SortStableFunc(asked, func(a, b *partition) int { return cmp.Compare(a.servedAt, b.servedAt) })
	request = kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.IsolationLevel = -1, r.isolation()
	request.MinBytes, request.MaxBytes, request.MaxWaitMillis = 1, readAhead/8, int32(hold.Milliseconds())
	for i, p := range asked {
		if i == 0 || p.topic != asked[i-1].topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: p.topic, TopicID: p.topicID})
		}
		topic, part := &request.Topics[len(request.Topics)-1], kmsg.NewFetchRequestTopicPartition()
		part.Partition, part.FetchOffset, part.CurrentLeaderEpoch = p.number, p.next, p.leader.epoch
		part.PartitionMaxBytes = int32(share / 8) // Records grow as they are unpacked.
		topic.Partitions = append(topic.Partitions, part)
	}
	return request, asked
}

// fetch queues what a request brings, and reports whether any partition has moved on.
func (r *reader) fetch(broker int32, request *kmsg.FetchRequest, asked []*partition, round int64) (hasMoved bool, err error) {
	response, err := request.RequestWith(r.ctx, r.client.Broker(int(broker)))
	if err != nil {
		return false, err
	}
	err = kerr.ErrorForCode(response.ErrorCode)
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			i := slices.IndexFunc(asked, func(p *partition) bool {
				return p.number == answer.Partition && (p.topic == topic.Topic || topic.Topic == "" && p.topicID == topic.TopicID)
			})
			if i < 0 || answer.ErrorCode == 0 && len(answer.RecordBatches) == 0 {
				continue
			}
			if len(asked) > 1 { // Or a partition that stays unread would keep the whole response alive.
				answer.RecordBatches = bytes.Clone(answer.RecordBatches)
			}
			moved, cause := r.accept(asked[i], &answer, round)
			if connector.IsPermanent(cause) {
				return hasMoved, cause
			}
			hasMoved, err = hasMoved || moved, cmp.Or(err, cause)
		}
	}
	if err == nil && !hasMoved && r.isBounded() && response.ThrottleMillis == 0 {
		err = connector.Errorf(connector.NotReady, "Kafka sends nothing of %s between the offsets %d and %d", asked[0].name, asked[0].next, asked[0].end)
	}
	return hasMoved, err
}

func (r *reader) accept(p *partition, answer *kmsg.FetchResponseTopicPartition, round int64) (hasMoved bool, err error) {
	if answer.ErrorCode == kerr.OffsetOutOfRange.Code {
		return false, r.explainMissing(p)
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: p.next, Topic: p.topic, Partition: p.number, IsolationLevel: kgo.ReadCommitted()}
	if r.readsAborted {
		options.IsolationLevel = kgo.ReadUncommitted()
	}
	fetched, next := kgo.ProcessFetchPartition(options, answer, decompressor, nil)
	if answer.ErrorCode == 0 && fetched.Err != nil {
		return false, connector.Errorf(connector.BadData, "the records of %s after offset %d are damaged: %v", p.name, p.next, fetched.Err)
	}
	if fetched.Err != nil || next <= p.next {
		return false, fetched.Err
	}
	records := fetched.Records
	if r.isBounded() && next > p.end {
		inside, _ := slices.BinarySearchFunc(records, p.end, func(record *kgo.Record, end int64) int { return cmp.Compare(record.Offset, end) })
		records, next = records[:inside], p.end
	}
	if err := r.decoder.schemas.load(r.ctx, records); err != nil {
		return false, err
	}
	r.update(func() {
		p.servedAt = round
		p.enqueue(records, next)
	})
	return true, nil
}

// explainMissing returns the error for a partition whose next offset is out of its range.
func (r *reader) explainMissing(p *partition) error {
	starts, err := r.listOffsets([]*partition{p}, func(*partition) int64 { return earliest })
	if err != nil {
		return err
	}
	if start := starts[p.name]; start > p.next {
		return connector.Permanent{Cause: connector.Errorf(connector.NotReady, "Kafka has removed the offsets %d to %d of %s, which had not been read", p.next, start-1, p.name).
			WithHint("Give the topic a longer retention. " + startAnew)}
	}
	return connector.Permanent{Cause: connector.Errorf(connector.NotReady, "Kafka has lost records: %s no longer reaches offset %d", p.name, p.next).WithHint(startAnew)}
}
