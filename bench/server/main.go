//go:build linux

// Command server measures flowsql serve beside PostgreSQL 15, both of which it starts on loopback.
//
//	go build -o /tmp/flowsql ./cmd/flowsql && go run ./bench/server -flowsql /tmp/flowsql [PART...]
//
// The parts are copy, rows, reads, push, start, idle, fairness, crowd, inserts, checkpoints, restart and soak; by default, all but the last.
// Each has a FlowSQL server of its own.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"time"
)

var (
	binary    = flag.String("flowsql", "flowsql", "the `program` to measure")
	rows      = flag.Int("rows", 5_000_000, "rows to load and to read")
	events    = flag.Int("events", 20_000_000, "NEXMark events under a view with checkpoints")
	groups    = flag.Int("groups", 200_000, "groups in the view that pgbench reads")
	rounds    = flag.Int("rounds", 3, "times to take each figure that is compared, of which the median is shown")
	seconds   = flag.Int("seconds", 3, "length of each run that is not a fixed amount of work")
	crowdTime = flag.Duration("crowd", time.Minute, "how long the 500 connections work")
	soakTime  = flag.Duration("soak", 20*time.Minute, "how long a durable server is kept under mixed load")
	profiles  = flag.String("profiles", "", "write the server's CPU profile of each part into `DIR`")
)

type part struct {
	name    string
	measure func(*bench) error
}

var parts = []part{
	{"copy", measureCopy}, {"rows", measureRows}, {"reads", measureReads}, {"push", measurePush},
	{"start", measureStart}, {"idle", measureIdle}, {"fairness", measureFairness}, {"crowd", measureCrowd},
	{"inserts", measureInserts}, {"checkpoints", measureCheckpoints}, {"restart", measureRestart}, {"soak", measureSoak},
}

// bench is the two servers.
type bench struct{ flowsql, postgres *server }

func (b *bench) servers() []*server { return []*server{b.flowsql, b.postgres} }

func main() {
	log.SetFlags(0)
	flag.Parse()
	chosen := parts[:len(parts)-1]
	if flag.NArg() > 0 {
		chosen = slices.DeleteFunc(parts, func(p part) bool { return !slices.Contains(flag.Args(), p.name) })
	}
	if len(chosen) < flag.NArg() || min(*rows, *groups, *rounds, *seconds) < 1 {
		log.Print("usage: server [flags] [copy|rows|reads|push|start|idle|fairness|crowd|inserts|checkpoints|restart|soak ...]")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := run(chosen); err != nil {
		log.Fatal(err)
	}
}

func run(chosen []part) (err error) {
	b := &bench{}
	if b.postgres, err = startPostgres(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.postgres.stop()) }()
	show("", "FlowSQL", "PostgreSQL", "ratio")
	for _, p := range chosen {
		if b.flowsql, err = startFlowSQL(p.name); err != nil {
			return err
		}
		if err := errors.Join(p.measure(b), b.flowsql.stop()); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func show(work, ours, theirs, ratio string) {
	fmt.Printf("%-58s %14s %14s %7s\n", work, ours, theirs, ratio)
}

// compare shows each server's median rate. They take turns, so that a change in the machine's speed touches both.
func (b *bench) compare(work string, rate func(*server) (float64, error)) error {
	var rates [2][]float64
	for range *rounds {
		for i, s := range b.servers() {
			r, err := rate(s)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			rates[i] = append(rates[i], r)
		}
	}
	ours, theirs := percentile(rates[0], 50), percentile(rates[1], 50)
	show(work, fmt.Sprintf("%.0f", ours), fmt.Sprintf("%.0f", theirs), fmt.Sprintf("%.2fx", ours/theirs))
	return nil
}

// percentile sorts the values.
func percentile[T float64 | time.Duration](values []T, percent int) T {
	slices.Sort(values)
	return values[min(len(values)*percent/100, len(values)-1)]
}

// spread returns the median and the 99th percentile.
func spread(times []time.Duration) string {
	return fmt.Sprintf("%.2f / %.2f", percentile(times, 50).Seconds()*1000, percentile(times, 99).Seconds()*1000)
}

func runLength() time.Duration { return time.Duration(*seconds) * time.Second }
