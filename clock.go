package flowsql

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// clock is the system's time, until it is set by hand. It is safe for concurrent use.
type clock struct {
	manual   atomic.Pointer[int64]
	replayed atomic.Pointer[int64] // During recovery: the time of the commit that is being made again.
}

func (c *clock) now() int64 {
	if set := c.manual.Load(); set != nil {
		return *set
	}
	if then := c.replayed.Load(); then != nil {
		return *then
	}
	return time.Now().UnixMicro()
}

func (c *clock) isReplaying() bool { return c.replayed.Load() != nil }

func (c *clock) isManual() bool { return c.manual.Load() != nil }

// after returns a channel that is ready at a time, unless only ADVANCE CLOCK can bring that.
func (c *clock) after(deadline int64) <-chan time.Time {
	if deadline == window.MaxTime || c.isManual() {
		return nil
	}
	const longest = time.Hour // Keeps a far deadline from overflowing.
	return time.After(time.Duration(min(deadline-c.now(), longest.Microseconds())) * time.Microsecond)
}

func (c *Conn) advanceClock(ctx context.Context, statement *ast.AdvanceClock, params *bind.Params) (*Result, error) {
	value, err := bind.Constant(c.env(ctx, params), statement.To, vector.TimestampTZ.Type(), "ADVANCE CLOCK")
	if err != nil {
		return nil, err
	}
	to := vector.At[int64](value, 0)
	if value.IsNull(0) || to > window.MaxEventTime || to < -window.MaxEventTime {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the clock can be set only to a finite time")
	}
	if c.clock.isManual() && to < c.clock.now() {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the clock cannot go back")
	}
	if err := c.commitImplicit(); err != nil {
		return nil, err
	}
	if c.clock == &c.engine.clock && !c.options.SharesClock {
		c.clock = &clock{}
	}
	// What was committed so far arrived at the time that is about to end.
	for _, q := range c.engine.runningQueries() {
		if q.clock == c.clock && q.view == nil {
			q.collect()
			defer signal(q.wake)
		}
	}
	c.clock.manual.Store(&to)
	if c.txn.startedAt = to; c.clock == &c.engine.clock {
		err = c.engine.tick(c.notice)
	}
	return tagged("ADVANCE CLOCK"), err
}
