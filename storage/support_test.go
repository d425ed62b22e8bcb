package storage

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/vector"
)

// failer is what testing.TB and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// row is a row of most tables in these tests.
type row struct {
	serial int64
	key    int64 // Or null.
	text   string
}

const null = -1

var (
	rowTypes   = []vector.Type{vector.Int8.Type(), vector.Int8.Type(), vector.Text.Type()}
	rowColumns = allColumns(rowTypes)
	keyed      = Spec{Types: rowTypes, Unique: [][]int{{1}}}
	byValue    = Spec{Types: rowTypes, ByValue: true}
	// texts has strings that lie in their view and strings that do not.
	texts = []string{"", "short", strings.Repeat("long", 5), strings.Repeat("longer", 50)}
)

func batchOf(rows ...row) *vector.Batch {
	serials, keys, text := vector.NewBuilder(rowTypes[0]), vector.NewBuilder(rowTypes[1]), vector.NewBuilder(rowTypes[2])
	for _, r := range rows {
		vector.Append(serials, r.serial)
		if r.key == null {
			keys.AppendNull()
		} else {
			vector.Append(keys, r.key)
		}
		text.AppendString(r.text)
	}
	return &vector.Batch{Columns: []*vector.Vector{serials.Vector(), keys.Vector(), text.Vector()}, Rows: len(rows)}
}

func rowsOf(batch *vector.Batch) []row {
	rows := make([]row, batch.Rows)
	for i := range rows {
		rows[i] = row{vector.At[int64](batch.Columns[0], i), vector.At[int64](batch.Columns[1], i), string(batch.Columns[2].Bytes(i))}
		if batch.Columns[1].IsNull(i) {
			rows[i].key = null
		}
	}
	return rows
}

// numbered returns rows whose keys are [from, to).
func numbered(from, to int) []row {
	var rows []row
	for i := from; i < to; i++ {
		rows = append(rows, row{key: int64(i), text: texts[i%3]})
	}
	return rows
}

func bigints(values ...int64) []*vector.Vector {
	return []*vector.Vector{vector.Of(vector.Int8.Type(), values, nil)}
}

func scanRows(scan Scan) (rows []row) {
	for piece := range scan.Len() {
		rows = append(rows, rowsOf(scan.Read(piece, rowColumns))...)
	}
	return rows
}

func scanIDs(scan Scan) (ids []int64) {
	for piece := range scan.Len() {
		ids = append(ids, vector.Values[int64](scan.Read(piece, []int{RowID}).Columns[0])...)
	}
	return ids
}

func must(t failer, err error) {
	if err != nil {
		t.Helper()
		t.Fatalf("unexpected error: %v", err)
	}
}

func expect[T comparable](t failer, what string, got, want T) {
	if got != want {
		t.Helper()
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func expectAll[T comparable](t failer, what string, got, want []T) {
	if slices.Equal(got, want) {
		return
	}
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	t.Helper()
	t.Fatalf("%s: got %d, want %d; from %d on, got %v, want %v",
		what, len(got), len(want), i, got[i:min(i+5, len(got))], want[i:min(i+5, len(want))])
}

// create commits a new table with some rows.
func create(t failer, s *Store, spec Spec, rows ...row) TableID {
	txn := s.Begin()
	id := txn.Create(spec)
	if len(rows) > 0 {
		must(t, txn.Insert(id, batchOf(rows...)))
	}
	must(t, txn.Commit(CommitOptions{}))
	return id
}

func insert(t failer, s *Store, id TableID, batch *vector.Batch) {
	txn := s.Begin()
	must(t, txn.Insert(id, batch))
	must(t, txn.Commit(CommitOptions{}))
}

// replace updates the rows that have the keys of a batch.
func replace(txn *Txn, id TableID, batch *vector.Batch) error {
	txn.Delete(id, txn.Lookup(id, 0, batch.Columns[1:2], batch.Rows))
	return txn.Insert(id, batch)
}

func derive(s *Store, f func(*Commit) error) error { return s.Begin().Commit(CommitOptions{Derive: f}) }

func apply(s *Store, id TableID, batch *vector.Batch) error {
	return derive(s, func(c *Commit) error { return c.Apply(id, batch) })
}

func at(now int64) func() int64 { return func() int64 { return now } }
