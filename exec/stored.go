package exec

import (
	"io"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// tables is the rows in memory that a flow starts from.
type tables struct {
	rows map[*plan.Read]storedRows
	work map[expr.ColumnID][]*vector.Batch // The last round's rows of each enclosing Recursive.
}

// storedRows is a scan, or else the result of a lookup.
type storedRows struct {
	scan  storage.Scan
	found *vector.Batch
}

func snapshot(root *plan.Node, txn *storage.Txn) map[*plan.Read]storedRows {
	rows := map[*plan.Read]storedRows{}
	root.Walk(func(node *plan.Node) {
		read, ok := node.Op.(*plan.Read)
		switch {
		case !ok || read.Relation.Storage == 0:
		case read.Lookup != nil:
			ids := txn.Lookup(read.Relation.Storage, read.Lookup.Key, read.Lookup.Values, 1)
			ids = slices.DeleteFunc(ids, func(id int64) bool { return id < 0 })
			rows[read] = storedRows{found: txn.Fetch(read.Relation.Storage, ids, read.Indexes)}
		default:
			rows[read] = storedRows{scan: txn.Scan(read.Relation.Storage)}
		}
	})
	return rows
}

// memorySplit is the one partition of a stored relation, or of rows in the plan: a scan, and then what is queued.
type memorySplit struct {
	name    string
	scan    storage.Scan
	next    int // The scan's next piece.
	columns []int
	queued  []arrived
	follows bool // More may be queued.
}

// arrived is a morsel in memory, with the time of its commit if that is known.
type arrived struct {
	connector.Morsel
	at int64
}

type scanPiece struct {
	*memorySplit
	piece int
}

func (p scanPiece) Decode() (connector.Chunk, error) {
	watermark, hasWatermark := p.scan.Watermark(p.piece)
	return connector.Chunk{Batches: []*vector.Batch{p.scan.Read(p.piece, p.columns)}, Watermark: watermark, HasWatermark: hasWatermark}, nil
}

type changePiece struct {
	storage.Change
	columns []int
}

func (p changePiece) Decode() (connector.Chunk, error) {
	return connector.Chunk{Batches: []*vector.Batch{p.Read().Select(p.columns)}, Watermark: p.Watermark, HasWatermark: p.HasWatermark}, nil
}

func splitOf(batches ...*vector.Batch) *memorySplit {
	split := &memorySplit{}
	for _, batch := range batches {
		split.queued = append(split.queued, arrived{Morsel: connector.Chunk{Batches: []*vector.Batch{batch}}})
	}
	return split
}

func (f *Flow) storedSplit(read *plan.Read, columns []int) *memorySplit {
	rows := f.tables.rows[read]
	if rows.found != nil {
		return splitOf(rows.found)
	}
	split := &memorySplit{name: read.Relation.Name, scan: rows.scan, columns: columns, follows: read.Follow}
	if watermark, found := rows.scan.FinalWatermark(); found && read.Follow {
		split.queued = []arrived{{Morsel: connector.Chunk{Watermark: watermark, HasWatermark: true}}}
	}
	return split
}

func (m *memorySplit) Name() string { return m.name }

func (m *memorySplit) Next() (connector.Morsel, error) {
	switch {
	case m.next < m.scan.Len():
		m.next++
		return arrived{scanPiece{m, m.next - 1}, m.scan.Arrival(m.next - 1)}, nil
	case len(m.queued) > 0:
		first := m.queued[0]
		m.queued[0], m.queued = arrived{}, m.queued[1:]
		return first, nil
	case m.follows:
		return nil, nil
	}
	return nil, io.EOF
}

func (m *memorySplit) Close() error {
	m.scan, m.next, m.queued = storage.Scan{}, 0, nil
	return nil
}

func (m *memorySplit) hasMore() bool { return m.next < m.scan.Len() || len(m.queued) > 0 }

func (m *memorySplit) admit(changes []storage.Change, arrival int64) {
	// The scan would keep its snapshot alive for as long as the query runs.
	m.scan, m.next = storage.Scan{}, 0
	for _, change := range changes {
		m.queued = append(m.queued, arrived{changePiece{change, m.columns}, arrival})
	}
}
