package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// asProgram is the variable that makes the test binary act as flowsql.
const asProgram = "FLOWSQL_TEST_AS_PROGRAM"

// patience ends a process that hangs, so that its test fails with what it wrote.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

// program returns flowsql, ready to start in dir, which is also its home.
func program(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	ctx, release := context.WithTimeout(t.Context(), patience)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Dir, cmd.Env = dir, []string{asProgram + "=1", "HOME=" + dir, "GORACE=atexit_sleep_ms=0"}
	t.Cleanup(func() {
		if release(); cmd.Process != nil && cmd.ProcessState == nil {
			_ = cmd.Wait() // It has just been killed.
		}
	})
	return cmd
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dirWith returns a new directory with files, given as names and contents in turn.
func dirWith(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.WriteFile(path, []byte(files[i+1]), 0o666))
	}
	return dir
}

type outcome struct {
	stdout, stderr string
	code           int
}

func run(t *testing.T, dir, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := program(t, dir, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	must(t, cmd.Start())
	code := wait(cmd)
	return outcome{stdout.String(), stderr.String(), code}
}

func wait(cmd *exec.Cmd) int {
	_ = cmd.Wait() // The code says the same.
	return cmd.ProcessState.ExitCode()
}

func (o outcome) expect(t *testing.T, want outcome) {
	t.Helper()
	if o != want {
		t.Errorf("got exit %d, with output:\n%s\nand messages:\n%s\nwant exit %d, with output:\n%s\nand messages:\n%s",
			o.code, o.stdout, o.stderr, want.code, want.stdout, want.stderr)
	}
}

func (o outcome) expectRefusal(t *testing.T, cause string) {
	t.Helper()
	if o.code != exitFailed || o.stdout != "" || !strings.Contains(o.stderr, cause) {
		t.Errorf("got %+v, want a refusal that says %q", o, cause)
	}
}

// watcher follows what a running process writes.
type watcher struct {
	t      *testing.T
	from   io.Reader
	unread string
}

// await reads through the next occurrence of text, and returns what preceded it.
func (w *watcher) await(text string) string {
	w.t.Helper()
	chunk := make([]byte, 4096)
	for {
		if before, after, found := strings.Cut(w.unread, text); found {
			w.unread = after
			return before
		}
		n, err := w.from.Read(chunk)
		if w.unread += string(chunk[:n]); err != nil {
			w.t.Fatalf("waiting for %q: %v, after %q", text, err, w.unread)
		}
	}
}

// background is a process whose input stays open.
type background struct {
	*exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr *watcher
}

func start(t *testing.T, dir string, args ...string) background {
	t.Helper()
	cmd := program(t, dir, args...)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	return background{cmd, stdin, &watcher{t: t, from: stdout}, &watcher{t: t, from: stderr}}
}

// serve starts a server on a free port and returns its URL.
func serve(t *testing.T, dir string, args ...string) (background, string) {
	t.Helper()
	server := start(t, dir, append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "off"}, args...)...)
	server.stderr.await("listening on ")
	return server, server.stderr.await("\n")
}
