package slt

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// run runs a script, embedded unless the runner has a target, and returns its failures without the directory.
func run(t *testing.T, runner Runner, path string, want Counts) string {
	t.Helper()
	var failures strings.Builder
	if runner.Failures = &failures; runner.Target.open == nil {
		runner.Target = Embedded(flowsql.Options{})
	}
	if got, err := runner.Run(t.Context(), path); err != nil || got != want {
		t.Errorf("%s: got %+v and %v, want %+v\n%s", path, got, err, want, failures.String())
	}
	return strings.ReplaceAll(failures.String(), filepath.Dir(path)+string(filepath.Separator), "")
}

func TestBothFormats(t *testing.T) {
	// The server is shared, so the second run also shows that the first left nothing behind.
	remote := Remote(servertest.Start(t, file.Anywhere("testdata")))
	for _, target := range []Target{Embedded(flowsql.Options{}), remote, remote} {
		run(t, Runner{Target: target}, "testdata/values.test", Counts{Passed: 9})
		run(t, Runner{Target: target}, "testdata/rows.slt", Counts{Passed: 13})
	}
}

func TestWhatFails(t *testing.T) {
	for script, want := range map[string]string{
		"statement ok\nSELECT 1 / 0":                                "unexpected error",
		"statement error\nSELECT 1":                                 "expected an error, but it succeeded",
		"query error 22003\nSELECT 1 / 0":                           "expected error 22003, but got another",
		"query error 22012 by one\nSELECT 1 / 0":                    `expected error 22012 that says "by one", but got another`,
		"query II\nSELECT 1\n----\n1":                               "expected 2 columns, but got 1",
		"query I\nCREATE TABLE t (a int)\n----":                     "expected 1 columns, but got 0",
		"query I\nSELECT 1":                                         "wrong result",
		"query I\nSELECT 1.5\n----\n1":                              "wrong result",
		"query T\nSELECT 'é'\n----\n@@":                             "wrong result",
		"query I\nVALUES (2), (1)\n----\n1\n2":                      "wrong result",
		"query I rowsort\nVALUES (1), (1)\n----\n1":                 "wrong result",
		"query TT\nSELECT 'a b', 'c'\n----\na\tb c":                 "wrong result",
		"query II rowsort\nVALUES (1, 2), (3, 4)\n----\n1\n4\n3\n2": "wrong result",
	} {
		failures := run(t, Runner{}, write(t, filepath.Join(t.TempDir(), "a.slt"), script), Counts{Failed: 1})
		if !strings.HasPrefix(failures, "a.slt:1: "+want+"\n") {
			t.Errorf("%q: got:\n%s\nwant %s", script, failures, want)
		}
	}
}

func TestReports(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a.slt"), `query IT
SELECT 1, 'a'
----
2 a

statement ok
SELECT 1,
  nope

query I nosort same
SELECT 1

query I nosort same
SELECT 2

query I
SELECT 3
----
1 values hashing to 00000000000000000000000000000000
`)
	want := `a.slt:1: wrong result
    SELECT 1, 'a'
expected:
    2 a
actual:
    1 a

a.slt:6: unexpected error
    SELECT 1,
      nope
ERROR:  column "nope" does not exist (SQLSTATE 42703)
LINE 8:   nope
          ^

a.slt:13: the result differs from that at line 10, which has the same label
    SELECT 2
actual:
    2

a.slt:16: wrong result
    SELECT 3
expected:
    1 values hashing to 00000000000000000000000000000000
actual:
    1 values hashing to 6d7fce9fee471194aa8b5b6e47267f03
actual rows:
    3

`
	if got := run(t, Runner{}, path, Counts{Passed: 1, Failed: 4}); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestRecordThatHangsFails(t *testing.T) {
	// Once a generous bound has let the stream be made, any bound is too short for a query without an end.
	conn, err := Embedded(flowsql.Options{}).open(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	p := pass{Runner: &Runner{}, conn: conn}
	if fault := p.check(t.Context(), &record{sql: "CREATE STREAM s (a int)"}); fault != "" {
		t.Error(fault)
	}
	p.Timeout = time.Millisecond
	if fault := p.check(t.Context(), &record{sql: "SELECT * FROM s EMIT CHANGES", wantsError: true}); fault != "no answer within 1ms" {
		t.Errorf("got %q", fault)
	}
	if err := conn.Close(); err != nil {
		t.Error(err)
	}
}

func TestComplete(t *testing.T) {
	for _, c := range []struct {
		name, before, after string
		counts              Counts
	}{
		{
			"a.slt",
			"# Kept.\nquery IT\nSELECT 1, ''\n\nquery I\nSELECT 2\n----\n2\n\nstatement ok\nSELECT 1 / 0\n\nquery I\nSELECT 1 WHERE false\n----\n1\n",
			"# Kept.\nquery IT\nSELECT 1, ''\n----\n1\t(empty)\n\nquery I\nSELECT 2\n----\n2\n\nstatement ok\nSELECT 1 / 0\n\nquery I\nSELECT 1 WHERE false\n----\n",
			Counts{Passed: 3, Failed: 1, Rewritten: 2},
		},
		{
			"spaces.slt",
			"query II\r\nSELECT 1, 2\r\n----\r\n3 4\r\n5 6\r\n",
			"query II\r\nSELECT 1, 2\r\n----\r\n1 2\r\n",
			Counts{Passed: 1, Rewritten: 1},
		},
		{
			"a.test",
			"hash-threshold 2\n\nquery II\nSELECT 1, 2\n\nquery III\nSELECT 1, 2, 3\n",
			"hash-threshold 2\n\nquery II\nSELECT 1, 2\n----\n1\n2\n\nquery III\nSELECT 1, 2, 3\n----\n3 values hashing to c0710d6b4f15dfa88f600b0e6b624077\n",
			Counts{Passed: 2, Rewritten: 2},
		},
	} {
		path := write(t, filepath.Join(t.TempDir(), c.name), c.before)
		run(t, Runner{Complete: true}, path, c.counts)
		if got, err := os.ReadFile(path); err != nil || string(got) != c.after {
			t.Errorf("got %v and %q, want %q", err, got, c.after)
		}
		c.counts.Rewritten = 0
		run(t, Runner{}, path, c.counts)
	}
}

func TestSkipList(t *testing.T) {
	dir := t.TempDir()
	list, err := ReadSkipList(write(t, filepath.Join(dir, "list"), "# A comment.\nb/a.slt:4 22012\n"))
	if err != nil {
		t.Fatal(err)
	}
	const script = "statement ok\nSELECT 1\n\nstatement ok\nSELECT 1 / 0\n"
	run(t, Runner{Skip: list}, write(t, filepath.Join(dir, "b", "a.slt"), script), Counts{Passed: 1, Skipped: 1})
	run(t, Runner{Skip: list}, write(t, filepath.Join(dir, "ab", "a.slt"), script), Counts{Passed: 1, Failed: 1})
	if _, err := ReadSkipList(write(t, filepath.Join(dir, "list"), "\na.slt\n")); err == nil || !strings.Contains(err.Error(), "list:2: ") {
		t.Errorf("a line without a number gave %v", err)
	}
}

func TestMalformedScripts(t *testing.T) {
	for script, want := range map[string]string{
		"\nstatment ok\nSELECT 1":         `a:2: cannot read "statment ok"`,
		"query\nSELECT 1":                 `a:1: cannot read "query"`,
		"query X\nSELECT 1":               `a:1: the column types "X"`,
		"query I rowsrot\nSELECT 1":       `a:1: the sort mode "rowsrot"`,
		"statement ok\n\nSELECT 1":        "a:1: statement has no SQL",
		"statement ok\nSELECT 1\n----\n1": `a:1: "statement ok" takes no result`,
		"hash-threshold x":                "a:1: hash-threshold needs a number",
	} {
		if _, err := parse("a", script); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", script, err, want)
		}
	}
}

func TestFind(t *testing.T) {
	got, err := Find("testdata", "testdata/pets.csv")
	if want := []string{filepath.Join("testdata", "rows.slt"), filepath.Join("testdata", "values.test"), "testdata/pets.csv"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v", got, err)
	}
	for _, path := range []string{"missing", t.TempDir()} {
		if _, err := Find(path); err == nil {
			t.Errorf("found a script in %s", path)
		}
	}
}
