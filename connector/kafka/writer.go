package kafka

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/changelog"
	"github.com/flowsql/flowsql/vector"
)

const (
	// transactionTimeout is also how long a transaction that a crash left open holds up the topic's readers.
	transactionTimeout = time.Minute
	// longTransaction is the age at which one is ended though more rows wait.
	longTransaction = 10 * time.Second
	// sendBuffer is how many bytes may be on their way before Write waits for them.
	sendBuffer = 8 << 20
)

// writer is one producer's time with a sink.
type writer struct {
	*sink
	client    *kgo.Client
	topicID   [16]byte
	committed int64
	prepared  int64
	// hasCommitted is false while the client may not have recorded the topic's partitions, though it has sent to them.
	// It then takes the transaction for an empty one, aborts it and reports success, so the first commit is checked.
	hasCommitted bool

	begunAt time.Time // Zero if there is no transaction that Close should abort.
	failure atomic.Pointer[error]
	// keys has the encoded keys of an upserting transaction, and isWithdrawn whether the last that each got was a withdrawal.
	keys        *vector.KeyTable
	isWithdrawn []bool
	withdrawn   int
}

func (*writer) Patience() time.Duration { return 0 }

func (w *writer) Write(ctx context.Context, rows *vector.Batch) (isFull bool, err error) {
	if w.begunAt.IsZero() {
		if err := w.client.BeginTransaction(); err != nil {
			return false, w.translate(err)
		}
		w.begunAt = time.Now()
	}
	var keys [][]byte
	if w.key != nil {
		keys = w.key.encode(rows)
	}
	if w.upserts {
		if rows, keys, err = w.holdWithdrawals(rows, keys); err != nil {
			return false, err
		}
	} else if w.showsOp {
		rows = changelog.WithOp(rows)
	}
	w.produce(keys, w.value.encode(rows))
	if w.client.BufferedProduceBytes()+w.client.BufferedProduceRecords()*recordOverhead > sendBuffer {
		err = w.flush(ctx)
	}
	// A cut between a withdrawal and its successor would show a tombstone, so it waits as long as it can.
	age := time.Since(w.begunAt)
	return age > longTransaction && w.withdrawn == 0 || age > transactionTimeout/2, err
}

// holdWithdrawals returns the rows that are added, with their keys, and notes which keys are left without a row.
func (w *writer) holdWithdrawals(rows *vector.Batch, keys [][]byte) (*vector.Batch, [][]byte, error) {
	column := vector.NewBuilder(vector.Bytea.Type())
	for _, key := range keys {
		if key == nil {
			return nil, nil, connector.Permanent{Cause: connector.Errorf(connector.BadData, "the key of a row is NULL, and a message without a key cannot be replaced").
				WithHint("Replace the sink with one that has key_format = 'json', or that leaves such rows out.")}
		}
		column.AppendBytes(key)
	}
	if w.keys == nil {
		w.keys = vector.NewKeyTable([]vector.Type{column.Type()})
	}
	columns := []*vector.Vector{column.Borrow()}
	ids, _ := w.keys.Insert(columns, vector.Hash(columns, rows.Rows))
	w.isWithdrawn = vector.Grow(w.isWithdrawn, w.keys.Limit())
	added := make([]uint32, 0, rows.Rows)
	for row, id := range ids {
		if w.isWithdrawn[id] {
			w.withdrawn--
		}
		if w.isWithdrawn[id] = rows.Weight(row) < 0; w.isWithdrawn[id] {
			w.withdrawn++
		} else {
			added = append(added, uint32(row))
		}
	}
	return rows.Filter(added), vector.Gather(keys, added), nil
}

func (w *writer) produceTombstones() {
	var keys [][]byte
	for id, isWithdrawn := range w.isWithdrawn {
		if isWithdrawn {
			keys = append(keys, w.keys.Keys().Columns[0].Bytes(id))
		}
	}
	w.produce(keys, make([][]byte, len(keys)))
	w.keys, w.isWithdrawn, w.withdrawn = nil, nil, 0
}

// produce hands messages to the client, and never waits. The keys may be nil.
func (w *writer) produce(keys, values [][]byte) {
	records, now := make([]kgo.Record, len(values)), time.Now()
	done := func(_ *kgo.Record, err error) {
		if err != nil {
			w.failure.CompareAndSwap(nil, new(err))
		}
	}
	for i := range records {
		if records[i] = (kgo.Record{Topic: w.topic, Value: values[i], Timestamp: now}); keys != nil {
			records[i].Key = keys[i]
		}
		w.client.Produce(context.Background(), &records[i], done)
	}
}

// flush waits for the brokers to take what was produced, for as long as they go on taking some.
func (w *writer) flush(ctx context.Context) error {
	for {
		before := w.client.BufferedProduceRecords()
		attempt, cancel := context.WithTimeout(ctx, patience)
		err := w.client.Flush(attempt)
		cancel()
		if failure := w.failure.Load(); failure != nil {
			return w.translateProduce(*failure)
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		if w.client.BufferedProduceRecords() == before {
			return w.translate(errors.New("no message was acknowledged in " + patience.String()))
		}
	}
}

func (w *writer) translateProduce(err error) error {
	switch {
	case isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return connector.Permanent{Cause: connector.Errorf(connector.BadData, "a message is too large for topic %q", w.topic).
			WithHint("The limits are the sink's option max_message_bytes and the topic's max.message.bytes.")}
	case errors.Is(err, kerr.InvalidRecord):
		return connector.Permanent{Cause: connector.Errorf(connector.BadData, "topic %q refused a message: %v", w.topic, err).
			WithHint("A compacted topic needs the option key.")}
	}
	return w.translate(err)
}

func (w *writer) Prepare(ctx context.Context, position int64) ([]byte, error) {
	w.produceTombstones()
	if err := w.flush(ctx); err != nil {
		return nil, err
	}
	w.prepared = position
	return token{From: w.committed, At: time.Now().Unix()}.encode(), w.translate(w.storePosition(ctx, position))
}

func (w *writer) Commit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	w.begunAt = time.Time{} // After an error the outcome is unknown, and the next Open finds it out.
	if err := w.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return w.translate(err)
	}
	if !w.hasCommitted {
		if err := w.confirmPosition(ctx, w.prepared); err != nil {
			return w.translate(err)
		}
	}
	w.committed, w.hasCommitted = w.prepared, true
	return nil
}

func (w *writer) Close() {
	if !w.begunAt.IsZero() {
		// This frees the topic's readers early. If it fails, the next writer or the timeout aborts.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if w.client.AbortBufferedRecords(ctx) == nil {
			_ = w.client.EndTransaction(ctx, kgo.TryAbort)
		}
	}
	w.client.Close()
}
