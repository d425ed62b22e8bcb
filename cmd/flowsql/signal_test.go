//go:build unix

package main

import (
	"io"
	"os"
	"syscall"
	"testing"
)

func (b background) stop(t *testing.T, signal os.Signal, wantCode int) {
	t.Helper()
	must(t, b.Process.Signal(signal))
	if code := wait(b.Cmd); code != wantCode {
		t.Errorf("after %v the exit code was %d, want %d", signal, code, wantCode)
	}
}

func TestRowsAppearBeforeAnInterruptEndsTheQuery(t *testing.T) {
	dir := t.TempDir()
	for format, row := range map[string]string{"table": " +  | 7\n", "csv": "op,a\n+,7\n", "json": `{"op":"+","a":7}` + "\n"} {
		t.Run(format, func(t *testing.T) {
			onBoth(t, dir, func(t *testing.T, flags ...string) {
				query := start(t, dir, append(flags, "--format", format, "-c",
					"CREATE STREAM s (a int); INSERT INTO s VALUES (7); SELECT a FROM s EMIT CHANGES")...)
				query.stdout.await(row)
				query.stop(t, os.Interrupt, exitInterrupted)
			})
		})
	}
}

func TestPipedStatementsRunAsTheyArrive(t *testing.T) {
	shell := start(t, t.TempDir(), "--format", "csv")
	_, err := io.WriteString(shell.stdin, "SELECT 1 AS a;\nSELECT")
	must(t, err)
	shell.stdout.await("a\n1\n")
	shell.stop(t, os.Interrupt, exitInterrupted)
}

func TestServe(t *testing.T) {
	dir := dirWith(t, "init.sql", "CREATE STREAM s (a int); COPY s FROM 'first.csv' WITH (format csv);",
		"files/first.csv", "1\n", "outside.csv", "a\n2\n")
	server, url := serve(t, dir, "--files", "files", "-f", "init.sql")
	run(t, dir, "", "--connect", url, "-c", "SELECT * FROM '../outside.csv'").expectRefusal(t, "42501")

	reader := start(t, dir, "--connect", url, "--format", "csv", "-c", "SELECT a FROM s EMIT CHANGES")
	reader.stdout.await("op,a\n+,1\n")
	run(t, dir, "", "--connect", url, "-c", "INSERT INTO s VALUES (2)").expect(t, outcome{stderr: "INSERT 0 1\n"})
	reader.stdout.await("+,2\n")

	server.stop(t, syscall.SIGTERM, 0)
	reader.stderr.await("(SQLSTATE 57P01)")
	if code := wait(reader.Cmd); code != exitFailed {
		t.Errorf("the reader's exit code was %d", code)
	}
}

func TestServerWithoutFilesTouchesNone(t *testing.T) {
	dir := dirWith(t, "a.csv", "a\n1\n")
	server, url := serve(t, dir)
	run(t, dir, "", "--connect", url, "-c", "SELECT * FROM 'a.csv'").expectRefusal(t, "42501")
	server.stop(t, os.Interrupt, 0)
}
