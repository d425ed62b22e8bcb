//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

const orderColumns = "id bigint, customer integer, amount numeric(10, 2), placed timestamp, note text"

// orders returns the CSV of orderColumns. The ids ascend, which suits a B-tree best.
var orders = sync.OnceValue(func() (csv []byte) {
	random, start := rand.New(rand.NewPCG(1, 1)), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	notes := []string{"none", "gift wrap", "leave at the side door", `"ring twice, then wait"`}
	for id := range *rows {
		csv = fmt.Appendf(csv, "%d,%d,%d.%02d,", id, random.IntN(1_000_000), random.IntN(10_000), random.IntN(100))
		csv = start.Add(time.Duration(id)*time.Second).AppendFormat(csv, time.DateTime)
		csv = fmt.Appendf(csv, ",%s\n", notes[random.IntN(len(notes))])
	}
	return csv
})

// loadOrders fills a new table, and returns the rows a second.
func loadOrders(s *server, constraint string) (float64, error) {
	if err := s.createTable("orders", orderColumns+constraint); err != nil {
		return 0, err
	}
	csv := bytes.NewReader(orders())
	start := time.Now()
	tag, err := s.conn.CopyFrom(context.Background(), csv, "COPY orders FROM STDIN (FORMAT csv)")
	if err != nil {
		return 0, err
	}
	return rateOf(tag.RowsAffected(), start)
}

func rateOf(count int64, start time.Time) (float64, error) {
	if count != int64(*rows) {
		return 0, fmt.Errorf("got %d rows of %d", count, *rows)
	}
	return float64(count) / time.Since(start).Seconds(), nil
}

func measureCopy(b *bench) error {
	if err := b.compare("COPY of CSV, rows/s", func(s *server) (float64, error) { return loadOrders(s, "") }); err != nil {
		return err
	}
	return b.compare("COPY of CSV with a primary key, rows/s", func(s *server) (float64, error) { return loadOrders(s, ", PRIMARY KEY (id)") })
}

func measureRows(b *bench) error {
	for _, s := range b.servers() {
		if _, err := loadOrders(s, ""); err != nil {
			return err
		}
		if err := s.settle("orders"); err != nil {
			return err
		}
	}
	for code, format := range []string{"text", "binary"} {
		if err := b.compare("Rows to a client as "+format+", rows/s", func(s *server) (float64, error) { return readOrders(s, int16(code)) }); err != nil {
			return err
		}
	}
	return nil
}

// readOrders splits each row into its fields, and returns the rows a second.
func readOrders(s *server, format int16) (float64, error) {
	start, count := time.Now(), int64(0)
	result := s.conn.ExecParams(context.Background(), "SELECT * FROM orders", nil, nil, nil, []int16{format})
	for result.NextRow() {
		count++
	}
	if _, err := result.Close(); err != nil {
		return 0, err
	}
	return rateOf(count, start)
}
