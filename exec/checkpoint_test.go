package exec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
)

// inserter returns a function that commits rows to the stream s, and returns that commit.
func (w *world) inserter() func(rows []testRow) []storage.Committed {
	w.commit(0, nil)
	id := w.Get("public", "s").Storage
	_, subscription := w.store.Subscribe([]storage.TableID{id}, 0)
	return func(rows []testRow) []storage.Committed {
		check(w.t, w.Txn.Insert(id, batchOf(rows)))
		w.commit(startTime, nil)
		commits, err := subscription.Take()
		check(w.t, err)
		return commits
	}
}

// keyedRows returns a row for each of the keys [from, to).
func keyedRows(from, to int64) (rows []testRow) {
	for k := from; k < to; k++ {
		rows = append(rows, testRow{k, k % 1000, startTime})
	}
	return rows
}

// startPlain starts a flow with batches of the usual size, which is only checkpointed when the test says so.
func (w *world) startPlain(query string, checkpoints bool) *trial {
	r := &trial{TB: w.t, root: w.plan(query, false), now: startTime}
	env := r.env()
	env.BatchSize, env.Checkpoints = vector.DefaultBatchSize, checkpoints
	var err error
	r.Flow, err = Start(r.root, env, w.Txn)
	check(w.t, err)
	r.drain(nil)
	return r
}

func (r *trial) drain(commits []storage.Committed) {
	r.Feed(commits, r.now)
	check(r, r.Drain(r.Context(), func(*vector.Batch) error { return nil }))
}

// saveWhole makes a checkpoint of one piece at most.
func (r *trial) saveWhole() (piece []byte, isFull bool) {
	if isFull = r.BeginCheckpoint(); isFull {
		r.pieces = nil
	}
	if piece, _ = r.SaveChanges(math.MaxInt); piece != nil {
		r.pieces = append(r.pieces, piece)
	}
	r.head = r.SaveHead()
	return piece, isFull
}

var largeStates = map[string]string{
	"groups":      "SELECT k, count(*), max(v) FROM s GROUP BY k EMIT CHANGES",
	"windows":     "SELECT k, count(*) FROM s GROUP BY k, TUMBLE(ts, INTERVAL '1 hour') EMIT AFTER WATERMARK",
	"sessions":    "SELECT k, count(*) FROM s GROUP BY k, SESSION(ts, INTERVAL '1 hour') EMIT AFTER WATERMARK",
	"join":        "SELECT * FROM s JOIN t USING (k) EMIT CHANGES",
	"window join": "SELECT * FROM TUMBLE(s, ts, INTERVAL '1 hour') a JOIN TUMBLE(s2, ts, INTERVAL '1 hour') b USING (k, window_end) EMIT AFTER WATERMARK",
	"top-n":       "SELECT DISTINCT ON (k) * FROM s ORDER BY k, v DESC EMIT CHANGES",
}

func TestPiecesFollowWhatChanged(t *testing.T) {
	for name, query := range largeStates {
		w := newWorld(t)
		insert := w.inserter()
		r := w.startPlain(query, true)
		r.drain(insert(keyedRows(0, 20_000)))
		if piece, isFull := r.saveWhole(); !isFull || len(piece) < 100_000 {
			t.Errorf("%s: the first checkpoint has %d bytes; full: %t", name, len(piece), isFull)
		}
		if piece, isFull := r.saveWhole(); isFull || piece != nil {
			t.Errorf("%s: no change takes %d bytes; full: %t", name, len(piece), isFull)
		}
		r.drain(insert(keyedRows(19_998, 20_002)))
		if piece, isFull := r.saveWhole(); isFull || piece == nil || len(piece)+len(r.head) > 1000 {
			t.Errorf("%s: four rows take %d bytes, and a head of %d; full: %t", name, len(piece), len(r.head), isFull)
		}
	}
}

func TestWhenCheckpointsAreFull(t *testing.T) {
	w := newWorld(t)
	insert := w.inserter()
	groups, join := w.startPlain(largeStates["groups"], true), w.startPlain(largeStates["join"], true)
	var fulls [2][]int
	for round := range 9 {
		commits := insert(keyedRows(0, 8000))
		for i, r := range []*trial{groups, join} {
			r.drain(commits)
			if _, isFull := r.saveWhole(); isFull {
				fulls[i] = append(fulls[i], round)
			}
		}
	}
	if !slices.Equal(fulls[0], []int{0, 4, 8}) || !slices.Equal(fulls[1], []int{0}) {
		t.Errorf("the full checkpoints of state that is overwritten, and of state that grows, are %v", fulls)
	}
	if join.BeginCheckpoint() || !join.BeginCheckpoint() {
		t.Error("a checkpoint stands on one that has no head")
	}
}

func TestNoCheckpointWithBacklog(t *testing.T) {
	w := newWorld(t)
	insert := w.inserter()
	r := w.startPlain(largeStates["groups"], true)
	if r.Feed(insert(keyedRows(0, 1)), startTime); r.CanCheckpoint() {
		t.Error("a commit would be lost")
	}
}

func TestBadCheckpointsAreRefused(t *testing.T) {
	w := newWorld(t)
	insert := w.inserter()
	r := w.startPlain(largeStates["groups"], true)
	for range 3 {
		r.drain(insert(keyedRows(0, 5)))
		r.saveWhole()
	}
	expect := func(code sqlerr.Code, query string, head []byte, pieces ...[]byte) {
		t.Helper()
		if _, err := Restore(w.plan(query, false), r.env(), head, piecesOf(pieces)); !sqlerr.Is(err, code) {
			t.Fatalf("%s: got %v, want %s", query, err, code)
		}
	}
	query, p, random := largeStates["groups"], r.pieces, rand.New(rand.NewPCG(1, 1))
	damage := func(data []byte) []byte {
		if random.IntN(2) == 0 {
			return data[:random.IntN(len(data))]
		}
		data = slices.Clone(data)
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		return data
	}
	for range 100 {
		expect(sqlerr.DataCorrupted, query, damage(r.head), p...)
		expect(sqlerr.DataCorrupted, query, r.head, p[0], damage(p[1]), p[2])
	}
	for _, pieces := range [][][]byte{nil, p[:2], p[1:], {p[0], p[2], p[1]}, {p[0], p[1], p[2], p[2]}} {
		expect(sqlerr.DataCorrupted, query, r.head, pieces...)
	}
	for _, other := range largeStates {
		if other != query {
			expect(sqlerr.DataCorrupted, other, r.head, p...)
		}
	}
	expect(sqlerr.DataCorrupted, "SELECT k, count(*), min(v) FROM s GROUP BY k EMIT CHANGES", r.head, p...)
	expect(sqlerr.FeatureNotSupported, query, sealed(packed.Writer{stateVersion + 1}))
}

// BenchmarkCheckpoint measures on one thread what tracking costs a flow, and how fast its state is saved and restored.
func BenchmarkCheckpoint(b *testing.B) {
	const keys = 500_000
	for name, query := range largeStates {
		w := newWorld(b)
		insert, rows := w.inserter(), keyedRows(0, keys)
		rand.New(rand.NewPCG(1, 1)).Shuffle(keys, func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		r, untracked, tracked := w.startPlain(query, true), w.startPlain(query, false), w.startPlain(query, true)
		empty, commits := w.Txn.Frozen(), insert(rows)
		r.drain(commits)
		r.saveWhole()
		measure := func(what string, run func()) {
			b.Run(name+"/"+what, func(b *testing.B) {
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(b.N)*keys/b.Elapsed().Seconds()/1e6, "Mrows/s")
			})
		}
		rerun := func(like *trial) {
			flow, err := Start(like.root, like.Env, empty)
			check(b, err)
			(&trial{TB: b, Flow: flow, now: startTime}).drain(commits)
		}
		measure("untracked", func() { rerun(untracked) })
		measure("tracked", func() { rerun(tracked) })
		measure("save", func() {
			r.BeginCheckpoint() // One without a head makes the next a full one.
			r.BeginCheckpoint()
			for left := 1; left > 0; {
				_, left = r.SaveChanges(1 << 16)
			}
		})
		measure("restore", func() {
			_, err := Restore(r.root, r.Env, r.head, piecesOf(r.pieces))
			check(b, err)
		})
	}
}
