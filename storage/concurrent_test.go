package storage

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// bank is a table of accounts, whose serial column is a balance, and a view that mirrors it.
type bank struct {
	store       *Store
	table, view TableID
	clock       atomic.Int64
}

const accounts = 50

func (b *bank) tick() int64 { return b.clock.Add(1) }

// TestConcurrentTransfers moves money about, through many compactions, while others check the books.
func TestConcurrentTransfers(t *testing.T) {
	b := &bank{store: New()}
	b.table, b.view = create(t, b.store, keyed, numbered(0, accounts)...), create(t, b.store, byValue, numbered(0, accounts)...)
	done := make(chan struct{})
	var writers, readers sync.WaitGroup
	for seed := range uint64(3) {
		writers.Go(func() { b.transfer(reporter{t}, rand.New(rand.NewPCG(seed, 0))) })
	}
	readers.Go(func() { b.audit(reporter{t}, done) })
	readers.Go(func() { b.follow(reporter{t}, done) })
	writers.Wait()
	close(done)
	readers.Wait()
}

// reporter lets a goroutine other than the test's own fail it.
type reporter struct{ *testing.T }

func (r reporter) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func (b *bank) transfer(t failer, random *rand.Rand) {
	for range 700 {
		txn, from := b.store.Begin(), random.Int64N(accounts)
		rows := rowsOf(txn.Fetch(b.table, txn.Lookup(b.table, 0, bigints(from, (from+1)%accounts), 2), rowColumns))
		rows[0].serial--
		rows[1].serial++
		must(t, replace(txn, b.table, batchOf(rows...)))
		runtime.Gosched() // Invites conflicts.
		if err := txn.Commit(CommitOptions{Clock: b.tick, Derive: mirror(b.table, b.view)}); err != nil {
			expect(t, "Commit", codeOf(err), sqlerr.SerializationFailure)
		}
	}
}

func byKey(rows []row) []row {
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.key, b.key) })
	return rows
}

func (b *bank) audit(t failer, done <-chan struct{}) {
	keys := batchOf(numbered(0, accounts)...).Columns[1:2]
	for {
		txn, total := b.store.Begin(), int64(0)
		rows := byKey(scanRows(txn.Scan(b.table)))
		runtime.Gosched()
		expectAll(t, "the view", byKey(scanRows(txn.Scan(b.view))), rows)
		expectAll(t, "by key", rowsOf(txn.Fetch(b.table, txn.Lookup(b.table, 0, keys, accounts), rowColumns)), rows)
		for _, r := range rows {
			total += r.serial
		}
		expect(t, "total", total, 0)
		select {
		case <-done:
			return
		default:
		}
	}
}

// follow replays the changes on a snapshot, where a gap or a double would withdraw a row that is not there.
func (b *bank) follow(t failer, done <-chan struct{}) {
	txn, sub := b.store.Subscribe([]TableID{b.view}, 0)
	defer sub.Close()
	rows, before := byKey(scanRows(txn.Scan(b.view))), int64(0)
	for isLast := false; !isLast; {
		select {
		case <-sub.Ready():
		case <-done:
			isLast = true
		}
		commits, now, err := sub.TakeAt(b.tick)
		must(t, err)
		for _, commit := range commits {
			expect(t, "arrived between the takes", before < commit.Arrival && commit.Arrival < now, true)
			for _, change := range signedRows(commit) {
				if change.weight < 0 {
					expect(t, "withdrawn row", change.row, rows[change.key])
				}
				rows[change.key] = change.row
			}
		}
		before = now
	}
	expectAll(t, "replayed rows", rows, byKey(scanRows(b.store.Begin().Scan(b.table))))
}
