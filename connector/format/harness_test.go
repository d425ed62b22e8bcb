package format_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/readtest"
	"github.com/flowsql/flowsql/vector"
)

// readCase is an input, and the rows or the error that readtest.Outcome gives for it.
type readCase struct{ name, options, columns, input, want string }

// tableOf saves the contents as files, and returns the table of all that match a pattern.
func tableOf(t testing.TB, pattern, options string, columns []vector.Field, files map[string]string) (connector.Source, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return file.NewSource(file.Anywhere(dir), readtest.Options("path="+pattern+" "+options), columns)
}

func table(t testing.TB, name, options, columns, content string) (connector.Source, error) {
	t.Helper()
	return tableOf(t, name, options, readtest.Columns(columns), map[string]string{name: content})
}

func copyFrom(options, columns, content string) (connector.Source, error) {
	return format.NewStreamSource(strings.NewReader(content), "COPY t", readtest.Options(options), readtest.Columns(columns))
}

// memorySource reads a text as a file, as often as it is asked to, without the cost of a disk.
type memorySource struct {
	reader  codec.Opener
	columns []vector.Field
	text    string
}

func inMemory(reader codec.Opener, columns []vector.Field, text string) connector.Source {
	return memorySource{reader, columns, text}
}

func (s memorySource) Columns() []vector.Field { return s.columns }
func (s memorySource) EstimateRows() int64     { return 1 }

func (s memorySource) Open(scan connector.Scan) ([]connector.Split, error) {
	in := codec.FileInput("t", strings.NewReader(s.text), int64(len(s.text)))
	morsels, err := s.reader.Open(in, codec.NewRequest(scan, s.columns, false))
	return []connector.Split{memorySplit{morsels}}, err
}

type memorySplit struct{ codec.Morsels }

func (memorySplit) Name() string { return "t" }
func (memorySplit) Close() error { return nil }

func expect(t testing.TB, got, want string) {
	t.Helper()
	if !readtest.Matches(got, want) {
		t.Errorf("\n got %.2000q\nwant %.2000q", got, want)
	}
}

func checkTables(t *testing.T, fileName string, cases []readCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			expect(t, readtest.Outcome(table(t, fileName, c.options, c.columns, c.input)), c.want)
		})
	}
}

// checkInference takes the columns of each case as those that must be inferred.
func checkInference(t *testing.T, fileName string, cases []readCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			source, err := table(t, fileName, c.options, "", c.input)
			if expect(t, readtest.Outcome(source, err), c.want); err == nil {
				expect(t, readtest.Describe(source.Columns()), c.columns)
			}
		})
	}
}

// must is for steps that a test does not expect to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rowsOf reads rows in COPY's text, with bars between the values.
func rowsOf(columns, text string) []*vector.Batch {
	source := must(copyFrom("delimiter=|", columns, text))
	return must(readtest.Read(source, readtest.Everything(source))).Batches
}

func write(options string, columns []vector.Field, batches ...*vector.Batch) (string, error) {
	var out bytes.Buffer
	w, err := format.NewWriter(&out, readtest.Options(options), columns, time.UTC)
	for _, batch := range batches {
		if err == nil {
			err = w.Write(batch)
		}
	}
	if err == nil {
		err = w.Close()
	}
	return out.String(), err
}

// skipping returns the rows of a scan that sets bad ones aside, and then the places of those.
func skipping(source connector.Source, columns ...int) string {
	chunk, err := readtest.Read(source, connector.Scan{Columns: columns, SkipErrors: true})
	if err != nil {
		return readtest.Outcome(nil, err)
	}
	outcome := strings.Join(readtest.Rows(chunk.Batches...), ";")
	for _, rejected := range chunk.Rejected {
		outcome += " [" + rejected.Cause.Where + "]"
	}
	return outcome
}
