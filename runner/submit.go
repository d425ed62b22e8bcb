package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/flowsql/flowsql"
	flow "github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/runner/worker"
	"github.com/flowsql/flowsql/vector"
)

// Submitter is the flowsql.Runner that sends a connection's queries to an engine. It belongs to one goroutine.
type Submitter struct {
	Engine      Engine
	Binary      string // What runs as `BINARY worker`.
	Parallelism int
	// Fragment has what all stages share: their directory and memory limit, and whether results are only counted.
	Fragment worker.Fragment
	// Detaches leaves the sinks running on the cluster.
	Detaches bool
	// OnlyChecks refuses what could not run, and starts nothing. Each query that could run then fails with ErrChecked.
	OnlyChecks bool
	Status     func(text string)
	Notice     func(*sqlerr.Error)

	sinks     []flowsql.Job
	driver    *driver
	isRunning bool // The driver has a job.
}

// ErrChecked stands for the rows of a query that was only checked.
var ErrChecked = sqlerr.New(sqlerr.SuccessfulCompletion, "the query can be submitted")

// Query is that of flowsql.Runner.
func (s *Submitter) Query(job flowsql.Job) (next func(context.Context) (*vector.Batch, error), stop func(), err error) {
	prepared, err := s.prepare(job)
	if err != nil {
		return nil, nil, err
	}
	if s.OnlyChecks {
		return nil, nil, ErrChecked
	}
	next = func(ctx context.Context) (*vector.Batch, error) {
		if !s.isRunning {
			if err := s.start(ctx, &Job{Queries: []*Query{prepared}, Collects: !s.Fragment.Discards}); err != nil {
				return nil, err
			}
		}
		return s.await(ctx)
	}
	return next, s.stop, nil
}

// SetSinks is that of flowsql.Runner.
func (s *Submitter) SetSinks(jobs []flowsql.Job) error {
	s.sinks = jobs
	for i := 0; i < len(jobs) && s.OnlyChecks; i++ {
		if _, err := s.prepare(jobs[i]); err != nil {
			return err
		}
	}
	return nil
}

// HasSinks reports whether RunSinks has anything to run.
func (s *Submitter) HasSinks() bool { return len(s.sinks) > 0 }

// RunSinks runs all the sinks as one job, until they end. If the context ends first, it stops them with a savepoint.
func (s *Submitter) RunSinks(ctx context.Context) error {
	job := &Job{Checkpoints: true, Detaches: s.Detaches}
	for _, sink := range s.sinks {
		query, err := s.prepare(sink)
		if err != nil {
			return err
		}
		job.Queries = append(job.Queries, query)
	}
	if err := s.start(ctx, job); err != nil {
		return err
	}
	_, err := s.await(ctx)
	if ctx.Err() != nil && s.isRunning {
		if err = s.driver.send(stopFrame, nil); err == nil {
			_, err = s.await(context.WithoutCancel(ctx))
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Close ends the driver.
func (s *Submitter) Close() {
	if s.driver != nil {
		s.driver.close()
	}
}

func (s *Submitter) prepare(job flowsql.Job) (*Query, error) {
	if err := check(job); err != nil {
		return nil, err
	}
	query, err := Prepare(job, s.Fragment)
	if err == nil {
		err = s.Engine.Accepts(query)
	}
	if err == nil && s.OnlyChecks {
		err = verify(s.Binary, query)
	}
	return query, err
}

func (s *Submitter) start(ctx context.Context, job *Job) (err error) {
	job.Binary, job.Parallelism = s.Binary, s.Parallelism
	if job.Settings, err = s.Engine.Settings(ctx, job); err != nil {
		return err
	}
	for _, query := range job.Queries {
		if query.WhyWhole != "" && s.Parallelism > 1 {
			s.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "%s runs in one worker, since %s", query.Name, query.WhyWhole))
		}
	}
	if s.driver == nil {
		if s.driver, err = startDriver(ctx, s.Engine); err != nil {
			return err
		}
	}
	err = s.driver.submit(job)
	s.isRunning = err == nil
	return err
}

// await returns the job's next rows, or io.EOF, and tells of all else that the driver says.
func (s *Submitter) await(ctx context.Context) (*vector.Batch, error) {
	for {
		var frame worker.Frame
		select {
		case frame = <-s.driver.answers:
		case <-ctx.Done():
			return nil, sqlerr.From(context.Cause(ctx))
		}
		switch frame.Kind {
		case worker.Rows:
			batch, _, err := frame.Batch()
			return batch, err
		case statusFrame:
			s.Status(string(frame.Payload))
			continue
		case worker.Notice:
			s.Notice(noticeIn(frame))
			continue
		}
		s.isRunning = false
		return nil, s.outcome(frame)
	}
}

func (s *Submitter) outcome(last worker.Frame) error {
	switch {
	case last.Kind == worker.Failure:
		return last.Problem().Cause
	case last.Kind != worker.OK:
		return s.driver.died()
	case len(last.Payload) > 0:
		s.Status(fmt.Sprintf("stopped; go on with --from-savepoint %s", last.Payload))
	case last.A == 0:
		s.Status(fmt.Sprintf("finished with %d rows in %.2f s", last.Value, (time.Duration(last.B) * time.Millisecond).Seconds()))
	}
	return io.EOF
}

func noticeIn(frame worker.Frame) *sqlerr.Error {
	last := frame.Problem()
	if frame.A == worker.Trouble {
		return sqlerr.New(sqlerr.Warning, "a source is being tried again: %s", last.Cause.Message)
	}
	why := map[flow.Reason]string{flow.BadRow: "could not be used", flow.LateRow: "came too late", flow.LateRevision: "changed too late"}[flow.Reason(frame.A)]
	notice := sqlerr.New(sqlerr.SuccessfulCompletion, "rows left out so far that %s: %d", why, frame.Value).
		WithDetail("%s", strings.TrimSpace(fmt.Sprintf("The last: %s. %s", last.Cause.Message, last.Row)))
	notice.Where = last.Cause.Where
	return notice
}

// stop cancels the query that is running, if one is.
func (s *Submitter) stop() {
	if !s.isRunning || s.driver.send(stopFrame, nil) != nil {
		return
	}
	for s.isRunning {
		_, _ = s.await(context.Background()) // Nobody wants its rows any more, or its error.
	}
}
