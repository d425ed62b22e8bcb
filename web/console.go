package web

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	maxSQLBytes = 1 << 20
	// frameInterval is how often the console is told what has changed.
	frameInterval   = 200 * time.Millisecond
	noticesPerFrame = 20
)

// event is a line of the console's answer.
type event struct {
	Start  *heading `json:"start,omitempty"`
	Table  *frame   `json:"table,omitempty"` // It replaces the last.
	Notice *message `json:"notice,omitempty"`
	Tag    string   `json:"tag,omitempty"` // A statement has ended.
	Error  *message `json:"error,omitempty"`
	Done   bool     `json:"done,omitempty"` // All has committed.
}

// console runs statements, and sends their results at a pace that a browser can take, however fast they change.
type console struct {
	*session
	mutex   sync.Mutex
	table   *table // Of the statement in hand, or nil.
	notices int    // Since the last frame.
	broken  error  // Why nothing more can be sent.
}

// serveConsole runs the request's body as a Query message of PostgreSQL's protocol is run.
func serveConsole(client *session) error {
	text, err := io.ReadAll(http.MaxBytesReader(client.ResponseWriter, client.request.Body, maxSQLBytes))
	if _, isLong := errors.AsType[*http.MaxBytesError](err); isLong {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the console takes at most 1 MiB of SQL").WithHint("Run a longer script with psql, or with flowsql --connect.")
	} else if err != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "the request is incomplete")
	}
	client.Header().Set("Content-Type", "application/x-ndjson")
	c := &console{session: client}
	client.onNotice = c.notify
	ctx, stop := context.WithCancel(client.ctx)
	var pacing sync.WaitGroup
	pacing.Go(func() { c.pace(ctx, stop) })
	err = c.run(ctx, string(text))
	stop()
	if pacing.Wait(); err != nil {
		c.emit(event{Error: messageOf(err)})
	} else {
		c.emit(event{Done: true})
	}
	return nil
}

func (c *console) run(ctx context.Context, text string) error {
	statements, err := c.conn.Parse(text)
	for i := 0; i < len(statements) && err == nil; i++ {
		if len(statements) > 1 {
			c.conn.BeginGroup()
		}
		if err = c.execute(ctx, statements[i]); err != nil {
			c.conn.Fail() // The error may be the console's, of which the engine knows nothing.
		}
	}
	if err = cmp.Or(err, c.conn.EndGroup()); err == nil && c.conn.Status() != flowsql.Idle {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "the transaction was left open, and is rolled back").
			WithHint("Each run has a connection of its own, so put BEGIN and COMMIT in the same run.")
	}
	return err
}

func (c *console) execute(ctx context.Context, statement *flowsql.Statement) error {
	result, err := c.conn.Execute(ctx, statement, nil)
	if err != nil {
		return err
	}
	defer result.Close()
	if result.Copy != nil {
		return sqlerr.Unsupported("COPY TO STDOUT in the console").WithHint("Run the query itself, or COPY it to a file.")
	}
	var rows *table
	if result.Columns != nil {
		rows = newTable(result, c.conn.Zone())
		c.emit(event{Start: headingOf(result)})
	}
	c.locked(func() { c.table = rows })
	for err == nil {
		batch, readErr := result.Next(ctx)
		if err = readErr; err == nil {
			c.locked(func() { err = rows.apply(batch) })
		}
	}
	if _ = c.sendFrame(); !errors.Is(err, io.EOF) {
		return err
	}
	c.emit(event{Tag: result.Tag()})
	return nil
}

// pace stops the statement if its client takes nothing.
func (c *console) pace(ctx context.Context, stop func()) {
	for frames := time.Tick(frameInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-frames:
			if c.sendFrame() != nil {
				stop()
			}
		}
	}
}

func (c *console) sendFrame() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.notices = 0; c.table != nil && c.table.hasChanged {
		c.write(event{Table: c.table.frame()})
	}
	return c.broken
}

func (c *console) notify(notice *flowsql.Error) {
	c.locked(func() {
		if c.notices++; c.notices <= noticesPerFrame {
			c.write(event{Notice: messageOf(notice)})
		}
	})
}

func (c *console) emit(e event) { c.locked(func() { c.write(e) }) }

// write is called with the mutex held.
func (c *console) write(e event) {
	if c.broken == nil {
		c.broken = c.send(e)
	}
}

func (c *console) locked(do func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	do()
}
