package servertest

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flowsql/flowsql/internal/enginetest"
)

// Process is the real `flowsql serve` with a data directory, for a test that kills it.
type Process struct {
	URL string // Changes with each start.
	Dir string // Has the files that its SQL may touch.

	t        testing.TB
	args     []string
	cmd      *exec.Cmd
	messages chan string // Gets what it wrote after its address, once it has ended.
}

// StartProcess builds the command and runs it, with some more flags, until the test ends.
func StartProcess(t testing.TB, flags ...string) *Process {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds and kills a server")
	}
	p := &Process{t: t, Dir: t.TempDir()}
	program := filepath.Join(t.TempDir(), "flowsql")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "github.com/flowsql/flowsql/cmd/flowsql").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	p.args = append([]string{program, "serve", "--listen", "127.0.0.1:0", "--http", "off", "--data", t.TempDir(), "--files", "."}, flags...)
	t.Cleanup(func() {
		if t.Failed() {
			queries, _ := Ask(context.Background(), p.URL, "SELECT name, state, error FROM flowsql.queries")
			t.Logf("the server's queries: %s", queries)
		}
		p.Kill()
	})
	p.Restart()
	return p
}

// Kill sends SIGKILL, unless it already has. The test fails if the server has written anything, as a panic does.
func (p *Process) Kill() {
	p.t.Helper()
	if p.cmd == nil {
		return
	}
	_ = p.cmd.Process.Kill() // If it has ended by itself, it has said why.
	messages := <-p.messages
	_ = p.cmd.Wait() // It reports the signal.
	if p.cmd = nil; messages != "" {
		p.t.Errorf("the server wrote:\n%s", messages)
	}
}

// Restart kills the server, and returns once another listens on its data.
func (p *Process) Restart() {
	p.t.Helper()
	p.Kill()
	cmd := exec.Command(p.args[0], p.args[1:]...)
	cmd.Dir, cmd.Env = p.Dir, []string{"HOME=" + p.Dir}
	pipe, err := cmd.StderrPipe()
	enginetest.Must(p.t, err)
	enginetest.Must(p.t, cmd.Start())
	stderr, messages := bufio.NewReader(pipe), make(chan string, 1)
	first, _ := stderr.ReadString('\n')
	go func() {
		rest, _ := io.ReadAll(stderr)
		messages <- string(rest)
	}()
	p.cmd, p.messages = cmd, messages
	url, isListening := strings.CutPrefix(strings.TrimSpace(first), "listening on ")
	if !isListening {
		p.t.Fatalf("the server did not start: %s", first)
	}
	p.URL = url + "?user=flowsql&sslmode=disable"
}

// Exec is Ask for SQL that must succeed.
func (p *Process) Exec(statements string) string {
	p.t.Helper()
	rows, err := Ask(p.t.Context(), p.URL, statements)
	enginetest.Must(p.t, err)
	return rows
}

// Ask returns rows as enginetest does, from any server that speaks PostgreSQL's protocol, over a connection of its own.
func Ask(ctx context.Context, url, statements string) (string, error) {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	results, err := conn.Exec(ctx, statements).ReadAll()
	var rows []string
	for _, result := range results {
		for _, row := range result.Rows {
			values := make([]string, len(row))
			for i, value := range row {
				if values[i] = string(value); value == nil {
					values[i] = "NULL"
				}
			}
			rows = append(rows, strings.Join(values, " "))
		}
	}
	return strings.Join(rows, "; "), errors.Join(err, conn.Close(ctx))
}

// Await asks until a query gives the wanted rows, for up to a minute.
func Await(t testing.TB, url, query, want string) {
	t.Helper()
	again, patience := time.Tick(10*time.Millisecond), time.After(time.Minute)
	for {
		got, err := Ask(t.Context(), url, query)
		if got == want && err == nil {
			return
		}
		select {
		case <-again:
		case <-patience:
			t.Fatalf("%s: got %q (error %v), want %q", query, got, err, want)
		}
	}
}
