package storage

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
)

func latest(s *Store, id TableID) *table { return s.head.Load().tables.get(id) }

func TestRangeKeepsToItsPrefix(t *testing.T) {
	txn := New().Begin()
	for _, key := range []string{"b/2", "a", "c", "b/1", "b"} {
		txn.Put(key, key)
	}
	expectAll(t, "keys", slices.Sorted(maps.Keys(maps.Collect(txn.Range("b/")))), []string{"b/1", "b/2"})
	expect(t, "a missing key", txn.Get("b/"), nil)
}

func TestDuplicateNamesTheFirstBadRow(t *testing.T) {
	s := New()
	id := create(t, s, Spec{Types: rowTypes, Unique: [][]int{{0}, {1, 2}}}, row{1, 1, "a"})
	for _, test := range []struct {
		name  string
		rows  []row
		index int
		key   int64
	}{
		{"committed", []row{{2, 1, "b"}, {1, 5, "a"}}, 0, 1},
		{"in the batch", []row{{2, 7, "b"}, {3, 7, "b"}}, 1, 7},
		{"an earlier row before an earlier key", []row{{2, 1, "a"}, {1, 8, "a"}}, 1, 1},
		{"past NULLs", []row{{2, null, "a"}, {3, null, "a"}, {3, 9, "a"}}, 0, 3},
	} {
		txn := s.Begin()
		duplicate, ok := errors.AsType[*Duplicate](txn.Insert(id, batchOf(test.rows...)))
		expect(t, test.name, ok, true)
		expect(t, test.name, duplicate.Index, test.index)
		expect(t, test.name, vector.At[int64](duplicate.Key.Columns[0], 0), test.key)
		expect(t, test.name, txn.HasWrites(), false)
	}
}

func TestEqualValuesThatPrintDifferently(t *testing.T) {
	numeric := func(unscaled int64, scale int) *vector.Vector {
		return vector.Of(vector.Numeric.Type(), []decimal.Decimal{decimal.FromInt64(unscaled, scale)}, nil)
	}
	float := func(x float64) *vector.Vector { return vector.Of(vector.Float8.Type(), []float64{x}, nil) }
	array := func(v *vector.Vector) *vector.Vector { return vector.OfArrays([]vector.Span{{Len: 1}}, v, nil) }
	record := func(v *vector.Vector) *vector.Vector {
		return vector.OfRecords(vector.RecordOf([]vector.Field{{Type: v.Type()}}), 1, []*vector.Vector{v}, nil)
	}
	for name, pair := range map[string][2]*vector.Vector{
		"numeric": {numeric(10, 1), numeric(100, 2)},
		"zero":    {float(0), float(math.Copysign(0, -1))},
		"char":    {vector.OfStrings(vector.Char.Type(), "a"), vector.OfStrings(vector.Char.Type(), "a ")},
		"array":   {array(numeric(10, 1)), array(numeric(100, 2))},
		"record":  {record(numeric(10, 1)), record(numeric(100, 2))},
	} {
		t.Run(name, func(t *testing.T) {
			s, types := New(), []vector.Type{pair[0].Type()}
			first, second := &vector.Batch{Columns: pair[:1], Rows: 1}, &vector.Batch{Columns: pair[1:], Rows: 1}
			table := create(t, s, Spec{Types: types, Unique: [][]int{{0}}})
			insert(t, s, table, first)
			expect(t, "as one key", codeOf(s.Begin().Insert(table, second)), sqlerr.UniqueViolation)

			view := create(t, s, Spec{Types: types, ByValue: true})
			must(t, apply(s, view, first))
			expect(t, "as another row", codeOf(apply(s, view, second.WithWeight(-1))), sqlerr.InternalError)
			must(t, apply(s, view, second))
			must(t, apply(s, view, first.WithWeight(-1)))
			must(t, apply(s, view, second.WithWeight(-1)))
			expect(t, "Count", s.Begin().Count(view), 0)
		})
	}
}

func TestEveryLayoutCanBeAKey(t *testing.T) {
	for _, values := range []*vector.Vector{
		vector.Of(vector.Bool.Type(), []bool{false, true}, nil),
		vector.Of(vector.Int2.Type(), []int16{1, 2}, nil),
		vector.Of(vector.Date.Type(), []int32{1, 2}, nil),
		vector.Of(vector.Float4.Type(), []float32{1, float32(math.NaN())}, nil),
		vector.Of(vector.Interval.Type(), []datetime.Interval{{}, {Days: 1}}, nil),
		vector.Of(vector.UUID.Type(), [][16]byte{{1}, {2}}, nil),
		vector.OfArrays([]vector.Span{{Len: 1}, {Len: 4}}, vector.OfStrings(rowTypes[2], texts...), nil),
	} {
		s, name := New(), values.Type().String()
		types, batch := []vector.Type{values.Type()}, &vector.Batch{Columns: []*vector.Vector{values}, Rows: 2}
		table, view := create(t, s, Spec{Types: types, Unique: [][]int{{0}}}), create(t, s, Spec{Types: types, ByValue: true})
		for i := range batch.Rows {
			insert(t, s, table, batch.Slice(i, i+1))
			insert(t, s, view, batch.Slice(i, i+1))
		}
		txn := s.Begin()
		expectAll(t, name, txn.Lookup(table, 0, batch.Columns, 2), scanIDs(txn.Scan(table)))
		must(t, apply(s, view, batch.WithWeight(-1)))
		expect(t, name, s.Begin().Count(view), 0)
	}
}

func TestFetchMixesRowsAndIDs(t *testing.T) {
	s := New()
	id := create(t, s, keyed, numbered(0, 3*maxSegmentRows)...)
	txn := s.Begin()
	must(t, txn.Insert(id, batchOf(row{key: 1e6})))
	keys := []int64{9000, 1e6, 3, 3, 9001}
	ids := txn.Lookup(id, 0, bigints(keys...), len(keys))
	batch := txn.Fetch(id, ids, []int{RowID, 1, RowID})
	for i, want := range [][]int64{ids, keys, ids} {
		expectAll(t, "column", vector.Values[int64](batch.Columns[i]), want)
	}
	constant := []*vector.Vector{vector.Scalar(rowTypes[1], int64(3))}
	expectAll(t, "a constant key", txn.Lookup(id, 0, constant, 2), ids[2:4])
}

func TestScanOutlivesRollbacks(t *testing.T) {
	txn := New().Begin()
	id := txn.Create(keyed)
	must(t, txn.Insert(id, batchOf(numbered(0, 3*maxSegmentRows)...)))
	savepoint := txn.Savepoint()
	must(t, txn.Insert(id, batchOf(numbered(3*maxSegmentRows, 4*maxSegmentRows)...)))
	scan := txn.Scan(id)
	txn.RollbackTo(savepoint)
	txn.RollbackTo(savepoint)
	must(t, txn.Insert(id, batchOf(numbered(5*maxSegmentRows, 6*maxSegmentRows)...)))
	txn.Rollback()
	expectAll(t, "rows", scanRows(scan), numbered(0, 4*maxSegmentRows))
}

func TestSmallInsertsFillSegments(t *testing.T) {
	s, rows := New(), numbered(0, 2*fullTailRows+1)
	id := create(t, s, keyed)
	for _, r := range rows {
		insert(t, s, id, batchOf(r))
	}
	scan := s.Begin().Scan(id)
	expect(t, "pieces", scan.Len(), 3)
	expectAll(t, "rows", scanRows(scan), rows)
}

func TestLargeInsertsAreNotCopied(t *testing.T) {
	s, batch := New(), batchOf(numbered(1, 1+vector.DefaultBatchSize)...)
	id := create(t, s, keyed, row{})
	insert(t, s, id, batch)
	expect(t, "column", s.Begin().Scan(id).Read(1, []int{2}).Columns[0], batch.Columns[2])
}

func TestUpdatesStayBounded(t *testing.T) {
	for name, test := range map[string]struct {
		text          string
		rows, updates int
	}{
		"many small versions":  {"a", 10, 3000},
		"a few large versions": {strings.Repeat("a", 100_000), 2000, 100},
	} {
		t.Run(name, func(t *testing.T) {
			s, rows := New(), numbered(0, test.rows)
			table, view := create(t, s, keyed, rows...), create(t, s, byValue, rows...)
			old := s.Begin()
			for i := range test.updates {
				txn := s.Begin()
				must(t, replace(txn, table, batchOf(row{int64(i), 0, test.text})))
				must(t, txn.Commit(CommitOptions{Derive: mirror(table, view)}))
			}
			for _, id := range []TableID{table, view} {
				stored, size := latest(s, id), 0
				for g := range stored.between(0, stored.end) {
					size += g.batch.Columns[2].Size()
				}
				if int(stored.end) > test.rows+300 || len(stored.indexes[0].slots) > 4*(test.rows+300) || size > 2<<20 {
					t.Errorf("%d rows take %d positions, %d slots and %d bytes", test.rows, stored.end, len(stored.indexes[0].slots), size)
				}
				expectAll(t, "the old snapshot", scanRows(old.Scan(id)), rows)
			}

			// The old snapshot's row ids still name the same rows, though those have moved.
			old.Delete(table, old.Lookup(table, 0, bigints(5), 1))
			must(t, old.Commit(CommitOptions{}))
			want := slices.Concat(rows[1:5], rows[6:], []row{{int64(test.updates - 1), 0, test.text}})
			expectAll(t, "rows", scanRows(s.Begin().Scan(table)), want)
		})
	}
}

// mirror keeps a view equal to a table.
func mirror(table, view TableID) func(*Commit) error {
	return func(c *Commit) error {
		for _, change := range c.Changes(table) {
			if err := c.Apply(view, change.Read()); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestViewsStack(t *testing.T) {
	s := New()
	txn := s.Begin()
	table, lower, upper := txn.Create(keyed), txn.Create(byValue), txn.Create(byValue)
	must(t, txn.Insert(table, batchOf(numbered(0, 3)...)))
	must(t, txn.Commit(CommitOptions{Clock: at(7), Derive: func(c *Commit) error {
		expect(t, "Now", c.Now(), 7)
		must(t, mirror(table, lower)(c))
		expect(t, "changes", len(c.Changes(lower)), 1)
		must(t, c.Apply(lower, batchOf(numbered(0, 1)...).WithWeight(-1)))
		expectAll(t, "Tables", c.Tables(), []TableID{table, lower})
		expect(t, "visible early", s.Begin().Exists(table) || !c.Exists(table), false)
		return mirror(lower, upper)(c)
	}}))
	expectAll(t, "rows", scanRows(s.Begin().Scan(upper)), numbered(1, 3))
}

func TestFailedApplyChangesNothing(t *testing.T) {
	s, rows := New(), numbered(0, 4)
	view := create(t, s, byValue, rows[0])
	must(t, derive(s, func(c *Commit) error {
		must(t, c.Apply(view, batchOf(rows[1])))
		bad := batchOf(rows...)
		bad.Weights = []int8{-1, -1, 1, -1}
		expect(t, "a missing row", codeOf(c.Apply(view, bad)), sqlerr.InternalError)
		expect(t, "its added row", codeOf(c.Apply(view, batchOf(rows[2]).WithWeight(-1))), sqlerr.InternalError)
		return c.Apply(view, batchOf(rows[:2]...).WithWeight(-1))
	}))
	expect(t, "Count", s.Begin().Count(view), 0)
}

func TestPanicInDeriveCommitsNothing(t *testing.T) {
	s, withdrawal := New(), batchOf(row{}).WithWeight(-1)
	view := create(t, s, byValue, row{})
	err := func() (err error) {
		defer sqlerr.Recover(&err)
		return derive(s, func(c *Commit) error { panic(c.Apply(view, withdrawal)) })
	}()
	expect(t, "error", codeOf(err), sqlerr.InternalError)
	must(t, apply(s, view, withdrawal))
}

func TestSlowSubscriberFails(t *testing.T) {
	s := New()
	id := create(t, s, keyed)
	_, slow := s.Subscribe([]TableID{id}, 10_000)
	_, quick := s.Subscribe([]TableID{id}, 10_000)
	for _, r := range numbered(0, 100) {
		insert(t, s, id, batchOf(r))
		commits, err := quick.Take()
		must(t, err)
		expect(t, "commits", len(commits), 1)
	}
	<-slow.Ready()
	commits, err := slow.Take()
	expect(t, "error", codeOf(err), sqlerr.InsufficientResources)
	expect(t, "commits", len(commits), 0)
	quick.Close()
	expect(t, "tables followed", len(s.followers), 0)
}

func TestSubscribeToAbsentTables(t *testing.T) {
	s := New()
	creator, quitter := s.Begin(), s.Begin()
	coming, abandoned := creator.Create(keyed), quitter.Create(keyed)
	quitter.Rollback()
	txn, sub := s.Subscribe([]TableID{abandoned}, 0)
	_, err := sub.Take()
	expect(t, "error", codeOf(err), sqlerr.UndefinedTable)
	expect(t, "pieces", txn.Scan(abandoned).Len(), 0)
	expect(t, "Insert", codeOf(txn.Insert(abandoned, batchOf(row{}))), sqlerr.UndefinedTable)

	_, sub = s.Subscribe([]TableID{coming}, 0)
	must(t, creator.Insert(coming, batchOf(row{})))
	must(t, creator.Commit(CommitOptions{}))
	commits, err := sub.Take()
	must(t, err)
	expectAll(t, "changes", signedRows(commits[0]), signed(coming, 1, []row{{}}))
}

func TestReadersDoNotWaitForTheSequencer(t *testing.T) {
	s := New()
	id := create(t, s, keyed)
	_, early := s.Subscribe([]TableID{id}, 0)
	insert(t, s, id, batchOf(row{}))
	must(t, derive(s, func(*Commit) error {
		txn, late := s.Subscribe([]TableID{id}, 0)
		late.Close()
		expectAll(t, "Lookup", txn.Lookup(id, 0, bigints(0), 1), scanIDs(txn.Scan(id)))
		must(t, txn.Commit(CommitOptions{}))
		commits, err := early.Take()
		expect(t, "commits", len(commits), 1)
		return err
	}))
}
