package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const filling = `
CREATE TABLE t (id serial PRIMARY KEY, note text);
CREATE STREAM s (n int, note text);
CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(n) FROM s;
INSERT INTO t (note) VALUES ('a'), ('b');
INSERT INTO s SELECT i, md5(i::text) FROM generate_series(1, 15000) AS i;
INSERT INTO s SELECT i, md5(i::text) FROM generate_series(15001, 20000) AS i;`

const (
	question = "SELECT (SELECT count(*) FROM t), (SELECT count(DISTINCT note) FROM s), * FROM total"
	answer   = "count,count,count,sum\n2,20000,20000,200010000\n"
)

// filled returns a directory whose data directory db was closed in good order, or else left by a crash.
func filled(t *testing.T, crashes bool) string {
	dir := t.TempDir()
	server, url := serve(t, dir, "--data", "db", "--checkpoint-interval", "1h")
	for statement := range strings.SplitSeq(strings.TrimSuffix(filling, ";"), ";") {
		if got := run(t, dir, "", "--connect", url, "-c", statement); got.code != 0 {
			t.Fatal(got.stderr)
		}
	}
	must(t, server.Process.Signal(map[bool]os.Signal{true: os.Kill, false: os.Interrupt}[crashes]))
	wait(server.Cmd)
	return dir
}

func ask(t *testing.T, dir, data string) outcome {
	return run(t, dir, "", "--data", data, "--format", "csv", "-c", question)
}

func contents(t *testing.T, dir string) map[string][32]byte {
	sums := map[string][32]byte{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			sums[path] = sha256.Sum256(content)
		}
		return err
	}))
	return sums
}

func TestRefusedDirectoriesStayAsTheyAre(t *testing.T) {
	original := filled(t, false)
	first := func(db, pattern string) string {
		paths, _ := filepath.Glob(filepath.Join(db, "store", pattern))
		return paths[len(paths)-1]
	}
	for cause, spoil := range map[string]func(db string) error{
		"has format 99": func(db string) error {
			return os.WriteFile(filepath.Join(db, "FORMAT"), []byte("FlowSQL data directory, format 99\n"), 0o666)
		},
		"does not name a format": func(db string) error { return os.WriteFile(filepath.Join(db, "FORMAT"), nil, 0o666) },
		"FORMAT is missing":      func(db string) error { return os.Remove(filepath.Join(db, "FORMAT")) },
		".sst is missing":        func(db string) error { return os.Remove(first(db, "*.sst")) },
		".sst has changed":       func(db string) error { return os.Truncate(first(db, "*.sst"), 100) },
		"has changed since":      func(db string) error { return os.Truncate(first(db, "MANIFEST*"), 40) },
		"is damaged":             func(db string) error { return os.RemoveAll(filepath.Join(db, "store")) },
	} {
		t.Run(cause, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(original)))
			must(t, spoil(filepath.Join(dir, "db")))
			before := contents(t, dir)
			ask(t, dir, "db").expectRefusal(t, cause)
			if !maps.Equal(before, contents(t, dir)) {
				t.Error("the directory was written to")
			}
		})
	}
	foreign := dirWith(t, "db/letter.txt", "Dear all")
	ask(t, foreign, "db").expectRefusal(t, "is not a data directory")
	if got := contents(t, foreign); len(got) != 1 {
		t.Errorf("someone else's directory now has %v", got)
	}
}

// Whichever file is spoilt, the answer is the right one or an error. That cannot hold of the last write before a crash, which the damage misses.
func TestDamageIsNeverMisread(t *testing.T) {
	for _, crashes := range []bool{false, true} {
		original, refusals := filled(t, crashes), 0
		for path := range contents(t, filepath.Join(original, "db", "store")) {
			content, err := os.ReadFile(path)
			must(t, err)
			if len(content) == 0 {
				continue
			}
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(original)))
			content[len(bytes.TrimRight(content, "\x00"))/3] ^= 0xff // A log has zeros ahead of its end.
			must(t, os.WriteFile(filepath.Join(dir, strings.TrimPrefix(path, original)), content, 0o666))
			if got := ask(t, dir, "db"); got.stdout != answer {
				refusals++
				t.Run(fmt.Sprint(crashes, filepath.Base(path)), func(t *testing.T) { got.expectRefusal(t, "is damaged") })
			}
		}
		if refusals == 0 {
			t.Error("no damage was noticed")
		}
	}
}

func TestLockAndBackup(t *testing.T) {
	dir := filled(t, true)
	_, url := serve(t, dir, "--data", "db")
	ask(t, dir, "db").expectRefusal(t, "is in use (SQLSTATE 55006)\nHINT:  One process at a time")
	run(t, dir, "", "backup", "--data", "db", "copy").expectRefusal(t, "give --connect")

	run(t, dir, "", "backup", "--connect", url, "copy").expect(t, outcome{stderr: "copied to copy\n"})
	run(t, dir, "", "--connect", url, "-c", "INSERT INTO s VALUES (1)").expect(t, outcome{stderr: "INSERT 0 1\n"})
	run(t, dir, "", "backup", "--connect", url, "copy").expectRefusal(t, "already holds a database")
	run(t, dir, "", "backup", "--data", "copy", "second").expect(t, outcome{stderr: "copied to second\n"})
	for _, data := range []string{"copy", "second"} {
		ask(t, dir, data).expect(t, outcome{stdout: answer})
	}

	run(t, dir, "", "backup", "--data", "nothing", "third").expectRefusal(t, "there is no data directory")
	run(t, dir, "", "--connect", url, "-c", "CREATE USER ann", "-c", "SET ROLE ann", "-c", "BACKUP").expectRefusal(t, "must be superuser")
	_, inMemory := serve(t, dir)
	run(t, dir, "", "backup", "--connect", inMemory, "third").expectRefusal(t, "the database is in memory")
	ask(t, dir, "third").expectRefusal(t, "holds a backup that did not finish")
}

func TestScriptFailsWithItsSink(t *testing.T) {
	dir := dirWith(t, "in.csv", "n\n1\n0\n")
	got := run(t, dir, "", "-c", "CREATE STREAM s WITH (path = 'in.csv'); CREATE SINK k WITH (path = 'out') AS SELECT 6 / n AS n FROM s")
	got.expectRefusal(t, `sink "k" has failed: division by zero`)
}

func TestServerLogsAFailedSink(t *testing.T) {
	dir := t.TempDir()
	server, url := serve(t, dir, "--files", ".")
	run(t, dir, "", "--connect", url, "-c", "CREATE STREAM s (n int); CREATE SINK k WITH (path = 'out') AS SELECT 6 / n AS n FROM s; INSERT INTO s VALUES (0)")
	server.stderr.await(`sink "k" has failed: division by zero`)
}

func TestADroppedSinkWarnsOfUncommittedRows(t *testing.T) {
	const sink = "CREATE STREAM s (n int); CREATE SINK k WITH (path = 'out') AS TABLE s; "
	for script, warns := range map[string]bool{
		"BEGIN; INSERT INTO s VALUES (1); DROP SINK k; COMMIT": true,
		"INSERT INTO s VALUES (1); BEGIN; DROP SINK k; COMMIT": false,
	} {
		if got := run(t, t.TempDir(), "", "-c", sink+script); got.code != 0 || strings.Contains(got.stderr, `sink "k" ends without the rows`) != warns {
			t.Errorf("%s gave %+v", script, got)
		}
	}
}

func TestScriptWaitsForItsSinks(t *testing.T) {
	dir := dirWith(t, "in.csv", "n\n1\n2\n3\n")
	got := run(t, dir, "", "-c", "CREATE STREAM s WITH (path = 'in.csv'); CREATE SINK k WITH (connector = 'file', path = 'out') AS SELECT 2 * n AS n FROM s")
	got.expect(t, outcome{stderr: "CREATE STREAM\nCREATE SINK\n"})
	run(t, dir, "", "--format", "csv", "-c", "SELECT sum(n) FROM 'out/*.csv'").expect(t, outcome{stdout: "sum\n12\n"})
}
