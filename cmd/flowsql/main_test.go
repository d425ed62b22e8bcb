package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// onBoth runs a test with the flags for an embedded engine and with those for a server, which share a directory.
func onBoth(t *testing.T, dir string, test func(t *testing.T, flags ...string)) {
	t.Run("embedded", func(t *testing.T) { test(t, "--threads", "2", "--memory-limit", "1GB") })
	t.Run("remote", func(t *testing.T) {
		_, url := serve(t, dir, "--files", ".")
		test(t, "--connect", url)
	})
}

func TestCommandsAndFilesRunInOrder(t *testing.T) {
	dir := dirWith(t, "fill.sql", "\ufeffINSERT INTO t\r\nSELECT * FROM 'a.csv';\r\n", "a.csv", "a,b\n1,x\n")
	onBoth(t, dir, func(t *testing.T, flags ...string) {
		run(t, dir, "INSERT INTO t VALUES (22, '日本')", append(flags,
			"-c", "DROP TABLE IF EXISTS t; CREATE TABLE t (a int, b text)", "-f", "fill.sql", "-f", "-", "-c", "SELECT * FROM t ORDER BY a")...,
		).expect(t, outcome{
			stdout: " a  |  b\n----+------\n  1 | x\n 22 | 日本\n(2 rows)\n\n",
			stderr: "NOTICE:  table \"t\" does not exist, skipping\nDROP TABLE\nCREATE TABLE\nINSERT 0 1\nINSERT 0 1\n",
		})
	})
}

func TestFormats(t *testing.T) {
	const query = "SELECT 1.50 AS n, 'a,b' AS s, NULL AS nothing, ARRAY[true] AS list, timestamptz '2024-01-01 12:00Z' AS at"
	dir := t.TempDir()
	onBoth(t, dir, func(t *testing.T, flags ...string) {
		for format, want := range map[string]string{
			"csv":  "n,s,nothing,list,at\n1.50,\"a,b\",,{t},2024-01-01 21:00:00+09\n",
			"json": `{"n":1.50,"s":"a,b","nothing":null,"list":[true],"at":"2024-01-01T21:00:00+09:00"}` + "\n",
			"null": "1\n",
		} {
			run(t, dir, "SET TimeZone = 'Asia/Tokyo';"+query, append(flags, "--format", format)...).
				expect(t, outcome{stdout: want, stderr: "SET\n"})
		}
	})
}

func TestFirstErrorStopsEverything(t *testing.T) {
	dir := dirWith(t, "bad.sql", "CREATE TABLE t (a int);\nCOPY t FROM STDIN;\n1\n\\.\nSELECT 'é',\n  'é' || nope;\nSELECT 2;\n")
	onBoth(t, dir, func(t *testing.T, flags ...string) {
		run(t, dir, "", append(flags, "-f", "bad.sql", "-c", "SELECT 3")...).expect(t, outcome{code: exitFailed, stderr: `CREATE TABLE
COPY 1
bad.sql:6: ERROR:  column "nope" does not exist (SQLSTATE 42703)
LINE 6:   'é' || nope
                 ^
`})
	})
}

func TestCopyThroughStandardStreams(t *testing.T) {
	dir := t.TempDir()
	onBoth(t, dir, func(t *testing.T, flags ...string) {
		run(t, dir, "1,x\n2,\n", append(flags, "-c", "CREATE TABLE t (a int, b text); COPY t FROM STDIN WITH (format csv); COPY t TO STDOUT")...).
			expect(t, outcome{stdout: "1\tx\n2\t\\N\n", stderr: "CREATE TABLE\nCOPY 2\nCOPY 2\n"})
	})
}

func TestContinuousQueryOverAFileEnds(t *testing.T) {
	dir := dirWith(t, "s.csv", "ts\n2024-01-01 00:00:10\n2024-01-01 00:00:20\n2024-01-01 00:01:00\n")
	onBoth(t, dir, func(t *testing.T, flags ...string) {
		run(t, dir, `CREATE STREAM s (ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '1 second') WITH (connector = 'file', path = 's.csv');
			SELECT window_end::time AS at, count(*) FROM TUMBLE(s, ts, INTERVAL '1 minute') GROUP BY window_start, window_end EMIT AFTER WATERMARK;`,
			append(flags, "--format", "csv")...,
		).expect(t, outcome{stdout: "at,count\n00:01:00,2\n00:02:00,1\n", stderr: "CREATE STREAM\n"})
	})
}

func TestListingFunctions(t *testing.T) {
	dir := t.TempDir()
	onBoth(t, dir, func(t *testing.T, flags ...string) {
		for pattern, want := range map[string]string{
			"CHAR*_LENGTH": "2\n", "a?s;": "1\n", "a_s": "0\n", `"?"`: "1\n", "%": "1\n", "to_char": "2\n", `it's\`: "0\n",
		} {
			run(t, dir, "", append(flags, "--format", "null", "-c", `\df `+pattern)...).expect(t, outcome{stdout: want})
		}
		all := run(t, dir, "", append(flags, "--format", "csv", "-c", `\df`)...)
		if !strings.HasPrefix(all.stdout, "name,signatures,kind,description\n") || !strings.Contains(all.stdout, "\nrank,rank() → bigint,window,") {
			t.Errorf("got %.200s%s", all.stdout, all.stderr)
		}
		run(t, dir, "", append(flags, "-c", `\df a b`)...).expectRefusal(t, "at most one pattern")
	})
}

func TestUnquotedFileNameGetsAHint(t *testing.T) {
	run(t, t.TempDir(), "SELECT * FROM trips.csv").expectRefusal(t, "in single quotes: 'trips.csv'")
}

func TestQuitEndsAScript(t *testing.T) {
	run(t, t.TempDir(), "SELECT 1;\n\\q\nSELECT 2;", "--format", "null", "-f", "-", "-c", "SELECT 3").expect(t, outcome{stdout: "1\n"})
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	for line, cause := range map[string]string{
		"--format xml":                  "not one of csv, json, null, table",
		"--threads 0":                   "expected a number from 1",
		"--memory-limit lots":           "expected a size",
		"--connect x --threads 1":       "can't be used with --connect",
		"--connect postgres://[":        "A URL looks like",
		"-f missing.sql":                "missing.sql: no such file",
		`-c \z`:                         `the command \z is not supported`,
		"-c 'open":                      "unterminated quoted string",
		"nonsense":                      "unknown command",
		"query.sql":                     "a file of SQL after -f",
		"server --listen x":             "Did you mean this?\n\tserve",
		"serve --port 1":                "See 'flowsql serve --help'",
		"backup copy":                   "one of --connect, for a running server, and --data",
		"backup --data a --connect b c": "one of --connect, for a running server, and --data",
		"backup --data a":               "name one new directory for the copy, after the flags\nUsage: flowsql backup",
		"serve --listen 127.0.0.1":      "missing port",
		"serve --listen 127.0.0.1:0 --files missing": "missing",
		"serve --listen 127.0.0.1:0 -f missing.sql":  "missing.sql: no such file",
		"slt":                        "requires at least 1 arg",
		"slt missing.slt":            "missing.slt: no such file",
		"slt .":                      "has no .slt or .test file",
		"slt --timeout 0s missing.a": "must be positive",
	} {
		run(t, dir, "", strings.Fields(line)...).expectRefusal(t, cause)
	}
}

func TestAPortInUseNamesItsFlag(t *testing.T) {
	dir := t.TempDir()
	_, url := serve(t, dir)
	address := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(url), "postgres://"), "/flowsql")
	run(t, dir, "", "serve", "--listen", address, "--http", "off").expectRefusal(t, "choose another with --listen")
	run(t, dir, "", "serve", "--listen", "127.0.0.1:0", "--http", address).expectRefusal(t, "choose another with --http")
}

func TestAURLNeedsNoDatabase(t *testing.T) {
	dir := t.TempDir()
	server, url := serve(t, dir)
	url = strings.TrimSuffix(strings.TrimSpace(url), "/flowsql")
	args := []string{"--connect", url + "?user=someone", "--format", "csv", "-c", "SELECT current_database() AS name"}
	run(t, dir, "", args...).expect(t, outcome{stdout: "name\nflowsql\n"})
	must(t, server.Process.Kill())
	wait(server.Cmd)
	run(t, dir, "", args...).expectRefusal(t, "Start the server with flowsql serve")
}

func TestOnlyLoopbackIsAcceptedWithoutPassword(t *testing.T) {
	for address, want := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, ":1": false, "0.0.0.0:1": false, "[::]:1": false} {
		if _, err := listenAddress(address, false); (err == nil) != want {
			t.Errorf("%s: got %v", address, err)
		}
		if _, err := listenAddress(address, true); err != nil {
			t.Errorf("%s with a password: got %v", address, err)
		}
	}
}

func TestSLT(t *testing.T) {
	dir := dirWith(t, "tests/a.csv", "a\n5\n", "skip.txt", "b.slt:1\n", "tests/b.slt", "statement ok\nSELECT 1 / 0\n",
		"tests/a.slt", "query I\nSELECT a FROM 'a.csv'\n----\n4\n", "broken.slt", "nonsense\n")
	got := run(t, dir, "", "slt", "--batch-size", "1", "--threads", "2", "tests", "broken.slt")
	if got.code != exitFailed || !strings.HasSuffix(got.stdout, "\n0 passed, 3 failed\n") ||
		!strings.Contains(got.stdout, "a.slt:1: wrong result") || !strings.Contains(got.stdout, "broken.slt:1: cannot read") {
		t.Errorf("got %+v", got)
	}
	run(t, dir, "", "slt", "--complete", "--skip", "skip.txt", "tests").expect(t, outcome{stdout: "1 skipped\n1 rewritten\n1 passed, 0 failed\n"})
	_, url := serve(t, dir, "--files", "tests")
	run(t, dir, "", "slt", "--connect", url, "tests/a.slt").expect(t, outcome{stdout: "1 passed, 0 failed\n"})
}

func TestCPUProfile(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, "", "--cpuprofile", "cpu.prof", "--format", "null", "-c", "SELECT 1").expect(t, outcome{stdout: "1\n"})
	if info, err := os.Stat(filepath.Join(dir, "cpu.prof")); err != nil || info.Size() == 0 {
		t.Errorf("no profile was written: %v", err)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]sizeFlag{
		"100": 100, "2kB": 2 << 10, "512 MB": 512 << 20, "1.5GiB": 3 << 29, "2g": 2 << 30,
		"": 0, "GB": 0, "0": 0, "-1MB": 0, "1BG": 0, "NaN": 0, "1e30TB": 0,
	} {
		var got sizeFlag
		if err := got.Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: got %d and %v, want %d", text, got, err, want)
		}
	}
}

func TestGCPercent(t *testing.T) {
	type heap struct{ live, scanned uint64 }
	for h, want := range map[heap]int{
		{0, 0}: 1600, {4 << 20, 1 << 20}: 1500, {16 << 20, 1 << 20}: 300, {32 << 20, 1 << 20}: 100,
		{8 << 30, 1 << 20}: 12, {8 << 30, 1 << 29}: 50, {8 << 30, 4 << 30}: 100,
	} {
		if got := gcPercent(h.live, h.scanned); got != want {
			t.Errorf("with %+v: got %d, want %d", h, got, want)
		}
	}
}
