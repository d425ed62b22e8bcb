package pgcopy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgbinary"
)

// morsel is whole rows, whose counts and lengths have been checked.
type morsel struct {
	name       string
	request    codec.Request
	data       []byte
	starts     []uint32
	rowsBefore int64
}

func (m *morsel) Decode() (chunk connector.Chunk, err error) {
	for first := 0; first < len(m.starts); first += vector.DefaultBatchSize {
		batch, faults := m.decodeBatch(first, min(len(m.starts)-first, vector.DefaultBatchSize))
		for _, row := range slices.Sorted(maps.Keys(faults)) {
			if !m.request.SkipErrors {
				return connector.Chunk{}, faults[row]
			}
			chunk.Rejected = append(chunk.Rejected, connector.Rejection{Cause: faults[row], Row: m.excerpt(first + row)})
		}
		if len(faults) > 0 {
			batch = batch.Take(slices.DeleteFunc(vector.Sequence(0, batch.Rows), func(row uint32) bool { return faults[int(row)] != nil }))
		}
		if batch.Rows > 0 {
			chunk.Batches = append(chunk.Batches, batch.Select(m.request.Columns))
		}
	}
	return chunk, nil
}

// decodeBatch takes a column at a time. It also returns the first fault of each bad row.
func (m *morsel) decodeBatch(first, rows int) (*vector.Batch, map[int]*sqlerr.Error) {
	next := make([]uint32, rows) // Where each row's next field is.
	for row := range next {
		next[row] = m.starts[first+row] + countBytes
	}
	batch, faults := &vector.Batch{Rows: rows}, map[int]*sqlerr.Error{}
	for _, field := range m.request.Fields {
		out, parse := vector.NewBuilder(field.Type), pgbinary.NewParser(field.Type)
		for row, at := range next {
			length := lengthAt(m.data[at:])
			if next[row] += lengthBytes; length == pgbinary.NullLength {
				out.AppendNull()
				continue
			}
			next[row] += uint32(length)
			if err := parse(m.data[at+lengthBytes:next[row]], out); err != nil {
				if out.Grow(row + 1); faults[row] == nil {
					faults[row] = sqlerr.From(err).In("%s, line %d, column %s", m.name, m.rowsBefore+int64(first+row)+1, field.Name)
				}
			}
		}
		batch.Columns = append(batch.Columns, out.Borrow())
	}
	return batch, faults
}

// excerpt shows the start of a row as a bytea.
func (m *morsel) excerpt(row int) string {
	const limit = 500
	data := m.data[m.starts[row]:]
	if row+1 < len(m.starts) {
		data = m.data[m.starts[row]:m.starts[row+1]]
	}
	if len(data) > limit {
		return fmt.Sprintf(`\x%x...`, data[:limit])
	}
	return fmt.Sprintf(`\x%x`, data)
}
