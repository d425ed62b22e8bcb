package kafka

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/wait"
)

const (
	morselRecords = 4000
	morselBytes   = 1 << 20
	// recordOverhead is about the memory that the client's form of a record takes, beside its key and value.
	recordOverhead = 256
)

type leader struct{ id, epoch int32 }

// partition is a split. The reader's lock guards the fields after the gap.
type partition struct {
	reader  *reader
	name    string
	topic   string
	topicID [16]byte // Zero if the brokers are too old to have one.
	number  int32
	// original is how many partitions the topic had when the query first started. Later ones are read from their start.
	original int32
	end      int64 // Where it ended when this read found it.

	leader     leader
	next       int64 // The offset to fetch, or at first -1.
	queue      []*morsel
	queued     int // Bytes.
	servedAt   int64
	isFetching bool // Its former leader may yet answer.
	isClosed   bool
}

func partitionName(topic string, number int32) string { return fmt.Sprint(topic, "/", number) }

func (r *reader) newPartition(topic kmsg.MetadataResponseTopic, number int32) *partition {
	return &partition{
		reader: r, name: partitionName(*topic.Topic, number), topic: *topic.Topic, topicID: topic.TopicID, number: number,
		original: int32(len(topic.Partitions)), next: -1,
	}
}

// bookmark is what a checkpoint holds of a partition. It is a stored format, in big-endian order.
type bookmark struct {
	Next     int64
	TopicID  [16]byte
	Original int32
}

func (p *partition) bookmarkAt(next int64) []byte {
	encoded, _ := binary.Append(nil, binary.BigEndian, bookmark{next, p.topicID, p.original}) // It has a fixed size.
	return encoded
}

// restore applies the offsets of a checkpoint to all the partitions that there are.
func restore(partitions []*partition, offsets map[string][]byte) error {
	byName, original, listed := map[string]*partition{}, map[string]int32{}, map[string]int32{}
	for _, p := range partitions {
		byName[p.name] = p
	}
	for name, offset := range offsets {
		p := byName[name]
		if p == nil { // Also the view of a broker that is catching up, so it is worth asking again.
			return connector.Errorf(connector.NotFound, "Kafka no longer has the partition %s", name)
		}
		if listed[p.topic]++; offset == nil {
			continue
		}
		var mark bookmark
		if _, err := binary.Decode(offset, binary.BigEndian, &mark); err != nil {
			return connector.Permanent{Cause: connector.Errorf(connector.BadData, "the stored offset of %s is damaged", name)}
		}
		if err := p.checkTopic(mark.TopicID); err != nil {
			return err
		}
		p.next, original[p.topic] = mark.Next, mark.Original
	}
	for _, p := range partitions {
		if original[p.topic] > 0 {
			p.original = original[p.topic]
		} else if listed[p.topic] > 0 {
			p.original = listed[p.topic]
		}
	}
	return nil
}

const startAnew = "Create the query anew, to go on with what the topic has now."

func (p *partition) checkTopic(id [16]byte) error {
	if id == p.topicID || id == [16]byte{} || p.topicID == [16]byte{} {
		return nil
	}
	return connector.Permanent{Cause: connector.Errorf(connector.NotReady, "topic %q was deleted and made again since it was first read", p.topic).WithHint(startAnew)}
}

// morsel is some records of a partition, without those of aborted transactions and the markers.
type morsel struct {
	partition *partition
	records   []*kgo.Record
	next      int64 // The offset after them.
	size      int
}

func (m *morsel) Decode() (connector.Chunk, error) {
	chunk, err := m.partition.reader.decoder.decode(m.records)
	chunk.Offset, m.records = m.partition.bookmarkAt(m.next), nil
	return chunk, err
}

// enqueue adds the records that lie before an offset.
func (p *partition) enqueue(records []*kgo.Record, next int64) {
	for isFirst := true; isFirst || len(records) > 0; isFirst = false {
		n, size := 0, 0
		for ; n < min(len(records), morselRecords) && size < morselBytes; n++ {
			size += len(records[n].Key) + len(records[n].Value)
		}
		m := &morsel{partition: p, records: records[:n], next: next, size: size + (n+1)*recordOverhead}
		if records = records[n:]; len(records) > 0 {
			m.next = records[0].Offset
		}
		p.queue, p.queued = append(p.queue, m), p.queued+m.size
	}
	p.next = next
}

func (p *partition) Name() string { return p.name }

func (p *partition) isFetched() bool { return p.isClosed || p.reader.isBounded() && p.next >= p.end }

// take returns the next morsel, or else a channel that is closed when there may be one.
func (p *partition) take() (*morsel, <-chan struct{}, error) {
	r := p.reader
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case len(p.queue) > 0:
		m := p.queue[0]
		p.queue[0], p.queue, p.queued = nil, p.queue[1:], p.queued-m.size
		wait.Wake(r.fetchers[p.leader.id])
		return m, nil, nil
	case p.isFetched():
		return nil, nil, io.EOF
	}
	return nil, r.changed, r.failure
}

func (p *partition) Next() (connector.Morsel, error) {
	for {
		m, changed, err := p.take()
		if m != nil {
			return m, nil
		}
		if err != nil || !p.reader.isBounded() {
			return nil, err
		}
		var cancelled <-chan struct{}
		if p.reader.scan.Cancelled != nil {
			cancelled = p.reader.scan.Cancelled()
		}
		select {
		case <-changed:
		case <-cancelled:
			return nil, context.Canceled
		}
	}
}

// Close also closes a read that ends, with its last split.
func (p *partition) Close() error {
	r := p.reader
	r.mutex.Lock()
	if !p.isClosed {
		r.closed++
	}
	isLast := !p.isClosed && r.closed == len(r.partitions)
	p.isClosed, p.queue = true, nil
	r.mutex.Unlock()
	if isLast && r.isBounded() {
		r.Close()
	}
	return nil
}
