package exec

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Pool is the workers that all flows share. A flow's own goroutine works through its tasks,
// and idle workers steal from it, so that no flow waits for another. It is safe for concurrent use.
type Pool struct {
	threads int
	workers sync.WaitGroup

	mutex    sync.Mutex
	hasWork  sync.Cond
	jobs     []*job   // Those that may have tasks left to take.
	errands  []func() // Work ahead of need, for a worker that has nothing else.
	turn     int
	isClosed bool
}

// job is some tasks that may run at the same time.
type job struct {
	run func(worker, task int) error
	// Each worker starts on a stretch of its own. Neighbouring rows tend to share keys, so its combiner then does more.
	stretches []stretch
	left      atomic.Int64
	done      chan struct{}

	mutex      sync.Mutex
	err        error
	failedTask atomic.Int64 // The first that failed, or else tasks.
}

// stretch is the tasks [next, end).
type stretch struct {
	next atomic.Int64
	end  int64
}

// NewPool starts the workers that bring a flow's goroutine up to that many threads.
func NewPool(threads int) *Pool {
	p := &Pool{threads: threads}
	p.hasWork.L = &p.mutex
	for worker := 1; worker < threads; worker++ {
		p.workers.Go(func() { p.serve(worker) })
	}
	return p
}

// Close stops the workers. Flows go on without them.
func (p *Pool) Close() {
	p.mutex.Lock()
	p.isClosed, p.errands = true, nil
	p.mutex.Unlock()
	p.hasWork.Broadcast()
	p.workers.Wait()
}

// each runs tasks, each with the number of its worker, which is 0 for the caller. It returns the
// error of the first task that failed, whichever worker came to one first.
func (p *Pool) each(tasks int, run func(worker, task int) error) error {
	if tasks <= 1 || p.threads == 1 {
		return inTurn(tasks, run)
	}
	j := &job{run: run, stretches: make([]stretch, min(p.threads, tasks)), done: make(chan struct{})}
	for i := range j.stretches {
		j.stretches[i].next.Store(int64(i * tasks / len(j.stretches)))
		j.stretches[i].end = int64((i + 1) * tasks / len(j.stretches))
	}
	j.left.Store(int64(tasks))
	j.failedTask.Store(int64(tasks))
	p.mutex.Lock()
	p.jobs = append(p.jobs, j)
	p.mutex.Unlock()
	p.hasWork.Broadcast()

	for j.runOne(0) {
	}
	p.withdraw(j)
	for j.left.Load() > 0 && p.runErrand() {
	}
	<-j.done
	return j.err
}

func inTurn(tasks int, run func(worker, task int) error) error {
	for task := range tasks {
		if err := run(0, task); err != nil {
			return err
		}
	}
	return nil
}

// offer lets an idle worker do something that its owner will otherwise do itself.
func (p *Pool) offer(errand func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.threads > 1 && !p.isClosed {
		p.errands = append(p.errands, errand)
		p.hasWork.Signal()
	}
}

func (p *Pool) serve(worker int) {
	for {
		p.mutex.Lock()
		for len(p.jobs) == 0 && len(p.errands) == 0 && !p.isClosed {
			p.hasWork.Wait()
		}
		var j *job
		if len(p.jobs) > 0 {
			// A task at a time from each job in turn, so that a heavy query does not starve a light one.
			p.turn++
			j = p.jobs[p.turn%len(p.jobs)]
		}
		isClosed := p.isClosed
		p.mutex.Unlock()
		switch {
		case isClosed:
			return
		case j == nil:
			p.runErrand()
		case !j.runOne(worker):
			p.withdraw(j)
		}
	}
}

func (p *Pool) withdraw(j *job) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.jobs = slices.DeleteFunc(p.jobs, func(other *job) bool { return other == j })
}

func (p *Pool) runErrand() bool {
	p.mutex.Lock()
	if len(p.errands) == 0 {
		p.mutex.Unlock()
		return false
	}
	errand := p.errands[0]
	p.errands[0], p.errands = nil, p.errands[1:]
	p.mutex.Unlock()
	errand()
	return true
}

// take returns the next task of the worker's own stretch, or else steals one.
func (j *job) take(worker int) (task int64, found bool) {
	for i := range j.stretches {
		if s := &j.stretches[(worker+i)%len(j.stretches)]; s.next.Load() < s.end {
			if task = s.next.Add(1) - 1; task < s.end {
				return task, true
			}
		}
	}
	return 0, false
}

// runOne reports whether there was a task left to run.
func (j *job) runOne(worker int) bool {
	task, found := j.take(worker)
	if !found {
		return false
	}
	if task < j.failedTask.Load() {
		if err := j.guarded(worker, int(task)); err != nil {
			j.mutex.Lock()
			if task < j.failedTask.Load() {
				j.failedTask.Store(task)
				j.err = err
			}
			j.mutex.Unlock()
		}
	}
	if j.left.Add(-1) == 0 {
		close(j.done)
	}
	return true
}

func (j *job) guarded(worker, task int) (err error) {
	defer sqlerr.Recover(&err)
	return j.run(worker, task)
}
