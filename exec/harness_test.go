package exec

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/lower"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/planner/rewrite"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/pgtext"
	"github.com/flowsql/flowsql/window"
)

const (
	second    = 1_000_000
	startTime = 1_700_000_000 * second
)

// rowFields are the columns of every relation in these tests.
var rowFields = []vector.Field{
	{Name: "k", Type: vector.Int8.Type()}, {Name: "v", Type: vector.Int8.Type()}, {Name: "w", Type: vector.Text.Type()}, {Name: "ts", Type: vector.Timestamp.Type()},
}

// testRow has a NULL for a negative k or v.
type testRow struct{ k, v, ts int64 }

func batchOf(rows []testRow) *vector.Batch {
	out := vector.NewBatchBuilder(vector.TypesOf(rowFields))
	for _, row := range rows {
		for i, value := range []int64{row.k, row.v} {
			if value < 0 {
				out.Columns[i].AppendNull()
			} else {
				vector.Append(out.Columns[i], value)
			}
		}
		out.Columns[2].AppendString(strings.Repeat("word", int(row.ts/second%5)))
		vector.Append(out.Columns[3], row.ts)
	}
	batch := out.Batch()
	batch.Rows = len(rows)
	return batch
}

func check(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// world is some empty stored relations: streams s and s2, a stream for each other kind of watermark, and tables t and t2.
type world struct {
	t     testing.TB
	store *storage.Store
	*catalog.Catalog
}

var trailing = window.WatermarkSpec{Kind: window.Delayed, Delay: 3 * second}

func newWorld(t testing.TB) *world {
	store := storage.New()
	w := &world{t, store, &catalog.Catalog{Txn: store.Begin(), User: catalog.Role{IsAdmin: true}, SearchPath: []string{"public"}}}
	w.PutSchema(&catalog.Schema{Name: "public"})
	w.define("s", nil, &trailing)
	w.define("s2", nil, &trailing)
	w.define("idle", nil, &trailing).Policy.IdleTimeout = 2 * second
	w.define("guessed", nil, &window.WatermarkSpec{Kind: window.Percentile, Percentile: 80})
	w.define("clocked", nil, &window.WatermarkSpec{Kind: window.Clock})
	w.define("t", nil, nil)
	w.define("t2", nil, nil)
	return w
}

// define adds a stream if there is a watermark, and otherwise a table. It is stored unless there is a source.
func (w *world) define(name string, source connector.Source, watermark *window.WatermarkSpec) *catalog.Relation {
	r := &catalog.Relation{OID: catalog.OID(20_000 + len(w.Relations())), Schema: "public", Name: name, Kind: catalog.Table, Columns: catalog.ColumnsOf(rowFields), Source: source}
	if watermark != nil {
		r.Kind, r.Watermark = catalog.Stream, &catalog.Watermark{Column: 3, Spec: *watermark}
	}
	if source == nil {
		r.Storage = w.Txn.Create(storage.Spec{Types: vector.TypesOf(rowFields), Stream: watermark != nil, ByValue: watermark == nil})
	}
	w.Put(r)
	return r
}

// commit commits the open transaction, with changes to tables by their values, and begins another.
func (w *world) commit(at int64, changes map[storage.TableID][]*vector.Batch) {
	check(w.t, w.Txn.Commit(storage.CommitOptions{Clock: func() int64 { return at }, Derive: func(commit *storage.Commit) error {
		for id, batches := range changes {
			check(w.t, commit.Apply(id, vector.Concat(batches)))
		}
		return nil
	}}))
	w.Txn = w.store.Begin()
}

func (w *world) plan(query string, hasTTL bool) *plan.Node {
	w.t.Helper()
	statements, err := sql.Parse(query)
	check(w.t, err)
	ctx := &function.Context{Zone: time.UTC, Now: startTime}
	bound, err := bind.Query(&bind.Env{Catalog: w.Catalog, Context: ctx}, statements[0].(*ast.Query))
	check(w.t, err)
	// So many rows are expected that operators get a shard for each thread.
	check(w.t, rewrite.Optimize(&rewrite.Env{Columns: bound.Columns, Context: ctx, Continuous: true, Rows: func(*catalog.Relation) int64 { return 1e7 }}, bound.Root))
	_, err = lower.Lower(lower.Query{Root: bound.Root, Columns: bound.Columns, Emit: bound.Emit, HasTTL: hasTTL})
	check(w.t, err)
	return bound.Root
}

func lines(batch *vector.Batch) []string {
	out := make([]string, batch.Rows)
	for _, column := range batch.Columns {
		format := pgtext.NewFormatter(column, time.UTC)
		for i := range out {
			if out[i] += "|"; !column.IsNull(i) {
				out[i] += "=" + string(format(nil, i))
			}
		}
	}
	return out
}

// trial runs a flow. If it has a random source, it also checkpoints it between steps, and now and then goes on from a restore.
type trial struct {
	testing.TB
	*Flow
	root   *plan.Node
	random *rand.Rand
	ttl    int64
	now    int64

	rejected atomic.Int64
	isBegun  bool
	head     []byte
	pieces   [][]byte
	held     map[[4]int]string // What the pieces have, by vertex, shard, table and id.
	restores int
	restored map[string]bool // The types of operator that were restored with some state.
}

func (w *world) start(root *plan.Node, ttl int64, random *rand.Rand) *trial {
	r := &trial{TB: w.t, root: root, random: random, ttl: ttl, now: startTime, restored: map[string]bool{}}
	var err error
	r.Flow, err = Start(root, r.env(), w.Txn)
	check(w.t, err)
	w.t.Cleanup(func() { r.Close() })
	return r
}

func (r *trial) env() Env {
	threads, batchSize := 1, 2
	if r.random != nil {
		threads, batchSize = 1+r.random.IntN(4), 1+r.random.IntN(3)
	}
	pool := NewPool(threads)
	r.Cleanup(pool.Close)
	return Env{
		Pool: pool, BatchSize: batchSize, Context: &function.Context{Zone: time.UTC, Now: r.now}, StateTTL: r.ttl, Checkpoints: r.random != nil,
		Reject: func(rejected Rejected) { r.rejected.Add(int64(rejected.Rows)) },
	}
}

// feed returns the rows, each after its weight, that follow from some commits and the time.
func (r *trial) feed(commits []storage.Committed, now int64) (rows []string) {
	r.now = now
	r.Feed(commits, now)
	for state := Working; state == Working; {
		var batches []*vector.Batch
		var err error
		batches, state, err = r.Step(r.Context())
		check(r, err)
		for _, batch := range batches {
			for i, line := range lines(batch) {
				rows = append(rows, fmt.Sprintf("%+d%s", batch.Weight(i), line))
			}
		}
		if r.random != nil && (state != Working || r.head != nil && !r.HasBacklog()) && !r.CanCheckpoint() {
			r.Fatal("a flow that has settled, and has no backlog, cannot be checkpointed")
		}
		if r.random != nil {
			r.interrupt()
		}
	}
	return rows
}

func (r *trial) interrupt() {
	switch n := r.random.IntN(10); {
	case n < 3:
		r.save(1 + r.random.IntN(6))
	case n < 6 && r.CanCheckpoint():
		isFirst := r.head == nil
		if r.checkpoint(); r.random.IntN(3) == 0 || r.restores == 0 && !isFirst {
			r.restore()
		}
	}
}

func (r *trial) save(mostRows int) (rowsLeft int) {
	if !r.isBegun && r.BeginCheckpoint() {
		r.pieces, r.held = nil, map[[4]int]string{}
	}
	r.isBegun = true
	piece, rowsLeft := r.SaveChanges(mostRows)
	if piece == nil {
		return rowsLeft
	}
	r.pieces = append(r.pieces, piece)
	for reader := unsealed(piece); len(*reader) > 0; {
		vertex, shard, table, s := reader.Count(), reader.Count(), reader.Count(), readSection(reader)
		for _, id := range s.gone {
			delete(r.held, [4]int{vertex, shard, table, int(id)})
		}
		if s.rows != nil {
			for i, line := range lines(s.rows) {
				r.held[[4]int{vertex, shard, table, int(s.live[i])}] = line
			}
		}
	}
	return rowsLeft
}

// checkpoint also checks that the pieces have the state as it is, since a change without a mark may take long to show.
func (r *trial) checkpoint() {
	for r.save(50) > 0 {
	}
	r.head, r.isBegun = r.SaveHead(), false
	state := map[[4]int]string{}
	for _, table := range r.runningTables() {
		var ids []uint32
		for id := range uint32(table.limit()) {
			if table.isLive(id) {
				ids = append(ids, id)
			}
		}
		for i, line := range lines(table.rowsAt(ids)) {
			state[[4]int{table.vertex, table.shard, table.index, int(ids[i])}] = line
		}
	}
	if maps.DeleteFunc(r.held, func(at [4]int, _ string) bool { return !r.vertices[at[0]].isRunning() }); !maps.Equal(state, r.held) {
		r.Fatalf("the pieces have\n%v\nand the state is\n%v", r.held, state)
	}
}

func (r *trial) restore() {
	for at := range r.held {
		r.restored[fmt.Sprintf("%T", r.vertices[at[0]].shards[0].operator)] = true
	}
	r.Close()
	flow, err := Restore(r.root, r.env(), r.head, piecesOf(r.pieces))
	check(r, err)
	r.Flow, r.restores = flow, r.restores+1
	r.Feed(nil, r.now)
}

func piecesOf(pieces [][]byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for i := 0; i < len(pieces) && yield(pieces[i], nil); i++ {
		}
	}
}
