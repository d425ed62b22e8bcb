//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	subscribers, writers, readers, cancellers = 100, 100, 250, 50

	thinkTime = 100 * time.Millisecond // The mean pause between a client's statements.
	drainTime = time.Minute            // How long after the run a row still counts as late, and not as lost.
)

// crowd is 500 connections that check every answer. Each writer numbers its own rows from 1.
type crowd struct {
	ctx   context.Context // Its cause is the first fault.
	fail  context.CancelCauseFunc
	until time.Time

	written [writers]atomic.Int64 // What the server has acknowledged.
	mutex   sync.Mutex
	times   map[string][]time.Duration
}

// measureCrowd fails on any error, any row that is lost or repeated, and any goroutine that outlives its connection.
func measureCrowd(b *bench) error {
	s := b.flowsql
	err := s.exec("CREATE STREAM events (writer integer, number integer)",
		"CREATE MATERIALIZED VIEW totals AS SELECT writer, count(*) AS number FROM events GROUP BY writer",
		"CREATE TABLE accounts (writer integer PRIMARY KEY, number integer)",
		fmt.Sprintf("INSERT INTO accounts SELECT generate_series(0, %d), 0", writers-1))
	if err != nil {
		return err
	}
	conns := make([]*pgconn.PgConn, subscribers+writers+readers+cancellers)
	for i := range conns {
		if conns[i], err = s.connect(); err != nil {
			return err
		}
	}
	c := &crowd{until: time.Now().Add(*crowdTime), times: map[string][]time.Duration{}}
	ctx, cancel := context.WithTimeoutCause(context.Background(), *crowdTime+drainTime, errors.New("an answer or a row never came"))
	defer cancel()
	c.ctx, c.fail = context.WithCancelCause(ctx)
	received := c.run(conns)
	if err := context.Cause(c.ctx); err != nil {
		return err
	}
	for _, conn := range conns {
		if err := conn.Close(c.ctx); err != nil {
			return err
		}
	}
	for _, kind := range []string{"writes", "reads", "cancels"} {
		show(fmt.Sprintf("%d connections: %d %s, ms p50 / p99", len(conns), len(c.times[kind]), kind), spread(c.times[kind]), "", "")
	}
	show(fmt.Sprintf("Rows to %d subscribers, none lost or repeated", subscribers), fmt.Sprint(received), "", "")
	return checkNothingIsLeft(c.ctx, s)
}

// run returns how many rows the subscribers got.
func (c *crowd) run(conns []*pgconn.PgConn) (received int64) {
	var working, following sync.WaitGroup
	followers := make([]*follower, subscribers)
	for i, conn := range conns {
		switch n := i - subscribers; {
		case n < 0:
			followers[i] = &follower{conn: conn, readsView: i%2 == 1}
			following.Go(func() { c.check("a subscriber", followers[i].follow(c.ctx)) })
		case n < writers:
			working.Go(func() { c.repeat("writes", func(turn int) error { return c.write(conn, n, turn+1) }) })
		case n < writers+readers:
			working.Go(func() { c.repeat("reads", func(turn int) error { return c.read(conn, turn) }) })
		default:
			working.Go(func() { c.repeat("cancels", func(turn int) error { return c.cancel(conn, turn) }) })
		}
	}
	working.Wait()
	for _, f := range followers {
		for writer := range f.seen {
			for f.seen[writer].Load() != c.written[writer].Load() && c.ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
		}
		c.check("ending a subscription", f.conn.CancelRequest(c.ctx))
	}
	following.Wait()
	for _, f := range followers {
		for writer := range f.seen {
			if seen, written := f.seen[writer].Load(), c.written[writer].Load(); seen != written {
				c.fail(fmt.Errorf("a subscriber saw %d of a writer's %d rows", seen, written))
			}
		}
		received += f.rows
	}
	return received
}

func (c *crowd) check(who string, err error) {
	if err != nil {
		c.fail(fmt.Errorf("%s: %w", who, err))
	}
}

func (c *crowd) repeat(kind string, do func(turn int) error) {
	var times []time.Duration
	for turn := 0; c.ctx.Err() == nil && (turn == 0 || time.Now().Before(c.until)); turn++ {
		time.Sleep(rand.N(2 * thinkTime))
		start := time.Now()
		c.check(kind, do(turn))
		times = append(times, time.Since(start))
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.times[kind] = append(c.times[kind], times...)
}

func (c *crowd) write(conn *pgconn.PgConn, writer, number int) error {
	err := conn.Exec(c.ctx, fmt.Sprintf("INSERT INTO events VALUES (%d, %d); UPDATE accounts SET number = %[2]d WHERE writer = %[1]d", writer, number)).Close()
	if err == nil {
		c.written[writer].Store(int64(number))
	}
	return err
}

var crowdReads = []string{
	"SELECT number FROM accounts WHERE writer = $1",
	"SELECT coalesce(max(number), 0) FROM totals WHERE writer = $1",
	"SELECT count(*) FROM events WHERE writer = $1",
}

// read must see each write that had returned before it, and at most one that has yet to.
func (c *crowd) read(conn *pgconn.PgConn, turn int) error {
	query, writer := crowdReads[turn%len(crowdReads)], rand.N(writers)
	least := c.written[writer].Load()
	got, err := number(c.ctx, conn, query, fmt.Append(nil, writer))
	if most := c.written[writer].Load() + 1; err == nil && (got < least || got > most) {
		return fmt.Errorf("%s gave %d, want %d to %d", query, got, least, most)
	}
	return err
}

func number(ctx context.Context, conn *pgconn.PgConn, query string, params ...[]byte) (int64, error) {
	result := conn.ExecParams(ctx, query, params, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) != 1 {
		return 0, errors.Join(result.Err, fmt.Errorf("%s gave %d rows", query, len(result.Rows)))
	}
	return strconv.ParseInt(string(result.Rows[0][0]), 10, 64)
}

var endless = []string{"SELECT * FROM totals EMIT CHANGES", "SELECT pg_sleep(1000)", "COPY (SELECT * FROM accounts EMIT CHANGES) TO STDOUT"}

// cancel repeats its request, since one that comes before the statement does nothing.
func (c *crowd) cancel(conn *pgconn.PgConn, turn int) error {
	ended := make(chan error, 1)
	go func() { ended <- conn.Exec(c.ctx, endless[turn%len(endless)]).Close() }()
	for {
		select {
		case err := <-ended:
			return unlessCanceled(err)
		case <-time.After(10 * time.Millisecond):
			c.check("a cancel request", conn.CancelRequest(c.ctx))
		}
	}
}

func unlessCanceled(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == "57014" {
		return nil
	}
	return errors.Join(errors.New("the query did not end by its cancel"), err)
}

// follower reads the stream, whose rows must come in order, or the view, which must withdraw each count before it gives a higher one.
type follower struct {
	conn      *pgconn.PgConn
	readsView bool
	seen      [writers]atomic.Int64
	rows      int64
}

func (f *follower) follow(ctx context.Context) error {
	from := "events"
	if f.readsView {
		from = "totals"
	}
	changes := f.conn.ExecParams(ctx, "SELECT writer, number FROM "+from+" EMIT CHANGES", nil, nil, nil, nil)
	var isShown [writers]bool
	for ; changes.NextRow(); f.rows++ {
		values := changes.Values()
		writer, writerErr := strconv.Atoi(string(values[1]))
		number, numberErr := strconv.ParseInt(string(values[2]), 10, 64)
		if err := errors.Join(writerErr, numberErr); err != nil {
			return err
		}
		last, isAdded := f.seen[writer].Load(), values[0][0] == '+'
		isNext := isAdded && number == last+1
		if f.readsView {
			isNext = isAdded != isShown[writer] && (isAdded && number > last || !isAdded && number == last)
		}
		if !isNext {
			return fmt.Errorf("%s gave %s after %d", from, values, last)
		}
		f.seen[writer].Store(number)
		isShown[writer] = isAdded
	}
	_, err := changes.Close()
	return unlessCanceled(err)
}
