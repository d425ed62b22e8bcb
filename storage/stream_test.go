package storage

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// item is a row or a watermark of a stream whose arrival column is the rows' serial.
type item struct {
	row
	isWatermark        bool
	watermark, arrival int64
}

func itemsOf(change Change) (items []item) {
	for _, r := range rowsOf(change.Read()) {
		items = append(items, item{row: r, arrival: change.Arrival})
	}
	if change.HasWatermark {
		items = append(items, item{isWatermark: true, watermark: change.Watermark, arrival: change.Arrival})
	}
	return items
}

func scanItems(scan Scan) (items []item) {
	for piece := range scan.Len() {
		change := Change{batch: scan.Read(piece, rowColumns), Arrival: scan.Arrival(piece)}
		change.Watermark, change.HasWatermark = scan.Watermark(piece)
		items = append(items, itemsOf(change)...)
	}
	return items
}

// streamMachine checks a stream against a list.
type streamMachine struct {
	*rapid.T
	store *Store
	spec  Spec
	id    TableID
	sub   *Subscription
	floor []item // The greatest expired watermark, if any.
	items []item
	now   int64
}

func TestStreamMatchesList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &streamMachine{T: t, store: New(), now: 1}
		m.spec = Spec{Types: rowTypes, Stream: true, Retention: 6, HasArrivalColumn: rapid.Bool().Draw(t, "stamped")}
		m.id = create(t, m.store, m.spec)
		_, m.sub = m.store.Subscribe([]TableID{m.id}, 0)
		for range rapid.IntRange(1, 20).Draw(t, "commits") {
			m.now += rapid.Int64Range(0, 3).Draw(t, "pause")
			m.transact()
			m.check(m.store.Begin(), nil)
		}
	})
}

func (m *streamMachine) transact() {
	txn := m.store.Begin()
	written, stamped := m.write(txn)
	if rapid.Bool().Draw(m.T, "undo") {
		savepoint := txn.Savepoint()
		m.write(txn)
		txn.RollbackTo(savepoint)
	}
	m.check(txn, written)
	if rapid.Bool().Draw(m.T, "expire") {
		m.expire()
	}
	must(m, txn.Commit(CommitOptions{Clock: at(m.now)}))
	for i := range written {
		if written[i].arrival = m.now; stamped[i] {
			written[i].serial = m.now
		}
	}
	m.items = append(m.items, written...)

	commits, now, err := m.sub.TakeAt(at(m.now))
	must(m, err)
	expect(m, "the clock", now, m.now)
	var got []item
	for _, commit := range commits {
		for _, change := range commit.Tables[m.id] {
			got = append(got, itemsOf(change)...)
		}
	}
	expectAll(m, "changes", got, written)
}

func (m *streamMachine) write(txn *Txn) (items []item, stamped []bool) {
	for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 0, 2, 0, 1, 700, 3, largeRows}), 0, 3).Draw(m.T, "sizes") {
		change := Change{batch: batchOf(numbered(len(m.items), len(m.items)+size)...), HasWatermark: size == 0}
		stamp := size > 0 && m.spec.HasArrivalColumn && rapid.Bool().Draw(m.T, "stamp")
		switch {
		case change.HasWatermark:
			change.Watermark = rapid.Int64Range(-5, 50).Draw(m.T, "watermark")
			txn.AdvanceWatermark(m.id, change.Watermark)
		case stamp:
			must(m, txn.InsertStamped(m.id, change.Read()))
		default:
			must(m, txn.Insert(m.id, change.Read()))
		}
		items, stamped = append(items, itemsOf(change)...), append(stamped, slices.Repeat([]bool{stamp}, max(size, 1))...)
	}
	return items, stamped
}

func (m *streamMachine) expire() {
	if err := m.store.Expire(m.now); err != nil {
		panic(err)
	}
	for ; len(m.items) > 0 && m.items[0].arrival+m.spec.Retention <= m.now; m.items = m.items[1:] {
		if first := m.items[0]; first.isWatermark && (m.floor == nil || first.watermark > m.floor[0].watermark) {
			m.floor = []item{{isWatermark: true, watermark: first.watermark}}
		}
	}
	next, ok := m.store.NextExpiry()
	if expect(m, "something will expire", ok, len(m.items) > 0); ok {
		expect(m, "NextExpiry", next, m.items[0].arrival+m.spec.Retention)
	}
}

func (m *streamMachine) check(txn *Txn, own []item) {
	got, want := scanItems(txn.Scan(m.id)), slices.Concat(m.floor, m.items, own)
	if !m.spec.HasArrivalColumn {
		for i := range min(len(got), len(want)) {
			got[i].arrival, want[i].arrival = 0, 0
		}
	}
	expectAll(m, "Scan", got, want)
	expect(m, "Count", int(txn.Count(m.id)), len(slices.DeleteFunc(want, func(i item) bool { return i.isWatermark })))
}

func TestStreamPiecesSpanCommits(t *testing.T) {
	s := New()
	id := create(t, s, Spec{Types: rowTypes, Stream: true})
	for now := range int64(10) {
		txn := s.Begin()
		must(t, txn.Insert(id, batchOf(row{key: now})))
		must(t, txn.Commit(CommitOptions{Clock: at(now)}))
	}
	scan := s.Begin().Scan(id)
	expect(t, "pieces", scan.Len(), 1)
	expect(t, "Arrival", scan.Arrival(0), 9)
}

func TestStampedKeyIsRefused(t *testing.T) {
	s := New()
	spec := Spec{Types: rowTypes, Stream: true, HasArrivalColumn: true}
	txn := s.Begin()
	id := txn.Create(spec)
	must(t, txn.InsertStamped(id, batchOf(row{})))
	expect(t, "AddUnique", codeOf(txn.AddUnique(id, []int{0})), sqlerr.FeatureNotSupported)

	spec.Unique = [][]int{{1, 0}}
	expect(t, "InsertStamped", codeOf(txn.InsertStamped(txn.Create(spec), batchOf(row{}))), sqlerr.FeatureNotSupported)
}
