//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// withData runs a server on a new data directory.
func withData(use func(s *server, dir string) error, args ...string) error {
	dir, err := os.MkdirTemp("", "flowsql-bench")
	if err != nil {
		return err
	}
	s, err := startFlowSQL("durable", append(args, "--data", dir)...)
	if err == nil {
		err = errors.Join(use(s, dir), s.stop())
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// measureInserts has servers of its own, both of which sync each commit.
func measureInserts(*bench) error {
	postgres, err := startPostgres("fsync=on", "synchronous_commit=on", "full_page_writes=on")
	if err != nil {
		return err
	}
	return errors.Join(withData(func(s *server, _ string) error {
		b := &bench{s, postgres}
		for _, s := range b.servers() {
			if err := s.exec("CREATE TABLE events (id bigint PRIMARY KEY, account integer, note text)"); err != nil {
				return err
			}
		}
		const script = "\\set id random(1, 4000000000000000000)\nINSERT INTO events VALUES (:id, :client_id, 'a payment of some size')\n"
		for _, mode := range []string{"simple", "prepared"} {
			work := fmt.Sprintf("Durable INSERTs of one row, -M %s -c 16, rows/s", mode)
			if err := b.compare(work, func(s *server) (float64, error) { return b.pgbench(s, script, mode, 16) }); err != nil {
				return err
			}
		}
		return nil
	}), postgres.stop())
}

// measureRestart kills a server that has a windowed view over ever more history, of which the state stays the same.
func measureRestart(*bench) error {
	return withData(func(s *server, dir string) error {
		err := s.exec("CREATE STREAM bids (auction bigint, price bigint, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '1 second')",
			"CREATE MATERIALIZED VIEW best AS SELECT auction, max(price), count(*) FROM bids GROUP BY auction")
		loaded := 0
		for _, size := range []struct{ rows, groups int }{{*rows / 5, 100_000}, {2 * *rows, 100_000}, {20 * *rows, 100_000}, {21 * *rows, 1_000_000}} {
			for ; err == nil && loaded < size.rows; loaded += *rows / 5 {
				err = s.exec(fmt.Sprintf("INSERT INTO bids SELECT i %% %d, i %% 997, timestamp '2024-01-01' + i * INTERVAL '1 ms' FROM generate_series(%d, %d) AS i",
					size.groups, loaded+1, loaded+*rows/5))
			}
			if err = errors.Join(err, s.exec("CHECKPOINT"), syscall.Kill(s.pid, syscall.SIGKILL)); err != nil {
				return err
			}
			_ = s.stop() // It reports the signal.
			started := time.Now()
			next, err := startFlowSQL("durable", "--data", dir)
			if err != nil {
				return err
			}
			*s = *next
			show(fmt.Sprintf("Restart with %d rows in %d groups, ms", loaded, size.groups), fmt.Sprint(time.Since(started).Milliseconds()), "", "")
		}
		return nil
	})
}

// measureCheckpoints copies NEXMark's events into stored streams under one view, with and without checkpoints.
func measureCheckpoints(b *bench) error {
	dir, err := os.MkdirTemp("", "flowsql-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	generate := exec.Command("go", "run", "bench/nexmark/generate.go", "-events", fmt.Sprint(*events), "-parts", "1", "-out", dir)
	if output, err := generate.CombinedOutput(); err != nil {
		return fmt.Errorf("generating events: %w\n%s", err, output)
	}
	for _, query := range []string{"q5", "q9"} {
		var rates [3][]float64
		for range *rounds {
			measure := func(into *[]float64) func(*server, string) error {
				return func(s *server, _ string) error {
					rate, err := feedView(s, dir, query)
					*into = append(*into, rate)
					return err
				}
			}
			err := errors.Join(measure(&rates[0])(b.flowsql, ""), b.flowsql.exec("DROP STREAM auction, bid CASCADE"),
				withData(measure(&rates[1]), "--checkpoint-interval", "24h"), withData(measure(&rates[2]), "--checkpoint-interval", "10s"))
			if err != nil {
				return err
			}
		}
		memory, without, with := percentile(rates[0], 50), percentile(rates[1], 50), percentile(rates[2], 50)
		show(query+" with a checkpoint every 10 s, and none, events/s", fmt.Sprintf("%.0f", with), fmt.Sprintf("%.0f", without), fmt.Sprintf("%.2fx", with/without))
		show(query+" with a checkpoint every 10 s, and in memory", fmt.Sprintf("%.0f", with), fmt.Sprintf("%.0f", memory), fmt.Sprintf("%.2fx", with/memory))
	}
	return nil
}

// statementAfter returns the statement of a NEXMark file that starts with, or follows, some text.
func statementAfter(file, start string) (string, error) {
	text, err := os.ReadFile(filepath.Join("bench/nexmark/flowsql", file))
	_, rest, _ := strings.Cut(string(text), start)
	statement, _, _ := strings.Cut(rest, ";\n")
	return start + statement, err
}

func feedView(s *server, dir, query string) (eventsPerSecond float64, err error) {
	// A commit has 50,000 events, in NEXMark's proportions.
	streams := []struct {
		name  string
		share int
		lines *bufio.Reader
	}{{name: "auction", share: 3_000}, {name: "bid", share: 46_000}}
	for i, stream := range streams {
		paths, _ := filepath.Glob(filepath.Join(dir, stream.name, "*"))
		file, err := os.Open(paths[0])
		if err != nil {
			return 0, err
		}
		defer func() { _ = file.Close() }()
		streams[i].lines = bufio.NewReaderSize(file, 1<<20)
		external, err := statementAfter("schema.sql", "CREATE STREAM "+stream.name)
		stored, _, _ := strings.Cut(external, " WITH (")
		if err = errors.Join(err, s.exec(stored)); err != nil {
			return 0, err
		}
	}
	body, err := statementAfter("queries.sql", "-- name: "+query+"\n")
	if err = errors.Join(err, s.exec("CREATE MATERIALIZED VIEW result AS\n"+body)); err != nil {
		return 0, err
	}
	started := time.Now()
	var chunk bytes.Buffer
	for isEnded := false; !isEnded; {
		for _, stream := range streams {
			chunk.Reset()
			for range stream.share {
				line, err := stream.lines.ReadSlice('\n')
				if isEnded = errors.Is(err, io.EOF); err != nil && !isEnded {
					return 0, err
				}
				chunk.Write(line)
			}
			if _, err := s.conn.CopyFrom(context.Background(), &chunk, "COPY "+stream.name+" FROM STDIN WITH (format json)"); err != nil {
				return 0, err
			}
		}
	}
	return float64(*events) / time.Since(started).Seconds(), s.exec("SELECT count(*) FROM result")
}
