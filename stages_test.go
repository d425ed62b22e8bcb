package flowsql_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/slt"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/runner"
	"github.com/flowsql/flowsql/runner/worker"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// TestSQLLogicInStages demands the same answers of queries that are cut into serialized fragments, whose workers
// speak in frames. In the second run they are also restored now and then, to another number of workers.
func TestSQLLogicInStages(t *testing.T) {
	for name, most := range map[string]int{"one": 1, "rescaled": 4} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && most == 1 {
				t.Skip("the other run has more goroutines")
			}
			runScriptsIn(t, "streaming", func(t *testing.T, dir string) slt.Target {
				seed := uint64(crc32.ChecksumIEEE([]byte(t.Name())))
				return slt.Embedded(flowsql.Options{Threads: 1}.Staged(func(job flowsql.Job, env exec.Env, txn *storage.Txn, system []*catalog.Relation, show func(*exec.Flow)) (flowsql.Stepper, error) {
					if !job.Plan.Op.(*plan.Write).Continuous && job.Plan.Contains(readsSystem) {
						return nil, nil
					}
					c := &cluster{env: env, txn: txn, system: system, show: show, most: most, random: rand.New(rand.NewPCG(*firstSeed, seed))}
					return c, c.start(job, dir)
				})).Labelled("stages") // For the records that show a local flow's operators.
			})
		})
	}
}

func readsSystem(node *plan.Node) bool {
	read, ok := node.Op.(*plan.Read)
	return ok && catalog.IsSystemSchema(read.Relation.Schema)
}

// cluster is a runner within this process. In each step, every stage takes all that those before it have sent.
type cluster struct {
	env    exec.Env
	txn    *storage.Txn
	system []*catalog.Relation
	show   func(*exec.Flow)
	most   int
	random *rand.Rand

	query      *runner.Query
	stages     []*stage
	levels     map[int][]int64 // By exchange and sender.
	result     []*vector.Batch
	now        int64
	timer      int64
	isWorking  bool
	hasStarted bool
	fed        []feeding
}

type feeding struct {
	commits []storage.Committed
	now     int64
}

type stage struct {
	runner.Stage
	workers []*worker.Session
	heads   [][]byte
	pieces  [exec.CommonGroup + 1][][]byte
}

func (c *cluster) start(job flowsql.Job, dir string) (err error) {
	c.now = c.env.Context.Now
	c.query, err = runner.Prepare(job, worker.Fragment{
		Dir: dir, Threads: 1, BatchSize: c.env.BatchSize, SkipsErrors: c.env.SkipsErrors, StateTTL: c.env.StateTTL,
		Checkpoints: c.most > 1 && job.Plan.Op.(*plan.Write).Continuous,
	})
	if err != nil {
		return err
	}
	for _, s := range c.query.Stages {
		c.stages = append(c.stages, &stage{Stage: s})
	}
	return c.open(c.most)
}

func (c *cluster) open(parallelism int) error {
	c.levels = map[int][]int64{}
	for _, s := range c.stages {
		workers := parallelism
		if s.IsSingle {
			workers = 1
		}
		for _, exchange := range s.Outputs {
			c.levels[exchange] = slices.Repeat([]int64{exec.NotStarted}, workers)
		}
		s.workers = nil
		for i := range workers {
			s.workers = append(s.workers, &worker.Session{Txn: c.txn, System: c.system})
			var frames []worker.Frame
			for _, head := range s.heads {
				frames = append(frames, worker.Frame{Header: worker.Header{Kind: worker.Head}, Payload: head})
			}
			for group, pieces := range s.pieces {
				for _, piece := range pieces {
					if group == exec.CommonGroup || group*workers/exec.KeyGroups == i {
						frames = append(frames, worker.Frame{Header: worker.Header{Kind: worker.Piece, A: int32(group)}, Payload: piece})
					}
				}
			}
			open := worker.Header{Kind: worker.Open, A: int32(i), B: int32(parallelism), Value: c.now}
			if _, err := c.call(s, i, append(frames, worker.Frame{Header: open, Payload: s.Fragment})...); err != nil {
				return err
			}
		}
	}
	c.txn = nil
	c.show(c.first())
	return nil
}

// first is the flow that reads the stored relations.
func (c *cluster) first() *exec.Flow { return c.stages[0].workers[0].Flow() }

// call gives a worker frames by way of their bytes, passes its answer on, and returns the OK.
func (c *cluster) call(s *stage, i int, frames ...worker.Frame) (ok worker.Header, err error) {
	for _, f := range frames {
		var wire bytes.Buffer
		if err := f.Write(&wire); err != nil {
			return ok, err
		}
		if f, err = worker.ReadFrame(&wire); err != nil {
			return ok, err
		}
		if err := s.workers[i].Handle(context.Background(), f, func(answer worker.Frame) error { ok = answer.Header; return c.route(s, i, answer) }); err != nil {
			return ok, err
		}
	}
	return ok, nil
}

func (c *cluster) route(from *stage, sender int, f worker.Frame) (err error) {
	exchange := int(f.A)
	switch f.Kind {
	case worker.Notice:
		if f.A != worker.Trouble {
			c.env.Reject(exec.Rejected{Rows: int(f.Value), Reason: exec.Reason(f.A), Sample: []connector.Rejection{f.Problem()}})
		}
	case worker.Head:
		from.heads = append(from.heads, f.Payload)
		for group := range from.pieces {
			if f.A == 1 && (group*len(from.workers)/exec.KeyGroups == sender || group == exec.CommonGroup && sender == 0) {
				from.pieces[group] = nil
			}
		}
	case worker.Piece:
		from.pieces[f.A] = append(from.pieces[f.A], f.Payload)
	case worker.Level:
		c.levels[exchange][sender] = f.Value
		f.Value = slices.Min(c.levels[exchange])
		fallthrough
	case worker.Rows:
		if exchange == plan.ResultExchange && f.Kind == worker.Rows {
			batch, _, err := f.Batch()
			c.result = append(c.result, batch)
			return err
		}
		for _, to := range c.stages {
			for i := 0; i < len(to.workers) && slices.Contains(to.Inputs, exchange) && err == nil; i++ {
				if f.Kind == worker.Level || i == int(f.B) {
					_, err = c.call(to, i, f)
				}
			}
		}
	}
	return err
}

func (c *cluster) Feed(commits []storage.Committed, now int64) {
	if last := len(c.fed) - 1; last >= 0 && c.fed[last].now == now {
		c.fed[last].commits = append(c.fed[last].commits, commits...)
	} else {
		c.fed = append(c.fed, feeding{commits, now})
	}
}

// passTime stops at each timer on the way to the next commits, as a real clock would.
func (c *cluster) passTime() {
	if c.isWorking && c.hasStarted || len(c.fed) == 0 {
		return
	}
	if c.hasStarted && c.timer < c.fed[0].now {
		c.now = c.timer
		return
	}
	c.now, c.hasStarted = c.fed[0].now, true
	c.first().Feed(c.fed[0].commits, c.now)
	c.fed = c.fed[1:]
}

func (c *cluster) Step(context.Context) (rows []*vector.Batch, state exec.State, err error) {
	if err := c.maybeRescale(); err != nil {
		return nil, exec.Done, err
	}
	c.passTime()
	c.timer, c.isWorking, c.result = window.MaxTime, false, nil
	isDone := true
	for _, s := range c.stages {
		for i := range s.workers {
			for {
				ok, err := c.call(s, i, worker.Frame{Header: worker.Header{Kind: worker.Step, Value: c.now}})
				if err != nil {
					return nil, exec.Done, err
				}
				if state := exec.State(ok.A); state != exec.Working || len(s.Inputs) == 0 {
					c.timer, c.isWorking = min(c.timer, ok.Value), c.isWorking || state == exec.Working
					isDone = isDone && (state == exec.Done || !slices.Contains(s.Outputs, plan.ResultExchange))
					break
				}
			}
		}
	}
	switch {
	case isDone:
		return c.result, exec.Done, nil
	case c.isWorking || len(c.fed) > 0:
		return c.result, exec.Working, nil
	}
	return c.result, exec.Idle, nil
}

func (c *cluster) maybeRescale() error {
	if c.most == 1 || !c.query.IsContinuous || !c.hasStarted || c.isWorking || c.random.IntN(2) == 0 {
		return nil
	}
	for _, s := range c.stages {
		s.heads = nil
		for i := range s.workers {
			if _, err := c.call(s, i, worker.Frame{Header: worker.Header{Kind: worker.Checkpoint, Value: 1}}); err != nil {
				return fmt.Errorf("checkpoint: %w", err)
			}
		}
	}
	if c.random.IntN(2) == 0 {
		return nil // The next checkpoint adds to this one.
	}
	c.Close()
	if err := c.open(1 + c.random.IntN(c.most)); err != nil {
		return errors.Join(errors.New("restore"), err)
	}
	return nil
}

func (c *cluster) Pull(ctx context.Context) ([]*vector.Batch, exec.State, error) { return c.Step(ctx) }

func (c *cluster) HasBacklog() bool { return len(c.fed) > 0 || c.first().HasBacklog() }
func (c *cluster) NextTimer() int64 { return c.timer }

func (c *cluster) Watermark() int64 {
	if level := slices.Min(c.levels[plan.ResultExchange]); level >= exec.Ended-1 {
		return window.MaxTime
	} else if level > exec.NotStarted+1 {
		return level
	}
	return window.MinTime
}

func (c *cluster) Close() {
	for _, s := range c.stages {
		for _, w := range s.workers {
			w.Close()
		}
	}
}
