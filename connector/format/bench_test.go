package format_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/readtest"
)

const (
	bidColumns = "auction int8, bidder int8, price int8, channel text, url text, ts timestamp, extra text"
	bidRows    = 200_000
)

// bids returns rows like those of NEXMark's largest stream, in COPY's text.
func bids() string {
	random, letters := rand.New(rand.NewPCG(5, 6)), strings.Repeat("abcdefghijklmnopqrstuvwxyz", 5)
	var text strings.Builder
	for row := range bidRows {
		channel, query := "Apple", ""
		if random.IntN(2) == 0 {
			channel, query = fmt.Sprint("channel-", random.IntN(10_000)), fmt.Sprint("&channel_id=", random.Int32())
		}
		at := time.Date(2025, time.March, 14, 23, 59, 50, row/10*1e6, time.UTC)
		fmt.Fprintf(&text, "%d|%d|%d|%s|https://www.example.com/abc/defg/hij/item.htm?query=1%s|%s|%s\n",
			1000+row/15+random.IntN(100), 1000+row/50, 100+random.IntN(100<<random.IntN(20)), channel, query,
			at.Format("2006-01-02 15:04:05.000"), letters[random.IntN(26):][:54+random.IntN(28)])
	}
	return text.String()
}

// drain decodes a scan and keeps nothing.
func drain(source connector.Source, scan connector.Scan) (rows int) {
	for _, split := range must(source.Open(scan)) {
		for morsel, err := split.Next(); err != io.EOF; morsel, err = split.Next() {
			for _, batch := range must(must(morsel, err).Decode()).Batches {
				rows += batch.Rows
			}
		}
		must(0, split.Close())
	}
	return rows
}

func BenchmarkRead(b *testing.B) {
	batches := rowsOf(bidColumns, bids())
	for _, options := range []string{"format=json", "format=csv header"} {
		content := must(write(options, readtest.Columns(bidColumns), batches...))
		source := must(table(b, "bid", options, bidColumns, content))
		for _, columns := range [][]int{{}, {0, 2, 5}, {0, 1, 2, 3, 4, 5, 6}} {
			b.Run(fmt.Sprintf("%s/columns=%d", readtest.Options(options)["format"], len(columns)), func(b *testing.B) {
				b.SetBytes(int64(len(content)))
				b.ReportAllocs()
				for b.Loop() {
					if rows := drain(source, connector.Scan{Columns: columns}); rows != bidRows {
						b.Fatalf("read %d rows", rows)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*bidRows), "ns/row")
			})
		}
	}
}
