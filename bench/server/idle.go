//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// measureIdle watches a server from ten seconds after its views, half of them windowed, have had 10,000 rows each.
func measureIdle(b *bench) error {
	const views = 100
	s := b.flowsql
	statements := []string{"CREATE STREAM readings (sensor integer, value integer, at timestamp, WATERMARK FOR at AS at - interval '1 second')"}
	for i := range views / 2 {
		statements = append(statements,
			fmt.Sprintf("CREATE MATERIALIZED VIEW total%d AS SELECT sensor, sum(value + %[1]d) FROM readings GROUP BY sensor", i),
			fmt.Sprintf("CREATE MATERIALIZED VIEW peak%d AS SELECT window_end, max(value + %[1]d) FROM TUMBLE(readings, at, interval '1 minute') GROUP BY window_end", i))
	}
	statements = append(statements, "INSERT INTO readings SELECT i % 100, i, timestamp '2026-01-01' + i * interval '1 second' FROM generate_series(1, 10000) AS i")
	if err := s.exec(statements...); err != nil {
		return err
	}
	time.Sleep(10 * time.Second)
	before, err := processorTime(s.pid)
	if err != nil {
		return err
	}
	time.Sleep(runLength())
	after, err := processorTime(s.pid)
	if err != nil {
		return err
	}
	var pages, resident int
	if err := scanFile(fmt.Sprintf("/proc/%d/statm", s.pid), &pages, &resident); err != nil {
		return err
	}
	show("Idle with 100 views, % of a core", fmt.Sprintf("%.3f", 100*(after-before).Seconds()/runLength().Seconds()), "", "")
	show("Idle with 100 views, MB resident", fmt.Sprint(resident*os.Getpagesize()/1e6), "", "")
	return nil
}

// processorTime sums the time that a process's threads have run.
func processorTime(pid int) (total time.Duration, err error) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	if len(threads) == 0 {
		return 0, fmt.Errorf("the kernel has no scheduler statistics for process %d", pid)
	}
	for i := 0; i < len(threads) && err == nil; i++ {
		var nanoseconds int64
		err = scanFile(threads[i], &nanoseconds)
		total += time.Duration(nanoseconds)
	}
	return total, err
}

func scanFile(path string, values ...any) error {
	text, err := os.ReadFile(path)
	if err == nil {
		_, err = fmt.Sscan(string(text), values...)
	}
	return err
}
