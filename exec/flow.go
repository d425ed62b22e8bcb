// Package exec runs a finished plan on this machine.
//
// A Flow is passive: it has no goroutine, clock or connection. Its owner feeds it commits and
// the time, and calls Step. Each step takes some rows from the sources and moves them, and
// the watermark that follows them, through every operator. A batch query is the case in which
// nothing is fed, and the watermark jumps to infinity at the end.
//
// Within a step, operators run in the order of the plan, and the workers of a Pool share the
// work of each. Operators without state run one after another on a batch while it is in the
// cache (lane.go). Those with state are sharded by key, and get their rows in the order in
// which one worker would have sent them, so that results do not depend on the threads.
//
// A Flow belongs to one goroutine at a time.
package exec

import (
	"context"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// Env is what a flow needs besides its plan.
type Env struct {
	Pool      *Pool
	BatchSize int
	// Context is the flow's own. Its Now is the time at the start, and then follows the flow's clock.
	Context     *function.Context
	MemoryLimit int64 // The bytes that the query's state may take. Zero is no limit.
	// SpillDir is where a batch query keeps the state that does not fit. Empty is the system's temporary directory.
	SpillDir string
	// SkipsHistory leaves out the rows that stored streams hold at the start.
	SkipsHistory bool
	// SkipsErrors sets aside a row on which an expression fails.
	SkipsErrors bool
	// StateTTL, unless it is zero, is how long the state of an untouched key is kept.
	StateTTL int64
	// MeasuresPeaks records the most state that each operator has had after a step.
	MeasuresPeaks bool
	// Checkpoints has the flow track which of its state changes, for SaveChanges.
	Checkpoints bool
	// Wake is called, by any goroutine, when an external stream has given an Idle flow work.
	Wake func()
	// IsPulled, unless it is nil, picks the Reads from which only Pull takes rows.
	IsPulled func(*plan.Node) bool
	// Reject is told of rows that are left out, by any worker.
	Reject func(Rejected)
	Place  Place

	// The rounds of a Recursive inherit these from their query.
	isContinuous bool
	heldOutside  int64 // Bytes of state in the flows around this one.
}

// Rejected is some rows that were left out for one reason.
type Rejected struct {
	Rows   int
	Reason Reason
	Sample []connector.Rejection // The last few of them.
}

// Reason says why rows were left out.
type Reason uint8

// The reasons.
const (
	BadRow Reason = iota
	LateRow
	LateRevision // An operator below changed a row whose window had closed.
)

// State says what a flow can do next.
type State uint8

// The states.
const (
	Working State = iota // Another step may give more.
	Idle                 // Nothing happens until a commit, NextTimer or Env.Wake.
	Done
)

// batchesPerStep bounds what a step takes from a partition: under 100,000 rows by default.
const batchesPerStep = 48

// Flow is a running plan.
type Flow struct {
	Env
	vertices []*vertex // Each after its inputs. The last is the Write.
	sources  []*source
	lanes    []*lane // By worker.
	tables   *tables
	closers  []func()
	result   []*vector.Batch
	isTree   bool // No vertex has two consumers.
	rowBytes int  // The widest that a batch query's rows have been.

	commits      []storage.Committed // Fed, and not yet given to the sources.
	clock        int64               // The latest time given. Context.Now follows it as timers and commits are dealt with.
	watchesClock bool
	// byCommit keeps commits in steps of their own, for a side input.
	byCommit bool
	// isSettled is set once all that the tables held at the start has been read.
	isSettled bool
	isPulling bool
	isDue     bool // The next step must run, whatever the sources have.
	ctx       context.Context

	trace     *trace // Nil for a batch query.
	saved     savedSoFar
	restoring []savedVertex // By vertex, during Restore.
}

// Start prepares to run a plan on what the transaction now sees. It does not keep the transaction.
func Start(root *plan.Node, env Env, txn *storage.Txn) (*Flow, error) {
	f, err := start(root, env, &tables{rows: snapshot(root, txn)})
	if err == nil && env.Checkpoints {
		f.trackChanges()
	}
	return f, err
}

func newFlow(env Env, read *tables) *Flow {
	env.isContinuous = env.isContinuous || env.Checkpoints
	return &Flow{Env: env, tables: read, lanes: make([]*lane, env.Pool.threads), clock: env.Context.Now, isTree: true, isDue: true}
}

func start(root *plan.Node, env Env, read *tables) (*Flow, error) {
	env.isContinuous = env.isContinuous || root.Op.(*plan.Write).Continuous
	f := newFlow(env, read)
	if _, err := f.add(root, map[*plan.Subplan]*vertex{}); err != nil {
		f.Close()
		return nil, err
	}
	f.startTrace()
	f.isSettled = !slices.ContainsFunc(f.sources, func(s *source) bool { return s.isPreloaded })
	return f, nil
}

// Close frees the sources and the state, and leaves only the figures. It may be called again.
func (f *Flow) Close() {
	for _, s := range f.sources {
		s.close()
	}
	for _, closer := range f.closers {
		closer()
	}
	for _, v := range f.vertices {
		v.shards, v.passes, v.wants, v.newTransform = nil, nil, nil, nil
		v.disk.close()
	}
	clear(f.lanes)
	f.commits, f.tables = nil, nil
}

// Tables returns the stored relations whose commits a plan's flow must be fed.
func Tables(root *plan.Node) []storage.TableID {
	var ids []storage.TableID
	root.Walk(func(node *plan.Node) {
		if read, ok := node.Op.(*plan.Read); ok && read.Relation.Storage != 0 && !slices.Contains(ids, read.Relation.Storage) {
			ids = append(ids, read.Relation.Storage)
		}
	})
	return ids
}

// Feed queues commits, and moves the clock to now. The flow takes each commit at its time of arrival,
// after the timers that were due by then, so its results do not depend on when Step is called.
func (f *Flow) Feed(commits []storage.Committed, now int64) {
	if now < f.clock {
		f.Context.Now, f.clock = min(f.Context.Now, now), now
	}
	for _, commit := range commits {
		commit.Arrival = min(max(commit.Arrival, f.clock), now)
		f.commits = append(f.commits, commit)
	}
	f.clock = now
}

// HasBacklog reports whether steps have yet to take all the commits that were fed, or the history before them.
func (f *Flow) HasBacklog() bool {
	return len(f.commits) > 0 || slices.ContainsFunc(f.sources, (*source).hasBacklog)
}

// NextTimer returns the time at which the clock alone gives the flow work, or window.MaxTime.
func (f *Flow) NextTimer() int64 {
	next := int64(window.MaxTime)
	if !f.watchesClock {
		return next
	}
	for _, v := range f.vertices {
		if timer := v.nextTimer(f.Context.Now); v.isNeeded && !v.ended && timer > f.Context.Now {
			next = min(next, timer)
		}
	}
	return next
}

// Step does a bounded amount of work, and returns the rows that it gave. After an error the flow can only be closed.
func (f *Flow) Step(ctx context.Context) (rows []*vector.Batch, state State, err error) {
	defer sqlerr.Recover(&err)
	root := f.vertices[len(f.vertices)-1]
	if root.ended {
		return nil, Done, nil
	}
	f.ctx, f.Context.Done, f.result = ctx, ctx.Done(), nil
	if err := f.checkCancelled(); err != nil {
		return nil, Done, err
	}
	if f.awaitsSenders() {
		return nil, Idle, nil
	}
	f.markWanted()
	before := f.Context.Now
	hasWork := f.admit() || f.isDue
	fetched, err := f.fetch()
	if err != nil {
		if cause := f.checkCancelled(); cause != nil { // A source that stops waiting does not know why.
			err = cause
		}
		return nil, Done, err
	}
	if hasWork = hasWork || fetched; !hasWork && (f.Context.Now == before || !f.watchesClock) {
		return nil, Idle, nil
	}
	f.isDue = false
	f.advanceWatermarks()
	for _, v := range f.vertices {
		if err := f.run(v); err != nil {
			return nil, Done, err
		}
	}
	if f.trace.endStep(f); root.loaded && !f.isSettled {
		f.isSettled, f.isDue = true, true
	}
	switch {
	case root.ended:
		state = Done
	case !hasWork && !f.isDue:
		state = Idle
	}
	return f.result, state, f.checkMemory()
}

// Pull is a Step that also reads the sources that Env.IsPulled picks.
func (f *Flow) Pull(ctx context.Context) (rows []*vector.Batch, state State, err error) {
	f.isPulling = true
	defer func() { f.isPulling = false }()
	return f.Step(ctx)
}

// Drain runs steps until the flow is idle or done, and passes on each batch of its rows.
func (f *Flow) Drain(ctx context.Context, emit func(*vector.Batch) error) error {
	for {
		rows, state, err := f.Step(ctx)
		for i := 0; i < len(rows) && err == nil; i++ {
			err = emit(rows[i])
		}
		if err != nil || state != Working {
			return err
		}
	}
}

// markWanted finds the vertices whose rows can still matter, and those of them that should be read now.
func (f *Flow) markWanted() {
	for i, v := range slices.Backward(f.vertices) {
		v.isNeeded, v.isWanted = i == len(f.vertices)-1, i == len(f.vertices)-1
		for _, out := range v.outputs {
			if out.to.isNeeded && !out.to.ended {
				v.isNeeded = true
				v.isWanted = v.isWanted || out.to.isWanted && (out.to.wants == nil || out.to.wants(out.port))
			}
		}
	}
}

// admit moves the clock to the next event, and gives the sources the commits of that moment. It reports whether there was an event.
func (f *Flow) admit() bool {
	// Commits that are this close count as simultaneous, so that a busy writer does not cost a step each.
	const instant = 1000
	if !f.isSettled || f.isDue || slices.ContainsFunc(f.sources, (*source).hasBacklog) {
		return false
	}
	next, timer := f.clock, f.NextTimer()
	if len(f.commits) > 0 {
		next = min(next, f.commits[0].Arrival)
	}
	if f.Context.Now = max(f.Context.Now, min(next, timer)); timer <= next {
		return true
	}
	taken := 0
	for _, commit := range f.commits {
		if taken > 0 && (f.byCommit || f.watchesClock && commit.Arrival >= min(next+instant, timer)) {
			break
		}
		for _, s := range f.sources {
			s.admit(commit)
		}
		taken++
	}
	clear(f.commits[:taken])
	f.commits = f.commits[taken:]
	return taken > 0
}

// fetch has the sources take this step's rows. Of those with watermarks only the one furthest
// behind does, or state would grow with the gap between them.
func (f *Flow) fetch() (fetched bool, err error) {
	var ready []*source
	behind := int64(window.MaxTime)
	for _, s := range f.sources {
		if !s.vertex.isNeeded {
			s.close()
		} else if s.vertex.isWanted && (f.isSettled || s.isPreloaded) {
			hasChanged, err := s.adoptSplits()
			if err != nil {
				return false, err
			}
			if fetched = fetched || hasChanged; s.poll() && (s.next == nil || !s.isPulled || f.isPulling) {
				if ready = append(ready, s); s.tracks {
					behind = min(behind, s.watermark)
				}
			}
		}
	}
	for _, s := range ready {
		if !s.tracks || s.watermark == behind {
			if err := s.fetch(); err != nil {
				return false, err
			}
		}
	}
	return fetched || len(ready) > 0, nil
}

func (f *Flow) checkCancelled() error {
	select {
	case <-f.Context.Done:
		return sqlerr.From(context.Cause(f.ctx))
	default:
		return nil
	}
}

func (f *Flow) reject(rejected Rejected) {
	if f.Reject != nil {
		f.Reject(rejected)
	}
}
