package storage

import (
	"cmp"
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// TestMain fixes the seed of the properties. The flags -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// machine does the same random things to a store and to the model.
type machine struct {
	*rapid.T
	random *rand.Rand // For the contents of large batches, which are too many to draw.
	store  *Store
	model  model
	view   TableID // Kept by Derive: every row of every table, without its serial.
	inView map[row]int
	serial int64

	sessions  [3]*session
	followers []*follower
	oldScans  []oldScan
}

type session struct {
	txn        *Txn
	snapshot   model
	state      modelTxn
	savepoints []savepointPair
}

type savepointPair struct {
	real  Savepoint
	model modelTxn
}

type follower struct {
	sub     *Subscription
	tables  []TableID
	pending [][]signedRow
	dropped bool
}

type oldScan struct {
	scan Scan
	rows []row
}

func TestStoreMatchesModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{T: t, store: New(), inView: map[row]int{}, random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		m.view = create(t, m.store, byValue)
		m.model = model{map[string]int{}, map[TableID]modelTable{create(t, m.store, keyed): {isUnique: true}}}
		actions := slices.Concat(
			slices.Repeat([]func(*session){m.insert, m.update, m.commit}, 6),
			slices.Repeat([]func(*session){m.delete, m.savepoint, m.rollbackTo, m.catalog, m.scan}, 2),
			[]func(*session){m.rollback, m.define, m.subscribe, m.take})
		for range rapid.IntRange(1, 12).Draw(t, "bursts") * 5 {
			i := m.pick("session", len(m.sessions))
			for range 1 + m.pick("steps", 5) {
				if m.sessions[i] == nil || m.sessions[i].txn == nil {
					m.sessions[i] = &session{txn: m.store.Begin(), snapshot: m.model, state: m.model.begin()}
				}
				actions[m.random.IntN(len(actions))](m.sessions[i])
			}
			m.check(m.sessions[i])
		}
		m.take(nil)
		for _, old := range m.oldScans {
			expectAll(t, "old scan", scanRows(old.scan), old.rows)
		}
	})
}

func (m *machine) pick(what string, n int) int { return rapid.IntRange(0, n-1).Draw(m.T, what) }

// table picks one that the session has, and creates one if need be.
func (m *machine) table(s *session) (TableID, modelTable) {
	if len(s.state.tables) == 0 {
		s.state.set(s.txn.Create(keyed), modelTable{isUnique: true})
	}
	id := slices.Sorted(maps.Keys(s.state.tables))[m.pick("table", len(s.state.tables))]
	return id, s.state.tables[id]
}

func (m *machine) fresh(key int64) row {
	m.serial++
	return row{m.serial, key, texts[m.random.IntN(len(texts))]}
}

func codeOf(err error) sqlerr.Code {
	if err == nil {
		return ""
	}
	return sqlerr.From(err).Code
}

func (m *machine) insert(s *session) {
	var rows []row
	if size := []int{700, largeRows, maxSegmentRows + 1}; m.random.IntN(12) == 0 {
		for range size[m.random.IntN(5)/2] {
			rows = append(rows, m.fresh(100+m.serial))
		}
	}
	for range 1 + m.pick("rows", 3) {
		rows = append(rows, m.fresh(m.random.Int64N(40)+null))
	}
	id, _ := m.table(s)
	m.add(s, id, rows)
}

func (m *machine) add(s *session, id TableID, rows []row) {
	table := s.state.tables[id]
	table.rows = slices.Concat(table.rows, rows)
	expect(m, "Insert", codeOf(s.txn.Insert(id, batchOf(rows...))), s.state.set(id, table))
}

// remove deletes a few rows or most of them, which leads to compaction.
func (m *machine) remove(s *session) (TableID, []row) {
	id, table := m.table(s)
	all, ids, doomed := scanIDs(s.txn.Scan(id)), []int64{-1}, []row(nil)
	chance := []float64{1.5 / float64(len(all)), 1.5 / float64(len(all)), 0.8}[m.random.IntN(3)]
	for _, i := range m.random.Perm(len(all)) {
		if m.random.Float64() < chance {
			ids, doomed = append(ids, all[i]), append(doomed, table.rows[i])
		}
	}
	s.txn.Delete(id, slices.Concat(ids, ids))
	s.txn.Delete(id, ids)
	expectAll(m, "Fetch of deleted rows", rowsOf(s.txn.Fetch(id, ids[1:], rowColumns)), doomed)
	if len(doomed) > 0 {
		table.rows = except(table.rows, doomed)
		s.state.set(id, table)
	}
	return id, doomed
}

func (m *machine) delete(s *session) { m.remove(s) }

func (m *machine) update(s *session) {
	if id, rows := m.remove(s); len(rows) > 0 {
		for i, old := range rows {
			rows[i] = m.fresh(old.key)
		}
		m.add(s, id, rows)
	}
}

func (m *machine) savepoint(s *session) {
	s.savepoints = append(s.savepoints, savepointPair{s.txn.Savepoint(), s.state.copy()})
}

func (m *machine) rollbackTo(s *session) {
	if len(s.savepoints) > 0 {
		i := m.pick("savepoint", len(s.savepoints))
		s.txn.RollbackTo(s.savepoints[i].real)
		s.state, s.savepoints = s.savepoints[i].model.copy(), s.savepoints[:i+1]
	}
}

func (m *machine) rollback(s *session) {
	s.txn.Rollback()
	s.txn = nil
}

func (m *machine) catalog(s *session) {
	key := []string{"a", "b", "b/1", "b/2", "c"}[m.pick("key", 5)]
	switch m.pick("operation", 3) {
	case 0:
		m.serial++
		s.txn.Put(key, int(m.serial))
		s.state.entries[key], s.state.keys[key] = int(m.serial), true
	case 1:
		s.txn.Remove(key)
		delete(s.state.entries, key)
		s.state.keys[key] = true
	default:
		s.txn.Require(key)
		if _, isKnown := s.state.keys[key]; !isKnown {
			s.state.keys[key] = false
		}
	}
}

func (m *machine) define(s *session) {
	switch id, table := m.table(s); m.random.IntN(6) {
	case 0:
		s.state.set(s.txn.Create(Spec{Types: rowTypes}), modelTable{})
	case 1:
		s.txn.Drop(id)
		delete(s.state.tables, id)
		s.state.written[id] = true
	case 2:
		s.txn.RequireUnchanged(id)
		s.state.exclusive[id] = true
	default:
		var err error
		if table.isUnique = !table.isUnique; table.isUnique {
			err = s.txn.AddUnique(id, []int{1})
		} else {
			s.txn.DropUnique(id, 0)
		}
		expect(m, "AddUnique", codeOf(err), s.state.set(id, table))
		s.state.rekeyed[id] = s.state.rekeyed[id] || err == nil
	}
}

func (m *machine) scan(s *session) {
	id, table := m.table(s)
	m.oldScans = append(m.oldScans, oldScan{s.txn.Scan(id), table.rows})
}

func (m *machine) commit(s *session) {
	next, changes, want := m.model.commit(s.snapshot, s.state)
	var abort error
	if want == "" && m.random.IntN(8) == 0 {
		want, abort = sqlerr.DivisionByZero, sqlerr.New(sqlerr.DivisionByZero, "Derive failed")
	}
	err := s.txn.Commit(CommitOptions{Derive: func(c *Commit) error { return errors.Join(m.maintainView(c), abort) }})
	expect(m, "Commit", codeOf(err), want)
	if s.txn = nil; err == nil {
		m.model = next
		m.expectChanges(changes)
	}
	got := map[row]int{}
	for _, r := range scanRows(m.store.Begin().Scan(m.view)) {
		got[r]++
	}
	expect(m, "the view is current", maps.Equal(got, m.inView), true)
}

func (m *machine) maintainView(c *Commit) error {
	for _, id := range c.Tables() {
		for _, change := range c.Changes(id) {
			batch := change.Read().Select(rowColumns)
			batch.Columns[0], _ = vector.Make[int64](rowTypes[0], batch.Rows)
			if err := c.Apply(m.view, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *machine) expectChanges(changes []signedRow) {
	for _, change := range changes {
		change.serial = 0
		if m.inView[change.row] += int(change.weight); m.inView[change.row] == 0 {
			delete(m.inView, change.row)
		}
	}
	for _, f := range m.followers {
		for _, id := range f.tables {
			_, exists := m.model.tables[id]
			f.dropped = f.dropped || !exists
		}
		followed := slices.DeleteFunc(slices.Clone(changes), func(r signedRow) bool { return !slices.Contains(f.tables, r.table) })
		if !f.dropped && len(followed) > 0 {
			f.pending = append(f.pending, followed)
		}
	}
}

func (m *machine) subscribe(*session) {
	f := &follower{tables: slices.Sorted(maps.Keys(m.model.tables))}
	f.tables = f.tables[:min(len(f.tables), 1+m.pick("tables", 2))]
	var txn *Txn
	txn, f.sub = m.store.Subscribe(f.tables, 0)
	m.check(&session{txn: txn, state: m.model.begin()})
	m.followers = append(m.followers, f)
}

func (m *machine) take(*session) {
	for _, f := range m.followers {
		expect(m, "Ready", len(f.sub.Ready()) > 0, len(f.pending) > 0 || f.dropped)
		commits, _ := f.sub.Take()
		expect(m, "commits", len(commits), len(f.pending))
		for i, commit := range commits {
			expectAll(m, "changes", sortDeletions(signedRows(commit)), sortDeletions(f.pending[i]))
		}
		_, err := f.sub.Take()
		expect(m, "Take reports a drop", sqlerr.Is(err, sqlerr.UndefinedTable), f.dropped)
		f.pending = nil
	}
}

// sortDeletions sorts each stretch of deleted rows, as their order is not promised.
func sortDeletions(rows []signedRow) []signedRow {
	for from, to := 0, 0; from < len(rows); from = to + 1 {
		for to = from; to < len(rows) && rows[to].weight < 0; {
			to++
		}
		slices.SortFunc(rows[from:to], func(a, b signedRow) int { return cmp.Compare(a.serial, b.serial) })
	}
	return rows
}

func signedRows(commit Committed) (rows []signedRow) {
	for _, id := range slices.Sorted(maps.Keys(commit.Tables)) {
		for _, change := range commit.Tables[id] {
			for i, r := range rowsOf(change.Read()) {
				rows = append(rows, signedRow{id, change.Read().Weight(i), r})
			}
		}
	}
	return rows
}

// check compares all that a session can read.
func (m *machine) check(s *session) {
	if s.txn == nil {
		return
	}
	expect(m, "HasWrites", s.txn.HasWrites(), s.state.hasWrites())
	var keys []string
	for key, value := range s.txn.Range("") {
		expect(m, key, value, any(s.state.entries[key]))
		expect(m, key, s.txn.Get(key), value)
		keys = append(keys, key)
	}
	expectAll(m, "Range", keys, slices.Sorted(maps.Keys(s.state.entries)))
	for id, table := range s.state.tables {
		expectAll(m, "Scan", scanRows(s.txn.Scan(id)), table.rows)
		expect(m, "Count", s.txn.Count(id), int64(len(table.rows)))
		if table.isUnique {
			m.checkLookup(s.txn, id, table.rows)
		}
	}
}

func (m *machine) checkLookup(txn *Txn, id TableID, rows []row) {
	idsPlusOne := map[int64]int64{}
	for i, rowID := range scanIDs(txn.Scan(id)) {
		idsPlusOne[rows[i].key] = rowID + 1
	}
	delete(idsPlusOne, null)
	probes := slices.Concat(numbered(0, 40), rows)
	for i, got := range txn.Lookup(id, 0, batchOf(probes...).Columns[1:2], len(probes)) {
		expect(m, "Lookup", got, idsPlusOne[probes[i].key]-1)
	}
}
