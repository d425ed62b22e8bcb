//go:build unix

package pgwire

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func (f *fixture) psql(statement string) *exec.Cmd {
	command := exec.CommandContext(f.ctx, "psql", "--no-psqlrc", "--tuples-only", "--no-align", "--command", statement, f.url())
	// With no PG variables, and in the C locale, where psql on a terminal asks for SQL_ASCII.
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	return command
}

func (f *fixture) ask(statement string) string {
	f.Helper()
	output, err := f.psql(statement).CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v: %s", statement, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestPsqlShowsWindowsAsTheyClose(t *testing.T) {
	if _, err := exec.LookPath("psql"); err != nil {
		t.Skip("psql is not installed; Debian has it in postgresql-client")
	}
	f := start(t)
	f.ask("CREATE STREAM scores (score int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5 seconds')")

	// psql would hold its output back from a pipe.
	watcher := f.psql(`COPY (SELECT window_start, sum(score) FROM TUMBLE(scores, ts, INTERVAL '1 minute')
		GROUP BY window_start, window_end EMIT AFTER WATERMARK) TO STDOUT`)
	terminal := must(pty.Start(watcher))
	t.Cleanup(func() { _ = terminal.Close() }) // Nothing was written to it.
	screen := bufio.NewScanner(terminal)
	expectLine := func(want string) {
		t.Helper()
		if !screen.Scan() || screen.Text() != want {
			t.Fatalf("psql shows %q, want %q", screen.Text(), want)
		}
	}

	f.ask("INSERT INTO scores VALUES (1, '2024-01-01 12:00:10'), (2, '2024-01-01 12:00:50'), (4, '2024-01-01 12:01:05')")
	expectLine("2024-01-01 12:00:00\t3")
	f.ask("INSERT INTO scores VALUES (8, '2024-01-01 12:01:30'), (16, '2024-01-01 12:02:05')")
	expectLine("2024-01-01 12:01:00\t12")
	if running := f.ask("SELECT count(*) FROM flowsql.queries"); running != "1" {
		t.Errorf("%s queries are running", running)
	}

	if err := watcher.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	expectLine("Cancel request sent")
	expectLine("ERROR:  canceling statement due to user request")
	if err := watcher.Wait(); watcher.ProcessState.ExitCode() != 1 {
		t.Errorf("psql ended with %v", err)
	}
	if running := f.ask("SELECT count(*) FROM flowsql.queries"); running != "0" {
		t.Errorf("%s queries are left", running)
	}
}
