package worker

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

// Serve answers a runner until its frames end. After a Failure it returns the cause.
func Serve(ctx context.Context, in io.Reader, out io.Writer, memoryLimit int64) error {
	const buffer = 64 << 10
	from, to := bufio.NewReaderSize(in, buffer), bufio.NewWriterSize(out, buffer)
	session := &Session{MemoryLimit: memoryLimit}
	defer session.Close()
	reply := func(f Frame) error {
		if err := f.Write(to); err != nil || f.Kind != OK && f.Kind != Failure {
			return err
		}
		return to.Flush()
	}
	for {
		frame, err := ReadFrame(from)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = session.Handle(ctx, frame, reply)
		}
		if err != nil {
			return errors.Join(err, reply(failure(err)))
		}
	}
}

// passing marks a failure that a new attempt may not meet.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

func failure(err error) Frame {
	const connectionClass = "08"
	header, cause := Header{Kind: Failure}, sqlerr.From(err)
	_, isPassing := errors.AsType[passing](err)
	isLost := strings.HasPrefix(string(cause.Code), connectionClass) && cause.Code != sqlerr.ProtocolViolation
	if !connector.IsPermanent(err) && (isPassing || isLost || cause.Code == sqlerr.IOError) {
		header.A = 1
	}
	return problemFrame(header, connector.Rejection{Cause: cause})
}

// Session is one worker's life. The zero value is ready for use.
type Session struct {
	MemoryLimit int64 // For a fragment that has none.
	// An engine's own relations can be read only within its process, through these.
	Txn    *storage.Txn
	System []*catalog.Relation

	fragment     *Fragment
	fingerprint  []byte
	isContinuous bool
	place        exec.Place
	pool         *exec.Pool
	flow         *exec.Flow
	state        exec.State
	wake         chan struct{}
	outlet       *outlet // Nil without a sink.

	queued  []Frame       // What has come since the last request.
	levels  map[int]int64 // As last sent.
	results int64         // Rows of the result since the last OK.
	notices notices
	reply   func(Frame) error
}

// Flow returns the running stage, or nil before Open.
func (s *Session) Flow() *exec.Flow { return s.flow }

// Close frees all, and discards what the sink has not prepared.
func (s *Session) Close() {
	if s.outlet != nil {
		s.outlet.close()
	}
	if s.flow != nil {
		s.flow.Close()
	}
	if s.pool != nil {
		s.pool.Close()
	}
}

// Handle takes one frame. If that is a request, it passes the answer to reply. After an error the session can only be closed.
func (s *Session) Handle(ctx context.Context, f Frame, reply func(Frame) error) (err error) {
	defer sqlerr.Recover(&err)
	ok, isOpen := Header{Kind: OK}, s.flow != nil
	switch s.reply = reply; {
	case f.Kind == Rows, f.Kind == Level, f.Kind == Head, f.Kind == Piece:
		s.queued = append(s.queued, f)
		return nil
	case f.Kind == Verify:
		_, _, err = decodeFragment(f.Payload, catalog.Codec{System: s.System})
	case f.Kind == Open && !isOpen:
		err = s.open(ctx, f)
	case f.Kind == Step && isOpen:
		err = s.step(ctx, f.Value, f.A)
	case f.Kind == Checkpoint && isOpen && s.fragment.Checkpoints:
		err = s.checkpoint(ctx, f.Value)
	case f.Kind == Commit && isOpen:
		err = s.outlet.commit(ctx, f.Value)
	default:
		err = violation("a frame of kind %q is not expected now", f.Kind)
	}
	if err = cmp.Or(err, s.notices.send(s.flow, reply)); err != nil {
		return err
	}
	if s.flow != nil {
		ok.A, ok.B, ok.Value, s.results = int32(s.state), int32(s.results), s.flow.NextTimer(), 0
	}
	return reply(Frame{Header: ok})
}

func (s *Session) open(ctx context.Context, request Frame) error {
	f, root, err := decodeFragment(request.Payload, catalog.Codec{System: s.System})
	if err != nil {
		return err
	}
	zone, err := datetime.LoadZone(f.Zone)
	if err != nil {
		return err
	}
	threads := 1 // A runner gives a worker a core.
	if s.place = (exec.Place{Worker: int(request.A), Workers: int(request.B), Parallelism: int(request.B)}); f.IsSingle {
		s.place.Workers, threads = 1, cmp.Or(f.Threads, runtime.GOMAXPROCS(0))
	}
	if s.place.Worker < 0 || s.place.Worker >= s.place.Workers || s.place.Parallelism < 1 || s.place.Parallelism > exec.KeyGroups {
		return violation("there is no worker %d of %d", request.A, request.B)
	}
	s.fragment, s.fingerprint, s.isContinuous = f, fingerprint(root, f.Zone), root.Op.(*plan.Write).Continuous
	s.pool, s.wake, s.levels = exec.NewPool(threads), make(chan struct{}, 1), map[int]int64{}
	env := exec.Env{
		Pool: s.pool, BatchSize: cmp.Or(f.BatchSize, vector.DefaultBatchSize), Context: &function.Context{Zone: zone, Now: f.Now},
		MemoryLimit: cmp.Or(f.MemoryLimit, s.MemoryLimit), SkipsErrors: f.SkipsErrors, StateTTL: f.StateTTL, SkipsHistory: f.SkipsHistory, Checkpoints: f.Checkpoints,
		Place: s.place, Reject: s.notices.reject, Wake: s.signal,
	}
	if s.isContinuous {
		env.Context.Now = request.Value
	}
	saved, err := s.takeSaved()
	if err != nil {
		return err
	}
	if saved.heads == nil {
		s.flow, err = exec.Start(root, env, s.Txn)
	} else {
		s.flow, err = exec.RestoreKeyGroups(root, env, saved.heads, saved.pieces)
	}
	if s.Txn = nil; err == nil && f.Sink != nil {
		s.outlet, err = openOutlet(ctx, f, s.place, saved.slots)
	}
	return err
}

func (s *Session) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}
