package postgres

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/flowsql/flowsql/connector"
)

// changesPerCommit is where transactions that are waiting stop being gathered into one commit.
const changesPerCommit = 50_000

// streaming applies pgoutput's messages, which give whole transactions in the order of their commits.
type streaming struct {
	*run
	from    *receiver
	changes *changes
	// layouts has, for each table that holds the mirror's rows, the place of each column in its tuples.
	layouts       map[uint32][]int
	before, after []cell

	reached       pglogrepl.LSN // Every transaction that ends by here has been applied.
	inTransaction bool
	uncommitted   int
}

// stream returns only with an error.
func (r *run) stream(ctx context.Context) error {
	from, err := r.receive(ctx, r.at.LSN)
	if err != nil {
		return err
	}
	defer from.stop()
	s := &streaming{run: r, from: from, changes: newChanges(r.mirror, r.to), layouts: map[uint32][]int{}, reached: r.at.LSN}
	ticker := time.NewTicker(r.checkInterval)
	defer ticker.Stop()
	isDue := false // Progress past other tables' changes is stored only now and then.
	for err = s.commitReached(); err == nil; {
		select {
		case block, isOpen := <-from.blocks:
			if !isOpen {
				return from.err
			}
			for i := 0; i < len(block) && err == nil; i++ {
				err = s.handle(ctx, block[i])
			}
		case <-ticker.C:
			err, isDue = r.checkTable(ctx), true
		case <-ctx.Done():
			return ctx.Err()
		}
		if err == nil && !s.inTransaction && (isDue && s.reached > r.at.LSN || s.uncommitted > 0 && len(from.blocks) == 0) {
			err, isDue = s.commitReached(), false
		}
	}
	return err
}

func (s *streaming) commitReached() error {
	if err := s.changes.flush(); err != nil {
		return err
	}
	if err := s.commit(position{LSN: s.reached, Shape: s.at.Shape, Types: s.at.Types}); err != nil {
		return err
	}
	s.uncommitted = 0
	s.from.confirm(s.reached)
	return nil
}

func (s *streaming) handle(ctx context.Context, message []byte) error {
	switch message[0] {
	case pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(message[1:])
		if err == nil && !s.inTransaction {
			s.reached = max(s.reached, keepalive.ServerWALEnd)
		}
		return err
	case pglogrepl.XLogDataByteID:
		record, err := pglogrepl.ParseXLogData(message[1:])
		if err != nil {
			return err
		}
		return s.apply(ctx, record.WALData)
	}
	return nil
}

func (s *streaming) apply(ctx context.Context, data []byte) error {
	switch kind := pglogrepl.MessageType(data[0]); kind {
	case pglogrepl.MessageTypeInsert, pglogrepl.MessageTypeUpdate, pglogrepl.MessageTypeDelete:
		return s.applyRow(data[1:])
	case pglogrepl.MessageTypeBegin:
		s.inTransaction = true
		return nil
	}
	message, err := pglogrepl.Parse(data)
	switch message := message.(type) {
	case *pglogrepl.RelationMessage:
		return s.learn(ctx, message)
	case *pglogrepl.TruncateMessage:
		return s.truncate(message.RelationIDs)
	case *pglogrepl.CommitMessage:
		if s.inTransaction, s.reached = false, max(s.reached, message.TransactionEndLSN); s.uncommitted >= changesPerCommit {
			return s.commitReached()
		}
	}
	return err
}

// learn takes the layout of a table, which precedes its first change and the first after it is altered.
func (s *streaming) learn(ctx context.Context, relation *pglogrepl.RelationMessage) error {
	if !s.table.hasLeaf(relation.RelationID) {
		return s.checkTable(ctx) // It may be a new partition.
	}
	layout := make([]int, len(s.columns))
	for i, field := range s.columns {
		layout[i] = slices.IndexFunc(relation.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == field.Name })
		if layout[i] < 0 {
			return s.changed(i, "has been dropped or renamed, or is not published")
		}
		switch sent := relation.Columns[layout[i]]; {
		case columnType{sent.DataType, sent.TypeModifier} != s.at.Types[i]:
			return s.changed(i, "has changed its type")
		case sent.Flags&1 == 0 && slices.Contains(s.key, field.Name): // For a time, the replica identity lacked it.
			if err := s.checkTable(ctx); err != nil {
				return err
			}
			return errStale
		}
	}
	s.layouts[relation.RelationID] = layout
	return nil
}

func (s *streaming) truncate(tables []uint32) error {
	switch own := slices.DeleteFunc(tables, func(oid uint32) bool { return !s.table.hasLeaf(oid) }); len(own) {
	case 0:
		return nil
	case len(s.table.Leaves):
		s.uncommitted++
		s.changes.reset()
		return s.to.Clear()
	}
	return errStale // The copy does not know which of its rows were in those partitions.
}

// applyRow reads an insert, update or delete in place, where pglogrepl would allocate for every value.
// Each is a table's OID, and then the old tuple or key, the new tuple, or both.
func (s *streaming) applyRow(data []byte) (err error) {
	layout, isOwn := s.layouts[binary.BigEndian.Uint32(data)]
	if !isOwn {
		return nil
	}
	s.before, s.after = s.before[:0], s.after[:0]
	for data = data[4:]; len(data) > 0 && err == nil; {
		if data[0] == pglogrepl.UpdateMessageTupleTypeNew {
			s.after, data, err = cutTuple(s.after, data[1:])
		} else {
			s.before, data, err = cutTuple(s.before, data[1:])
		}
	}
	if err != nil {
		return err
	}
	s.uncommitted++
	return s.changes.record(layout, s.before, s.after)
}

// cell is a value of a tuple.
type cell struct {
	kind byte // One of pglogrepl's TupleDataTypes.
	text []byte
}

var errCutShort = connector.Errorf(protocolViolation, "PostgreSQL sent a row that is cut short")

func cutTuple(cells []cell, data []byte) (_ []cell, rest []byte, err error) {
	if len(data) < 2 {
		return nil, nil, errCutShort
	}
	rest = data[2:]
	for range binary.BigEndian.Uint16(data) {
		if len(rest) == 0 {
			return nil, nil, errCutShort
		}
		c := cell{kind: rest[0]}
		if rest = rest[1:]; c.kind == pglogrepl.TupleDataTypeText {
			if len(rest) < 4 || uint32(len(rest)-4) < binary.BigEndian.Uint32(rest) {
				return nil, nil, errCutShort
			}
			end := 4 + binary.BigEndian.Uint32(rest)
			c.text, rest = rest[4:end], rest[end:]
		}
		cells = append(cells, c)
	}
	return cells, rest, nil
}
