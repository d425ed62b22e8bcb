package storage

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/flowsql/flowsql/vector"
)

func openStore(t *testing.T, path string, cacheBytes int) *Store {
	store, _, err := Open(Options{Path: path, CacheBytes: cacheBytes})
	must(t, err)
	must(t, store.Replay(func(logged Logged) error {
		return logged.Txn.Commit(CommitOptions{Clock: func() int64 { return logged.Now }})
	}))
	return store
}

func checkpoint(t *testing.T, store *Store) (mayFreeMore bool) {
	_, mayFreeMore, err := store.Checkpoint(nil, func(*Checkpoint) error { return nil })
	must(t, err)
	if reclaim := store.Reclaimer(); reclaim != nil {
		must(t, reclaim(t.Context()))
	}
	return mayFreeMore
}

func tableBytes(t *testing.T, path string) (size int64) {
	must(t, filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(name) == ".sst" {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return err
	}))
	return size
}

func total(scan Scan) (sum int64) {
	for piece := range scan.Len() {
		for _, value := range vector.Values[int64](scan.Read(piece, []int{0}).Columns[0]) {
			sum += value
		}
	}
	return sum
}

func TestRetentionFreesTheDiskOnceNobodySeesTheRows(t *testing.T) {
	const commits, cache = 200, 256 << 10
	path, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	store := openStore(t, path, cache)
	txn := store.Begin()
	id := txn.Create(Spec{Types: []vector.Type{vector.Int8.Type()}, Stream: true, Retention: 1000})
	must(t, txn.Commit(CommitOptions{}))
	var all, kept int64
	for now := range int64(commits) {
		column, values := vector.Make[int64](vector.Int8.Type(), vector.DefaultBatchSize)
		for i := range values {
			values[i] = random.Int64()
			if all += values[i]; now >= commits*9/10 {
				kept += values[i]
			}
		}
		txn := store.Begin()
		must(t, errors.Join(txn.Insert(id, &vector.Batch{Columns: []*vector.Vector{column}, Rows: len(values)}), txn.Commit(CommitOptions{Clock: func() int64 { return now }})))
	}
	checkpoint(t, store)
	must(t, store.Close())
	before := tableBytes(t, path)

	store = openStore(t, path, cache)
	if store.shelf.bytes != 0 {
		t.Errorf("opening read %d bytes of the stream", store.shelf.bytes)
	}
	old := store.Begin().Scan(id)
	must(t, store.Expire(1000+commits*9/10-1))
	for range 3 {
		if !checkpoint(t, store) {
			t.Fatal("rows were freed under a scan")
		}
	}
	if got := total(old); got != all || store.shelf.bytes > cache {
		t.Errorf("the scan gave %d for %d, with %d bytes in memory", got, all, store.shelf.bytes)
	}
	if checkpoint(t, store) {
		t.Error("the expired rows are still held")
	}
	must(t, store.Close())
	if after := tableBytes(t, path); after > before/5 {
		t.Errorf("a tenth of the rows take %d bytes of %d", after, before)
	}
	store = openStore(t, path, cache)
	if got := total(store.Begin().Scan(id)); got != kept {
		t.Errorf("the rows that are left add up to %d, not %d", got, kept)
	}
	must(t, store.Close())
}

func TestManySmallCommitsNeedFewEvents(t *testing.T) {
	const commits, retention = 30_000, 1_000_000
	store := New()
	txn := store.Begin()
	id := txn.Create(Spec{Types: []vector.Type{vector.Int8.Type()}, Stream: true, Retention: retention})
	must(t, txn.Commit(CommitOptions{}))
	for now := range int64(commits) {
		txn := store.Begin()
		row := &vector.Batch{Columns: []*vector.Vector{vector.Of(vector.Int8.Type(), []int64{now}, nil)}, Rows: 1}
		must(t, errors.Join(txn.Insert(id, row), txn.Commit(CommitOptions{Clock: func() int64 { return now }})))
	}
	if events := len(store.head.Load().tables.get(id).timeline.events); events > commits/3 {
		t.Errorf("%d events for %d commits", events, commits)
	}
	must(t, store.Expire(retention+9_999))
	if gone := commits - store.Begin().Count(id); gone > 10_000 || gone < 10_000-retention/1000-1 {
		t.Errorf("%d rows have expired, where 10000 are due", gone)
	}
}
