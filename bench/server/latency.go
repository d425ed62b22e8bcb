//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// paced calls do at a steady rate, or as soon after as the last call allows.
func paced(perSecond int, do func(i int) error) error {
	start := time.Now()
	for i := range perSecond * *seconds {
		// Go's own timers are only good to a millisecond.
		for due := start.Add(time.Duration(i) * time.Second / time.Duration(perSecond)); time.Until(due) > 0; {
			_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(time.Until(due)))), nil) // If it is cut short, it is repeated.
		}
		if err := do(i); err != nil {
			return err
		}
	}
	return nil
}

func measurePush(b *bench) error {
	s := b.flowsql
	err := s.exec("CREATE STREAM events (id integer, account integer)", "CREATE TABLE visits (id integer, account integer)",
		"CREATE MATERIALIZED VIEW latest AS SELECT account, max(id) AS id FROM visits GROUP BY account")
	if err != nil {
		return err
	}
	return errors.Join(push(s, "a stream", "events", "events"), push(s, "a view", "visits", "latest"))
}

// push times each INSERT from its sending to the arrival of its row on another connection.
func push(s *server, kind, into, from string) error {
	const perSecond, accounts = 2000, 100
	ctx, cancel := context.WithTimeout(context.Background(), runLength()+time.Minute)
	defer cancel()
	subscriber, err := s.connect()
	if err != nil {
		return err
	}
	defer func() { _ = subscriber.Conn().Close() }() // Its query never ends.
	if err := s.exec("INSERT INTO " + into + " VALUES (-1, -1)"); err != nil {
		return err
	}
	changes := subscriber.ExecParams(ctx, "SELECT id FROM "+from+" EMIT CHANGES", nil, nil, nil, nil)
	if !changes.NextRow() {
		_, err := changes.Close()
		return err
	}
	sent, received := make([]time.Time, perSecond**seconds), make([]time.Time, perSecond**seconds)
	done := make(chan error, 1)
	go func() { done <- receive(changes, received) }()
	err = paced(perSecond, func(i int) error {
		sent[i] = time.Now()
		return s.exec(fmt.Sprintf("INSERT INTO %s VALUES (%d, %d)", into, i, i%accounts))
	})
	if err != nil {
		cancel()
	}
	if err := errors.Join(err, <-done); err != nil {
		return err
	}
	times := make([]time.Duration, len(sent))
	for i := range sent {
		times[i] = received[i].Sub(sent[i])
	}
	rate := float64(len(sent)-1) / sent[len(sent)-1].Sub(sent[0]).Seconds()
	show(fmt.Sprintf("INSERT to %s's subscriber at %.0f/s, ms p50 / p99", kind, rate), spread(times), "", "")
	return nil
}

// receive notes when each id, which is the last column, first arrives.
func receive(changes *pgconn.ResultReader, received []time.Time) error {
	for missing := len(received); missing > 0; {
		if !changes.NextRow() {
			_, err := changes.Close()
			return errors.Join(err, fmt.Errorf("%d rows did not arrive", missing))
		}
		values := changes.Values()
		id, err := strconv.Atoi(string(values[len(values)-1]))
		if err != nil {
			return err
		}
		if received[id].IsZero() {
			received[id], missing = time.Now(), missing-1
		}
	}
	return nil
}

func measureStart(*bench) error {
	times := make([]time.Duration, 100)
	for i := range times {
		start := time.Now()
		if err := exec.Command(*binary, "-c", "select 1").Run(); err != nil {
			return err
		}
		times[i] = time.Since(start)
	}
	show("flowsql -c 'select 1', ms p50 / p99", spread(times), "", "")
	return nil
}

func measureFairness(b *bench) error {
	for _, s := range b.servers() {
		if err := s.createTable("numbers", "n integer PRIMARY KEY"); err != nil {
			return err
		}
		if err := s.exec("INSERT INTO numbers SELECT generate_series(1, 1000000)"); err != nil {
			return err
		}
		if err := s.settle("numbers"); err != nil {
			return err
		}
	}
	for _, heavy := range []int{0, runtime.NumCPU(), 2 * runtime.NumCPU()} {
		var spreads []string
		for _, s := range b.servers() {
			times, err := lightBeside(s, heavy)
			if err != nil {
				return err
			}
			spreads = append(spreads, spread(times))
		}
		show(fmt.Sprintf("A light query beside %d heavy ones, ms p50 / p99", heavy), spreads[0], spreads[1], "")
	}
	return nil
}

// lightBeside times reads by key while other connections each repeat a heavy query.
func lightBeside(s *server, heavy int) (times []time.Duration, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, heavy)
	for range heavy {
		go func() { done <- repeatHeavy(ctx, s) }()
	}
	err = paced(100, func(i int) error {
		defer func(start time.Time) { times = append(times, time.Since(start)) }(time.Now())
		return s.exec(fmt.Sprint("SELECT n FROM numbers WHERE n = ", i+1))
	})
	cancel()
	for range heavy {
		err = errors.Join(err, <-done)
	}
	return times, err
}

// repeatHeavy lets its last query finish, so that the server is idle afterwards.
func repeatHeavy(ctx context.Context, s *server) error {
	conn, err := s.connect()
	if err != nil {
		return err
	}
	for ctx.Err() == nil && err == nil {
		err = conn.Exec(context.Background(), "SELECT n % 1000, max(md5(n::text)) FROM numbers GROUP BY 1").Close()
	}
	return errors.Join(err, conn.Close(context.Background()))
}
