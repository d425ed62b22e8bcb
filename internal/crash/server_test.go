package crash

import (
	"bufio"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/flowsql/flowsql/internal/testenv"
)

func buildProgram(t *testing.T) string {
	program, err := testenv.BuildCommand(t.Context(), t.TempDir())
	must(t, err)
	return program
}

// server is one process, from its start to its death.
type server struct {
	t        *testing.T
	cmd      *exec.Cmd
	address  chan string // Has its URL once it listens, and is closed when it has ended.
	messages strings.Builder
}

func startServer(t *testing.T, program, dir string, args ...string) *server {
	args = append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "off", "--data", "data", "--files", "."}, args...)
	s := &server{t: t, cmd: exec.CommandContext(t.Context(), program, args...), address: make(chan string, 1)}
	s.cmd.Dir, s.cmd.Env = dir, []string{"HOME=" + dir}
	stderr, err := s.cmd.StderrPipe()
	must(t, err)
	must(t, s.cmd.Start())
	go func() {
		defer close(s.address)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if url, found := strings.CutPrefix(lines.Text(), "listening on "); found {
				s.address <- url + "?user=flowsql&sslmode=disable"
			} else {
				s.messages.WriteString(lines.Text() + "\n")
			}
		}
	}()
	t.Cleanup(func() {
		if s.cmd.ProcessState == nil {
			s.wait() // The test's context has killed it.
		}
	})
	return s
}

func (s *server) awaitURL() string {
	url, isListening := <-s.address
	if !isListening {
		s.t.Fatalf("the server did not start:\n%s", &s.messages)
	}
	return url
}

func (s *server) wait() syscall.WaitStatus {
	for range s.address {
	}
	_ = s.cmd.Wait() // The status says the same.
	if s.messages.Len() > 0 {
		s.t.Errorf("the server wrote:\n%s", &s.messages)
	}
	return s.cmd.ProcessState.Sys().(syscall.WaitStatus)
}

func (s *server) kill() {
	must(s.t, s.cmd.Process.Kill())
	if s.wait().Signal() != syscall.SIGKILL {
		s.t.Fatalf("the server ended by itself: %v", s.cmd.ProcessState)
	}
}

func (s *server) stop() {
	must(s.t, s.cmd.Process.Signal(syscall.SIGTERM))
	if s.wait().ExitStatus() != 0 {
		s.t.Fatalf("the server did not stop in good order: %v", s.cmd.ProcessState)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
