package flowsql

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Checkpoint is the statement CHECKPOINT. It waits for the sinks whose queries can end to do so, takes a checkpoint
// if there is a data directory, and returns once every sink has committed its rows so far.
// It fails while a sink has failed, since rows of that one are missing.
func (e *Engine) Checkpoint(ctx context.Context) error {
	for _, m := range e.mirrors.current() {
		if m.isStuck.Load() {
			signal(m.retry)
		}
	}
	for _, v := range e.currentViews() {
		if v.sink == nil || v.root.Unbounded {
			continue
		}
		if err := v.awaitEnd(ctx); err != nil {
			return sqlerr.From(err)
		}
	}
	if err := e.flush(ctx, e.currentViews()); err != nil {
		return sqlerr.From(err)
	}
	for _, v := range e.currentViews() {
		if failure := v.failure.Load(); failure != nil && v.sink != nil {
			return failure
		}
	}
	return nil
}

func (c *Conn) checkpoint(ctx context.Context) (*Result, error) {
	if !c.catalog().User.IsAdmin {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "must be superuser to do CHECKPOINT")
	}
	if err := c.commitImplicit(); err != nil {
		return nil, err
	}
	return tagged("CHECKPOINT"), c.engine.Checkpoint(ctx)
}

// awaitEnd returns once the view has read its external streams, or its sink is in trouble.
func (v *view) awaitEnd(ctx context.Context) error {
	for {
		select {
		case <-v.pulled:
			return nil
		case <-v.held:
			if err := v.engine.flush(ctx, []*view{v}); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// flush takes a checkpoint, and waits for those of the views that are sinks.
func (e *Engine) flush(ctx context.Context, views []*view) (err error) {
	if err := e.checkpoints.take(); err != nil {
		return err
	}
	for _, v := range views {
		if v.sink != nil {
			err = cmp.Or(err, v.sink.flush(ctx))
		}
	}
	return err
}

// flushDropped lets the sinks that the transaction drops deliver what they have, and warns of what they cannot.
func (c *Conn) flushDropped() {
	ctx, cancel := context.WithTimeout(context.Background(), partingPatience)
	defer cancel()
	for _, v := range c.engine.currentViews() {
		if v.sink == nil || !c.txn.rows.HasDropped(v.relation.Storage) {
			continue
		}
		if err := c.engine.flush(ctx, []*view{v}); err != nil {
			c.notice(v.sink.undelivered(err))
		}
		if c.hasPendingInput(v) {
			c.notice(sqlerr.New(sqlerr.SuccessfulCompletion, "sink %q ends without the rows that this transaction has written", v.name()).
				WithHint("To have them delivered, commit them before the sink is dropped."))
		}
	}
}

// partingPatience is how long a sink gets for its last rows, when it is dropped or the engine is closed.
const partingPatience = 10 * time.Second

func (s *sink) undelivered(cause error) *Error {
	if errors.Is(cause, context.DeadlineExceeded) {
		cause = errors.New("its system did not answer in time")
	}
	return sqlerr.New(sqlerr.IOError, "sink %q has not delivered %d rows: %s", s.view.name(), s.waiting(), sqlerr.From(cause).Message)
}
