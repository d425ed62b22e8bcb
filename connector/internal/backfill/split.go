package backfill

import (
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
)

// divider keeps the rows that belong to one side. Those without an event time belong to both, as nothing tells whether they overlap.
type divider struct {
	until  int64
	isPast bool
	column int // Of the event time, in the batches that are read.
	width  int // The columns that the query wants come first.
}

func (d divider) keep(batch *vector.Batch) *vector.Batch {
	times, rows := batch.Columns[d.column], make([]uint32, 0, batch.Rows)
	for row, t := range vector.Values[int64](times) {
		if t < d.until == d.isPast || times.IsNull(row) {
			rows = append(rows, uint32(row))
		}
	}
	return (&vector.Batch{Columns: batch.Columns[:d.width], Rows: batch.Rows}).Filter(rows)
}

type split struct {
	connector.Split
	divider
	onClose func()
}

func (s *split) Name() string {
	if s.isPast {
		return prefix + s.Split.Name()
	}
	return s.Split.Name()
}

func (s *split) IsBehind() bool { return connector.IsBehind(s.Split) }

func (s *split) Next() (connector.Morsel, error) {
	whole, err := s.Split.Next()
	if whole == nil {
		return nil, err
	}
	return morsel{whole, s.divider}, err
}

func (s *split) Close() error {
	if s.onClose != nil {
		defer s.onClose()
	}
	return s.Split.Close()
}

type morsel struct {
	whole connector.Morsel
	divider
}

func (m morsel) Decode() (connector.Chunk, error) {
	chunk, err := m.whole.Decode()
	kept := make([]*vector.Batch, len(chunk.Batches))
	for i, batch := range chunk.Batches {
		kept[i] = m.keep(batch)
	}
	chunk.Batches = kept
	return chunk, err
}
