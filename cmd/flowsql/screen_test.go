//go:build unix

package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestTabCompletes(t *testing.T) {
	dir := t.TempDir()
	onBoth(t, dir, func(t *testing.T, flags ...string) {
		term := startREPL(t, dir, flags...)
		term.enter(`CREATE TABLE "Trips" AS SELECT 1 AS fare, 2 AS fee;`, "SELECT 1", "flowsql=> ")
		term.enter("sel\t* fr\ttri\twh\tfe\t= 2;", "    1 |   2\n", "flowsql=> ")
		term.press("TABLE \"Trips\" ORDER BY f\t")
		term.await("fare  fee\r\n")
		term.enter("a\t;", "(1 row)", "flowsql=> ")
		term.enter("\\d tr\t", " fee    | integer |", "flowsql=> ")
		term.enter("\x1b[200~SELECT\t1 AS\tpasted;\x1b[201~", " pasted\n", "flowsql=> ")
		term.enter("\x00\\dt", " public | Trips | table |", "flowsql=> ")
	})
}

func TestRetractingResultIsRedrawn(t *testing.T) {
	dir := t.TempDir()
	_, url := serve(t, dir)
	term := startREPL(t, dir, "--connect", url)
	term.enter("CREATE STREAM s (k text, v int); INSERT INTO s VALUES ('a', 1), ('b', 2);", "INSERT 0 2", "flowsql=> ")
	const query = "SELECT k, sum(v) FROM s GROUP BY k ORDER BY sum(v) DESC LIMIT 5 EMIT CHANGES;"
	term.submit(query)
	term.await(" b |   2\x1b[K\r\n a |   1\x1b[K\r\n(live: 2 rows;")
	run(t, dir, "", "--connect", url, "-c", "INSERT INTO s VALUES ('a', 5)").expect(t, outcome{stderr: "INSERT 0 1\n"})
	term.await("\r\x1b[4A k | sum")
	term.await(" a |   6\x1b[K\r\n b |   2\x1b[K\r\n(live: 2 rows;")
	term.press(ctrlC)
	term.await(" a |   6\r\n b |   2\r\n(stopped: 2 rows;")
	if shown := term.await("flowsql=> "); strings.Contains(shown, "ERROR") {
		t.Errorf("got %q", shown)
	}
	term.enter(`\live off`, "Live display is off.", "flowsql=> ")
	term.submit(query)
	term.await(" +  | a |   6")
}

func TestTablesFitOnlyInTheREPL(t *testing.T) {
	const query = "SELECT n, repeat('x', 300) FROM generate_series(1, 1000) AS n;"
	dir := t.TempDir()
	term := startREPL(t, dir)
	term.enter(query, "x…\n(1000 rows, 32 shown; values cut; \\fit off shows all)", "flowsql=> ")
	term.enter(`\fit off`, "Fitting is off.", "flowsql=> ")
	term.enter(`\g`, "  500 | "+strings.Repeat("x", 300)+"\n", "flowsql=> ")
	onTerminal(t, dir, "-c", query).await("  500 | " + strings.Repeat("x", 300) + "\r\n")
}

func TestDataCannotDriveTheTerminal(t *testing.T) {
	const query = `SELECT U&'\001b]0;title\0007\009b\202e' AS U&"\001b]name"`
	for _, args := range [][]string{
		{"-c", query}, {"-c", query + ` \gx`}, {"--format", "csv", "-c", query}, {"--format", "json", "-c", query},
		{"-c", "COPY (" + query + ") TO STDOUT"}, {"-c", `SELECT U&'\001b]0;title\0007\009b\202e'::int`},
	} {
		shown := onTerminal(t, t.TempDir(), args...).rest()
		if !strings.Contains(shown, "]0;title") || strings.Contains(shown, "\x1b]") || strings.ContainsAny(shown, "\a\u009b\u202e") {
			t.Errorf("%q showed %q", args, shown)
		}
	}
}

func TestLongScanShowsProgress(t *testing.T) {
	term := startREPL(t, t.TempDir(), "--threads", "1")
	term.enter("CREATE TABLE t (a int) WITH (connector = 'generator', rows = 1000000000000);", "CREATE TABLE", "flowsql=> ")
	term.submit("SELECT sum(a) FROM t;")
	term.await("  0% ░░░")
	term.await(" rows, ")
	term.press(ctrlC)
	term.await("(SQLSTATE 57014)")
}

func TestWatchEndsAtCtrlC(t *testing.T) {
	term := startREPL(t, t.TempDir())
	term.enter("CREATE SEQUENCE s;", "CREATE SEQUENCE", "flowsql=> ")
	term.submit(`SELECT nextval('s') AS n \watch 0.01`)
	term.await("(every 10ms)\r\n n\r\n---\r\n 3\r\n")
	term.press(ctrlC)
	term.await("flowsql=> ")
	term.enter("SELECT 40 + 2;", " 42\n", "flowsql=> ")
}

func TestScriptsWithinTheREPL(t *testing.T) {
	dir := dirWith(t, "my sql/outer.sql", "\\ir inner.sql\n\nSELECT nope;\n", "loop.sql", `\i loop.sql`,
		"my sql/inner.sql", "CREATE TABLE t (a int);\nCOPY t FROM STDIN;\n1\n\\.\n\\q\nDROP TABLE t;")
	term := startREPL(t, dir)
	term.enter(`\i 'my sql/outer.sql'`, "COPY 1\nmy sql/outer.sql:3: ERROR:", "flowsql=> ")
	term.enter(`\i ~/loop.sql`, "nested more than 32 deep", "flowsql=> ")
	term.enter("COPY t FROM STDIN;", "Enter the rows", ">> ")
	term.enter("\t", "", ">> ")
	term.enter(`\.`, "extra data", "flowsql=> ")
}

func TestSignalDoesNotRunAHalfTypedLine(t *testing.T) {
	term := startREPL(t, t.TempDir())
	term.press(`\echo 'it''s run'`)
	term.await("run'")
	must(t, term.cmd.Process.Signal(syscall.SIGTERM))
	if shown := term.rest(); strings.Contains(shown, "it's run") || wait(term.cmd) != 0 {
		t.Errorf("it ended with %s, after %q", term.cmd.ProcessState, shown)
	}
}

func TestEditingAStatement(t *testing.T) {
	dir := dirWith(t, "edit.sh", `read -r line <"$1"; echo "$line + 2;" >"$1"`)
	cmd := program(t, dir)
	cmd.Env = append(cmd.Env, "EDITOR=/bin/sh edit.sh")
	term := attach(t, cmd)
	term.await("flowsql=> ")
	term.enter(`SELECT 40 \e`, " 42\n", "flowsql=> ")
}

func TestPasswordIsAskedFor(t *testing.T) {
	dir := t.TempDir()
	server := program(t, dir, "serve", "--listen", "127.0.0.1:0", "--http", "off")
	server.Env = append(server.Env, "FLOWSQL_PASSWORD=sesame")
	messages := attach(t, server)
	messages.await("listening on postgres://")
	url := "postgres://flowsql@" + messages.await("\r\n")

	term := onTerminal(t, dir, "--connect", url, "-c", "SELECT 40 + 2")
	term.await("Password for user flowsql: ")
	term.press("sesame\r")
	if shown := term.await(" 42\r\n"); strings.Contains(shown, "sesame") {
		t.Errorf("the password was echoed: %q", shown)
	}
	term = onTerminal(t, dir, "--connect", url)
	term.await("Password for user flowsql: ")
	term.press(ctrlC)
	term.expectExit(exitInterrupted)
}

func TestDemo(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, taken.Close()) }()
	dir, port := t.TempDir(), fmt.Sprint(taken.Addr().(*net.TCPAddr).Port)
	term := onTerminal(t, dir, "demo", "--port", port, "--http-port", port)
	term.await("Page  ")
	page := term.await("\r\n")
	term.await("psql  ")
	url := term.await("\r\n")
	term.await("flowsql=> ")

	for i, signs := range [][]string{{"| early", "| on_time", "| late"}, {"| Lisbon", "(live: 4 rows"}, {"mean_ms", "+00 |"}} {
		term.submit(fmt.Sprint(i + 1))
		for _, sign := range signs {
			if shown := term.await(sign); strings.Contains(shown, "NOTICE") {
				t.Errorf("query %d showed %q", i+1, shown)
			}
		}
		term.press(ctrlC)
		term.await("flowsql=> ")
	}

	run(t, dir, "", "--connect", url, "--format", "csv", "-c", "SELECT name, state FROM flowsql.queries ORDER BY name").
		expect(t, outcome{stdout: "name,state\nleaderboard,running\nrounds,running\ntraffic,running\n"})
	response, err := http.Get(page)
	must(t, err)
	if must(t, response.Body.Close()); response.StatusCode != http.StatusOK {
		t.Errorf("the page answered %s", response.Status)
	}
	must(t, os.WriteFile(filepath.Join(dir, "a.csv"), []byte("a\n42\n"), 0o666))
	term.enter("SELECT * FROM 'a.csv';", " 42\n", "flowsql=> ")
	run(t, dir, "", "--connect", url, "-c", "SELECT * FROM 'a.csv'").expectRefusal(t, "42501")
	term.press(ctrlD)
	term.expectExit(0)
}
