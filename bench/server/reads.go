//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

func measureReads(b *bench) error {
	for _, s := range b.servers() {
		if err := createTotals(s); err != nil {
			return err
		}
	}
	// \gset fails the run unless each read gives exactly one row.
	script := fmt.Sprintf("\\set k random(0, %d)\nSELECT payments, total FROM totals WHERE account = :k \\gset\n", *groups-1)
	for _, mode := range []string{"simple", "extended", "prepared"} {
		for _, clients := range []int{1, 4} {
			work := fmt.Sprintf("Reads of a view by key, -M %s -c %d, reads/s", mode, clients)
			if err := b.compare(work, func(s *server) (float64, error) { return b.pgbench(s, script, mode, clients) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func createTotals(s *server) error {
	if err := s.createTable("payments", "account integer, amount integer"); err != nil {
		return err
	}
	err := s.exec(
		fmt.Sprintf("INSERT INTO payments SELECT i %% %d, i %% 1000 FROM generate_series(1, %d) AS i", *groups, 5**groups),
		"CREATE MATERIALIZED VIEW totals AS SELECT account, count(*) AS payments, sum(amount) AS total FROM payments GROUP BY account")
	if err == nil && s.isPostgres() {
		err = s.exec("CREATE UNIQUE INDEX ON totals (account)")
	}
	if err != nil {
		return err
	}
	return s.settle("totals")
}

var pgbenchRate = regexp.MustCompile(`tps = ([0-9.]+)`)

// pgbench returns how many times a second the script ran.
func (b *bench) pgbench(s *server, script, mode string, clients int) (float64, error) {
	run := exec.Command(b.postgres.pgbench, "-n", "-f", "-", "-M", mode, "-c", fmt.Sprint(clients),
		"-j", fmt.Sprint(min(clients, runtime.NumCPU())), "-T", fmt.Sprint(*seconds), s.url)
	run.Stdin = strings.NewReader(script)
	output, err := run.CombinedOutput()
	rate := pgbenchRate.FindSubmatch(output)
	if err != nil || rate == nil {
		return 0, fmt.Errorf("pgbench: %v\n%s", err, output)
	}
	return strconv.ParseFloat(string(rate[1]), 64)
}
