//go:build unix

// Command kafka fills a topic with JSON events on a real broker, and reads them back in turns: with a bare franz-go
// consumer that decodes nothing, and with FlowSQL's batch and continuous queries over all the columns.
// It needs the broker of .ci/services/kafka, which shares the machine's cores.
//
//	go run ./bench/kafka
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/kafkatest"
)

var (
	events     = flag.Int64("events", 10_000_000, "how many events")
	partitions = flag.Int("partitions", 4, "of the topic")
	rounds     = flag.Int("rounds", 5, "reads of each kind, of which the median counts")
	profile    = flag.String("cpuprofile", "", "a `file` for a profile of the reads, with the label reader")
)

const (
	topic  = "bids"
	stream = `CREATE STREAM bids (auction bigint, bidder bigint, price bigint, channel text, url text, ts timestamp,
		WATERMARK FOR ts AS ts - INTERVAL '5 seconds') WITH (connector = 'kafka', brokers = '%s', topic = '` + topic + `')`
	query = "SELECT count(ts), sum(auction + bidder + price + octet_length(channel) + octet_length(url))::bigint FROM bids"
)

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "kafka")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	broker, err := kafkatest.Launch(dir)
	if err != nil {
		return err
	}
	defer broker.Kill()
	checksum, size, err := fill(ctx, broker.Address)
	if err != nil {
		return err
	}
	engine, err := flowsql.Open(flowsql.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	if _, err := engine.Exec(ctx, fmt.Sprintf(stream, broker.Address)); err != nil {
		return err
	}
	fmt.Printf("%d events of %d bytes in %d partitions, compressed by snappy\n", *events, size / *events, *partitions)
	return compare(ctx, []*reader{
		{name: "franz-go", read: func() error { return consume(ctx, broker.Address) }},
		{name: "batch", read: func() error { return awaitAnswer(ctx, engine.Query, checksum) }},
		{name: "continuous", read: func() error { return awaitAnswer(ctx, engine.Subscribe, checksum) }},
	})
}

// fill returns the sum that the query must find, and the bytes of the events.
func fill(ctx context.Context, address string) (checksum, size int64, err error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.DefaultProduceTopic(topic), kgo.MaxBufferedRecords(100_000))
	if err != nil {
		return 0, 0, err
	}
	defer client.Close()
	if _, err := kadm.NewClient(client).CreateTopic(ctx, int32(*partitions), 1, nil, topic); err != nil {
		return 0, 0, err
	}
	var failure atomic.Value
	done := func(_ *kgo.Record, err error) {
		if err != nil {
			failure.Store(err.Error())
		}
	}
	random, channels := rand.New(rand.NewPCG(1, 2)), []string{"web", "phone", "partner", "newsletter"}
	for i := range *events {
		auction, bidder, price, channel := random.Int64N(1e6), random.Int64N(1e5), random.Int64N(1e7), channels[random.IntN(len(channels))]
		url, at := fmt.Sprint("https://example.com/item/", auction), time.UnixMilli(1.7e12+i).UTC().Format("2006-01-02T15:04:05.000")
		value := fmt.Appendf(nil, `{"auction":%d,"bidder":%d,"price":%d,"channel":"%s","url":"%s","ts":"%s"}`, auction, bidder, price, channel, url, at)
		checksum, size = checksum+auction+bidder+price+int64(len(channel)+len(url)), size+int64(len(value))
		client.Produce(ctx, &kgo.Record{Value: value}, done)
	}
	if err = client.Flush(ctx); failure.Load() != nil {
		err = fmt.Errorf("producing: %s", failure.Load())
	}
	return checksum, size, err
}

func consume(ctx context.Context, address string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	defer client.Close()
	for count := int64(0); count < *events; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		count += int64(fetches.NumRecords())
	}
	return nil
}

// awaitAnswer reads the query's rows until one covers all the events.
func awaitAnswer(ctx context.Context, start func(context.Context, string, ...any) (*flowsql.Rows, error), checksum int64) (err error) {
	rows, err := start(ctx, query)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		if row := rows.Values(); row[0] == *events && row[1] == checksum {
			return nil
		} else if row[0].(int64) >= *events {
			return fmt.Errorf("got %v, want %d and %d", row, *events, checksum)
		}
	}
	return cmp.Or(rows.Err(), errors.New("events are missing"))
}

type reader struct {
	name      string
	read      func() error
	wall, cpu []time.Duration
}

func compare(ctx context.Context, readers []*reader) (err error) {
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	for range *rounds {
		for _, r := range readers {
			runtime.GC()
			started, used := time.Now(), cpuTime()
			if pprof.Do(ctx, pprof.Labels("reader", r.name), func(context.Context) { err = r.read() }); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			r.wall, r.cpu = append(r.wall, time.Since(started)), append(r.cpu, cpuTime()-used)
		}
	}
	fmt.Printf("%-12s %16s %12s %16s\n", "", "events a second", "of franz-go", "CPU ns an event")
	for _, r := range readers {
		fmt.Printf("%-12s %16.0f %12.2f %16.0f\n", r.name, float64(*events)/median(r.wall), median(readers[0].wall)/median(r.wall), median(r.cpu)*1e9/float64(*events))
	}
	return nil
}

func median(times []time.Duration) (seconds float64) {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
