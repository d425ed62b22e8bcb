package servertest

import (
	"bufio"
	"context"
	"io"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/testenv"
)

// Process is the real `flowsql serve` with a data directory, for a test that kills it.
type Process struct {
	URL string // Changes with each start.
	Dir string // Has the files that its SQL may touch.

	t        testing.TB
	args     []string
	random   *rand.Rand
	cmd      *exec.Cmd
	messages chan string // Gets what it wrote after its address, once it has ended.
}

// StartProcess builds the command and runs it, with some more flags, until the test ends.
func StartProcess(t testing.TB, flags ...string) *Process {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds and kills a server")
	}
	p := &Process{t: t, Dir: t.TempDir(), random: rand.New(rand.NewPCG(1, 2))}
	program, err := testenv.BuildCommand(t.Context(), t.TempDir())
	enginetest.Must(t, err)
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

// retryNews is what a server says of a sink whose system is down.
var retryNews = regexp.MustCompile(`(?m)^.* sink "\w+" cannot deliver its rows: .*\n`)

// Kill sends SIGKILL, unless it already has. The test fails if the server has written anything else, as a panic does.
func (p *Process) Kill() {
	p.t.Helper()
	if p.cmd == nil {
		return
	}
	_ = p.cmd.Process.Kill() // If it has ended by itself, it has said why.
	messages := retryNews.ReplaceAllString(<-p.messages, "")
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

// RestartWithin is Restart at a random moment within a length of time, so that kills land in all kinds of work.
func (p *Process) RestartWithin(length time.Duration) {
	p.t.Helper()
	<-time.After(time.Duration(p.random.Int64N(int64(length))))
	p.Restart()
}

// Exec is Ask for SQL that must succeed.
func (p *Process) Exec(statements string) string {
	p.t.Helper()
	rows, err := Ask(p.t.Context(), p.URL, statements)
	enginetest.Must(p.t, err)
	return rows
}
