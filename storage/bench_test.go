package storage

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/flowsql/flowsql/vector"
)

// sequential returns rows with the keys [from, to), which share their other columns.
func sequential(template *vector.Batch, from, to int) *vector.Batch {
	batch := template.Slice(0, to-from).Select(rowColumns)
	var keys []int64
	batch.Columns[1], keys = vector.Make[int64](rowTypes[1], batch.Rows)
	for i := range keys {
		keys[i] = int64(from + i)
	}
	return batch
}

func newTemplate() *vector.Batch { return batchOf(make([]row, vector.DefaultBatchSize)...) }

func load(b *testing.B, s *Store, spec Spec, rows int) TableID {
	txn, template := s.Begin(), newTemplate()
	id := txn.Create(spec)
	for from := 0; from < rows; from += template.Rows {
		must(b, txn.Insert(id, sequential(template, from, min(from+template.Rows, rows))))
	}
	must(b, txn.Commit(CommitOptions{}))
	return id
}

// eachSize times one-row commits to a small table, to a large one, and to one of many.
func eachSize(b *testing.B, spec Spec, commit func(s *Store, id TableID, existing, fresh *vector.Batch) error) {
	for _, size := range []struct{ rows, tables int }{{1000, 1}, {10_000_000, 1}, {1000, 10_000}} {
		b.Run(fmt.Sprintf("rows=%d/tables=%d", size.rows, size.tables), func(b *testing.B) {
			s, template, random := New(), batchOf(row{}), rand.New(rand.NewPCG(1, 2))
			for range size.tables - 1 {
				create(b, s, spec)
			}
			id := load(b, s, spec, size.rows)
			b.ReportAllocs()
			for fresh := size.rows; b.Loop(); fresh++ {
				existing := random.IntN(size.rows)
				must(b, commit(s, id, sequential(template, existing, existing+1), sequential(template, fresh, fresh+1)))
			}
		})
	}
}

func BenchmarkInsertOne(b *testing.B) {
	eachSize(b, keyed, func(s *Store, id TableID, _, fresh *vector.Batch) error {
		txn := s.Begin()
		must(b, txn.Insert(id, fresh))
		return txn.Commit(CommitOptions{})
	})
}

func BenchmarkUpdateOne(b *testing.B) {
	eachSize(b, keyed, func(s *Store, id TableID, existing, _ *vector.Batch) error {
		txn := s.Begin()
		must(b, replace(txn, id, existing))
		return txn.Commit(CommitOptions{})
	})
}

func BenchmarkApplyOne(b *testing.B) {
	eachSize(b, byValue, func(s *Store, id TableID, existing, _ *vector.Batch) error {
		return derive(s, func(c *Commit) error {
			must(b, c.Apply(id, existing.WithWeight(-1)))
			return c.Apply(id, existing)
		})
	})
}

func BenchmarkLoadMillion(b *testing.B) {
	for name, spec := range map[string]Spec{"plain": {Types: rowTypes}, "keyed": keyed} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				load(b, New(), spec, 1_000_000)
			}
		})
	}
}

func BenchmarkScanMillion(b *testing.B) {
	for name, stride := range map[string]int{"intact": 1_000_000, "sparse deletions": 1000} {
		b.Run(name, func(b *testing.B) {
			s := New()
			id := load(b, s, Spec{Types: rowTypes}, 1_000_000)
			txn := s.Begin()
			for ids, i := scanIDs(txn.Scan(id)), stride; i < len(ids); i += stride {
				txn.Delete(id, ids[i:i+1])
			}
			for b.Loop() {
				scan := txn.Scan(id)
				for piece := range scan.Len() {
					scan.Read(piece, []int{1})
				}
			}
		})
	}
}
