package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestStandardInputAsATable(t *testing.T) {
	var many, packed strings.Builder
	many.WriteString("n\n")
	for n := 1; n <= 400_000; n++ {
		fmt.Fprintln(&many, n)
	}
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, many.String())
	must(t, err)
	must(t, packer.Close())
	dir := t.TempDir()
	for _, c := range [][2]string{
		{"m;n\r\nx;1\r\ny;2", "2,3"}, {`{"n": 1}` + "\n" + `{"n": 2}`, "2,3"}, {"[\n{\"n\": 1},\n{\"n\": 2}\n]", "2,3"},
		{many.String(), "400000,80000200000"}, {packed.String(), "400000,80000200000"},
	} {
		const query = "SELECT count(*), sum(n) FROM '-'"
		want := outcome{stdout: "count,sum\n" + c[1] + "\n"}
		run(t, dir, c[0], "--format", "csv", "-c", query).expect(t, want)
		changes := run(t, dir, c[0], "--format", "csv", "-c", "CREATE STREAM s WITH (path = '-'); SELECT n FROM s EMIT CHANGES")
		run(t, dir, changes.stdout, "--format", "csv", "-c", query).expect(t, want)
	}
	run(t, dir, packed.String(), "-c", "CREATE TABLE t (n int); COPY t FROM '-' (format csv, header)").expect(t, outcome{stderr: "CREATE TABLE\nCOPY 400000\n"})
	run(t, dir, packed.String()[:packed.Len()/2], "-c", "SELECT count(*) FROM '-'").expectRefusal(t, "cut short")
	run(t, dir, "n\n1\n", "-c", "SELECT * FROM '-' a, '-' b").expectRefusal(t, "only once")
	run(t, dir, "SELECT * FROM '-';\nn\n1\n").expectRefusal(t, "standard input cannot be read here")
	_, url := serve(t, dir, "--files", ".")
	run(t, dir, "n\n1\n", "--connect", url, "-c", "SELECT * FROM '-'").expectRefusal(t, "standard input cannot be read here")
}

func TestStandardInputIsReadAsItComes(t *testing.T) {
	query := start(t, t.TempDir(), "--format", "csv", "-c", "CREATE STREAM s (n int) WITH (path = '-'); SELECT n * 2 FROM s EMIT CHANGES")
	for _, step := range [][2]string{{"n\n1\n2", "+,2\n"}, {"1\n", "+,42\n"}} {
		_, err := io.WriteString(query.stdin, step[0])
		must(t, err)
		query.stdout.await(step[1])
	}
	must(t, query.stdin.(io.Closer).Close())
	if code := wait(query.Cmd); code != 0 {
		t.Errorf("it ended with %d", code)
	}
}
