//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

const (
	ctrlC = "\x03"
	ctrlD = "\x04"
	up    = "\x1b[A"
)

// terminal is the REPL on a pseudo-terminal.
type terminal struct {
	watcher
	cmd      *exec.Cmd
	keyboard *os.File
}

func startREPL(t *testing.T, dir string, args ...string) *terminal {
	t.Helper()
	term := onTerminal(t, dir, args...)
	term.await("flowsql=> ")
	return term
}

func onTerminal(t *testing.T, dir string, args ...string) *terminal {
	t.Helper()
	return attach(t, program(t, dir, args...))
}

func attach(t *testing.T, cmd *exec.Cmd) *terminal {
	t.Helper()
	device, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 200})
	must(t, err)
	t.Cleanup(func() { must(t, device.Close()) })
	return &terminal{watcher{t: t, from: device}, cmd, device}
}

func (term *terminal) press(keys string) {
	term.t.Helper()
	_, err := term.keyboard.WriteString(keys)
	must(term.t, err)
}

// submit types a line, and skips the prompts that are drawn again as it is echoed.
func (term *terminal) submit(keys string) {
	term.t.Helper()
	term.press(keys + "\r")
	term.await("\n")
}

// enter submits a line, and checks what is shown before the next prompt.
func (term *terminal) enter(keys, want, prompt string) {
	term.t.Helper()
	term.submit(keys)
	if shown := strings.ReplaceAll(term.await(prompt), "\r", ""); !strings.Contains(shown, want) {
		term.t.Errorf("after %q got %q, want %q", keys, shown, want)
	}
}

// rest returns what is shown until the process ends.
func (term *terminal) rest() string {
	var rest strings.Builder
	_, _ = term.keyboard.WriteTo(&rest) // It ends in an error when the other side closes.
	return term.unread + rest.String()
}

func (term *terminal) expectExit(want int) {
	term.t.Helper()
	rest := term.rest()
	if code := wait(term.cmd); code != want {
		term.t.Errorf("the exit code was %d, want %d, after %s", code, want, rest)
	}
}

func TestREPL(t *testing.T) {
	dir := t.TempDir()
	onBoth(t, dir, func(t *testing.T, flags ...string) {
		term := startREPL(t, dir, flags...)
		term.enter("SELECT '日本;' AS a,", "", "flowsql-> ")
		term.enter("  1 AS b;", "   a   | b\n-------+---\n 日本; | 1\n(1 row)\n", "flowsql=> ")

		term.enter("BEGIN;", "BEGIN\n", "flowsql=*> ")
		term.enter("SELECT nope;", "(SQLSTATE 42703)\nLINE 1: SELECT nope\n               ^\n", "flowsql=!> ")
		term.enter("ROLLBACK; CREATE TABLE t (a int);", "ROLLBACK\nCREATE TABLE\n", "flowsql=> ")

		term.enter("COPY t FROM STDIN;", "Enter the rows", ">> ")
		term.enter("5", "", ">> ")
		term.enter(`\.`, "COPY 1\n", "flowsql=> ")

		term.enter(`\?`, `\q`, "flowsql=> ")
		term.enter(`\df uppe?`, "upper(text) → text", "flowsql=> ")
		term.enter(`\nope`, `\nope is not supported`, "flowsql=> ")
		term.enter(`\timing`, "Timing is on.", "flowsql=> ")
		term.enter("TABLE t;", " 5\n(1 row)\n\nTime: ", "flowsql=> ")
		term.submit(`\q`)
		term.expectExit(0)
	})
}

func TestCtrlCStopsOnlyTheQuery(t *testing.T) {
	dir := t.TempDir()
	onBoth(t, dir, func(t *testing.T, flags ...string) {
		term := startREPL(t, dir, flags...)
		term.enter("CREATE STREAM s (a int); INSERT INTO s VALUES (7);", "INSERT 0 1", "flowsql=> ")
		term.submit("SELECT a FROM s EMIT CHANGES; DROP STREAM s;")
		term.await("Ctrl-C stops the query")
		term.await(" +  | 7")
		term.press(ctrlC)
		term.await("(SQLSTATE 57014)")
		term.await("flowsql=> ")

		term.enter("DECLARE c CURSOR FOR SELECT a FROM s EMIT CHANGES;", "DECLARE CURSOR", "flowsql=> ")
		term.submit("FETCH 2 FROM c;")
		term.await(" +  | 7")
		term.press(ctrlC)
		term.await("(SQLSTATE 57014)")
		term.await("flowsql=> ")

		term.enter("SELECT 'unfinished", "", "flowsql-> ")
		term.press(ctrlC)
		term.await("flowsql=> ")
		term.enter("SELECT a + 1 FROM s;", " 8\n", "flowsql=> ")
		term.press(ctrlD)
		term.expectExit(0)
	})
}

func TestHistoryOutlivesTheREPL(t *testing.T) {
	dir := t.TempDir()
	term := startREPL(t, dir)
	term.enter("SELECT 40", "", "flowsql-> ")
	term.enter("  + 2;", " 42\n", "flowsql=> ")
	term.press(ctrlD)
	term.expectExit(0)

	term = startREPL(t, dir)
	term.enter(up, " 42\n", "flowsql=> ")
	term.enter(up+"\x7f", "", "flowsql-> ")
	term.enter("+ 1;", " 43\n", "flowsql=> ")
	must(t, term.cmd.Process.Signal(syscall.SIGTERM))
	term.expectExit(0)

	path := filepath.Join(dir, ".flowsql_history")
	if history, err := os.ReadFile(path); err != nil || string(history) != "SELECT 40 + 2;\nSELECT 40 + 2 + 1;\n" {
		t.Errorf("the history is %q: %v", history, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the history is not private: %v, %v", info, err)
	}
}

func TestREPLEndsWithItsServer(t *testing.T) {
	dir := t.TempDir()
	server, url := serve(t, dir)
	term := startREPL(t, dir, "--connect", url)
	server.stop(t, syscall.SIGTERM, 0)
	term.submit("SELECT 1;")
	term.await("ERROR:")
	term.expectExit(exitFailed)
}
