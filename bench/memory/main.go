//go:build unix

// Command memory runs queries over 2 GB of rows on a flowsql binary under a memory limit.
// It checks their answers, and that the process's peak stays under twice the limit.
//
//	go run ./bench/memory /tmp/flowsql [NAME...]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The rows are 100 bytes each. Their k is a permutation of their i, and s starts with k in ten digits.
const rowsOf = `(SELECT i, k, lpad(k::text, 10, '0') || repeat('x', 74) AS s
	FROM (SELECT i, i * 1000003 %% %[1]d AS k FROM generate_series(0::bigint, %[1]d - 1) i) g)`

// benchmark is a query, and its answer as CSV, worked out by arithmetic.
type benchmark struct {
	name, query, want string
}

func benchmarks(n int64) []benchmark {
	rows, sum := fmt.Sprintf(rowsOf, n), n*(n-1)/2
	return []benchmark{
		// Every thousandth key shows the order. The OFFSET keeps the filter above the sort.
		{"sort", "SELECT k, i * 1000003 % " + fmt.Sprint(n) + " = k, left(s, 10)::bigint = k FROM (SELECT * FROM " + rows + " r ORDER BY s OFFSET 1) o WHERE k % 1000 = 0", everyThousandth(n)},
		{
			"group", "SELECT count(*), sum(c), sum(total), count(*) FILTER (WHERE left(s, 10)::bigint <> total * 1000003 % " + fmt.Sprint(n) + ") FROM " +
				"(SELECT s, count(*) AS c, max(i) AS total FROM " + rows + " r GROUP BY s) g",
			fmt.Sprintf("%d,%d,%d,0\n", n, n, sum),
		},
		{"distinct", "SELECT count(DISTINCT s) FROM " + rows + " r", fmt.Sprintf("%d\n", n)},
		{
			"join", "SELECT count(*), sum(a.i), count(*) FILTER (WHERE a.s <> b.s) FROM " + rows + " a JOIN " + rows + " b ON a.k = b.k",
			fmt.Sprintf("%d,%d,0\n", n, sum),
		},
		{
			"window", "SELECT count(*), count(*) FILTER (WHERE place <> k % 100 + 1) FROM " +
				"(SELECT k, row_number() OVER (PARTITION BY k / 100 ORDER BY s) AS place FROM " + rows + " r) w",
			fmt.Sprintf("%d,0\n", n),
		},
	}
}

func everyThousandth(n int64) string {
	var lines strings.Builder
	for k := int64(1000); k < n; k += 1000 {
		fmt.Fprintf(&lines, "%d,t,t\n", k)
	}
	return lines.String()
}

func main() {
	rows := flag.Int64("rows", 21_500_000, "rows of 100 bytes")
	limit := flag.Int64("limit", 256, "the memory limit in MB")
	if flag.Parse(); flag.NArg() == 0 {
		log.Fatal("usage: memory [flags] FLOWSQL [NAME...]")
	}
	isFailed := false
	for _, b := range benchmarks(*rows) {
		if flag.NArg() > 1 && !slices.Contains(flag.Args()[1:], b.name) {
			continue
		}
		cmd := exec.Command(flag.Arg(0), "--memory-limit", fmt.Sprint(*limit, "MB"), "--format", "csv", "-c", b.query)
		cmd.Stderr = os.Stderr
		started := time.Now()
		out, err := cmd.Output()
		if err != nil {
			log.Fatalf("%s: %v", b.name, err)
		}
		peak, verdict := peakMB(cmd.ProcessState), "ok"
		if _, got, _ := strings.Cut(string(out), "\n"); got != b.want {
			verdict, isFailed = fmt.Sprintf("WRONG ANSWER %.80q", got), true
		} else if peak >= 2**limit {
			verdict, isFailed = "TOO MUCH MEMORY", true
		}
		fmt.Printf("%-9s %6.1f s  peak %4d MB  %s\n", b.name, time.Since(started).Seconds(), peak, verdict)
	}
	if isFailed {
		os.Exit(1)
	}
}

func peakMB(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" { // It counts bytes, and the others kB.
		return peak >> 20
	}
	return peak >> 10
}
