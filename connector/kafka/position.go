package kafka

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/flowsql/flowsql/connector"
)

// A sink's position is the offset that its own consumer group has committed for partition 0 of its topic.
// That is written in the rows' transaction, so it is there exactly if they are. Kafka forgets it after a
// time without commits, a week by default. Then the engine's record of the last commit stands in.

// surelyKept is how long brokers are trusted to keep a committed offset.
const surelyKept = 24 * time.Hour

// token is what the engine stores of a prepared transaction. It is a stored format, in big-endian order.
type token struct {
	From int64 // The position before it.
	At   int64 // Seconds since 1970.
}

func (t token) encode() []byte {
	encoded, _ := binary.Append(nil, binary.BigEndian, t) // It has a fixed size.
	return encoded
}

// recover fences the sink's former writer, which ends any transaction of its, and returns the position.
func (w *writer) recover(ctx context.Context, last connector.Prepared) (position int64, err error) {
	topics, err := describe(ctx, w.client, []string{w.topic})
	if err != nil {
		return 0, err
	}
	w.topicID = topics[0].TopicID
	err = persist(ctx, func(ctx context.Context) error {
		_, _, err := w.client.ProducerID(ctx)
		if err == nil {
			position, err = w.fetchPosition(ctx)
		}
		return err
	})
	if err != nil || position >= 0 {
		return position, err
	}
	return forgottenPosition(last, time.Now())
}

// forgottenPosition returns the position of a sink for which Kafka has none.
func forgottenPosition(last connector.Prepared, now time.Time) (int64, error) {
	if last.IsCommitted || last.Position == 0 {
		return last.Position, nil
	}
	var prepared token
	if _, err := binary.Decode(last.Token, binary.BigEndian, &prepared); err == nil && now.Sub(time.Unix(prepared.At, 0)) < surelyKept {
		return prepared.From, nil // Had it been committed, its offset would still be there.
	}
	return 0, connector.Permanent{Cause: connector.Errorf(connector.NotReady, "Kafka no longer knows whether the sink's last transaction was committed").
		WithHint("It was cut short more than a day ago. CREATE OR REPLACE SINK starts anew.")}
}

// persist repeats a request while its coordinator is being chosen or is ending a transaction.
func persist(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for backoff := (connector.Backoff{}); ; {
		err := request(ctx)
		if !kerr.IsRetriable(err) && !isAny(err, kerr.ConcurrentTransactions) || !backoff.Wait(ctx) {
			return err
		}
	}
}

// fetchPosition returns -1 if the group has no offset.
func (w *writer) fetchPosition(ctx context.Context) (int64, error) {
	request, group := kmsg.NewPtrOffsetFetchRequest(), kmsg.NewOffsetFetchRequestGroup()
	group.Group, group.Topics = w.name, []kmsg.OffsetFetchRequestGroupTopic{{Topic: w.topic, TopicID: w.topicID, Partitions: []int32{0}}}
	request.RequireStable, request.Groups = true, []kmsg.OffsetFetchRequestGroup{group}
	response, err := request.RequestWith(ctx, w.client)
	if err != nil {
		return 0, err
	}
	for _, group := range response.Groups {
		if group.ErrorCode == kerr.GroupIDNotFound.Code {
			break
		} else if group.ErrorCode != 0 {
			return 0, kerr.ErrorForCode(group.ErrorCode)
		}
		for _, topic := range group.Topics {
			if len(topic.Partitions) > 0 {
				return topic.Partitions[0].Offset, kerr.ErrorForCode(topic.Partitions[0].ErrorCode)
			}
		}
	}
	return -1, nil
}

// confirmPosition demands that the transaction which stored a position was committed.
func (w *writer) confirmPosition(ctx context.Context, want int64) error {
	return persist(ctx, func(ctx context.Context) error {
		position, err := w.fetchPosition(ctx)
		if err == nil && position != want {
			return connector.Errorf(connector.NotReady, "Kafka did not commit the sink's transaction")
		}
		return err
	})
}

// storePosition adds the position to the open transaction.
func (w *writer) storePosition(ctx context.Context, position int64) error {
	return persist(ctx, func(ctx context.Context) error {
		id, epoch, err := w.client.ProducerID(ctx)
		if err != nil {
			return err
		}
		add := kmsg.NewPtrAddOffsetsToTxnRequest()
		add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = w.name, id, epoch, w.name
		added, err := add.RequestWith(ctx, w.client)
		if err != nil {
			return err
		} else if added.ErrorCode != 0 {
			return kerr.ErrorForCode(added.ErrorCode)
		}
		commit, offset := kmsg.NewPtrTxnOffsetCommitRequest(), kmsg.NewTxnOffsetCommitRequestTopicPartition()
		commit.TransactionalID, commit.ProducerID, commit.ProducerEpoch, commit.Group = w.name, id, epoch, w.name
		offset.Offset = position
		commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: w.topic, TopicID: w.topicID, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{offset}}}
		committed, err := commit.RequestWith(ctx, w.client)
		if err != nil {
			return err
		}
		if len(committed.Topics) != 1 || len(committed.Topics[0].Partitions) != 1 {
			return kerr.UnknownServerError
		}
		return kerr.ErrorForCode(committed.Topics[0].Partitions[0].ErrorCode)
	})
}
